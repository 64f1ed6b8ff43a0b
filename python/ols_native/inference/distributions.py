"""Tail areas and quantiles. scipy.stats takes half a second to load, so it waits until needed."""

import math
import numbers
from types import ModuleType
from typing import Any

import numpy as np

from ..errors import DataError


def stats() -> ModuleType:
    import scipy.stats

    return scipy.stats


def checked_alpha(alpha: float) -> float:
    if not isinstance(alpha, numbers.Real) or not 0 < alpha < 1:
        raise DataError.of("bad_alpha", value=alpha)
    return float(alpha)


def two_sided_p(t: Any, df: float) -> Any:
    return 2 * stats().t.sf(np.abs(t), df)


def t_critical(alpha: float, df: float) -> float:
    return float(stats().t.isf(checked_alpha(alpha) / 2, df))


def f_p(f: Any, df_num: Any, df_den: Any) -> Any:
    return stats().f.sf(f, df_num, df_den)


def anderson_darling_p(statistic: float, n: int) -> float:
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
