"""Which row of a file names the columns, and which column a name means."""

import contextlib
import csv
import itertools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ...errors import DataError, message, suggestion

SEPARATORS = ",\t;|"
# The header must be among this many first rows.
DEEPEST_HEADER = 200
# StringIO would first copy all the text, of which few lines are needed.
_LINE = re.compile(r"[^\r\n]+(\r\n?|\n)?|\r\n?|\n")

Record = Sequence[str]


def tidied(text: str) -> str:
    """With one spelling for accents, and single spaces only between words."""
    return " ".join(unicodedata.normalize("NFC", text.replace("\ufeff", "")).split())


def _key(name: str) -> str:
    if name.isascii():
        return " ".join(name.lower().split())
    return unicodedata.normalize("NFKC", tidied(name)).casefold()


def positions_of(names: Sequence[str], header: Record, file: str) -> dict[str, int]:
    """A name's own spelling wins; otherwise letter case and stray spaces do not count."""
    by_key: dict[str, list[int]] = {}
    for at, cell in enumerate(header):
        by_key.setdefault(_key(cell), []).append(at)
    positions = {}
    for name in names:
        found = by_key.get(_key(name), [])
        found = [at for at in found if tidied(header[at]) == tidied(name)] or found
        if not found:
            offered = [tidied(cell) for cell in header if cell.strip()]
            hint = message("hint_one_column") if len(header) == 1 else suggestion(name, offered)
            raise DataError.of("no_column_in_file", name=name, file=file, hint=hint)
        if len(found) > 1:
            cells = [header[at] for at in found]
            raise DataError.of("ambiguous_column", file=file, name=name, cells=cells)
        positions[name] = found[0]
    return positions


class Header(NamedTuple):
    """Ordered so that the likeliest header is the largest."""

    matches: int
    fills_its_row: bool
    earliness: int

    @property
    def row(self) -> int:
        return -self.earliness


def find_header(records: Sequence[Record], mentioned: Sequence[str]) -> Header | None:
    """The row that holds most of the model's columns, or else the first that is full."""
    wanted = set(map(_key, mentioned))
    keys = [[_key(cell) for cell in record] for record in records[:DEEPEST_HEADER]]
    filled = sorted(count for row in keys if (count := sum(map(bool, row))))
    if not filled:
        return None
    usual = filled[3 * len(filled) // 4]
    return max(
        # An index column often has no name.
        Header(
            len(wanted.intersection(row)), sum(map(bool, row[1:])) + 1 + (usual > 4) >= usual, -at
        )
        for at, row in enumerate(keys)
        if any(row)
    )


def rows_to_skip(below: Sequence[Record], asked: int) -> int:
    """Qualtrics ends its header with a row of import identifiers, under one of questions."""
    marked = (
        at + 1 for at, row in enumerate(below[:2]) if row and row[0].startswith('{"ImportId"')
    )
    return max(asked, next(marked, 0))


def refuse_total_row(first_cell: str, earlier_too: bool, number: int, file: str) -> None:
    """For the last row. A word that earlier rows have too is an answer."""
    if (
        _key(first_cell).rstrip(":") in ("total", "totals", "grand total", "sum")
        and not earlier_too
    ):
        raise DataError.of("total_row", row=number, file=file, cell=first_cell)


def records_of(text: str, separator: str, most: int) -> list[list[str]]:
    records: list[list[str]] = []
    lines = (match[0] for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    # Reading the rows reports the error, if this separator is the right one.
    with contextlib.suppress(csv.Error):
        records.extend(itertools.islice(reader, most))
    return records


def find_layout(text: str, mentioned: Sequence[str], separators: str) -> tuple[str, int] | None:
    """The separator and the header's row, from the start of a text file."""
    options = []
    # All the separators that do not occur would give the same single column.
    absent = [separator for separator in separators if separator not in text]
    for preference, separator in enumerate(separators):
        if separator in absent[1:]:
            continue
        records = records_of(text, separator, DEEPEST_HEADER)
        if header := find_header(records, mentioned):
            width = len(records[header.row])
            below = [len(record) == width for record in records[header.row + 1 :] if any(record)]
            regular = sum(below) / len(below) if below else 1
            is_table = width > 1 and regular > 0.5
            merit = header.matches, is_table, round(regular, 1), -header.row, width
            options.append((merit, -preference, separator, header.row))
    return max(options)[2:] if options else None
