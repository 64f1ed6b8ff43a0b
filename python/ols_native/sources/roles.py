"""What a column is for, and the one place where stored values take on that role."""

import copy
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..basics import Array, Memo, T, mapped
from ..errors import DataError
from .keys import Keys, looked_up
from .spelling import objects
from .stored import Column, Stored, as_keys, as_term

# A key names a level, cluster or stratum. A term is a number or a key, as its stored type says,
# and a filter is compared with the values that a subset asks for, as a range is with its ends.
Role = Literal["number", "weight", "key", "term", "filter", "range"]

# Seconds for one column.
_WORTH_THREADS = 0.003


class Roles:
    """The columns that a pass reads. A source that must interpret text asks what each is for."""

    def __init__(self, uses: Iterable[tuple[str, Role]] = ()) -> None:
        self._roles: dict[str, set[Role]] = {}
        for name, role in uses:
            self._roles.setdefault(name, set()).add(role)
        self.columns = tuple(self._roles)

    def is_number(self, name: str) -> bool:
        return not self._roles.get(name, set()).isdisjoint(("number", "weight", "range"))

    def is_key(self, name: str) -> bool:
        return self._roles.get(name, set()) - {"filter"} == {"key"}

    def needs_spelling(self, name: str) -> bool:
        """Whether 1.1 and 1.10 may have to be told apart."""
        return not self._roles.get(name, set()).isdisjoint(("key", "filter"))


class Place(NamedTuple):
    """Where a chunk lies, for masks and for messages."""

    first: int = 0
    # The number by which the user knows its first row, or each row.
    numbering: int | Array = 0
    suffix: str = " (counting from 0)"

    def number(self, row: int) -> int:
        return int(self.numbering + row if isinstance(self.numbering, int) else self.numbering[row])

    def describe(self, row: int) -> str:
        return f"row {self.number(row):,}{self.suffix}"


class Chunk(Memo):
    """Some rows of a table. Each column is converted when first asked for."""

    # Whether its numbers were read from text.
    is_spelt = False

    def __init__(self, rows: int, fetch: Callable[[str], Stored], place: Place = Place()) -> None:
        super().__init__()
        self.rows = rows
        self.place = place
        self._fetch = fetch

    def with_column(self, name: str, compute: Callable[["Chunk"], Array]) -> "Chunk":
        """It shares with this chunk what either works out, so the name must say what it holds."""
        chunk = copy.copy(self)
        chunk._fetch = lambda wanted: compute(self) if wanted == name else self._fetch(wanted)
        return chunk

    def stored(self, name: str) -> Stored:
        return self.remembered(name, lambda: self._fetch(name))

    def column(self, name: str) -> Column:
        """As a term: numbers or keys, whichever its stored type says."""
        return as_term(self.stored(name))

    def each(self, names: Sequence[str], work: Callable[[str], T], threads: int) -> list[T]:
        """Once a column proves slow, does the rest in threads: encoding text releases the GIL."""
        results: list[T] = []
        for name in names:
            start = time.perf_counter()
            results.append(work(name))
            if time.perf_counter() - start > _WORTH_THREADS:
                return [*results, *mapped(work, names[len(results) :], threads)]
        return results

    def load(self, names: Iterable[str], threads: int) -> None:
        self.each([name for name in names if name not in self._known], self.stored, threads)

    def keys(self, name: str) -> Keys:
        column = self.stored(name)
        if isinstance(column, Keys):
            return column
        return self.remembered(("keys", name), lambda: as_keys(column, name))

    def numbers(self, name: str) -> Array:
        column = self.column(name)
        if not isinstance(column, Keys):
            return column
        return self.remembered(("numbers", name), lambda: self._as_numbers(column, name))

    def equals(self, name: str, text: str | None) -> Array:
        """1 where the column has that level, 0 where it has another, and NaN where it has none."""
        codes, levels = self.keys(name)
        same = np.arange(len(levels)) == levels.find(objects([text]))
        return looked_up(np.append(same, np.nan), codes)

    def _as_numbers(self, column: Keys, name: str) -> Array:
        values, table = column.levels.values, np.append(column.levels.amounts, np.nan)
        if np.isnan(table[:-1]).any():
            bad = looked_up(np.append(np.isnan(table[:-1]), False), column.codes)
            if bad.any():
                row = int(bad.argmax())
                value, where = values[column.codes[row]], self.place.describe(row)
                raise DataError.of("not_a_number", name=name, value=value, where=where)
        return looked_up(table, column.codes)
