"""Coefficients with their covariance: all that tests, intervals and tables need of them."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import Floats, lazy, ratio, read_only
from ..covariance import Covariance
from ..errors import NotAvailableError
from ..solver import Hypothesis, SolvedModel, turned
from .distributions import f_p, t_critical

# A share of a direction above this, in what cannot be estimated, makes its variance unknown.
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

    @property
    def sigma(self) -> float:
        """The residuals' standard deviation. Sampling weights count as if they averaged 1."""
        model = self.model
        if self.covariance.meat is None or model.options.weights is None or model.options.frequency:
            return model.sigma
        return (
            math.sqrt(model.scaled_variance * model.nobs / model.solution.weight)
            * model.response_unit
        )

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
        product = self._sandwich(qr.inverse)
        product = (product + product.T) / 2
        unknown = np.isnan(self._scaled_errors)
        product[unknown] = product[:, unknown] = np.nan
        return qr.in_coefficient_units(qr.in_coefficient_units(product).T)

    def combine(self, weights: Floats, low: Floats) -> tuple[Floats, Floats]:
        """The estimate and standard error of each row's combination. NaN if it is not estimable.

        `low` is what float64 has left of the weights. It counts where a column has a large offset.
        """
        qr, unit = self.model.qr, self.model.response_unit
        loadings, estimates = qr.combined(weights, low)
        errors = self._errors_of(loadings)
        if not self.model.solution.is_full_rank:
            unknown = np.isnan(qr.loadings(qr.scaled_weights(weights)[0])).any(axis=1)
            estimates[unknown] = errors[unknown] = np.nan
        return estimates * unit, errors * unit

    def combine_sparse(self, weights: Any) -> tuple[Floats, Floats]:
        """The same in little memory, for a large model of full rank."""
        qr = self.model.qr
        units = qr.in_coefficient_units(np.ones(len(self.params))) / self.model.response_unit
        loadings = weights.multiply(units).tocsr() @ qr.sparse_inverse
        if self.covariance.meat is None:
            errors = np.sqrt(self.model.scaled_variance * loadings.power(2).sum(axis=1))
        else:
            errors = self._errors_of(loadings.toarray())
        return weights @ self.params, errors * self.model.response_unit

    def untestable(self, count: int) -> tuple[float, int, float]:
        return math.nan, count, self.f_scaling(count)[1]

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
        elif len(coordinates) and (root := self.root_within(basis)) is not None:
            wald = float(np.square(np.linalg.solve(root, coordinates)).sum())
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
        count, unknown = solution.rank - solution.spans_constant, self.covariance.unknown
        if (qr.is_large and count > self.covariance.most_rank) or (
            unknown is not None and np.trace(unknown) > 1.5
        ):
            return self.untestable(count)
        if not solution.spans_constant:
            return self.test(Hypothesis(np.eye(solution.rank), qr.raw[:, -1]))
        basis = np.linalg.qr(qr.constant[:, None], mode="complete")[0][:, 1:].astype(float)
        return self.test(Hypothesis(basis, qr.centred[:, -1] @ basis))

    def f_scaling(self, count: int) -> tuple[float, float]:
        """What turns a Wald statistic into F, and the denominator's degrees of freedom."""
        df, lost = self.df, count - 1 if self.covariance.adjusted else 0
        return ((df - lost) / (df * count) if df > max(lost, 0) and count else math.nan), df - lost

    def root_within(self, basis: Floats) -> Floats | None:
        """A root of the covariance along orthonormal columns; None if singular or unknown."""
        if not self.model.scaled_variance > 0 or self._unknown(basis.T).any():
            return None
        meat, axes = self.robust_meat, self.covariance.axes
        floor = 0 if meat is None else _core.variance_floor(meat, axes is not None)
        turn = None
        if axes is not None:
            # Rotated to a triangle on the largest axes, the directions keep large and small apart.
            turn = np.linalg.qr((basis.T @ axes)[:, ::-1])[0]
            basis = basis @ turn
        within = self._sandwich(basis.T)
        try:
            root = np.linalg.cholesky(within).astype(float)
        except np.linalg.LinAlgError:
            return None
        if not (
            np.square(np.linalg.inv(root)).sum() * floor < 1
            and (np.square(root.diagonal()) > 1e-12 * within.diagonal()).all()
        ):
            return None
        return root if turn is None else turn @ root

    def not_classical(self, what: str) -> NotAvailableError:
        return NotAvailableError.of(
            "needs_classical", what=what, errors=self.covariance.description
        )

    @property
    def robust_meat(self) -> Floats | None:
        """With no residuals, a robust covariance would be made of rounding errors."""
        return self.covariance.meat if self.model.scaled_variance > 0 else None

    def _along_axes(self, loadings: Floats) -> Floats:
        axes = self.covariance.axes
        return loadings if axes is None else self.model.qr.product(loadings, axes)

    def _sandwich(self, loadings: Floats) -> Floats:
        """The covariance of the rows' combinations of the effects."""
        product = self.model.qr.product
        if (meat := self.robust_meat) is None:
            return product(loadings * self.model.scaled_variance, loadings.T)
        loadings = self._along_axes(loadings)
        return product(product(loadings, meat), loadings.T)

    def variance_form(self) -> tuple[_core.RowForm, float]:
        """The variance of a prediction, as a form in its row."""
        model, meat, axes = self.model, self.robust_meat, self.covariance.axes
        solution = model.solution if meat is None or axes is None else turned(model, axes).solution
        return _core.RowForm.variance(
            solution, meat, model.options.threads
        ), model.scaled_variance if meat is None else 1.0

    def _unknown(self, loadings: Floats) -> Any:
        """Which rows have a variance that cannot be estimated."""
        if self.covariance.unknown is None:
            return np.zeros(len(loadings), bool)
        share = np.vecdot(self.model.qr.product(loadings, self.covariance.unknown), loadings)
        return share > UNKNOWN_SHARE * np.vecdot(loadings, loadings)

    def _errors_of(self, loadings: Floats) -> Floats:
        if (meat := self.robust_meat) is None:
            errors: Floats = np.sqrt(self.model.scaled_variance * np.vecdot(loadings, loadings))
        else:
            is_turned, threads = self.covariance.axes is not None, self.model.options.threads
            errors = _core.standard_errors(self._along_axes(loadings), meat, is_turned, threads)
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
