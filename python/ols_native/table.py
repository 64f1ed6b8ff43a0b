"""Rows and columns of results, and their forms as text."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .basics import Array
from .errors import NotAvailableError, suggestion
from .markup import Grid, Rendered, for_spreadsheet

_MOST_ROWS_SHOWN = 60
_COUNTS = ("df", "df_num", "df_den", "levels", "missing")


def formatted(value: object, column: str = "") -> str:
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if math.isnan(value):
        return ""
    if column == "p":
        return "<1e-300" if value < 1e-300 else f"{value:.1e}" if value < 1e-3 else f"{value:.3f}"
    if isinstance(value, int) or (column in _COUNTS and value.is_integer()):
        return f"{value:,.0f}"
    if column in ("t", "f") and abs(value) < 1e7:
        return f"{value:,.2f}"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:#.5g}".removesuffix(".")


def strict(value: Any) -> Any:
    """Plain Python values, with None for what JSON cannot hold."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [strict(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _as_array(values: Sequence[Any] | Array) -> Array:
    if isinstance(values, np.ndarray):
        return values
    is_text = any(value is None or isinstance(value, str) for value in values)
    return np.array(values, dtype=object if is_text else None)


if TYPE_CHECKING:

    class _Columns:
        def __init__(self, columns: Mapping[str, Array]) -> None: ...

else:
    # pandas.DataFrame takes no mapping but a dict. Mapping's methods hide the dict's own.
    class _Columns(Mapping, dict):
        __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__


class Table(Rendered, _Columns):
    """Named columns of one length. `table["p"]` is an array."""

    def __init__(
        self,
        columns: Mapping[str, Any],
        *,
        title: str = "",
        notes: Sequence[str] = (),
        unavailable: Mapping[str, str] | None = None,
    ) -> None:
        self._columns = {name: _as_array(values) for name, values in columns.items()}
        super().__init__(self._columns)
        self.title = title
        self.notes = tuple(notes)
        self._unavailable = unavailable or {}

    @classmethod
    def of_rows(cls, names: Sequence[str], rows: Sequence[Sequence[Any]], **more: Any) -> "Table":
        return cls({name: [row[at] for row in rows] for at, name in enumerate(names)}, **more)

    @property
    def columns(self) -> list[str]:
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __contains__(self, column: object) -> bool:
        return column in self._columns

    def __getitem__(self, column: str) -> Array:
        if column in self._unavailable:
            raise NotAvailableError(self._unavailable[column])
        if column not in self._columns:
            raise KeyError(f"There is no column {column!r}. {suggestion(column, self.columns)}")
        return self._columns[column]

    def row(self, key: object) -> dict[str, Any]:
        """The row whose first column holds `key`."""
        keys = self._columns[self.columns[0]].tolist()
        if key not in keys:
            raise KeyError(f"There is no row {key!r}. {suggestion(key, keys)}")
        return {name: values.item(keys.index(key)) for name, values in self._columns.items()}

    def to_dict(self) -> dict[str, list[Any]]:
        """A list for each column, with None for NaN."""
        return {name: strict(values) for name, values in self._columns.items()}

    def to_dicts(self) -> list[dict[str, Any]]:
        """A dict for each row, with None for NaN."""
        rows = zip(*self.to_dict().values(), strict=True)
        return [dict(zip(self._columns, row, strict=True)) for row in rows]

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self._columns)

    def to_polars(self) -> Any:
        import polars as pl

        columns = self._columns.items()
        return pl.DataFrame({k: v.tolist() if v.dtype == object else v for k, v in columns})

    def to_csv(self) -> str:
        """At full precision. Text that a spreadsheet would run as a formula gets a leading '."""
        import csv
        import io

        out = io.StringIO()
        for row in [self.columns, *zip(*self.to_dict().values(), strict=True)]:
            cells = [for_spreadsheet(cell) if isinstance(cell, str) else cell for cell in row]
            csv.writer(out, lineterminator="\n").writerow(cells)
        return out.getvalue()

    def grids(self, brief: bool) -> list[Grid]:
        shortened, columns = brief and len(self) > _MOST_ROWS_SHOWN, []
        for name, values in self._columns.items():
            shown = [*values[:10].tolist(), "...", *values[-5:].tolist()] if shortened else None
            columns.append([formatted(value, name) for value in shown or values.tolist()])
        is_number = [values.dtype.kind in "fiu" for values in self._columns.values()]
        notes = [*self.notes, *([f"{len(self):,} rows in all."] if shortened else [])]
        return [Grid(self.title, self.columns, list(zip(*columns, strict=True)), is_number, notes)]
