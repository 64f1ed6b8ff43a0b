"""A private, compact copy of another source's columns."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..basics import Array
from ..errors import DataError, quoted
from .categories import Categories, Levels
from .columns import Column
from .source import Chunk, Needs, OneChunk, Source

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
        column = chunk.categories(name) if categorical else chunk.column(name)
    except DataError as error:
        return str(error)
    if not isinstance(column, Categories):
        return _narrowest(column)
    codes, levels = (
        column.compacted()
        if column.levels.declared and column.levels.values.dtype != bool
        else column
    )
    return Categories(codes.astype(np.min_scalar_type(-len(levels.values) - 1)), levels)


def _concatenated(name: str, parts: Sequence[_Stored]) -> _Stored:
    for part in parts:
        if isinstance(part, str):
            return part
    if len(parts) == 1:
        return parts[0]
    categories = [part for part in parts if isinstance(part, Categories)]
    if not categories:
        return np.concatenate([part for part in parts if isinstance(part, np.ndarray)])
    if len(categories) < len(parts):
        return f"Column {quoted(name)} holds text in one part of the data, and numbers in another."
    levels = Levels.union_of([part.levels for part in categories])
    codes = [
        part.recoded(np.array(levels.codes_of(part.levels), int), levels).codes
        for part in categories
    ]
    return Categories(np.concatenate(codes), levels)


class Store(OneChunk):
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
            return [
                (
                    chunk.rows,
                    chunk.each(names, lambda name: _copied(chunk, name, name in categorical), 0),
                )
            ]

        chunks = source.fold(Needs(tuple(names), categorical=categorical), copy, list.__add__)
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
