"""The syntax tree of a formula, and its text."""

from collections.abc import Iterator
from typing import NamedTuple

MOST_DEGREE = 20
COMPARISONS = "==", "!=", "<", "<=", ">", ">="


class Node(NamedTuple):
    """`kind` is an operator, or column, number, text, call, negate, dot, group, sum, compare.

    A node of the kind "answered" is never parsed. It is 0 where its column has a key, else missing.
    """

    kind: str
    text: str = ""
    parts: tuple["Node", ...] = ()


def walk(node: Node) -> Iterator[Node]:
    """Every node, after its parts."""
    for part in node.parts:
        yield from walk(part)
    yield node


def columns_in(node: Node) -> list[str]:
    if node.kind == "column":
        return [node.text]
    return list(dict.fromkeys(each.text for each in walk(node) if each.kind == "column"))


def compared_text(node: Node) -> tuple[str, str] | None:
    """The column and the text, if it compares the two."""
    sides = {part.kind: part.text for part in node.parts} if node.kind == "compare" else {}
    return (sides["column"], sides["text"]) if sides.keys() == {"column", "text"} else None


def inputs_of(node: Node) -> list[Node]:
    """What a calculation reads: columns as numbers, and as "answered" those compared with text."""
    if node.kind in ("column", "answered"):
        return [node]
    if compared := compared_text(node):
        return [Node("answered", compared[0], (Node("column", compared[0]),))]
    return list(dict.fromkeys(each for part in node.parts for each in inputs_of(part)))


def label(node: Node) -> str:
    """The name that results show. A column on its own needs no backticks."""
    return node.text if node.kind == "column" else spelled(node)


def spelled(node: Node) -> str:
    parts = [spelled(part) for part in node.parts]
    match node.kind:
        case "column":
            return node.text if node.text.replace(".", "_").isidentifier() else f"`{node.text}`"
        case "number" | "dot":
            return node.text
        case "text":
            return f"'{node.text}'" if '"' in node.text else f'"{node.text}"'
        case "compare":
            return f" {node.text} ".join(parts)
        case "call" | "group":
            return f"{node.text}({', '.join(parts)})"
        case "negate":
            return f"-{parts[0]}"
        case "sum":
            signed = (f" {sign} {part}" for sign, part in zip(node.text, parts[1:], strict=True))
            return parts[0] + "".join(signed)
        case _:
            return (f" {node.kind} " if node.kind == "*" else node.kind).join(parts)


def multiplicands(node: Node) -> list[Node]:
    """Splits products and whole powers, which the core forms in extended precision."""
    if node.kind == "group" or (node.kind, node.text) == ("call", "I"):
        return multiplicands(node.parts[0])
    parts = [node]
    if node.kind == "*" and all(map(columns_in, node.parts)):
        parts = [each for part in node.parts for each in multiplicands(part)]
    elif node.kind == "^" and node.parts[1].kind == "number":
        power = float(node.parts[1].text)
        if power.is_integer() and 1 <= power <= MOST_DEGREE:
            parts = multiplicands(node.parts[0]) * int(power)
    return parts if len(parts) <= MOST_DEGREE else [node]
