"""Fits of NumPy arrays in one call to the core. For small arrays, the rest would cost far more."""

from typing import Any

import numpy as np

from .. import _core
from ..basics import MOST_COEFFICIENTS, Array, lazy
from ..model.blueprint import blueprint_of
from ..model.estimate import Estimate, accurate
from ..model.options import Options
from ..model.recipe import Recipe, batch_of, matrix_recipe
from ..model.rows import Rows
from ..model.totals import Totals
from ..sources.arrays import ArraySource
from ..variance.choose import Errors
from ..variance.covariance import CLASSICAL
from ..variance.robust import heteroskedastic_of_batch
from .result import Fit, finished


class _DirectEstimate(Estimate):
    """What the call gave. The rest is filled in only if somebody asks."""

    def __init__(self, given: tuple[Any, ...], options: Options, solved: Any) -> None:
        self._given, self._options = given, options
        self._moments, self.solution, used, _ = solved
        self.nobs = round(self._moments.weight_sum) if options.frequency else used

    @property
    def threads(self) -> int:
        return self._options.threads

    @lazy
    def recipe(self) -> Recipe:
        X, _, _, intercept, names = self._given
        return matrix_recipe(X.size // len(X), names, None, intercept, self._options)

    @lazy
    def totals(self) -> Totals:
        return Totals(blueprint_of(self.recipe.formula, ()), self._moments)

    @lazy
    def rows(self) -> Rows:
        X, y, weights, _, _ = self._given
        role = self._options.weights
        return Rows(ArraySource(X, {"y": y, role: weights} if role else {"y": y}), self.recipe)


def direct_fit(
    X: Array,
    y: Array,
    weights: Array | None,
    intercept: bool,
    names: tuple[str, ...] | None,
    options: Options,
    errors: Errors,
) -> Fit | None:
    """None if the input needs a conversion or a message."""
    if names is not None and not (X.ndim == 2 and len({*names}) == len(names) == X.shape[1]):
        return None
    solved = _core.fit_arrays(
        X,
        y,
        weights,
        options.frequency,
        options.drop_missing,
        intercept,
        options.threads,
        MOST_COEFFICIENTS,
    )
    if solved is None:
        return None
    estimate = _DirectEstimate((X, y, weights, intercept, names), options, solved)
    if solved[3] and errors == "classical":
        return Fit(estimate, CLASSICAL, ())
    if solved[3] and isinstance(errors, str):
        batch = batch_of([X, y], [], weights, None, options)
        if covariance := heteroskedastic_of_batch(estimate, batch, errors):
            fit = Fit(estimate, covariance, ())
            if not np.isnan(fit.bse).any():
                return fit
    return finished(accurate(estimate), errors)
