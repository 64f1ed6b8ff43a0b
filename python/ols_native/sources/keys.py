"""Keys: the values that name a level, a cluster or a stratum, and their integer codes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import Array, lazy


class KeyIndex:
    """Codes in order of first appearance, for keys from any number of arrays, in linear time.

    Keys that are spelt alike are one key: 7, 7.0 and "7". A missing value has the code -1.
    """

    def __init__(self) -> None:
        self._index = _core.KeyIndex()

    def add(self, keys: Array) -> tuple[Array, Array]:
        """The code of each key, and the position of each new key's first appearance."""
        return self._index.add(_whole_or_objects(keys), _spelling)

    def find(self, keys: Array) -> Array:
        """The code of each key, or -1."""
        return self._index.find(_whole_or_objects(keys), _spelling)


def _whole_or_objects(keys: Array) -> Array:
    if keys.dtype.kind in "ib" or (
        keys.dtype.kind in "uf" and ((np.abs(keys) < 2.0**63) & (keys == keys.round())).all()
    ):
        return keys.astype(np.int64, copy=False)
    return keys.astype(object, copy=False)


def _spelling(key: Any) -> str | None:
    if is_missing(key):
        return None
    is_whole = isinstance(key, float | np.floating) and float(key).is_integer()
    return str(int(key) if is_whole or isinstance(key, np.bool_) else key)


class Levels:
    """The distinct values of a key column. A level's code is its position."""

    def __init__(
        self, values: Array, declared: bool = False, titles: Mapping[Any, str] | None = None
    ) -> None:
        self.values = values
        # Whether the order of `values` is the user's, and not just the order of appearance.
        self.declared = declared
        # Value labels, as statistical packages store them.
        self.titles = titles

    def __reduce__(self) -> tuple[Any, ...]:
        return Levels, (self.values, self.declared, self.titles)

    def __len__(self) -> int:
        return len(self.values)

    def only(self, some: Any) -> "Levels":
        return Levels(self.values[some], self.declared, self.titles)

    def same_as(self, other: "Levels") -> bool:
        return self is other or (
            self.titles == other.titles and self.values.tolist() == other.values.tolist()
        )

    def labels(self) -> list[str]:
        """A distinct text for each level."""
        values = self.values.tolist()
        plain = [label_of(value) for value in values]
        if not self.titles:
            return plain
        titles = [self.titles.get(value, label) for value, label in zip(values, plain, strict=True)]
        everyone = list(self.titles.values())
        shared = {title for title in titles if everyone.count(title) > 1}
        return [
            f"{title} ({label})" if title in shared else title
            for title, label in zip(titles, plain, strict=True)
        ]

    def in_order(self, codes: Sequence[int]) -> list[int]:
        """Ascending codes, in the declared order or else sorted by value."""
        if self.declared:
            return list(codes)
        values = self.values.tolist()
        if len({isinstance(value, str) for value in values}) > 1:
            # Codes such as 07 are kept as text, and still sort among the numbers.
            values = [(math.inf if (n := number_in(v)) != n else n, str(v)) for v in values]
        return sorted(codes, key=values.__getitem__)

    @lazy
    def _index(self) -> tuple[KeyIndex, Array]:
        index = KeyIndex()
        return index, np.append(index.add(self.values)[1], -1)

    def find(self, wanted: Array) -> Array:
        """The code of each value, or -1. Among labelled numbers, text means the label."""
        index, positions = self._index
        codes: Array = positions[index.find(wanted)]
        if self.titles or (codes < 0).any():
            by_label = {label: code for code, label in enumerate(self.labels())}
            for at, value in enumerate(wanted.tolist()):
                if codes[at] < 0 or isinstance(value, str) > isinstance(
                    self.values[codes[at]], str
                ):
                    codes[at] = by_label.get(label_of(value), -1)
        return codes

    def codes_of(self, other: "Levels") -> Array:
        """Our code for each of the other's levels, or -1.

        Each file may number its labels in its own way, so labels count for more than codes.
        """
        if other.titles and other.titles != self.titles and (self.titles or self.has_text()):
            return self.find(objects(other.labels()))
        return self.find(other.values)

    def has_text(self) -> bool:
        return self.values.dtype == object and any(isinstance(v, str) for v in self.values)


def merge_levels(parts: Sequence[Levels]) -> tuple[Levels, list[Array]]:
    """The levels of several chunks, and each chunk's new codes.

    A declared order holds only if all agree with it.
    """
    if any(part.titles != parts[0].titles for part in parts):
        parts = [Levels(objects(part.labels())) for part in parts]
    if all(part.declared for part in parts):
        longest = max(parts, key=len)
        codes = [longest.codes_of(part) for part in parts]
        if all((np.diff(each, prepend=-1) > 0).all() for each in codes):
            return longest, codes
    index = KeyIndex()
    added = [index.add(part.values) for part in parts]
    new = [part.values[firsts] for part, (_, firsts) in zip(parts, added, strict=True)]
    # Promoting integers to floats could make two long identifiers equal.
    values = np.concatenate(new, dtype=None if len({v.dtype for v in new}) == 1 else object)
    return Levels(values, False, parts[0].titles), [codes for codes, _ in added]


class Keys(NamedTuple):
    """A column of keys."""

    # -1 where the answer is missing.
    codes: Array
    levels: Levels

    def recoded(self, new_codes: Sequence[int] | Array, levels: Levels) -> "Keys":
        table = np.append(new_codes, -1).astype(np.min_scalar_type(-len(levels) - 1))
        return Keys(looked_up(table, self.codes), levels)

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
    except (TypeError, ValueError):
        return math.nan


def is_missing(value: Any) -> bool:
    """None, NaN, NaT and pandas' NA, which is neither equal nor unequal to itself."""
    if value is None or isinstance(value, np.ndarray):
        return value is None
    return not isinstance(same := value == value, bool | np.bool_) or not same


def pooled(codes: Array, values: Sequence[object] | Array, declared: bool = False) -> Keys:
    """Keys from codes into values that may repeat, or be missing."""
    values = values if isinstance(values, np.ndarray) else objects(values)
    new_codes, firsts = KeyIndex().add(values)
    keys = Keys(codes, Levels(values[firsts], declared))
    return keys if len(firsts) == len(values) else keys.recoded(new_codes, keys.levels)


def encoded(numbers: Array) -> Keys:
    codes, first_rows = _core.encode_items(numbers)
    distinct = numbers[first_rows]
    # The core compares bytes, which tells -0 from 0 and makes a level of NaN.
    if numbers.dtype.kind == "f" and (np.isnan(distinct).any() or (distinct == 0).sum() > 1):
        return pooled(codes, distinct)
    return Keys(codes, Levels(distinct))


def encoded_text(column: Any) -> Keys:
    """From any column of text that offers Arrow's C stream."""
    codes, labels = _core.encode_text(column.__arrow_c_stream__())
    return Keys(codes, Levels(objects(labels)))


def booleans(codes: Array) -> Keys:
    return Keys(codes, _BOOLEAN_LEVELS)


_BOOLEAN_LEVELS = Levels(np.array([False, True]), declared=True)
