"""Do the residuals behave as the model assumes?

With a million rows every test rejects, so a verdict needs a departure that is both real and large.
"""

import math
from typing import NamedTuple

import numpy as np

from .. import _core
from ..basics import Floats, ratio
from ..covariance import row_products
from ..errors import NotAvailableError, message
from ..solver import SolvedModel
from ..table import Table
from .distributions import anderson_darling_p, stats
from .estimates import Estimates
from .residuals import on_fitted_rows

_COLUMNS = "test", "statistic", "df", "p", "verdict"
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
    estimates: Estimates, *more: tuple[_core.RowForm, float]
) -> list[Floats]:
    """Residuals that have variance 1 if the model holds, then any further values by row."""
    model, solution = estimates.model, estimates.model.solution
    if not model.scaled_variance > 0:
        raise NotAvailableError.of("no_residuals")
    # Sampling weights say nothing about a row's variance.
    by_design = estimates.covariance.from_design
    variance = solution.rss / solution.weight if by_design else model.scaled_variance
    wanted = [(_core.RowForm.residual(solution), 1 / math.sqrt(variance)), *more]
    values = on_fitted_rows(model, wanted, with_weights=not by_design)
    weights = values.pop() if len(values) > len(wanted) else None
    if weights is not None and model.options.frequency:
        if model.nobs > _MOST_COPIES:
            raise NotAvailableError.of("too_many_copies", most=_MOST_COPIES)
        return [np.repeat(each, weights.astype(np.intp)) for each in values]
    if weights is not None:
        values[0] *= np.sqrt(weights)
    return values


class _Shape(NamedTuple):
    mean: float
    variance: float
    skewness: float
    kurtosis: float
    durbin_watson: float


def _breusch_pagan(model: SolvedModel, shape: _Shape) -> list[Check]:
    options, solution, n, df = model.options, model.solution, model.nobs, model.solution.rank - 1
    if (
        (options.weights is not None and not options.frequency)
        or not solution.spans_constant
        or not df
    ):
        return []
    # The first row of the sum of e² x x' is X'e².
    sums = row_products(model).sums[:1]
    effects = _core.in_basis(solution, sums, False, options.threads)[0] / model.scaled_variance
    effects -= model.qr.constant * (effects @ model.qr.constant) / n
    share = float(ratio(effects @ effects, n * shape.variance**2 * (shape.kurtosis - 1)))
    p = float(stats().chi2.sf(n * share, df))
    return [Check("breusch_pagan", n * share, p, share > _UNEQUAL_VARIANCE, df)]


def _mean_residual(model: SolvedModel, shape: _Shape) -> float:
    """In standard deviations. It is the weighted mean that an intercept makes zero."""
    if model.options.weights is None or model.options.frequency:
        return shape.mean / math.sqrt(shape.variance)
    residuals, weights = on_fitted_rows(model, [(model.residual_form[0], 1.0)], with_weights=True)
    mean = np.average(residuals, weights=weights)
    return float(ratio(mean, math.sqrt(np.average((residuals - mean) ** 2, weights=weights))))


def _checks(estimates: Estimates) -> list[Check]:
    residuals = standardized_residuals(estimates)[0]
    n = len(residuals)
    if n < 8 or not (shape := _Shape(*_core.residual_shape(residuals))).variance > 1e-20:
        raise NotAvailableError.of("too_few_residuals")
    excess, mean = shape.kurtosis - 3, _mean_residual(estimates.model, shape)
    skewed, heavy = abs(shape.skewness) > _SKEWNESS, abs(excess) > _EXCESS_KURTOSIS
    correlation = 1 - shape.durbin_watson / 2
    scores = np.array([mean, shape.skewness / 6**0.5, excess / 24**0.5, correlation]) * n**0.5
    p = (2 * stats().norm.sf(np.abs(scores))).tolist()
    jarque_bera = float(scores[1] ** 2 + scores[2] ** 2)
    residuals.sort()
    deviation = math.sqrt(shape.variance * n / (n - 1))
    distance = _core.anderson_darling(residuals, shape.mean, deviation)
    checks = [
        Check("mean", mean, p[0], abs(mean) > _MEAN),
        Check("skewness", shape.skewness, p[1], skewed),
        Check("kurtosis", shape.kurtosis, p[2], heavy),
        Check("jarque_bera", jarque_bera, math.exp(-jarque_bera / 2), skewed or heavy, 2),
        Check(
            "anderson_darling", distance, anderson_darling_p(distance, n), distance / n > _DISTANCE
        ),
    ]
    if n <= _MOST_FOR_SHAPIRO:
        statistic, chance = map(float, stats().shapiro(residuals))
        checks.append(Check("shapiro_wilk", statistic, chance, statistic < 0.98))
    checks += _breusch_pagan(estimates.model, shape)
    if not estimates.model.options.frequency:
        large = abs(correlation) > _AUTOCORRELATION
        checks.append(Check("durbin_watson", shape.durbin_watson, p[3], large))
    return checks


def _findings(estimates: Estimates, failed: set[str]) -> list[str]:
    is_large, is_robust = estimates.model.df_resid >= 500, estimates.covariance.meat is not None
    findings = {
        "mean_not_zero": "mean" in failed,
        "not_normal": bool(failed - {"mean", "breusch_pagan", "durbin_watson"}),
        "unequal_variance_allowed" if is_robust else "unequal_variance": "breusch_pagan" in failed,
        "autocorrelated": "durbin_watson" in failed,
    }
    harm = "prediction intervals" if is_large else "tests and intervals"
    return [message(code, harm=harm) for code, found in findings.items() if found]


def adequacy(estimates: Estimates) -> Adequacy:
    checks, notes = _checks(estimates), []
    if estimates.covariance.df is not None:
        checks = [check._replace(p=math.nan) for check in checks]
        notes.append(message("sizes_alone"))
    findings = _findings(estimates, {check.test for check in checks if check.verdict == "matters"})
    is_small = any(check.verdict == "small" for check in checks)
    verdict = " ".join(findings) or message("adequate_enough" if is_small else "adequate")
    columns = {name: [getattr(check, name) for check in checks] for name in _COLUMNS}
    table = Adequacy(columns, title="Model adequacy", notes=[verdict, *notes])
    table.verdict, table.adequate = verdict, not findings
    return table
