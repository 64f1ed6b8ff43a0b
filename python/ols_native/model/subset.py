"""Which of a chunk's rows the user asked for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..basics import Array
from ..errors import DataError, suggestion
from ..sources import (
    EXACT_BELOW,
    Chunk,
    Keys,
    Readings,
    flagged,
    label_of,
    looked_up,
    number_in,
    objects,
)
from .spec import Options, Wanted


class Spelt(str):
    """A value that is to match its own spelling alone, and no other of the same number."""


class Match(NamedTuple):
    """What a column's rows make of some values."""

    # The spellings that each value has matched.
    found: dict[Any, frozenset[str]]
    # Whether a value that matches nothing is a mistake, and then the labels on offer.
    is_category: bool
    labels: list[str]


Matches = dict[str, Match]


def subset_of(chunk: Chunk, options: Options) -> tuple[Array | None, Matches]:
    mask, matches = options.mask, {}
    if mask is not None:
        mask = mask[chunk.place.first : chunk.place.first + chunk.rows]
        if len(mask) != chunk.rows:
            raise DataError.of("subset_too_short")
    for name, wanted in options.keep:
        if wanted.values is None:
            kept = _within(chunk.numbers(name), wanted)
        else:
            kept, matches[name] = _matching(chunk, name, wanted.values)
            _refuse_doubtful_range(chunk, name, wanted, kept)
        mask = kept if mask is None else mask & kept
    return mask, matches


def _within(numbers: Array, wanted: Wanted) -> Array:
    low, high = wanted.ends or (None, None)
    inside: Array = (numbers >= (-np.inf if low is None else low)) & (
        numbers <= (np.inf if high is None else high)
    )
    return inside


def _refuse_doubtful_range(chunk: Chunk, name: str, wanted: Wanted, kept: Array) -> None:
    if wanted.ends is None:
        return
    try:
        between = _within(chunk.numbers(name), wanted)
    except DataError:
        return
    if (between & ~kept).any():
        values = wanted.values or ()
        ends = {"min": values[0], "max": values[-1]}
        raise DataError.of("values_or_range", name=name, values=values, ends=ends)


def _matching(chunk: Chunk, name: str, values: tuple[Any, ...]) -> tuple[Array, Match]:
    column = chunk.stored(name)
    if isinstance(column, np.ndarray):
        numbers = [_number(value, name) for value in values]
        by_value = [
            (v, n)
            for v, n in zip(values, numbers, strict=True)
            if not isinstance(v, Spelt) or label_of(n) == v
        ]
        kept = flagged(column, [n for _, n in by_value])
        if column.dtype.kind == "f" and any(
            isinstance(n, int) and abs(n) >= EXACT_BELOW for n in numbers
        ):
            chunk.keys(name)  # Refuses codes that have been rounded.
        # Another chunk of a file may spell the same numbers in other ways.
        rows = column[kept] if chunk.is_spelt else column[:0]
        found = (
            {v: frozenset([label_of(n)]) for v, n in by_value if flagged(rows, [n]).any()}
            if len(rows)
            else {}
        )
        return kept, Match(found, False, [])
    keys = chunk.keys(name)
    # Among numbers, a text may stand for its number. Among texts it is just itself.
    are_numbers = chunk.is_spelt or isinstance(column, Readings)
    alike = [v for v in values if not isinstance(v, Spelt if are_numbers else str)]
    codes, match = find_levels(keys, values, _amounts(column, keys) if alike else None, alike)
    is_number = (
        isinstance(column, Readings) and not column.titles and not isinstance(column.numbers, str)
    )
    for value in values if is_number else ():
        _number(value, name)
    return _among(keys, codes), match._replace(is_category=not is_number)


def _amounts(column: Keys | Readings, keys: Keys) -> Array | None:
    """The number that each level spells."""
    if keys.levels.titles or keys.levels.values.dtype != object:
        return None
    if isinstance(column, Keys) or isinstance(column.numbers, str):
        return keys.levels.amounts
    amounts = np.full(len(keys.levels) + 1, np.nan)
    amounts[keys.codes] = column.numbers
    return amounts[:-1]


def find_levels(
    keys: Keys, values: tuple[Any, ...], amounts: Array | None = None, alike: Sequence[Any] = ()
) -> tuple[list[int], Match]:
    """The values in `alike` also match the levels whose `amounts` equal them."""
    levels, codes, found = keys.levels, list[int](), {}
    by_number = set(alike)
    for value, code in zip(values, levels.find(objects(values)).tolist(), strict=True):
        own = {code} - {-1}
        if amounts is not None and value in by_number and abs(n := number_in(value)) < EXACT_BELOW:
            own.update(np.flatnonzero(amounts == n).tolist())
        if own:
            found[value] = frozenset(label_of(levels.values.item(at)) for at in own)
        codes += own
    return codes, Match(found, True, levels.labels() if len(found) < len(set(values)) else [])


def add_matches(a: Matches, b: Matches) -> Matches:
    return a | b | {name: _added(a[name], b[name]) for name in a.keys() & b.keys()}


def _added(a: Match, b: Match) -> Match:
    found = (
        a.found | b.found | {v: a.found[v] | b.found[v] for v in a.found.keys() & b.found.keys()}
    )
    return Match(found, a.is_category or b.is_category, max(a.labels, b.labels, key=len))


def checked_subset(options: Options, matches: Matches, rows: int) -> Options:
    """Raises the errors that only all the rows together can show.

    Gives other options if a text has matched other spellings besides its own.
    """
    if options.mask is not None and len(options.mask) != rows:
        raise DataError.of("subset_length", values=len(options.mask), rows=rows)
    keep, changed = dict(options.keep), False
    for name, wanted in options.keep:
        match, values = matches.get(name, Match({}, False, [])), list(wanted.values or ())
        for at, value in enumerate(values):
            spellings = match.found.get(value, frozenset())
            if not spellings and match.is_category:
                hint = suggestion(value, match.labels)
                raise DataError.of("subset_value_absent", value=value, name=name, hint=hint)
            if len(spellings) > 1 and not (isinstance(value, str) and value in spellings):
                raise DataError.of(
                    "several_spellings", name=name, value=value, spellings=sorted(spellings)
                )
            if len(spellings) > 1:
                values[at], changed = Spelt(value), True
                keep[name] = Wanted(tuple(values))
    return options._replace(keep=tuple(keep.items())) if changed else options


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
    if isinstance(value, int | np.integer) or str(value).removeprefix("-").isdecimal():
        return int(value)  # type: ignore[call-overload, no-any-return]
    if (number := number_in(value)) != number:
        raise DataError.of("subset_of_numbers", value=value, name=name)
    return number
