"""A source under a model: rows that can be passed over, and the first pass."""

import functools
from collections.abc import Callable

import numpy as np

from .. import _core
from ..basics import T
from ..errors import DataError, suggestion
from ..sources import Chunk, Roles, Source
from .chunk import ModelChunk, read_chunk, read_chunk_like, require_defined
from .codebook import check_codebooks
from .groups import Grouping, merge_groups
from .spec import ModelSpec
from .stats import SufficientStats, add_stats, stats_of
from .subset import checked_subset

# Sums of the same values in another order agree far more closely than this.
_SAME_SUMS = 1e-9


def _visit(
    read: Callable[[Chunk], ModelChunk], summarize: Callable[[ModelChunk], T], chunk: Chunk
) -> T:
    return summarize(read(chunk))


def _with_stats(
    summarize: Callable[[ModelChunk], T], extended: bool, rows: ModelChunk
) -> tuple[T, SufficientStats]:
    return summarize(rows), stats_of(None, extended, rows)


def _add_with_stats(
    merge: Callable[[T, T], T], a: tuple[T, SufficientStats], b: tuple[T, SufficientStats]
) -> tuple[T, SufficientStats]:
    return merge(a[0], b[0]), add_stats(a[1], b[1])


def _alike(then: SufficientStats, now: _core.CrossMoments) -> bool:
    """Whether every column has the same mean, spread and correlation with the response."""
    before, response = then.moments, then.resolved.first_outcome
    if (now.rows, now.used) != (before.rows, before.used):
        return False
    columns = range(1, before.layout.term_starts()[-1])
    a, b = (
        np.array([m.means(columns), m.slopes_on(columns, response), m.standard_deviations(columns)])
        for m in (before, now)
    )
    # A spread is the root of a difference, so it carries the root of that one's rounding.
    tolerance = _SAME_SUMS * a[2] + np.outer([1e-14, 1e-14, 1e-7], np.abs(a[0]))
    return (
        bool((np.abs(a - b) <= tolerance).all())
        and np.isclose(now.weight_sum, before.weight_sum, _SAME_SUMS, 0).item()
    )


class ModelData:
    def __init__(
        self, source: Source, spec: ModelSpec, roles: Roles, grouping: Grouping | None = None
    ) -> None:
        self.source, self.spec, self.roles, self.grouping = source, spec, roles, grouping
        self._whole: list[ModelChunk] = [] if source.prepared is None else source.prepared

    def map_reduce(
        self,
        summarize: Callable[[ModelChunk], T],
        merge: Callable[[T, T], T],
        like: SufficientStats | None = None,
    ) -> T:
        """One pass. With `like`, every chunk has the codes of that earlier pass."""
        if self.source.in_memory:
            if (whole := next(iter(self._whole), None)) is None:
                whole = read_chunk(self.spec, self.roles, next(self.source.chunks(self.roles)))
                self._whole.append(whole)
            return summarize(whole)
        if like is None:
            return self._over(
                functools.partial(read_chunk, self.spec, self.roles), summarize, merge
            )
        read = functools.partial(read_chunk_like, self.spec, self.roles, like.resolved, like.levels)
        if not self.source.recomputed:
            return self._over(read, summarize, merge)
        both: Callable[[ModelChunk], tuple[T, SufficientStats]] = functools.partial(
            _with_stats, summarize, like.moments.extended
        )
        pair: tuple[T, SufficientStats] = self._over(
            read, both, functools.partial(_add_with_stats, merge)
        )
        if not _alike(like, pair[1].moments):
            raise DataError.of("changed_between_passes")
        return pair[0]

    def forget(self) -> None:
        """Lets go of the chunk as it was read."""
        self._whole.clear()

    def _over(
        self,
        read: Callable[[Chunk], ModelChunk],
        summarize: Callable[[ModelChunk], T],
        merge: Callable[[T, T], T],
    ) -> T:
        return self.source.map_reduce(self.roles, functools.partial(_visit, read, summarize), merge)

    def summarize(self, extended: bool = False) -> SufficientStats:
        """The first pass. Rows that cannot be read again are summed in double-double at once."""
        of_chunk = functools.partial(stats_of, self.grouping, extended or self.source.one_shot)
        stats = self.map_reduce(of_chunk, add_stats)
        if not self.spec.from_matrix:
            options = checked_subset(self.spec.options, stats.matches or {}, stats.moments.rows)
            if options is not self.spec.options:
                self.spec = self.spec._replace(options=options)
                self.forget()
                return self.summarize(extended)
            self._check_meanings(stats)
        return stats._replace(groups=(merge_groups(stats.groups),)) if stats.groups[1:] else stats

    def _check_meanings(self, stats: SufficientStats) -> None:
        resolved = stats.resolved
        if stats.codebooks:
            check_codebooks(
                stats.codebooks,
                [*resolved.amounts, *self.spec.options.amounts()],
                resolved.formula,
                self.source.missing_codes,
            )
        require_defined(stats.undefined)
        for name, match in (stats.compared or {}).items():
            for text in set(resolved.compared_texts[name]) - match.found.keys():
                raise DataError.of(
                    "compared_value_absent",
                    name=name,
                    value=text,
                    hint=suggestion(text, match.labels),
                )

    def require_unchanged(self, stats: SufficientStats) -> None:
        # A source that is recomputed is checked during each pass.
        if self.source.guarded or self.source.recomputed:
            return
        try:
            same = self.summarize(stats.moments.extended).moments.same_as(stats.moments)
        except DataError:
            same = False
        if not same:
            raise DataError.of("changed_since_fit")
