"""Do the residuals behave as the model assumes?

With a million rows every test rejects, so a verdict needs a departure that is both real and large.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import Floats, ratio
from ..errors import NotAvailableError
from ..table import Table
from ..variance.scores import Scores
from .distributions import stats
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
    values, weights, _ = on_fitted_rows(estimate, wanted, with_weights=not by_design)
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


def _anderson_darling(ordered: Floats, shape: _Shape) -> Check:
    from scipy.special import log_ndtr

    n = len(ordered)
    deviation = math.sqrt(shape.variance * n / (n - 1))
    # Both logarithms are smooth, so within a narrow run of sorted values a parabola stands in for
    # them, with an error of the run's width cubed.
    run = 64 if n > 100_000 else 1
    whole = n // run * run
    runs = ordered[:whole].reshape(-1, run)
    narrow = (runs[:, -1] - runs[:, 0] < 3e-4 * deviation) & (run > 1)
    starts = np.arange(0, whole, run)
    singly = np.concatenate([(starts[~narrow, None] + np.arange(run)).ravel(), np.arange(whole, n)])
    total = _run_sums(runs, starts, shape.mean, deviation, n)[narrow].sum() if run > 1 else 0.0
    z, weights = (ordered[singly] - shape.mean) / deviation, (2 * singly + 1) / n
    total += (weights * log_ndtr(z) + (2 - weights) * log_ndtr(-z) + 1).sum()
    statistic = -float(total)
    return Check(
        "anderson_darling", statistic, _anderson_p(statistic, n), statistic / n > _DISTANCE
    )


def _run_sums(runs: Floats, starts: Any, mean: float, deviation: float, n: int) -> Floats:
    """For each run, the sum of 1 + w log Φ(z) + (2 - w) log Φ(-z), with w = (2 rank + 1) / n."""
    from scipy.special import log_ndtr

    run = runs.shape[1]
    middles = runs[:, run // 2].copy()
    offsets = np.subtract(runs, middles[:, None], out=runs)
    centre, ramp = (2 * starts + run) / n, (2 * np.arange(run) + 1 - run) / n
    first, tilt = offsets.sum(axis=1) / deviation, np.einsum("ij,j->i", offsets, ramp) / deviation
    second = np.einsum("ij,ij->i", offsets, offsets) / deviation**2
    offsets += middles[:, None]
    total = np.full(len(runs), float(run))
    for sign, weight in ((1, centre), (-1, 2 - centre)):
        z = sign * (middles - mean) / deviation
        value = log_ndtr(z)
        slope = np.exp(-z * z / 2 - value) / math.sqrt(2 * math.pi)
        total += weight * (run * value + sign * slope * first - slope * (z + slope) * second / 2)
        total += slope * tilt
    return total


def _anderson_p(statistic: float, n: int) -> float:
    """D'Agostino and Stephens' approximation, for an estimated mean and variance."""
    a = statistic * (1 + 0.75 / n + 2.25 / n**2)
    if a < 0.2:
        return 1 - math.exp(-13.436 + 101.14 * a - 223.73 * a * a)
    if a < 0.34:
        return 1 - math.exp(-8.318 + 42.796 * a - 59.938 * a * a)
    if a < 0.6:
        return math.exp(0.9177 - 4.279 * a - 1.38 * a * a)
    a = min(a, 10)
    return math.exp(1.2937 - 5.709 * a + 0.0186 * a * a)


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
    checks = [
        Check("mean", mean, p[0], abs(mean) > _MEAN),
        Check("skewness", shape.skewness, p[1], skewed),
        Check("kurtosis", shape.kurtosis, p[2], heavy),
        Check("jarque_bera", jarque_bera, math.exp(-jarque_bera / 2), skewed or heavy, 2),
        _anderson_darling(residuals, shape),
    ]
    if n <= _MOST_FOR_SHAPIRO:
        statistic, chance = stats().shapiro(residuals)
        checks.append(Check("shapiro_wilk", float(statistic), float(chance), statistic < 0.98))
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
