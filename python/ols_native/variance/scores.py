"""Sums of the scores u = w e x, by row or by group, in whitened coordinates."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _core
from ..basics import Array, Floats, lazy, mapped
from ..errors import changed_between_passes, listing
from ..model.estimate import Estimate
from ..model.groups import Census, Partition, grouped
from ..model.recipe import Block
from ..sources.categories import looked_up

# The most group totals that are held at once. A stream is read again for each such share.
_MOST_TOTALS_IN_MEMORY = 1 << 21
_MOST_TOTALS_OF_STREAM = 1 << 22
# Rows in memory need not be read again, so their shares are small, and each thread takes its own.
_TOTALS_IN_CACHE = 1 << 18
_FEWEST_GROUPS = 1024


def add_sums(a: Floats, b: Floats) -> Floats:
    """A last axis of two marks double-double values."""
    return _core.add_wide(a, b) if a.ndim == 3 else a + b


def require_same_rows(estimate: Estimate, used: float) -> None:
    if used != estimate.totals.moments.used:
        raise changed_between_passes()


class RowProducts(NamedTuple):
    sums: Floats
    used: int
    # Where the rows of leverage 1 are.
    saturated: list[str]


class Spread(NamedTuple):
    """The outcome of summing factor * t t' over the totals t of some groups."""

    products: Floats
    # The rows used in each group.
    used: Floats
    # For each slot, the number of groups that have a score in it.
    reach: Array


class _Groups(NamedTuple):
    census: Census
    # The group of each of the census's units, if the groups are coarser.
    parent: Array | None

    def codes(self, block: Block) -> Array:
        local = grouped(block.chunk, self.census.grouping, block.subset)
        table = self.parent
        if local.census is not self.census:
            found = self.census.find(local.census)
            table = found if table is None else table[found]
        return local.codes if table is None else looked_up(table, local.codes)


def _row_products(
    adjustment: _core.Adjustment,
    factors: tuple[_Groups, Floats] | None,
    estimate: Estimate,
    block: Block,
) -> RowProducts:
    by_group = None if factors is None else (factors[0].codes(block), factors[1])
    sums, used, saturated = _core.row_products(
        estimate.solution, block.batch(), adjustment, by_group, estimate.threads
    )
    return RowProducts(sums, used, [block.chunk.place.describe(row) for row in saturated])


def _add_row_products(a: RowProducts, b: RowProducts) -> RowProducts:
    return RowProducts(add_sums(a.sums, b.sums), a.used + b.used, a.saturated + b.saturated)


def _totals(
    groups: _Groups, share: range, whole: bool, threads: int, estimate: Estimate, block: Block
) -> Floats:
    if whole:
        batch, codes = block.batch(), groups.codes(block)
    else:
        if block.memo.get("groups") is not groups:
            codes = groups.codes(block).astype(np.int32, copy=False)
            order = None if (codes[1:] >= codes[:-1]).all() else np.argsort(codes)
            block.memo.update(
                groups=groups, order=order, codes=codes if order is None else codes[order]
            )
        codes, order = block.memo["codes"], block.memo["order"]
        rows = slice(*codes.searchsorted(np.array([share.start, share.stop], np.int32)))
        batch, codes = (
            block.batch(rows if order is None else order[rows]),
            codes[rows] - share.start,
        )
    return _core.group_totals(estimate.solution, batch, codes, len(share), threads)


class _Totals(NamedTuple):
    whitened: Floats
    # By slot: the size of the totals; in the response's slot, the rows used.
    sizes: Floats


def _coarsened(values: Floats, groups: Partition) -> Floats:
    order = np.argsort(groups.codes, kind="stable")
    starts = np.searchsorted(groups.codes[order], np.arange(groups.size))
    return np.add.reduceat(values[order], starts)


class Scores:
    def __init__(self, estimate: Estimate) -> None:
        self.estimate = estimate
        self._in_memory = estimate.readable_rows().source.in_memory
        most = _MOST_TOTALS_IN_MEMORY if self._in_memory else _MOST_TOTALS_OF_STREAM
        self._most_groups = max(most // estimate.solution.slots, _FEWEST_GROUPS)

    @property
    def census(self) -> Census:
        assert self.estimate.totals.census is not None
        return self.estimate.totals.census

    def by_slot(
        self,
        adjustment: _core.Adjustment = _core.Adjustment.NONE,
        factors: Floats | None = None,
    ) -> RowProducts:
        """The sum of u u' over rows, each times the factor of its unit in the census."""
        by_group = None if factors is None else (_Groups(self.census, None), factors)
        summarize = functools.partial(_row_products, adjustment, by_group)
        result = self.estimate.fold(summarize, _add_row_products)
        require_same_rows(self.estimate, result.used)
        return result

    def whitened(self, products: RowProducts) -> Floats:
        return _core.whiten(self.estimate.solution, products.sums, True, self.estimate.threads)

    def _totals(self, groups: _Groups, share: range, count: int, threads: int) -> _Totals:
        estimate = self.estimate
        sums = estimate.fold(
            functools.partial(_totals, groups, share, len(share) == count, threads), add_sums
        )
        whitened = _core.whiten(estimate.solution, sums, False, threads)
        return _Totals(whitened, np.abs(sums if sums.ndim == 2 else sums[..., 0]))

    @lazy
    def _finest(self) -> _Totals:
        count = len(self.census)
        return self._totals(_Groups(self.census, None), range(count), count, self.estimate.threads)

    def _spread_of(self, totals: _Totals, factors: Floats | None, threads: int) -> Spread:
        whitened, sizes = totals
        weighted = whitened if factors is None else whitened * factors[:, None]
        return Spread(
            _core.product(weighted.T, whitened, threads),
            sizes[:, self.estimate.totals.blueprint.dense - 1].copy(),
            np.count_nonzero(sizes, axis=0),
        )

    def _shares(self, groups: Partition | None, factors: Floats | None) -> Iterator[Spread]:
        threads = self.estimate.threads
        if len(self.census) <= self._most_groups:
            finest = self._finest
            if groups is not None:
                finest = _Totals(*(_coarsened(part, groups) for part in finest))
            yield self._spread_of(finest, factors, threads)
            return
        count = len(self.census) if groups is None else groups.size
        members = _Groups(self.census, None if groups is None else groups.codes)
        step = _TOTALS_IN_CACHE // self.estimate.solution.slots
        side_by_side = self._in_memory and step >= _FEWEST_GROUPS
        step, each = (step, 1) if side_by_side else (self._most_groups, threads)

        def spread_from(start: int) -> Spread:
            totals = self._totals(members, range(start, min(start + step, count)), count, each)
            own = None if factors is None else factors[start : start + step]
            return self._spread_of(totals, own, each)

        # The first share sorts the rows for the others.
        yield spread_from(0)
        starts = range(step, count, step)
        yield from mapped(spread_from, starts, threads if side_by_side else 1)

    def spread(self, groups: Partition | None, factors: Floats | None = None) -> Spread:
        """`groups` partitions the census's units; None stands for the units themselves."""
        if groups is not None and groups.size == len(self.census):
            groups = None
        shares = self._shares(groups, factors)
        products, first, reach = next(shares)
        used = [first]
        for share in shares:
            products += share.products
            reach += share.reach
            used.append(share.used)
        result = Spread(products, np.concatenate(used), reach)
        require_same_rows(self.estimate, result.used.sum())
        return result


def confined_levels(estimate: Estimate, reach: Array | None, unit: str) -> list[str]:
    """A note on the levels that lie within one group. Without `reach`, each row is a group."""
    coding = estimate.coding
    names = []
    for at, columns in coding.level_columns.items():
        factor = coding.factors[at]
        groups = factor.counts if reach is None else reach[coding.slots_of(columns)].tolist()
        levels = zip(factor.labels, groups, strict=True)
        names += [f"{factor.name}[{label}]" for label, count in levels if count < 2]
    if not names or estimate.solution.rss == 0:
        return []
    return [
        f"Confined to one {unit}: {listing(names)}. The errors of comparisons with such a level "
        "are misleadingly small. Merge it with another level."
    ]
