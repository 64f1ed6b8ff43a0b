"""Do the residuals behave as the model assumes?

With a million rows every test rejects, so a verdict needs a departure that is both real and large.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import _core
from ..basics import Floats, ratio
from ..errors import NotAvailableError
from ..table import Table
from ..variance.scores import Scores
from .distributions import stats
from .normality import anderson_darling, shapiro_wilk
from .residuals import on_fitted_rows, residual
from .statistics import Statistics

_LEVEL = 0.01
_MOST_FOR_SHAPIRO = 5000
_MOST_COPIES = 10**8
# The sizes from which departures matter.
_MEAN = 0.05  # in standard deviations
_SKEWNESS = 0.5
_EXCESS_KURTOSIS = 1.0
_DISTANCE = 0.005  # Anderson-Darling's statistic per row
_UNEQUAL_VARIANCE = 0.01  # the share of the squared residuals' variance that the model explains
_AUTOCORRELATION = 0.1
# The squares that one slice of residuals needs stay in cache.
_SLICE = 1 << 14


class Check(NamedTuple):
    test: str
    statistic: float
    p: float
    large: bool
    df: float = math.nan

    @property
    def verdict(self) -> str:
        if self.p >= _LEVEL or (math.isnan(self.p) and not self.large):
            return "fine"
        return "matters" if self.large else "small"


class Adequacy(Table):
    """A table of tests. `verdict` sums them up in words, and `adequate` in a boolean."""

    verdict: str
    adequate: bool


def standardized_residuals(
    fit: Statistics, *more: tuple[_core.Coefficients, float]
) -> list[Floats]:
    """Residuals that have variance 1 if the model holds, then any further values by row."""
    if not fit._variance > 0:
        raise NotAvailableError("The fit is exact, so there are no residuals to examine.")
    estimate, solution = fit._estimate, fit._estimate.solution
    # Sampling weights say nothing about a row's variance.
    by_design = fit._covariance.from_design
    variance = solution.rss / solution.weight if by_design else fit._variance
    wanted = [*residual(estimate, 1 / math.sqrt(variance)), *more]
    values = on_fitted_rows(estimate, wanted, with_weights=not by_design)
    weights = values.pop() if len(values) > len(wanted) else None
    if weights is not None and estimate.recipe.options.frequency:
        if fit.nobs > _MOST_COPIES:
            raise NotAvailableError(f"Residual checks take at most {_MOST_COPIES:,} counted rows.")
        return [np.repeat(each, weights.astype(np.intp)) for each in values]
    if weights is not None:
        values[0] *= np.sqrt(weights)
    return values


def _dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i", a, b))


class _Shape(NamedTuple):
    mean: float
    variance: float
    skewness: float
    kurtosis: float
    durbin_watson: float


def _shape_of(residuals: Floats) -> _Shape:
    n, mean = len(residuals), float(residuals.mean())
    sums = np.zeros(4)
    for start in range(0, n, _SLICE):
        centred = residuals[start : start + _SLICE] - mean
        squares, steps = centred * centred, np.diff(residuals[start : start + _SLICE + 1])
        sums += squares.sum(), _dot(squares, centred), _dot(squares, squares), _dot(steps, steps)
    second, third, fourth, jumps = (sums / n).tolist()
    return _Shape(mean, second, third / second**1.5, fourth / second**2, jumps / (second + mean**2))


def _breusch_pagan(fit: Statistics, shape: _Shape) -> list[Check]:
    estimate, geometry = fit._estimate, fit._geometry
    options = estimate.recipe.options
    weighted = options.weights is not None and not options.frequency
    if weighted or not estimate.solution.spans_constant or not fit.df_model:
        return []
    # The first row of the sum of e² x x' is X'e².
    sums = Scores(estimate).by_slot().sums[:1]
    effects = _core.whiten(estimate.solution, sums, False, estimate.threads)[0] / fit._variance
    effects -= geometry.constant * (effects @ geometry.constant) / fit.nobs
    share = float(ratio(effects @ effects, fit.nobs * shape.variance**2 * (shape.kurtosis - 1)))
    p = float(stats().chi2.sf(fit.nobs * share, fit.df_model))
    return [Check("breusch_pagan", fit.nobs * share, p, share > _UNEQUAL_VARIANCE, fit.df_model)]


def _checks(fit: Statistics) -> list[Check]:
    residuals = standardized_residuals(fit)[0]
    n = len(residuals)
    if n < 8 or not (shape := _shape_of(residuals)).variance > 1e-20:
        raise NotAvailableError("Residual checks need at least 8 rows whose residuals differ.")
    excess, mean = shape.kurtosis - 3, shape.mean / math.sqrt(shape.variance)
    skewed, heavy = abs(shape.skewness) > _SKEWNESS, abs(excess) > _EXCESS_KURTOSIS
    correlation = 1 - shape.durbin_watson / 2
    scores = np.array([mean, shape.skewness / 6**0.5, excess / 24**0.5, correlation]) * n**0.5
    p = (2 * stats().norm.sf(np.abs(scores))).tolist()
    jarque_bera = float(scores[1] ** 2 + scores[2] ** 2)
    residuals.sort()
    deviation = math.sqrt(shape.variance * n / (n - 1))
    distance, chance = anderson_darling(residuals, shape.mean, deviation)
    checks = [
        Check("mean", mean, p[0], abs(mean) > _MEAN),
        Check("skewness", shape.skewness, p[1], skewed),
        Check("kurtosis", shape.kurtosis, p[2], heavy),
        Check("jarque_bera", jarque_bera, math.exp(-jarque_bera / 2), skewed or heavy, 2),
        Check("anderson_darling", distance, chance, distance / n > _DISTANCE),
    ]
    if n <= _MOST_FOR_SHAPIRO:
        statistic, chance = shapiro_wilk(residuals)
        checks.append(Check("shapiro_wilk", statistic, chance, statistic < 0.98))
    checks += _breusch_pagan(fit, shape)
    if not fit._estimate.recipe.options.frequency:
        large = abs(correlation) > _AUTOCORRELATION
        checks.append(Check("durbin_watson", shape.durbin_watson, p[3], large))
    return checks


def _findings(fit: Statistics, failed: set[str]) -> list[str]:
    findings = []
    if "mean" in failed:
        findings.append("The residuals do not average zero: the model may need an intercept.")
    if failed - {"mean", "breusch_pagan", "durbin_watson"}:
        harm = "prediction intervals" if fit.df_resid >= 500 else "tests and intervals"
        findings.append(
            f"The residuals are not normal, so {harm} may mislead; try a transformation."
        )
    if "breusch_pagan" in failed:
        remedy = "use cov='HC1'" if fit.cov_type == "classical" else "these errors allow for that"
        findings.append(f"The residuals' variance depends on the regressors; {remedy}.")
    if "durbin_watson" in failed:
        findings.append(
            "Neighbouring rows have related residuals: they may be clustered or sorted."
        )
    return findings


def adequacy(fit: Statistics) -> Adequacy:
    checks, notes = _checks(fit), []
    if fit._covariance.df is not None:
        checks = [check._replace(p=math.nan) for check in checks]
        notes.append(
            "The p-values would assume independent rows, which this fit does not, so only the "
            "sizes of the departures are judged."
        )
    verdicts = [check.verdict for check in checks]
    findings = _findings(fit, {check.test for check in checks if check.verdict == "matters"})
    verdict = " ".join(findings) or (
        "The model is adequate: some departures are detectable, but too small to matter."
        if "small" in verdicts
        else "The model is adequate: these checks find nothing of concern."
    )
    columns = {
        name: [getattr(check, name) for check in checks]
        for name in ("test", "statistic", "df", "p")
    }
    table = Adequacy(
        {**columns, "verdict": verdicts}, title="Model adequacy", notes=[verdict, *notes]
    )
    table.verdict, table.adequate = verdict, not findings
    return table
