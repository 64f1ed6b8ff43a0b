"""The distinct values of a key column, and how two chunks' are matched."""

import datetime
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..basics import Array, lazy
from .key_index import KeyIndex
from .spelling import as_days, day_labels, label_of, number_in, objects

Titles = Mapping[Any, str]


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
    elif isinstance(value, float) and abs(value) < 2**24:
        # The levels may have been stored in single precision, or widened from it.
        single = np.float32(value)
        if value in (float(single), float(str(single))):
            yield from (str(single), label_of(float(single)))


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
