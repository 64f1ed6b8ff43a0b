"""Fits of a vector on a matrix."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from ..basics import MOST_COEFFICIENTS, lazy
from ..errors import DataError, listing
from ..formula.terms import Formula
from ..model.blueprint import blueprint_of
from ..model.estimate import Estimate, accurate, estimate_from
from ..model.options import Options
from ..model.recipe import Recipe
from ..model.rows import Rows
from ..model.totals import Totals
from ..sources.arrays import ArraySource, name_of
from ..sources.open import open_arrays
from ..sources.tables import is_table, table_source
from ..variance.covariance import CLASSICAL
from .arguments import drops_missing, flag, read_options, thread_count
from .result import Fit, finished


@functools.lru_cache(maxsize=32)
def _formula(response: str, names: tuple[str, ...] | int, intercept: bool) -> Formula:
    columns = [f"x{j + 1}" for j in range(names)] if isinstance(names, int) else names
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise DataError(f"Each column needs its own name, but {listing(repeated)} is repeated.")
    return Formula.of_columns(response, columns, intercept)


def checked_names(names: Sequence[str] | None) -> tuple[str, ...] | None:
    if isinstance(names, str):
        return (names,)
    return None if names is None else tuple(map(str, names))


def matrix_recipe(
    width: int, names: Sequence[str] | None, response: str | None, intercept: bool, options: Options
) -> Recipe:
    if names is not None and len(names) != width:
        raise DataError(f"names has {len(names):,} entries, but X has {width:,} columns.")
    if not 0 < width + intercept <= MOST_COEFFICIENTS:
        raise DataError(
            f"A model needs from 1 to {MOST_COEFFICIENTS:,} coefficients, and this one has "
            f"{width + intercept:,}. X must have a row for each observation."
        )
    formula = _formula(response or "y", width if names is None else tuple(names), intercept)
    return Recipe(formula, options, {}, from_matrix=True)


class _PlainEstimate(Estimate):
    """What one call to the core gave. The rest is filled in only if somebody asks."""

    def __init__(self, X: Any, y: Any, intercept: bool, threads: int, solved: Any) -> None:
        self._given = X, y, intercept, threads
        self._moments, self.solution, _ = solved
        self.nobs = len(y)

    @lazy
    def recipe(self) -> Recipe:
        _, _, intercept, threads = self._given
        width = len(self.solution.exponents) - intercept
        return matrix_recipe(
            width, None, None, intercept, Options(drop_missing=False, threads=threads)
        )

    @lazy
    def totals(self) -> Totals:
        return Totals(blueprint_of(self.recipe.formula, ()), self._moments)

    @lazy
    def rows(self) -> Rows:
        return Rows(ArraySource(self._given[0], {"y": self._given[1]}), self.recipe)


def _cluster_vectors(cluster: Any, shape: tuple[int, ...]) -> dict[str, Any]:
    if is_table(cluster):
        source = table_source(cluster)
        parts = [cluster[name] for name in source.names()]
    elif isinstance(cluster, list | tuple) and cluster and np.ndim(cluster[0]) == 1:
        parts = list(cluster if np.shape(cluster[0]) == shape else np.transpose(cluster))
    elif getattr(cluster, "ndim", 1) == 2:
        parts = list(cluster.T)
    else:
        return {"cluster": cluster}
    return {f"cluster {at + 1}": part for at, part in enumerate(parts)}


def fit(
    X: Any,
    y: Any,
    *,
    intercept: bool = True,
    names: Sequence[str] | None = None,
    missing: str = "raise",
    weights: Any = None,
    freq: Any = None,
    cov: str | None = None,
    cluster: Any = None,
    threads: int | None = None,
) -> Fit:
    """Fit y = Xβ + ε by least squares.

    X is any real array-like with a row per observation: an array, a numeric data frame, a sparse
    matrix or a Dask array. NaN is an error unless `missing` is "drop". `weights` are sampling or
    precision weights, and imply HC1 errors unless `cov` is given; `freq` counts identical rows.
    `cov` is "classical" or "HC0" to "HC3". `cluster` is a vector of labels, or a list of two.
    """
    if (
        type(X) is type(y) is np.ndarray
        and names is weights is freq is cov is cluster is None
        and type(intercept) is bool
        and missing == "raise"
        and (threads is None or (type(threads) is int and 0 < threads <= 1024))
        and (solved := _core.fit_arrays(X, y, intercept, threads or 0, MOST_COEFFICIENTS))
    ):
        plain = _PlainEstimate(X, y, intercept, threads or 0, solved)
        if solved[2]:
            return Fit(plain, CLASSICAL, ())
        return finished(accurate(plain), "classical")
    options = Options(drop_missing=drops_missing(missing), threads=thread_count(threads))
    return fit_matrix(
        X,
        y,
        flag("intercept", intercept),
        names,
        options,
        weights=weights,
        freq=freq,
        cov=cov,
        cluster=cluster,
    )


def fit_matrix(
    X: Any,
    y: Any,
    intercept: bool,
    names: Sequence[str] | None,
    options: Options,
    *,
    weights: Any,
    cov: str | None,
    freq: Any = None,
    cluster: Any = None,
) -> Fit:
    roles = {role: v for role, v in (("weights", weights), ("freq", freq)) if v is not None}
    clusters = {} if cluster is None else _cluster_vectors(cluster, np.shape(y)[:1])
    sampling, errors = read_options(
        weights=None if weights is None else "weights",
        freq=None if freq is None else "freq",
        cov=cov,
        cluster=None if cluster is None else list(clusters),
    )
    options = options._replace(
        weights=sampling.weights, frequency=sampling.frequency, grouping=sampling.grouping
    )
    source, width, own_names = open_arrays(X, {"y": y, **roles, **clusters})
    names = checked_names(own_names if names is None else names)
    recipe = matrix_recipe(width, names, name_of(y), intercept, options)
    return finished(estimate_from(Rows(source, recipe)), errors)
