"""What the user asked for, and the role that this gives each column."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .. import _core
from ..basics import MOST_COEFFICIENTS, Array
from ..errors import DataError
from ..formula import TRANSFORMS, Formula, Node, columns_in
from ..sources import Role

Uses = tuple[tuple[str, Role], ...]


class Options(NamedTuple):
    weights: str | None = None
    frequency: bool = False
    # The subset: the values to keep by column, or a flag for each row.
    keep: tuple[tuple[str, tuple[Any, ...]], ...] = ()
    mask: Array | None = None
    reference: Mapping[str, object] | None = None
    # Numeric columns to treat as factors.
    categorical: frozenset[str] = frozenset()
    drop_missing: bool = True
    # Whether fewer rows than coefficients is no error, the later columns being aliased.
    allow_few_rows: bool = False
    threads: int = 0

    def observations(self, moments: _core.CrossMoments) -> int:
        return round(moments.weight_sum) if self.frequency else moments.used

    def uses(self) -> Uses:
        filters: Uses = tuple((name, "filter") for name, _ in self.keep)
        return filters if self.weights is None else ((self.weights, "weight"), *filters)


class ModelSpec(NamedTuple):
    formula: Formula
    options: Options
    # Whether the regressors are the columns of a matrix, in order.
    from_matrix: bool = False
    # The constants that each call such as scale(x) has taken from the data.
    learnt: Mapping[Node, Any] = {}


def role_of(variable: Node, categorical: frozenset[str]) -> Role:
    if variable.kind == "column":
        return "key" if variable.text in categorical else "term"
    return "key" if TRANSFORMS[variable.text].is_factor else "number"


def uses_of(variables: Iterable[Node], categorical: frozenset[str]) -> Iterator[tuple[str, Role]]:
    return ((name, role_of(v, categorical)) for v in variables for name in columns_in(v))


@functools.lru_cache(maxsize=128)
def formula_uses(formula: Formula, categorical: frozenset[str]) -> Uses:
    responses: Uses = tuple((n, "number") for node in formula.responses for n in columns_in(node))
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
    return ModelSpec(formula, options, True)
