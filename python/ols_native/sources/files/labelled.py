"""SPSS, Stata and SAS files. A column whose values all have labels is a category."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ...errors import DataError, message, require
from ..columns import Column, read_column
from ..keys import Keys, Levels, encoded
from ..roles import Place, Roles
from .cells import Reread
from .reader import Part, Reader

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
# Each part is found by skipping from the start of the file, so parts are large.
PART_VALUES = 1 << 23
_TRANSPORT_RECORD = 80
_NO_ANSWER = re.compile(
    r"do(n.?t| not) know|refused|no answer|not (applicable|answered|asked|stated)|inapplicable"
    r"|missing|^(na|n/a|dk|iap|unknown)$",
    re.IGNORECASE,
)


class Labelled(Reader):
    def _read(self, **options: Any) -> Any:
        pyreadstat = require("pyreadstat", "files")
        encoding = self.cells.scan.encoding
        read = getattr(pyreadstat, READERS[self.path.suffix.lower()])
        try:
            # These formats state their own encoding, which only an explicit option overrides.
            given = None if encoding == "utf-8-sig" else encoding
            return read(str(self.path), encoding=given, output_format="dict", **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise DataError.of("not_readable", file=self.name, reason=str(error)) from None

    def open(self, mentioned: Sequence[str]) -> None:
        if self.path.suffix.lower() == ".xpt" and self.path.stat().st_size % _TRANSPORT_RECORD:
            raise DataError.of("partial_record", file=self.name)
        self._about = self._read(metadataonly=True)[1]
        self.header = self._about.column_names

    def parts(self, positions: Mapping[str, int], roles: Roles) -> Iterator[Part]:
        stored = {name: self.header[at] for name, at in positions.items()}
        step, first, total = PART_VALUES // len(stored), 0, self._about.number_rows
        while True:
            columns, _ = self._read(
                usecols=list({*stored.values()}), row_offset=first, row_limit=step
            )
            # As lists of Python objects they take four times the memory.
            columns = {name: pl.Series(columns.pop(name), strict=False) for name in list(columns)}
            rows = len(next(iter(columns.values())))
            fetch = functools.partial(self._fetch, columns, stored, roles)
            yield Part(rows, fetch, first + 1, (first + rows) / total if total else 0)
            first += rows
            if rows < step or first == total:
                break
        if total and first < total:
            raise DataError.of("rows_lost", file=self.name, rows=first, total=total)

    def _fetch(
        self,
        columns: Mapping[str, Any],
        stored: Mapping[str, str],
        roles: Roles,
        name: str,
        place: Place,
    ) -> Column:
        column = read_column(columns[stored[name]], name)
        titles = self._about.variable_value_labels.get(stored[name])
        if isinstance(column, Keys):
            return _titled(self.cells.text(name, column, place), titles)
        values = self.cells.numbers(column)
        if not titles:
            return values
        na_values = self.cells.scan.na_values
        if absent := [code for code, title in titles.items() if title.strip() in (na_values or ())]:
            values = np.where(np.isin(values, absent), np.nan, values)
        categories, kinds = encoded(values), self.cells.kinds
        if roles.is_key(name):
            return _titled(categories, titles)
        present = categories.levels.values.tolist()
        unlabelled = [value for value in present if value not in titles]
        is_number = bool(unlabelled) or kinds.get(name) == "number"
        doubtful = [
            titles[value].strip() for value in present if _NO_ANSWER.search(titles.get(value, ""))
        ]
        if doubtful and na_values is None:
            self.notes[name] = message("codes_for_no_answer", name=name, labels=doubtful)
            if is_number or roles.is_number(name):
                raise DataError(self.notes[name])
        if not is_number:
            kinds[name] = "text"
            return _titled(categories, titles)
        if 0 < 2 * len(unlabelled) < len(present):
            self.notes[name] = message(
                "partly_labelled", name=name, codes=np.sort(unlabelled).tolist()
            )
        was_category, kinds[name] = kinds.get(name) == "text", "number"
        if was_category:
            raise Reread
        return values


def _titled(column: Keys, titles: Mapping[Any, str] | None) -> Keys:
    return Keys(column.codes, Levels(column.levels.values, column.levels.declared, titles))
