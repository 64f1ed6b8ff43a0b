"""A first pass over a sparse matrix that visits its nonzero entries alone."""

import numpy as np

from .. import _core
from ..sources.arrays import ArraySource
from ..sources.columns import readable
from ..sources.source import Source
from .blueprint import blueprint_of
from .groups import grouped
from .recipe import Block, Recipe
from .totals import Totals

# Fuller matrices are summed faster as dense slices.
_MOST_FILLED = 0.25


def sparse_totals(source: Source, recipe: Recipe) -> Totals | None:
    """None unless the source is a sparse matrix with nothing for the dense path to report."""
    matrix = source.matrix.unconverted if isinstance(source, ArraySource) else None
    if not isinstance(source, ArraySource) or matrix is None or isinstance(matrix, np.ndarray):
        return None
    rows, width = matrix.shape
    if not 0 < matrix.nnz <= min(_MOST_FILLED * rows * width, np.iinfo(np.int32).max):
        return None
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    options, chunk = recipe.options, source.vectors_alone()
    block = Block(chunk, blueprint_of(recipe.formula, ()), options)
    block.numbers = [chunk.numbers("y")]
    starts, indices = (
        part.astype(np.int32, copy=False) for part in (matrix.indptr, matrix.indices)
    )
    try:
        moments = _core.accumulate_sparse(
            width, starts, indices, readable(matrix.data, "X"), block.batch(), options.threads
        )
    except _core.BadValue:
        return None
    census = None if options.grouping is None else grouped(chunk, options.grouping, None).census
    return None if moments is None else Totals(block.blueprint, moments, (), census)
