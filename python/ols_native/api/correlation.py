"""Pearson's correlation, with its test and interval."""

import math
from typing import Any

import numpy as np

from ..basics import MOST_COEFFICIENTS, Frozen, lazy, ratio
from ..covariance import CLASSICAL
from ..errors import DataError, message, warn
from ..formula import Formula
from ..inference.distributions import checked_alpha, stats, two_sided_p
from ..markup import Grid, Rendered
from ..model import ModelSpec, Options, model_data
from ..sources import ArraySource, name_of
from ..table import Table
from .arguments import drops_missing, thread_count


class Correlation(Frozen, Rendered):
    """Numbers for two vectors; for more columns, matrices in the order of `names`."""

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

    def grids(self, brief: bool) -> list[Grid]:
        return self.tidy().grids(brief)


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
    unnamed = [f"x{j + 1}" for j in range(matrix.width)] if matrix.width != 1 else ["x"]
    names = matrix.names or unnamed
    options = Options(drop_missing=drops_missing(missing), threads=thread_count(threads))
    responses = [] if y is None else [name_of(y) or "y"]
    spec = ModelSpec(Formula.of_columns(responses, names), options, from_matrix=True)
    names, pair = [*names, *responses], y is not None and matrix.width == 1
    if not 2 <= len(names) <= MOST_COEFFICIENTS:
        raise DataError.of("correlation_width", most=MOST_COEFFICIENTS, count=len(names))
    data = model_data(spec, source, CLASSICAL)
    moments = data.summarize().moments
    if moments.used < 3:
        raise DataError.of("correlation_rows", n=moments.used)
    r = moments.correlations()
    if pair and not moments.extended and r[0, 1] ** 2 > 0.9999:
        # Near r = ±1, t depends on digits that float64 sums do not have.
        r = data.summarize(extended=True).moments.correlations()
    if constant := [name for name, own in zip(names, r.diagonal(), strict=True) if own != 1]:
        warn([message("constant_correlation", names=constant)])
    return Correlation(names, r[0, 1] if pair else r, moments.used, checked_alpha(alpha))
