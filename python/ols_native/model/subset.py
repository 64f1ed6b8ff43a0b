"""Which of a chunk's rows the user asked for."""

from typing import Any

import numpy as np

from ..basics import Array
from ..errors import DataError, suggestion
from ..sources import Chunk, Keys, looked_up, number_in, objects
from .spec import Options

# For each column of categories that a subset names: the values found, and the labels on offer.
Matches = dict[str, tuple[set[Any], list[str]]]


def subset_of(chunk: Chunk, options: Options) -> tuple[Array | None, Matches]:
    mask, matches = options.mask, {}
    if mask is not None:
        mask = mask[chunk.place.first : chunk.place.first + chunk.rows]
        if len(mask) != chunk.rows:
            raise DataError.of("subset_too_short")
    for name, values in options.keep:
        column = chunk.column(name)
        if isinstance(column, Keys):
            codes = column.levels.find(objects(values)).tolist()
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


def add_matches(a: Matches, b: Matches) -> Matches:
    both = {n: (a[n][0] | b[n][0], max(a[n][1], b[n][1], key=len)) for n in a.keys() & b.keys()}
    return a | b | both


def check_subset(options: Options, matches: Matches, rows: int) -> None:
    """Raises the errors that only all the rows together can show."""
    if options.mask is not None and len(options.mask) != rows:
        raise DataError.of("subset_length", values=len(options.mask), rows=rows)
    for name, values in options.keep:
        found, labels = matches.get(name, (set(values), []))
        for value in values:
            if value not in found:
                hint = suggestion(value, labels)
                raise DataError.of("subset_value_absent", value=value, name=name, hint=hint)


def _among(column: Keys, codes: list[int]) -> Array:
    if len(codes) > 8:
        table = np.zeros(len(column.levels) + 1, dtype=bool)
        table[codes] = True
        return looked_up(table, column.codes)
    kept = np.zeros(len(column.codes), dtype=bool)
    for code in codes:
        kept |= column.codes == code
    return kept


def _number(value: object, name: str) -> float:
    number = value if isinstance(value, int) else number_in(value)
    if number != number:
        raise DataError.of("subset_of_numbers", value=value, name=name)
    return number
