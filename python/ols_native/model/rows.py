"""A source under a recipe: rows that can be passed over, as blocks."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from ..basics import T
from ..errors import DataError, quoted
from ..formula.expressions import STATEFUL, Node, label, walk
from ..formula.terms import Formula
from ..sources.source import Chunk, Source
from .options import Options
from .recipe import Block, Recipe
from .totals import Totals, add_totals, totals_of


def _summarize(
    prepare: Callable[[Chunk], Block], summarize: Callable[[Block], T], chunk: Chunk
) -> T:
    return summarize(prepare(chunk))


class Rows:
    def __init__(self, source: Source, recipe: Recipe) -> None:
        self.source = source
        self.recipe = recipe
        if source.remote:
            # Dask runs a task on each core already.
            self.recipe = recipe._replace(
                options=recipe.options._replace(threads=recipe.options.threads or 1)
            )
        self._block: Block | None = None

    def fold(
        self,
        summarize: Callable[[Block], T],
        merge: Callable[[T, T], T],
        like: Totals | None = None,
    ) -> T:
        """With `like`, every block has the codes of that earlier pass."""
        if self._block is not None:
            return summarize(self._block)
        needs = self.recipe.needs([] if self.recipe.from_matrix else None)
        if self.source.in_memory:
            self._block = self.recipe.block(next(self.source.chunks(needs)))
            return summarize(self._block)
        prepare: Callable[[Chunk], Block] = self.recipe.block
        if like is not None:
            prepare = functools.partial(
                self.recipe.block_like, blueprint=like.blueprint, levels=like.levels
            )
        return self.source.fold(needs, functools.partial(_summarize, prepare, summarize), merge)

    def totals(self, exact: bool) -> Totals:
        totals = self.fold(functools.partial(totals_of, exact=exact), add_totals)
        totals.check(self.recipe.options)
        return totals

    def require_unchanged(self, totals: Totals) -> None:
        if self.source.guarded:
            return
        then = totals.moments
        try:
            now = self.totals(then.exact).moments
            same = now.same_as(then) or (
                not self.source.repeatable
                and (now.rows, now.used) == (then.rows, then.used)
                and np.allclose(now.centred().diagonal(), then.centred().diagonal(), 1e-11, 0)
            )
        except DataError:
            same = False
        if not same:
            raise DataError(
                "The data have changed since they were fitted, so results for single rows would "
                "be wrong. Fit them again, or fit a copy."
            )


@functools.lru_cache(maxsize=128)
def stateful_arguments(formula: Formula) -> Sequence[Node]:
    """The arguments of center() and scale(), inner ones first."""
    calls = (node for root in (formula.response, *formula.variables()) for node in walk(root))
    return tuple(
        dict.fromkeys(n.parts[0] for n in calls if n.kind == "call" and n.text in STATEFUL)
    )


def rows_for(source: Source, formula: Formula, options: Options, second_pass: bool) -> Rows:
    """As in R, center() and scale() use every row that has a value, whatever the subset."""
    spreads: dict[Node, tuple[float, float]] = {}
    arguments = stateful_arguments(formula)
    if source.one_shot and (second_pass or arguments):
        source = source.rereadable(Recipe(formula, options, spreads).needs())
    for node in arguments:
        recipe = Recipe(Formula(node, True, ()), Options(threads=options.threads), spreads)
        moments = (
            Rows(source, recipe).fold(functools.partial(totals_of, exact=True), add_totals).moments
        )
        if moments.used < 2:
            raise DataError(f"{quoted(label(node))} has too few values to centre or scale.")
        unit = 2.0 ** -moments.exponents[0]
        deviation = math.sqrt(max(moments.centred()[0, 0], 0) / (moments.used - 1))
        spreads[node] = moments.means([1])[0] * unit, deviation * unit
    return Rows(source, Recipe(formula, options, spreads))
