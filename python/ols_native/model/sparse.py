"""Passes over a sparse matrix that visit its nonzero entries alone.

Each returns None where a value needs a message or more precision, and dense slices then serve.
"""

from typing import Any

import numpy as np

from .. import _core
from ..basics import Array, Floats, lazy
from ..sources import ArraySource, Source, readable
from .data import ModelData
from .groups import grouped
from .stats import SufficientStats

# Fuller matrices are summed faster as dense slices.
_MOST_FILLED = 0.25


def is_sparse(source: Source) -> bool:
    if not isinstance(source, ArraySource) or not hasattr(
        matrix := source.matrix.unconverted, "nnz"
    ):
        return False
    most = min(_MOST_FILLED * matrix.shape[0] * matrix.shape[1], np.iinfo(np.int32).max)
    return bool(0 < matrix.nnz <= most)


def _canonical(matrix: Any) -> Any:
    """Repeated entries add up in the matrix's own dtype, as they do in `toarray`."""
    if matrix.has_canonical_format:
        return matrix
    matrix = matrix.copy()
    matrix.sum_duplicates()
    return matrix


def sparse_fitted(solution: _core.Solution, matrix: Any, y: Array | None = None) -> Floats | None:
    """The fitted values, less `y` if it is given."""
    if matrix.dtype.kind not in "fiub" or (plain := solution.plain_coefficients()) is None:
        return None
    shift, intercept, slopes = plain
    values: Floats = np.asarray(_canonical(matrix) @ slopes, np.float64)
    values += intercept + shift if y is None else intercept
    if not np.isfinite(values).all():
        return None
    return values if y is None else values - np.subtract(y, shift, dtype=np.float64)


class SparseData(ModelData):
    source: ArraySource

    @lazy
    def _matrix(self) -> Any:
        return _canonical(self.source.matrix.unconverted)

    @lazy
    def _vectors(self) -> tuple[list[Array], Array | None]:
        """The responses and the weights."""
        vectors, weights = self.source.vectors_alone(), self.spec.options.weights
        responses = [vectors.numbers("y") for _ in self.spec.formula.responses]
        return responses, None if weights is None else vectors.numbers(weights)

    def _moments(
        self, y: list[Array], weights: Array | None, frequency: bool
    ) -> _core.CrossMoments | None:
        matrix, options = self._matrix, self.spec.options
        starts, indices = (a.astype(np.int32, copy=False) for a in (matrix.indptr, matrix.indices))
        batch = _core.Batch(matrix.shape[0], y, [], weights, None, frequency, options.drop_missing)
        entries = starts, indices, readable(matrix.data, "X")
        try:
            return _core.accumulate_sparse(matrix.shape[1], *entries, batch, options.threads)
        except _core.BadValue:
            return None

    def summarize(self, extended: bool = False) -> SufficientStats:
        if (moments := self._moments(*self._vectors, self.spec.options.frequency)) is None:
            return super().summarize(extended)
        grouping, vectors = self.grouping, self.source.vectors_alone()
        groups = () if grouping is None else (grouped(vectors, grouping, None).groups,)
        return SufficientStats.of_matrix(self.spec, moments)._replace(groups=groups)

    def score_products(self, solution: _core.Solution) -> Floats | None:
        """The sum of u u' by slot, for the scores u = w e x."""
        (y,), given = self._vectors
        with np.errstate(all="ignore"):
            if (residuals := sparse_fitted(solution, self._matrix, y)) is None:
                return None
            scores = np.where(
                np.isfinite(residuals), residuals * (1 if given is None else given), 0
            )
            weights = scores * (np.nan_to_num(residuals) if self.spec.options.frequency else scores)
        if (moments := self._moments([], weights, False)) is None:
            return None
        # The response has a slot too, which no coefficient reads.
        return np.pad(moments.dense_gram(), [(0, 1), (0, 1), (0, 0)])
