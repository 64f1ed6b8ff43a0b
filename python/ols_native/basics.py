"""Types and small tools that every stage uses."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NoReturn, Self, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _core

Array = NDArray[Any]
Floats = NDArray[np.float64]
T = TypeVar("T")

MOST_COEFFICIENTS = 10_000


class lazy(Generic[T]):
    """`functools.cached_property` without the lock that all instances share in Python 3.11."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> T: ...
    def __get__(self, instance: object, owner: type | None = None) -> T | Self:
        if instance is None:
            return self
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value


class Frozen:
    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")


def mapped(work: Callable[[Any], T], items: Iterable[Any], threads: int) -> Iterator[T]:
    """`map`, for work that releases the GIL. Zero threads stands for the default."""
    if threads == 1:
        yield from map(work, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads or _core.default_threads()) as pool:
        yield from pool.map(work, items)


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def rescaled(values: Any, exponents: Any) -> Any:
    """Values times powers of two. What float64 cannot hold becomes infinite or zero."""
    with np.errstate(over="ignore", under="ignore"):
        return np.ldexp(values, exponents)


def ratio(top: Any, bottom: Any) -> Any:
    """A quotient that is NaN unless the divisor is positive."""
    return top / np.where(np.greater(bottom, 0), bottom, np.nan)
