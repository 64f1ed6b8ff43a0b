"""From text to a syntax tree. One grammar serves both terms and arithmetic."""

import re
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from ..errors import FormulaError, message, quoted
from .syntax import COMPARISONS, Node

MOST_CHARACTERS = 200_000
MOST_NESTING = 24

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?![\w.])
      | (?P<name>[^\W\d](?:[\w.]|[^\x00-\x7f\s])*)
      | `(?P<quoted>[^`]+)`
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<symbol>\*\*|[=!<>]=|[-+*/^:~(),.<>])
      | (?P<other>\S)
    )""",
    re.VERBOSE,
)
_HINTS = {**dict.fromkeys([*COMPARISONS, "=", "!"], "hint_comparison"), "|": "hint_random_effects"}


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


def parse(text: str) -> tuple[Node, Node]:
    """The two sides of a formula."""
    if len(text) > MOST_CHARACTERS:
        raise FormulaError.of("formula_too_long", length=len(text), most=MOST_CHARACTERS)
    if "~" not in text or text.lstrip().startswith("~"):
        raise FormulaError.of("no_response", text=text)
    parser = _Parser(text)
    left = parser.sum()
    parser.expect("~")
    right = parser.sum()
    parser.expect("")
    return left, right


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = [_Token("symbol", "", len(text))]
        for match in reversed(list(_TOKEN.finditer(text.rstrip()))):
            kind = match.lastgroup or ""
            word = match[kind].replace("**", "^") if kind == "symbol" else match[kind]
            self.tokens.append(_Token(kind, word, match.start(kind)))
        self.depth = 0

    def accept(self, *symbols: str) -> str | None:
        token = self.tokens[-1]
        if token.kind == "symbol" and token.text in symbols:
            return self.tokens.pop().text
        return None

    def expect(self, symbol: str) -> None:
        if self.accept(symbol) is None:
            self.fail(quoted(symbol) if symbol == ")" else "an operator")

    def fail(self, wanted: str) -> NoReturn:
        token = self.tokens[-1]
        if not token.text:
            raise FormulaError.of("formula_ends", wanted=wanted)
        hint = _HINTS.get(token.text, "hint_backticks" * (token.kind != "symbol"))
        found = {"text": token.text, "at": token.position + 1}
        raise FormulaError.of(
            "unexpected_token", **found, wanted=wanted, hint=hint and message(hint)
        )

    def nested(self, read: Callable[[], Node]) -> Node:
        self.depth += 1
        if self.depth > MOST_NESTING:
            raise FormulaError.of("formula_too_deep", most=MOST_NESTING)
        node = read()
        self.depth -= 1
        return node

    def comparison(self) -> Node:
        left = self.side()
        if operator := self.accept(*COMPARISONS):
            return Node("compare", operator, (left, self.side()))
        return left

    def side(self) -> Node:
        return (
            Node("text", self.tokens.pop().text[1:-1])
            if self.tokens[-1].kind == "text"
            else self.sum()
        )

    def sum(self) -> Node:
        signs, parts = "", [self.product()]
        while sign := self.accept("+", "-"):
            signs += sign
            parts.append(self.product())
        return Node("sum", signs, tuple(parts)) if signs else parts[0]

    def chain(self, operator: str, read: Callable[[], Node]) -> Node:
        parts = [read()]
        while self.accept(operator):
            parts.append(read())
        return Node(operator, "", tuple(parts)) if len(parts) > 1 else parts[0]

    def product(self) -> Node:
        # a * b / c is read as a * (b / c), which has the same value.
        return self.chain("*", lambda: self.chain("/", lambda: self.chain(":", self.signed)))

    def signed(self) -> Node:
        if sign := self.accept("+", "-"):
            operand = self.nested(self.signed)
            return Node("negate", "", (operand,)) if sign == "-" else operand
        base = self.atom()
        return Node("^", "", (base, self.nested(self.signed))) if self.accept("^") else base

    def atom(self) -> Node:
        if self.accept("."):
            return Node("dot", ".")
        if self.accept("("):
            node = Node("group", "", (self.nested(self.comparison),))
            self.expect(")")
            return node
        if self.tokens[-1].kind not in ("number", "name", "quoted"):
            self.fail("a column")
        token = self.tokens.pop()
        if token.kind != "name" or not self.accept("("):
            return Node("number" if token.kind == "number" else "column", token.text)
        arguments = [self.nested(self.comparison)]
        while self.accept(","):
            arguments.append(self.nested(self.sum))
        self.expect(")")
        return Node("call", token.text, tuple(arguments))
