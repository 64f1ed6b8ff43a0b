"""What every source offers: chunks of rows, and a map-reduce over them."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ..basics import T
from ..errors import DataError, message, suggestion
from .roles import Chunk, Roles


class Source:
    # Whether it is one chunk, held in memory.
    in_memory = False
    # Whether its rows stay on other machines.
    remote = False
    # Whether it can be read only once.
    one_shot = False
    # Whether its rows cannot change unnoticed.
    guarded = False

    # Whether each pass runs a computation of the user's, which may give other values each time.
    recomputed = False
    # For a source in memory that serves one fit: its chunk, as that fit reads it.
    prepared: list[Any] | None = None

    def names(self) -> Sequence[str]:
        raise NotImplementedError

    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        """At least one chunk, in the order of the rows."""
        raise NotImplementedError

    def is_ordered(self) -> bool:
        """Whether the rows always come in the same order."""
        return True

    def known_rows(self) -> int | None:
        """If that needs no pass."""
        return None

    def others(self, mentioned: Sequence[str]) -> list[str]:
        """The columns apart from those mentioned, which must all exist."""
        self.require(mentioned)
        excluded = set(mentioned)
        return [name for name in self.names() if name not in excluded]

    def repeated(self) -> dict[str, str]:
        """The names that several columns share, each with the error for using it."""
        counts = Counter(self.names())
        return {name: message("repeated_column", name=name) for name in counts if counts[name] > 1}

    def require(self, mentioned: Sequence[str]) -> None:
        names = self.names()
        present = set(names)
        for name in mentioned:
            if name not in present:
                raise DataError.of("no_column", name=name, hint=suggestion(name, names))
            if len(present) < len(names) and names.count(name) > 1:
                raise DataError.of("repeated_column", name=name)

    def map_reduce(
        self, roles: Roles, summarize: Callable[[Chunk], T], merge: Callable[[T, T], T]
    ) -> T:
        """Summarizes each chunk, and merges the summaries in order."""
        return functools.reduce(merge, map(summarize, self.chunks(roles)))

    def narrowed(self, names: Sequence[str]) -> "Source":
        """The same rows, without keeping any other column alive."""
        return self

    def rereadable(self, roles: Roles) -> "Source":
        """For a source that is read only once: a copy of these columns."""
        raise NotImplementedError

    def notes(self) -> Iterable[tuple[str, str]]:
        """Columns that were read as numbers with some doubt, and a warning for each."""
        return ()

    def missing_codes(self, name: str) -> tuple[str, ...]:
        """Those that the user has named for a column."""
        return ()


class OneChunk(Source):
    in_memory = True
    # A weak reference to the table that its columns are views of.
    watched: object = None

    def __init__(self, names: Sequence[str], chunk: Chunk, guarded: bool = False) -> None:
        self._names = names
        self.chunk = chunk
        self.guarded = guarded

    def names(self) -> Sequence[str]:
        return self._names

    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        yield self.chunk

    def known_rows(self) -> int:
        return self.chunk.rows

    def replace(self, chunk: Chunk) -> None:
        """With a copy of the same rows."""
        self.chunk = chunk
        if self.prepared:
            self.prepared.clear()
