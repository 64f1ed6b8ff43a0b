"""Tables in memory: pandas, polars, pyarrow, record arrays and mappings of columns."""

import functools
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import DataError
from .columns import library_of, read_column
from .roles import Chunk, Place, Roles
from .source import OneChunk, Source
from .stored import Stored

# For a source that may cut its rows as it likes.
BATCH_ROWS = 1 << 18
# A frame is wide if it has this many times the columns that a fit uses.
_WIDE = 4


def is_table(data: object) -> bool:
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    library = library_of(data)
    if library == "pyarrow":
        return hasattr(data, "column_names")
    if library in ("pandas", "polars"):
        return hasattr(type(data), "columns") and hasattr(type(data), "shape")
    return isinstance(data, Mapping) and library != "scipy"


def pandas_index(value: Any) -> Any:
    return getattr(value, "index", value) if library_of(value) == "pandas" else None


def require_same_index(named: Iterable[tuple[str, object]]) -> None:
    indexes = ((name, pandas_index(value)) for name, value in named)
    indexed = [(name, index) for name, index in indexes if hasattr(index, "get_loc")]
    for name, index in indexed[1:]:
        if len(index) == len(indexed[0][1]) and not index.equals(indexed[0][1]):
            raise DataError.of("indexes_differ", first=indexed[0][0], second=name)


def _columns(table: Any) -> tuple[list[Any], int, Callable[[Any], Any]]:
    """The keys, the number of rows, and a way to get a column."""
    if isinstance(table, Mapping):
        return _mapping_columns(table)
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ()), len(table), table.__getitem__
    if library_of(table) == "pyarrow":
        return table.column_names, table.num_rows, table.column
    keys = table.columns
    return keys if isinstance(keys, list) else keys.tolist(), len(table), table.__getitem__


def columns_of(table: Any) -> list[Any]:
    keys, _, get = _columns(table)
    return [get(key) for key in keys]


def _mapping_columns(table: Mapping[Any, Any]) -> tuple[list[Any], int, Callable[[Any], Any]]:
    longest = max((len(value) for value in table.values() if not _is_scalar(value)), default=1)
    columns = {
        key: [value] * longest if _is_scalar(value) else value for key, value in table.items()
    }
    require_same_index((f"Column {key!r}", value) for key, value in columns.items())
    keys = list(columns)
    rows = len(columns[keys[0]]) if keys else 0
    for key, values in columns.items():
        if len(values) != rows:
            raise DataError.of(
                "lengths_differ", name=key, rows=len(values), first=keys[0], needed=rows
            )
    return keys, rows, columns.__getitem__


def _is_scalar(value: object) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__")


def _fetched(get: Callable[[str], Any], rows: int, name: str) -> Stored:
    if len(values := get(name)) != rows:
        raise DataError.of("table_changed")
    return read_column(values, name)


def _own_columns(columns: dict[str, Any], rows: int) -> Chunk:
    return Chunk(rows, functools.partial(_fetched, columns.__getitem__, rows))


class _Table(OneChunk):
    def __init__(self, table: Any, place: Place) -> None:
        keys, rows, get = _columns(table)
        names = [str(key) for key in keys]
        by_name, held = dict(zip(names, keys, strict=True)), dict[str, Any]()

        def column(name: str) -> Any:
            # While we hold a pandas column, later edits to the frame copy it and leave ours alone.
            return held.setdefault(name, get(by_name[name]))

        self._table, self._column = table, column
        super().__init__(names, Chunk(rows, functools.partial(_fetched, column, rows), place))

    def narrowed(self, names: Sequence[str]) -> Source:
        columns = {name: self._column(name) for name in names}
        source = OneChunk(names, _own_columns(columns, self.chunk.rows))
        if len(self.names()) > _WIDE * len(names) and library_of(self._table) == "pandas":
            # Its columns are views of one block, which must not outlive the frame.
            detach = functools.partial(_detach, weakref.ref(source), columns)
            source.prepared = []
            source.watched = weakref.ref(self._table, detach)
        return source


def _detach(owner: "weakref.ref[OneChunk]", columns: dict[str, Any], _: object) -> None:
    if source := owner():
        copies = {name: values.copy() for name, values in columns.items()}
        source.replace(_own_columns(copies, source.chunk.rows))


def table_source(table: Any, place: Place = Place()) -> OneChunk:
    return _Table(table, place)


class TableSource(Source):
    """A source whose chunks are tables of any library."""

    def frames(self, columns: Sequence[str]) -> Iterator[Any]:
        """At least one, with these columns or more."""
        raise NotImplementedError

    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        first = 0
        for frame in self.frames(roles.columns or self.names()[:1]):
            yield (chunk := table_source(frame, Place(first, first)).chunk)
            first += chunk.rows
