"""Coefficients with their covariance: all that tests, intervals and tables need of them."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import Floats, lazy, ratio, read_only
from ..covariance import Covariance
from ..errors import NotAvailableError
from ..solver import Hypothesis, SolvedModel
from .distributions import f_p, t_critical

# A share of a direction above this, in rows of leverage 1, makes its variance unknown.
UNKNOWN_SHARE = 1e-9


class FTest(NamedTuple):
    f: float
    df_num: int
    df_den: float
    p: float


class Estimates:
    """Results are in the user's units, or have none. Loadings and effects are `model.qr`'s."""

    def __init__(self, model: SolvedModel, covariance: Covariance) -> None:
        self.model, self.covariance = model, covariance

    @property
    def names(self) -> tuple[str, ...]:
        return self.model.coding.names

    @property
    def df(self) -> float:
        """Of t tests and intervals."""
        return self.model.df_resid if self.covariance.df is None else self.covariance.df

    @lazy
    def params(self) -> Floats:
        return self.model.solution.params()

    def standard_errors(self) -> Floats:
        if self.covariance.meat is None:
            return self.model.solution.classical_errors(self.model.df_resid)
        return read_only(self.model.qr.in_coefficient_units(self._scaled_errors))

    def t_values(self) -> Floats:
        return read_only(ratio(self.model.qr.params, self._scaled_errors))

    def design_effects(self) -> Floats:
        return read_only(ratio(self._scaled_errors, self._classical_errors) ** 2)

    def covariance_matrix(self) -> Floats:
        qr = self.model.qr
        product = qr.product(self._times_meat(qr.inverse), qr.inverse.T)
        product = (product + product.T) / 2
        unknown = np.isnan(self._scaled_errors)
        product[unknown] = product[:, unknown] = np.nan
        return qr.in_coefficient_units(qr.in_coefficient_units(product).T)

    def combine(self, weights: Floats) -> tuple[Floats, Floats]:
        """The estimate and standard error of each row's combination. NaN if it is not estimable."""
        qr = self.model.qr
        rows, units = qr.scaled_weights(weights)
        loadings = qr.loadings(rows)
        estimates = np.einsum("ij,j", weights, np.where(qr.kept, self.params, 0))
        unknown = np.isnan(loadings).any(axis=1)
        estimates[unknown] = np.nan
        return estimates, np.where(unknown, np.nan, self._errors_of(loadings) * units)

    def interval(self, estimate: Floats, error: Floats, alpha: float) -> dict[str, Floats]:
        margin = t_critical(alpha, self.df) * error
        return {"ci_low": estimate - margin, "ci_high": estimate + margin}

    def wald(self, weights: Floats, target: Floats) -> FTest:
        """Tests that each row's combination equals its target."""
        qr = self.model.qr
        rows, units = qr.scaled_weights(weights)
        test = self.test(qr.hypothesis(np.flatnonzero(qr.kept), rows[:, qr.kept], target / units))
        return FTest(*test, float(f_p(*test)))

    def test(self, hypothesis: Hypothesis) -> tuple[float, int, float]:
        """F and its degrees of freedom, under this covariance."""
        basis, coordinates = hypothesis
        if self.covariance.meat is None:
            wald = float(ratio(coordinates @ coordinates, self.model.scaled_variance))
        elif len(coordinates) and (within := self.meat_within(basis)) is not None:
            wald = float(coordinates @ np.linalg.solve(within, coordinates))
        else:
            wald = math.nan
        factor, df = self.f_scaling(len(coordinates))
        return wald * factor, len(coordinates), df

    @lazy
    def model_test(self) -> tuple[float, int, float]:
        """Of all the coefficients but the constant."""
        model, solution, qr = self.model, self.model.solution, self.model.qr
        if self.covariance.meat is None:
            count = solution.rank - solution.spans_constant
            return float(ratio(solution.ess, count * model.scaled_variance)), count, model.df_resid
        if not solution.spans_constant:
            return self.test(Hypothesis(np.eye(solution.rank), qr.raw[:, -1]))
        basis = np.linalg.qr(qr.constant[:, None], mode="complete")[0][:, 1:].astype(float)
        return self.test(Hypothesis(basis, qr.centred[:, -1] @ basis))

    def f_scaling(self, count: int) -> tuple[float, float]:
        """What turns a Wald statistic into F, and the denominator's degrees of freedom."""
        df, lost = self.df, count - 1 if self.covariance.adjusted else 0
        return ((df - lost) / (df * count) if df > max(lost, 0) and count else math.nan), df - lost

    def meat_within(self, basis: Floats) -> Floats | None:
        """The covariance of the effects along orthonormal columns; None if singular or unknown."""
        if not self.model.scaled_variance > 0 or self._unknown(basis.T).any():
            return None
        within = self.model.qr.product(self._times_meat(basis.T), basis)
        floor = 0 if self.robust_meat is None else _core.variance_floor(self.robust_meat)
        return within if np.linalg.eigvalsh(within)[0] > floor else None

    def not_classical(self, what: str) -> NotAvailableError:
        return NotAvailableError.of(
            "needs_classical", what=what, errors=self.covariance.description
        )

    @property
    def robust_meat(self) -> Floats | None:
        """With no residuals, a robust covariance would be made of rounding errors."""
        return self.covariance.meat if self.model.scaled_variance > 0 else None

    def _times_meat(self, loadings: Floats) -> Floats:
        if (meat := self.robust_meat) is None:
            return loadings * self.model.scaled_variance
        return self.model.qr.product(loadings, meat)

    def _unknown(self, loadings: Floats) -> Any:
        """Which rows have a variance that rows of leverage 1 would decide."""
        if self.covariance.unknown is None:
            return np.zeros(len(loadings), bool)
        share = np.vecdot(self.model.qr.product(loadings, self.covariance.unknown), loadings)
        return share > UNKNOWN_SHARE * np.vecdot(loadings, loadings)

    def _errors_of(self, loadings: Floats) -> Floats:
        if (meat := self.robust_meat) is None:
            errors: Floats = np.sqrt(self.model.scaled_variance * np.vecdot(loadings, loadings))
        else:
            errors = _core.standard_errors(loadings, meat, self.model.options.threads)
        if self.covariance.unknown is not None:
            errors[self._unknown(loadings)] = np.nan
        return errors

    @property
    def _classical_errors(self) -> Floats:
        return np.sqrt(self.model.scaled_variance * self.model.solution.inverse_diagonal)

    @lazy
    def _scaled_errors(self) -> Floats:
        if self.covariance.meat is None:
            return self._classical_errors
        return self._errors_of(self.model.qr.inverse)
