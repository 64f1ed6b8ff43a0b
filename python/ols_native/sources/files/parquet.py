"""Parquet files, whose types and nulls need no interpretation."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from ...errors import DataError
from ..columns import Column, read_column
from ..keys import Keys
from ..roles import Place, Roles
from ..streams import batches_of
from .reader import Part, Reader


class Parquet(Reader):
    @contextlib.contextmanager
    def _opened(self) -> Iterator[pl.LazyFrame]:
        try:
            yield pl.scan_parquet(self.path, glob=False, hive_partitioning=False)
        except pl.exceptions.PolarsError as error:
            reason = str(error).partition("\n")[0]
            raise DataError.of("not_parquet", file=self.name, reason=reason) from None

    def open(self, mentioned: Sequence[str]) -> None:
        with self._opened() as file:
            self.header = file.collect_schema().names()

    def parts(self, positions: Mapping[str, int], roles: Roles) -> Iterator[Part]:
        with self._opened() as file:
            total, first = file.select(pl.len()).collect().item(), 0
            for frame in batches_of(
                file.select(pl.nth(at).alias(name) for name, at in positions.items())
            ):
                first += frame.height
                fetch = functools.partial(self._fetch, frame)
                yield Part(frame.height, fetch, first - frame.height + 1, first / max(total, 1))

    def _fetch(self, frame: pl.DataFrame, name: str, place: Place) -> Column:
        column, scan = read_column(frame[name], name), self.cells.scan
        if not isinstance(column, Keys):
            return self.cells.numbers(column)
        asked = scan.na_values is not None or scan.case is not None
        is_text = column.levels.values.dtype == object
        return self.cells.text(name, column, place) if asked and is_text else column
