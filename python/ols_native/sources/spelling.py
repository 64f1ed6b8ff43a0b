"""How single values are spelt, and which of them are missing."""

import datetime
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..basics import Array


def objects(values: Sequence[object]) -> Array:
    return np.fromiter(values, dtype=object, count=len(values))


def label_of(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return str(value)


def number_in(value: Any) -> float:
    """The number that a level spells, or NaN."""
    try:
        return math.nan if isinstance(value, str) and "_" in value else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def is_missing(value: Any) -> bool:
    """None, NaN, NaT and pandas' NA, which is neither equal nor unequal to itself."""
    if value is None or isinstance(value, np.ndarray):
        return value is None
    return not isinstance(same := value == value, bool | np.bool_) or not same


def as_days(values: Sequence[Any]) -> Array:
    """Python's dates and times as NumPy's, in UTC if they have a zone."""
    naive = (
        v.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(v, "tzinfo", None) else v
        for v in values
    )
    return np.array([*naive], dtype="datetime64[us]")


def day_labels(days: Array) -> list[Any]:
    """ISO 8601, which sorts in order of time. Midnight is left out."""
    labels: list[Any] = np.where(
        np.isnat(days), np.array(None), np.datetime_as_string(days, "auto")
    ).tolist()
    return labels


def plain_keys(values: Sequence[Any]) -> list[Any]:
    """A key of any other type is kept as its spelling, by which keys are matched."""
    items = (value.item() if isinstance(value, np.generic) else value for value in values)
    return [item if type(item) in (bool, int, float) else str(item) for item in items]
