"""What the user asked for, and the role that this gives each column."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .. import _core
from ..basics import MOST_COEFFICIENTS, Array
from ..errors import DataError
from ..formula import TRANSFORMS, Formula, Node, inputs_of
from ..sources import NO_CODES, MissingCodes, Role, plain_keys

Uses = tuple[tuple[str, Role], ...]


class Wanted(NamedTuple):
    """What a subset keeps of one column: some values, or else a range with both its ends."""

    values: tuple[Any, ...] | None
    # Beside `values`, the range that they may have been meant as.
    ends: tuple[Any, Any] | None = None

    def plain(self) -> list[Any] | dict[str, Any]:
        """As a user would write it, in built-in types."""
        if self.values is not None:
            return plain_keys(self.values)
        return {
            key: end
            for key, end in zip(("min", "max"), self.ends or (), strict=True)
            if end is not None
        }

    @classmethod
    def of_plain(cls, plain: Any) -> "Wanted":
        return (
            cls(None, (plain.get("min"), plain.get("max")))
            if isinstance(plain, Mapping)
            else cls(tuple(plain))
        )


class Options(NamedTuple):
    weights: str | None = None
    frequency: bool = False
    # The subset: the values to keep by column, or a flag for each row.
    keep: tuple[tuple[str, Wanted], ...] = ()
    mask: Array | None = None
    reference: Mapping[str, object] | None = None
    # Numeric columns to treat as factors.
    categorical: frozenset[str] = frozenset()
    drop_missing: bool = True
    # Whether fewer rows than coefficients is no error, the later columns being aliased.
    allow_few_rows: bool = False
    threads: int = 0
    missing_codes: MissingCodes = NO_CODES
    most_coefficients: int = MOST_COEFFICIENTS
    # The fewest respondents that a number in the JSON, or a value in a message, may rest on.
    min_n: int = 0

    def observations(self, moments: _core.CrossMoments) -> int:
        return round(moments.weight_sum) if self.frequency else moments.used

    def amounts(self) -> list[str]:
        """The columns that it uses as numbers."""
        return [name for name, role in self.uses() if role != "filter"]

    def uses(self) -> Uses:
        filters: Uses = tuple(
            (name, "range" if wanted.values is None else "filter") for name, wanted in self.keep
        )
        return filters if self.weights is None else ((self.weights, "weight"), *filters)


class ModelSpec(NamedTuple):
    formula: Formula
    options: Options
    # Whether the regressors are the columns of a matrix, in order.
    from_matrix: bool = False
    # The constants that each call such as scale(x) has taken from the data.
    learnt: Mapping[Node, Any] = {}
    # Whether the matrix came with names, by which new rows are then matched.
    has_names: bool = False


def role_of(variable: Node, categorical: frozenset[str]) -> Role:
    if variable.kind == "column":
        return "key" if variable.text in categorical else "term"
    return "key" if TRANSFORMS[variable.text].is_factor else "number"


def uses_of(variables: Iterable[Node], categorical: frozenset[str]) -> Iterator[tuple[str, Role]]:
    for variable in variables:
        for each in inputs_of(variable):
            yield each.text, "key" if each.kind == "answered" else role_of(variable, categorical)


@functools.lru_cache(maxsize=128)
def formula_uses(formula: Formula, categorical: frozenset[str]) -> Uses:
    inputs = (each for node in formula.responses for each in inputs_of(node))
    responses: Uses = tuple((n.text, "key" if n.kind == "answered" else "number") for n in inputs)
    return (*responses, *uses_of(formula.variables(), categorical))


@functools.lru_cache(maxsize=32)
def _matrix_formula(response: str, names: tuple[str, ...] | int, intercept: bool) -> Formula:
    columns = [f"x{j + 1}" for j in range(names)] if isinstance(names, int) else names
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise DataError.of("repeated_names", names=repeated)
    return Formula.of_columns([response], columns, intercept)


def matrix_spec(
    width: int, names: Sequence[str] | None, response: str | None, intercept: bool, options: Options
) -> ModelSpec:
    if names is not None and len(names) != width:
        raise DataError.of("names_length", names=len(names), width=width)
    if not 0 < width + intercept <= MOST_COEFFICIENTS:
        raise DataError.of("matrix_width", most=MOST_COEFFICIENTS, count=width + intercept)
    formula = _matrix_formula(response or "y", width if names is None else tuple(names), intercept)
    return ModelSpec(formula, options, True, {}, names is not None)
