"""polars lazy frames, and anything that offers an Arrow stream, such as a DuckDB result."""

import io
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from ..errors import DataError, require
from .roles import Roles
from .source import Source
from .tables import TableSource

require("polars", "files")
import polars as pl  # noqa: E402

BATCH_ROWS = 1 << 18


def batches_of(query: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """At least one batch, and few small ones."""
    empty = True
    for frame in query.collect_batches(chunk_size=BATCH_ROWS):
        empty = False
        yield frame
    if empty:
        yield pl.DataFrame(schema=query.collect_schema())


class Query(TableSource):
    repeatable = False

    def __init__(self, query: pl.LazyFrame, one_shot: bool) -> None:
        self._query, self.one_shot = query, one_shot
        self._names = query.collect_schema().names()

    def names(self) -> Sequence[str]:
        return self._names

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return batches_of(self._query.select(pl.nth(self._names.index(name)) for name in columns))

    def rereadable(self, roles: Roles) -> Source:
        return _Spool(self, roles.columns)


class _Spool(TableSource):
    """Some columns of a stream, in a temporary file that has no name and vanishes with us."""

    guarded = True

    def __init__(self, stream: Query, columns: Sequence[str]) -> None:
        self._columns = columns
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)
        self._extents = []
        for frame in stream.frames(columns):
            frame.write_ipc(buffer := io.BytesIO(), compression="lz4")
            try:
                self._extents.append((self._file.tell(), self._file.write(buffer.getbuffer())))
            except OSError as error:
                raise DataError.of("spool_failed", reason=str(error)) from None

    def names(self) -> Sequence[str]:
        return self._columns

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for start, size in self._extents:
            with self._lock:
                self._file.seek(start)
                data = self._file.read(size)
            yield pl.read_ipc(data)


def stream_source(data: Any) -> Source:
    if isinstance(data, pl.LazyFrame):
        return Query(data, one_shot=False)
    return Query(pl.scan_arrow_c_stream(data), one_shot=True)
