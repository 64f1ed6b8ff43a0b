"""Another source, with each chunk changed as it is read."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..basics import T
from .roles import Chunk, Roles
from .source import Source

Change = Callable[[Chunk], Chunk]
_TRAITS = "in_memory", "remote", "one_shot", "guarded", "recomputed", "prepared"


def _of_changed(change: Change, summarize: Callable[[Chunk], T], chunk: Chunk) -> T:
    return summarize(change(chunk))


class Derived(Source):
    def __init__(self, source: Source, change: Change) -> None:
        self._source, self._change = source, change
        for trait in _TRAITS:
            setattr(self, trait, getattr(source, trait))

    def over(self, source: Source) -> Source:
        """The same change of another source."""
        return Derived(source, self._change)

    def names(self) -> Sequence[str]:
        return self._source.names()

    def is_ordered(self) -> bool:
        return self._source.is_ordered()

    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        return map(self._change, self._source.chunks(roles))

    def map_reduce(
        self, roles: Roles, summarize: Callable[[Chunk], T], merge: Callable[[T, T], T]
    ) -> T:
        of_chunk = functools.partial(_of_changed, self._change, summarize)
        return self._source.map_reduce(roles, of_chunk, merge)

    def narrowed(self, names: Sequence[str]) -> Source:
        return self.over(self._source.narrowed(names))

    def rereadable(self, roles: Roles) -> Source:
        return self.over(self._source.rereadable(roles))

    def notes(self) -> Iterable[tuple[str, str]]:
        return self._source.notes()

    def missing_codes(self, name: str) -> tuple[str, ...]:
        return self._source.missing_codes(name)
