"""Fits of a vector on a matrix."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..covariance import CovarianceSpec
from ..model import Options, matrix_spec
from ..pipeline import fit_model
from ..result import Fit
from ..sources import columns_of, is_table, library_of, name_of, open_arrays
from .arguments import drops_missing, flag, read_options
from .direct import Arrays, direct_fit


def checked_names(names: Sequence[str] | None) -> tuple[str, ...] | None:
    if isinstance(names, str):
        return (names,)
    return None if names is None else tuple(map(str, names))


@functools.lru_cache(maxsize=64, typed=True)
def matrix_options(
    weighted: bool, counted: bool, cov: Any, clusters: Any, missing: str, threads: int | None
) -> tuple[Options, CovarianceSpec]:
    given = {"weights": "weights" if weighted else None, "freq": "freq" if counted else None}
    options, vcov = read_options({**given, "cov": cov, "cluster": clusters, "threads": threads})
    return options._replace(drop_missing=drops_missing(missing)), vcov


def _cluster_vectors(cluster: Any, shape: tuple[int, ...]) -> dict[str, Any]:
    if is_table(cluster):
        parts = columns_of(cluster)
    elif hasattr(cluster, "columns"):
        parts = [cluster[key] for key in cluster.columns]
    elif isinstance(cluster, list | tuple) and cluster and np.ndim(cluster[0]) == 1:
        are_vectors = library_of(cluster[0]) == "dask" or np.shape(cluster[0]) == shape
        parts = list(cluster if are_vectors else np.transpose(cluster))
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
        options, vcov = matrix_options(*settings)
    except TypeError:
        # The cache's own complaint about a list would not name the option.
        options, vcov = matrix_options.__wrapped__(*settings)
    if type(intercept) is not bool:
        intercept = flag("intercept", intercept)
    weights = freq if weights is None else weights
    names = None if names is None else checked_names(names)
    given = X, y, weights, intercept, names
    if clusters is None and (result := direct_fit(given, options, vcov)):
        return result
    return fit_matrix(given, clusters or {}, options, vcov)


def fit_matrix(
    given: Arrays, clusters: Mapping[str, Any], options: Options, vcov: CovarianceSpec
) -> Fit:
    X, y, weights, intercept, names = given
    weighting = {} if options.weights is None else {options.weights: weights}
    source, width, own_names = open_arrays(X, {"y": y, **weighting, **clusters})
    names = checked_names(own_names if names is None else names)
    return fit_model(matrix_spec(width, names, name_of(y), intercept, options), source, vcov)
