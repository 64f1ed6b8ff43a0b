"""The Taylor-linearized covariance of a stratified sample in one or two stages.

Each stage adds, for every pool that units were drawn from, (1 - f) m / (m - 1) times the sum of
squares of its units' totals about their mean: the units' products, less 1/m of the pool's.
"""

import functools
from typing import NamedTuple

import numpy as np

from ..basics import Array, Floats
from ..errors import DataError
from ..model import (
    GroupIndex,
    Grouping,
    ModelChunk,
    Partition,
    Uses,
    constant_within,
    grouped,
    index_groups,
)
from ..solver import SolvedModel
from ..sources import Chunk, Derived, Roles, Source
from .confined import with_confined, within_one_group, within_one_row
from .design import Design, with_design_df
from .scores import GroupScores, as_meat, row_products
from .spec import Covariance, CovarianceSpec


class _Stage(NamedTuple):
    """Multipliers by pool: for its units' products, and for its own."""

    fractions: Floats
    lonely: Array
    of_units: Floats
    of_pool: Floats


class _Sample(NamedTuple):
    strata: Partition
    # None if each row is a PSU.
    psus: Partition | None
    first: _Stage
    second: _Stage | None


def _fractions(groups: GroupIndex, at: int, pools: Partition, drawn: Array) -> Floats:
    if at >= len(groups.constants):
        return np.zeros(pools.size)
    name = groups.grouping.constants[at]
    values = constant_within(pools, groups.constants[at], name)
    fractions = values if values.max() <= 1 else drawn / np.maximum(values, 1e-300)
    if (values < 0).any() or (fractions > 1).any():
        pool = ((values < 0) | (fractions > 1)).argmax()
        raise DataError.of("bad_fpc", name=name, value=values[pool], drawn=drawn[pool])
    return fractions


def _stage(drawn: Array, fractions: Floats, rule: str) -> _Stage:
    of_units = np.where(drawn > 1, (1 - fractions) * drawn / np.maximum(drawn - 1, 1), 0)
    lonely = (drawn == 1) & (fractions < 1)
    extra = np.where(lonely, 1 - fractions, 0) if rule == "adjust" else 0
    return _Stage(fractions, lonely, of_units + extra, of_units / drawn)


def _lonely_error(code: str, groups: GroupIndex, key: int, lonely: Array) -> DataError:
    codes, levels = groups.keys[key]
    labels = levels.values[codes[lonely]].tolist()
    return DataError.of(code, name=groups.grouping.columns[key], labels=labels)


def _describe(design: Design, groups: GroupIndex) -> _Sample:
    depth = int(design.strata is not None)
    strata = groups.by(range(depth))
    psus = None if design.psu is None else groups.by(range(depth + 1))
    drawn = groups.sizes if psus is None else np.bincount(strata.codes[psus.members])
    if drawn.sum() < 2:
        raise DataError.of("one_psu")
    first = _stage(drawn, _fractions(groups, 0, strata, drawn), design.lonely_psu)
    if design.lonely_psu == "fail" and first.lonely.any() and design.psu == design.strata:
        raise DataError.of("psu_is_stratum", name=design.psu)
    if design.lonely_psu == "fail" and first.lonely.any():
        raise _lonely_error("lonely_psu", groups, 0, strata.members[first.lonely])
    if psus is None or len(groups.keys) == depth + 1:
        return _Sample(strata, psus, first, None)
    drawn = np.bincount(psus.codes)
    # As in R, a lonely unit of the second stage is centred within its own PSU, and so adds nothing.
    second = _stage(drawn, _fractions(groups, 1, psus, drawn), "remove")
    if design.lonely_psu == "fail" and second.lonely.any():
        raise _lonely_error("lonely_ssu", groups, depth, psus.members[second.lonely])
    return _Sample(strata, psus, first, second)


def _row_meat(model: SolvedModel, multipliers: Floats) -> Floats:
    return as_meat(model, row_products(model, multipliers=multipliers).sums)


def _weights_of(groups: GroupIndex, by_group: Floats, chunk: Chunk) -> Array:
    return groups.of_rows(grouped(chunk, groups.grouping), by_group)


def _with_weights(name: str, groups: GroupIndex, by_group: Floats, chunk: Chunk) -> Chunk:
    return chunk.with_column(name, functools.partial(_weights_of, groups, by_group))


def _strata_with_rows(groups: GroupIndex, strata: Partition, rows: ModelChunk) -> Array:
    """Rows of zero weight count here, as they do in R."""
    codes = groups.of_rows(grouped(rows.chunk, groups.grouping), strata.codes)
    return np.bincount(codes[rows._replace(weights=None).used_rows()], minlength=strata.size) > 0


class Linearized(CovarianceSpec):
    grouping: Grouping

    def __init__(self, design: Design) -> None:
        self._design = design
        # Without a first-stage fraction, the second stage adds nothing to the variance.
        units = (design.strata, design.psu, design.ssu if design.fpc is not None else None)
        columns = tuple(name for name in units if name is not None)
        constants = tuple(name for name in (design.fpc, design.fpc2) if name is not None)
        self.grouping = Grouping(columns, constants, is_design=True)

    def uses(self) -> Uses:
        """With an unused second stage too, which '.' must leave out."""
        ssu = self._design.ssu
        return super().uses() if ssu is None else (*super().uses(), (ssu, "key"))

    def sample(self, groups: GroupIndex) -> _Sample:
        return groups.remembered(self._design, lambda: _describe(self._design, groups))

    def implied_weights(self, source: Source, roles: Roles) -> tuple[Source, str] | None:
        """One over the product of the sampling fractions."""
        grouping = self.grouping
        if not grouping.constants:
            return None
        groups = index_groups(source, roles, grouping)
        strata, psus, first, second = self.sample(groups)
        fractions = first.fractions[strata.codes]
        if psus is not None and second is not None and grouping.constants[1:]:
            fractions = fractions * second.fractions[psus.codes]
        if not fractions.all():
            raise DataError.of("fraction_of_zero")
        name = f"implied by {', '.join(grouping.constants + grouping.columns)}"
        return Derived(source, functools.partial(_with_weights, name, groups, 1 / fractions)), name

    def hides_unknown(self, model: SolvedModel) -> bool:
        return self.sample(model.stats.groups[0]).second is not None

    def with_unknown(self, model: SolvedModel, covariance: Covariance) -> Covariance:
        strata, psus, first, _ = self.sample(model.stats.groups[0])
        if psus is None:
            return with_confined(model, covariance, within_one_row(model)[0], "PSU")
        # A PSU that was taken with certainty has no variance of its own to miss.
        is_certain = (first.fractions == 1)[strata.codes[psus.members]]
        return with_confined(model, covariance, within_one_group(model, psus, is_certain), "PSU")

    def estimate(self, model: SolvedModel) -> Covariance:
        design, scores, moments = self._design, GroupScores(model), model.moments
        strata, psus, first, second = self.sample(scores.groups)
        single_rows = scores.groups.sizes.max() == 1
        if strata.size == 1:
            # The scores of all the rows add up to zero.
            pools, strata_used = np.zeros(1), np.ones(1, bool)
        else:
            pools, used = scores.products(strata, first.of_pool)
            strata_used = used > 0
        if psus is None or (second is None and single_rows):
            meat = _row_meat(model, first.of_units[strata.codes])
            psus_used = moments.used
        else:
            meat, used = scores.products(psus, first.of_units[strata.codes[psus.members]])
            psus_used = int(np.count_nonzero(used))
        meat -= pools
        count, lonely = int(strata_used.sum()), int((first.lonely & strata_used).sum())
        if lonely == count and design.lonely_psu != "adjust":
            raise DataError.of("all_psus_lonely")
        if design.lonely_psu == "average":
            present = strata_used
            if moments.zero_weight:
                present = model.map_reduce(
                    functools.partial(_strata_with_rows, scores.groups, strata), np.logical_or
                )
            meat *= present.sum() / (present & ~first.lonely).sum()
        if psus is not None and second is not None:
            fractions = first.fractions[strata.codes[psus.members]]
            of_units = (fractions * second.of_units)[psus.codes]
            meat += (
                _row_meat(model, of_units) if single_rows else scores.products(None, of_units).meat
            )
            meat -= scores.products(psus, fractions * second.of_pool).meat
        counts = {"n_strata": count, "n_psus": psus_used, "df_design": psus_used - count}
        facts = {**counts, "sum_weights": moments.weight_sum}
        features = [
            "Taylor linearization",
            "two stages" * (second is not None),
            "finite population correction" * (design.fpc is not None),
            f"lonely PSUs: {design.lonely_psu}" * (lonely > 0),
        ]
        description = f"design-based ({', '.join(filter(None, features))})"
        return with_design_df(
            Covariance("linearized", description, meat, facts=facts), design.df, model.solution.rank
        )
