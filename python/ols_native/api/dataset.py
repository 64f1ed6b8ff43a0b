"""A survey that is encoded once and fitted many times."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import DataError, quoted
from ..formula.terms import Formula, checked
from ..model.estimate import estimate_from
from ..model.groups import grouped
from ..model.rows import Rows
from ..sources.categories import Categories
from ..sources.inventory import inventory
from ..sources.open import open_source
from ..sources.store import Store
from ..sources.tables import pandas_index, require_same_index
from ..table import Table
from ..variance.choose import Errors
from ..variance.design import Design, ReplicateDesign, column_name
from ..variance.linearized import sample_of
from .arguments import read_options
from .result import Fit, finished
from .tables import rows_of


def _names(option: str, names: str | Iterable[str]) -> list[str]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [column_name(option, name) for name in (names if several else [names])]


class Dataset:
    """A compact, private copy of a table or file, for a dashboard to fit from many threads.

    `categorical` lists numeric columns that hold codes. `columns` limits what is kept; those of
    the design are kept anyway. Fits give the same rows and answers as `lm`.
    """

    __module__ = "ols_native"

    def __init__(
        self,
        data: Any,
        *,
        design: Design | ReplicateDesign | None = None,
        categorical: Iterable[str] = (),
        columns: Iterable[str] | None = None,
    ) -> None:
        options, _ = read_options(design=design)
        self.design = design
        self._categorical = frozenset(_names("Each of categorical", categorical))
        self._index = pandas_index(data)
        source = open_source(data)
        if source.remote:
            raise TypeError(
                "A Dataset holds its rows in memory. Pass frame.compute(), or use ols.lm."
            )
        self._store = Store(
            source,
            None if columns is None else _names("Each of columns", columns),
            options.sampling_columns(),
            self._categorical,
        )
        if isinstance(design, Design):
            sample_of(design, grouped(self._store.chunk, design.grouping(), None).census)

    def __len__(self) -> int:
        return self._store.chunk.rows

    def __repr__(self) -> str:
        return f"<Dataset: {len(self):,} rows, {len(self.columns):,} columns>"

    @property
    def columns(self) -> list[str]:
        """The columns that a model can use."""
        return self._store.usable()

    def levels(self, column: str) -> list[str]:
        """A category's levels in order, the default base first."""
        self._store.require([column_name("column", column)])
        if not isinstance(self._store.chunk.column(column), Categories):
            raise DataError(
                f"{quoted(column)} holds numbers. If they are codes, list it in categorical=."
            )
        levels = self._store.chunk.categories(column).levels
        labels = levels.labels()
        return [labels[code] for code in levels.in_order(range(len(labels)))]

    def describe(self) -> Table:
        """For a picker: each column's kind, its number of levels and its missing values.

        The table's notes say why any column cannot be used.
        """
        return inventory(self._store)

    def _rows(self, model: str | Formula, given: dict[str, Any]) -> tuple[Rows, Errors]:
        require_same_index([("data", self._index), ("subset", given.get("subset"))])
        options, errors = read_options(**{"design": self.design, **given})
        options = options._replace(categorical=self._categorical)
        return rows_of(model, self._store, options, errors), errors

    def fit(self, response: str, columns: Sequence[str] = (), **options: Any) -> Fit:
        """Fit a score on some columns. Names are never parsed. Options are those of `lm`."""
        terms = dict.fromkeys(_names("Each of columns", columns))
        formula = checked(Formula.of_columns(column_name("response", response), terms))
        rows, errors = self._rows(formula, options)
        return finished(estimate_from(rows), errors)

    def lm(self, formula: str, **options: Any) -> Fit:
        """Fit a formula. Options are those of `lm`."""
        rows, errors = self._rows(formula, options)
        return finished(estimate_from(rows), errors)
