"""A formula once it is known which variables are factors, and its place in the core's layout.

cpp/rows/layout.hpp defines the numberings: sources, variables and columns.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .. import _core
from ..basics import MOST_COEFFICIENTS, lazy
from ..errors import FormulaError
from ..formula import (
    TRANSFORMS,
    Formula,
    Node,
    Variables,
    columns_in,
    compared_text,
    inputs_of,
    label,
    walk,
)

Monomial = tuple[Node, ...]
# For each variable of a term: a factor's level, counted from its base, or a number's column.
Cell = tuple[int, ...]


class ModelTerm(NamedTuple):
    variables: Variables
    # For each variable: its place among the factors, or -1.
    factors: tuple[int, ...]
    # For each variable: the names of its columns, if it is numeric.
    labels: tuple[tuple[str, ...], ...]
    # For each choice of those columns: its dense variable, or its term in the layout.
    targets: dict[tuple[int, ...], int]
    # Once it is coded: its first coefficient, and the cell of each.
    start: int = 0
    cells: Sequence[Cell] = ()

    @property
    def name(self) -> str:
        return ":".join(map(label, self.variables))

    @property
    def own_factors(self) -> list[int]:
        return [factor for factor in self.factors if factor >= 0]

    @property
    def numeric_part(self) -> Variables:
        return tuple(v for v, f in zip(self.variables, self.factors, strict=True) if f < 0)

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + len(self.cells))

    @property
    def is_main_factor(self) -> bool:
        return len(self.factors) == 1 and self.factors[0] >= 0

    def contains(self, other: "ModelTerm") -> bool:
        return {*other.variables} < {*self.variables}


# A term, one choice of its numeric columns, and their product.
_Part = tuple[ModelTerm, tuple[int, ...], Monomial]


@dataclass(eq=False)
class ResolvedFormula:
    formula: Formula
    factors: tuple[Node, ...]
    terms: tuple[ModelTerm, ...]
    # The direct regressors, the responses, and the parts of products.
    sources: tuple[Node, ...]
    direct: int
    products: tuple[tuple[int, ...], ...]
    dense_products: int
    factor_terms: tuple[tuple[tuple[int, ...], int], ...]

    @property
    def first_outcome(self) -> int:
        """The layout's column for the first response."""
        return 1 + self.direct + self.dense_products

    @lazy
    def amounts(self) -> tuple[str, ...]:
        """The columns that are used as numbers."""
        return tuple(node.text for node in self.sources if node.kind == "column")

    @lazy
    def compared_texts(self) -> dict[str, tuple[str, ...]]:
        texts: dict[str, tuple[str, ...]] = {}
        for name, text in filter(
            None, (compared_text(n) for root in self.sources for n in walk(root))
        ):
            texts[name] = (*texts.get(name, ()), text)
        return texts

    def monomial(self, variable: int) -> Monomial:
        """What a variable of the layout is the product of."""
        outcomes = len(self.formula.responses)
        if variable <= self.direct:
            return self.sources[variable - 1 : variable]
        product = variable - 1 - self.direct - outcomes * (variable > self.first_outcome)
        return tuple(self.sources[self.direct + outcomes + raw] for raw in self.products[product])

    def products_of(self, term: ModelTerm) -> dict[tuple[int, ...], Monomial]:
        """For each choice of a term's numeric columns, what its cells are multiplied by."""
        return {
            picks: self.monomial(self.factor_terms[target][1] if term.own_factors else target)
            for picks, target in term.targets.items()
        }

    def factor_columns(self) -> list[str]:
        return [column_of(factor) for factor in self.factors]

    def layout(self, sizes: Sequence[int]) -> _core.ColumnLayout:
        outcomes = len(self.formula.responses)
        counts = self.direct, outcomes, len(self.sources) - self.direct - outcomes
        products = self.products, self.dense_products
        return _core.ColumnLayout(*counts, *products, self.factor_terms, [n or 1 for n in sizes])

    def excess(self, sizes: Sequence[int], most: int) -> FormulaError | None:
        """The error for factors of these sizes, if they would give too many coefficients."""
        dense = self.first_outcome
        cells = [math.prod(sizes[f] for f in factors) for factors, _ in self.factor_terms]
        largest = max(cells, default=0)
        if sum(cells) + dense <= most or (largest <= most and self._count(sizes) <= most):
            return None
        if largest <= dense:
            return FormulaError.of("too_many_coefficients", most=most, count=self._count(sizes))
        name = ":".join(label(self.factors[f]) for f in self.factor_terms[cells.index(largest)][0])
        return FormulaError.of("too_many_levels", most=most, name=name, count=largest)

    def _count(self, levels: Sequence[int]) -> int:
        pieces = {(v, piece) for factors, v in self.factor_terms for piece in subsets(factors)}
        sizes = (math.prod(levels[f] - 1 for f in piece) for v, piece in pieces if v or piece)
        return self.first_outcome + sum(sizes)


def subsets(items: Sequence[int]) -> list[frozenset[int]]:
    sizes = range(len(items) + 1)
    return [frozenset(some) for size in sizes for some in itertools.combinations(items, size)]


def column_of(factor: Node) -> str:
    return factor.text if factor.kind == "column" else factor.parts[0].text


def apart_from(column: str, monomial: Monomial) -> Monomial:
    """The parts that are not functions of this column alone."""
    return tuple(part for part in monomial if columns_in(part) != [column])


def _numeric_columns(variable: Node) -> dict[str, Monomial]:
    if variable.kind == "column":
        return {variable.text: (variable,)}
    return TRANSFORMS[variable.text].columns(variable)


def _monomials(
    term: Variables, factors: dict[Node, int]
) -> tuple[ModelTerm, dict[tuple[int, ...], Monomial]]:
    columns = [{} if variable in factors else _numeric_columns(variable) for variable in term]
    numeric = [list(each.values()) for each in columns if each]
    if math.prod(map(len, numeric)) > MOST_COEFFICIENTS:
        raise FormulaError.of("too_many_columns", most=MOST_COEFFICIENTS)
    resolved = ModelTerm(
        term, tuple(factors.get(v, -1) for v in term), tuple(map(tuple, columns)), {}
    )
    return resolved, {
        picks: tuple(part for each, at in zip(numeric, picks, strict=True) for part in each[at])
        for picks in itertools.product(*(range(len(each)) for each in numeric))
    }


@functools.lru_cache(maxsize=128)
def resolve(formula: Formula, factors: tuple[Node, ...]) -> ResolvedFormula:
    places = {factor: at for at, factor in enumerate(factors)}
    terms: list[ModelTerm] = []
    direct: list[_Part] = []
    dense: list[_Part] = []
    crossed: list[_Part] = []
    for term in formula.terms:
        resolved, monomials = _monomials(term, places)
        terms.append(resolved)
        for picks, monomial in monomials.items():
            kind = crossed if resolved.own_factors else direct if len(monomial) == 1 else dense
            kind.append((resolved, picks, monomial))
        if len(direct) + len(dense) + len(crossed) > MOST_COEFFICIENTS:
            raise FormulaError.of("too_many_columns", most=MOST_COEFFICIENTS)
    for variable, (resolved, picks, _) in enumerate(direct + dense, start=1):
        resolved.targets[picks] = variable
    multipliers: dict[Monomial, int] = {}
    factor_terms = []
    for at, (resolved, picks, monomial) in enumerate(crossed):
        resolved.targets[picks] = at
        following = 1 + len(direct) + len(dense) + len(formula.responses) + len(multipliers)
        variable = multipliers.setdefault(monomial, following) if monomial else 0
        factor_terms.append((tuple(sorted(resolved.own_factors)), variable))
    # Adjusted means set a factor's column in a product too, and so need the sums of the rest.
    for resolved, _, monomial in dense + crossed:
        for factor, node in enumerate(factors):
            rest = apart_from(column_of(node), monomial)
            if rest != monomial:
                following = 1 + len(direct) + len(dense) + len(formula.responses) + len(multipliers)
                variable = multipliers.setdefault(rest, following) if rest else 0
                if (
                    extra := (tuple(sorted({*resolved.own_factors, factor})), variable)
                ) not in factor_terms:
                    factor_terms.append(extra)
    products = [monomial for _, _, monomial in dense] + list(multipliers)
    sources = [monomial[0] for _, _, monomial in direct] + [*formula.responses]
    raw = _raw_sources(sources, products)
    in_raw = tuple(tuple(raw[part] for part in monomial) for monomial in products)
    layout = (*sources, *raw), len(direct), in_raw, len(dense), tuple(factor_terms)
    return ResolvedFormula(formula, factors, tuple(terms), *layout)


def _raw_sources(sources: list[Node], products: list[Monomial]) -> dict[Node, int]:
    raw = dict.fromkeys(part for monomial in products for part in monomial)
    # The core reads the inputs of calculated columns too, to count what is missing in each.
    read = {*sources, *raw}
    for node in [*sources, *raw]:
        raw.update((column, None) for column in inputs_of(node) if column not in read)
    return {node: at for at, node in enumerate(raw)}
