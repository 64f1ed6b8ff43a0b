"""What every source offers: chunks of rows, and a fold over them."""

import functools
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..basics import Array, T, mapped
from ..errors import DataError, quoted, suggestion
from .categories import Categories, encoded, looked_up, number_in
from .columns import Column

# Seconds for one column.
_WORTH_THREADS = 0.003


class Needs(NamedTuple):
    """The columns that a pass reads, and those whose use settles what they must hold."""

    columns: tuple[str, ...]
    numeric: frozenset[str] = frozenset()
    categorical: frozenset[str] = frozenset()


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


class Chunk:
    """Some rows of a table. Each column is converted when first asked for."""

    def __init__(
        self,
        rows: int,
        fetch: Callable[[str], Column],
        place: Place = Place(),  # noqa: B008
    ) -> None:
        self.rows = rows
        self.place = place
        self._fetch = fetch
        # What has been worked out from the columns alone.
        self._known: dict[object, Any] = {}

    def remembered(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        value: T = self._known[key]
        return value

    def column(self, name: str) -> Column:
        return self.remembered(name, lambda: self._fetch(name))

    def each(self, names: Sequence[str], work: Callable[[str], T], threads: int) -> list[T]:
        """Once a column proves slow, does the rest in threads: encoding text releases the GIL."""
        results: list[T] = []
        for name in names:
            start = time.perf_counter()
            results.append(work(name))
            if time.perf_counter() - start > _WORTH_THREADS:
                return [*results, *mapped(work, names[len(results) :], threads)]
        return results

    def load(self, names: Collection[str], threads: int) -> None:
        self.each([name for name in names if name not in self._known], self.column, threads)

    def categories(self, name: str) -> Categories:
        column = self.column(name)
        if isinstance(column, Categories):
            return column
        return self.remembered(("categories", name), lambda: encoded(column))

    def numbers(self, name: str) -> Array:
        column = self.column(name)
        if not isinstance(column, Categories):
            return column
        return self.remembered(("numbers", name), lambda: self._as_numbers(column, name))

    def _as_numbers(self, column: Categories, name: str) -> Array:
        values = column.levels.values.tolist()
        table = np.array([*map(number_in, values), np.nan])
        if np.isnan(table[:-1]).any():
            bad = looked_up(np.append(np.isnan(table[:-1]), False), column.codes)
            if bad.any():
                row = int(bad.argmax())
                raise DataError(
                    f"Column {quoted(name)} must hold numbers here, but has "
                    f"{quoted(values[column.codes[row]])} in {self.place.describe(row)}. "
                    "Recode it as numbers, or choose another column."
                )
        return looked_up(table, column.codes)


class Source:
    # Whether it is one chunk, held in memory.
    in_memory = False
    # Whether its rows stay on other machines.
    remote = False
    # Whether it can be read only once.
    one_shot = False
    # Whether its rows cannot change unnoticed.
    guarded = False
    # Whether the same rows always come in the same chunks.
    repeatable = True

    def names(self) -> Sequence[str]:
        raise NotImplementedError

    def chunks(self, needs: Needs) -> Iterator[Chunk]:
        """At least one chunk, in the order of the rows."""
        raise NotImplementedError

    def others(self, mentioned: Sequence[str]) -> list[str]:
        """The columns apart from those mentioned, which must all exist."""
        self.require(mentioned)
        excluded = set(mentioned)
        return [name for name in self.names() if name not in excluded]

    def require(self, mentioned: Sequence[str]) -> None:
        require_columns(mentioned, self.names())

    def fold(self, needs: Needs, summarize: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        return functools.reduce(merge, map(summarize, self.chunks(needs)))

    def rereadable(self, needs: Needs) -> "Source":
        """A source of these columns that can be read more than once."""
        return self

    def notes(self) -> Iterable[tuple[str, str]]:
        """Columns that were read as numbers with some doubt, and a warning for each."""
        return ()


class OneChunk(Source):
    in_memory = True

    def __init__(self, names: Sequence[str], chunk: Chunk, guarded: bool = False) -> None:
        self._names = names
        self.chunk = chunk
        self.guarded = guarded

    def names(self) -> Sequence[str]:
        return self._names

    def chunks(self, needs: Needs) -> Iterator[Chunk]:
        yield self.chunk


def require_columns(mentioned: Sequence[str], names: Sequence[str]) -> None:
    present = set(names)
    for name in mentioned:
        if name not in present:
            raise DataError(f"There is no column {quoted(name)}. {suggestion(name, names)}")
        if len(present) < len(names) and names.count(name) > 1:
            raise DataError(f"Several columns are named {quoted(name)}. Rename or drop the others.")
