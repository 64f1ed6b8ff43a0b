"""The orchestration of a fit: sum, solve, and look at the rows again if accuracy needs it."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import _core
from ..basics import Floats, T, lazy
from ..errors import DataError, NotAvailableError, counted, listing
from .coding import Coding
from .recipe import Block, Recipe
from .rows import Rows
from .totals import Totals


class Estimate:
    """A solution with what it came from. `rows` is None if they cannot be read again."""

    recipe: Recipe
    totals: Totals
    rows: Rows | None
    solution: _core.Solution
    nobs: int
    chosen: Sequence[int] | None = None
    _refinement: Floats | None = None

    def __init__(
        self, recipe: Recipe, totals: Totals, rows: Rows | None, chosen: Sequence[int] | None = None
    ) -> None:
        self.recipe, self.totals, self.rows, self.chosen = recipe, totals, rows, chosen
        moments = totals.moments
        self.nobs = round(moments.weight_sum) if recipe.options.frequency else moments.used
        if not moments.used or (
            self.nobs < len(self.coding.columns) and not recipe.options.allow_few_rows
        ):
            raise DataError(self._too_few_rows())
        coding = self.coding
        try:
            self.solution = _core.solve(
                moments,
                coding.slots,
                coding.slots_of(coding.columns),
                coding.partition(),
                self.threads,
            )
        except OverflowError as error:
            raise DataError(f"The model cannot be fitted: {error}. Rescale the columns.") from None

    @lazy
    def coding(self) -> Coding:
        return Coding(self.totals, self.recipe.options, self.chosen)

    @property
    def threads(self) -> int:
        return self.recipe.options.threads

    @property
    def df_resid(self) -> int:
        return self.nobs - self.solution.rank

    def _too_few_rows(self) -> str:
        moments, formula = self.totals.moments, self.recipe.formula
        needed = (
            len(self.coding.columns) if moments.used else formula.intercept + len(formula.terms)
        )
        reasons = [
            f"{counted(count, 'row')} {why}"
            for count, why in [
                (moments.rows - moments.in_subset, "outside the subset"),
                (moments.zero_weight, "with a weight of zero"),
                *((count, f"missing {name!r}") for name, count in self.totals.dropped().items()),
            ]
            if count
        ]
        return (
            f"There are too few rows: n = {self.nobs:,}, for k = {needed:,} coefficients. "
            + (f"Left out: {'; '.join(reasons[:8])}. " if reasons else "")
            + (
                "Check subset."
                if moments.rows and not moments.in_subset
                else "Use more rows or fewer terms."
            )
        )

    def readable_rows(self) -> Rows:
        if self.rows is None:
            raise NotAvailableError(
                "This needs the rows, and this fit has none: it comes from an Accumulator, a "
                "pickle or a stream that can be read only once. Use predict on the rows you have."
            )
        return self.rows

    def fold(self, summarize: Callable[["Estimate", Block], T], merge: Callable[[T, T], T]) -> T:
        """Another pass over the rows."""
        return self.readable_rows().fold(functools.partial(summarize, self), merge, self.totals)

    def notes(self) -> Iterator[str]:
        solution = self.solution
        if self.rows and not self.recipe.from_matrix:
            numeric = {node.text for node in self.totals.blueprint.sources if node.kind == "column"}
            yield from (note for column, note in self.rows.source.notes() if column in numeric)
        yield from self.coding.notes()
        if not solution.is_full_rank:
            yield self._aliasing()
        if self.df_resid == 0:
            yield "There are as many coefficients as rows, so there are no errors or tests."
        elif solution.constant_response and solution.rss == 0:
            yield "The response is constant, so there is no R² and there are no tests."
        elif solution.rss == 0:
            yield "The fit is exact, up to rounding, so there are no tests."
        error = max(solution.error, solution.rss_error if solution.rss else 0)
        if error > _core.DOUBTFUL_ERROR:
            digits = counted(max(0, math.floor(-math.log10(error))), "digit")
            cause = (
                "The columns are so nearly dependent"
                if error == solution.error
                else "The residuals are so small"
            )
            yield f"{cause} that the results are sure only to about {digits}."

    def _aliasing(self) -> str:
        aliased = np.flatnonzero(np.isnan(self.solution.scaled_params))
        note = (
            f"Aliased, and so NaN: {listing([self.coding.names[j] for j in aliased])}. "
            "Each is zero in every row, or a combination of earlier columns."
        )
        coding = self.coding
        if cells := [
            coding.name_of(t.plan, c) for t in coding.terms for c in coding.empty_cells(t)
        ]:
            return f"{note} No row falls in {listing(cells)}."
        if self.recipe.from_matrix and self.coding.intercept:
            moments = self.totals.moments
            constant = moments.centred().diagonal()[aliased - 1] == 0
            if (constant & (moments.means(aliased.tolist()) != 0)).any():
                return f"{note} To make the constant column the intercept, pass intercept=False."
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        recipe = self.recipe._replace(options=self.recipe.options._replace(mask=None))
        totals = Totals(self.totals.blueprint, self.totals.moments, self.totals.levels)
        return _restored, (recipe, totals, self.chosen, self._refinement)

    def refine(self, products: Floats) -> None:
        self._refinement = products
        self.solution.refine(products)


def _restored(
    recipe: Recipe, totals: Totals, chosen: Sequence[int] | None, refinement: Floats | None
) -> Estimate:
    result = Estimate(recipe, totals, None, chosen)
    if refinement is not None:
        result.refine(refinement)
    return result


def _direction_products(estimate: Estimate, block: Block) -> Floats:
    return _core.direction_products(estimate.solution, block.batch(), estimate.threads)


def estimate_from(
    rows: Rows, totals: Totals | None = None, chosen: Sequence[int] | None = None
) -> Estimate:
    if rows.source.one_shot:
        return Estimate(rows.recipe, totals or rows.totals(exact=True), None, chosen)
    return accurate(Estimate(rows.recipe, totals or rows.totals(exact=False), rows, chosen))


def accurate(first: Estimate) -> Estimate:
    """Keeps the accuracy promise, reading the rows again only where it must."""
    rows, result = first.readable_rows(), first
    if first.solution.needs_exact:
        result = Estimate(first.recipe, rows.totals(exact=True), rows, first.chosen)
    if result.solution.needs_refining:
        result.refine(result.fold(_direction_products, operator.add))
    return result


def lasting_totals(rows: Rows) -> Totals:
    """Sums of a matrix's rows that stay accurate enough whatever is added to them later.

    Adding rows only enlarges every pivot, so errors that are small beside these rows' own pivots
    are small for good.
    """
    totals = rows.totals(exact=False)
    moments, dense = totals.moments, totals.blueprint.dense
    if not moments.exact and moments.used > 4 * dense:
        solution = _core.solve(
            moments, range(dense), range(dense - 1), [], rows.recipe.options.threads
        )
        errors = solution.error + solution.rss_error
        complete = solution.rank == dense - 1 and solution.rss > 0
        moments.exact = complete and errors < _core.ERROR_LIMIT / 10
    return totals if moments.exact else rows.totals(exact=True)
