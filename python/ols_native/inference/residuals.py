"""Values for each row that was fitted."""

import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import _core
from ..basics import Array, Floats
from ..model.estimate import Estimate
from ..model.recipe import Block
from ..table import Table
from .prediction import Wanted, joined, require_local, response_unit

_MEASURES = (
    "fitted",
    "residual",
    "leverage",
    "cooks_d",
    "studentized_internal",
    "studentized_external",
)


class RowValues(NamedTuple):
    values: list[Floats]
    # The positions of the rows used, if some were not.
    positions: Array | None


def by_row(estimate: Estimate, compute: Callable[[Block], list[Floats]]) -> RowValues:
    """The first array that `compute` gives must be NaN just in the rows that were not used."""
    rows, moments = estimate.readable_rows(), estimate.totals.moments
    require_local(rows.source)
    rows.require_unchanged(estimate.totals)
    values = joined(estimate.fold(lambda _, block: [compute(block)], operator.iadd))
    if moments.used == moments.rows:
        return RowValues(values, None)
    positions = np.flatnonzero(~np.isnan(values[0]))
    return RowValues([each.take(positions) for each in values], positions)


def on_fitted_rows(estimate: Estimate, wanted: Wanted, with_weights: bool = False) -> list[Floats]:
    """Any weights come last, in the solution's units."""

    def compute(block: Block) -> list[Floats]:
        values = _core.evaluate(estimate.solution, block.batch(), wanted, estimate.threads)
        if with_weights and block.weights is not None:
            values.append(
                np.multiply(block.weights, 2.0**estimate.solution.weight_exponent, dtype=float)
            )
        return values

    return by_row(estimate, compute).values


def residual(estimate: Estimate, unit: float | None = None) -> Wanted:
    unit = response_unit(estimate) if unit is None else unit
    return [(_core.Coefficients.residual(estimate.solution), unit)]


def influence(estimate: Estimate) -> Table:
    def compute(block: Block) -> list[Floats]:
        return list(
            _core.influence(estimate.solution, block.batch(), estimate.df_resid, estimate.threads)
        )

    values, positions = by_row(estimate, compute)
    rows = np.arange(len(values[0])) if positions is None else positions
    return Table(
        {"row": rows, **dict(zip(_MEASURES, values, strict=True))}, title="Influence of each row"
    )
