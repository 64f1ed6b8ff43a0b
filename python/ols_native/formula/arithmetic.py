"""Calculations on columns: which are allowed, and their values."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ..basics import Array
from ..errors import FormulaError
from .syntax import Node, columns_in, spelled, walk
from .transforms import TRANSFORMS

_OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}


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
        if transform:
            transform.check(node)
    if not columns_in(root):
        raise FormulaError.of("uses_no_column", text=spelled(root))


def evaluate(node: Node, numbers: Callable[[str], Array], learnt: Mapping[Node, Any]) -> Any:
    """In float64, whatever the columns' dtypes. The caller looks for values that are not finite."""
    if node.kind == "column":
        return numbers(node.text).astype(np.float64, copy=False)
    if node.kind == "number":
        return np.float64(node.text)
    first, *rest = (evaluate(part, numbers, learnt) for part in node.parts)
    if node.kind == "negate":
        return -first
    if node.kind == "call":
        return TRANSFORMS[node.text].apply(first, learnt.get(node))
    for operator, value in zip(node.text or node.kind * len(rest), rest, strict=True):
        first = _OPERATORS[operator](first, value)
    return first
