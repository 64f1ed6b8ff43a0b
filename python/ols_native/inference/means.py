"""Adjusted means: average predictions, from the moments alone."""

import numpy as np

from ..basics import Floats
from ..errors import DataError, message, suggestion
from ..solver import SolvedModel
from ..table import Table
from .estimates import Estimates


def _average_rows(model: SolvedModel, factor: int) -> Floats:
    """For each level, the mean row of the model matrix if everybody had that level."""
    coding, moments = model.coding, model.moments
    count = len(coding.factors[factor].codes)
    rows = np.tile(moments.means(coding.columns), (count, 1))
    for term in coding.terms:
        if factor not in term.factors:
            continue
        at = term.factors.index(factor)
        everyone = coding.index.all_cells(term)
        pooled: dict[tuple[int, ...], float] = {}
        for cell, mean in zip(
            everyone, moments.means(coding.index.columns_of(term, everyone)), strict=True
        ):
            rest = cell[:at] + cell[at + 1 :]
            pooled[rest] = pooled.get(rest, 0) + mean
        rows[:, term.span] = 0
        for j, cell in enumerate(term.cells, term.start):
            rows[cell[at], j] = pooled[cell[:at] + cell[at + 1 :]]
    return rows


def adjusted_means(estimates: Estimates, name: str, alpha: float) -> Table:
    coding = estimates.model.coding
    factor = next((each for each in coding.factors_used if name in (each.name, each.column)), None)
    if factor is None:
        hint = suggestion(name, [each.column for each in coding.factors_used])
        raise DataError.of("means_need_a_factor", name=name, hint=hint)
    mean, error = estimates.combine(_average_rows(estimates.model, coding.factors.index(factor)))
    interval = estimates.interval(mean, error, alpha)
    return Table(
        {"level": factor.labels, "n": factor.counts, "estimate": mean, "se": error, **interval},
        title=f"Adjusted means of {coding.response} by {factor.column}",
        notes=[message("mean_not_estimable")] if np.isnan(mean).any() else [],
    )
