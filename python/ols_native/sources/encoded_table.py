"""A private, compact copy of another source's columns."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from ..basics import Array
from ..errors import DataError, message
from .keys import Keys, concatenated
from .levels import merged_titles
from .roles import Chunk, Role, Roles
from .source import OneChunk, Source
from .stored import Readings, Stored, as_keys, rows_in, titles_of

# A column, or why no model can use it.
_Kept = Stored | str


def _narrowest(values: Array) -> Array:
    """A copy, in the smallest integer type that holds the values, if they are integers."""
    if values.dtype.kind not in "iu" or not len(values):
        return values.copy()
    reach = max(int(values.max()), -int(values.min()))
    return values.astype(np.min_scalar_type(-reach - 1) if reach < 1 << 31 else values.dtype)


def _copied(chunk: Chunk, name: str, as_key: bool) -> _Kept:
    try:
        column = chunk.keys(name) if as_key else chunk.stored(name)
    except DataError as error:
        return error.message
    if isinstance(column, Readings):
        return column
    if not isinstance(column, Keys):
        return _narrowest(column)
    is_declared = column.levels.declared and column.levels.values.dtype != bool
    codes, levels = column.compacted() if is_declared else column
    return Keys(codes.astype(np.min_scalar_type(-len(levels) - 1)), levels)


def _keys_of_parts(name: str, parts: Sequence[Stored]) -> Keys:
    return concatenated([as_keys(part, name) for part in parts])


def _concatenated(name: str, kept: Sequence[_Kept]) -> _Kept:
    parts = [part for part in kept if not isinstance(part, str)]
    if len(kept) == 1 or len(parts) < len(kept):
        return next((part for part in kept if isinstance(part, str)), kept[0])
    if all(isinstance(part, Keys) for part in parts):
        return _keys_of_parts(name, parts)
    plain = [part for part in parts if isinstance(part, np.ndarray)]
    if len(plain) == len(parts) and len({part.dtype.kind for part in plain}) == 1:
        return np.concatenate(plain)
    values = [part.numbers if isinstance(part, Readings) else part for part in parts]
    arrays = [each for each in values if isinstance(each, np.ndarray)]
    titles = merged_titles(titles_of(part) or {} for part in parts)
    problems = [each for each in values if isinstance(each, str)]
    problems += [message("mixed_types", name=name)] * (len(arrays) < len(parts))
    problems += [message("labels_differ", name=name)] * (titles is None)
    numbers = problems[0] if problems else np.concatenate(arrays)
    keys = functools.partial(_keys_of_parts, name, parts)
    return Readings(sum(map(rows_in, parts)), numbers, keys, titles or None)


class EncodedTable(OneChunk):
    def __init__(
        self,
        source: Source,
        wanted: Sequence[str] | None,
        required: Sequence[tuple[str, Role]],
        categorical: frozenset[str],
    ) -> None:
        mentioned = list(dict.fromkeys([*(wanted or ()), *dict(required), *sorted(categorical)]))
        source.require(mentioned)
        repeated = source.repeated() if wanted is None else {}
        names = mentioned if wanted is not None else source.others([])
        names = [name for name in names if name not in repeated]
        source.require(names)

        def copy(chunk: Chunk) -> list[tuple[int, list[_Kept]]]:
            columns = chunk.each(names, lambda name: _copied(chunk, name, name in categorical), 0)
            return [(chunk.rows, columns)]

        # A later fit may give any role to a column that has none yet.
        uses: list[tuple[str, Role]] = [
            (name, "key") for name in names if name not in dict(required) or name in categorical
        ]
        uses += [(name, "term") for name in names if name not in categorical]
        chunks = source.map_reduce(Roles([*uses, *required]), copy, list.__add__)
        self._columns: dict[str, _Kept] = {
            name: _concatenated(name, [columns[at] for _, columns in chunks])
            for at, name in enumerate(names)
        }
        self._columns |= repeated
        self._notes = list(source.notes())
        self._codes = {name: source.missing_codes(name) for name in names}
        chunk = Chunk(sum(rows for rows, _ in chunks), self._fetch)
        super().__init__(
            list(self._columns if wanted is None else dict.fromkeys(wanted)), chunk, guarded=True
        )
        for name in self.usable():
            self.chunk.stored(name)

    def _fetch(self, name: str) -> Stored:
        column = self._columns[name]
        if isinstance(column, str):
            raise DataError(column)
        return column

    def usable(self) -> list[str]:
        columns = ((name, self._columns[name]) for name in self.names())
        return [name for name, c in columns if not isinstance(getattr(c, "numbers", c), str)]

    def notes(self) -> Iterable[tuple[str, str]]:
        return self._notes

    def missing_codes(self, name: str) -> tuple[str, ...]:
        return self._codes.get(name, ())
