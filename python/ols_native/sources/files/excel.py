"""Excel workbooks. A sheet is read whole: it has at most a million rows."""

import contextlib
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ...basics import lazy, mapped
from ...errors import DataError, require, suggestion
from ..roles import Place, Roles
from ..stored import Stored
from .header import DEEPEST_HEADER, find_header, refuse_total_row, rows_to_skip
from .notation import first_mark_needed, list_of_options
from .reader import Part, Reader

_ERROR_CELL = re.compile(rb'(\bt="e"[^>]*>(?:<f[^>]*/>|<f[^>]*>[^<]*</f>)?<v>)#[^<]*')


def _with_known_errors(path: Path) -> bytes:
    """A copy with #N/A in every error cell. The reader stops at newer ones, such as #SPILL!."""
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, _ERROR_CELL.sub(rb"\1#N/A", old.read(name)))
    return copy.getvalue()


class Workbook(Reader):
    options = "decimal", "sheet", "skip_rows"
    _mended: bytes | None = None

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        fastexcel = require("fastexcel", "files")
        try:
            yield fastexcel.read_excel(self._mended or self.path)
        except fastexcel.FastExcelError as error:
            reason = str(error).partition("\n")[0]
            raise DataError.of("not_a_workbook", file=self.name, reason=reason) from None

    def _load(self, sheet: str, dtype: str, **more: Any) -> pl.DataFrame:
        mended = self._mended
        try:
            with self._opened() as book:
                read = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype, **more)
                return pl.DataFrame(read)
        except DataError as error:
            if mended or "#" not in error.message or not zipfile.is_zipfile(self.path):
                raise
        self._mended = _with_known_errors(self.path)
        return self._load(sheet, dtype, **more)

    def _sheets(self, names: list[str]) -> list[str]:
        sheet = self.cells.scan.sheet
        if sheet is None:
            return names
        if sheet not in names and str(sheet).isdecimal() and int(sheet) < len(names):
            return [names[int(sheet)]]
        if sheet not in names:
            hint = suggestion(sheet, names)
            raise DataError.of("no_sheet", file=self.name, sheet=sheet, hint=hint)
        return [str(sheet)]

    def open(self, mentioned: Sequence[str]) -> None:
        found = {}
        with self._opened() as book:
            sheets = self._sheets(book.sheet_names)
        for sheet in sheets:
            if len(sheets) == 1:
                # The first rows cost as much to read as all of them.
                self._sheet = sheet
                text = self._contents[0]
            else:
                text = self._load(sheet, "string", n_rows=DEEPEST_HEADER)
            head = text.head(DEEPEST_HEADER).fill_null("").rows()
            if header := find_header(head, mentioned):
                found[sheet] = header, head[header.row :]
        if not found:
            raise DataError.of("empty_file", file=self.name)
        most = max(header.matches for header, _ in found.values())
        best = [sheet for sheet, (header, _) in found.items() if header.matches == most]
        if len(best) > 1 and most == len(set(mentioned)):
            raise DataError.of("ambiguous_sheet", file=self.name, sheets=best)
        self._sheet = best[0]
        header, (self.header, *below) = found[self._sheet]
        self._first_row = header.row + 1 + rows_to_skip(below, self.cells.scan.skip_rows)

    @lazy
    def _contents(self) -> list[pl.DataFrame]:
        """As text, numbers lose digits; as numbers, text is lost. So both are read."""

        return list(mapped(lambda dtype: self._load(self._sheet, dtype), ["string", "float"], 2))

    @lazy
    def _truths(self) -> pl.DataFrame:
        """Null for text, which tells the text 1.200 from the number."""
        return self._load(self._sheet, "boolean")

    def parts(self, positions: Mapping[str, int], roles: Roles) -> Iterator[Part]:
        first = self._first_row
        text, numbers = (frame[first:] for frame in self._contents)
        has_text = (pl.all().str.strip_chars() != "").fill_null(False)
        filled = text.select(pl.any_horizontal(has_text)).to_series()
        text, numbers = text.filter(filled), numbers.filter(filled)
        numbering = filled.arg_true().to_numpy() + first + 1
        if text.height:
            at, cell = next((at, cell) for at, cell in enumerate(text.row(-1)) if cell)
            refuse_total_row(cell, (text[:, at] == cell).sum() > 1, numbering[-1], self.name)
        for name, at in positions.items():
            self.cells.kind(name, text[:, at].drop_nulls().head(500).to_list(), roles)

        def fetch(name: str, place: Place) -> Stored:
            at = positions[name]

            def truths() -> pl.Series:
                return self._truths[first:, at].filter(filled)

            try:
                return self._column(text[:, at], numbers[:, at], truths, roles, name, place)
            except DataError as error:
                return self.cells.keys_alone(name, text[:, at], roles, error)

        yield Part(text.height, fetch, numbering, 1.0)

    def _column(
        self,
        cells: pl.Series,
        stored: pl.Series,
        truths: Callable[[], pl.Series],
        roles: Roles,
        name: str,
        place: Place,
    ) -> Stored:
        if self.cells.kinds[name] != "number":
            return self.cells.column(name, cells, None, roles, place)
        # A date is a number in the file, and a date as text.
        is_number = stored.is_finite().fill_null(False)
        is_number &= cells.cast(pl.Float64, strict=False).is_not_null()
        given = self.cells.scan.decimal
        decimal = given or first_mark_needed([cells.filter(~is_number)])
        if decimal == "," and cells.str.contains(".", literal=True).any():
            is_number &= truths().is_not_null()
        if decimal == "," and not given and (cell := list_of_options([cells])):
            raise DataError.of("ambiguous_list", name=name, cell=cell)
        if is_number.sum() == cells.count() == stored.count():
            return self.cells.column(name, stored, ".", roles, place, cells)
        # With an exponent, a stored number cannot be taken for one with grouped thousands.
        exact = stored.cast(pl.String).str.replace("^([^e]*)$", "${1}e0")
        exact = exact.str.replace(".", decimal or ".", literal=True).zip_with(is_number, cells)
        if decimal is None and not cells.filter(~is_number).str.contains("[0-9][.,][0-9]").any():
            decimal = "."
        return self.cells.column(name, exact, decimal, roles, place, cells)
