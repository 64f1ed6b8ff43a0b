"""Everything that a fit needs to know about some rows, as a value that adds."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .. import _core
from ..basics import Array
from ..errors import DataError
from ..formula import Node, label
from ..sources import Levels, MatrixChunk, merge_levels
from .chunk import ModelChunk
from .codebook import Codebooks, add_codebooks, codebooks_of
from .groups import GroupIndex, Grouping, add_groups, grouped
from .levels import require_size
from .resolved import ResolvedFormula, resolve
from .spec import ModelSpec
from .subset import Matches, add_matches, find_levels


class SufficientStats(NamedTuple):
    resolved: ResolvedFormula
    moments: _core.CrossMoments
    levels: Sequence[Levels] = ()
    # In parts while chunks are being added; afterwards in one, if the covariance has groups.
    groups: tuple[GroupIndex, ...] = ()
    undefined: Counter[Node] | None = None
    matches: Matches | None = None
    codebooks: Codebooks | None = None
    # For each column that the formula compares with text, what it makes of those texts.
    compared: Matches | None = None

    @classmethod
    def of_matrix(cls, spec: ModelSpec, moments: _core.CrossMoments) -> "SufficientStats":
        return cls(resolve(spec.formula, ()), moments)

    def dropped(self) -> dict[str, int]:
        """The rows in which each column is missing."""
        resolved = self.resolved
        names = [
            node.text if node.kind in ("column", "answered") else None for node in resolved.sources
        ]
        counts = zip([*names, *resolved.factor_columns()], self.moments.missing, strict=True)
        return {name: count for name, count in counts if count and name is not None}


def stats_of(grouping: Grouping | None, extended: bool, rows: ModelChunk) -> SufficientStats:
    layout = rows.resolved.layout([len(each) for each in rows.levels])
    groups = () if grouping is None else (grouped(rows.chunk, grouping, rows.used_rows).groups,)
    try:
        moments = _core.accumulate(layout, rows.batch(), extended, rows.options.threads)
    except _core.BadValue as bad:
        raise rows.explain(bad) from None
    stats = SufficientStats(
        rows.resolved, moments, rows.levels, groups, rows.undefined, rows.matches
    )
    if isinstance(rows.chunk, MatrixChunk):
        return stats
    texts = rows.resolved.compared_texts
    compared = {name: find_levels(rows.chunk.keys(name), texts[name])[1] for name in texts}
    codebooks = codebooks_of(
        rows.chunk, (*rows.resolved.amounts, *rows.options.amounts(), *texts), rows.subset
    )
    return (
        stats._replace(codebooks=codebooks, compared=compared) if codebooks or compared else stats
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
    labelled = (
        add_codebooks(a.codebooks or {}, b.codebooks or {}),
        add_matches(a.compared or {}, b.compared or {}),
    )
    return SufficientStats(a.resolved, moments, levels, groups, undefined, matches, *labelled)


def _relabelled(
    stats: SufficientStats, merged: list[tuple[Levels, list[Array]]], side: int
) -> _core.CrossMoments:
    if all(old.same_as(new) for old, (new, _) in zip(stats.levels, merged, strict=True)):
        return stats.moments
    sizes = [len(levels) or 1 for levels, _ in merged]
    return stats.moments.relabelled(sizes, [codes[side].tolist() or [0] for _, codes in merged])
