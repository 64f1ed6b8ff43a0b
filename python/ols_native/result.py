"""The result of a fit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from .basics import Floats, lazy, read_only
from .inference import adequacy, anova, hypotheses, means, prediction, residuals
from .inference.estimates import Estimates, FTest
from .inference.statistics import Statistics
from .present import export, plots, summary
from .table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Fit(Statistics):
    """A fitted model. It cannot be changed, and its arrays follow the order of `names`.

    Results by row read the data again, and raise an error if the data have changed.
    A pickled fit holds no rows.
    """

    @lazy
    def resid(self) -> Floats:
        """The response less the fitted value, for the rows that were used."""
        return read_only(residuals.on_fitted_rows(self._model, [self._model.residual_form])[0])

    @lazy
    def fittedvalues(self) -> Floats:
        """For the rows that were used."""
        return read_only(residuals.on_fitted_rows(self._model, [self._model.fitted_form])[0])

    def predict(self, new: Any = None) -> Floats:
        """The expected response in each new row, or NaN where a value is missing."""
        if new is None:
            return self.fittedvalues
        return prediction.predictions(self._model, new)

    def intervals(self, new: Any, alpha: float = 0.05) -> Table:
        """Predictions, with intervals for the mean (ci) and for a new observation (pi)."""
        return prediction.intervals(self._estimates, new, alpha)

    def adjusted_means(self, factor: str, alpha: float = 0.05) -> Table:
        """For each level, the mean prediction if every respondent had that level."""
        return means.adjusted_means(self._estimates, factor, alpha)

    def anova(self, type: int = 2) -> Table:
        """Sums of squares of type 1, 2 or 3, tested under the fit's own covariance."""
        return anova.anova(self._estimates, type)

    def dispersion(self) -> Table:
        """The total sum of squares, as explained plus residual."""
        return anova.dispersion(self)

    def gvif(self) -> Table:
        """The generalized variance inflation factor of each term."""
        return anova.gvif(self._model)

    def wald_terms(self) -> Table:
        """Tests each term without the interactions that contain it, whatever the base levels."""
        return hypotheses.wald_terms(self._estimates)

    def wald_test(self, R: Any, q: Any = None) -> FTest:
        """Tests R b = q. R is a matrix or a list of coefficient names; q is zero by default."""
        return hypotheses.wald_test(self._estimates, R, q)

    def xtx_root(self) -> Floats:
        """The upper triangular S with S'S = X'WX. Classically, S (b - β) / σ is standard normal."""
        return self._model.qr.xtx_root()

    def confidence_region(
        self, alpha: float = 0.05, names: Sequence[str] | None = None
    ) -> hypotheses.Region:
        """The joint region of some coefficients, or of all."""
        return hypotheses.confidence_region(self._estimates, alpha, names)

    def influence(self) -> Table:
        """Leverage, Cook's distance and studentized residuals, for the rows that were used."""
        return residuals.influence(self._model)

    def adequacy(self) -> adequacy.Adequacy:
        """Checks of the residuals' mean, shape, variance and order, with a verdict."""
        return adequacy.adequacy(self._estimates)

    def tidy(self, alpha: float = 0.05) -> Table:
        """A row for each coefficient."""
        return summary.tidy(self, self._model, alpha)

    def summary(self, alpha: float = 0.05) -> summary.Summary:
        return summary.summary(self, self._estimates, alpha)

    def to_dict(self, alpha: float = 0.05) -> dict[str, Any]:
        """Everything that a dashboard shows, as strict JSON values."""
        return export.to_dict(self, self._estimates, alpha)

    def plot_coefficients(
        self, terms: list[str] | None = None, *, alpha: float = 0.05, ax: "Axes | None" = None
    ) -> "Figure":
        return plots.coefficients(self._estimates, terms, alpha, ax)

    def plot_means(self, factor: str, *, alpha: float = 0.05, ax: "Axes | None" = None) -> "Figure":
        return plots.means(self._estimates, factor, alpha, ax)

    def plot_residuals(self) -> "Figure":
        return plots.residuals(self._estimates)

    def plot_line(self, *, alpha: float = 0.05, ax: "Axes | None" = None) -> "Figure":
        """For a model in one numeric column."""
        return plots.line(self._estimates, alpha, ax)

    def __deepcopy__(self, memo: object = None) -> Self:
        return self

    __copy__ = __deepcopy__

    def __reduce__(self) -> tuple[Any, ...]:
        from .storage.state import reduced_fit

        return reduced_fit(self._model, self._estimates.covariance, self.warnings)

    def __repr__(self) -> str:
        formula = summary.formula_text(self._model)[:200]
        return f"<Fit {formula!r}: n = {self.nobs:,}, {self.cov_type} errors>"

    def _repr_html_(self) -> str:
        return self.summary().to_html()


def estimates_of(fit: Fit) -> Estimates:
    """For the functions of this package that take several fits."""
    return fit._estimates
