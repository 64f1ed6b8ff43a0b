"""Tests of normality on sorted values. Each returns its statistic and p-value."""

import math
from typing import Any

import numpy as np

from ..basics import Floats
from .distributions import stats


def anderson_darling(ordered: Floats, mean: float, deviation: float) -> tuple[float, float]:
    from scipy.special import log_ndtr

    n = len(ordered)
    # Both logarithms are smooth, so within a narrow run of sorted values a parabola stands in for
    # them, with an error of the run's width cubed.
    run = 64 if n > 100_000 else 1
    whole = n // run * run
    runs = ordered[:whole].reshape(-1, run)
    narrow = (runs[:, -1] - runs[:, 0] < 3e-4 * deviation) & (run > 1)
    starts = np.arange(0, whole, run)
    singly = np.concatenate([(starts[~narrow, None] + np.arange(run)).ravel(), np.arange(whole, n)])
    total = _run_sums(runs, starts, mean, deviation, n)[narrow].sum() if run > 1 else 0.0
    z, weights = (ordered[singly] - mean) / deviation, (2 * singly + 1) / n
    total += (weights * log_ndtr(z) + (2 - weights) * log_ndtr(-z) + 1).sum()
    statistic = -float(total)
    return statistic, _anderson_p(statistic, n)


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


def shapiro_wilk(ordered: Floats) -> tuple[float, float]:
    """Royston's approximation, for 6 values or more. SciPy's agrees with R's to six digits only."""
    n, polynomial = len(ordered), np.polynomial.polynomial.polyval
    scores = stats().norm.ppf((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    ends = scores[-2:] / np.linalg.norm(scores) + [
        polynomial(n**-0.5, [0, 0.042981, -0.293762, -1.752461, 5.682633, -3.582633]),
        polynomial(n**-0.5, [0, 0.221157, -0.147981, -2.07119, 4.434685, -2.706056]),
    ]
    middle = scores[2:-2] * math.sqrt(1 - 2 * ends @ ends) / np.linalg.norm(scores[2:-2])
    weights = np.concatenate([-ends[::-1], middle, ends])
    statistic = min(float(np.corrcoef(weights, ordered)[0, 1]) ** 2, 1 - 1e-16)
    value = math.log1p(-statistic)
    if n < 12:
        value = -math.log(0.459 * n - 2.273 - value)
        mean = polynomial(n, [0.544, -0.39978, 0.025054, -0.0006714])
        log_deviation = polynomial(n, [1.3822, -0.77857, 0.062767, -0.0020322])
    else:
        mean = polynomial(math.log(n), [-1.5861, -0.31082, -0.083751, 0.0038915])
        log_deviation = polynomial(math.log(n), [-0.4803, -0.082676, 0.0030302])
    return statistic, float(stats().norm.sf(value, mean, np.exp(log_deviation)))
