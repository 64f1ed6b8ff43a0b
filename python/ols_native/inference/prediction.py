"""Predictions for new rows."""

import functools
import operator
from typing import Any

import numpy as np

from .. import _core
from ..basics import Floats
from ..errors import DataError, NotAvailableError, suggestion
from ..model import (
    ModelChunk,
    Options,
    read_chunk_like,
    refuse_new_non_answers,
    require_defined,
    sparse_fitted,
    uses_of,
)
from ..solver import SolvedModel, turned
from ..sources import Chunk, Roles, Source, library_of, looked_up, matrix_like, open_source
from ..table import Table
from .estimates import UNKNOWN_SHARE, Estimates

# Forms in a row of the model matrix, each with what its values are multiplied by.
Wanted = list[tuple[_core.RowForm, float]]


def require_local(source: Source) -> None:
    if source.remote:
        raise NotAvailableError.of("rows_are_remote")
    if not source.is_ordered():
        raise NotAvailableError.of("unordered_rows", what="A result for each row")


def joined(parts: list[list[Floats]]) -> list[Floats]:
    return parts[0] if len(parts) == 1 else list(map(np.concatenate, zip(*parts, strict=True)))


def _require_known_levels(model: SolvedModel, chunk: Chunk, roles: Roles) -> None:
    for factor, known in zip(model.coding.factors, model.stats.levels, strict=True):
        if factor.column not in roles.columns:
            continue
        given, used = chunk.keys(factor.column), set(factor.codes)
        unknown = [code not in used for code in known.codes_of(given.levels).tolist()]
        if any(unknown) and (bad := looked_up(np.array([*unknown, False]), given.codes)).any():
            row = int(bad.argmax())
            value, where = given.levels.labels()[given.codes[row]], chunk.place.describe(row)
            hint = suggestion(value, factor.labels)
            raise DataError.of("new_level", where=where, value=value, name=factor.column, hint=hint)


def _require_estimable(model: SolvedModel, rows: ModelChunk, departures: Floats) -> None:
    strays = np.abs(departures) > 1
    if not strays.any():
        return
    row, coding = int(strays.argmax()), model.coding
    levels = {
        f"{factor.name}[{factor.labels[factor.codes.index(codes[row])]}]"
        for factor, codes in zip(coding.factors, rows.codes, strict=True)
        if codes is not None
    }
    where = rows.chunk.place.describe(row)
    for place in coding.empty_cells(model.moments):
        if levels.issuperset(coding.parts_of(*place)):
            raise DataError.of("new_cell", cell=coding.name_of(*place), where=where)
    raise DataError.of("breaks_dependency", where=where)


def _evaluate(model: SolvedModel, roles: Roles, wanted: Wanted, chunk: Chunk) -> list[list[Floats]]:
    stats, solution, threads = model.stats, model.solution, model.options.threads
    formula = model.spec.formula._replace(responses=())
    spec = model.spec._replace(formula=formula, options=Options(threads=threads))
    rows = read_chunk_like(spec, roles, stats.resolved, stats.levels, chunk)
    if not model.from_matrix:
        amounts = [name for name in roles.columns if name in stats.resolved.amounts]
        refuse_new_non_answers(chunk, amounts, stats.codebooks or {})
    require_defined(rows.undefined)
    _require_known_levels(model, chunk, roles)
    extra = [] if solution.is_full_rank else [(_core.RowForm.departure(solution), 1.0)]
    try:
        values = _core.evaluate(solution, rows.batch(), wanted + extra, threads)
    except _core.BadValue as bad:
        raise rows.explain(bad) from None
    if extra:
        _require_estimable(model, rows, values.pop())
    return [values]


def predictions(model: SolvedModel, new: Any) -> Floats:
    solution, values = model.solution, None
    # The general way costs many times the arithmetic of a few rows, or of sparse ones.
    if model.from_matrix and solution.is_full_rank:
        if type(new) is np.ndarray:
            values = _core.evaluate_array(solution, new, *model.fitted_form, model.options.threads)
        elif library_of(new) == "scipy" and new.shape[1:] == (len(model.spec.formula.terms),):
            values = sparse_fitted(solution, new.tocsr())
    return on_new_rows(model, new, [model.fitted_form])[0] if values is None else values


def on_new_rows(model: SolvedModel, new: Any, wanted: Wanted) -> list[Floats]:
    if model.from_matrix:
        names = [term.name for term in model.coding.terms]
        source, roles = matrix_like(names, model.spec.has_names, new), Roles()
    else:
        # The fit has settled which terms are factors.
        factors = frozenset(factor.column for factor in model.coding.factors)
        variables = (variable for term in model.coding.terms for variable in term.variables)
        roles = Roles(uses_of(variables, factors))
        try:
            source = open_source(new, model.options.missing_codes.among(roles.columns))
            source.require(roles.columns)
        except DataError as error:
            raise DataError.of(
                "prediction_columns", names=roles.columns, why=error.message
            ) from None
    require_local(source)
    return joined(
        source.map_reduce(roles, functools.partial(_evaluate, model, roles, wanted), operator.iadd)
    )


def intervals(estimates: Estimates, new: Any, alpha: float) -> Table:
    model, unknown = estimates.model, estimates.covariance.unknown
    meats = [] if unknown is None else [(unknown, 1.0), (None, UNKNOWN_SHARE)]
    if estimates.covariance.axes is not None:
        # All the forms of one pass must be in double-double, if one is.
        model = turned(model, np.eye(model.solution.rank))
    wanted = [estimates.variance_form()]
    wanted += [
        (_core.RowForm.variance(model.solution, m, model.options.threads), f) for m, f in meats
    ]
    mean, variance, *shares = on_new_rows(model, new, [model.fitted_form, *wanted])
    variance[(variance < 0) | (shares[0] > shares[1] if shares else False)] = np.nan
    error = np.sqrt(variance) * model.response_unit
    columns = {"fit": mean, "se_fit": error, **estimates.interval(mean, error, alpha)}
    title = f"Predictions with {100 * (1 - alpha):g}% intervals"
    if estimates.covariance.meat is not None:
        why = estimates.not_classical("An interval for a new observation").message
        return Table(
            columns, title=title, notes=[why], unavailable=dict.fromkeys(["pi_low", "pi_high"], why)
        )
    low, high = estimates.interval(mean, np.hypot(error, model.sigma), alpha).values()
    return Table({**columns, "pi_low": low, "pi_high": high}, title=title)
