"""Parquet files, whose types and nulls need no interpretation.

They are read with pyarrow, which keeps the order of a dictionary, and does not map the file: a
mapped file that shrinks would kill the process.
"""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...errors import DataError, require
from ..columns import read_column
from ..keys import Keys
from ..roles import Place, Roles
from ..stored import Stored
from ..tables import BATCH_ROWS
from .reader import Part, Reader

_FEW_ROWS = 20_000
_SMALL_DICTIONARY_BYTES = 1 << 15


def _with_small_dictionaries(metadata: Any) -> set[str]:
    """The columns that are quicker to read as codes than as text, going by the first row group."""
    if not metadata.num_row_groups:
        return set()
    chunks = map(metadata.row_group(0).column, range(metadata.num_columns))
    return {
        chunk.path_in_schema
        for chunk in chunks
        if chunk.has_dictionary_page
        and chunk.data_page_offset - chunk.dictionary_page_offset < _SMALL_DICTIONARY_BYTES
    }


class Parquet(Reader):
    @contextlib.contextmanager
    def _opened(self, **options: Any) -> Iterator[Any]:
        parquet, pa = require("pyarrow.parquet", "files"), require("pyarrow", "files")
        with pa.OSFile(str(self.path)) as stream:
            try:
                yield parquet.ParquetFile(stream, pre_buffer=False, **options)
            except (pa.ArrowException, OSError) as error:
                reason = str(error).partition("\n")[0]
                raise DataError.of("not_parquet", file=self.name, reason=reason) from None

    def open(self, mentioned: Sequence[str]) -> None:
        with self._opened() as file:
            self._metadata, schema = file.metadata, file.schema_arrow
        self.header = schema.names
        described = (schema.pandas_metadata or {}).get("columns", ())
        # In memory, the order of pandas' categories counts even if they are not called ordered.
        self._declared = {c["field_name"] for c in described if c["pandas_type"] == "categorical"}
        texts = {f.name for f in schema if str(f.type) in ("string", "large_string", "string_view")}
        self._few_texts = texts and texts & _with_small_dictionaries(self._metadata)

    def parts(self, positions: Mapping[str, int], roles: Roles) -> Iterator[Part]:
        stored = {name: self.header[at] for name, at in positions.items()}
        columns, total, first = sorted({*stored.values()}), self._metadata.num_rows, 0
        coded = [name for name in columns if name in self._few_texts]
        with self._opened(metadata=self._metadata, read_dictionary=coded) as file:
            for batch in file.iter_batches(
                BATCH_ROWS, columns=columns, use_threads=total > _FEW_ROWS
            ):
                fetch = functools.partial(self._fetch, batch, stored)
                yield Part(len(batch), fetch, first + 1, (first + len(batch)) / max(total, 1))
                first += len(batch)

    def _fetch(self, batch: Any, stored: Mapping[str, str], name: str, place: Place) -> Stored:
        from ..streams import with_declared_order

        values = batch.column(stored[name])
        values = with_declared_order(values) if stored[name] in self._declared else values
        column = self.cells.missing.removed(read_column(values, name), name)
        if self.cells.scan.case and isinstance(column, Keys) and column.levels.has_text():
            return self.cells.text(name, column, None)
        return column
