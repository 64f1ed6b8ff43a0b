"""Reading that goes on while the caller works."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from ...basics import T

Item = TypeVar("Item")


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """Reads the next item on another thread while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(next, items, None)
        while (item := following.result()) is not None:
            following = pool.submit(next, items, None)
            yield item


def two_at_once(work: Callable[[Item], T], items: Iterator[Item]) -> Iterator[T]:
    """`map`, so that one item's serial steps overlap with another's parallel ones."""
    pending: deque[Future[T]] = deque()
    with ThreadPoolExecutor(2) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
