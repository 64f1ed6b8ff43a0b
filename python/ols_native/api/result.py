"""The result of a fit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..basics import Floats, lazy, read_only
from ..errors import listing, warn
from ..inference import adequacy, anova, hypotheses, prediction, residuals
from ..inference.statistics import FTest, Statistics
from ..model.estimate import Estimate
from ..present import export, plots, summary
from ..table import Table
from ..variance.choose import Errors, covariance_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Fit(Statistics):
    """A fitted model. It cannot be changed, and its arrays follow the order of `names`.

    Results by row read the data again, and raise an error if the data have changed.
    A pickled fit holds no rows.
    """

    __module__ = "ols_native"

    @lazy
    def resid(self) -> Floats:
        """The response less the fitted value, for the rows that were used."""
        wanted = residuals.residual(self._estimate)
        return read_only(residuals.on_fitted_rows(self._estimate, wanted)[0])

    @lazy
    def fittedvalues(self) -> Floats:
        """For the rows that were used."""
        wanted = prediction.fitted(self._estimate)
        return read_only(residuals.on_fitted_rows(self._estimate, wanted)[0])

    def predict(self, new: Any = None) -> Floats:
        """The expected response in each new row, or NaN where a value is missing."""
        if new is None:
            return self.fittedvalues
        return prediction.predictions(self._estimate, new)

    def intervals(self, new: Any, alpha: float = 0.05) -> Table:
        """Predictions, with intervals for the mean (ci) and for a new observation (pi)."""
        return prediction.intervals(self, new, alpha)

    def adjusted_means(self, factor: str, alpha: float = 0.05) -> Table:
        """For each level, the mean prediction if every respondent had that level."""
        return prediction.adjusted_means(self, factor, alpha)

    def anova(self, type: int = 2) -> Table:
        """Sums of squares of type 1, 2 or 3, tested under the fit's own covariance."""
        return anova.anova(self, type)

    def dispersion(self) -> Table:
        """The total sum of squares, as explained plus residual."""
        return anova.dispersion(self)

    def gvif(self) -> Table:
        """The generalized variance inflation factor of each term."""
        return anova.gvif(self)

    def wald_terms(self) -> Table:
        """For each term, a test that all its coefficients are zero."""
        return hypotheses.wald_terms(self)

    def wald_test(self, R: Any, q: Any = None) -> FTest:
        """Tests R b = q. R is a matrix or a list of coefficient names; q is zero by default."""
        return hypotheses.wald_test(self, R, q)

    def xtx_root(self) -> Floats:
        """The upper triangular S with S'S = X'WX. Classically, S (b - β) / σ is standard normal."""
        return hypotheses.xtx_root(self)

    def confidence_region(
        self, alpha: float = 0.05, names: Sequence[str] | None = None
    ) -> hypotheses.Region:
        """The joint region of some coefficients, or of all."""
        return hypotheses.confidence_region(self, alpha, names)

    def influence(self) -> Table:
        """Leverage, Cook's distance and studentized residuals, for the rows that were used."""
        return residuals.influence(self._estimate)

    def adequacy(self) -> adequacy.Adequacy:
        """Checks of the residuals' mean, shape, variance and order, with a verdict."""
        return adequacy.adequacy(self)

    def tidy(self, alpha: float = 0.05) -> Table:
        """A row for each coefficient."""
        return summary.tidy(self, alpha)

    def summary(self, alpha: float = 0.05) -> summary.Summary:
        return summary.summary(self, alpha)

    def to_dict(self, alpha: float = 0.05) -> dict[str, Any]:
        """Everything that a dashboard shows, as strict JSON values."""
        return export.to_dict(self, alpha)

    def plot_coefficients(
        self, terms: list[str] | None = None, *, alpha: float = 0.05, ax: "Axes | None" = None
    ) -> "Figure":
        return plots.coefficients(self, terms, alpha, ax)

    def plot_means(self, factor: str, *, alpha: float = 0.05, ax: "Axes | None" = None) -> "Figure":
        return plots.means(self, factor, alpha, ax)

    def plot_residuals(self) -> "Figure":
        return plots.residuals(self)

    def plot_line(self, *, alpha: float = 0.05, ax: "Axes | None" = None) -> "Figure":
        """For a model in one numeric column."""
        return plots.line(self, alpha, ax)

    def __repr__(self) -> str:
        return (
            f"<Fit {summary.formula_text(self)[:200]!r}: n = {self.nobs:,}, {self.cov_type} errors>"
        )

    def _repr_html_(self) -> str:
        return self.summary().to_html()


def finished(estimate: Estimate, errors: Errors, quiet_notes: Sequence[str] = ()) -> Fit:
    """Adds the covariance, and raises the warnings."""
    covariance = covariance_of(estimate, errors)
    notes = (*estimate.notes(), *covariance.notes)
    fit = Fit(estimate, covariance, (*notes, *quiet_notes))
    robust = covariance.middle is not None and covariance.blind is None and fit._variance > 0
    if robust and (lost := np.flatnonzero(np.isnan(fit.bse) > np.isnan(fit.params))).size:
        notes += (
            f"The variance of {listing([estimate.coding.names[j] for j in lost])} comes out as "
            "zero or less, so the error is NaN. Too few rows or clusters bear on it.",
        )
        fit = Fit(estimate, covariance, (*notes, *quiet_notes))
    warn(notes)
    return fit
