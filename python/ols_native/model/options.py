"""What a fit reads besides the model's variables."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..basics import Array


class Grouping(NamedTuple):
    """Columns whose values together name a row's cluster or sampling unit."""

    columns: tuple[str, ...]
    # Columns that must have one value in each group.
    constants: tuple[str, ...] = ()
    # A design describes every row, in the subset or not, and needs the size of each group.
    is_design: bool = False


class Options(NamedTuple):
    weights: str | None = None
    frequency: bool = False
    grouping: Grouping | None = None
    replicates: tuple[str, ...] = ()
    # The values to keep, by column.
    keep: tuple[tuple[str, tuple[Any, ...]], ...] = ()
    mask: Array | None = None
    reference: Mapping[str, object] | None = None
    # Numeric columns to treat as categories.
    categorical: frozenset[str] = frozenset()
    drop_missing: bool = True
    # Whether fewer rows than coefficients is no error, the later columns being aliased.
    allow_few_rows: bool = False
    threads: int = 0

    def numeric_columns(self) -> list[str]:
        constants = self.grouping.constants if self.grouping else ()
        return [*([] if self.weights is None else [self.weights]), *constants, *self.replicates]

    def sampling_columns(self) -> list[str]:
        return [*self.numeric_columns(), *(self.grouping.columns if self.grouping else ())]

    def columns(self) -> list[str]:
        return [*self.sampling_columns(), *(name for name, _ in self.keep)]
