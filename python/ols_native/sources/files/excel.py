"""Excel workbooks. A sheet is read whole: it has at most a million rows."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from ...basics import lazy, mapped
from ...errors import DataError, require, suggestion
from ..columns import Column
from ..roles import Place, Roles
from .header import DEEPEST_HEADER, find_header, refuse_total_row
from .reader import Part, Reader


class Workbook(Reader):
    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        fastexcel = require("fastexcel", "files")
        try:
            yield fastexcel.read_excel(self.path)
        except fastexcel.FastExcelError as error:
            reason = str(error).partition("\n")[0]
            raise DataError.of("not_a_workbook", file=self.name, reason=reason) from None

    def _load(self, book: Any, sheet: str, dtype: str, **more: Any) -> pl.DataFrame:
        read = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype, **more)
        return pl.DataFrame(read)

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
                    text = self._load(book, sheet, "string", n_rows=DEEPEST_HEADER)
                head = text.head(DEEPEST_HEADER).fill_null("").rows()
                if header := find_header(head, mentioned):
                    found[sheet] = header, head[header.row]
        if not found:
            raise DataError.of("empty_file", file=self.name)
        most = max(header.matches for header, _ in found.values())
        best = [sheet for sheet, (header, _) in found.items() if header.matches == most]
        if len(best) > 1 and most == len(set(mentioned)):
            raise DataError.of("ambiguous_sheet", file=self.name, sheets=best)
        self._sheet = best[0]
        self._header_row, self.header = found[self._sheet][0].row, found[self._sheet][1]

    @lazy
    def _contents(self) -> list[pl.DataFrame]:
        """As text, numbers lose digits; as numbers, text is lost. So both are read."""

        def read(dtype: str) -> pl.DataFrame:
            with self._opened() as book:
                return self._load(book, self._sheet, dtype)

        return list(mapped(read, ["string", "float"], 2))

    def parts(self, positions: Mapping[str, int], roles: Roles) -> Iterator[Part]:
        first = self._header_row + 1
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

        def fetch(name: str, place: Place) -> Column:
            at = positions[name]
            return self._column(text[:, at], numbers[:, at], roles, name, place)

        yield Part(text.height, fetch, numbering, 1.0)

    def _column(
        self, cells: pl.Series, stored: pl.Series, roles: Roles, name: str, place: Place
    ) -> Column:
        # A date is a number in the file, and a date as text.
        is_number = stored.is_finite().fill_null(False)
        is_number &= cells.cast(pl.Float64, strict=False).is_not_null()
        all_numbers = is_number.sum() == cells.count() == stored.count()
        if self.cells.kinds[name] == "number" and all_numbers:
            return self.cells.column(name, stored, ".", roles, place)
        decimal = self.cells.decimal_mark(cells.filter(~is_number).drop_nulls().head(1000))
        if self.cells.kinds[name] == "number":
            # With an exponent, a stored number cannot be taken for one with grouped thousands.
            exact = stored.cast(pl.String).str.replace("^([^e]*)$", "${1}e0")
            cells = exact.str.replace(".", decimal or ".", literal=True).zip_with(is_number, cells)
        return self.cells.column(name, cells, decimal, roles, place)
