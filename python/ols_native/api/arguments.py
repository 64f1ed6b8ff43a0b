"""Checks the options that users pass, and settles which errors they imply."""

import numbers
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ..basics import Array
from ..errors import DataError, choice, quoted
from ..model.options import Grouping, Options
from ..sources.arrays import read_vector
from ..sources.categories import Categories
from ..variance.choose import Errors
from ..variance.design import Design, ReplicateDesign, column_name

COVARIANCES = ("classical", "HC0", "HC1", "HC2", "HC3")


def thread_count(threads: int | None) -> int:
    """Zero stands for the default."""
    if threads is None:
        return 0
    if isinstance(threads, bool) or not isinstance(threads, numbers.Integral):
        raise TypeError(f"threads must be a whole number or None, not {quoted(threads)}.")
    if threads < 1:
        raise DataError(f"threads must be 1 or more, not {threads}.")
    return min(int(threads), 1024)


def flag(option: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{option} must be True or False, not {quoted(value)}.")
    return bool(value)


def drops_missing(missing: str) -> bool:
    return choice("missing", missing, ("raise", "drop")) == "drop"


def _mask(subset: object) -> Array:
    column = None if isinstance(subset, str) else read_vector(subset, "subset")
    if not isinstance(column, Categories) or column.levels.values.dtype != bool:
        raise TypeError(
            "subset must be a boolean mask, or a mapping from a column to the values to keep, "
            "such as {'region': ['north', 'east']}."
        )
    mask: Array = column.codes == 1
    return mask


def _values(wanted: Any) -> tuple[Any, ...]:
    several = isinstance(wanted, Collection) and not isinstance(wanted, str)
    values = tuple(wanted) if several else (wanted,)
    if any(isinstance(value, list | dict | set) for value in values):
        raise TypeError(f"subset needs a value or a list of values, not {quoted(wanted)}.")
    return values


def _sampling(
    weights: str | None, freq: str | None, cov: str | None, cluster: Any, design: Any
) -> tuple[Options, Errors]:
    given = {"design": design, "weights": weights, "freq": freq, "cov": cov, "cluster": cluster}
    conflicts = [("weights", "freq"), ("cluster", "cov")] + [("design", o) for o in list(given)[1:]]
    for first, second in conflicts:
        if given[first] is not None and given[second] is not None:
            reason = (
                "Each row has one weight" if second == "freq" else f"The {first} decides the errors"
            )
            raise DataError(
                f"{first} and {second} contradict each other. {reason}, so drop {second}."
            )
    if isinstance(design, Design):
        return Options(design.weights, grouping=design.grouping()), design
    if isinstance(design, ReplicateDesign):
        return Options(design.weights, replicates=tuple(design.replicates)), design
    if design is not None:
        raise TypeError(
            f"design must be a Design or a ReplicateDesign, not {type(design).__name__}."
        )
    options = Options()
    if weights is not None:
        options = Options(column_name("weights", weights))
    elif freq is not None:
        options = Options(column_name("freq", freq), frequency=True)
    if cluster is not None:
        names = cluster if isinstance(cluster, list | tuple) else [cluster]
        columns = tuple(column_name("cluster", name) for name in names)
        if len(columns) not in (1, 2):
            raise DataError(f"cluster takes one column or two, not {len(columns)}.")
        return options._replace(grouping=Grouping(columns)), "cluster"
    if cov is None:
        return options, "classical" if weights is None else "HC1"
    return options, choice("cov", cov, COVARIANCES)


def read_options(
    *,
    reference: Mapping[str, object] | None = None,
    subset: Any = None,
    weights: str | None = None,
    freq: str | None = None,
    cov: str | None = None,
    cluster: str | Sequence[str] | None = None,
    design: Design | ReplicateDesign | None = None,
    threads: int | None = None,
    **unknown: object,
) -> tuple[Options, Errors]:
    for name in unknown:
        raise TypeError(f"There is no option {quoted(name)}; the options are those of ols.lm.")
    options, errors = _sampling(weights, freq, cov, cluster, design)
    if reference is not None:
        if not isinstance(reference, Mapping) or any(
            isinstance(v, list | dict | set) for v in reference.values()
        ):
            raise TypeError("reference must map a column to its base level: {'gender': 'male'}.")
        options = options._replace(reference=dict(reference))
    if isinstance(subset, Mapping):
        keep = tuple((str(name), _values(wanted)) for name, wanted in subset.items())
        options = options._replace(keep=keep)
    elif subset is not None:
        options = options._replace(mask=_mask(subset))
    return options._replace(threads=thread_count(threads)), errors
