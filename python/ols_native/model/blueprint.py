"""How a formula maps onto the core's layout, once it is known which variables are factors."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from .. import _core
from ..basics import MOST_COEFFICIENTS
from ..errors import FormulaError, quoted
from ..formula.expressions import Node, columns_in, label, multiplicands, spelled
from ..formula.terms import Formula, Term

Monomial = tuple[Node, ...]


class TermPlan(NamedTuple):
    variables: Term
    # For each variable: its place among the factors, or -1.
    factors: tuple[int, ...]
    # For each variable: the names of its columns, if it is numeric.
    labels: tuple[tuple[str, ...], ...]
    # For each choice of those columns: its dense variable, or its term in the layout.
    targets: dict[tuple[int, ...], int]

    @property
    def name(self) -> str:
        return ":".join(map(label, self.variables))

    @property
    def own_factors(self) -> list[int]:
        return [factor for factor in self.factors if factor >= 0]

    @property
    def numeric_part(self) -> Term:
        return tuple(
            v for v, factor in zip(self.variables, self.factors, strict=True) if factor < 0
        )


# A term, one choice of its numeric columns, and their product.
_Part = tuple[TermPlan, tuple[int, ...], Monomial]


class Blueprint(NamedTuple):
    formula: Formula
    factors: tuple[Node, ...]
    terms: tuple[TermPlan, ...]
    # The direct regressors, the response, and the parts of products.
    sources: tuple[Node, ...]
    direct: int
    products: tuple[tuple[int, ...], ...]
    dense_products: int
    layout_terms: tuple[tuple[tuple[int, ...], int], ...]

    @property
    def dense(self) -> int:
        return self.direct + self.dense_products + 2

    def factor_columns(self) -> list[str]:
        return [column_of(factor) for factor in self.factors]

    def layout(self, levels: Sequence[int]) -> _core.Layout:
        raw = len(self.sources) - self.direct - 1
        counts = [max(count, 1) for count in levels]
        return _core.Layout(
            self.direct, raw, self.products, self.dense_products, self.layout_terms, counts
        )

    def excess(self, levels: Sequence[int]) -> str | None:
        """Why there would be too many coefficients, if there would."""
        cells = [math.prod(levels[f] for f in factors) for factors, _ in self.layout_terms]
        if sum(cells) + self.dense - 1 <= MOST_COEFFICIENTS:
            return None
        if max(cells, default=0) <= MOST_COEFFICIENTS and self._count(levels) <= MOST_COEFFICIENTS:
            return None
        limit = f"A model may have at most {MOST_COEFFICIENTS:,} coefficients"
        if not cells or max(cells) < self.dense:
            return f"{limit}, and this one has {self._count(levels):,}. Use fewer columns."
        largest = self.layout_terms[cells.index(max(cells))][0]
        name = ":".join(label(self.factors[f]) for f in largest)
        return (
            f"{limit}, and {quoted(name)} alone has {max(cells):,} levels. If it identifies "
            "respondents, leave it out; otherwise merge levels, or cross fewer factors."
        )

    def _count(self, levels: Sequence[int]) -> int:
        pieces = {(v, piece) for factors, v in self.layout_terms for piece in subsets(factors)}
        sizes = (math.prod(levels[f] - 1 for f in piece) for v, piece in pieces if v or piece)
        return self.dense - 1 + sum(sizes)


def subsets(items: Sequence[int]) -> list[frozenset[int]]:
    sizes = range(len(items) + 1)
    return [frozenset(some) for size in sizes for some in itertools.combinations(items, size)]


def column_of(factor: Node) -> str:
    return factor.text if factor.kind == "column" else factor.parts[0].text


def _numeric_columns(variable: Node) -> dict[str, Monomial]:
    if (variable.kind, variable.text) != ("call", "powers"):
        return {label(variable): tuple(multiplicands(variable))}
    base, degree = variable.parts
    text = spelled(base) if base.kind in ("column", "call") else f"({spelled(base)})"
    return {
        label(base) if power == 1 else f"I({text}^{power})": (base,) * power
        for power in range(1, int(degree.text) + 1)
    }


def _monomials(
    term: Term, factors: dict[Node, int]
) -> tuple[TermPlan, dict[tuple[int, ...], Monomial]]:
    columns = [{} if variable in factors else _numeric_columns(variable) for variable in term]
    numeric = [list(each.values()) for each in columns if each]
    if math.prod(map(len, numeric)) > MOST_COEFFICIENTS:
        raise FormulaError(f"The powers in one term give over {MOST_COEFFICIENTS:,} coefficients.")
    plan = TermPlan(term, tuple(factors.get(v, -1) for v in term), tuple(map(tuple, columns)), {})
    return plan, {
        picks: tuple(part for each, at in zip(numeric, picks, strict=True) for part in each[at])
        for picks in itertools.product(*(range(len(each)) for each in numeric))
    }


@functools.lru_cache(maxsize=128)
def blueprint_of(formula: Formula, factors: tuple[Node, ...]) -> Blueprint:
    places = {factor: at for at, factor in enumerate(factors)}
    plans: list[TermPlan] = []
    direct: list[_Part] = []
    dense: list[_Part] = []
    crossed: list[_Part] = []
    for term in formula.terms:
        plan, monomials = _monomials(term, places)
        plans.append(plan)
        for picks, monomial in monomials.items():
            kind = crossed if plan.own_factors else direct if len(monomial) == 1 else dense
            kind.append((plan, picks, monomial))
        if len(direct) + len(dense) + len(crossed) > MOST_COEFFICIENTS:
            raise FormulaError(f"The model has more than {MOST_COEFFICIENTS:,} coefficients.")
    for variable, (plan, picks, _) in enumerate(direct + dense, start=1):
        plan.targets[picks] = variable
    multipliers: dict[Monomial, int] = {}
    layout_terms = []
    for at, (plan, picks, monomial) in enumerate(crossed):
        plan.targets[picks] = at
        following = len(direct) + len(dense) + 2 + len(multipliers)
        variable = multipliers.setdefault(monomial, following) if monomial else 0
        layout_terms.append((tuple(sorted(plan.own_factors)), variable))
    products = [monomial for _, _, monomial in dense] + list(multipliers)
    sources = [monomial[0] for _, _, monomial in direct] + [formula.response]
    raw = _raw_sources(sources, products)
    return Blueprint(
        formula,
        factors,
        tuple(plans),
        (*sources, *raw),
        len(direct),
        tuple(tuple(raw[part] for part in monomial) for monomial in products),
        len(dense),
        tuple(layout_terms),
    )


def _raw_sources(sources: list[Node], products: list[Monomial]) -> dict[Node, int]:
    raw = dict.fromkeys(part for monomial in products for part in monomial)
    # The core reads the inputs of calculated columns too, to count what is missing in each.
    read = {*sources, *raw}
    for node in [*sources, *raw]:
        inputs = (Node("column", name) for name in columns_in(node) if node.kind != "column")
        raw.update((column, None) for column in inputs if column not in read)
    return {node: at for at, node in enumerate(raw)}
