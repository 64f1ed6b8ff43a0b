"""Declares each column's role, and readies a source for the passes of a fit."""

import functools
from collections.abc import Sequence

from ..formula import TRANSFORMS, Formula, Node, walk
from ..sources import Roles, Source
from .data import ModelData
from .groups import Needs
from .sparse import SparseData, is_sparse
from .spec import ModelSpec, Options, Uses, formula_uses
from .stats import add_stats, stats_of


def model_data(spec: ModelSpec, source: Source, needs: Needs) -> ModelData:
    options, grouping = spec.options, needs.grouping
    if source.remote:
        # Dask runs a task on each core already.
        spec = spec._replace(options=options._replace(threads=options.threads or 1))
    if spec.from_matrix:
        return (SparseData if is_sparse(source) else ModelData)(source, spec, Roles(), grouping)
    roles = _roles(spec.formula, options.categorical, options.uses() + needs.uses())
    calls = _learning_calls(spec.formula)
    if source.one_shot and (needs.reads_rows or calls):
        source = source.rereadable(roles)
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
    """As in R, from every row that has the argument, whatever the subset."""
    formula = Formula(call.parts[:1], True, ())
    alone = ModelSpec(formula, Options(threads=spec.options.threads), learnt=spec.learnt)
    data = ModelData(source, alone, _roles(formula, frozenset(), ()))
    stats = data.map_reduce(functools.partial(stats_of, None, True), add_stats)
    return TRANSFORMS[call.text].learn(call, stats.moments)
