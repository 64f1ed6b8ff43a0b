"""Keys: the values that name a level, a cluster or a stratum, and their integer codes."""

import datetime
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import Array, lazy

Titles = Mapping[Any, str]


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
        self,
        values: Array,
        declared: bool = False,
        titles: Titles | None = None,
        among: "Levels | None" = None,
    ) -> None:
        self.values = values
        # Whether the order of `values` is the user's, and not just the order of appearance.
        self.declared = declared
        # Value labels, as statistical packages store them.
        self.titles = titles
        # All the declared levels, if these are some of them. They order the levels of two chunks.
        self.among = among

    def __reduce__(self) -> tuple[Any, ...]:
        return Levels, (self.values, self.declared, self.titles, self.among)

    def __len__(self) -> int:
        return len(self.values)

    def only(self, some: Any) -> "Levels":
        among = (self.among or self) if self.declared else None
        return Levels(self.values[some], self.declared, self.titles, among)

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
        shared = {title for title, count in Counter(self.titles.values()).items() if count > 1}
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
    def amounts(self) -> Array:
        """The number that each level spells, or NaN."""
        return np.array([*map(number_in, self.values.tolist())], dtype=float)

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
                    found = (by_label[text] for text in _other_spellings(value) if text in by_label)
                    codes[at] = next(found, -1)
        return codes

    def codes_of(self, other: "Levels") -> Array:
        """Our code for each of the other's levels, or -1.

        Each file may number its labels in its own way, so labels count for more than codes.
        """
        if other.titles and shared_titles([self, other]) is None:
            return self.find(objects(other.labels()))
        return self.find(other.values)

    def has_text(self) -> bool:
        return self.values.dtype == object and any(isinstance(v, str) for v in self.values)


def _other_spellings(value: Any) -> Iterable[str]:
    yield label_of(value)
    if isinstance(value, datetime.date | np.datetime64):
        yield from day_labels(as_days([value]))
    elif isinstance(value, float | np.float32) and abs(float(value)) < 1e38:
        # The levels may have been stored in single precision, or widened from it.
        yield from (str(np.float32(value)), label_of(float(np.float32(value))))


def merged_titles(parts: Iterable[Titles]) -> Titles | None:
    """None if they give one code two labels, or one label two codes."""
    merged: dict[Any, str] = {}
    for titles in parts:
        taken = set(merged.values())
        for code, title in titles.items():
            if merged[code] != title if code in merged else title in taken:
                return None
        merged |= titles
    return merged


def shared_titles(parts: Sequence[Levels]) -> Titles | None:
    """None unless the parts can be matched by their codes."""
    if all(part.titles == parts[0].titles for part in parts):
        return parts[0].titles or {}
    if any(not part.titles and part.has_text() for part in parts):
        return None
    return merged_titles(part.titles or {} for part in parts)


def _in_declared_order(parts: Sequence[Levels]) -> tuple[Levels, list[Array]] | None:
    if not all(part.declared for part in parts if len(part)):
        return None
    wholes = [part.among or part for part in parts]
    longest = max(wholes, key=len)
    others = {id(whole): whole for whole in wholes if not whole.same_as(longest)}.values()
    if not all((np.diff(longest.codes_of(each), prepend=-1) > 0).all() for each in others):
        return None
    codes = [longest.codes_of(part) for part in parts]
    present = np.unique(np.concatenate(codes))
    return longest.only(present), [present.searchsorted(each) for each in codes]


def merge_levels(parts: Sequence[Levels]) -> tuple[Levels, list[Array]]:
    """The levels of several chunks, and each chunk's new codes.

    A declared order holds only if all agree with it.
    """
    if (titles := shared_titles(parts)) is None:
        parts = [Levels(objects(part.labels())) for part in parts]
    if ordered := _in_declared_order(parts):
        return ordered
    # Promoting integers to floats could make two long identifiers equal.
    dtype = None if len({part.values.dtype for part in parts}) == 1 else object
    values = np.concatenate([part.values for part in parts], dtype=dtype)
    joint, firsts = KeyIndex().add(values)
    ends = np.cumsum([len(part) for part in parts[:-1]], dtype=int)
    return Levels(values[firsts], False, titles or None), np.split(joint, ends)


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
    if distinct.dtype == np.float32:
        # The decimal that was typed, 0.1, and not the nearest binary fraction.
        distinct = np.where(
            distinct == distinct.round(), distinct, distinct.astype(str).astype(float)
        )
    # The core compares bytes, which tells -0 from 0 and makes a level of NaN.
    if numbers.dtype.kind == "f" and (np.isnan(distinct).any() or (distinct == 0).sum() > 1):
        return pooled(codes, distinct)
    return Keys(codes, Levels(distinct))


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


def plain_keys(values: Sequence[Any]) -> list[Any]:
    """A key of any other type is kept as its spelling, by which keys are matched."""
    items = (value.item() if isinstance(value, np.generic) else value for value in values)
    return [item if type(item) in (bool, int, float) else str(item) for item in items]
