"""Solves the normal equations, and reads the rows again only if accuracy needs it."""

import functools
import operator
from collections.abc import Sequence

from .. import _core
from ..basics import Floats
from ..errors import DataError
from ..model import (
    Coding,
    ModelChunk,
    ModelData,
    ModelSpec,
    ModelTerm,
    SufficientStats,
    choose_coding,
    treatment_coding,
)
from .solved import SolvedModel


def solve(
    spec: ModelSpec, data: ModelData | None, stats: SufficientStats, coding: Coding
) -> SolvedModel:
    """cpp/solve/solve.hpp says how. Without `data`, the moments must be in double-double."""
    solution = factorize(stats, coding, coding.factor_to_eliminate(), spec.options.threads)
    model = SolvedModel(spec, data, stats, coding, solution)
    model = model if data is None else escalate_precision(model)
    if model.solution.is_full_rank or not coding.factors:
        return model
    # The solver drops the later of two dependent columns, so base levels that must go come last.
    other = model.coding.with_bases_last(model.qr.kept, model.moments)
    return model if other is None else solve(spec, data, model.stats, other)


def refit(model: SolvedModel, terms: Sequence[int]) -> SolvedModel:
    """With some of the formula's terms, on the same rows."""
    return solve(model.spec, model.data, model.stats, choose_coding(model.stats, model.spec, terms))


def without_term(model: SolvedModel, term: ModelTerm) -> _core.Solution:
    """From the same moments, with no further pass."""
    others = [each.variables for each in model.coding.terms if each is not term]
    chosen = [at for at, each in enumerate(model.stats.resolved.terms) if each.variables in others]
    coding = treatment_coding(model.stats, model.coding.factors, chosen)
    return factorize(model.stats, coding, coding.factor_to_eliminate(), model.options.threads)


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
        return in_extended_precision(model)
    gram = model.map_reduce(functools.partial(_second_gram, solution), operator.add)
    return SolvedModel(model.spec, data, model.stats, model.coding, solution.refined(gram))


def in_extended_precision(model: SolvedModel) -> SolvedModel:
    if model.moments.extended:
        return model
    stats = (data := model.readable_data()).summarize(extended=True)
    return solve(model.spec, data, stats, choose_coding(stats, model.spec, model.coding.chosen))


def turned(model: SolvedModel, axes: Floats) -> SolvedModel:
    """For a second pass in double-double, whose results lie along these orthonormal columns."""
    solution = model.solution.turned(model.moments, axes.T, model.options.threads)
    return SolvedModel(model.spec, model.data, model.stats, model.coding, solution)


def _second_gram(solution: _core.Solution, rows: ModelChunk) -> Floats:
    return _core.second_gram(solution, rows.batch(), rows.options.threads)


def moments_to_accumulate(data: ModelData) -> _core.CrossMoments:
    """Of a matrix's rows: moments that stay accurate enough whatever is added to them later."""
    certified = _core.certified(data.summarize().moments, data.spec.options.threads)
    return certified or data.summarize(extended=True).moments
