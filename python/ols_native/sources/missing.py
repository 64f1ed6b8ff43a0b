"""Codes that stand for a missing value, and a source with them taken out."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..basics import Array
from ..errors import DataError, suggestion
from .derived import Derived
from .keys import Keys
from .levels import Levels, Titles
from .roles import Chunk
from .source import Source
from .spelling import label_of, number_in
from .stored import EXACT_BELOW, Readings, Stored, titles_of, with_gaps

# Among the codes, this says that every other value is an answer, however doubtful it looks.
KEEP_OTHERS = ""


def _spelled(values: Any) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    if isinstance(values, Mapping):
        raise TypeError("na_values must be a list of codes, or map a column to such a list.")
    return tuple(str(value).strip() for value in (values if several else [values])) or (
        KEEP_OTHERS,
    )


class MissingCodes(NamedTuple):
    everywhere: tuple[str, ...] = ()
    by_column: tuple[tuple[str, tuple[str, ...]], ...] = ()

    @classmethod
    def given(cls, na_values: Any) -> "MissingCodes":
        if na_values is None or isinstance(na_values, cls):
            return na_values or NO_CODES
        if not isinstance(na_values, Mapping):
            return cls(_spelled(na_values))
        return cls((), tuple((str(name), _spelled(codes)) for name, codes in na_values.items()))

    @property
    def columns(self) -> list[str]:
        return list(dict(self.by_column))

    def own(self, name: str) -> tuple[str, ...]:
        return tuple(code for column, codes in self.by_column if column == name for code in codes)

    def of(self, name: str) -> tuple[str, ...]:
        return self.everywhere + self.own(name)

    def plus(self, other: "MissingCodes") -> "MissingCodes":
        return MissingCodes(self.everywhere + other.everywhere, self.by_column + other.by_column)

    def among(self, names: Iterable[str]) -> "MissingCodes":
        wanted = set(names)
        return self._replace(by_column=tuple(pair for pair in self.by_column if pair[0] in wanted))

    def removed(self, column: Stored, name: str) -> Stored:
        """For a column whose type is known, in which a code that cannot occur is a mistake."""
        titles = titles_of(column)
        if isinstance(column, np.ndarray) or (titles and not isinstance(next(iter(titles)), str)):
            labels = [title.strip() for title in (titles or {}).values()]
            for code in self.own(name):
                if code not in (KEEP_OTHERS, "nan", "None", *labels) and np.isnan(number_in(code)):
                    hint = suggestion(code, labels)
                    raise DataError.of("impossible_code", name=name, code=code, hint=hint)
        return without(column, self.of(name))


NO_CODES = MissingCodes()


def flagged(values: Array, codes: Iterable[Any]) -> Array:
    """Which numbers equal any of the codes, at the precision in which they are stored."""
    flags = np.zeros(len(values), bool)
    wanted = {int(c) if str(c).removeprefix("-").isdecimal() else number_in(c) for c in codes}
    wanted = {number for number in wanted if isinstance(number, float) or abs(number) < 1e308}
    with np.errstate(over="ignore"):
        if len(wanted) > 16:
            return np.isin(
                values, np.array([*wanted], values.dtype if values.dtype.kind == "f" else None)
            )
        for number in wanted:
            flags |= values == number
    return flags


def _keys_without(keys: Keys, codes: Sequence[str], titles: Titles | None) -> Keys:
    numbers = {number for code in codes if abs(number := number_in(code)) < EXACT_BELOW}
    texts, values = set(codes) - {KEEP_OTHERS}, keys.levels.values.tolist()
    dropped = [label_of(v).strip() in texts or number_in(v) in numbers for v in values]
    rest, levels = keys.without(np.array(dropped, bool))
    return Keys(rest, Levels(levels.values, levels.declared, titles, levels.among))


def _later(keys: Callable[[], Keys], codes: Sequence[str], titles: Titles | None) -> Keys:
    return _keys_without(keys(), codes, titles)


def without(column: Stored, codes: Sequence[str]) -> Stored:
    """A code is a number, a text, or the label of either."""
    if not any(codes):
        return column
    if titles := titles_of(column):
        codes = [*codes, *(label_of(code) for code, t in titles.items() if t.strip() in codes)]
    if isinstance(column, Keys):
        return _keys_without(column, codes, titles)
    if not isinstance(column, Readings):
        return with_gaps(column, flagged(column, codes))
    numbers = column.numbers
    if not isinstance(numbers, str):
        numbers = np.where(flagged(numbers, codes), np.nan, numbers)
    return column._replace(
        numbers=numbers, keys=functools.partial(_later, column.keys, codes, titles)
    )


def _cleaned(codes: MissingCodes, chunk: Chunk) -> Chunk:
    return Chunk(chunk.rows, lambda name: codes.removed(chunk.stored(name), name), chunk.place)


class WithoutCodes(Derived):
    def __init__(self, source: Source, codes: MissingCodes) -> None:
        super().__init__(source, functools.partial(_cleaned, codes))
        self._codes = codes

    def over(self, source: Source) -> Source:
        return WithoutCodes(source, self._codes)

    def missing_codes(self, name: str) -> tuple[str, ...]:
        return super().missing_codes(name) + self._codes.of(name)
