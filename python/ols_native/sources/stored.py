"""The forms that a stored column takes before it has a role."""

import decimal
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..basics import Array
from ..errors import DataError, message
from .keys import Keys, encoded, encoded_days, encoded_text, pooled
from .levels import Titles

# From here up, float64 cannot hold every whole number.
EXACT_BELOW = 2**53


class Readings(NamedTuple):
    """A column whose numbers do not tell all about its keys: long codes, 1.10, labels, dates."""

    rows: int
    # Or why it has none.
    numbers: Array | str
    # Called only if a role needs them. It holds no array of the user's, and can be pickled.
    keys: Callable[[], Keys]
    titles: Titles | None = None


Column = Array | Keys
Stored = Column | Readings


def rows_in(column: Stored) -> int:
    if isinstance(column, Readings):
        return column.rows
    return len(column.codes if isinstance(column, Keys) else column)


def as_term(column: Stored) -> Column:
    if not isinstance(column, Readings):
        return column
    if isinstance(column.numbers, str):
        raise DataError(column.numbers)
    return column.numbers


def as_keys(column: Stored, name: str) -> Keys:
    if isinstance(column, Readings):
        return column.keys()
    if isinstance(column, Keys):
        return column
    keys = encoded(column)
    if column.dtype.kind == "f":
        sizes = np.abs(keys.levels.values)
        if (rounded := sizes[(sizes >= 2 / np.finfo(column.dtype).eps) & (sizes < np.inf)]).size:
            raise DataError.of("rounded_keys", name=name, value=rounded[0], dtype=column.dtype.name)
    return keys


def titles_of(column: Stored) -> Titles | None:
    if isinstance(column, Keys):
        return column.levels.titles
    return column.titles if isinstance(column, Readings) else None


def with_gaps(values: Array, missing: Array) -> Array | Readings:
    """Numbers of any type, of which some are missing."""
    if not missing.any():
        return values
    numbers = np.where(missing, np.nan, values)
    if values.dtype.kind == "f" or values.itemsize < 8:
        return numbers
    if not np.fmax.reduce(np.abs(numbers)) >= EXACT_BELOW:
        return numbers
    keys = functools.partial(_keys_with_gaps, values.copy(), missing.copy())
    return Readings(len(values), numbers, keys)


def _keys_with_gaps(values: Array, missing: Array) -> Keys:
    codes, levels = encoded(values)
    return Keys(np.where(missing, -1, codes).astype(np.int32), levels).compacted()


def exact_keys(codes: Array, values: list[Any]) -> Keys:
    """From numbers of any precision, or the text of them."""
    return pooled(codes, [None if value is None else _exact(value) for value in values])


def _exact(value: Any) -> int | float | str:
    value = decimal.Decimal(value) if isinstance(value, str) else value
    if abs(value) != np.inf and value == int(value):
        return int(value)
    is_long = isinstance(value, decimal.Decimal) and decimal.Decimal(repr(float(value))) != value
    return f"{value:f}".rstrip("0") if is_long else float(value)


def _keys_of_digits(text: Any) -> Keys:
    codes, levels = encoded_text(text)
    return exact_keys(codes, levels.values.tolist())


def decimals(unscaled: Array, scale: int, spelled: Callable[[], tuple[Any, Array]]) -> Stored:
    """Correctly rounded. `spelled` gives their text and its values, and is slow."""
    if 0 <= scale <= 22 and not np.fmax.reduce(np.abs(unscaled), initial=0) >= 1e15:
        quotient: Array = unscaled / 10.0**scale
        return quotient
    text, numbers = spelled()
    return Readings(len(numbers), numbers, functools.partial(_keys_of_digits, text))


def dates(days: Array, name: str) -> Readings:
    keys = functools.partial(encoded_days, days.astype(days.dtype.newbyteorder("=")))
    return Readings(len(days), message("date_column", name=name), keys)
