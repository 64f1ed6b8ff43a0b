"""A fit of rows that arrive in chunks."""

from collections.abc import Sequence
from typing import Any

from .. import _core
from ..errors import DataError, listing
from ..model.blueprint import blueprint_of
from ..model.estimate import Estimate, lasting_totals
from ..model.options import Options
from ..model.recipe import matrix_recipe
from ..model.sparse import matrix_rows
from ..model.totals import Totals
from ..sources.arrays import ArraySource
from .arguments import drops_missing, flag, thread_count
from .arrays import checked_names
from .result import Fit, finished


class Accumulator:
    """Keeps sums, and no rows. Accumulators add with `+`, and pickle.

    The answer is as accurate as that of one call to `fit`. A data frame's columns are matched by
    name.
    """

    __module__ = "ols_native"

    def __init__(self, *, intercept: bool = True, names: Sequence[str] | None = None) -> None:
        self._intercept = flag("intercept", intercept)
        self._names = checked_names(names)
        # The columns of the first data frame, in the order in which they are summed.
        self._columns: tuple[str, ...] | None = None
        self._width = None if self._names is None else len(self._names)
        self._moments: _core.Moments | None = None

    @property
    def nobs(self) -> int:
        return 0 if self._moments is None else self._moments.used

    def update(
        self, X: Any, y: Any, *, missing: str = "raise", threads: int | None = None
    ) -> "Accumulator":
        """Add rows. If they are refused, nothing changes."""
        source = ArraySource(X, {"y": y})
        part = Accumulator(intercept=self._intercept)
        part._width, part._columns = source.matrix.width, checked_names(source.matrix.names)
        order = self._columns or self._names
        if order and part._columns and sorted(order) == sorted(part._columns):
            source.matrix.select(order)
            part._columns = order
        self._require_compatible(part)
        options = Options(drop_missing=drops_missing(missing), threads=thread_count(threads))
        recipe = matrix_recipe(
            part._width, self._names or part._columns, None, self._intercept, options
        )
        part._moments = lasting_totals(matrix_rows(source, recipe)).moments
        self.__dict__.update((self + part).__dict__)
        return self

    def _require_compatible(self, other: "Accumulator") -> None:
        if self._intercept != other._intercept:
            raise DataError("One accumulator has an intercept and the other has none.")
        if None not in (self._width, other._width) and self._width != other._width:
            raise DataError(
                f"These rows have {other._width} columns, but {self._width} are needed."
            )
        for mine, theirs in ((self._columns, other._columns), (self._names, other._names)):
            if mine and theirs and mine != theirs:
                raise DataError(
                    f"These rows have the columns {listing(theirs)}, not {listing(mine)}."
                )

    def __add__(self, other: "Accumulator") -> "Accumulator":
        if not isinstance(other, Accumulator):
            return NotImplemented
        self._require_compatible(other)
        result = Accumulator(intercept=self._intercept, names=self._names or other._names)
        result._columns = self._columns or other._columns
        result._width = other._width if self._width is None else self._width
        mine, theirs = self._moments, other._moments
        result._moments = mine + theirs if mine and theirs else mine or theirs
        return result

    def __radd__(self, other: int) -> "Accumulator":
        """So that `sum` works."""
        return self + Accumulator(intercept=self._intercept) if other == 0 else NotImplemented

    def fit(self) -> Fit:
        if self._moments is None or self._width is None:
            raise DataError("There are no rows: n = 0. Call update first.")
        names = self._names or self._columns
        recipe = matrix_recipe(self._width, names, None, self._intercept, Options())
        totals = Totals(blueprint_of(recipe.formula, ()), self._moments)
        return finished(Estimate(recipe, totals, None), "classical")
