"""What the cells of a file mean: numbers in their notation, missing values, and levels."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
import polars as pl

from ...basics import Array
from ...errors import DataError, message
from ..columns import Column
from ..keys import Keys, booleans, encoded_text, number_in, pooled
from ..roles import Place, Roles
from .header import tidied
from .scan import Scan

Kind = Literal["number", "code", "text", "boolean"]

# Missing among numbers, in any letter case.
_NO_NUMBER = ("", "na", "n/a", "#n/a", "n.a.", ".", "nan", "null", "<na>", "#null!")
# Among text these may be missing values or answers.
_DOUBTFUL = frozenset(["NA", "N/A", "n/a", "#N/A", ".", "NaN", "nan", "NULL", "<NA>", "#NULL!"])
_TRUTH = {"false": 0, "true": 1}
_GAPS = " \u00a0\u202f'’"
_OTHER_MARK = {".": ",", ",": "."}
# For each decimal mark: numbers whose thousands are grouped, and numbers without groups.
_GROUPED = {
    mark: rf"^[-+]?[1-9][0-9]{{0,2}}([{other}{_GAPS}][0-9]{{3}})+([{mark}][0-9]*)?$"
    for mark, other in _OTHER_MARK.items()
}
_PLAIN = {
    mark: rf"^[-+]?([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][-+]?[0-9]+)?$" for mark in ".,"
}
_SPELLINGS = {mark: re.compile(f"{_GROUPED[mark]}|{_PLAIN[mark]}") for mark in ".,"}
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,30})(\.0)?")


class Reread(Exception):
    """Later rows have changed how a column must be read, so the pass starts again."""


_one_form = functools.partial(unicodedata.normalize, "NFKC")


def _marks_that_fit(cell: str) -> str:
    cell = cell.replace("−", "-")
    return "".join([mark for mark, pattern in _SPELLINGS.items() if pattern.match(cell)])


class Cells:
    """One reading of all the files of a source. It remembers what it has decided."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.kinds: dict[str, Kind] = {}
        self._missing = [*_NO_NUMBER, *(value.casefold() for value in scan.na_values or ())]
        self._missing_numbers = [n for v in scan.na_values or () if (n := number_in(v)) == n]
        # Columns of which a number has been seen, and the spelling of each level in lower case.
        self._numeric: set[str] = set()
        self._spellings: dict[str, dict[str, str]] = {}

    def _answers(self, sample: Iterable[str]) -> list[str]:
        return [cell for raw in sample if (cell := raw.strip()).casefold() not in self._missing]

    def kind(self, name: str, sample: Sequence[str], roles: Roles) -> Kind:
        if name not in self.kinds:
            answers = self._answers(dict.fromkeys(sample))
            numbers = [cell for cell in answers if _marks_that_fit(cell)]
            codes = roles.is_key(name)
            if answers and all(cell.casefold() in _TRUTH for cell in answers):
                self.kinds[name] = "boolean"
            elif codes:
                self.kinds[name] = "code" if len(numbers) == len(answers) else "text"
            else:
                mostly = 2 * len(numbers) > len(answers) or not answers
                self.kinds[name] = "number" if mostly or roles.is_number(name) else "text"
        return self.kinds[name]

    def decimal_mark(self, cells: Iterable[str]) -> str | None:
        """The mark that most cells need, if any needs one."""
        votes = [_marks_that_fit(c.strip()) for c in dict.fromkeys(cells) if not c.isalnum()]
        dots, commas = votes.count("."), votes.count(",")
        return self.scan.decimal or (None if dots == commas == 0 else "," if commas > dots else ".")

    def column(
        self, name: str, cells: pl.Series, decimal: str | None, roles: Roles, place: Place
    ) -> Column:
        if self.kinds[name] == "text":
            return self.text(name, encoded_text(cells), place)
        if self.kinds[name] == "code":
            codes, levels = encoded_text(cells)
            return pooled(codes, [self._code(cell.strip()) for cell in levels.values])
        if self.kinds[name] == "boolean":
            return self._truths(name, encoded_text(cells))
        if cells.dtype == pl.String:
            cells = self._parsed(name, cells, decimal, roles, place)
        if cells.null_count() < len(cells):
            self._numeric.add(name)
        return self.numbers(cells.to_numpy())

    def numbers(self, values: Array) -> Array:
        if not self._missing_numbers:
            return values
        return np.where(np.isin(values, self._missing_numbers), np.nan, values)

    def _code(self, cell: str) -> str | float | None:
        """A number only if that loses nothing: 01 is not 1, and 1.10 is not 1.1."""
        number = number_in(cell)
        if cell.casefold() in self._missing or number in self._missing_numbers:
            return None
        if _WHOLE.fullmatch(cell):
            return int(cell.partition(".")[0])
        return number if repr(number) == cell else tidied(cell)

    def _reread_as_text(self, name: str) -> Reread:
        self.kinds[name] = "text"
        return Reread()

    def _truths(self, name: str, column: Keys) -> Keys:
        values = [value.strip().casefold() for value in column.levels.values]
        if not all(value in _TRUTH or value in self._missing for value in values):
            raise self._reread_as_text(name)
        return column.recoded([_TRUTH.get(v, -1) for v in values], booleans(column.codes).levels)

    def _parsed(
        self, name: str, cells: pl.Series, decimal: str | None, roles: Roles, place: Place
    ) -> pl.Series:
        plain = cells.str.replace_many([".", ","], ["?", "."]) if decimal == "," else cells
        numbers = plain.cast(pl.Float64, strict=False)
        if decimal is None:
            numbers = numbers.set(cells.str.contains(".", literal=True).fill_null(False), None)
        rows = (numbers.is_null() & cells.is_not_null()).arg_true()
        rest = cells.gather(rows).str.strip_chars().str.replace("−", "-", literal=True)
        answered = ~rest.str.to_lowercase().is_in(self._missing)
        rows, rest = rows.filter(answered), rest.filter(answered)
        if rest.is_empty():
            return numbers
        mark = decimal or self.decimal_mark(rest.head(10_000))
        if mark is None and (doubtful := rest.str.contains("^[-+]?[0-9]+[.,][0-9]{3}")).any():
            at = doubtful.arg_true()[0]
            where = place.describe(rows[at])
            raise DataError.of("ambiguous_mark", name=name, cell=rest[at], where=where)
        mark = mark or "."
        valid = rest.str.contains(f"{_GROUPED[mark]}|{_PLAIN[mark]}")
        if not valid.all():
            no_numbers = (
                name not in self._numeric and numbers.count() + valid.sum() <= (~valid).sum()
            )
            if not roles.is_number(name) and no_numbers:
                raise self._reread_as_text(name)
            at = (~valid).arg_true()[0]
            hint = "" if roles.is_number(name) else message("hint_factor")
            where = place.describe(rows[at])
            raise DataError.of(
                "text_among_numbers", name=name, cell=rest[at], where=where, hint=hint
            )
        digits = rest.str.replace_all(f"[{_OTHER_MARK[mark]}{_GAPS}]", "").str.replace(",", ".")
        return numbers.scatter(rows, digits.cast(pl.Float64))

    def text(self, name: str, column: Keys, place: Place) -> Keys:
        na_values, labels = self.scan.na_values, list[Any]()
        for code, value in enumerate(column.levels.values.tolist()):
            label = tidied(value)
            if na_values is None and label in _DOUBTFUL:
                where = place.describe(int((column.codes == code).argmax()))
                raise DataError.of("ambiguous_na", name=name, cells=[label], where=where)
            labels.append(label if label and label not in (na_values or ()) else None)
        return pooled(column.codes, self._one_spelling(name, labels), column.levels.declared)

    def _one_spelling(self, name: str, labels: list[str | None]) -> list[str | None]:
        """Merged levels take the spelling that sorts first, whatever the order of the rows."""

        def key(label: str) -> str:
            return _one_form(label) if self.scan.case == "keep" else _one_form(label).casefold()

        known = self._spellings.setdefault(name, {})
        outdated = False
        for label in sorted(filter(None, labels)):
            first = known.setdefault(key(label), label)
            if self.scan.case is None and _one_form(first) != _one_form(label):
                raise DataError.of("ambiguous_case", name=name, first=first, second=label)
            if label < first:
                known[key(label)], outdated = label, True
        if outdated:
            raise Reread
        return [label and known[key(label)] for label in labels]
