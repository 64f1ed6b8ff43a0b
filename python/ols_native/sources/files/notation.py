"""How a file writes its numbers: decimal marks, and groups of thousands."""

import re
from collections.abc import Iterable

import polars as pl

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
NUMBERS = {mark: f"{_GROUPED[mark]}|{_PLAIN[mark]}" for mark in ".,"}
_SPELLINGS = {mark: re.compile(pattern) for mark, pattern in NUMBERS.items()}
# Numbers that can be spelt again from their value.
SHORTEST = r"^(?:-?(?:0|[1-9][0-9]{0,14})(?:\.0|\.[0-9]*[1-9])?)$"
# The most options that a question with several answers is taken to have.
_MOST_OPTIONS = 20


def marks_that_fit(cell: str) -> str:
    cell = cell.replace("−", "-")
    return "".join([mark for mark, pattern in _SPELLINGS.items() if pattern.match(cell)])


def mark_needed(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells need, if any needs one."""
    votes = [marks_that_fit(cell.strip()) for cell in dict.fromkeys(cells) if not cell.isalnum()]
    dots, commas = votes.count("."), votes.count(",")
    return None if dots == commas == 0 else "," if commas > dots else "."


def first_mark_needed(parts: Iterable[pl.Series]) -> str | None:
    for cells in parts:
        cells = cells.str.strip_chars().str.replace("−", "-", literal=True)
        telling = cells.str.contains(NUMBERS["."]) != cells.str.contains(NUMBERS[","])
        if mark := mark_needed(cells.filter(telling).head(1000)):
            return mark
    return None


def values_of(cells: pl.Series, mark: str) -> pl.Series:
    digits = cells.str.replace_all(f"[{_OTHER_MARK[mark]}{_GAPS}]", "").str.replace(",", ".")
    return digits.cast(pl.Float64)


def list_of_options(parts: Iterable[pl.Series]) -> str | None:
    """A cell such as 1,3, if all of a column could be answers to "select all that apply"."""
    lists: set[tuple[int, ...]] = set()
    count, alone = 0, set[str]()
    for cells in parts:
        with_comma = cells.filter(cells.str.contains(",", literal=True)).str.strip_chars()
        if not with_comma.str.contains("^1?[0-9](,(1?[0-9]|20))+$").all():
            return None
        lists.update(tuple(map(int, cell.split(","))) for cell in with_comma.unique())
        count += len(with_comma)
        alone.update(cells.filter(cells.str.len_bytes() <= 2).unique())
        if any(max(each) > _MOST_OPTIONS or len(set(each)) < len(each) for each in lists):
            return None
    # Halves are decimals. Among many other decimals, some would repeat a digit, as in 2,2.
    are_halves = {each[-1] for each in lists} <= {5}
    are_options = {str(option) for each in lists for option in each} <= alone
    in_order = all(each[0] and list(each) == sorted(each) for each in lists)
    if are_halves or not (are_options or in_order or count >= 50):
        return None
    return ",".join(map(str, min(lists)))
