"""SPSS, Stata and SAS files. A column whose values all have labels is a category."""

import codecs
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from ...basics import Array
from ...errors import DataError, Option, message, require
from ..columns import read_column
from ..keys import Keys, pooled
from ..levels import Levels, Titles, merged_titles
from ..roles import Place, Roles
from ..stored import Readings, Stored, as_keys
from .cells import Reread
from .reader import Part, Reader

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
    ".ssp": "read_xport",
}
# Each part is found by skipping from the start of the file, so parts are large.
PART_VALUES = 1 << 23
_TRANSPORT_RECORD = 80
_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(ER|V8)  HEADER RECORD!{7}")


def _titled(column: Keys, titles: Titles | None) -> Keys:
    return Keys(column.codes, Levels(column.levels.values, column.levels.declared, titles))


def _titled_numbers(values: Array, name: str, titles: Titles) -> Keys:
    return _titled(as_keys(values, name), titles)


class Labelled(Reader):
    options = ("encoding",)

    def _read(self, **options: Any) -> Any:
        pyreadstat = require("pyreadstat", "files")
        if self._encoding:
            options["encoding"] = self._encoding
        try:
            return getattr(pyreadstat, self._function)(
                str(self.path), output_format="dict", **options
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise DataError.of("not_readable", file=self.name, reason=str(error)) from None

    def open(self, mentioned: Sequence[str]) -> None:
        self._function, given = READERS[self.path.suffix.lower()], self.cells.scan.encoding
        # Most formats state their encoding, which only an explicit option overrides.
        self._encoding = None if given == "utf-8-sig" else codecs.lookup(given).name
        if self._function == "read_por" and self._encoding:
            raise DataError.of("option_unused", option=Option("encoding"), file=self.path.name)
        if self._function == "read_xport":
            self._check_transport_file()
            # This one does not. Latin-1 passes every byte, so text that is not used stops nothing.
            self._encoding = "iso8859-1"
        self._about = self._read(metadataonly=True)[1]
        self.header = self._about.column_names

    def _check_transport_file(self) -> None:
        if self.path.stat().st_size % _TRANSPORT_RECORD:
            raise DataError.of("partial_record", file=self.name)
        with self.path.open("rb") as file:
            blocks = iter(lambda: file.read(_TRANSPORT_RECORD << 16), b"")
            if (members := sum(len(_MEMBER.findall(block)) for block in blocks)) > 1:
                raise DataError.of("several_members", file=self.name, count=members)

    def _columns(self, names: list[str], **rows: int) -> dict[str, Any]:
        """Only the range of the rows, for a column that has a date beyond Python's."""
        try:
            columns, _ = self._read(usecols=names, **rows)
        except (OverflowError, ValueError) as error:
            if isinstance(error, DataError):
                raise
            if len(names) > 1:
                return {name: self._columns([name], **rows)[name] for name in names}
            raw = self._read(usecols=names, disable_datetime_conversion=True, **rows)[0]
            return {names[0]: range(len(raw[names[0]]))}
        # As lists of Python objects they take four times the memory.
        return {name: pl.Series(columns.pop(name), strict=False) for name in list(columns)}

    def parts(self, positions: Mapping[str, int], roles: Roles) -> Iterator[Part]:
        stored = {name: self.header[at] for name, at in positions.items()}
        step, first, total = PART_VALUES // len(stored), 0, self._about.number_rows
        while True:
            columns = self._columns(list({*stored.values()}), row_offset=first, row_limit=step)
            rows = len(next(iter(columns.values())))
            fetch = functools.partial(self._fetch, columns, stored, roles)
            yield Part(rows, fetch, first + 1, (first + rows) / total if total else 0)
            first += rows
            if rows < step or first == total:
                break
        if total and first < total:
            raise DataError.of("rows_lost", file=self.name, rows=first, total=total)

    def _decoded(self, column: Keys) -> Keys:
        encoding = self.cells.scan.encoding
        try:
            texts = [text.encode("latin-1").decode(encoding) for text in column.levels.values]
        except UnicodeError:
            name = encoding.removesuffix("-sig")
            raise DataError.of("wrong_encoding", file=self.name, encoding=name) from None
        return pooled(column.codes, texts)

    def _fetch(
        self,
        columns: Mapping[str, Any],
        stored: Mapping[str, str],
        roles: Roles,
        name: str,
        place: Place,
    ) -> Stored:
        if isinstance(series := columns[stored[name]], range):
            raise DataError.of("impossible_date", name=name, file=self.name)
        if (
            series.dtype == pl.Float64
            and self._about.readstat_variable_types[stored[name]] == "float"
        ):
            series = series.cast(pl.Float32)
        column, titles = (
            read_column(series, name),
            self._about.variable_value_labels.get(stored[name]),
        )
        if isinstance(column, Keys):
            column = self._decoded(column) if self._function == "read_xport" else column
            column = as_keys(self.cells.missing.removed(_titled(column, titles), name), name)
            return _titled(self.cells.text(name, column, place), titles)
        self._require_compatible(name, titles or {})
        if not titles or isinstance(column, Readings):
            return self.cells.missing.removed(column, name)
        column = Readings(
            len(column), column, functools.partial(_titled_numbers, column, name, titles), titles
        )
        return self._by_labels(self.cells.missing.removed(column, name), titles, roles, name)

    def _require_compatible(self, name: str, titles: Titles) -> None:
        """Files may number their labels differently, as long as none of them is without labels."""
        seen = self.cells.titles.setdefault(name, {})
        if not any(titles == other for other in seen.values()):
            seen[self.name] = titles
            if not all(seen.values()) and merged_titles(seen.values()) is None:
                raise DataError.of("labels_differ", name=name)

    def _by_labels(self, column: Stored, titles: Titles, roles: Roles, name: str) -> Stored:
        """A category if all the values in all the chunks have labels."""
        categories, kinds = as_keys(column, name), self.cells.kinds
        present = categories.levels.values.tolist()
        unlabelled = [value for value in present if value not in titles]
        if roles.is_key(name):
            return categories
        if not unlabelled and kinds.get(name) != "number":
            kinds[name] = "text"
            return categories
        if 0 < 2 * len(unlabelled) < len(present):
            self.notes[name] = message("partly_labelled", name=name, codes=sorted(unlabelled))
        was_category, kinds[name] = kinds.get(name) == "text", "number"
        if was_category:
            raise Reread
        return column
