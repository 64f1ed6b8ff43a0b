"""A column of categories: integer codes, and the levels that they stand for."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import Array


class Levels(NamedTuple):
    values: Array
    # Whether the order of `values` is the user's, and not just the order of appearance.
    declared: bool = False
    # Value labels, as statistical packages store them.
    titles: Mapping[Any, str] | None = None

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

    def find(self, wanted: Sequence[object]) -> list[int]:
        """The code of each value or label, or -1."""
        codes: dict[object, int] = {label: code for code, label in enumerate(self.labels())}
        codes.update((value, code) for code, value in enumerate(self.values.tolist()))
        return [codes.get(value, codes.get(label_of(value), -1)) for value in wanted]

    def codes_of(self, other: "Levels") -> list[int]:
        """Our code for each of the other's levels, or -1.

        Each file may number its labels in its own way, so labels count for more than codes.
        """
        by_code = not self.titles and not any(isinstance(v, str) for v in self.values.tolist())
        if not other.titles or other.titles == self.titles or by_code:
            return self.find(other.values.tolist())
        return self.find(other.labels())

    @staticmethod
    def union_of(parts: Sequence["Levels"]) -> "Levels":
        """The levels of several chunks. A declared order holds only if all agree with it."""
        if any(part.titles != parts[0].titles for part in parts):
            parts = [Levels(objects(part.labels())) for part in parts]
        lists = [part.values.tolist() for part in parts]
        longest = max(parts, key=lambda part: len(part.values))

        def follows(values: list[Any]) -> bool:
            remaining = iter(longest.values.tolist())
            return all(value in remaining for value in values)

        if all(part.declared for part in parts) and all(map(follows, lists)):
            return longest
        values = dict.fromkeys(value for each in lists for value in each)
        return Levels(objects(list(values)), False, parts[0].titles)


class Categories(NamedTuple):
    # -1 where the answer is missing.
    codes: Array
    levels: Levels

    def recoded(self, new_codes: Sequence[int] | Array, levels: Levels) -> "Categories":
        table = np.append(new_codes, -1).astype(np.min_scalar_type(-len(levels.values) - 1))
        return Categories(looked_up(table, self.codes), levels)

    def compacted(self, rows: Array | None = None) -> "Categories":
        """Without the levels that no row has. Rows outside the mask `rows` may get any level."""
        present = np.zeros(len(self.levels.values) + 1, dtype=bool)
        present[self.codes if rows is None else self.codes[rows]] = True
        present = present[:-1]
        if present.all():
            return self
        levels = self.levels._replace(values=self.levels.values[present])
        return self.recoded(np.where(present, np.cumsum(present) - 1, 0), levels)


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
    return value is None or not isinstance(same := value == value, bool | np.bool_) or not same


def pooled(codes: Array, values: Sequence[object], declared: bool = False) -> Categories:
    """Categories from values that may repeat, or be missing."""
    distinct: dict[object, int] = {}
    new_codes = [
        distinct.setdefault(value, len(distinct))
        if type(value) is str or not is_missing(value)
        else -1
        for value in values
    ]
    levels = Levels(objects(list(distinct)), declared)
    categories = Categories(codes, levels)
    return categories if len(distinct) == len(values) else categories.recoded(new_codes, levels)


def encoded(values: Array) -> Categories:
    codes, first_rows = _core.encode_items(values)
    distinct = values[first_rows]
    kind = values.dtype.kind
    if kind == "O" or (kind == "f" and (np.isnan(distinct).any() or (distinct == 0).sum() > 1)):
        return pooled(codes, distinct.tolist())
    return Categories(codes, Levels(distinct))


def encoded_text(column: Any) -> Categories:
    """From any column of text that offers Arrow's C stream."""
    codes, labels = _core.encode_text(column.__arrow_c_stream__())
    return Categories(codes, Levels(objects(labels)))


def booleans(codes: Array) -> Categories:
    return Categories(codes, _BOOLEAN_LEVELS)


_BOOLEAN_LEVELS = Levels(np.array([False, True]), declared=True)
