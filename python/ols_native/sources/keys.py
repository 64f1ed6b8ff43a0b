"""Columns of keys: the values that name a level, a cluster or a stratum, as integer codes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import Array
from .key_index import KeyIndex
from .levels import Levels, merge_levels
from .spelling import day_labels, objects


class Keys(NamedTuple):
    """A column of keys."""

    # -1 where the answer is missing.
    codes: Array
    levels: Levels

    def recoded(self, new_codes: Sequence[int] | Array, levels: Levels) -> "Keys":
        table = np.append(new_codes, -1).astype(np.min_scalar_type(-len(levels) - 1))
        return Keys(looked_up(table, self.codes), levels)

    def without(self, dropped: Array) -> "Keys":
        """With the levels that are flagged made missing."""
        codes = np.where(dropped, -1, np.cumsum(~dropped) - 1)
        return self.recoded(codes, self.levels.only(~dropped)) if dropped.any() else self

    def compacted(self, rows: Array | None = None) -> "Keys":
        """Without the levels that no row has. Rows outside the mask `rows` may get any level."""
        present = np.zeros(len(self.levels) + 1, dtype=bool)
        present[self.codes if rows is None else self.codes[rows]] = True
        present = present[:-1]
        if present.all():
            return self
        return self.recoded(np.where(present, np.cumsum(present) - 1, 0), self.levels.only(present))


def concatenated(parts: Sequence[Keys]) -> Keys:
    levels, codes = merge_levels([part.levels for part in parts])
    recoded = [part.recoded(new, levels).codes for part, new in zip(parts, codes, strict=True)]
    return Keys(np.concatenate(recoded), levels)


def looked_up(table: Array, codes: Array) -> Array:
    """`table[codes]`, in slices, because NumPy first widens the codes to 64 bits."""
    step = 1 << 15
    result = np.empty(len(codes), table.dtype)
    for start in range(0, len(codes), step):
        table.take(codes[start : start + step], out=result[start : start + step], mode="wrap")
    return result


def pooled(codes: Array, values: Sequence[object] | Array, declared: bool = False) -> Keys:
    """Keys from codes into values that may repeat, or be missing."""
    values = values if isinstance(values, np.ndarray) else objects(values)
    new_codes, firsts = KeyIndex().add(values)
    keys = Keys(codes, Levels(values[firsts], declared))
    return keys if len(firsts) == len(values) else keys.recoded(new_codes, keys.levels)


def encoded(numbers: Array) -> Keys:
    codes, first_rows = _core.encode_items(numbers)
    distinct = numbers[first_rows]
    if distinct.dtype == np.float32:
        # The decimal that was typed, 0.1, and not the nearest binary fraction.
        distinct = np.where(
            distinct == distinct.round(), distinct, distinct.astype(str).astype(float)
        )
    # The core compares bytes, which tells -0 from 0 and makes a level of NaN.
    if numbers.dtype.kind == "f" and (np.isnan(distinct).any() or (distinct == 0).sum() > 1):
        return pooled(codes, distinct)
    return Keys(codes, Levels(distinct))


def encoded_days(days: Array) -> Keys:
    codes, first_rows = _core.encode_items(days.view(np.int64))
    return pooled(codes, day_labels(days[first_rows]))


def encoded_text(column: Any) -> Keys:
    """From any column of text that offers Arrow's C stream."""
    codes, labels = _core.encode_text(column.__arrow_c_stream__())
    return Keys(codes, Levels(objects(labels)))


def booleans(codes: Array) -> Keys:
    return Keys(codes, _BOOLEAN_LEVELS)


_BOOLEAN_LEVELS = Levels(np.array([False, True]), declared=True)
