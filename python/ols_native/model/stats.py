"""Everything that a fit needs to know about some rows, as a value that adds."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .. import _core
from ..basics import Array
from ..errors import DataError
from ..formula import Node, label
from ..sources import Levels, merge_levels
from .chunk import ModelChunk
from .groups import GroupIndex, Grouping, add_groups, grouped
from .levels import require_size
from .resolved import ResolvedFormula, resolve
from .spec import ModelSpec
from .subset import Matches, add_matches


class SufficientStats(NamedTuple):
    resolved: ResolvedFormula
    moments: _core.CrossMoments
    levels: Sequence[Levels] = ()
    # In parts while chunks are being added; afterwards in one, if the covariance has groups.
    groups: tuple[GroupIndex, ...] = ()
    undefined: Counter[Node] | None = None
    matches: Matches | None = None

    @classmethod
    def of_matrix(cls, spec: ModelSpec, moments: _core.CrossMoments) -> "SufficientStats":
        return cls(resolve(spec.formula, ()), moments)

    def dropped(self) -> dict[str, int]:
        """The rows in which each column is missing."""
        resolved = self.resolved
        names = [node.text if node.kind == "column" else None for node in resolved.sources]
        counts = zip([*names, *resolved.factor_columns()], self.moments.missing, strict=True)
        return {name: count for name, count in counts if count and name is not None}


def stats_of(grouping: Grouping | None, extended: bool, rows: ModelChunk) -> SufficientStats:
    layout = rows.resolved.layout([len(each) for each in rows.levels])
    groups = () if grouping is None else (grouped(rows.chunk, grouping, rows.subset).groups,)
    try:
        moments = _core.accumulate(layout, rows.batch(), extended, rows.options.threads)
    except _core.BadValue as bad:
        raise rows.explain(bad) from None
    return SufficientStats(
        rows.resolved, moments, rows.levels, groups, rows.undefined, rows.matches
    )


def add_stats(a: SufficientStats, b: SufficientStats) -> SufficientStats:
    if not a.moments.rows or not b.moments.rows:
        return a if a.moments.rows else b
    if disputed := {*a.resolved.factors} ^ {*b.resolved.factors}:
        raise DataError.of("mixed_types", name=label(min(disputed)))
    merged = [merge_levels(pair) for pair in zip(a.levels, b.levels, strict=True)]
    levels = [each for each, _ in merged]
    require_size(a.resolved, levels)
    moments = _relabelled(a, merged, 0) + _relabelled(b, merged, 1)
    undefined = Counter(a.undefined) + Counter(b.undefined)
    groups, matches = add_groups(a.groups, b.groups), add_matches(a.matches or {}, b.matches or {})
    return SufficientStats(a.resolved, moments, levels, groups, undefined, matches)


def _relabelled(
    stats: SufficientStats, merged: list[tuple[Levels, list[Array]]], side: int
) -> _core.CrossMoments:
    if all(old.same_as(new) for old, (new, _) in zip(stats.levels, merged, strict=True)):
        return stats.moments
    sizes = [len(levels) or 1 for levels, _ in merged]
    return stats.moments.relabelled(sizes, [codes[side].tolist() or [0] for _, codes in merged])
