"""Calculations on columns: which are allowed, and their values."""

import re
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from ..basics import Array
from ..errors import FormulaError
from .syntax import Node, columns_in, compared_text, spelled, walk
from .transforms import TRANSFORMS

_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}
_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}


class Inputs(Protocol):
    def numbers(self, name: str) -> Array: ...

    def equals(self, name: str, text: str | None) -> Array:
        """1 where the column has that level, 0 where it has another, and NaN where it has none."""


def check_calculation(root: Node, is_term: bool = False) -> None:
    for node in walk(root):
        transform = TRANSFORMS.get(node.text) if node.kind == "call" else None
        if node.kind == "call" and transform is None:
            code = "no_poly" if node.text == "poly" else "unknown_function"
            raise FormulaError.of(code, name=node.text, known=list(TRANSFORMS))
        if node.kind in (":", "dot") or (
            transform and transform.whole_term and not (is_term and node is root)
        ):
            raise FormulaError.of("only_a_term", text=spelled(node))
        has_text = any(part.kind == "text" for part in node.parts)
        if has_text and not (compared_text(node) and node.text in ("==", "!=")):
            raise FormulaError.of("text_in_formula", text=spelled(node))
        if transform:
            transform.check(node)
    if not columns_in(root):
        raise FormulaError.of("uses_no_column", text=spelled(root))


def _compared(node: Node, inputs: Inputs, learnt: Mapping[Node, Any]) -> Any:
    if compared := compared_text(node):
        same = inputs.equals(*compared)
        return same if node.text == "==" else 1 - same
    named = {part.kind: part.text for part in node.parts}
    if (
        named.keys() == {"column", "number"}
        and node.text in ("==", "!=")
        and re.fullmatch("[0-9]{16,}", named["number"])
    ):
        # Codes this long are keys, which float64 could confuse.
        same = inputs.equals(named["column"], named["number"])
        return same if node.text == "==" else 1 - same
    # A column stays as it is stored, so that a float32 of 0.1 equals 0.1.
    sides = (
        inputs.numbers(p.text) if p.kind == "column" else evaluate(p, inputs, learnt)
        for p in node.parts
    )
    left, right = (side if np.ndim(side) else float(side) for side in sides)
    return np.where(np.isnan(left) | np.isnan(right), np.nan, _COMPARISONS[node.text](left, right))


def evaluate(node: Node, inputs: Inputs, learnt: Mapping[Node, Any]) -> Any:
    """In float64, whatever the columns' dtypes. The caller looks for values that are not finite."""
    if node.kind == "column":
        return inputs.numbers(node.text).astype(np.float64, copy=False)
    if node.kind == "answered":
        return inputs.equals(node.text, None)
    if node.kind == "compare":
        return _compared(node, inputs, learnt)
    if node.kind == "number":
        return np.float64(node.text)
    first, *rest = (evaluate(part, inputs, learnt) for part in node.parts)
    if node.kind == "negate":
        return -first
    if node.kind == "call":
        return TRANSFORMS[node.text].apply(first, learnt.get(node))
    for operator, value in zip(node.text or node.kind * len(rest), rest, strict=True):
        first = _OPERATORS[operator](first, value)
    return first
