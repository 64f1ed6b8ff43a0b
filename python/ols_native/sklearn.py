"""A scikit-learn regressor."""

import numbers
from typing import Any, Self

import numpy as np

from .api.arrays import fit_matrix, matrix_options
from .basics import Floats
from .errors import require
from .result import estimates_of

require("sklearn", "sklearn")
from sklearn.base import BaseEstimator, RegressorMixin  # noqa: E402
from sklearn.utils.validation import assert_all_finite, check_is_fitted, validate_data  # noqa: E402


class OLSRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Least squares for a Pipeline. `result_` is the whole `Fit`.

    With dependent columns, `coef_` is the solution of least norm, as in LinearRegression, while
    `result_` has NaN for the later ones and warns.
    Errors are classical unless `cov` says otherwise, or there are sample weights.
    """

    def __init__(
        self, *, fit_intercept: bool = True, cov: str | None = None, threads: int | None = None
    ) -> None:
        self.fit_intercept = fit_intercept
        self.cov = cov
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        # The core finds values that are not finite as it sums, at no extra cost.
        X, y = validate_data(
            self, X, y, accept_sparse="csr", y_numeric=True, ensure_all_finite=False
        )
        names = getattr(self, "feature_names_in_", None)
        weighted = sample_weight is not None
        if isinstance(sample_weight, numbers.Real):
            sample_weight = np.full(len(y), sample_weight)
        settings = weighted, False, self.cov, None, "raise", self.threads
        options, vcov = matrix_options.__wrapped__(*settings)
        options = options._replace(allow_few_rows=True)
        given = X, y, sample_weight, bool(self.fit_intercept), names
        self.result_ = fit_matrix(given, {}, options, vcov)
        params, first = np.nan_to_num(self.result_.params), int(self.fit_intercept)
        if self.result_.aliased:
            qr = estimates_of(self.result_).model.qr
            null = qr.in_coefficient_units(qr.null_space.T).T
            null /= np.abs(null[first:]).max(axis=0)
            params -= null @ np.linalg.lstsq(null[first:], params[first:])[0]
        self.intercept_ = float(params[0]) if self.fit_intercept else 0.0
        self.coef_ = params[first:]
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False, ensure_all_finite=False)
        with np.errstate(invalid="ignore"):
            result: Floats = X @ self.coef_ + self.intercept_
        # A bad value shows in the result, which is far quicker to search than X.
        if not np.isfinite(result).all():
            assert_all_finite(X, input_name="X", estimator_name=type(self).__name__)
        return result
