"""Which of a chunk's rows the user asked for."""

from typing import Any

import numpy as np

from ..basics import Array
from ..errors import DataError, quoted
from ..sources.categories import Categories, looked_up, number_in
from ..sources.source import Chunk
from .options import Options

# For each column of categories that a subset names: the values found, and the labels on offer.
Matches = dict[str, tuple[set[Any], list[str]]]


def subset_of(chunk: Chunk, options: Options) -> tuple[Array | None, Matches]:
    mask, matches = options.mask, {}
    if mask is not None:
        mask = mask[chunk.place.first : chunk.place.first + chunk.rows]
        if len(mask) != chunk.rows:
            raise DataError("subset is shorter than the data. It needs one value for each row.")
    for name, values in options.keep:
        column = chunk.column(name)
        if isinstance(column, Categories):
            codes = column.levels.find(values)
            found = {value for value, code in zip(values, codes, strict=True) if code >= 0}
            matches[name] = found, column.levels.labels() if len(found) < len(set(values)) else []
            kept = _among(column, [code for code in codes if code >= 0])
        else:
            numbers = [_number(value, name) for value in values]
            kept = np.isin(
                column, np.array(numbers, column.dtype if column.dtype.kind == "f" else None)
            )
        mask = kept if mask is None else mask & kept
    return mask, matches


def _among(column: Categories, codes: list[int]) -> Array:
    if len(codes) > 8:
        table = np.zeros(len(column.levels.values) + 1, dtype=bool)
        table[codes] = True
        return looked_up(table, column.codes)
    kept = np.zeros(len(column.codes), dtype=bool)
    for code in codes:
        kept |= column.codes == code
    return kept


def _number(value: object, name: str) -> float:
    number = value if isinstance(value, int) else number_in(value)
    if number != number:
        raise DataError(
            f"subset asks for {quoted(value)}, but {quoted(name)} holds numbers. "
            "Give each value to keep separately."
        )
    return number
