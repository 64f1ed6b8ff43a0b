"""From a syntax tree to a list of terms, in R's order."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..basics import MOST_COEFFICIENTS
from ..errors import FormulaError
from .arithmetic import check_calculation
from .parser import parse
from .syntax import Node, columns_in, label, spelled, walk

MOST_ORDER = 14
# The most pairs of terms that expanding one formula may visit.
_MOST_WORK = 40 * MOST_COEFFICIENTS

_JOINED_WORDS = r"(?<![\w.])[\w.]+(?:(?: ?- ?|[+*/:^])[\w.]+)+"
_MOST_WORDS = 8

# The variables that a term multiplies.
Variables = tuple[Node, ...]


class Formula(NamedTuple):
    responses: tuple[Node, ...]
    intercept: bool
    terms: tuple[Variables, ...]

    @classmethod
    def of_columns(
        cls, responses: Iterable[str], columns: Iterable[str], intercept: bool = True
    ) -> "Formula":
        terms = tuple((Node("column", name),) for name in columns)
        return cls(tuple(Node("column", name) for name in responses), intercept, terms)

    def variables(self) -> list[Node]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))

    def text(self) -> str:
        terms = [":".join(map(spelled, term)) for term in self.terms]
        parts = (terms or ["1"]) if self.intercept else ["0", *terms]
        return f"{', '.join(map(spelled, self.responses))} ~ {' + '.join(parts)}"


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
    check_calculation(left)
    if (
        left.kind == "sum"
        and "-" not in left.text
        and sum(bool(columns_in(p)) for p in left.parts) > 1
    ):
        raise FormulaError.of("summed_responses", text=spelled(left), first=spelled(left.parts[0]))
    has_dot = any(node.kind == "dot" for node in walk(right))
    return left, right, None if has_dot else _expanded(left, right, ())


@functools.lru_cache(maxsize=128)
def mentioned_columns(text: str) -> Sequence[str]:
    left, right, _ = _parsed(text)
    return tuple(dict.fromkeys(columns_in(left) + columns_in(right)))


@functools.lru_cache(maxsize=128)
def possible_names(text: str) -> frozenset[str]:
    """Stretches such as a-b that may be meant as the name of one column."""
    found = set()
    for run in re.findall(_JOINED_WORDS, re.sub("`[^`]*`", "()", text)):
        words = re.split(r"( ?- ?|[+*/:^])", run)
        for start in range(0, len(words), 2):
            for end in range(start + 3, min(start + _MOST_WORDS * 2, len(words) + 1), 2):
                found.add("".join(words[start:end]))
    return frozenset(found)


def _expanded(left: Node, right: Node, dot: Sequence[str]) -> Formula:
    expansion = _Expansion(dot)
    terms = sorted(expansion.terms(right, adding=True), key=len)
    variables = list(expansion.variables)
    ordered = tuple(tuple(variables[index] for index in sorted(term)) for term in terms)
    return checked(Formula((left,), expansion.intercept, ordered))


def checked(formula: Formula) -> Formula:
    for response in formula.responses:
        if (response,) in formula.terms:
            raise FormulaError.of("response_is_a_term", name=label(response))
    if not formula.terms and not formula.intercept:
        raise FormulaError.of("nothing_to_fit")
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
                check_calculation(node, is_term=True)
                return {self.term_of(node): None}
        raise FormulaError.of("bare_arithmetic", text=spelled(node))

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
            raise FormulaError.of("cannot_interact", text=spelled(node))
        return terms

    def cross(self, operator: str, left: _Terms, right: _Terms) -> _Terms:
        self.spend(len(left) * len(right))
        crossed = dict.fromkeys(a | b for a in left for b in right)
        if max(map(len, crossed)) > MOST_ORDER:
            raise FormulaError.of("interaction_too_long", most=MOST_ORDER)
        terms = {**left, **right, **crossed} if operator == "*" else crossed
        self.spend(0, len(terms))
        return terms

    def spend(self, work: int, terms: int = 0) -> None:
        self.work += work
        if terms > MOST_COEFFICIENTS or self.work > _MOST_WORK:
            raise FormulaError.of("too_many_terms", most=MOST_COEFFICIENTS)
