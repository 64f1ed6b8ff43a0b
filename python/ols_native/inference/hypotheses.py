"""Wald tests of terms and of linear hypotheses, and the joint confidence region."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..basics import Array, Floats, rescaled
from ..errors import DataError, NotAvailableError, listing, quoted, suggestion
from ..table import Table
from .distributions import checked_alpha, f_p, stats
from .effects import effect_of
from .geometry import basis_of, lower_solved, unit_columns
from .statistics import FTest, Statistics


def kept_in(fit: Statistics, span: slice) -> Array:
    return np.arange(span.start, span.stop)[~np.isnan(fit.params[span])]


def untested_note(fit: Statistics, f: Floats, df: Floats) -> list[str]:
    terms = zip(fit._estimate.coding.terms, f, df, strict=False)
    untested = [term.plan.name for term, value, count in terms if count and value != value]
    if not untested or not fit._variance > 0:
        return []
    return [f"The covariance has too little information to test {listing(untested)}."]


def wald_terms(fit: Statistics) -> Table:
    terms = fit._estimate.coding.terms
    rows, estimates = fit._geometry.inverse_root, fit._estimate.solution.scaled_params
    kept = (kept_in(fit, term.span) for term in terms)
    tests = [effect_of(rows[each], estimates[each]).test(fit) for each in kept]
    f, df_num, df_den = np.array(tests, dtype=float).reshape(-1, 3).T
    notes = untested_note(fit, f, df_num)
    if any(len(term.plan.variables) > 1 for term in terms):
        notes.append(
            "A term within an interaction is tested at the base level, or at zero, of its "
            "partners. anova() tests it overall."
        )
    return Table(
        {
            "term": [term.plan.name for term in terms],
            "f": f,
            "df_num": df_num.astype(int),
            "df_den": df_den,
            "p": f_p(f, df_num, df_den),
        },
        title="Wald tests of terms",
        notes=notes,
    )


def _positions(fit: Statistics, names: Sequence[str]) -> list[int]:
    known = {name: at for at, name in enumerate(fit.names)}
    for name in names:
        if name not in known and any(name == t.plan.name for t in fit._estimate.coding.terms):
            raise DataError(
                f"{quoted(name)} is a term, not one coefficient. wald_terms() tests whole terms; "
                "here, list its coefficients from names."
            )
        if name not in known:
            raise DataError(
                f"There is no coefficient {quoted(name)}. {suggestion(name, fit.names)}"
            )
    return [known[name] for name in names]


def _numbers(name: str, values: Any) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except ValueError:
        raise DataError(f"{name} must hold numbers, in rows of one length.") from None


def _restrictions(fit: Statistics, R: Any) -> Floats:
    count = len(fit.params)
    names = [R] if isinstance(R, str) else R.tolist() if isinstance(R, np.ndarray) else R
    if isinstance(names, list | tuple) and names and all(isinstance(n, str) for n in names):
        matrix = np.zeros((len(names), count))
        matrix[range(len(names)), _positions(fit, names)] = 1
    else:
        matrix = np.atleast_2d(_numbers("R", R))
    if (
        matrix.ndim != 2
        or matrix.shape[1] != count
        or not matrix.size
        or not np.isfinite(matrix).all()
    ):
        raise DataError(
            f"R must be finite, with a column for each of the {count} coefficients, but has shape "
            f"{matrix.shape}. A list of coefficient names also serves."
        )
    if involved := [
        fit.names[j] for j in np.flatnonzero(np.isnan(fit.params) & matrix.any(axis=0))
    ]:
        raise DataError(f"{listing(involved)} could not be estimated, and so cannot be tested.")
    if np.linalg.matrix_rank(unit_columns(unit_columns(matrix).T)) < len(matrix):
        raise DataError("Some rows of R are zero or follow from the others. Remove them.")
    return matrix


def _whitened(fit: Statistics, matrix: Floats) -> tuple[Floats, Floats]:
    """(U, T), with R b = T' U' (the whitened response) and U orthonormal."""
    kept = ~np.isnan(fit.params)
    rows = rescaled(matrix, fit._exponents)[:, kept] @ fit._geometry.inverse_root[kept]
    basis, triangle = np.linalg.qr(rows.T)
    return basis, triangle


def wald_test(fit: Statistics, R: Any, q: Any) -> FTest:
    matrix = _restrictions(fit, R)
    target = _numbers("q", 0 if q is None else q).ravel()
    if len(target) not in (1, len(matrix)) or not np.isfinite(target).all():
        raise DataError(f"q must have a finite value for each of the {len(matrix)} rows of R.")
    basis, triangle = _whitened(fit, matrix)
    difference = matrix @ np.nan_to_num(fit.params) - target
    test = fit._f_statistic(basis, lower_solved(triangle.T, difference))
    return FTest(*test, float(f_p(*test)))


def xtx_root(fit: Statistics) -> Floats:
    solution = fit._estimate.solution
    kept = ~np.isnan(fit.params)
    columns = fit._geometry.raw[:, :-1]
    basis = basis_of(columns[:, kept])
    root = np.zeros((len(kept), len(kept)))
    root[kept] = basis.T @ columns
    root *= np.where(root.diagonal() < 0, -1, 1)[:, None]
    result: Floats = rescaled(np.triu(root), -solution.exponents - solution.weight_exponent // 2)
    return result


class Region(NamedTuple):
    """The ellipsoid of b with |root @ (b - centre)| <= radius."""

    names: list[str]
    centre: Floats
    root: Floats
    radius: float

    def contains(self, coefficients: Any) -> bool:
        point = np.asarray(coefficients, dtype=np.float64)
        if point.shape != self.centre.shape:
            raise DataError(f"Give one value for each of {listing(self.names)}.")
        return bool(np.linalg.norm(self.root @ (point - self.centre)) <= self.radius)

    def boundary(self, points: int = 200) -> Floats:
        """Points on the ellipse, one per row, for a region of two coefficients."""
        if len(self.names) != 2:
            raise NotAvailableError(
                "Only a region of two coefficients has a curve as its boundary."
            )
        angles = np.linspace(0, 2 * math.pi, points)
        circle = self.radius * np.array([np.cos(angles), np.sin(angles)])
        return np.asarray(self.centre + np.linalg.solve(self.root, circle).T, dtype=np.float64)


def confidence_region(fit: Statistics, alpha: float, names: Sequence[str] | None) -> Region:
    if names is None:
        names = [name for name, b in zip(fit.names, fit.params, strict=True) if not np.isnan(b)]
    names = [names] if isinstance(names, str) else list(names)
    basis, triangle = _whitened(fit, _restrictions(fit, names))
    within = fit._covariance_within(basis)
    factor, df = fit._f_scaling(len(names))
    if within is None or math.isnan(factor):
        raise NotAvailableError(
            "The covariance of these coefficients is singular, so they have no joint region. "
            "Choose fewer with names=."
        )
    root = np.linalg.inv(triangle.T @ np.linalg.cholesky(within)).astype(float)
    radius = math.sqrt(stats().f.isf(checked_alpha(alpha), len(names), df) / factor)
    return Region(names, fit.params[_positions(fit, names)], root, radius)
