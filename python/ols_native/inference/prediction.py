"""Predictions for new rows, and adjusted means."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from ..basics import Floats
from ..errors import DataError, NotAvailableError, listing, quoted, suggestion
from ..formula.expressions import label
from ..model.estimate import Estimate
from ..model.recipe import Block, unknown_level
from ..model.sparse import sparse_values
from ..model.totals import require_defined
from ..sources.arrays import ArraySource, as_array
from ..sources.categories import looked_up
from ..sources.columns import library_of
from ..sources.open import open_source
from ..sources.source import Chunk, Source
from ..sources.tables import is_table
from ..table import Table
from .distributions import t_critical
from .statistics import Statistics

Wanted = list[tuple[_core.Coefficients, float]]


def require_local(source: Source) -> None:
    if source.remote:
        raise NotAvailableError(
            "This gives a value for every row, and Dask rows are never brought to the client. "
            "Call predict inside map_partitions or map_blocks instead."
        )


def joined(parts: list[list[Floats]]) -> list[Floats]:
    return (
        parts[0] if len(parts) == 1 else [np.concatenate(each) for each in zip(*parts, strict=True)]
    )


def response_unit(estimate: Estimate) -> float:
    return 2.0**-estimate.solution.response_exponent


def _matrix_source(estimate: Estimate, new: Any) -> Source:
    names = [label(term[0]) for term in estimate.recipe.formula.terms]
    if isinstance(new, list | tuple | np.ndarray) and not is_table(new) and len(names) > 1:
        new = np.atleast_2d(as_array(new, "X"))
    source = ArraySource([new] if np.isscalar(new) else new, {})
    matrix = source.matrix
    if matrix.names is not None and names != [f"x{j + 1}" for j in range(len(names))]:
        matrix.table.require(names)
        matrix.select(names)
    elif matrix.names is not None and sorted(matrix.names) == sorted(names):
        matrix.select(names)
    elif matrix.width != len(names):
        raise DataError(
            f"X has {matrix.width} columns, but the fit had {len(names)}. "
            "Give the same columns, with none added for the intercept."
        )
    return source


def _require_known_levels(estimate: Estimate, block: Block, columns: frozenset[str]) -> None:
    for factor, known in zip(estimate.coding.factors, estimate.totals.levels, strict=True):
        if factor.column not in columns:
            continue
        given = block.chunk.categories(factor.column)
        used = set(factor.codes)
        unknown = [code not in used for code in known.codes_of(given.levels)]
        if any(unknown) and (bad := looked_up(np.array([*unknown, False]), given.codes)).any():
            row = int(bad.argmax())
            where = f"In {block.chunk.place.describe(row)}, the new data have"
            raise unknown_level(
                factor.column, given.levels.labels()[given.codes[row]], factor.labels, where
            )


def _require_estimable(estimate: Estimate, block: Block, departures: Floats) -> None:
    strays = np.abs(departures) > 1
    if not strays.any():
        return
    row, coding = int(strays.argmax()), estimate.coding
    levels = {
        f"{factor.name}[{factor.labels[factor.codes.index(column.codes[row])]}]"
        for factor, column in zip(coding.factors, block.factors, strict=True)
        if factor in coding.factors_used
    }
    where = block.chunk.place.describe(row)
    for term in coding.terms:
        for cell in coding.empty_cells(term):
            if all(part in levels for part in coding.parts_of(term.plan, cell)):
                raise DataError(
                    f"The new data fall in {quoted(coding.name_of(term.plan, cell))} in {where}, "
                    "and the fit had no rows there. Leave the row out, or drop the interaction."
                )
    raise DataError(
        f"In {where}, the new data break the dependency that made a coefficient aliased, so the "
        "fit cannot predict it. Leave the row out, or refit without the aliased column."
    )


def _evaluate(
    estimate: Estimate, columns: frozenset[str], wanted: Wanted, chunk: Chunk
) -> list[list[Floats]]:
    totals, solution = estimate.totals, estimate.solution
    block = estimate.recipe.block_like(chunk, totals.blueprint, totals.levels, columns)
    require_defined(block.undefined)
    _require_known_levels(estimate, block, columns)
    aliased = not solution.is_full_rank
    extra = [(_core.Coefficients.departure(solution), 1.0)] if aliased else []
    try:
        values = _core.evaluate(solution, block.batch(), wanted + extra, estimate.threads)
    except _core.BadValue as bad:
        raise block.explain(bad) from None
    if aliased:
        _require_estimable(estimate, block, values.pop())
    return [values]


def predictions(estimate: Estimate, new: Any) -> Floats:
    wanted, solution, values = fitted(estimate), estimate.solution, None
    ((coefficients, unit),) = wanted
    # The general way costs many times the arithmetic of a few rows, or of sparse ones.
    if estimate.recipe.from_matrix and solution.is_full_rank:
        if type(new) is np.ndarray:
            values = _core.evaluate_array(solution, new, coefficients, unit, estimate.threads)
        elif library_of(new) == "scipy" and new.shape[1:] == (solution.slots - 2,) and unit == 1:
            values = sparse_values(solution, new.tocsr(), coefficients)
    return on_new_rows(estimate, new, wanted)[0] if values is None else values


def on_new_rows(estimate: Estimate, new: Any, wanted: Wanted) -> list[Floats]:
    recipe = estimate.recipe
    if recipe.from_matrix:
        source, needs = _matrix_source(estimate, new), recipe.needs([])
    else:
        needs = recipe.needs([v for term in estimate.coding.terms for v in term.plan.variables])
        needs = needs._replace(
            categorical=needs.categorical | {factor.column for factor in estimate.coding.factors}
        )
        source = open_source(new)
        try:
            source.require(needs.columns)
        except DataError as error:
            raise DataError(f"Predictions need {listing(needs.columns, 20)}. {error}") from None
    require_local(source)
    summarize: Callable[[Chunk], list[list[Floats]]] = functools.partial(
        _evaluate, estimate, frozenset(needs.columns), wanted
    )
    return joined(source.fold(needs, summarize, operator.iadd))


def fitted(estimate: Estimate) -> Wanted:
    return [(_core.Coefficients.fitted(estimate.solution), response_unit(estimate))]


def intervals(fit: Statistics, new: Any, alpha: float) -> Table:
    estimate, covariance = fit._estimate, fit._covariance
    critical, unit = t_critical(alpha, fit.df_test), response_unit(estimate)
    robust = covariance.middle is not None and fit._variance > 0
    forms = [(covariance.middle, 1.0) if robust else (None, fit._variance)]
    forms += [] if covariance.blind is None else [(covariance.blind, 1e9), (None, 1.0)]
    wanted = [
        (_core.Coefficients.form(estimate.solution, m, estimate.threads), f) for m, f in forms
    ]
    mean, variance, *blind = on_new_rows(estimate, new, fitted(estimate) + wanted)
    variance[(variance < 0) | (blind[0] > blind[1] if blind else False)] = np.nan
    error = np.sqrt(variance) * unit
    margin = critical * error
    columns = {"fit": mean, "se_fit": error, "ci_low": mean - margin, "ci_high": mean + margin}
    title = f"Predictions with {100 * (1 - alpha):g}% intervals"
    if covariance.middle is not None:
        why = fit._not_classical("An interval for a new observation")
        return Table(
            columns, title=title, notes=[why], unavailable=dict.fromkeys(["pi_low", "pi_high"], why)
        )
    margin = (
        critical
        * unit
        * np.sqrt(variance + fit._variance * 2.0**-estimate.solution.weight_exponent)
    )
    return Table({**columns, "pi_low": mean - margin, "pi_high": mean + margin}, title=title)


def _average_rows(estimate: Estimate, factor: int) -> Floats:
    """For each level, the mean row of the model matrix if everybody had that level."""
    coding, moments = estimate.coding, estimate.totals.moments
    count = len(coding.factors[factor].codes)
    rows = np.tile(moments.means(coding.columns), (count, 1))
    for plan, start, cells in coding.terms:
        if factor not in plan.factors:
            continue
        at = plan.factors.index(factor)
        everyone = list(coding.all_cells(plan))
        pooled: dict[tuple[int, ...], float] = {}
        for cell, mean in zip(
            everyone, moments.means(coding.columns_of(plan, everyone)), strict=True
        ):
            rest = cell[:at] + cell[at + 1 :]
            pooled[rest] = pooled.get(rest, 0) + mean
        rows[:, start : start + len(cells)] = 0
        for j, cell in enumerate(cells, start):
            rows[cell[at], j] = pooled[cell[:at] + cell[at + 1 :]]
    return rows


def adjusted_means(fit: Statistics, name: str, alpha: float) -> Table:
    estimate, geometry = fit._estimate, fit._geometry
    factors = estimate.coding.factors_used
    factor = next((each for each in factors if name in (each.name, each.column)), None)
    if factor is None:
        raise DataError(
            f"Adjusted means are for a category in the model, and {quoted(name)} is not one. "
            f"{suggestion(name, [each.column for each in factors])}"
        )
    rows = _average_rows(estimate, estimate.coding.factors.index(factor))
    kept = ~np.isnan(fit.params)
    whitened = geometry.product(rows[:, kept], geometry.inverse_root[kept])
    # An estimable row has, in each aliased column, what its other columns imply.
    lost = geometry.raw[:, :-1][:, ~kept]
    sizes = np.linalg.norm(lost, axis=0) / np.sqrt(estimate.solution.weight)
    unknown = (np.abs(whitened @ lost - rows[:, ~kept]) > 1e-8 * sizes).any(axis=1)
    whitened[unknown] = np.nan
    mean = np.where(unknown, np.nan, rows[:, kept] @ estimate.solution.scaled_params[kept])
    mean, error = fit._in_response_units(mean), fit._in_response_units(fit._errors_of(whitened))
    margin = t_critical(alpha, fit.df_test) * error
    return Table(
        {
            "level": factor.labels,
            "n": factor.counts,
            "estimate": mean,
            "se": error,
            "ci_low": mean - margin,
            "ci_high": mean + margin,
        },
        title=f"Adjusted means of {estimate.coding.response} by {factor.column}",
        notes=["A mean that depends on an aliased coefficient is NaN."] if unknown.any() else [],
    )
