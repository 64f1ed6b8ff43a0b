"""The numbers that describe a fit. Each is worked out when first asked for."""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import Floats, Frozen, lazy, ratio, read_only, rescaled
from ..errors import NotAvailableError
from ..model.estimate import Estimate
from ..variance.covariance import Covariance
from .distributions import checked_alpha, f_p, stats, t_critical, two_sided_p
from .geometry import Geometry, unit_columns

# A variance below this share of the largest is rounding: the covariance is singular.
_SINGULAR = 1e-12
# A share of a direction above this, in rows of leverage 1, makes its variance unknown.
_BLIND = 1e-9


class FTest(NamedTuple):
    f: float
    df_num: int
    df_den: float
    p: float


class Statistics(Frozen):
    _estimate: Estimate
    _covariance: Covariance
    warnings: tuple[str, ...]

    def __init__(self, estimate: Estimate, covariance: Covariance, notes: tuple[str, ...]) -> None:
        state = self.__dict__
        state["_estimate"], state["_covariance"], state["warnings"] = estimate, covariance, notes

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._estimate, self._covariance, self.warnings)

    @lazy
    def _geometry(self) -> Geometry:
        return Geometry(self._estimate)

    @property
    def names(self) -> list[str]:
        """The coefficients' names, in the order of every array here."""
        return list(self._estimate.coding.names)

    @property
    def nobs(self) -> int:
        return self._estimate.nobs

    @property
    def rank(self) -> int:
        return self._estimate.solution.rank

    @property
    def df_resid(self) -> int:
        return self._estimate.df_resid

    @property
    def df_model(self) -> int:
        return self.rank - self._estimate.solution.spans_constant

    @property
    def df_test(self) -> float:
        """The degrees of freedom of t tests and intervals."""
        return self.df_resid if self._covariance.df is None else self._covariance.df

    @property
    def cov_type(self) -> str:
        return self._covariance.kind

    @property
    def aliased(self) -> list[str]:
        """The coefficients whose columns depend on earlier ones."""
        return [self._estimate.coding.names[j] for j in np.flatnonzero(np.isnan(self.params))]

    @property
    def dropped(self) -> dict[str, int]:
        """For each column with missing values, the rows in which it is missing."""
        return self._estimate.totals.dropped()

    @property
    def n_dropped(self) -> int:
        """The rows left out for a missing value. One row may be missing in several columns."""
        moments = self._estimate.totals.moments
        return moments.in_subset - moments.zero_weight - moments.used

    @lazy
    def params(self) -> Floats:
        return self._estimate.solution.params()

    @lazy
    def bse(self) -> Floats:
        if self._covariance.middle is None:
            return self._estimate.solution.classical_errors(self._estimate.df_resid)
        return self._estimate.solution.in_units(self._scaled_errors)

    @lazy
    def tvalues(self) -> Floats:
        return read_only(ratio(self._estimate.solution.scaled_params, self._scaled_errors))

    @lazy
    def pvalues(self) -> Floats:
        return read_only(two_sided_p(self.tvalues, self.df_test))

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """A row of (low, high) for each coefficient."""
        margin = t_critical(alpha, self.df_test) * self.bse
        return np.column_stack([self.params - margin, self.params + margin])

    def cov_params(self) -> Floats:
        rows = self._geometry.inverse_root
        product = self._geometry.product(self._times_middle(rows), rows.T)
        product = (product + product.T) / 2
        unknown = np.isnan(self._scaled_errors)
        product[unknown] = product[:, unknown] = np.nan
        result: Floats = rescaled(product, np.add.outer(self._exponents, self._exponents))
        return result

    @lazy
    def xtx_inv_diag(self) -> Floats:
        """The diagonal of the inverse of X'X, or of X'WX."""
        solution = self._estimate.solution
        exponents = 2 * solution.exponents + solution.weight_exponent
        return read_only(rescaled(solution.inverse_diagonal, exponents))

    @property
    def ssr(self) -> float:
        """The residual sum of squares."""
        return float(self._squares(self._estimate.solution.rss))

    @property
    def ess(self) -> float:
        """The explained sum of squares."""
        return float(self._squares(self._estimate.solution.ess))

    @property
    def tss(self) -> float:
        """The total sum of squares: about the mean, if the columns span a constant."""
        return self.ess + self.ssr

    @property
    def scale(self) -> float:
        """The unbiased estimate of the error variance, RSS / (n - k)."""
        return float(self._squares(self._variance))

    @property
    def sigma2_ml(self) -> float:
        """The maximum-likelihood estimate of the error variance, RSS / n."""
        return self.ssr / self.nobs

    def sigma2_conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """The interval for the error variance, from RSS / σ² ~ χ²(n - k)."""
        self._require_classical("The χ² interval for σ²")
        tail, chi2 = checked_alpha(alpha) / 2, stats().chi2
        df = self.df_resid
        return self.ssr / float(chi2.isf(tail, df)), self.ssr / float(chi2.ppf(tail, df))

    @property
    def rsquared(self) -> float:
        solution = self._estimate.solution
        if solution.constant_response:
            return math.nan
        return float(ratio(solution.ess, solution.ess + solution.rss))

    @property
    def rsquared_adj(self) -> float:
        return self.rsquared - (1 - self.rsquared) * float(ratio(self.df_model, self.df_resid))

    @property
    def llf(self) -> float:
        """The normal log-likelihood. A survey design has none, and gives NaN."""
        return self._log_likelihood(self._estimate.solution.rss) if self.df_resid else math.nan

    @property
    def aic(self) -> float:
        return 2 * self.rank - 2 * self.llf

    @property
    def bic(self) -> float:
        return math.log(self.nobs) * self.rank - 2 * self.llf

    @property
    def fvalue(self) -> float:
        """Tests all the coefficients but the constant, under the fit's own covariance."""
        return self._model_test[0]

    @property
    def f_pvalue(self) -> float:
        return float(f_p(*self._model_test))

    @lazy
    def condition_number(self) -> float:
        """Of the columns that were kept, each scaled to unit length."""
        columns = self._geometry.raw[:, :-1][:, ~np.isnan(self.params)]
        return float(np.linalg.cond(unit_columns(columns))) if self.rank else math.nan

    @lazy
    def standardized(self) -> Floats:
        """Each coefficient times the standard deviation of its column, over the response's."""
        solution, totals = self._estimate.solution, self._estimate.totals
        squares = totals.moments.spreads(
            [*self._estimate.coding.columns, totals.blueprint.dense - 1]
        )
        total = 0 if solution.constant_response else squares[-1]
        values = solution.scaled_params * np.sqrt(ratio(squares[:-1], total))
        if self._estimate.coding.intercept:
            values[0] = np.nan
        return read_only(values)

    @lazy
    def design_effects(self) -> Floats:
        """Each variance over that of the classical weighted fit."""
        classical = self._variance * self._estimate.solution.inverse_diagonal
        return read_only(ratio(self._scaled_errors**2, classical))

    # The rest serves the other inference modules, and is in the solution's scaled units.

    @lazy
    def _exponents(self) -> Any:
        return self._estimate.solution.exponents - self._estimate.solution.response_exponent

    @property
    def _squares_exponent(self) -> int:
        solution = self._estimate.solution
        return -2 * solution.response_exponent - solution.weight_exponent

    def _squares(self, scaled: Any) -> Any:
        return rescaled(scaled, self._squares_exponent)

    def _in_response_units(self, scaled: Any) -> Any:
        return rescaled(scaled, -self._estimate.solution.response_exponent)

    @property
    def _variance(self) -> float:
        return self._estimate.solution.rss / self.df_resid if self.df_resid else math.nan

    def _log_likelihood(self, rss: float) -> float:
        if self._covariance.from_design:
            return math.nan
        if rss == 0:
            return math.inf
        log_variance = math.log(rss / self.nobs) + self._squares_exponent * math.log(2)
        frequency = self._estimate.recipe.options.frequency
        weights = 0 if frequency else self._estimate.totals.moments.log_weights
        return (weights - self.nobs * (math.log(2 * math.pi) + log_variance + 1)) / 2

    def _require_classical(self, what: str) -> None:
        if self._covariance.middle is not None:
            raise NotAvailableError(self._not_classical(what))

    def _not_classical(self, what: str) -> str:
        return (
            f"{what} assumes independent errors with one variance, and this fit's errors are "
            f"{self._covariance.description}. If it holds, refit with classical errors."
        )

    def _times_middle(self, rows: Floats) -> Floats:
        middle = self._covariance.middle
        # With no residuals, a robust covariance would be made of rounding errors.
        if middle is None or not self._variance > 0:
            return rows * self._variance
        return self._geometry.product(rows, middle)

    def _unknown(self, rows: Floats) -> Any:
        """Which whitened rows have a variance that rows of leverage 1 would decide."""
        if self._covariance.blind is None:
            return np.zeros(len(rows), bool)
        share = np.einsum("ij,ij->i", self._geometry.product(rows, self._covariance.blind), rows)
        return share > _BLIND * np.einsum("ij,ij->i", rows, rows)

    @lazy
    def _least_variance(self) -> float:
        middle = self._covariance.middle
        if middle is None or not self._variance > 0:
            return 0
        return _SINGULAR * float(max(map(abs, middle.diagonal().tolist()), default=0))

    def _errors_of(self, rows: Floats) -> Floats:
        """The standard error of each whitened row's product with the whitened response."""
        middle = self._covariance.middle
        if middle is None or not self._variance > 0:
            errors: Floats = np.sqrt(self._variance * np.einsum("ij,ij->i", rows, rows))
        else:
            errors = _core.standard_errors(
                rows, middle, self._least_variance, self._estimate.threads
            )
        if self._covariance.blind is not None:
            errors[self._unknown(rows)] = np.nan
        return errors

    @lazy
    def _scaled_errors(self) -> Floats:
        if self._covariance.middle is None:
            return np.sqrt(self._variance * self._estimate.solution.inverse_diagonal)
        return self._errors_of(self._geometry.inverse_root)

    def _covariance_within(self, basis: Floats) -> Floats | None:
        """Of the coordinates along orthonormal columns; None if it is singular or unknown."""
        if not self._variance > 0 or self._unknown(basis.T).any():
            return None
        within = self._geometry.product(self._times_middle(basis.T), basis)
        sizes = np.linalg.eigvalsh(within)
        return within if sizes[0] > self._least_variance else None

    def _f_scaling(self, count: int) -> tuple[float, float]:
        """What turns a Wald statistic into F, and the denominator's degrees of freedom."""
        df = self.df_test
        lost = count - 1 if self._covariance.adjusted else 0
        return ((df - lost) / (df * count) if df > max(lost, 0) and count else math.nan), df - lost

    def _f_statistic(self, basis: Floats, coordinates: Floats) -> tuple[float, int, float]:
        """Tests that the response's true coordinates along orthonormal columns are zero."""
        count = len(coordinates)
        if self._covariance.middle is None:
            wald = float(ratio(coordinates @ coordinates, self._variance))
        elif count and (within := self._covariance_within(basis)) is not None:
            wald = float(coordinates @ np.linalg.solve(within, coordinates))
        else:
            wald = math.nan
        factor, df = self._f_scaling(count)
        return wald * factor, count, df

    @lazy
    def _model_test(self) -> tuple[float, int, float]:
        solution, geometry = self._estimate.solution, self._geometry
        if self._covariance.middle is None:
            f = ratio(solution.ess, self.df_model * self._variance)
            return float(f), self.df_model, self.df_resid
        if not solution.spans_constant:
            return self._f_statistic(np.eye(self.rank), geometry.raw[:, -1])
        basis = np.linalg.qr(geometry.constant[:, None], mode="complete")[0][:, 1:].astype(float)
        return self._f_statistic(basis, geometry.centred[:, -1] @ basis)
