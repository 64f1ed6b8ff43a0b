"""Anything that offers an Arrow stream, such as a DuckDB result."""

import contextlib
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..errors import DataError, require
from .roles import Roles
from .source import Source
from .tables import BATCH_ROWS, TableSource

require("pyarrow", "files")
import pyarrow as pa  # noqa: E402


def with_declared_order(column: Any) -> Any:
    """For dictionaries that are in the user's order, though their type does not say so."""
    if not pa.types.is_dictionary(column.type):
        return column
    chunks = getattr(column, "chunks", [column])
    parts = [
        pa.DictionaryArray.from_arrays(c.indices, c.dictionary, ordered=True, safe=False)
        for c in chunks
    ]
    return pa.chunked_array(parts) if parts else column


def _pooled(batches: Iterable[Any], schema: Any) -> Iterator[Any]:
    """At least one table, and few small ones."""
    held, rows, is_first = [], 0, True
    for batch in batches:
        held.append(batch)
        if (rows := rows + len(batch)) >= BATCH_ROWS:
            yield pa.Table.from_batches(held, schema)
            held, rows, is_first = [], 0, False
    if rows or is_first:
        yield pa.Table.from_batches(held, schema)


class Stream(TableSource):
    one_shot = True

    def __init__(self, data: Any) -> None:
        self._reader = pa.RecordBatchReader.from_stream(data)
        # DuckDB's only dictionaries are its ENUMs.
        self._has_enums = "duckdb" in type(data).__module__

    def names(self) -> Sequence[str]:
        names: list[str] = self._reader.schema.names
        return names

    def frames(self, columns: Sequence[str]) -> Iterator[Any]:
        schema = pa.schema([self._reader.schema.field(name) for name in columns])
        for table in _pooled((batch.select(columns) for batch in self._reader), schema):
            own = map(with_declared_order, table.columns) if self._has_enums else table.columns
            yield pa.Table.from_arrays(list(own), names=columns)

    def rereadable(self, roles: Roles) -> Source:
        return _Spool(self, roles.columns)


def _closed(file: Any) -> None:
    with contextlib.suppress(OSError):
        file.close()


class _Spool(TableSource):
    """Some columns of a stream, in a temporary file that has no name and vanishes with us."""

    guarded = True

    def __init__(self, stream: Stream, columns: Sequence[str]) -> None:
        self._columns = columns
        self._lock = threading.Lock()
        self._extents = []
        with self._saving():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _closed, self._file)
        for table in stream.frames(columns):
            buffer, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
            with pa.ipc.new_stream(buffer, table.schema, options=options) as writer:
                writer.write(table)
            with self._saving():
                self._extents.append((self._file.tell(), self._file.write(buffer.getvalue())))
                self._file.flush()

    @contextlib.contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DataError.of("spool_failed", reason=str(error)) from None

    def names(self) -> Sequence[str]:
        return self._columns

    def frames(self, columns: Sequence[str]) -> Iterator[Any]:
        for start, size in self._extents:
            with self._lock:
                self._file.seek(start)
                data = self._file.read(size)
            yield pa.ipc.open_stream(data).read_all()
