"""Adjusted means: average predictions, from the moments alone."""

import decimal
import math
from collections.abc import Iterator, Sequence
from typing import Any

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


def _changed_columns(
    model: SolvedModel, factor: int, term: ModelTerm
) -> Iterator[tuple[int, Any, Any]]:
    """For each of a term's columns that the factor affects: some levels, and its mean for each."""
    coding, resolved = model.coding, model.stats.resolved
    column, crossed = coding.factors[factor].column, tuple(sorted({*term.own_factors, factor}))
    everyone = np.arange(len(coding.factors[factor].codes))
    known: dict[tuple[int, ...], tuple[Any, Any]] = {}
    for picks, target in term.targets.items():
        whole = resolved.monomial(resolved.factor_terms[target][1] if term.own_factors else target)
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
    for j, cell in enumerate(term.cells if known else (), term.start):
        places = dict(zip(term.factors, cell, strict=True))
        if found := known.get(tuple(at for at, f in zip(cell, term.factors, strict=True) if f < 0)):
            mean = found[1][tuple(coding.index.codes[f][places[f]] for f in crossed if f != factor)]
            levels = places.get(factor, everyone)
            yield j, levels, found[0][levels] * mean


def _split(values: Any) -> tuple[Any, Any]:
    high = np.array(values, dtype=float)
    with decimal.localcontext(_DIGITS), np.errstate(invalid="ignore"):
        return high, np.array(values - _decimals(high), dtype=float)


class AverageRows:
    """For each level, the mean row of the model matrix if everybody had that level."""

    def __init__(self, model: SolvedModel, factor: int) -> None:
        self.count = len(model.coding.factors[factor].codes)
        with decimal.localcontext(_DIGITS):
            self._actual = _means(model, model.coding.columns)
            self._changes = [
                c for term in model.coding.terms for c in _changed_columns(model, factor, term)
            ]

    def dense(self) -> tuple[Floats, Floats]:
        """In float64, and what that leaves over."""
        high, low = (np.tile(part, (self.count, 1)) for part in _split(self._actual))
        for j, levels, means in self._changes:
            high[:, j] = low[:, j] = 0
            high[levels, j], low[levels, j] = _split(means)
        return high, low

    def sparse(self) -> Any:
        from scipy.sparse import csr_array

        unchanged = np.setdiff1d(np.arange(len(self._actual)), [j for j, _, _ in self._changes])
        entries = [
            (j, np.atleast_1d(levels), np.array(means, dtype=float, ndmin=1))
            for j, levels, means in self._changes
        ]
        rows: list[Array] = [
            np.repeat(np.arange(self.count), len(unchanged)),
            *(e[1] for e in entries),
        ]
        columns = [
            np.tile(unchanged, self.count),
            np.repeat([e[0] for e in entries], [len(e[1]) for e in entries]).astype(int),
        ]
        values = np.concatenate([self._actual.astype(float)[columns[0]], *(e[2] for e in entries)])
        return csr_array(
            (values, (np.concatenate(rows), np.concatenate(columns))),
            (self.count, len(self._actual)),
        )


def _estimated(estimates: Estimates, rows: AverageRows) -> tuple[Floats, Floats]:
    model = estimates.model
    if model.qr.is_large and model.solution.is_full_rank and estimates.covariance.meat is None:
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
