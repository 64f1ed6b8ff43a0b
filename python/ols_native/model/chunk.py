"""From a chunk of the user's columns to the arrays that the core reads."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from ..basics import Array
from ..errors import DataError, message
from ..formula import Node, columns_in, evaluate, inputs_of, label
from ..sources import Chunk, Keys, Levels, MatrixChunk, Roles
from .levels import require_size
from .resolved import ResolvedFormula, column_of, resolve
from .spec import ModelSpec, Options, role_of
from .subset import Matches, subset_of


class ModelChunk(NamedTuple):
    chunk: Chunk
    resolved: ResolvedFormula
    options: Options
    # In the order of the layout. None for a column that a prediction does without.
    numbers: Sequence[Array | None]
    codes: Sequence[Array | None]
    levels: Sequence[Levels]
    weights: Array | None = None
    subset: Array | None = None
    matches: Matches | None = None
    # The number of rows in which each calculation has no finite value.
    undefined: Counter[Node] | None = None

    def batch(self, rows: slice | Array | None = None) -> _core.Batch:
        count, options = self.chunk.rows, self.options
        numbers, codes, weights, subset = self.numbers, self.codes, self.weights, self.subset
        if rows is not None:
            count = len(range(count)[rows] if isinstance(rows, slice) else rows)
            numbers, codes, (weights, subset) = (
                [None if each is None else each[rows] for each in kind]
                for kind in (numbers, codes, (weights, subset))
            )
        rules = options.frequency, options.drop_missing
        return _core.Batch(count, numbers, codes, weights, subset, *rules)

    def used_rows(self, rows: slice | None = None) -> Array:
        """A flag for each row: in the subset, complete, and of nonzero weight."""
        sizes = [len(each) or 1 for each in self.levels]
        layout = _core.ColumnLayout(len(self.resolved.sources), levels=sizes)
        try:
            return _core.used_rows(layout, self.batch(rows), self.options.threads)
        except _core.BadValue as bad:
            raise self.explain(bad) from None

    def explain(self, bad: _core.BadValue) -> DataError:
        fault, column, row = bad.args
        where, frequency = self.chunk.place.describe(row), self.options.frequency
        if fault == _core.Fault.BAD_WEIGHT and self.weights is not None:
            value = self.weights[row]
            hint = message("hint_sampling_weights") if 0 < value < 1e15 else ""
            code, name = "bad_frequency" if frequency else "bad_weight", self.options.weights
            shown = "missing" if value != value else value
            return DataError.of(code, name=name, value=shown, where=where, hint=hint)
        code = "missing_value" if fault == _core.Fault.MISSING else "infinite_value"
        name = ", ".join(columns_in(self.resolved.sources[column]))
        return DataError.of(code, name=name, where=where)


def read_chunk(spec: ModelSpec, roles: Roles, chunk: Chunk) -> ModelChunk:
    """For a first pass: the factors and their levels are as this chunk has them."""
    if spec.from_matrix:
        return _read_numbers(spec, chunk, resolve(spec.formula, ()))
    chunk.load(roles.columns, spec.options.threads)
    factors = tuple(v for v in spec.formula.variables() if _is_factor(v, spec, chunk))
    result = _read_numbers(spec, chunk, resolve(spec.formula, factors))
    most = spec.options.most_coefficients
    if not factors:
        if result.resolved.first_outcome > most:
            require_size(result.resolved, (), most)
        return result
    # Declared levels without rows are dropped where they would be costly.
    roomy = max(64, chunk.rows // 16)
    keys = [chunk.keys(column_of(factor)) for factor in factors]
    keys = [k.compacted() if k.levels.declared and len(k.levels) > roomy else k for k in keys]
    result = _with_keys(result, keys)
    if result.resolved.excess([len(each) for each in result.levels], most):
        used = result.used_rows()
        result = _with_keys(result, [each.compacted(used) for each in keys])
        require_size(result.resolved, result.levels, most)
    return result


def read_chunk_like(
    spec: ModelSpec, roles: Roles, resolved: ResolvedFormula, levels: Sequence[Levels], chunk: Chunk
) -> ModelChunk:
    """With the codes of an earlier pass. Without a response, other columns may be absent too."""
    chunk.load(roles.columns, spec.options.threads)
    only = None if spec.formula.responses else {*roles.columns}
    result, codes = _read_numbers(spec, chunk, resolved, only), list[Array | None]()
    for name, known in zip(resolved.factor_columns(), levels, strict=True):
        keys = chunk.keys(name) if only is None or name in only else None
        if keys is not None and not keys.levels.same_as(known):
            keys = keys.recoded(known.codes_of(keys.levels), known)
        codes.append(None if keys is None else keys.codes)
    return result._replace(codes=codes, levels=levels)


def require_defined(undefined: Counter[Node] | None) -> None:
    for node, count in (undefined or {}).items():
        raise DataError.of("undefined_value", name=label(node), count=count)


def _with_keys(chunk: ModelChunk, keys: Sequence[Keys]) -> ModelChunk:
    return chunk._replace(codes=[k.codes for k in keys], levels=[k.levels for k in keys])


def _is_factor(variable: Node, spec: ModelSpec, chunk: Chunk) -> bool:
    role = role_of(variable, spec.options.categorical)
    return isinstance(chunk.column(variable.text), Keys) if role == "term" else role == "key"


def _read_numbers(
    spec: ModelSpec, chunk: Chunk, resolved: ResolvedFormula, only: Collection[str] | None = None
) -> ModelChunk:
    options = spec.options
    weights = None if options.weights is None else chunk.numbers(options.weights)
    if isinstance(chunk, MatrixChunk):
        y = [chunk.numbers("y") if only is None else None for _ in resolved.formula.responses]
        return ModelChunk(chunk, resolved, options, [*chunk.regressors, *y], (), (), weights)
    subset, matches = subset_of(chunk, options)
    values: dict[Node, Array] = {}
    undefined: Counter[Node] = Counter()
    for node in resolved.sources if only is None else _needed_to_predict(resolved, only):
        if node in values:
            continue
        if node.kind == "column":
            values[node] = chunk.numbers(node.text)
        else:
            values[node], undefined[node] = _calculate(node, spec, chunk, subset)
    numbers = [values.get(node) for node in resolved.sources]
    found = subset, matches, +undefined if undefined else None
    return ModelChunk(chunk, resolved, options, numbers, (), (), weights, *found)


def _needed_to_predict(resolved: ResolvedFormula, columns: Collection[str]) -> list[Node]:
    sources, direct = resolved.sources, resolved.direct
    regressors = sources[:direct] + sources[direct + len(resolved.formula.responses) :]
    return [node for node in regressors if all(name in columns for name in columns_in(node))]


def _calculate(
    node: Node, spec: ModelSpec, chunk: Chunk, subset: Array | None
) -> tuple[Array, int]:
    """The values, and how many are not finite although their inputs are."""
    with np.errstate(all="ignore"):
        values: Array = evaluate(node, chunk, spec.learnt)
    bad = ~np.isfinite(values)
    if not bad.any():
        return values, 0
    values = np.where(bad, np.nan, values)
    for each in inputs_of(node):
        bad &= np.isfinite(evaluate(each, chunk, {}))
    return values, int(np.count_nonzero(bad if subset is None else bad & subset))
