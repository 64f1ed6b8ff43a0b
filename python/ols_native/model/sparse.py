"""Passes over a sparse matrix that visit its nonzero entries alone.

Each returns None where a value needs a message or more precision, and dense slices then serve.
"""

from typing import Any

import numpy as np

from .. import _core
from ..basics import Array, Floats, lazy
from ..sources.arrays import ArraySource
from ..sources.columns import readable
from ..sources.source import Source
from .blueprint import blueprint_of
from .groups import grouped
from .recipe import Block, Recipe, batch_of
from .rows import Rows
from .totals import Totals

# Fuller matrices are summed faster as dense slices.
_MOST_FILLED = 0.25


def _canonical(matrix: Any) -> Any:
    """Repeated entries add up in the matrix's own dtype, as they do in `toarray`."""
    if matrix.has_canonical_format:
        return matrix
    matrix = matrix.copy()
    matrix.sum_duplicates()
    return matrix


def sparse_values(
    solution: _core.Solution, matrix: Any, coefficients: _core.Coefficients
) -> Floats | None:
    """A linear function of the constant and the columns, in the solution's units."""
    if solution.sensitive or solution.transforms_regressors or matrix.dtype.kind not in "fiub":
        return None
    by_slot = coefficients.by_slot()
    values: Floats = np.asarray(_canonical(matrix) @ by_slot[1:-1], np.float64)
    values += by_slot[0]
    return values if np.isfinite(values).all() else None


class SparseRows(Rows):
    def __init__(self, source: ArraySource, recipe: Recipe) -> None:
        super().__init__(source, recipe)
        self._matrix = _canonical(source.matrix.unconverted)
        self._vectors = source.vectors_alone()

    @lazy
    def _response(self) -> Block:
        block = Block(self._vectors, blueprint_of(self.recipe.formula, ()), self.recipe.options)
        block.numbers = [self._vectors.numbers("y")]
        return block

    def _moments(self, batch: _core.Batch) -> _core.Moments | None:
        matrix = self._matrix
        starts, indices = (a.astype(np.int32, copy=False) for a in (matrix.indptr, matrix.indices))
        values, threads = readable(matrix.data, "X"), self.recipe.options.threads
        try:
            return _core.accumulate_sparse(matrix.shape[1], starts, indices, values, batch, threads)
        except _core.BadValue:
            return None

    def totals(self, exact: bool) -> Totals:
        if (moments := self._moments(self._response.batch())) is None:
            return super().totals(exact)
        grouping = self.recipe.options.grouping
        census = None if grouping is None else grouped(self._vectors, grouping, None).census
        return Totals(self._response.blueprint, moments, (), census)

    def score_products(self, solution: _core.Solution) -> Floats | None:
        """The sum of u u' by slot, for the scores u = w e x."""
        residuals = sparse_values(solution, self._matrix, _core.Coefficients.residual(solution))
        if residuals is None or solution.response_exponent or solution.weight_exponent:
            return None
        options, (response,) = self.recipe.options, self._response.numbers
        given: Array | int = 1 if self._response.weights is None else self._response.weights
        with np.errstate(all="ignore"):
            residuals += np.subtract(response, solution.response_shift, dtype=np.float64)
            scores = np.where(np.isfinite(residuals), residuals * given, 0)
            weights = scores * np.nan_to_num(residuals) if options.frequency else scores * scores
        nothing = np.broadcast_to(0.0, len(weights))
        moments = self._moments(
            batch_of([nothing], [], weights, None, options._replace(frequency=False))
        )
        return None if moments is None else moments.dense_products()


def matrix_rows(source: Source, recipe: Recipe) -> Rows:
    if isinstance(source, ArraySource) and hasattr(matrix := source.matrix.unconverted, "nnz"):
        most = min(_MOST_FILLED * matrix.shape[0] * matrix.shape[1], np.iinfo(np.int32).max)
        if 0 < matrix.nnz <= most:
            return SparseRows(source, recipe)
    return Rows(source, recipe)
