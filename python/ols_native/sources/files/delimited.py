"""CSV and TSV files, read in blocks. Blocks that are not perfectly regular are rewritten first."""

import codecs
import contextlib
import csv
import functools
import gzip
import io
import itertools
import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from ... import _core
from ...basics import Array, mapped
from ...errors import DataError
from ..roles import Place, Roles
from ..stored import Stored
from .cells import Reread, UnknownMark
from .header import (
    DEEPEST_HEADER,
    SEPARATORS,
    find_layout,
    records_of,
    refuse_total_row,
    rows_to_skip,
)
from .notation import first_mark_needed, list_of_options, mark_needed
from .reader import Part, Reader

BLOCK_BYTES = 8 << 20
_HEAD_CHARACTERS = 1 << 20
_SAMPLE_ROWS = 300
# A block may end within a quoted cell, which goes on for at most this many lines.
_LINES_IN_A_CELL = 200
# polars would try to decompress text that starts so, unless a byte order mark comes first.
_ZLIB_STARTS = (b"x\x01", b"x^", b"x\xda")

# Reads about so many bytes, then to the end of the line, as UTF-8.
Lines = Callable[[int], bytes]


class _Block(NamedTuple):
    """Regular records, and the number of the first or of each."""

    data: bytes
    numbering: int | Array


class Delimited(Reader):
    options = "sep", "decimal", "encoding", "skip_rows"

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[IO[bytes], Callable[[], float]]]:
        """The file's bytes, and a way to tell how far along they are."""
        encoding = self.cells.scan.encoding
        try:
            with self.path.open("rb") as file:
                size = max(os.fstat(file.fileno()).st_size, 1)
                stream: Any = (
                    gzip.GzipFile(fileobj=file) if self.path.suffix.lower() == ".gz" else file
                )
                yield stream, lambda: file.tell() / size
        except UnicodeError:
            name = encoding.removesuffix("-sig")
            raise DataError.of("wrong_encoding", file=self.name, encoding=name) from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise DataError.of("damaged_file", file=self.name, reason=str(error)) from None

    def open(self, mentioned: Sequence[str]) -> None:
        scan = self.cells.scan
        with (
            self._opened() as (stream, _),
            io.TextIOWrapper(stream, scan.encoding, newline="") as text,
        ):
            head = text.read(_HEAD_CHARACTERS)
        if "\0" in head:
            raise DataError.of("zero_bytes", file=self.name)
        layout = find_layout(head, mentioned, scan.sep or SEPARATORS)
        if layout is None:
            raise DataError.of("empty_file", file=self.name)
        self.separator, row = layout
        records = records_of(head, self.separator, DEEPEST_HEADER + _SAMPLE_ROWS)
        self.header = records[row]
        self._first_row = row + 1 + rows_to_skip(records[row + 1 :], scan.skip_rows)
        # A decimal mark that only later rows have shown, and any list of options in each column.
        self._late_mark: str | None = None
        self._lists: dict[int, str | None] = {}
        complete = records if len(head) < _HEAD_CHARACTERS else records[:-1]
        self._sample = [r for r in complete[self._first_row :] if len(r) >= len(self.header)]
        is_utf8 = codecs.lookup(scan.encoding).name.startswith("utf-8")
        # Bytes can be cut into blocks as they are unless a carriage return alone ends a line.
        self._as_bytes = is_utf8 and (
            "\r" not in head or head.count("\r") <= head.count("\r\n") + head.endswith("\r")
        )

    def _lines(self, stream: IO[bytes]) -> Lines:
        if not self._as_bytes:
            text = io.TextIOWrapper(stream, self.cells.scan.encoding)
            return lambda size: (text.read(size) + text.readline()).encode()

        def lines(size: int) -> bytes:
            if size and isinstance(stream, io.BufferedReader):
                # Finding the line's end first saves copying the block.
                start = stream.seek(size, os.SEEK_CUR) - size
                size += len(stream.readline())
                stream.seek(start)
                data = stream.read(size)
            else:
                data = stream.read(size) + stream.readline()
            if not data.isascii():
                data.decode()
            return data

        return lines

    def _reader(self, lines: Iterator[str], strict: bool) -> Any:
        spaced = self.separator != " "
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=spaced, strict=strict)

    def _blocks(self, lines: Lines) -> Iterator[_Block]:
        singly = iter(lambda: lines(0).decode("utf-8-sig"), "")
        number = 1 + sum(1 for _ in itertools.islice(self._reader(singly, False), self._first_row))
        while data := lines(BLOCK_BYTES):
            data = data if data.endswith(b"\n") else data + b"\n"
            count = _core.regular_records(data, self.separator, len(self.header))
            if count < 0:
                data, count = self._mended(data, lines)
            if count >= 0:
                yield _Block(data, number)
            else:
                data, numbers, count = self._rewritten(data, singly, number)
                yield _Block(data, numbers)
            number += count

    def _mended(self, data: bytes, lines: Lines) -> tuple[bytes, int]:
        """Tries the two cheap cures: finishing a quoted cell, and dropping empty last lines."""
        extra, open_quote = [data], data.count(b'"') % 2
        while open_quote and len(extra) <= _LINES_IN_A_CELL and (line := lines(0)):
            extra.append(line)
            open_quote ^= line.count(b'"') % 2
        data = b"".join(extra)
        trimmed = data.rstrip(b"\r\n") + b"\n"
        count = _core.regular_records(trimmed, self.separator, len(self.header))
        if count < 0:
            return data, -1
        return trimmed, count + data.count(b"\n", len(trimmed) - 1) - 1

    def _rewritten(self, data: bytes, more: Iterator[str], first: int) -> tuple[bytes, Array, int]:
        lines = io.StringIO(data.decode(), newline="").readlines()
        reader = self._reader(itertools.chain(lines, more), True)
        out, numbers, number, width = io.StringIO(), [], first, len(self.header)
        writer = csv.writer(out, delimiter=self.separator, lineterminator="\r\n")
        named = len(self.header) - sum(1 for _ in itertools.takewhile("".__eq__, self.header[::-1]))
        try:
            while reader.line_num < len(lines):
                record = next(reader)
                if "".join(record).strip():
                    if len(record) < named or "".join(record[width:]).strip():
                        raise self._ragged(number, len(record))
                    writer.writerow((record + [""] * (width - len(record)))[:width])
                    numbers.append(number)
                number += 1
        except csv.Error as error:
            raise DataError.of(
                "stray_quote", row=number, file=self.name, reason=str(error)
            ) from None
        return out.getvalue().encode(), np.array(numbers), number - first

    def _ragged(self, number: int, cells: int) -> DataError:
        code = "too_few_cells" if cells < len(self.header) else "too_many_cells"
        counts = {"cells": cells, "header": len(self.header)}
        return DataError.of(code, row=number, file=self.name, sep=self.separator, **counts)

    def _decimal_mark(self, numeric: Sequence[int]) -> str | None:
        own = (record[at] for record in self._sample for at in numeric)
        others = (cell for record in self._sample[:50] for cell in record)
        return self.cells.scan.decimal or mark_needed(own) or mark_needed(others) or self._late_mark

    def _all_cells(self, columns: Sequence[int]) -> Iterator[pl.Series]:
        """A pass of its own, for a doubt that the first rows leave open."""
        with self._opened() as (stream, _):
            for block in self._blocks(self._lines(stream)):
                if block.data:
                    yield from self._parse(block.data, sorted(set(columns)), [], False)

    def _refuse_lists(self, name: str, at: int) -> None:
        if at not in self._lists:
            sample = pl.Series([record[at] for record in self._sample], dtype=pl.String)
            self._lists[at] = list_of_options(itertools.chain([sample], self._all_cells([at])))
        if self._lists[at]:
            raise DataError.of("ambiguous_list", name=name, cell=self._lists[at])

    def parts(self, positions: Mapping[str, int], roles: Roles) -> Iterator[Part]:
        kinds = {
            name: self.cells.kind(name, [record[at] for record in self._sample], roles)
            for name, at in positions.items()
        }
        numeric = [at for name, at in positions.items() if kinds[name] == "number"]
        decimal = self._decimal_mark(numeric)
        wanted = sorted(set(positions.values()))
        last = None

        # Until a number has a comma, a dot is a decimal point, except in a file of semicolons.
        has_points = decimal == "." or (decimal is None and self.separator != ";")
        plain = [
            at
            for at in numeric
            if not any(roles.needs_spelling(n) for n in positions if positions[n] == at)
        ]

        def fetch(frame: pl.DataFrame, name: str, place: Place) -> Stored:
            cells, mark = frame[str(positions[name])], decimal
            if mark is None and has_points and kinds[name] == "number":
                has_commas = (
                    cells.dtype == pl.String and cells.str.contains(",", literal=True).any()
                )
                mark = None if has_commas else "."
            try:
                if (
                    mark == ","
                    and self.cells.kinds[name] == "number"
                    and not self.cells.scan.decimal
                ):
                    self._refuse_lists(name, positions[name])
                return self.cells.column(name, cells, mark, roles, place)
            except DataError as error:
                if isinstance(error, UnknownMark) and (
                    mark := first_mark_needed(self._all_cells(numeric))
                ):
                    self._late_mark = mark
                    raise Reread from None
                return self.cells.keys_alone(name, cells, roles, error)

        def parse(block: _Block) -> tuple[_Block, pl.DataFrame]:
            # polars reads a dot as a decimal point even when told that the comma is.
            typed = plain if has_points or b"." not in block.data else []
            try:
                return block, self._parse(block.data, wanted, typed, decimal == ",")
            except pl.exceptions.ComputeError:
                return block, self._parse(block.data, wanted, [], False)

        with self._opened() as (stream, progress):
            lines = self._lines(stream)
            # One block's serial steps overlap with another's parallel ones.
            for last, frame in mapped(parse, (b for b in self._blocks(lines) if b.data), 2):
                yield Part(
                    frame.height, functools.partial(fetch, frame), last.numbering, progress()
                )
        if last:
            self._check_last_row(last.data, Place(0, last.numbering).number(frame.height - 1))

    def _check_last_row(self, data: bytes, number: int) -> None:
        start = data.rfind(b"\n", 0, -1) + 1
        cell = data[start:].partition(self.separator.encode())[0].strip(b'"\r\n')
        refuse_total_row(cell.decode(), data.find(cell, 0, start) >= 0, number, self.name)

    def _parse(
        self, data: bytes, wanted: list[int], numeric: list[int], comma: bool
    ) -> pl.DataFrame:
        if data.startswith(_ZLIB_STARTS):
            data = codecs.BOM_UTF8 + data
        schema: dict[str, pl.DataType] = {str(at): pl.String() for at in range(len(self.header))}
        schema |= {str(at): pl.Float64() for at in numeric}
        nulls = {str(at): "NA" for at in numeric} if b"NA" in data[:65536] else {}
        form: dict[str, Any] = {"separator": self.separator, "decimal_comma": comma}
        form |= {"has_header": False, "null_values": nulls or None}
        return pl.read_csv(data, columns=wanted, schema=schema, **form)
