"""Clusters and sampling units: who they are, and which one each row belongs to."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import Array, Floats
from ..errors import DataError, changed_between_passes, quoted
from ..sources.categories import Categories, Levels, encoded, looked_up
from ..sources.source import Chunk
from .options import Grouping

# Whole numbers below this serve as their own codes.
_SMALL = 1 << 14


class Partition(NamedTuple):
    """A group for each of some items, and an item for each group."""

    codes: Array
    members: Array

    @property
    def size(self) -> int:
        return len(self.members)


def _jointly(columns: Sequence[Categories], rows: int) -> Partition:
    if not columns:
        return Partition(np.broadcast_to(np.int8(0), rows), np.zeros(min(rows, 1), np.intp))
    combined = columns[0].codes
    for position, column in enumerate(columns[1:]):
        combined = _core.encode_items(combined)[0] if position else combined
        combined = np.multiply(combined, len(column.levels.values), dtype=np.int64)
        combined += column.codes
    return Partition(*_core.encode_items(combined))


def _joined(a: Array, b: Array) -> Array:
    # Promoting integers to floats could make two long identifiers equal.
    return np.concatenate([a, b], dtype=None if a.dtype == b.dtype else object)


class Census:
    """The distinct groups among some rows. Censuses add."""

    def __init__(
        self, grouping: Grouping, keys: list[Array], sizes: Array, constants: list[Floats]
    ) -> None:
        self.grouping = grouping
        self.keys = keys
        # Rows in each group; counted only for a design.
        self.sizes = sizes
        self.constants = constants
        # What designs have worked out from it.
        self.prepared: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.sizes)

    def by(self, positions: Sequence[int]) -> Partition:
        """The coarser groups that only these key columns define."""
        return _jointly([encoded(self.keys[at]) for at in positions], len(self))

    def _beside(self, other: "Census") -> tuple[list[Array], Partition]:
        keys = [_joined(mine, theirs) for mine, theirs in zip(self.keys, other.keys, strict=True)]
        return keys, _jointly([encoded(key) for key in keys], len(self) + len(other))

    def __add__(self, other: "Census") -> "Census":
        keys, merged = self._beside(other)
        sizes = np.bincount(merged.codes, np.concatenate([self.sizes, other.sizes]))
        constants = [
            constant_within(merged, np.concatenate(pair), name)
            for name, *pair in zip(
                self.grouping.constants, self.constants, other.constants, strict=True
            )
        ]
        return Census(self.grouping, [key[merged.members] for key in keys], sizes, constants)

    def find(self, other: "Census") -> Array:
        """Our number for each of another census's groups."""
        merged = self._beside(other)[1]
        if merged.size > len(self):
            raise changed_between_passes()
        return merged.codes[len(self) :]


def constant_within(groups: Partition, values: Array, name: str) -> Floats:
    result: Floats = values[groups.members].astype(np.float64)
    differs = looked_up(result, groups.codes) != values
    if differs.any():
        at = differs.argmax()
        raise DataError(
            f"Column {quoted(name)} must have one value for all the units that were sampled "
            f"together, but has both {result[groups.codes[at]]:g} and {values[at]:g}. "
            "Check strata, psu and the fpc columns."
        )
    return result


class Grouped(NamedTuple):
    codes: Array
    census: Census


def grouped(chunk: Chunk, grouping: Grouping, subset: Array | None) -> Grouped:
    result, gaps = chunk.remembered(grouping, lambda: _grouped(chunk, grouping))
    for name, missing in gaps:
        if subset is not None and not grouping.is_design:
            missing = missing & subset
        if missing.any():
            raise _gap(chunk, name, missing)
    return result


def _gap(chunk: Chunk, name: str, missing: Array) -> DataError:
    return DataError(
        f"Column {quoted(name)} is missing in {chunk.place.describe(int(missing.argmax()))}. "
        "Clusters and designs need a value for every row: fill it in, or remove the row."
    )


def _key_column(chunk: Chunk, name: str) -> Categories:
    values = chunk.column(name)
    if isinstance(values, np.ndarray) and values.dtype.kind == "i" and chunk.rows:
        top = int(values.view(values.dtype.str.replace("i", "u")).max())
        if top < min(_SMALL, chunk.rows // 4, np.iinfo(values.dtype).max):
            return Categories(values, Levels(np.arange(top + 1)))
        if _SMALL <= top < min(chunk.rows, np.iinfo(values.dtype).max):
            return Categories(values, Levels(np.arange(top + 1))).compacted()
    return chunk.categories(name)


def _grouped(chunk: Chunk, grouping: Grouping) -> tuple[Grouped, list[tuple[str, Array]]]:
    columns, gaps = [], []
    for name in grouping.columns:
        column = _key_column(chunk, name)
        if column.codes.itemsize < 8 and column.codes.min(initial=0) < 0:
            gaps.append((name, column.codes < 0))
            values = column.levels.values
            levels = Levels(values if len(values) else np.array([""], dtype=object))
            column = Categories(np.maximum(column.codes, 0), levels)
        columns.append(column)
    if len(columns) == 1 and not grouping.is_design:
        keys = columns[0].levels.values
        return Grouped(columns[0].codes, Census(grouping, [keys], np.zeros(len(keys)), [])), gaps
    groups = _jointly(columns, chunk.rows)
    constants = []
    for name in grouping.constants:
        values = chunk.numbers(name)
        if np.isnan(values).any():
            raise _gap(chunk, name, np.isnan(values))
        constants.append(constant_within(groups, values, name))
    census = Census(
        grouping,
        [column.levels.values[column.codes[groups.members]] for column in columns],
        _sizes(groups) if grouping.is_design else np.zeros(groups.size),
        constants,
    )
    return Grouped(groups.codes, census), gaps


def _sizes(groups: Partition) -> Array:
    if groups.size == 1:
        return np.array([len(groups.codes)])
    return np.bincount(groups.codes, minlength=groups.size)
