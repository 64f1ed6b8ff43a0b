"""Adjusted means: average predictions, from the moments alone."""

import decimal
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..basics import Array, Floats
from ..errors import DataError, message, suggestion
from ..formula import Node, columns_in, evaluate
from ..model import ModelTerm, apart_from
from ..solver import SolvedModel
from ..sources import Chunk, Keys
from ..table import Table
from .estimates import Estimates

_decimals: Any = np.frompyfunc(decimal.Decimal, 1, 1)
_DIGITS = decimal.Context(prec=34, traps=[])


def _values_by_level(model: SolvedModel, factor: int, parts: list[Node]) -> Floats:
    """The product of some functions of the factor's own column."""
    keys = Keys(np.array(model.coding.factors[factor].codes), model.stats.levels[factor])
    chunk = Chunk(len(keys.codes), lambda name: keys)
    with np.errstate(all="ignore"):
        return math.prod(
            (evaluate(part, chunk, model.spec.learnt) for part in parts), start=np.ones(chunk.rows)
        )


def _means(model: SolvedModel, columns: Sequence[int]) -> Array:
    """As decimals, because a mean of 1.7e9 in float64 has only seven digits after the point."""
    total: Array = _decimals(model.moments.means(columns)) + _decimals(
        model.moments.low_means(columns)
    )
    return total


def _means_by_cell(
    model: SolvedModel, crossed: tuple[int, ...], product: tuple[Node, ...]
) -> Array:
    """Each cell's share of a product's mean, with an axis for each factor in the layout's codes."""
    resolved, index = model.stats.resolved, model.coding.index
    shape = [index.sizes[factor] for factor in crossed]
    for at, (factors, variable) in enumerate(resolved.factor_terms):
        if factors == crossed and resolved.monomial(variable) == product:
            return _means(model, range(*index.starts[at : at + 2])).reshape(shape, order="F")
    return np.full(shape, decimal.Decimal("NaN"))


class _Entries(NamedTuple):
    """Of the average rows: each value is `high` + `low`."""

    levels: Array
    columns: Array
    high: Floats
    low: Floats


def _changed_means(
    model: SolvedModel, factor: int, term: ModelTerm
) -> dict[tuple[int, ...], tuple[Any, Any]]:
    """For each product that the factor affects: its own part by level, and the rest's means."""
    resolved, column = model.stats.resolved, model.coding.factors[factor].column
    crossed, known = tuple(sorted({*term.own_factors, factor})), {}
    for picks, whole in resolved.products_of(term).items():
        rest = apart_from(column, whole)
        values = _values_by_level(model, factor, [part for part in whole if part not in rest])
        if any(column in columns_in(part) for part in rest):
            values = values * np.nan
        elif rest == whole and factor not in term.factors:
            continue
        is_alone = not rest and len(crossed) == 1
        means = (
            1 if is_alone else _means_by_cell(model, crossed, rest).sum(axis=crossed.index(factor))
        )
        known[picks] = _decimals(values), np.asarray(means, dtype=object)
    return known


def _changed_entries(model: SolvedModel, factor: int, term: ModelTerm) -> _Entries:
    if term.factors == (factor,):
        ones = np.ones(len(term.cells))
        return _Entries(
            np.array(term.cells, int).ravel(), term.start + np.arange(len(ones)), ones, 0 * ones
        )
    codes, others = model.coding.index.codes, sorted({*term.own_factors} - {factor})
    found = []
    with decimal.localcontext(_DIGITS):
        known = _changed_means(model, factor, term)
        for j, cell in enumerate(term.cells, term.start):
            picks = tuple(at for at, f in zip(cell, term.factors, strict=True) if f < 0)
            if picks in known:
                (values, means), places = known[picks], dict(zip(term.factors, cell, strict=True))
                mean = means[tuple(codes[f][places[f]] for f in others)]
                for level in [places[factor]] if factor in places else range(len(values)):
                    high = float(value := values[level] * mean)
                    found.append((level, j, high, float(value - decimal.Decimal(high))))
    levels, columns, highs, lows = np.array(found).reshape(-1, 4).T
    return _Entries(levels.astype(int), columns.astype(int), highs, lows)


class AverageRows:
    """For each level, the mean row of the model matrix if everybody had that level."""

    def __init__(self, model: SolvedModel, factor: int) -> None:
        coding, column = model.coding, model.coding.factors[factor].column
        self._shape = len(coding.factors[factor].codes), len(coding.columns)
        terms = [t for t in coding.terms if any(column in columns_in(v) for v in t.variables)]
        parts = (_changed_entries(model, factor, term) for term in terms)
        self._changed = _Entries(*map(np.concatenate, zip(*parts, strict=True)))
        self._actual = model.moments.means(coding.columns), model.moments.low_means(coding.columns)
        for half in self._actual:
            half[self._changed.columns] = 0

    def dense(self) -> tuple[Floats, Floats]:
        """In float64, and what that leaves over."""
        (levels, columns, *values), count = self._changed, self._shape[0]
        high, low = (half[None].repeat(count, axis=0) for half in self._actual)
        high[levels, columns], low[levels, columns] = values
        return high, low

    def sparse(self) -> Any:
        from scipy.sparse import csr_array

        levels, columns, values, _ = self._changed
        everyone = csr_array(np.ones((self._shape[0], 1)))
        return csr_array((values, (levels, columns)), self._shape) + everyone @ csr_array(
            self._actual[0][None]
        )


def _estimated(estimates: Estimates, rows: AverageRows) -> tuple[Floats, Floats]:
    model = estimates.model
    if model.qr.is_large and model.solution.is_full_rank:
        return estimates.combine_sparse(rows.sparse())
    high, low = rows.dense()
    known = np.where(np.isfinite(high).all(axis=1), 1, np.nan)
    mean, error = estimates.combine(*(np.where(np.isfinite(high), part, 0) for part in (high, low)))

    return mean * known, error * known


def adjusted_means(estimates: Estimates, name: str, alpha: float) -> Table:
    coding = estimates.model.coding
    factor = next((each for each in coding.factors_used if name in (each.name, each.column)), None)
    if factor is None:
        hint = suggestion(name, [each.column for each in coding.factors_used])
        raise DataError.of("means_need_a_factor", name=name, hint=hint)
    mean, error = _estimated(estimates, AverageRows(estimates.model, coding.factors.index(factor)))
    interval = estimates.interval(mean, error, alpha)
    return Table(
        {"level": factor.labels, "n": factor.counts, "estimate": mean, "se": error, **interval},
        title=f"Adjusted means of {coding.response} by {factor.column}",
        notes=[message("mean_not_estimable")] if np.isnan(mean).any() else [],
    )
