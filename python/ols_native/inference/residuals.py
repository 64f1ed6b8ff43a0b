"""Values for each row that was fitted."""

import functools
import operator
from typing import NamedTuple

import numpy as np

from .. import _core
from ..basics import Array, Floats, ratio
from ..model.estimate import Estimate
from ..model.recipe import Block
from ..table import Table
from .prediction import Wanted, fitted, joined, require_local, response_unit
from .statistics import Statistics


class RowValues(NamedTuple):
    values: list[Floats]
    # In the solution's units; None unless they were asked for and the fit has them.
    weights: Floats | None
    # The positions of the rows used, if some were not.
    positions: Array | None


def _evaluate(
    wanted: Wanted, with_weights: bool, estimate: Estimate, block: Block
) -> list[list[Floats]]:
    values = _core.evaluate(estimate.solution, block.batch(), wanted, estimate.threads)
    if with_weights and block.weights is not None:
        values.append(
            np.multiply(block.weights, 2.0**estimate.solution.weight_exponent, dtype=float)
        )
    return [values]


def on_fitted_rows(estimate: Estimate, wanted: Wanted, with_weights: bool = False) -> RowValues:
    rows, moments = estimate.readable_rows(), estimate.totals.moments
    require_local(rows.source)
    rows.require_unchanged(estimate.totals)
    values = joined(
        estimate.fold(functools.partial(_evaluate, wanted, with_weights), operator.iadd)
    )
    positions = None
    if moments.used < moments.rows:
        positions = np.flatnonzero(~np.isnan(values[0]))
        values = [each.take(positions) for each in values]
    return RowValues(
        values[: len(wanted)], values[-1] if len(values) > len(wanted) else None, positions
    )


def residual(estimate: Estimate, unit: float | None = None) -> Wanted:
    unit = response_unit(estimate) if unit is None else unit
    return [(_core.Coefficients.residual(estimate.solution), unit)]


def influence(fit: Statistics) -> Table:
    estimate = fit._estimate
    form = _core.Coefficients.form(estimate.solution, None, estimate.threads)
    frequency = estimate.recipe.options.frequency
    (residuals, means, leverage), weights, positions = on_fitted_rows(
        estimate, [*residual(estimate), *fitted(estimate), (form, 1.0)], with_weights=not frequency
    )
    internal = residuals * ratio(1 / response_unit(estimate), np.sqrt(fit._variance))
    if weights is not None:
        leverage *= weights
        internal *= np.sqrt(weights, out=weights)
    # In place where possible: fresh arrays of millions of rows cost more than the arithmetic.
    rest = 1 - leverage
    rest[rest < 1e-10] = np.nan
    cooks = np.divide(leverage, rest)
    internal /= np.sqrt(rest, out=rest)
    external = np.square(internal, out=rest)
    cooks *= external
    cooks /= fit.rank
    np.subtract(fit.df_resid, external, out=external)
    with np.errstate(divide="ignore", invalid="ignore"):
        np.sqrt(np.divide(fit.df_resid - 1, external, out=external), out=external)
        external *= internal
    return Table(
        {
            "row": np.arange(len(residuals)) if positions is None else positions,
            "fitted": means,
            "residual": residuals,
            "leverage": leverage,
            "cooks_d": cooks,
            "studentized_internal": internal,
            "studentized_external": external,
        },
        title="Influence of each row",
    )
