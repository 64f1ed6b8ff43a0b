"""Wald tests of terms and of linear hypotheses, and the joint confidence region."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..basics import Floats
from ..errors import DataError, NotAvailableError, message, suggestion
from ..solver import SolvedModel, unit_columns
from ..table import Table
from .distributions import checked_alpha, f_p, stats
from .estimates import Estimates, FTest
from .nested import kept_in


def untested_note(model: SolvedModel, f: Floats, df: Floats) -> list[str]:
    terms = zip(model.coding.terms, f, df, strict=False)
    untested = [term.name for term, value, count in terms if count and value != value]
    return [message("untested", names=untested)] if untested and model.scaled_variance > 0 else []


def wald_terms(estimates: Estimates) -> Table:
    model, terms = estimates.model, estimates.model.coding.terms
    tests = [estimates.test(model.qr.hypothesis(kept_in(model, term))) for term in terms]
    f, df_num, df_den = np.array(tests, dtype=float).reshape(-1, 3).T
    notes = untested_note(model, f, df_num)
    if any(len(term.variables) > 1 for term in terms):
        notes.append(message("tested_at_base"))
    columns = {"term": [term.name for term in terms], "f": f, "df_num": df_num.astype(int)}
    columns |= {"df_den": df_den, "p": f_p(f, df_num, df_den)}
    return Table(columns, title="Wald tests of terms", notes=notes)


def _positions(estimates: Estimates, names: Sequence[str]) -> list[int]:
    known = {name: at for at, name in enumerate(estimates.names)}
    for name in names:
        if name not in known and any(name == term.name for term in estimates.model.coding.terms):
            raise DataError.of("term_not_coefficient", name=name)
        if name not in known:
            raise DataError.of("no_coefficient", name=name, hint=suggestion(name, estimates.names))
    return [known[name] for name in names]


def _numbers(name: str, values: Any) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except ValueError:
        raise DataError.of("not_a_matrix", name=name) from None


def _restrictions(estimates: Estimates, R: Any) -> Floats:
    count = len(estimates.params)
    names = [R] if isinstance(R, str) else R.tolist() if isinstance(R, np.ndarray) else R
    if isinstance(names, list | tuple) and names and all(isinstance(n, str) for n in names):
        matrix = np.zeros((len(names), count))
        matrix[range(len(names)), _positions(estimates, names)] = 1
    else:
        matrix = np.atleast_2d(_numbers("R", R))
    if matrix.shape[1:] != (count,) or not matrix.size or not np.isfinite(matrix).all():
        raise DataError.of("restriction_shape", count=count, shape=matrix.shape)
    if (involved := np.flatnonzero(np.isnan(estimates.params) & matrix.any(axis=0))).size:
        raise DataError.of("aliased_in_test", names=[estimates.names[j] for j in involved])
    if np.linalg.matrix_rank(unit_columns(unit_columns(matrix).T)) < len(matrix):
        raise DataError.of("dependent_restrictions")
    return matrix


def wald_test(estimates: Estimates, R: Any, q: Any) -> FTest:
    matrix, target = _restrictions(estimates, R), _numbers("q", 0 if q is None else q).ravel()
    if len(target) not in (1, len(matrix)) or not np.isfinite(target).all():
        raise DataError.of("target_length", count=len(matrix))
    return estimates.wald(matrix, target)


class Region(NamedTuple):
    """The ellipsoid of b with |root @ (b - centre)| <= radius."""

    names: list[str]
    centre: Floats
    root: Floats
    radius: float

    def contains(self, coefficients: Any) -> bool:
        point = np.asarray(coefficients, dtype=np.float64)
        if point.shape != self.centre.shape:
            raise DataError.of("point_length", names=self.names)
        return bool(np.linalg.norm(self.root @ (point - self.centre)) <= self.radius)

    def boundary(self, points: int = 200) -> Floats:
        """Points on the ellipse, one per row, for a region of two coefficients."""
        if len(self.names) != 2:
            raise NotAvailableError.of("boundary_needs_two")
        angles = np.linspace(0, 2 * math.pi, points)
        circle = self.radius * np.array([np.cos(angles), np.sin(angles)])
        return np.asarray(self.centre + np.linalg.solve(self.root, circle).T, dtype=np.float64)


def confidence_region(estimates: Estimates, alpha: float, names: Sequence[str] | None) -> Region:
    qr = estimates.model.qr
    if names is None:
        names = [name for name, kept in zip(estimates.names, qr.kept, strict=True) if kept]
    names = [names] if isinstance(names, str) else list(names)
    rows, units = qr.scaled_weights(_restrictions(estimates, names))
    basis, triangle = np.linalg.qr(qr.product(rows[:, qr.kept], qr.inverse[qr.kept]).T)
    within, (factor, df) = estimates.meat_within(basis), estimates.f_scaling(len(names))
    if within is None or math.isnan(factor):
        raise NotAvailableError.of("singular_region")
    root = np.linalg.inv(triangle.T @ np.linalg.cholesky(within)) / units
    radius = math.sqrt(stats().f.isf(checked_alpha(alpha), len(names), df) / factor)
    return Region(names, estimates.params[_positions(estimates, names)], root, radius)
