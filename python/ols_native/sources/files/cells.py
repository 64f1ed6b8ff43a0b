"""What the cells of a file mean: numbers, missing values, and levels."""

import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import polars as pl

from ...errors import DataError, message
from ..keys import Keys, booleans, encoded_text, pooled
from ..missing import KEEP_OTHERS, without
from ..roles import Place, Roles
from ..spelling import number_in
from ..stored import Readings, Stored
from .header import tidied
from .notation import NUMBERS, SHORTEST, marks_that_fit, values_of
from .scan import Scan

Kind = Literal["number", "code", "text", "boolean"]

# Missing among numbers, in any letter case.
_NO_NUMBER = ("", "na", "n/a", "#n/a", "n.a.", ".", "nan", "null", "<na>", "#null!")
# Among text these may be missing values or answers.
_DOUBTFUL = frozenset(["NA", "N/A", "n/a", "#N/A", ".", "NaN", "nan", "NULL", "<NA>", "#NULL!"])
_TRUTH = {"false": 0, "true": 1}
_WHOLE = re.compile(r"(0|-?[1-9][0-9]*)(\.0)?")
# Text in these first rows may belong to the header.
_UNDER_THE_HEADER = 3


class Reread(Exception):
    """Later rows have changed how a column must be read, so the pass starts again."""


class UnknownMark(DataError):
    """The rest of the file may yet show which mark is the decimal one."""


_one_form = functools.partial(unicodedata.normalize, "NFKC")


def _code(cell: str, blanks: Sequence[str]) -> str | float | None:
    """A number only if that loses nothing: 01 is not 1, and 1.10 is not 1.1."""
    if cell.casefold() in blanks:
        return None
    if len(cell) < 100 and _WHOLE.fullmatch(cell):
        return int(cell.partition(".")[0])
    return number if repr(number := number_in(cell)) == cell else tidied(cell)


def _codes(cells: pl.Series, blanks: Sequence[str]) -> Keys:
    codes, levels = encoded_text(cells)
    return pooled(codes, [_code(cell.strip(), blanks) for cell in levels.values])


class Cells:
    """One reading of all the files of a source. It remembers what it has decided."""

    def __init__(self, scan: Scan) -> None:
        self.scan, self.missing = scan, scan.na_values
        self.kinds: dict[str, Kind] = {}
        # Each file's value labels, for each column that holds numbers.
        self.titles: dict[str, dict[str, Any]] = {}
        # Columns of which a number has been seen, and the spelling of each level in lower case.
        self._numeric: set[str] = set()
        self._spellings: dict[str, dict[str, str]] = {}

    def match_codes(self, positions: Mapping[str, int], named: Mapping[str, int]) -> None:
        """The model and na_values may spell a column's name differently."""
        given = self.scan.na_values
        pairs = (
            (n, codes)
            for other, codes in given.by_column
            for n in positions
            if positions[n] == named[other]
        )
        self.missing = given._replace(by_column=tuple(pairs))

    def _blanks(self, name: str) -> list[str]:
        return [*_NO_NUMBER, *(code.casefold() for code in self.missing.of(name))]

    def kind(self, name: str, sample: Sequence[str], roles: Roles) -> Kind:
        if name not in self.kinds:
            blanks, cells = self._blanks(name), map(str.strip, dict.fromkeys(sample))
            answers = [cell for cell in cells if cell.casefold() not in blanks]
            numbers = [cell for cell in answers if marks_that_fit(cell)]
            if answers and all(cell.casefold() in _TRUTH for cell in answers):
                self.kinds[name] = "boolean"
            elif roles.is_key(name):
                self.kinds[name] = "code" if len(numbers) == len(answers) else "text"
            else:
                mostly = 2 * len(numbers) > len(answers) or not answers
                self.kinds[name] = "number" if mostly or roles.is_number(name) else "text"
        return self.kinds[name]

    def column(
        self,
        name: str,
        cells: pl.Series,
        decimal: str | None,
        roles: Roles,
        place: Place,
        spelt: pl.Series | None = None,
    ) -> Stored:
        """`spelt` is the text that keys are made of, if `cells` are not that."""
        if self.kinds[name] == "text":
            return self.text(name, encoded_text(cells), place)
        if self.kinds[name] == "boolean":
            return self._truths(name, encoded_text(cells))
        spelt = cells if spelt is None else spelt
        keys = functools.partial(_codes, spelt, self._blanks(name))
        if self.kinds[name] == "code":
            return without(keys(), self.missing.of(name))
        numbers = (
            cells if cells.dtype != pl.String else self._parsed(name, cells, decimal, roles, place)
        )
        if numbers.null_count() < len(numbers):
            self._numeric.add(name)
        column: Stored = numbers.to_numpy()
        if (
            roles.needs_spelling(name)
            and not spelt.filter(numbers.is_not_null()).str.contains(SHORTEST).all()
        ):
            column = Readings(len(cells), numbers.to_numpy(), keys)
        return without(column, self.missing.of(name))

    def keys_alone(self, name: str, cells: pl.Series, roles: Roles, error: DataError) -> Stored:
        """Cells that are not all numbers may still serve a role as keys."""
        if self.kinds[name] != "number" or not roles.needs_spelling(name):
            raise DataError(error.message) from None
        keys = functools.partial(_codes, cells, self._blanks(name))
        return without(Readings(len(cells), error.message, keys), self.missing.of(name))

    def _reread_as_text(self, name: str) -> Reread:
        self.kinds[name] = "text"
        return Reread()

    def _truths(self, name: str, column: Keys) -> Keys:
        values, blanks = [v.strip().casefold() for v in column.levels.values], self._blanks(name)
        if not all(value in _TRUTH or value in blanks for value in values):
            raise self._reread_as_text(name)
        codes = [-1 if value in blanks else _TRUTH[value] for value in values]
        return column.recoded(codes, booleans(column.codes).levels)

    def _parsed(
        self, name: str, cells: pl.Series, decimal: str | None, roles: Roles, place: Place
    ) -> pl.Series:
        plain = cells.str.replace_many([".", ","], ["?", "."]) if decimal == "," else cells
        numbers = plain.cast(pl.Float64, strict=False)
        if decimal is None:
            numbers = numbers.set(cells.str.contains(".", literal=True).fill_null(False), None)
        rows = (numbers.is_null() & cells.is_not_null()).arg_true()
        rest = cells.gather(rows).str.strip_chars().str.replace("−", "-", literal=True)
        answered = ~rest.str.to_lowercase().is_in(self._blanks(name))
        rows, rest = rows.filter(answered), rest.filter(answered)
        if rest.is_empty():
            return numbers
        if decimal is None:
            marked = rest.str.contains("|".join(NUMBERS.values())) & rest.str.contains("[.,]")
            if marked.any():
                # A dot alone may have been taken for a decimal point until a comma appeared.
                at = (
                    marked.cast(pl.Int8) * (1 + rest.str.contains(",").cast(pl.Int8))
                ).arg_max() or 0
                where = place.describe(rows[at])
                raise UnknownMark.of("ambiguous_mark", name=name, cell=rest[at], where=where)
        valid = rest.str.contains(NUMBERS[decimal or "."])
        if not valid.all():
            no_numbers = (
                name not in self._numeric and numbers.count() + valid.sum() <= (~valid).sum()
            )
            if not roles.is_number(name) and no_numbers:
                raise self._reread_as_text(name)
            at = (~valid).arg_true()[0]
            hint = "" if roles.is_number(name) else message("hint_factor")
            if place.first + rows[at] < _UNDER_THE_HEADER:
                hint = message(
                    "hint_skip_rows", count=self.scan.skip_rows + rows[at] + 1, more=hint
                )
            where = place.describe(rows[at])
            raise DataError.of(
                "text_among_numbers", name=name, cell=rest[at], where=where, hint=hint
            )
        return numbers.scatter(rows, values_of(rest, decimal or "."))

    def text(self, name: str, column: Keys, place: Place | None) -> Keys:
        """Without `place`, the format has missing values of its own, and "NA" is an answer."""
        codes, labels = self.missing.of(name), list[Any]()
        for code, value in enumerate(column.levels.values.tolist()):
            label = tidied(value)
            if place and label in _DOUBTFUL and label not in codes and KEEP_OTHERS not in codes:
                where = place.describe(int((column.codes == code).argmax()))
                raise DataError.of(
                    "ambiguous_na", name=name, cells=[*codes, label], cell=label, where=where
                )
            labels.append(label if label and label not in codes else None)
        return pooled(column.codes, self._one_spelling(name, labels), column.levels.declared)

    def _one_spelling(self, name: str, labels: list[str | None]) -> list[str | None]:
        """Merged levels take the spelling that sorts first, whatever the order of the rows."""

        def key(label: str) -> str:
            label = _one_form(label)
            return (
                label if self.scan.case == "keep" else (label.rstrip(".,;:!… ") or label).casefold()
            )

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
