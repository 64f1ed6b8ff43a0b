"""Wald tests of terms and of linear hypotheses, and the joint confidence region."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..basics import Floats, ratio
from ..errors import DataError, NotAvailableError, message, suggestion
from ..model import ModelTerm
from ..solver import SolvedModel, unit_columns, without_term
from ..table import Table
from .distributions import checked_alpha, f_p, stats
from .estimates import Estimates, FTest
from .nested import added_by, kept_in

# Coefficients in one term.
_MANY = 500


def untested_note(model: SolvedModel, f: Floats, df: Floats) -> list[str]:
    terms = zip(model.coding.terms, f, df, strict=False)
    untested = [term.name for term, value, count in terms if count and value != value]
    return [message("untested", names=untested)] if untested and model.scaled_variance > 0 else []


def _aliased_with_a_factor(model: SolvedModel, term: ModelTerm) -> bool:
    """What its columns mean then depends on which level was dropped."""
    if model.solution.is_full_rank:
        return False
    null = model.qr.null_space[:, model.qr.null_space[term.span].any(axis=0)]
    return any(null[other.span].any() for other in model.coding.terms if other.own_factors)


def _term_test(
    estimates: Estimates, term: ModelTerm, absent: list[ModelTerm]
) -> tuple[float, int, float]:
    """Neither base levels nor the constant come into it."""
    model, kept = estimates.model, kept_in(estimates.model, term)
    if len(kept) > _MANY and model.coding.intercept and not absent:
        # Orthogonalizing so many restrictions would take far longer than the fit.
        if estimates.covariance.meat is None:
            return _test_by_refit(model, term)
        if (
            len(kept) > estimates.covariance.most_rank
            or np.isnan(estimates.standard_errors()[kept]).any()
        ):
            return estimates.untestable(len(kept))
    is_as_coded = not term.own_factors or (model.coding.intercept and term.is_main_factor)
    if is_as_coded and not absent and not _aliased_with_a_factor(model, term):
        return estimates.test(model.qr.hypothesis(kept))
    return estimates.test(added_by(model, term, absent, keeps_constant=True))


def _test_by_refit(model: SolvedModel, term: ModelTerm) -> tuple[float, int, float]:
    smaller = without_term(model, term)
    count = model.solution.rank - smaller.rank
    return (
        float(ratio(smaller.rss - model.solution.rss, count * model.scaled_variance)),
        count,
        model.df_resid,
    )


def wald_terms(estimates: Estimates) -> Table:
    model, terms = estimates.model, estimates.model.coding.terms
    tests = [_term_test(estimates, term, model.coding.containing(term)) for term in terms]
    f, df_num, df_den = np.array(tests, dtype=float).reshape(-1, 3).T
    notes = untested_note(model, f, df_num)
    if model.coding.interactions:
        notes.append(message("tested_by_hierarchy"))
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
    within, (factor, df) = estimates.root_within(basis), estimates.f_scaling(len(names))
    if within is None or math.isnan(factor):
        raise NotAvailableError.of("singular_region")
    root = np.linalg.inv(triangle.T @ within) / units
    radius = math.sqrt(stats().f.isf(checked_alpha(alpha), len(names), df) / factor)
    return Region(names, estimates.params[_positions(estimates, names)], root, radius)
