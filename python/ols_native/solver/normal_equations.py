"""Solves the normal equations, and reads the rows again only if accuracy needs it."""

import functools
import operator
from collections.abc import Sequence

from .. import _core
from ..basics import Floats
from ..errors import DataError
from ..model import Coding, ModelChunk, ModelData, ModelSpec, SufficientStats, choose_coding
from .solved import SolvedModel


def solve(
    spec: ModelSpec, data: ModelData | None, stats: SufficientStats, coding: Coding
) -> SolvedModel:
    """cpp/solve/solve.hpp says how. Without `data`, the moments must be in double-double."""
    solution = factorize(stats, coding, coding.factor_to_eliminate(), spec.options.threads)
    model = SolvedModel(spec, data, stats, coding, solution)
    return model if data is None else escalate_precision(model)


def refit(model: SolvedModel, terms: Sequence[int]) -> SolvedModel:
    """With some of the formula's terms, on the same rows."""
    return solve(model.spec, model.data, model.stats, choose_coding(model.stats, model.spec, terms))


def factorize(
    stats: SufficientStats, coding: Coding, first: Sequence[int], threads: int
) -> _core.Solution:
    """The LDLT of X'WX, with the columns `first` eliminated before it."""
    columns, response = coding.slots_of(coding.columns), stats.resolved.first_outcome
    try:
        return _core.solve(
            stats.moments, coding.slots, columns, response, coding.slots_of(first), threads
        )
    except OverflowError:
        raise DataError.of("overflow") from None


def escalate_precision(model: SolvedModel) -> SolvedModel:
    """Keeps the accuracy promise, as docs/error-model.md derives it."""
    solution = model.solution
    if solution.is_final:
        return model
    data = model.readable_data()
    if solution.needs_extended:
        stats = data.summarize(extended=True)
        return solve(model.spec, data, stats, choose_coding(stats, model.spec, model.coding.chosen))
    gram = model.map_reduce(functools.partial(_second_gram, solution), operator.add)
    return SolvedModel(model.spec, data, model.stats, model.coding, solution.refined(gram))


def _second_gram(solution: _core.Solution, rows: ModelChunk) -> Floats:
    return _core.second_gram(solution, rows.batch(), rows.options.threads)


def moments_to_accumulate(data: ModelData) -> _core.CrossMoments:
    """Of a matrix's rows: moments that stay accurate enough whatever is added to them later."""
    certified = _core.certified(data.summarize().moments, data.spec.options.threads)
    return certified or data.summarize(extended=True).moments
