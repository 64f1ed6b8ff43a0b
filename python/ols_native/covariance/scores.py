"""The second pass: sums of products of the scores u = w e x, by row or by group."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import Array, Floats, has_doubled, lazy, mapped
from ..errors import DataError
from ..model import GroupIndex, ModelChunk, Partition, grouped
from ..solver import SolvedModel
from ..sources import KeyIndex

# The most group totals that are held at once. A stream is read again for each such share.
_MOST_TOTALS_IN_MEMORY = 1 << 21
_MOST_TOTALS_OF_STREAM = 1 << 24
# Rows in memory need not be read again, so their shares are small, and each thread takes its own.
_TOTALS_IN_CACHE = 1 << 18
_FEWEST_GROUPS = 1024


def add_sums(a: Floats, b: Floats) -> Floats:
    """A last axis of two marks double-double values."""
    return _core.add_extended(a, b) if a.ndim == 3 else a + b


def as_meat(model: SolvedModel, sums: Floats) -> Floats:
    """R⁻ᵀ sums R⁻¹, from a sum of u u' by slot."""
    return _core.in_basis(model.solution, sums, True, model.options.threads)


def _require_same_rows(model: SolvedModel, used: float) -> None:
    if used != model.moments.used:
        raise DataError.of("changed_between_passes")


# Some groups' numbers, with their totals.
_Pieces = list[tuple[Array, Floats]]


def _as_items(rows: Floats) -> Array:
    return rows.reshape(-1).view(f"V{rows.itemsize * math.prod(rows.shape[1:])}")


def _assembled(count: int, pieces: _Pieces) -> Floats:
    totals = np.zeros((count, *pieces[0][1].shape[1:]))
    for groups, sums in pieces:
        # As single items, rows are copied several times faster.
        rows = add_sums(totals.take(groups, axis=0), sums)
        np.put(_as_items(totals), groups, _as_items(rows))
    return totals


def _add_pieces(count: int, a: _Pieces, b: _Pieces) -> _Pieces:
    """They are assembled only once they outgrow the result, which keeps the time linear."""
    if not has_doubled(len(a), len(a) + len(b)) or sum(len(ids) for ids, _ in a + b) <= 2 * count:
        return a + b
    return [(np.arange(count), _assembled(count, a + b))]


class _Members:
    """Finds each row's group: in the index, or the `coarser` one that holds it."""

    def __init__(self, groups: GroupIndex, coarser: Array | None = None) -> None:
        self._groups, self._coarser = groups, coarser
        self._sorted: tuple[Any, ...] = (None,)

    def codes(self, rows: ModelChunk) -> Array:
        local = grouped(rows.chunk, self._groups.grouping, rows.used_rows)
        return self._groups.of_rows(local, self._coarser)

    def pieces(
        self, solution: _core.Solution, share: range, threads: int, rows: ModelChunk
    ) -> "_Pieces":
        """The totals of just the groups that a chunk has, however many others there are."""
        codes, chosen = self.codes(rows), None
        if not (inside := (codes >= share.start) & (codes < share.stop)).all():
            codes = codes[chosen := np.flatnonzero(inside)]
        own, firsts = KeyIndex().add(codes)
        sums = _core.group_totals(solution, rows.batch(chosen), own, len(firsts) or 1, threads)
        return [(codes[firsts] - share.start, sums[: len(firsts)])]

    def totals(
        self, solution: _core.Solution, share: range, whole: bool, threads: int, rows: ModelChunk
    ) -> Floats:
        batch, codes = (rows.batch(), self.codes(rows)) if whole else self._within(share, rows)
        return _core.group_totals(solution, batch, codes, len(share), threads)

    def _within(self, share: range, rows: ModelChunk) -> tuple[_core.Batch, Array]:
        """The rows of some groups, and their codes. Rows in memory are sorted only once."""
        if (known := self._sorted)[0] is not rows:
            codes = self.codes(rows).astype(np.int32, copy=False)
            order = None if (codes[1:] >= codes[:-1]).all() else np.argsort(codes)
            known = self._sorted = rows, order, codes if order is None else codes[order]
        _, order, codes = known
        run = slice(*codes.searchsorted(np.array([share.start, share.stop], np.int32)))
        return rows.batch(run if order is None else order[run]), codes[run] - share.start


class RowProducts(NamedTuple):
    # By slot.
    sums: Floats
    used: int
    # Where the rows of leverage 1 are.
    saturated: list[str]
    # Whether any leverage is too near 1 for float64.
    fragile: bool


def row_products(
    model: SolvedModel,
    adjustment: _core.Adjustment = _core.Adjustment.NONE,
    multipliers: Floats | None = None,
    step: int = 1,
) -> RowProducts:
    """The sum of u u' over every `step`th row, each times its group's multiplier if it has one."""
    by_group = None if multipliers is None else (_Members(model.stats.groups[0]), multipliers)
    summarize = functools.partial(_row_products, model.solution, adjustment, by_group, step)
    result = model.map_reduce(summarize, _add_row_products)
    if step == 1:
        _require_same_rows(model, result.used)
    return result


def _row_products(
    solution: _core.Solution,
    adjustment: _core.Adjustment,
    by_group: tuple[_Members, Floats] | None,
    step: int,
    rows: ModelChunk,
) -> RowProducts:
    coded = None if by_group is None else (by_group[0].codes(rows)[::step], by_group[1])
    sums, used, saturated, fragile = _core.row_products(
        solution,
        rows.batch(None if step == 1 else slice(0, None, step)),
        adjustment,
        coded,
        rows.options.threads,
    )
    return RowProducts(sums, used, list(map(rows.chunk.place.describe, saturated)), fragile)


def _add_row_products(a: RowProducts, b: RowProducts) -> RowProducts:
    return RowProducts(
        add_sums(a.sums, b.sums), a.used + b.used, a.saturated + b.saturated, a.fragile or b.fragile
    )


class GroupProducts(NamedTuple):
    """The sum of multiplier * t t', over the totals t of the scores in some groups."""

    meat: Floats
    # The rows used in each group.
    used: Floats


class _GroupTotals(NamedTuple):
    # In the basis of the effects.
    totals: Floats
    used: Floats


def _coarsened(values: Floats, groups: Partition) -> Floats:
    order = np.argsort(groups.codes, kind="stable")
    starts = np.searchsorted(groups.codes[order], np.arange(groups.size))
    return np.add.reduceat(values[order], starts)


class GroupScores:
    """For a model whose covariance has a `grouping`."""

    def __init__(self, model: SolvedModel) -> None:
        self._model, self._threads = model, model.options.threads
        self.groups = model.stats.groups[0]
        self._in_memory = model.readable_data().source.in_memory
        most = _MOST_TOTALS_IN_MEMORY if self._in_memory else _MOST_TOTALS_OF_STREAM
        self._most_groups = max(most // model.solution.slots, _FEWEST_GROUPS)

    def products(
        self, coarser: Partition | None, multipliers: Floats | None = None
    ) -> GroupProducts:
        """`coarser` partitions the indexed groups; None stands for those groups themselves."""
        if coarser is not None and coarser.size == len(self.groups):
            coarser = None
        shares = self._shares(coarser, multipliers)
        meat, first = next(shares)
        used = [first]
        for share in shares:
            meat += share.meat
            used.append(share.used)
        result = GroupProducts(meat, np.concatenate(used))
        _require_same_rows(self._model, result.used.sum())
        return result

    def _totals(self, members: _Members, share: range, count: int, threads: int) -> _GroupTotals:
        solution = self._model.solution
        if self._in_memory or count <= _FEWEST_GROUPS:
            summarize = functools.partial(
                members.totals, solution, share, len(share) == count, threads
            )
            sums = self._model.map_reduce(summarize, add_sums)
        else:
            of_chunk = functools.partial(members.pieces, solution, share, threads)
            sums = _assembled(
                len(share),
                self._model.map_reduce(of_chunk, functools.partial(_add_pieces, len(share))),
            )
        # The last dense slot counts the rows.
        used = sums[:, self._model.coding.index.starts[0] - 1]
        return _GroupTotals(
            _core.in_basis(solution, sums, False, threads),
            (used if used.ndim == 1 else used[:, 0]).copy(),
        )

    @lazy
    def _finest(self) -> _GroupTotals:
        count = len(self.groups)
        return self._totals(_Members(self.groups), range(count), count, self._threads)

    def _products_of(
        self, groups: _GroupTotals, multipliers: Floats | None, threads: int
    ) -> GroupProducts:
        totals, used = groups
        weighted = totals if multipliers is None else totals * multipliers[:, None]
        return GroupProducts(_core.product(weighted.T, totals, threads), used)

    def _shares(
        self, coarser: Partition | None, multipliers: Floats | None
    ) -> Iterator[GroupProducts]:
        if len(self.groups) <= self._most_groups:
            finest = self._finest
            if coarser is not None:
                finest = _GroupTotals(*(_coarsened(part, coarser) for part in finest))
            yield self._products_of(finest, multipliers, self._threads)
            return
        count = len(self.groups) if coarser is None else coarser.size
        members = _Members(self.groups, None if coarser is None else coarser.codes)
        step = _TOTALS_IN_CACHE // self._model.solution.slots
        side_by_side = self._in_memory and step >= _FEWEST_GROUPS
        step, each = (step, 1) if side_by_side else (self._most_groups, self._threads)

        def share_from(start: int) -> GroupProducts:
            totals = self._totals(members, range(start, min(start + step, count)), count, each)
            own = None if multipliers is None else multipliers[start : start + step]
            return self._products_of(totals, own, each)

        # The first share sorts the rows for the others.
        yield share_from(0)
        yield from mapped(
            share_from, range(step, count, step), self._threads if side_by_side else 1
        )
