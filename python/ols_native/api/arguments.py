"""Checks the options that users pass, and settles which covariance they imply."""

import decimal
import math
import numbers
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np

from ..basics import Array
from ..covariance import CovarianceSpec, choose_covariance, column_name
from ..errors import DataError, Option, choice, quoted
from ..model import Options, Wanted
from ..sources import Keys, MissingCodes, read_vector

_OPTIONS = (
    "reference",
    "subset",
    "weights",
    "freq",
    "cov",
    "cluster",
    "design",
    "threads",
    "na_values",
)
_CONFLICTS = [("weights", "freq"), ("cluster", "cov"), *(("design", o) for o in _OPTIONS[2:6])]


def thread_count(threads: int | None) -> int:
    """Zero stands for the default."""
    if threads is None:
        return 0
    if isinstance(threads, bool) or not isinstance(threads, numbers.Integral):
        raise TypeError(f"threads must be a whole number or None, not {quoted(threads)}.")
    if threads < 1:
        raise DataError.of("too_few_threads", value=threads)
    return min(int(threads), 1024)


def flag(option: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{option} must be True or False, not {quoted(value)}.")
    return bool(value)


def drops_missing(missing: str) -> bool:
    return choice("missing", missing, ("raise", "drop")) == "drop"


def _mask(subset: object) -> Array:
    column = None if isinstance(subset, str) else read_vector(subset, "subset")
    if not isinstance(column, Keys) or column.levels.values.dtype != bool:
        raise TypeError(
            "subset must be a boolean mask, or a mapping from a column to the values to keep, "
            "such as {'region': ['north', 'east']}."
        )
    mask: Array = column.codes == 1
    return mask


def _is_number(value: object) -> bool:
    return (
        isinstance(value, numbers.Real | decimal.Decimal)
        and not isinstance(value, bool)
        and -1e308 < value < 1e308  # type: ignore[operator]
    )


def _wanted(wanted: Any) -> Wanted:
    if isinstance(wanted, Mapping):
        ends = {key: end for key, end in wanted.items() if end is not None}
        if not ends or ends.keys() - {"min", "max"} or not all(map(_is_number, ends.values())):
            raise TypeError(
                f"A range in subset is like {{'min': 18, 'max': 34}}, not {quoted(wanted)}."
            )
        return Wanted.of_plain(
            {k: int(v) if isinstance(v, numbers.Integral) else float(v) for k, v in ends.items()}
        )
    several = isinstance(wanted, Collection) and not isinstance(wanted, str)
    values = tuple(wanted) if several else (wanted,)
    if not all(isinstance(value, Hashable) for value in values):
        raise TypeError(f"subset needs a value or a list of values, not {quoted(wanted)}.")
    if isinstance(wanted, range) and wanted.step == 1 and values:
        return Wanted(values, (wanted.start, math.nextafter(wanted.stop, -math.inf)))
    if isinstance(wanted, tuple) and len(values) == 2 and all(map(_is_number, values)):
        return Wanted(values, (float(values[0]), float(values[1])))
    return Wanted(values)


def read_options(given: Mapping[str, Any]) -> tuple[Options, CovarianceSpec]:
    """From the keyword arguments of `lm`, where None stands for the default."""
    for name in given.keys() - _OPTIONS:
        raise TypeError(f"There is no option {quoted(name)}; the options are those of ols.lm.")
    reference, subset, weights, freq, cov, cluster, design, threads, codes = map(
        given.get, _OPTIONS
    )
    for first, second in _CONFLICTS:
        if given.get(first) is not None and given.get(second) is not None:
            code = "two_weights" if (first, second) == _CONFLICTS[0] else "two_covariances"
            raise DataError.of(code, first=Option(first), second=Option(second))
    vcov = choose_covariance(cov, cluster, design, weights is not None)
    if design is not None:
        weights = design.weights
    elif weights is not None or freq is not None:
        weights = column_name("weights", weights) if freq is None else column_name("freq", freq)
    options = Options(weights, freq is not None, threads=thread_count(threads))
    if codes is not None:
        options = options._replace(missing_codes=MissingCodes.given(codes))
    if reference is not None:
        if not isinstance(reference, Mapping) or any(
            isinstance(v, list | dict | set) for v in reference.values()
        ):
            raise TypeError("reference must map a column to its base level: {'gender': 'male'}.")
        options = options._replace(reference=dict(reference))
    if isinstance(subset, Mapping):
        keep = tuple((str(name), _wanted(wanted)) for name, wanted in subset.items())
        options = options._replace(keep=keep)
    elif subset is not None:
        options = options._replace(mask=_mask(subset))
    return options, vcov
