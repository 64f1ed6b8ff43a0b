"""Format 2: a Fit or an Accumulator as built-ins and arrays.

The factorization and the coding are stored, and never worked out again, so loading changes no
number. A change to these keys, or to those in cpp/bindings/state.hpp, makes a new format, which
needs a migration of the state here.
"""

import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core, _restore
from ..api.accumulator import Accumulated, Accumulator, accumulator_of
from ..covariance import Covariance
from ..errors import DataError, Message
from ..formula import Formula, Node
from ..model import (
    CellIndex,
    Codebook,
    Coding,
    Factor,
    ModelSpec,
    ModelTerm,
    Options,
    ResolvedFormula,
    SufficientStats,
    Wanted,
)
from ..result import Fit
from ..solver import SolvedModel
from ..sources import Levels, MissingCodes, objects, plain_keys

FORMAT = 2
State = dict[str, Any]

# The fields that are stored as they are.
_OPTIONS = "weights", "frequency", "threads", "min_n"
_RESOLVED = "direct", "products", "dense_products", "factor_terms"
_FACTOR = "name", "column", "codes", "labels", "counts"
_TERM = "factors", "labels", "start", "cells"
_COVARIANCE = "kind", "description", "meat", "df", "adjusted", "facts", "unknown", "axes"
_ACCUMULATED = "intercept", "names", "columns", "width"


def reduced_fit(
    model: SolvedModel, covariance: Covariance, notes: Sequence[str]
) -> tuple[Any, ...]:
    spec, stats, coding = model.spec, model.stats, model.coding
    return _reduced(
        "Fit",
        responses=_trees(spec.formula.responses),
        intercept=coding.intercept,
        from_matrix=spec.from_matrix,
        options=_fields(spec.options, _OPTIONS),
        subset=[(name, w.plain()) for name, w in spec.options.keep],
        missing_codes=tuple(spec.options.missing_codes),
        has_names=spec.has_names,
        rare_terms=model.rare_terms,
        codebooks=[
            (name, [(code, book.titles[code]) for code in sorted(book.anywhere)])
            for name, book in (stats.codebooks or {}).items()
        ],
        learnt=list(zip(_trees(list(spec.learnt)), spec.learnt.values(), strict=True)),
        layout=_fields(stats.resolved, _RESOLVED),
        sources=_trees(stats.resolved.sources),
        factor_variables=_trees(stats.resolved.factors),
        levels=[
            (plain_keys(each.values.tolist()), each.declared, [*(each.titles or {}).items()])
            for each in stats.levels
        ],
        moments=stats.moments.state(),
        response=coding.response,
        factors=[_fields(factor, _FACTOR) for factor in coding.factors],
        terms=[
            (_trees(t.variables), [*t.targets.items()], _fields(t, _TERM)) for t in coding.terms
        ],
        columns=coding.columns,
        solution=model.solution.state(),
        covariance=_fields(covariance, _COVARIANCE),
        warnings=[(str(note), getattr(note, "code", "")) for note in notes],
    )


def _fit(state: State) -> Fit:
    terms = [
        ModelTerm(_nodes(v), targets=dict(targets), **rest) for v, targets, rest in state["terms"]
    ]
    formula = Formula(
        _nodes(state["responses"]), state["intercept"], tuple(t.variables for t in terms)
    )
    keep = tuple((name, Wanted.of_plain(plain)) for name, plain in state["subset"])
    options = Options(
        keep=keep, missing_codes=MissingCodes(*state["missing_codes"]), **state["options"]
    )
    learnt = {_nodes([call])[0]: constants for call, constants in state["learnt"]}
    nodes = _nodes(state["factor_variables"]), tuple(terms), _nodes(state["sources"])
    stats = SufficientStats(
        ResolvedFormula(formula, *nodes, **state["layout"]),
        _core.CrossMoments.from_state(state["moments"]),
        [
            Levels(objects(v), declared, dict(titles) or None)
            for v, declared, titles in state["levels"]
        ],
        codebooks={
            name: Codebook(dict(pairs), frozenset(dict(pairs)))
            for name, pairs in state["codebooks"]
        },
    )
    factors = [Factor(**fields) for fields in state["factors"]]
    index = CellIndex.of(stats, factors)
    coding = Coding(state["response"], formula.intercept, factors, index, terms, state["columns"])
    spec = ModelSpec(formula, options, state["from_matrix"], learnt, state["has_names"])
    model = SolvedModel(spec, None, stats, coding, _core.Solution.from_state(state["solution"]))
    model.rare_terms = state["rare_terms"]
    notes = tuple(Message(*note) for note in state["warnings"])
    return Fit(model, Covariance(**state["covariance"]), notes)


def reduced_accumulator(state: Accumulated) -> tuple[Any, ...]:
    moments = state.moments and state.moments.state()
    return _reduced("Accumulator", settings=_fields(state, _ACCUMULATED), moments=moments)


def _accumulator(state: State) -> Accumulator:
    moments = state["moments"] and _core.CrossMoments.from_state(state["moments"])
    return accumulator_of(Accumulated(moments=moments, **state["settings"]))


def _reduced(kind: str, **content: Any) -> tuple[Any, ...]:
    state = {"format": FORMAT, "kind": kind, "content": content, "checksum": _checksum(content)}
    return _restore, (state,)


def restored(state: Any) -> Fit | Accumulator:
    try:
        version, content = state["format"], state.get("content")
        if version == FORMAT and state["checksum"] == _checksum(content):
            return _fit(content) if state["kind"] == "Fit" else _accumulator(content)
        is_later = version > FORMAT
    except (LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise DataError.of("damaged_pickle") from error
    code = "later_format" if is_later else "damaged_pickle"
    raise DataError.of(code, found=version, known=FORMAT)


def _checksum(content: State) -> int:
    """JSON refuses whatever is neither a built-in nor an array."""

    def of_array(array: Any) -> tuple[Any, ...]:
        return array.shape, zlib.crc32(np.ascontiguousarray(array, "<f8").ravel().data)

    return zlib.crc32(json.dumps(content, default=of_array).encode())


def _fields(value: object, names: Sequence[str]) -> State:
    return {name: getattr(value, name) for name in names}


def _trees(nodes: Sequence[Node]) -> list[Any]:
    return [(node.kind, node.text, _trees(node.parts)) for node in nodes]


def _nodes(trees: Sequence[Any]) -> tuple[Node, ...]:
    return tuple(Node(kind, text, _nodes(parts)) for kind, text, parts in trees)
