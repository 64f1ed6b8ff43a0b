"""From a syntax tree to a list of terms, in R's order."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..basics import MOST_COEFFICIENTS
from ..errors import FormulaError, listing, quoted
from .expressions import FUNCTIONS, MOST_DEGREE, STATEFUL, Node, columns_in, label, spelled, walk
from .parser import parse

MOST_ORDER = 14
# The most pairs of terms that expanding one formula may visit.
_MOST_WORK = 40 * MOST_COEFFICIENTS

Term = tuple[Node, ...]


class Formula(NamedTuple):
    response: Node
    intercept: bool
    terms: tuple[Term, ...]

    @classmethod
    def of_columns(cls, response: str, columns: Iterable[str], intercept: bool = True) -> "Formula":
        terms = tuple((Node("column", name),) for name in columns)
        return cls(Node("column", response), intercept, terms)

    def variables(self) -> list[Node]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))

    def text(self) -> str:
        terms = [":".join(map(spelled, term)) for term in self.terms]
        parts = (terms or ["1"]) if self.intercept else ["0", *terms]
        return f"{spelled(self.response)} ~ {' + '.join(parts)}"


def read_formula(text: str, others: Callable[[list[str]], Sequence[str]]) -> Formula:
    """`others(columns of the response)` gives the columns that '.' stands for."""
    left, _, formula = _parsed(text)
    if formula is not None:
        return formula
    return _with_dot(text, tuple(others(columns_in(left))))


@functools.lru_cache(maxsize=32)
def _with_dot(text: str, dot: tuple[str, ...]) -> Formula:
    left, right, _ = _parsed(text)
    return _expanded(left, right, dot)


@functools.lru_cache(maxsize=128)
def _parsed(text: str) -> tuple[Node, Node, Formula | None]:
    left, right = parse(text)
    _check_arithmetic(left)
    has_dot = any(node.kind == "dot" for node in walk(right))
    return left, right, None if has_dot else _expanded(left, right, ())


@functools.lru_cache(maxsize=128)
def mentioned_columns(text: str) -> Sequence[str]:
    left, right, _ = _parsed(text)
    return tuple(dict.fromkeys(columns_in(left) + columns_in(right)))


def _expanded(left: Node, right: Node, dot: Sequence[str]) -> Formula:
    expansion = _Expansion(dot)
    terms = sorted(expansion.terms(right, adding=True), key=len)
    variables = list(expansion.variables)
    ordered = tuple(tuple(variables[index] for index in sorted(term)) for term in terms)
    return checked(Formula(left, expansion.intercept, ordered))


def checked(formula: Formula) -> Formula:
    if (formula.response,) in formula.terms:
        raise FormulaError(
            f"{quoted(label(formula.response))} is both the response and a term. Remove the term."
        )
    if not formula.terms and not formula.intercept:
        raise FormulaError("The model has no terms and no intercept, so there is nothing to fit.")
    return formula


_Terms = dict[frozenset[int], None]


class _Expansion:
    def __init__(self, dot: Sequence[str]) -> None:
        self.dot = dot
        self.intercept = True
        self.variables: dict[Node, int] = {}
        self.work = 0

    def terms(self, node: Node, adding: bool) -> _Terms:
        match node.kind:
            case "group":
                return self.terms(node.parts[0], adding)
            case "negate":
                return self.sum("-", node.parts, adding)
            case "sum":
                return self.sum("+" + node.text, node.parts, adding)
            case "*" | ":":
                operands = (self.operand(part) for part in node.parts)
                return functools.reduce(functools.partial(self.cross, node.kind), operands)
            case "number" if float(node.text) in (0, 1):
                self.intercept = adding == (float(node.text) == 1)
                return {}
            case "dot":
                self.spend(len(self.dot))
                return {self.term_of(Node("column", name)): None for name in self.dot}
            case "column" | "call":
                _check_variable(node)
                return {self.term_of(node): None}
        raise FormulaError(
            f"{quoted(spelled(node))} is arithmetic, which goes inside I(), as in I(age^2). "
            "For interactions, write a:b or a*b; R's a/b is a + a:b, and its (a + b)^2 is a*b."
        )

    def term_of(self, variable: Node) -> frozenset[int]:
        return frozenset([self.variables.setdefault(variable, len(self.variables))])

    def sum(self, signs: str, parts: Sequence[Node], adding: bool) -> _Terms:
        total: _Terms = {}
        for sign, part in zip(signs, parts, strict=True):
            removing = (sign == "-") != (part.kind == "negate")
            operand = part.parts[0] if part.kind == "negate" else part
            for term in self.terms(operand, adding != removing):
                if removing:
                    total.pop(term, None)
                else:
                    total[term] = None
            self.spend(1, len(total))
        return total

    def operand(self, node: Node) -> _Terms:
        intercept = self.intercept
        terms = self.terms(node, adding=True)
        if not terms or self.intercept != intercept:
            raise FormulaError(
                f"{quoted(spelled(node))} cannot be part of an interaction. "
                "Arithmetic goes inside I(), as in I(2 * age)."
            )
        return terms

    def cross(self, operator: str, left: _Terms, right: _Terms) -> _Terms:
        self.spend(len(left) * len(right))
        crossed = dict.fromkeys(a | b for a in left for b in right)
        if max(map(len, crossed)) > MOST_ORDER:
            raise FormulaError(f"An interaction may have at most {MOST_ORDER} variables.")
        terms = {**left, **right, **crossed} if operator == "*" else crossed
        self.spend(0, len(terms))
        return terms

    def spend(self, work: int, terms: int = 0) -> None:
        self.work += work
        if terms > MOST_COEFFICIENTS or self.work > _MOST_WORK:
            raise FormulaError(
                f"The formula expands to too many terms: a model may have at most "
                f"{MOST_COEFFICIENTS:,} coefficients. Cross fewer variables with '*' and ':'."
            )


def _check_variable(node: Node) -> None:
    if (node.kind, node.text) == ("call", "C"):
        if len(node.parts) != 1 or node.parts[0].kind != "column":
            raise FormulaError(
                "C() takes one column, as in C(region). Choose its base level with reference=."
            )
    elif (node.kind, node.text) == ("call", "powers"):
        degrees = [str(degree) for degree in range(1, MOST_DEGREE + 1)]
        if len(node.parts) != 2 or spelled(node.parts[1]) not in degrees:
            raise FormulaError(
                f"powers() takes a column and a degree from 1 to {MOST_DEGREE}, "
                "as in powers(age, 3)."
            )
        _check_arithmetic(node.parts[0])
    else:
        _check_arithmetic(node)


def _check_arithmetic(root: Node) -> None:
    known = [*FUNCTIONS, *STATEFUL]
    for node in walk(root):
        called = node.text if node.kind == "call" else None
        if called == "poly":
            raise FormulaError(
                "R's poly() is orthogonal, and we have no such function. "
                "powers(x, d) gives x to x^d, and the same fit."
            )
        if node.kind in (":", "dot") or called in ("C", "powers"):
            raise FormulaError(
                f"{quoted(spelled(node))} can only be a term on the right of '~', "
                "not part of a calculation."
            )
        if called is not None and called not in known:
            raise FormulaError(
                f"A formula cannot call {quoted(called)}. "
                f"It knows {listing(known)}, powers(x, d), and C(x) for a factor."
            )
        if called is not None and len(node.parts) != 1:
            raise FormulaError(f"{called}() takes one argument, not {len(node.parts)}.")
        if called in STATEFUL and not columns_in(node):
            raise FormulaError(f"{quoted(spelled(node))} uses no column, so it has no mean.")
    if not columns_in(root):
        raise FormulaError(
            f"{quoted(spelled(root))} uses no column. If it names one, put it in backticks."
        )
