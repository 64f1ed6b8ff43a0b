"""The Taylor-linearized covariance of a stratified sample in one or two stages.

Each stage adds, for every pool that units were drawn from, (1 - f) m / (m - 1) times the sum of
squares of its units' totals about their mean: the units' products, less 1/m of the pool's.
"""

from typing import NamedTuple

import numpy as np

from ..basics import Array, Floats
from ..errors import DataError, counted, listing, quoted
from ..model.estimate import Estimate
from ..model.groups import Census, Partition, constant_within
from .covariance import Covariance, design_covariance
from .design import Design
from .scores import Scores, confined_levels


class _Stage(NamedTuple):
    """Factors by pool: for its units' products, and for its own."""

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


def _fractions(census: Census, at: int, pools: Partition, drawn: Array) -> Floats:
    if at >= len(census.constants):
        return np.zeros(pools.size)
    name = census.grouping.constants[at]
    values = constant_within(pools, census.constants[at], name)
    fractions = values if values.max() <= 1 else drawn / np.maximum(values, 1e-300)
    if (values <= 0).any() or (fractions > 1).any():
        pool = ((values <= 0) | (fractions > 1)).argmax()
        raise DataError(
            f"Column {quoted(name)} is {values[pool]:g} where {counted(drawn[pool], 'unit')} were "
            "sampled. It must hold the number of units in the population everywhere, or a "
            "sampling fraction between 0 and 1 everywhere."
        )
    return fractions


def _stage(drawn: Array, fractions: Floats, rule: str) -> _Stage:
    of_units = np.where(drawn > 1, (1 - fractions) * drawn / np.maximum(drawn - 1, 1), 0)
    lonely = (drawn == 1) & (fractions < 1)
    extra = np.where(lonely, 1 - fractions, 0) if rule == "adjust" else 0
    return _Stage(fractions, lonely, of_units + extra, of_units / drawn)


def _lonely_error(
    census: Census, key: int, pools: Partition, stage: _Stage, what: str
) -> DataError:
    labels = census.keys[key][pools.members[stage.lonely]].tolist()
    return DataError(
        f"{what} where {quoted(census.grouping.columns[key])} is {listing(labels)}, so the "
        "variance there cannot be estimated. Merge it with a similar one, or set lonely_psu to "
        "'adjust' (conservative), 'average', 'certainty' or 'remove'."
    )


def _describe(design: Design, census: Census) -> _Sample:
    depth = int(design.strata is not None)
    strata = census.by(range(depth))
    psus = None if design.psu is None else census.by(range(depth + 1))
    drawn = census.sizes if psus is None else np.bincount(strata.codes[psus.members])
    if drawn.sum() < 2:
        raise DataError("The design has only one PSU, so no variance can be estimated. Check psu.")
    first = _stage(drawn, _fractions(census, 0, strata, drawn), design.lonely_psu)
    if design.lonely_psu == "fail" and first.lonely.any() and design.psu == design.strata:
        raise DataError(
            f"{quoted(design.psu)} is both strata and psu, which leaves one PSU in each stratum. "
            "If respondents were sampled directly, leave psu out."
        )
    if design.lonely_psu == "fail" and first.lonely.any():
        raise _lonely_error(census, 0, strata, first, "A stratum has only one PSU")
    if psus is None or len(census.keys) == depth + 1:
        return _Sample(strata, psus, first, None)
    drawn = np.bincount(psus.codes)
    second = _stage(drawn, _fractions(census, 1, psus, drawn), design.lonely_psu)
    if design.lonely_psu == "fail" and second.lonely.any():
        raise _lonely_error(census, depth, psus, second, "A PSU has only one second-stage unit")
    return _Sample(strata, psus, first, second)


def sample_of(design: Design, census: Census) -> _Sample:
    if design not in census.prepared:
        census.prepared[design] = _describe(design, census)
    sample: _Sample = census.prepared[design]
    return sample


def _units(scores: Scores, factors: Floats) -> Floats:
    """The products of the census's own units, which are often single rows."""
    if scores.census.sizes.max() == 1:
        return scores.whitened(scores.by_slot(factors=factors))
    return scores.spread(None, factors).products


def linearized(estimate: Estimate, design: Design) -> Covariance:
    scores = Scores(estimate)
    strata, psus, first, second = sample_of(design, scores.census)
    moments = estimate.totals.moments
    if strata.size == 1:
        # The scores of all the rows add up to zero.
        pools, strata_used = np.zeros(1), np.ones(1, bool)
    else:
        spread = scores.spread(strata, first.of_pool)
        pools, strata_used = spread.products, spread.used > 0
    if psus is None or (second is None and scores.census.sizes.max() == 1):
        middle = scores.whitened(scores.by_slot(factors=first.of_units[strata.codes]))
        psus_used, reach = moments.used, None
    else:
        spread = scores.spread(psus, first.of_units[strata.codes[psus.members]])
        middle, psus_used, reach = spread.products, int(np.count_nonzero(spread.used)), spread.reach
    middle -= pools
    count, lonely = int(strata_used.sum()), int((first.lonely & strata_used).sum())
    if lonely == count and design.lonely_psu != "adjust":
        raise DataError(
            "Every stratum has only one PSU, so no variance can be estimated. Merge strata in "
            "pairs, or set lonely_psu='adjust'."
        )
    if design.lonely_psu == "average":
        middle *= count / (count - lonely)
    if psus is not None and second is not None:
        fractions = first.fractions[strata.codes[psus.members]]
        middle += _units(scores, (fractions * second.of_units)[psus.codes])
        middle -= scores.spread(psus, fractions * second.of_pool).products
    facts: dict[str, float] = {
        "n_strata": count,
        "n_psus": psus_used,
        "df_design": psus_used - count,
        "sum_weights": moments.weight_sum,
    }
    description = "design-based (Taylor linearization" + "".join(
        f", {words}"
        for words, applies in [
            ("two stages", second is not None),
            ("finite population correction", design.fpc is not None),
            (f"lonely PSUs: {design.lonely_psu}", lonely > 0),
        ]
        if applies
    )
    notes = confined_levels(estimate, reach, "PSU")
    return design_covariance(
        "linearized", description + ")", middle, design.df, estimate.solution.rank, facts, notes
    )
