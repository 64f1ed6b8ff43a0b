"""Types and small tools that every stage uses."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, NoReturn, TypeVar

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
        self.compute, self.name = compute, compute.__name__
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self.name] = self.compute(instance)
        return value


class Memo:
    """For a value that never changes: keeps what later stages work out from it alone."""

    def __init__(self) -> None:
        self._known: dict[object, Any] = {}

    def remembered(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        value: T = self._known[key]
        return value


class Frozen:
    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    __delattr__ = __setattr__


def mapped(work: Callable[[Any], T], items: Iterable[Any], threads: int) -> Iterator[T]:
    """`map`, a few items ahead, for work that releases the GIL. Zero threads means the default."""
    if threads == 1:
        yield from map(work, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads := threads or _core.default_threads()) as pool:
        pending = []
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.pop(0).result()
        yield from (future.result() for future in pending)


def read_only(array: Array) -> Array:
    array.setflags(write=False)
    return array


def ratio(top: Any, bottom: Any) -> Any:
    """A quotient that is NaN unless the divisor is positive."""
    return top / np.where(np.greater(bottom, 0), bottom, np.nan)


def has_doubled(before: int, after: int) -> bool:
    """Whether a count has passed a power of two. Work done only then stays linear in all."""
    return after.bit_length() > before.bit_length()
