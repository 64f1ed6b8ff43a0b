"""The first pass: everything that a fit needs to know about some rows, as a value that adds."""

from collections import Counter
from typing import NamedTuple

from .. import _core
from ..errors import DataError, counted, quoted, suggestion
from ..formula.expressions import Node, label
from ..sources.categories import Levels
from .blueprint import Blueprint
from .groups import Census, grouped
from .options import Options
from .recipe import Block, require_size
from .subset import Matches


class Totals(NamedTuple):
    blueprint: Blueprint
    moments: _core.Moments
    levels: tuple[Levels, ...] = ()
    census: Census | None = None
    undefined: Counter[Node] | None = None
    matches: Matches | None = None

    def dropped(self) -> dict[str, int]:
        """The rows in which each column is missing."""
        blueprint = self.blueprint
        names = [node.text if node.kind == "column" else None for node in blueprint.sources]
        counts = zip([*names, *blueprint.factor_columns()], self.moments.missing, strict=True)
        return {name: count for name, count in counts if count and name is not None}

    def check(self, options: Options) -> None:
        """Raises the errors that only all the rows together can show."""
        require_defined(self.undefined)
        if options.mask is not None and len(options.mask) != self.moments.rows:
            raise DataError(
                f"subset has {len(options.mask):,} values, but the data have "
                f"{counted(self.moments.rows, 'row')}."
            )
        for name, values in options.keep:
            found, labels = (self.matches or {}).get(name, (set(values), []))
            for value in values:
                if value not in found:
                    raise DataError(
                        f"subset asks for {quoted(value)}, but {quoted(name)} has no such value. "
                        f"{suggestion(value, labels)}"
                    )


def require_defined(undefined: Counter[Node] | None) -> None:
    for node, count in (undefined or {}).items():
        raise DataError(
            f"{quoted(label(node))} has no finite value in {counted(count, 'row')}, as with the "
            "logarithm of 0 or a division by 0. Leave those rows out with subset=, or use another "
            "function, such as log1p."
        )


def totals_of(block: Block, exact: bool) -> Totals:
    options = block.options
    layout = block.blueprint.layout(block.sizes())
    grouping = options.grouping
    census = None if grouping is None else grouped(block.chunk, grouping, block.subset).census
    try:
        moments = _core.accumulate(layout, block.batch(), exact, options.threads)
    except _core.BadValue as bad:
        raise block.explain(bad) from None
    levels = tuple(factor.levels for factor in block.factors)
    return Totals(block.blueprint, moments, levels, census, block.undefined, block.matches)


def add_totals(a: Totals, b: Totals) -> Totals:
    if not a.moments.rows or not b.moments.rows:
        return a if a.moments.rows else b
    if a.blueprint.factors != b.blueprint.factors:
        name = label(min({*a.blueprint.factors} ^ {*b.blueprint.factors}))
        raise DataError(
            f"Column {quoted(name)} holds text in one part of the data, and numbers or nothing in "
            "another. Give it one type throughout, or wrap it in C()."
        )
    levels = tuple(map(Levels.union_of, zip(a.levels, b.levels, strict=True)))
    require_size(a.blueprint, levels)
    matches = dict(a.matches or {})
    for name, (found, labels) in (b.matches or {}).items():
        earlier = matches.get(name, (set(), []))
        matches[name] = earlier[0] | found, max(earlier[1], labels, key=len)
    return Totals(
        a.blueprint,
        _relabelled(a, levels) + _relabelled(b, levels),
        levels,
        a.census if a.census is None or b.census is None else a.census + b.census,
        Counter(a.undefined) + Counter(b.undefined),
        matches,
    )


def _relabelled(totals: Totals, levels: tuple[Levels, ...]) -> _core.Moments:
    pairs = list(zip(totals.levels, levels, strict=True))
    if all(old.same_as(new) for old, new in pairs):
        return totals.moments
    return totals.moments.relabelled(
        [max(len(new.values), 1) for new in levels],
        [new.codes_of(old) or [0] for old, new in pairs],
    )
