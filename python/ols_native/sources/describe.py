"""What each column of a source holds, found in one pass with little memory."""

from typing import Any, NamedTuple

import numpy as np

from ..errors import DataError, quoted
from ..table import Table
from .keys import Keys
from .levels import Levels, merge_levels
from .roles import Chunk, Roles
from .source import Source

# Counting more levels than this would take memory that grows with the rows.
_MOST_LEVELS = 10_000
_EXAMPLES = 4


class _Contents(NamedTuple):
    missing: int = 0
    levels: Levels | None = None
    low: float = np.nan
    high: float = np.nan
    problem: str = ""


def _contents(chunk: Chunk, name: str) -> _Contents:
    try:
        column = chunk.column(name)
    except DataError as error:
        return _Contents(problem=error.message)
    if isinstance(column, Keys):
        return _Contents(int(np.count_nonzero(column.codes < 0)), column.compacted().levels)
    low, high = (
        float(pick.reduce(column)) if len(column) else np.nan for pick in (np.fmin, np.fmax)
    )
    return _Contents(int(np.isnan(column).sum()), None, low, high)


def _added(a: _Contents, b: _Contents) -> _Contents:
    levels = b.levels if a.levels is None else a.levels
    if a.levels is not None and b.levels is not None and len(a.levels) <= _MOST_LEVELS:
        levels = merge_levels([a.levels, b.levels])[0]
    low, high = np.fmin(a.low, b.low), np.fmax(a.high, b.high)
    return _Contents(a.missing + b.missing, levels, low, high, a.problem or b.problem)


def _row(name: str, contents: _Contents) -> tuple[Any, ...]:
    if contents.problem:
        return name, "unusable", np.nan, np.nan, ""
    if contents.levels is None:
        return name, "number", np.nan, contents.missing, f"{contents.low:g} to {contents.high:g}"
    count, labels = len(contents.levels), contents.levels.labels()
    shown = [
        quoted(labels[code][:20]) for code in contents.levels.in_order(range(count))[:_EXAMPLES]
    ]
    kind = "category" if count <= _MOST_LEVELS else "text"
    levels = count if count <= _MOST_LEVELS else np.nan
    return name, kind, levels, contents.missing, ", ".join(shown + ["..."] * (count > _EXAMPLES))


def inventory(source: Source) -> Table:
    repeated = source.repeated()
    names = [name for name in source.others([]) if name not in repeated]
    source.require(names)
    rows, contents = source.map_reduce(
        Roles((name, "term") for name in names),
        lambda chunk: (chunk.rows, [_contents(chunk, name) for name in names]),
        lambda a, b: (a[0] + b[0], list(map(_added, a[1], b[1]))),
    )
    names += repeated
    contents += [_Contents(problem=problem) for problem in repeated.values()]
    return Table.of_rows(
        ["column", "kind", "levels", "missing", "values"],
        list(map(_row, names, contents)),
        title=f"{rows:,} rows",
        notes=[each.problem for each in contents if each.problem],
    )
