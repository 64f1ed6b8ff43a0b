"""Pearson's correlation, with its test and interval."""

import math
from typing import Any

import numpy as np

from ..basics import MOST_COEFFICIENTS, Frozen, lazy, ratio
from ..errors import DataError, listing, warn
from ..formula.terms import Formula
from ..inference.distributions import checked_alpha, stats, two_sided_p
from ..model.options import Options
from ..model.recipe import Recipe
from ..model.sparse import matrix_rows
from ..sources.arrays import ArraySource, name_of
from ..table import Table
from .arguments import drops_missing, thread_count


class Correlation(Frozen):
    """Numbers for two vectors; for more columns, matrices in the order of `names`."""

    __module__ = "ols_native"

    names: list[str]
    r: Any
    n: int
    df: int
    alpha: float

    def __init__(self, names: list[str], r: Any, n: int, alpha: float) -> None:
        self.__dict__.update(names=names, r=r, n=n, df=n - 2, alpha=alpha)

    @lazy
    def t(self) -> Any:
        with np.errstate(divide="ignore"):
            return self.r * math.sqrt(self.df) / np.sqrt((1 - self.r) * (1 + self.r))

    @lazy
    def p(self) -> Any:
        return two_sided_p(self.t, self.df)

    def _bound(self, sign: int) -> Any:
        """By Fisher's transformation."""
        margin = ratio(stats().norm.isf(self.alpha / 2), math.sqrt(self.n - 3))
        with np.errstate(divide="ignore"):
            return np.tanh(np.arctanh(self.r) + sign * margin)

    @lazy
    def ci_low(self) -> Any:
        return self._bound(-1)

    @lazy
    def ci_high(self) -> Any:
        return self._bound(1)

    def tidy(self) -> Table:
        """A row for each pair."""
        first, second = np.triu_indices(len(self.names), 1)
        names = np.array(self.names, dtype=object)
        columns = {"x": names[first], "y": names[second]}
        for name in ("r", "t", "p", "ci_low", "ci_high"):
            columns[name] = np.broadcast_to(getattr(self, name), (len(names),) * 2)[first, second]
        return Table(columns, title=f"Correlation on {self.n:,} rows ({self.df:,} df)")

    def __repr__(self) -> str:
        return repr(self.tidy())

    def _repr_html_(self) -> str:
        return self.tidy()._repr_html_()


def correlation(
    x: Any,
    y: Any = None,
    *,
    alpha: float = 0.05,
    missing: str = "raise",
    threads: int | None = None,
) -> Correlation:
    """Of two vectors, or of all the columns of a matrix or numeric table, with y's if it is given.

    With `missing="drop"`, only complete rows are used.
    """
    source = ArraySource(x, {} if y is None else {"y": y})
    matrix = source.matrix
    names = matrix.names or (
        [f"x{j + 1}" for j in range(matrix.width)] if matrix.width != 1 else ["x"]
    )
    if y is None:
        source.add_vector("y", np.broadcast_to(0.0, matrix.rows))
    options = Options(drop_missing=drops_missing(missing), threads=thread_count(threads))
    formula = Formula.of_columns(name_of(y) or "y", names)
    names = names if y is None else [*names, formula.response.text]
    if not 2 <= len(names) <= MOST_COEFFICIENTS:
        raise DataError(
            f"A correlation needs from 2 to {MOST_COEFFICIENTS:,} columns, not {len(names):,}."
        )
    rows = matrix_rows(source, Recipe(formula, options, {}, from_matrix=True))
    moments = rows.totals(exact=False).moments
    if moments.used < 3:
        raise DataError(f"A correlation needs at least 3 complete rows, and n = {moments.used}.")
    if y is not None and matrix.width == 1 and not moments.exact:
        a, b, both = moments.centred()[[0, 1, 0], [0, 1, 1]]
        # Near r = ±1, t depends on digits that plain sums do not have.
        moments = rows.totals(exact=True).moments if both**2 > 0.9999 * a * b else moments
    products = moments.centred()[: len(names), : len(names)]
    spreads = np.sqrt(np.maximum(products.diagonal(), 0))
    if constant := [name for name, spread in zip(names, spreads, strict=True) if spread == 0]:
        warn([f"A constant column has no correlation, and gives NaN: {listing(constant)}."])
    r = np.clip(ratio(products, np.outer(spreads, spreads)), -1, 1)
    np.fill_diagonal(r, np.where(spreads > 0, 1, np.nan))
    pair = y is not None and matrix.width == 1
    return Correlation(names, r[0, 1] if pair else r, moments.used, checked_alpha(alpha))
