"""Declares each column's role, and readies a source for the passes of a fit."""

import functools
from collections.abc import Sequence

from ..errors import DataError, message
from ..formula import TRANSFORMS, Formula, Node, walk
from ..sources import Roles, Source
from .data import ModelData
from .groups import Needs
from .sparse import SparseData, is_sparse
from .spec import ModelSpec, Options, Uses, formula_uses
from .stats import add_stats, stats_of

# With more terms than this, the sums cost too much to take before the rows are counted.
_WIDE = 256


def model_data(spec: ModelSpec, source: Source, needs: Needs) -> ModelData:
    options, grouping = spec.options, needs.grouping
    if source.remote:
        # Dask runs a task on each core already.
        spec = spec._replace(options=options._replace(threads=options.threads or 1))
    if len(spec.formula.terms) > _WIDE and not (options.frequency or options.allow_few_rows):
        needed, rows = len(spec.formula.terms) + spec.formula.intercept, source.known_rows()
        if rows is not None and rows < needed:
            raise DataError.of(
                "too_few_rows", n=rows, k=needed, left_out="", hint=message("hint_transposed")
            )
    if spec.from_matrix:
        return (SparseData if is_sparse(source) else ModelData)(source, spec, Roles(), grouping)
    roles = _roles(spec.formula, options.categorical, options.uses() + needs.uses())
    calls, source = _learning_calls(spec.formula), source.narrowed(roles.columns)
    if source.one_shot and (needs.reads_rows or calls):
        source = source.rereadable(roles)
    if options.weights is None and (implied := needs.implied_weights(source, roles)):
        source, spec = implied[0], spec._replace(options=spec.options._replace(weights=implied[1]))
    for call in calls:
        spec = spec._replace(learnt={**spec.learnt, call: _learn(call, spec, source)})
    return ModelData(source, spec, roles, grouping)


@functools.lru_cache(maxsize=128)
def _roles(formula: Formula, categorical: frozenset[str], others: Uses) -> Roles:
    return Roles([*formula_uses(formula, categorical), *others])


@functools.lru_cache(maxsize=128)
def _learning_calls(formula: Formula) -> Sequence[Node]:
    """Inner ones first."""
    nodes = (node for root in (*formula.responses, *formula.variables()) for node in walk(root))
    return tuple(dict.fromkeys(n for n in nodes if n.kind == "call" and TRANSFORMS[n.text].learns))


def _learn(call: Node, spec: ModelSpec, source: Source) -> object:
    """As in R, from every row that has the argument, whatever the subset. Frequencies count."""
    formula = Formula(call.parts[:1], True, ())
    options = Options(threads=spec.options.threads)
    if spec.options.frequency:
        options = options._replace(weights=spec.options.weights, frequency=True)
    alone = ModelSpec(formula, options, learnt=spec.learnt)
    data = ModelData(source, alone, _roles(formula, frozenset(), options.uses()))
    stats = data.map_reduce(functools.partial(stats_of, None, True), add_stats)
    data.forget()
    return TRANSFORMS[call.text].learn(call, stats.moments)
