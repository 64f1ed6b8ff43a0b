"""A shortcut for NumPy arrays: the first pass and the solve in one call to the core.

For a small array, preparing those two stages would cost many times their arithmetic. The later
stages are the pipeline's own, so it gives the same warnings and covariances.
"""

import functools
from collections.abc import Callable
from typing import Any

from numpy import ndarray

from .. import _core, model
from ..basics import MOST_COEFFICIENTS, T, lazy
from ..covariance import CovarianceSpec
from ..model import Coding, ModelChunk, ModelData, ModelSpec, Options, SufficientStats
from ..pipeline import add_covariance
from ..result import Fit
from ..solver import SolvedModel, escalate_precision
from ..sources import MatrixChunk, OneChunk, Place, Roles

# X, y, the weights, whether there is an intercept, and the names.
Arrays = tuple[Any, Any, Any, bool, Any]
_TOP = Place()


@functools.lru_cache(maxsize=32)
def _resolved(width: int, names: Any, intercept: bool) -> Any:
    return model.resolve(model.matrix_spec(width, names, None, intercept, Options()).formula, ())


class _DirectModel(SolvedModel):
    """What the call gave. The rest is filled in only if somebody asks."""

    from_matrix, sparse = True, None

    def __init__(self, given: Arrays, options: Options, solved: Any) -> None:
        self._given, self.options = given, options
        self.moments, self.solution, self.nobs, self.df_resid, self.is_final = solved

    @lazy
    def spec(self) -> ModelSpec:
        X, _, _, intercept, names = self._given
        return model.matrix_spec(X.size // len(X), names, None, intercept, self.options)

    @lazy
    def stats(self) -> SufficientStats:
        return SufficientStats.of_matrix(self.spec, self.moments)

    @lazy
    def coding(self) -> Coding:
        return model.choose_coding(self.stats, self.spec)

    @lazy
    def data(self) -> ModelData:
        return ModelData(OneChunk((), self._rows().chunk), self.spec, Roles())

    def map_reduce(self, summarize: Callable[[ModelChunk], T], merge: Callable[[T, T], T]) -> T:
        return summarize(self._rows())

    def _rows(self) -> ModelChunk:
        X, y, weights, intercept, names = self._given
        chunk = MatrixChunk([X], {"y": y, self.options.weights or "": weights}, _TOP)
        resolved = _resolved(X.size // len(X), names, intercept)
        return ModelChunk(chunk, resolved, self.options, [X, y], (), (), weights)


def direct_fit(given: Arrays, options: Options, vcov: CovarianceSpec) -> Fit | None:
    """None if the input needs a conversion or a message."""
    X, y, weights, intercept, names = given
    if not (type(X) is type(y) is ndarray and (weights is None or type(weights) is ndarray)):
        return None
    if names is not None and not (X.ndim == 2 and len({*names}) == len(names) == X.shape[1]):
        return None
    frequency, drop, threads = options.frequency, options.drop_missing, options.threads
    solved = _core.fit_arrays(X, y, weights, frequency, drop, intercept, threads, MOST_COEFFICIENTS)
    if solved is None:
        return None
    direct = _DirectModel(given, options, solved)
    return add_covariance(direct if direct.is_final else escalate_precision(direct), vcov)
