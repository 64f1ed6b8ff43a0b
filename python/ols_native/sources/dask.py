"""Dask frames and arrays. Partitions become summaries where they lie, which add in a tree."""

import functools
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dask
import numpy as np

from ..basics import T
from ..errors import DataError
from .arrays import ArraySource
from .columns import library_of
from .source import Chunk, Needs, Place, Source
from .tables import table_source

_FAN_IN = 8


class _Job:
    """A plain object, so that Dask does not search what it holds for tasks."""

    def __init__(
        self, needs: Needs, summarize: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any]
    ) -> None:
        self.needs, self.summarize, self.merge = needs, summarize, merge

    def of_frame(self, at: int, frame: Any) -> Any:
        return self.summarize(table_source(frame, _place(at)).chunk)

    def of_arrays(self, at: int, roles: Sequence[str], X: Any, *vectors: Any) -> Any:
        source = ArraySource(X, dict(zip(roles, vectors, strict=True)), _place(at))
        return source.fold(self.needs, self.summarize, self.merge)

    def combine(self, *parts: Any) -> Any:
        return functools.reduce(self.merge, parts)

    def run(self, tasks: list[Any]) -> Any:
        combine = _task(self.combine, "ols-add")
        while len(tasks) > 1:
            tasks = [combine(*tasks[at : at + _FAN_IN]) for at in range(0, len(tasks), _FAN_IN)]
        return tasks[0].compute()


def _task(function: Callable[..., Any], name: str) -> Any:
    return dask.delayed(function, name=f"{name}-{uuid.uuid4().hex}", pure=False)


def _place(partition: int) -> Place:
    return Place(suffix=f" of partition {partition} (both counting from 0)")


class DaskFrame(Source):
    remote = True

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._keys = {str(key): key for key in frame.columns}

    def names(self) -> Sequence[str]:
        return [str(key) for key in self._frame.columns]

    def fold(self, needs: Needs, summarize: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        job = _Job(needs, summarize, merge)
        partitions = self._frame[[self._keys[name] for name in needs.columns]].to_delayed()
        task = _task(job.of_frame, "ols-sum")
        result: T = job.run([task(at, partition) for at, partition in enumerate(partitions)])
        return result


class DaskArrays(Source):
    remote = True

    def __init__(self, X: Any, vectors: Mapping[str, Any]) -> None:
        self.columns = [str(key) for key in X.columns] if hasattr(X, "columns") else None
        if X.ndim not in (1, 2):
            raise DataError(f"X must have one or two axes, but has {X.ndim}.")
        self.width = 1 if X.ndim == 1 else int(X.shape[1])
        self._roles = list(vectors)
        blocks = _blocks(X)
        self._blocks = [blocks, *(_blocks(_like(X, v, role)) for role, v in vectors.items())]
        for role, parts in zip(self._roles, self._blocks[1:], strict=True):
            if len(parts) != len(blocks):
                raise DataError(f"X has {len(blocks)} partitions, but {role} has {len(parts)}.")

    def fold(self, needs: Needs, summarize: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        job = _Job(needs, summarize, merge)
        task = _task(job.of_arrays, "ols-sum")
        parts = enumerate(zip(*self._blocks, strict=True))
        result: T = job.run([task(at, self._roles, *blocks) for at, blocks in parts])
        return result


def _blocks(collection: Any) -> list[Any]:
    if not hasattr(collection, "rechunk"):
        return list(collection.to_delayed())
    whole_rows = (
        collection
        if collection.npartitions == collection.numblocks[0]
        else collection.rechunk({1: -1})
    )
    return list(whole_rows.to_delayed().ravel())


def _like(X: Any, vector: Any, role: str) -> Any:
    """A vector in X's partitions, if their lengths are known."""
    lengths = X.chunks[0] if hasattr(X, "chunks") else (np.nan,)
    is_dask = library_of(vector) == "dask"
    if np.isnan(lengths).any() or (is_dask and not hasattr(vector, "chunks")):
        if not is_dask:
            raise DataError(
                f"X's partitions have unknown lengths, so {role} must be a Dask collection too."
            )
        return vector
    if not is_dask:
        import dask.array

        vector = dask.array.from_array(
            np.asanyarray(vector),
            chunks=-1 if np.ndim(vector) != 1 or len(vector) != sum(lengths) else (lengths,),
        )
    if np.isnan(vector.shape[0]):
        return vector
    if vector.shape[0] != sum(lengths):
        raise DataError(f"X has {sum(lengths):,} rows, but {role} has {vector.shape[0]:,}.")
    return vector.rechunk({0: lengths})
