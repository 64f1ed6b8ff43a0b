"""The covariance from replicate weights."""

import functools
import operator
from collections.abc import Sequence

import numpy as np

from .. import _core
from ..basics import Floats
from ..errors import DataError, counted, listing, quoted
from ..model.estimate import Estimate
from ..model.recipe import Block
from .covariance import Covariance, design_covariance
from .design import METHODS, ReplicateDesign
from .scores import add_sums

# The most sums held at once. More replicates than fit take further passes.
_MOST_SUMS = 1 << 23
# R's tolerance for the rank of the replicate weights, squared.
_DEPENDENT = 1e-10


def _weight_moments(names: Sequence[str], threads: int, block: Block) -> _core.Moments:
    """The replicates' products with each other. This is also where bad ones are found."""
    chunk = block.chunk

    def accumulate() -> _core.Moments:
        numbers = [chunk.numbers(name) for name in names]
        batch = _core.Batch(chunk.rows, numbers, [], None, block.subset, False, False)
        try:
            return _core.accumulate(
                _core.Layout(len(names) - 1, 0, [], 0, [], []), batch, False, threads
            )
        except _core.BadValue as bad:
            fault, column, row = bad.args
            raise DataError(
                f"Replicate weight {quoted(names[column])} is {fault.name.lower()} in "
                f"{chunk.place.describe(row)}. Every row needs every replicate weight."
            ) from None

    if block.subset is not None:
        return accumulate()
    return chunk.remembered(("replicates", tuple(names)), accumulate)


def _sums(
    names: Sequence[str], share: slice, estimate: Estimate, block: Block
) -> tuple[Floats, _core.Moments | None]:
    moments = _weight_moments(names, estimate.threads, block) if share.start == 0 else None
    weights = [block.chunk.numbers(name) for name in names[share]]
    return _core.replicate_products(
        estimate.solution, block.batch(), weights, estimate.threads
    ), moments


def _add(
    a: tuple[Floats, _core.Moments | None], b: tuple[Floats, _core.Moments | None]
) -> tuple[Floats, _core.Moments | None]:
    return add_sums(a[0], b[0]), a[1] and operator.add(a[1], b[1])


def _rank(moments: _core.Moments, threads: int) -> int:
    centred = moments.centred()
    means = moments.means(range(1, len(centred) + 1))
    gram = centred + moments.used * np.outer(means, means)
    return int(np.count_nonzero(_core.pivots(gram, _DEPENDENT, threads)))


def _refuse_multipliers(estimate: Estimate, replicates: _core.Moments) -> None:
    main, exponents = estimate.totals.moments, np.array(replicates.exponents)
    usual = main.weight_sum / (main.used + main.zero_weight)
    mean = np.ldexp(replicates.means(range(1, len(exponents) + 1)), -exponents).mean()
    if 0.7 < mean < 1.4 and not 1 / 3 < mean / usual < 3:
        raise DataError(
            f"The replicate weights average {mean:.3g} and the main weight {usual:.3g}, so they "
            "seem to be multipliers. Multiply each by the main weight."
        )


def replicated(estimate: Estimate, design: ReplicateDesign) -> Covariance:
    solution, threads, names = estimate.solution, estimate.threads, design.replicates
    step = max(_MOST_SUMS // solution.slots**2, 1)
    parts, failures, rank = [], [], 0
    for start in range(0, len(names), step):
        summarize = functools.partial(_sums, names, slice(start, start + step))
        sums, moments = estimate.fold(summarize, _add)
        if moments is not None:
            _refuse_multipliers(estimate, moments)
            rank = _rank(moments, threads)
        shifts, failed = _core.replicate_shifts(solution, sums, threads)
        parts.append(shifts)
        failures += failed
    factors = np.array(design.factors())
    usable = (np.array(failures) < 0) & (factors > 0)
    notes = _failures(estimate, names, failures)
    if usable.sum() < 2:
        raise DataError(" ".join([*notes, "Fewer than two replicates are left to use."]))
    shifts = np.concatenate(parts)[usable]
    if not design.mse:
        shifts -= shifts.mean(axis=0)
    middle = _core.product(shifts.T * factors[usable], shifts, threads)
    facts: dict[str, float] = {
        "n_replicates": int(usable.sum()),
        "df_design": rank - 1,
        "sum_weights": estimate.totals.moments.weight_sum,
    }
    description = f"design-based (replicate weights, {METHODS[design.method]})"
    return design_covariance(
        "replicate", description, middle, design.df, solution.rank, facts, notes
    )


def _failures(estimate: Estimate, names: Sequence[str], failures: list[int]) -> list[str]:
    failed = {name: at for name, at in zip(names, failures, strict=True) if at >= 0}
    if not failed:
        return []
    coordinates = estimate.solution.coordinates()
    lost = dict.fromkeys(estimate.coding.names[coordinates[at]] for at in failed.values())
    return [
        f"{counted(len(failed), 'replicate')} of {len(names):,} could not estimate "
        f"{listing(list(lost))} and had to be left out: {listing(list(failed))}. The errors are "
        "therefore too small. Merge rare levels."
    ]
