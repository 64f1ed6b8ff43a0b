"""Dask frames and arrays. Partitions become summaries where they lie, which add in a tree."""

import functools
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import dask
import numpy as np
from dask.base import tokenize

from ..basics import T
from ..errors import DataError
from .arrays import ArraySource
from .columns import library_of
from .roles import Chunk, Place, Roles
from .source import Source
from .tables import table_source

_FAN_IN = 8


class _Job:
    """One pass. It is a task of its own, so that a worker receives it once for all partitions."""

    def __init__(
        self, roles: Roles, summarize: Callable[[Chunk], Any], merge: Callable[[Any, Any], Any]
    ) -> None:
        self.roles, self.summarize, self.merge = roles, summarize, merge

    def of_frame(self, at: int, frame: Any) -> Any:
        return self.summarize(table_source(frame, _place(at)).chunk)

    def of_arrays(self, at: int, names: Sequence[str], X: Any, *vectors: Any) -> Any:
        source = ArraySource(X, dict(zip(names, vectors, strict=True)), _place(at))
        return source.map_reduce(self.roles, self.summarize, self.merge)

    def combine(self, *parts: Any) -> Any:
        return functools.reduce(self.merge, parts)

    def run(self, method: Callable[..., Any], partitions: Iterable[Sequence[Any]]) -> Any:
        job = dask.delayed(self, name=f"ols-job-{uuid.uuid4().hex}", traverse=False)
        summarize, combine = _task(method, "ols-sum"), _task(_Job.combine, "ols-add")
        tasks = [summarize(job, at, *parts) for at, parts in enumerate(partitions)]
        while len(tasks) > 1:
            starts = range(0, len(tasks), _FAN_IN)
            tasks = [combine(job, *tasks[at : at + _FAN_IN]) for at in starts]
        return tasks[0].compute()


def _task(function: Callable[..., Any], name: str) -> Any:
    return dask.delayed(function, name=f"{name}-{uuid.uuid4().hex}", pure=False)


def _place(partition: int) -> Place:
    return Place(suffix=f" of partition {partition} (both counting from 0)")


class DaskFrame(Source):
    remote = recomputed = True

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._keys = {str(key): key for key in frame.columns}

    def names(self) -> Sequence[str]:
        return [str(key) for key in self._frame.columns]

    def map_reduce(
        self, roles: Roles, summarize: Callable[[Chunk], T], merge: Callable[[T, T], T]
    ) -> T:
        partitions = self._frame[[self._keys[name] for name in roles.columns]].to_delayed()
        result: T = _Job(roles, summarize, merge).run(_Job.of_frame, zip(partitions))
        return result


class DaskArrays(Source):
    remote = recomputed = True

    def __init__(self, X: Any, vectors: Mapping[str, Any]) -> None:
        self.columns = [str(key) for key in X.columns] if hasattr(X, "columns") else None
        if X.ndim not in (1, 2):
            raise DataError.of("matrix_axes", role="X", shape=X.shape)
        self.width = 1 if X.ndim == 1 else int(X.shape[1])
        self._names = list(vectors)
        self._blocks = _aligned_blocks([X, *(_like(X, v, role) for role, v in vectors.items())])
        blocks = self._blocks[0]
        for role, parts in zip(self._names, self._blocks[1:], strict=True):
            if len(parts) != len(blocks):
                raise DataError.of("partitions_differ", x=len(blocks), role=role, count=len(parts))

    def map_reduce(
        self, roles: Roles, summarize: Callable[[Chunk], T], merge: Callable[[T, T], T]
    ) -> T:
        partitions = ((self._names, *blocks) for blocks in zip(*self._blocks, strict=True))
        result: T = _Job(roles, summarize, merge).run(_Job.of_arrays, partitions)
        return result


def _aligned_blocks(collections: Sequence[Any]) -> list[list[Any]]:
    """From one graph. Optimized apart, each would get its own shuffle, and its own row order."""
    frames = [each for each in collections if hasattr(each, "divisions")]
    origins = [_origin(each) for each in frames]
    if len(frames) == len(collections) and len({tokenize(each) for each, _ in origins}) == 1:
        # Dask can still leave the other columns unread.
        wanted = [
            key for _, keys in origins for key in (keys if isinstance(keys, list) else [keys])
        ]
        if None not in wanted:
            parts = origins[0][0][list(dict.fromkeys(wanted))].to_delayed()
            return [[part[keys] for part in parts] for _, keys in origins]
    blocks = [_blocks(each) for each in collections]
    shuffles = [_shuffles(parts[0]) for parts in blocks]
    if any(own and shuffles[0] and not own & shuffles[0] for own in shuffles):
        raise DataError.of("shuffled_apart")
    return blocks


def _origin(frame: Any) -> tuple[Any, Any]:
    """The frame that it is some columns of, and their keys."""
    if type(frame.expr).__name__ != "Projection":
        return frame, None
    return dask.dataframe.dask_expr.new_collection(frame.expr.frame), frame.expr.operand("columns")


def _shuffles(block: Any) -> set[str]:
    """The steps of a graph that move rows between partitions."""
    names = {str(key[0] if isinstance(key, tuple) else key) for key in block.dask}
    return {name for name in names if "shuffle" in name.lower() or "p2p" in name.lower()}


def _blocks(collection: Any) -> list[Any]:
    if not hasattr(collection, "rechunk"):
        return list(collection.to_delayed(optimize_graph=False))
    if collection.npartitions != collection.numblocks[0]:
        collection = collection.rechunk({1: -1})
    return list(collection.to_delayed().ravel())


def _like(X: Any, vector: Any, role: str) -> Any:
    """A vector in X's partitions, if their lengths are known."""
    lengths = X.chunks[0] if hasattr(X, "chunks") else (np.nan,)
    is_dask = library_of(vector) == "dask"
    if np.isnan(lengths).any() or (is_dask and not hasattr(vector, "chunks")):
        if not is_dask:
            raise DataError.of("unknown_lengths", role=role)
        return vector
    if not is_dask:
        import dask.array

        fits = np.shape(vector) == (sum(lengths),)
        vector = dask.array.from_array(np.asanyarray(vector), chunks=(lengths,) if fits else -1)
    if np.isnan(vector.shape[0]):
        return vector
    if vector.shape[0] != sum(lengths):
        raise DataError.of("rows_differ", x=sum(lengths), role=role, rows=vector.shape[0])
    return vector.rechunk({0: lengths})
