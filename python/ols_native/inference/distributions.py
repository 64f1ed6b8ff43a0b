"""Tail areas and quantiles. scipy.stats takes half a second to load, so it waits until needed."""

import numbers
from types import ModuleType
from typing import Any

import numpy as np

from ..errors import DataError, quoted


def stats() -> ModuleType:
    import scipy.stats

    return scipy.stats


def checked_alpha(alpha: float) -> float:
    if not isinstance(alpha, numbers.Real) or not 0 < alpha < 1:
        raise DataError(
            f"alpha must be between 0 and 1, such as 0.05 for 95% intervals, not {quoted(alpha)}."
        )
    return float(alpha)


def two_sided_p(t: Any, df: float) -> Any:
    return 2 * stats().t.sf(np.abs(t), df)


def t_critical(alpha: float, df: float) -> float:
    return float(stats().t.isf(checked_alpha(alpha) / 2, df))


def f_p(f: Any, df_num: Any, df_den: Any) -> Any:
    return stats().f.sf(f, df_num, df_den)
