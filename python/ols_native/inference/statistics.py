"""The numbers that describe a fit. Each is worked out when first asked for."""

import math

import numpy as np

from ..basics import Floats, Frozen, lazy, ratio, read_only
from ..covariance import Covariance
from ..solver import SolvedModel, unit_columns
from .distributions import checked_alpha, f_p, stats, two_sided_p
from .estimates import Estimates


class Statistics(Frozen):
    _model: SolvedModel
    _estimates: Estimates
    warnings: tuple[str, ...]

    def __init__(self, model: SolvedModel, covariance: Covariance, notes: tuple[str, ...]) -> None:
        state = self.__dict__
        state["_model"], state["warnings"] = model, notes
        state["_estimates"] = Estimates(model, covariance)

    @property
    def names(self) -> list[str]:
        """The coefficients' names, in the order of every array here."""
        return list(self._model.coding.names)

    @property
    def nobs(self) -> int:
        return self._model.nobs

    @property
    def rank(self) -> int:
        return self._model.solution.rank

    @property
    def df_resid(self) -> int:
        return self._model.df_resid

    @property
    def df_model(self) -> int:
        return self.rank - self._model.solution.spans_constant

    @property
    def df_test(self) -> float:
        """The degrees of freedom of t tests and intervals."""
        return self._estimates.df

    @property
    def cov_type(self) -> str:
        return self._estimates.covariance.kind

    @property
    def aliased(self) -> list[str]:
        """The coefficients whose columns depend on earlier ones."""
        return self._model.aliased

    @property
    def dropped(self) -> dict[str, int]:
        """For each column with missing values, the rows in which it is missing."""
        return self._model.stats.dropped()

    @property
    def n_dropped(self) -> int:
        """The rows left out for a missing value. One row may be missing in several columns."""
        moments = self._model.moments
        return moments.in_subset - moments.zero_weight - moments.used

    @lazy
    def params(self) -> Floats:
        return self._model.solution.params()

    @lazy
    def bse(self) -> Floats:
        return self._estimates.standard_errors()

    @lazy
    def tvalues(self) -> Floats:
        return self._estimates.t_values()

    @lazy
    def pvalues(self) -> Floats:
        return read_only(two_sided_p(self.tvalues, self.df_test))

    def conf_int(self, alpha: float = 0.05) -> Floats:
        """A row of (low, high) for each coefficient."""
        return np.column_stack([*self._estimates.interval(self.params, self.bse, alpha).values()])

    def cov_params(self) -> Floats:
        return self._estimates.covariance_matrix()

    @lazy
    def xtx_inv_diag(self) -> Floats:
        """The diagonal of the inverse of X'X, or of X'WX."""
        return read_only(self._model.xtx_inv_diag())

    @property
    def ssr(self) -> float:
        """The residual sum of squares."""
        return float(self._model.sums_of_squares(self._model.solution.rss))

    @property
    def ess(self) -> float:
        """The explained sum of squares."""
        return float(self._model.sums_of_squares(self._model.solution.ess))

    @property
    def tss(self) -> float:
        """The total sum of squares: about the mean, if the columns span a constant."""
        return self.ess + self.ssr

    @property
    def scale(self) -> float:
        """The unbiased estimate of the error variance, RSS / (n - k)."""
        return float(self._model.sums_of_squares(self._model.scaled_variance))

    @property
    def sigma2_ml(self) -> float:
        """The maximum-likelihood estimate of the error variance, RSS / n."""
        return self.ssr / self.nobs

    def sigma2_conf_int(self, alpha: float = 0.05) -> tuple[float, float]:
        """The interval for the error variance, from RSS / σ² ~ χ²(n - k)."""
        if self._estimates.covariance.meat is not None:
            raise self._estimates.not_classical("The χ² interval for σ²")
        tail, chi2 = checked_alpha(alpha) / 2, stats().chi2
        df = self.df_resid
        return self.ssr / float(chi2.isf(tail, df)), self.ssr / float(chi2.ppf(tail, df))

    @property
    def rsquared(self) -> float:
        solution = self._model.solution
        if solution.constant_response:
            return math.nan
        return float(ratio(solution.ess, solution.ess + solution.rss))

    @property
    def rsquared_adj(self) -> float:
        return self.rsquared - (1 - self.rsquared) * float(ratio(self.df_model, self.df_resid))

    @property
    def llf(self) -> float:
        """The normal log-likelihood. A survey design has none, and gives NaN."""
        if self._estimates.covariance.from_design or not self.df_resid:
            return math.nan
        return self._model.log_likelihood(self._model.solution.rss)

    @property
    def aic(self) -> float:
        return 2 * self.rank - 2 * self.llf

    @property
    def bic(self) -> float:
        return math.log(self.nobs) * self.rank - 2 * self.llf

    @property
    def fvalue(self) -> float:
        """Tests all the coefficients but the constant, under the fit's own covariance."""
        return self._estimates.model_test[0]

    @property
    def f_pvalue(self) -> float:
        return float(f_p(*self._estimates.model_test))

    @lazy
    def condition_number(self) -> float:
        """Of the columns that were kept, each scaled to unit length."""
        columns = self._model.qr.raw[:, :-1][:, self._model.qr.kept]
        return float(np.linalg.cond(unit_columns(columns))) if self.rank else math.nan

    @lazy
    def standardized(self) -> Floats:
        """Each coefficient times the standard deviation of its column, over the response's."""
        model = self._model
        columns = [*model.coding.columns, model.stats.resolved.first_outcome]
        deviations = model.moments.standard_deviations(columns)
        response = 0 if model.solution.constant_response else deviations[-1]
        values = ratio(self.params * deviations[:-1], response)
        if self._model.coding.intercept:
            values[0] = np.nan
        return read_only(values)

    @lazy
    def design_effects(self) -> Floats:
        """Each variance over that of the classical weighted fit."""
        return self._estimates.design_effects()
