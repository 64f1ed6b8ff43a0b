"""A source under a model: rows that can be passed over, and the first pass."""

import functools
from collections.abc import Callable

import numpy as np

from ..basics import T, lazy
from ..errors import DataError
from ..sources import Chunk, Roles, Source
from .chunk import ModelChunk, read_chunk, read_chunk_like, require_defined
from .groups import Grouping, merge_groups
from .spec import ModelSpec
from .stats import SufficientStats, add_stats, stats_of
from .subset import check_subset


def _visit(
    read: Callable[[Chunk], ModelChunk], summarize: Callable[[ModelChunk], T], chunk: Chunk
) -> T:
    return summarize(read(chunk))


class ModelData:
    def __init__(
        self, source: Source, spec: ModelSpec, roles: Roles, grouping: Grouping | None = None
    ) -> None:
        self.source, self.spec, self.roles, self.grouping = source, spec, roles, grouping

    @lazy
    def _whole(self) -> ModelChunk:
        return read_chunk(self.spec, self.roles, next(self.source.chunks(self.roles)))

    def map_reduce(
        self,
        summarize: Callable[[ModelChunk], T],
        merge: Callable[[T, T], T],
        like: SufficientStats | None = None,
    ) -> T:
        """One pass. With `like`, every chunk has the codes of that earlier pass."""
        if self.source.in_memory:
            return summarize(self._whole)
        read = functools.partial(read_chunk, self.spec, self.roles)
        if like is not None:
            read = functools.partial(
                read_chunk_like, self.spec, self.roles, like.resolved, like.levels
            )
        return self.source.map_reduce(self.roles, functools.partial(_visit, read, summarize), merge)

    def summarize(self, extended: bool = False) -> SufficientStats:
        """The first pass. Rows that cannot be read again are summed in double-double at once."""
        of_chunk = functools.partial(stats_of, self.grouping, extended or self.source.one_shot)
        stats = self.map_reduce(of_chunk, add_stats)
        require_defined(stats.undefined)
        check_subset(self.spec.options, stats.matches or {}, stats.moments.rows)
        return stats._replace(groups=(merge_groups(stats.groups),)) if stats.groups[1:] else stats

    def require_unchanged(self, stats: SufficientStats) -> None:
        if self.source.guarded:
            return
        then, columns = stats.moments, range(1, stats.resolved.first_outcome + 1)
        try:
            now = self.summarize(then.extended).moments
            a, b = (each.standard_deviations(columns) for each in (now, then))
            same = now.same_as(then) or (
                not self.source.repeatable
                and (now.rows, now.used) == (then.rows, then.used)
                and np.allclose(a, b, 5e-12, 0)
            )
        except DataError:
            same = False
        if not same:
            raise DataError.of("changed_since_fit")
