"""Numeric columns that single out a few respondents, as a flag with two ones does."""

import math

import numpy as np

from ..basics import Array
from ..formula import Node, columns_in
from .chunk import ModelChunk
from .coding import Coding

# These first rows settle nearly every column.
_FIRST_ROWS = 512
RESPONSE = -1


def _odd_ones_out(values: Array, cells: Array) -> tuple[Array, Array, Array]:
    """The cells with rows, each one's middle value, and how many of its rows differ from that."""
    order = np.lexsort((values, cells))
    starts = np.flatnonzero(np.diff(cells[order], prepend=-1))
    sizes = np.diff(starts, append=len(order))
    middles = values[order[starts + sizes // 2]]
    differs = values[order] != middles.repeat(sizes)
    return cells[order[starts]], middles, np.add.reduceat(differs, starts, dtype=int)


def _rare_in(
    rows: ModelChunk, product: tuple[Node, ...], factors: list[int], cells: int, least: int
) -> bool | None:
    """None unless the product is constant in some cell but for a few rows; then whether it is 0."""
    numbers = dict(zip(rows.resolved.sources, rows.numbers, strict=True))
    varied, stop = np.empty(0, int), 0
    while stop < rows.chunk.rows and len(varied) < cells:
        stop = max(_FIRST_ROWS, 8 * stop)
        used = np.flatnonzero(rows.used_rows(slice(stop)))
        codes = np.zeros(len(used), int)
        for factor in factors:
            codes = codes * len(rows.levels[factor]) + np.asarray(rows.codes[factor])[used]
        is_open = ~np.isin(codes, varied)
        used, codes = used[is_open], codes[is_open]
        values = math.prod((np.asarray(numbers[part])[used] for part in product), start=np.ones(1))
        present, middles, odd = _odd_ones_out(values, codes)
        varied = np.append(varied, present[odd >= 2 * least])
    is_rare = (odd > 0) & (odd < least)
    return not middles[is_rare].any() if is_rare.any() else None


def rare_terms(coding: Coding, least: int, rows: ModelChunk) -> list[tuple[int, bool]]:
    """Each such term's place, and whether the other rows hold 0. `rows` must be all the rows."""
    resolved = rows.resolved
    # A calculated response can single somebody out too.
    products: list[tuple[int, tuple[Node, ...], list[int]]] = [
        (RESPONSE, (r,), []) for r in resolved.formula.responses if columns_in(r)[1:]
    ]
    for at, term in enumerate(coding.terms):
        if term.numeric_part:
            products += [(at, p, term.own_factors) for p in resolved.products_of(term).values()]
    found = []
    for at, product, factors in products:
        cells = math.prod(len(coding.factors[factor].codes) for factor in factors)
        if (is_zero := _rare_in(rows, product, factors, cells, least)) is not None:
            found.append((at, is_zero))
    return found
