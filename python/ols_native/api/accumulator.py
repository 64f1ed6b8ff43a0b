"""A fit of rows that arrive in chunks."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import _core
from ..covariance import CLASSICAL
from ..errors import DataError
from ..model import Options, SufficientStats, matrix_spec, model_data
from ..pipeline import fit_model
from ..result import Fit
from ..solver import moments_to_accumulate
from ..sources import ArraySource
from .arguments import drops_missing, flag, thread_count
from .arrays import checked_names


class Accumulated(NamedTuple):
    intercept: bool
    names: tuple[str, ...] | None = None
    # The columns of the first data frame, in the order in which they are summed.
    columns: tuple[str, ...] | None = None
    width: int | None = None
    moments: _core.CrossMoments | None = None

    def in_order(self, order: list[int]) -> "Accumulated":
        if order == sorted(order):
            return self
        names, columns = (
            each and tuple(each[at] for at in order) for each in (self.names, self.columns)
        )
        return self._replace(
            names=names, columns=columns, moments=self.moments and self.moments.reordered(order)
        )

    def plus(self, other: "Accumulated") -> "Accumulated":
        if self.intercept != other.intercept:
            raise DataError.of("intercepts_differ")
        if None not in (self.width, other.width) and self.width != other.width:
            raise DataError.of("widths_differ", theirs=other.width, ours=self.width)
        for ours, theirs in itertools.product(
            (self.names, self.columns), (other.names, other.columns)
        ):
            if ours and theirs and sorted(ours) == sorted(theirs):
                other = other.in_order([theirs.index(name) for name in ours])
                break
        for ours, theirs in ((self.columns, other.columns), (self.names, other.names)):
            if ours and theirs and ours != theirs:
                raise DataError.of("columns_differ", theirs=theirs, ours=ours)
        a, b = self.moments, other.moments
        width = other.width if self.width is None else self.width
        names = self.names or other.names, self.columns or other.columns
        return Accumulated(self.intercept, *names, width, a + b if a and b else a or b)


class Accumulator:
    """Keeps sums, and no rows. Accumulators add with `+`, and pickle.

    The answer is as accurate as that of one call to `fit`. A data frame's columns are matched by
    name.
    """

    def __init__(self, *, intercept: bool = True, names: Sequence[str] | None = None) -> None:
        known = checked_names(names)
        width = None if known is None else len(known)
        self._state = Accumulated(flag("intercept", intercept), known, width=width)

    @property
    def nobs(self) -> int:
        return 0 if self._state.moments is None else self._state.moments.used

    def update(
        self, X: Any, y: Any, *, missing: str = "raise", threads: int | None = None
    ) -> "Accumulator":
        """Add rows. If they are refused, nothing changes."""
        source, state = ArraySource(X, {"y": y}), self._state
        columns, order = checked_names(source.matrix.names), state.columns or state.names
        if order and columns and sorted(order) == sorted(columns):
            source.matrix.select(columns := order)
        state = state.plus(Accumulated(state.intercept, None, columns, source.matrix.width))
        options = Options(drop_missing=drops_missing(missing), threads=thread_count(threads))
        spec = matrix_spec(
            source.matrix.width, state.names or columns, None, state.intercept, options
        )
        moments = moments_to_accumulate(model_data(spec, source, CLASSICAL))
        self._state = state.plus(Accumulated(state.intercept, moments=moments))
        return self

    def __add__(self, other: "Accumulator") -> "Accumulator":
        if not isinstance(other, Accumulator):
            return NotImplemented
        return accumulator_of(self._state.plus(other._state))

    def __radd__(self, other: int) -> "Accumulator":
        """So that `sum` works."""
        return accumulator_of(self._state) if other == 0 else NotImplemented

    def fit(self) -> Fit:
        intercept, names, columns, width, moments = self._state
        if moments is None or width is None:
            raise DataError.of("no_update")
        spec = matrix_spec(width, names or columns, None, intercept, Options())
        return fit_model(spec, SufficientStats.of_matrix(spec, moments), CLASSICAL)

    def __reduce__(self) -> tuple[Any, ...]:
        from ..storage.state import reduced_accumulator

        return reduced_accumulator(self._state)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Only pickles of format 1 call this."""
        from ..storage.format1 import accumulated

        self._state = accumulated(attributes)


def accumulator_of(state: Accumulated) -> Accumulator:
    result = Accumulator()
    result._state = state
    return result
