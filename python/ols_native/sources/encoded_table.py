"""A private, compact copy of another source's columns."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..basics import Array
from ..errors import DataError, message
from .columns import Column
from .keys import Keys, concatenated
from .roles import Chunk, Roles
from .source import OneChunk, Source

# A column, or why no model can use it.
_Stored = Column | str


def _narrowest(values: Array) -> Array:
    """A copy, in the smallest integer type that holds the values, if they are integers."""
    if values.dtype.kind not in "iu" or not len(values):
        return values.copy()
    reach = max(int(values.max()), -int(values.min()))
    return values.astype(np.min_scalar_type(-reach - 1) if reach < 1 << 31 else values.dtype)


def _copied(chunk: Chunk, name: str, categorical: bool) -> _Stored:
    try:
        column = chunk.keys(name) if categorical else chunk.column(name)
    except DataError as error:
        return error.message
    if not isinstance(column, Keys):
        return _narrowest(column)
    is_declared = column.levels.declared and column.levels.values.dtype != bool
    codes, levels = column.compacted() if is_declared else column
    return Keys(codes.astype(np.min_scalar_type(-len(levels) - 1)), levels)


def _concatenated(name: str, parts: Sequence[_Stored]) -> _Stored:
    for part in parts:
        if isinstance(part, str):
            return part
    if len(parts) == 1:
        return parts[0]
    categories = [part for part in parts if isinstance(part, Keys)]
    if not categories:
        return np.concatenate([part for part in parts if isinstance(part, np.ndarray)])
    if len(categories) < len(parts):
        return message("mixed_types", name=name)
    return concatenated(categories)


class EncodedTable(OneChunk):
    def __init__(
        self,
        source: Source,
        wanted: Sequence[str] | None,
        required: Sequence[str],
        categorical: frozenset[str],
    ) -> None:
        mentioned = list(dict.fromkeys([*(wanted or ()), *required, *sorted(categorical)]))
        source.require(mentioned)
        names = mentioned if wanted is not None else source.others([])
        source.require(names)

        def copy(chunk: Chunk) -> list[tuple[int, list[_Stored]]]:
            columns = chunk.each(names, lambda name: _copied(chunk, name, name in categorical), 0)
            return [(chunk.rows, columns)]

        roles = Roles((name, "key" if name in categorical else "term") for name in names)
        chunks = source.map_reduce(roles, copy, list.__add__)
        self._columns = {
            name: _concatenated(name, [columns[at] for _, columns in chunks])
            for at, name in enumerate(names)
        }
        self._notes = list(source.notes())
        super().__init__(names, Chunk(sum(rows for rows, _ in chunks), self._fetch), guarded=True)
        for name in self.usable():
            self.chunk.column(name)

    def _fetch(self, name: str) -> Column:
        column = self._columns[name]
        if isinstance(column, str):
            raise DataError(column)
        return column

    def usable(self) -> list[str]:
        return [name for name, column in self._columns.items() if not isinstance(column, str)]

    def notes(self) -> Iterable[tuple[str, str]]:
        return self._notes
