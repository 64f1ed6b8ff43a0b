"""The fastest ways that we found to get coefficients from other libraries."""

import numpy as np
import scipy.linalg
import tabmat


def numpy_normal_equations(X, y):
    moment = X.T @ y
    inverse = np.linalg.inv(X.T @ X)
    params = inverse @ moment
    np.sqrt((y @ y - params @ moment) / (len(y) - len(params)) * inverse.diagonal())
    return params


def numpy_sandwich(X, y, weights=None, cov="classical"):
    """Standard errors of a weighted fit, or robust ones. X holds the constant column."""
    weighted = X if weights is None else X * weights[:, None]
    inverse, moment = np.linalg.inv(weighted.T @ X), weighted.T @ y
    params = inverse @ moment
    df = len(y) - len(params)
    if cov == "classical":
        total = y @ y if weights is None else (y * weights) @ y
        return np.sqrt((total - params @ moment) / df * inverse.diagonal())
    residuals = y - X @ params
    residuals /= np.sqrt(df / len(y)) if cov == "HC1" else 1 - np.vecdot(X @ inverse, weighted)
    scores = weighted * residuals[:, None]
    return np.sqrt((inverse @ (scores.T @ scores) @ inverse).diagonal())


def tabmat_matrix(frame, columns):
    """With every factor kept as codes, which is its fastest setting. The intercept comes first."""
    frame = frame[columns].astype(
        {name: "category" for name in columns if frame[name].dtype == "str"}
    )
    return tabmat.from_df(
        frame.assign(one=1.0)[["one", *columns]], drop_first=True, cat_threshold=2
    )


def tabmat_solve(matrix, y, weights):
    gram = matrix.sandwich(weights)
    gram = gram if isinstance(gram, np.ndarray) else gram.toarray()
    return scipy.linalg.cho_solve(
        scipy.linalg.cho_factor(gram), matrix.transpose_matvec(weights * y)
    )


def tabmat_fit(frame, columns, incomplete=False):
    """Coefficients only: it is spared the standard errors."""
    frame = frame[["score", *columns]].dropna() if incomplete else frame
    return tabmat_solve(
        tabmat_matrix(frame, columns), frame["score"].to_numpy(), np.ones(len(frame))
    )


def ours(fit):
    """Asks for the standard errors too."""
    return (fit.bse, fit.params)[1]
