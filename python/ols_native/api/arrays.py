"""Fits of a vector on a matrix."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..model.estimate import estimate_from
from ..model.options import Options
from ..model.recipe import matrix_recipe
from ..model.sparse import matrix_rows
from ..sources.arrays import name_of
from ..sources.open import open_arrays
from ..sources.tables import is_table, table_source
from ..variance.choose import Errors
from .arguments import drops_missing, flag, read_options
from .direct import direct_fit
from .result import Fit, finished


def checked_names(names: Sequence[str] | None) -> tuple[str, ...] | None:
    if isinstance(names, str):
        return (names,)
    return None if names is None else tuple(map(str, names))


def matrix_options(
    weighted: bool,
    counted: bool,
    cov: str | None,
    clusters: tuple[str, ...] | None,
    missing: str,
    threads: int | None,
) -> tuple[Options, Errors]:
    options, errors = read_options(
        weights="weights" if weighted else None,
        freq="freq" if counted else None,
        cov=cov,
        cluster=clusters,
        threads=threads,
    )
    return options._replace(drop_missing=drops_missing(missing)), errors


_known_options = functools.lru_cache(maxsize=64, typed=True)(matrix_options)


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
    clusters = None if cluster is None else _cluster_vectors(cluster, np.shape(y)[:1])
    roles = None if clusters is None else tuple(clusters)
    settings = weights is not None, freq is not None, cov, roles, missing, threads
    try:
        options, errors = _known_options(*settings)
    except TypeError:
        # The cache's own complaint about a list would not name the option.
        options, errors = matrix_options(*settings)
    if type(intercept) is not bool:
        intercept = flag("intercept", intercept)
    weights = freq if weights is None else weights
    names = None if names is None else checked_names(names)
    if (
        type(X) is type(y) is np.ndarray
        and (weights is None or type(weights) is np.ndarray)
        and clusters is None
        and (result := direct_fit(X, y, weights, intercept, names, options, errors))
    ):
        return result
    return fit_matrix(X, y, weights, clusters or {}, intercept, names, options, errors)


def fit_matrix(
    X: Any,
    y: Any,
    weights: Any,
    clusters: Mapping[str, Any],
    intercept: bool,
    names: Sequence[str] | None,
    options: Options,
    errors: Errors,
) -> Fit:
    weighting = {} if options.weights is None else {options.weights: weights}
    source, width, own_names = open_arrays(X, {"y": y, **weighting, **clusters})
    names = checked_names(own_names if names is None else names)
    recipe = matrix_recipe(width, names, name_of(y), intercept, options)
    return finished(estimate_from(matrix_rows(source, recipe)), errors)
