"""Heteroskedasticity-consistent and clustered covariances."""

import math

import numpy as np

from .. import _core
from ..basics import Floats, ratio
from ..errors import DataError, counted, quoted
from ..model.estimate import Estimate
from ..model.sparse import SparseRows
from .covariance import Covariance
from .scores import Scores, Spread, confined_levels

_ADJUSTMENTS = {
    "HC0": _core.Adjustment.NONE,
    "HC1": _core.Adjustment.NONE,
    "HC2": _core.Adjustment.LEVERAGE,
    "HC3": _core.Adjustment.SQUARED_LEVERAGE,
}


def _sandwich(estimate: Estimate, kind: str, sums: Floats) -> Covariance:
    middle = _core.whiten(estimate.solution, sums, True, estimate.threads)
    if kind == "HC1":
        middle *= estimate.nobs / (estimate.df_resid or math.nan)
    return Covariance(kind, f"robust to unequal variances ({kind})", middle)


def heteroskedastic_of_batch(
    estimate: Estimate, batch: _core.Batch, kind: str
) -> Covariance | None:
    """For a model without factors. None if any row has leverage 1."""
    sums, _, saturated = _core.row_products(
        estimate.solution, batch, _ADJUSTMENTS[kind], None, estimate.threads
    )
    return None if saturated else _sandwich(estimate, kind, sums)


def heteroskedastic(estimate: Estimate, kind: str) -> Covariance:
    if (
        kind in ("HC0", "HC1")
        and isinstance(estimate.rows, SparseRows)
        and (sums := estimate.rows.score_products(estimate.solution)) is not None
    ):
        return _sandwich(estimate, kind, sums)
    scores = Scores(estimate)
    products = scores.by_slot(_ADJUSTMENTS[kind])
    result = _sandwich(estimate, kind, products.sums)
    if not (rows := products.saturated):
        return result._replace(notes=tuple(confined_levels(estimate, None, "row")))
    shown = "; ".join(rows[:5]) + (f"; and {len(rows) - 5:,} more" if len(rows) > 5 else "")
    note = (
        f"{counted(len(rows), 'row has', 'rows have')} leverage 1: {shown}. The {kind} errors that "
        "depend on them are NaN. Merge rare levels, or use cov='HC1'."
    )
    blind = scores.whitened(scores.by_slot(_core.Adjustment.SATURATED))
    return result._replace(blind=blind, notes=(note,))


def clustered(estimate: Estimate) -> Covariance:
    scores = Scores(estimate)
    census = scores.census
    names = census.grouping.columns
    two_way = len(names) == 2
    spreads = [scores.spread(census.by([at]) if two_way else None) for at in range(len(names))]
    counts = [int(np.count_nonzero(spread.used)) for spread in spreads]
    notes = []
    for name, count, spread in zip(names, counts, spreads, strict=True):
        if count < 2:
            raise DataError(
                f"All the rows used are in one cluster of {quoted(name)}, so clustered errors "
                "cannot be estimated. Cluster by a finer column, or use cov='HC1'."
            )
        notes += confined_levels(estimate, spread.reach, f"cluster of {quoted(name)}")
    middle = sum(map(_corrected, spreads[1:]), _corrected(spreads[0]))
    if two_way:
        middle -= _corrected(scores.spread(None))
    middle *= ratio(estimate.nobs - 1, estimate.df_resid)
    parts = (f"{name} ({counted(n, 'cluster')})" for name, n in zip(names, counts, strict=True))
    return Covariance(
        "cluster",
        f"clustered by {' and '.join(parts)}",
        middle,
        df=min(counts) - 1,
        facts=dict(zip(("n_clusters", "n_clusters_2"), counts, strict=False)),
        notes=tuple(notes),
    )


def _corrected(spread: Spread) -> Floats:
    count = int(np.count_nonzero(spread.used))
    return spread.products * (count / (count - 1))
