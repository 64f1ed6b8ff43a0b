"""Clusters and sampling units: who they are, and which one each row belongs to."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .. import _core
from ..basics import Array, Floats, Memo, has_doubled, lazy
from ..errors import DataError
from ..sources import Chunk, KeyIndex, Keys, Levels, Roles, Source, concatenated, looked_up
from .spec import Uses

# Whole numbers below this serve as their own codes.
_SMALL = 1 << 14
# Numbers up to this many times the rows are looked up in a table, and not hashed.
_DENSE = 32


class Grouping(NamedTuple):
    """Columns whose values together name a row's cluster or sampling unit."""

    columns: tuple[str, ...]
    # Columns that must have one value in each group.
    constants: tuple[str, ...] = ()
    # A design describes every row, in the subset or not, and needs the size of each group.
    is_design: bool = False


class Needs:
    """What a covariance asks of the data."""

    # The groups that the first pass must index, if any.
    grouping: Grouping | None = None
    reads_rows = True

    def for_columns(self, source: Source, mentioned: Sequence[str]) -> Self:
        """With any pattern among its columns' names matched."""
        return self

    def implied_weights(self, source: Source, roles: Roles) -> tuple[Source, str] | None:
        """For a fit without weights: the source with a column of those that it implies."""
        return None

    def uses(self) -> Uses:
        """The columns that it needs, with their roles."""
        if self.grouping is None:
            return ()
        numbers: Uses = tuple((name, "number") for name in self.grouping.constants)
        keys: Uses = tuple((name, "key") for name in self.grouping.columns)
        return numbers + keys


class Partition(NamedTuple):
    """A group for each of some items, and an item for each group."""

    codes: Array
    members: Array

    @property
    def size(self) -> int:
        return len(self.members)


def _jointly(columns: Sequence[Keys], rows: int) -> Partition:
    if not columns:
        return Partition(np.broadcast_to(np.int8(0), rows), np.zeros(min(rows, 1), np.intp))
    combined = columns[0].codes
    for position, column in enumerate(columns[1:]):
        combined = _core.encode_items(combined)[0] if position else combined
        combined = np.multiply(combined, len(column.levels), dtype=np.int64)
        combined += column.codes
    return Partition(*_core.encode_items(combined))


class GroupIndex(Memo):
    """The distinct groups among some rows. With one key column, group i is its level i."""

    def __init__(
        self, grouping: Grouping, keys: list[Keys], sizes: Array, constants: list[Floats]
    ) -> None:
        super().__init__()
        self.grouping, self.keys, self.constants = grouping, keys, constants
        # Rows in each group; counted only for a design.
        self.sizes = sizes

    def __reduce__(self) -> tuple[Any, ...]:
        return GroupIndex, (self.grouping, self.keys, self.sizes, self.constants)

    def __len__(self) -> int:
        return len(self.sizes)

    def by(self, positions: Sequence[int]) -> Partition:
        """The coarser groups that only these key columns define."""
        return _jointly([self.keys[at] for at in positions], len(self))

    def of_rows(self, local: "Grouped", values: Array | None = None) -> Array:
        """For each row of a chunk, our number for its group, or else the value for that number."""
        if local.groups is not self:
            found = self.find(local.groups)
            values = found if values is None else values[found]
        return local.codes if values is None else looked_up(values, local.codes)

    @lazy
    def _pairs(self) -> list[KeyIndex]:
        """For each key column after the first: its code, paired with that of the earlier ones."""
        indexes = [KeyIndex() for _ in self.keys[1:]]
        _paired([key.codes for key in self.keys], indexes, lambda index, pairs: index.add(pairs)[0])
        return indexes

    def find(self, other: "GroupIndex") -> Array:
        """Our number for each of another index's groups, in time that depends on those alone."""
        if not self.keys:
            return np.zeros(len(other), int)
        pairs = zip(self.keys, other.keys, strict=True)
        codes = [ours.levels.codes_of(theirs.levels)[theirs.codes] for ours, theirs in pairs]
        found = _paired(codes, self._pairs, KeyIndex.find)
        if (found < 0).any():
            raise DataError.of("changed_between_passes")
        return found


def _paired(
    codes: list[Array], indexes: list[KeyIndex], code_of: Callable[[KeyIndex, Array], Array]
) -> Array:
    joint = codes[0]
    for index, column in zip(indexes, codes[1:], strict=True):
        joint = code_of(index, (joint.astype(np.int64) << 32) + column)
    return joint


def _keys_of(groups: Partition, columns: Sequence[Keys]) -> list[Keys]:
    keys = [Keys(column.codes[groups.members], column.levels) for column in columns]
    if len(keys) == 1:
        return [Keys(np.arange(groups.size), keys[0].levels.only(keys[0].codes))]
    return keys


def merge_groups(parts: Sequence[GroupIndex]) -> GroupIndex:
    grouping, sizes = parts[0].grouping, np.concatenate([part.sizes for part in parts])
    columns = [concatenated(each) for each in zip(*(part.keys for part in parts), strict=True)]
    if len(columns) == 1:
        merged = Partition(columns[0].codes, np.empty(len(columns[0].levels), np.intp))
        merged.members[merged.codes] = np.arange(len(sizes))
    else:
        merged = _jointly(columns, len(sizes))
    constants = [
        constant_within(merged, np.concatenate([part.constants[at] for part in parts]), name)
        for at, name in enumerate(grouping.constants)
    ]
    return GroupIndex(
        grouping, _keys_of(merged, columns), np.bincount(merged.codes, sizes), constants
    )


def add_groups(a: tuple[GroupIndex, ...], b: tuple[GroupIndex, ...]) -> tuple[GroupIndex, ...]:
    """Parts are merged only when they outgrow the first, which keeps the total time linear."""
    parts = a + b
    is_due = has_doubled(len(a), len(parts)) and sum(map(len, parts)) > 4 * len(parts[0])
    return (merge_groups(parts),) if is_due else parts


def constant_within(groups: Partition, values: Array, name: str) -> Floats:
    result: Floats = values[groups.members].astype(np.float64)
    differs = looked_up(result, groups.codes) != values
    if differs.any():
        at = differs.argmax()
        raise DataError.of(
            "varies_in_group", name=name, first=result[groups.codes[at]], second=values[at]
        )
    return result


class Grouped(NamedTuple):
    codes: Array
    groups: GroupIndex


def grouped(chunk: Chunk, grouping: Grouping, used: Callable[[], Array] | None = None) -> Grouped:
    """A row that is not `used` needs no cluster. A design needs its columns in every row."""
    result, gaps = chunk.remembered(grouping, lambda: _grouped(chunk, grouping))
    for name, missing in gaps:
        if used is not None and not grouping.is_design:
            missing = missing & used()
        if missing.any():
            raise _gap(chunk, name, missing)
    return result


def _index_of(grouping: Grouping, chunk: Chunk) -> tuple[GroupIndex, ...]:
    return (grouped(chunk, grouping).groups,)


def index_groups(source: Source, roles: Roles, grouping: Grouping) -> GroupIndex:
    """In a pass of its own."""
    parts = source.map_reduce(roles, functools.partial(_index_of, grouping), add_groups)
    return merge_groups(parts) if parts[1:] else parts[0]


def _gap(chunk: Chunk, name: str, missing: Array) -> DataError:
    return DataError.of("missing_key", name=name, where=chunk.place.describe(int(missing.argmax())))


def _key_column(chunk: Chunk, name: str) -> Keys:
    values = chunk.stored(name)
    if isinstance(values, np.ndarray) and values.dtype.kind == "i" and chunk.rows:
        top = int(values.view(values.dtype.str.replace("i", "u")).max())
        if top < min(_SMALL, chunk.rows // 4, np.iinfo(values.dtype).max):
            return Keys(values, Levels(np.arange(top + 1)))
        if _SMALL <= top < min(chunk.rows, np.iinfo(values.dtype).max):
            return Keys(values, Levels(np.arange(top + 1))).compacted()
        if _SMALL <= top < _DENSE * chunk.rows:
            codes, firsts = KeyIndex().add(values)
            return Keys(codes, Levels(values[firsts]))
    return chunk.keys(name)


def _grouped(chunk: Chunk, grouping: Grouping) -> tuple[Grouped, list[tuple[str, Array]]]:
    columns, gaps = [], []
    for name in grouping.columns:
        column = _key_column(chunk, name)
        if column.codes.itemsize < 8 and column.codes.min(initial=0) < 0:
            gaps.append((name, column.codes < 0))
            levels = column.levels if len(column.levels) else Levels(np.array([""], dtype=object))
            column = Keys(np.maximum(column.codes, 0), levels)
        columns.append(column)
    if len(columns) == 1 and not grouping.is_design:
        codes, levels = columns[0]
        keys = [Keys(np.arange(len(levels), dtype=np.int32), levels)]
        return Grouped(codes, GroupIndex(grouping, keys, np.zeros(len(levels)), [])), gaps

    groups = _jointly(columns, chunk.rows)
    constants = []
    for name in grouping.constants:
        values = chunk.numbers(name)
        if np.isnan(values).any():
            raise _gap(chunk, name, np.isnan(values))
        constants.append(constant_within(groups, values, name))
    sizes = _sizes(groups) if grouping.is_design else np.zeros(groups.size)
    index = GroupIndex(grouping, _keys_of(groups, columns), sizes, constants)
    return Grouped(groups.codes, index), gaps


def _sizes(groups: Partition) -> Array:
    if groups.size == 1:
        return np.array([len(groups.codes)])
    return np.bincount(groups.codes, minlength=groups.size)
