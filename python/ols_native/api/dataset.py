"""A survey that is encoded once and fitted many times."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..covariance import Design, Linearized, ReplicateDesign, column_name
from ..errors import DataError
from ..formula import Formula, checked
from ..model import grouped
from ..pipeline import fit_model
from ..result import Fit
from ..sources import EncodedTable, Keys, inventory, open_source, pandas_index, require_same_index
from ..table import Table
from .arguments import read_options
from .tables import Request, checked_request, table_request


def _names(option: str, names: str | Iterable[str]) -> list[str]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [column_name(option, name) for name in (names if several else [names])]


class Dataset:
    """A compact, private copy of a table or file, for a dashboard to fit from many threads.

    `categorical` lists numeric columns that hold codes. `columns` limits what is kept; those of
    the design are kept anyway. Fits give the same rows and answers as `lm`.
    """

    def __init__(
        self,
        data: Any,
        *,
        design: Design | ReplicateDesign | None = None,
        categorical: Iterable[str] = (),
        columns: Iterable[str] | None = None,
    ) -> None:
        options, vcov = read_options({"design": design})
        self.design = design
        self._categorical = frozenset(_names("Each of categorical", categorical))
        self._index = pandas_index(data)
        source = open_source(data)
        if source.remote:
            raise TypeError("A Dataset is held in memory. Pass frame.compute(), or use ols.lm.")
        wanted = None if columns is None else _names("Each of columns", columns)
        required = [name for name, _ in options.uses() + vcov.uses()]
        self._table = EncodedTable(source, wanted, required, self._categorical)
        if isinstance(vcov, Linearized):
            vcov.sample(grouped(self._table.chunk, vcov.grouping, None).groups)

    def __len__(self) -> int:
        return self._table.chunk.rows

    def __repr__(self) -> str:
        return f"<Dataset: {len(self):,} rows, {len(self.columns):,} columns>"

    @property
    def columns(self) -> list[str]:
        """The columns that a model can use."""
        return self._table.usable()

    def levels(self, column: str) -> list[str]:
        """A category's levels in order, the default base first."""
        self._table.require([column_name("column", column)])
        if not isinstance(self._table.chunk.column(column), Keys):
            raise DataError.of("no_levels", name=column)
        levels = self._table.chunk.keys(column).levels
        labels = levels.labels()
        return [labels[code] for code in levels.in_order(range(len(labels)))]

    def describe(self) -> Table:
        """For a picker: each column's kind, its number of levels and its missing values.

        The table's notes say why any column cannot be used.
        """
        return inventory(self._table)

    def fit(self, response: str, columns: Sequence[str] = (), **options: Any) -> Fit:
        """Fit a score on some columns. Names are never parsed. Options are those of `lm`."""
        terms = dict.fromkeys(_names("Each of columns", columns))
        formula = checked(Formula.of_columns([column_name("response", response)], terms))
        return fit_model(*request(formula, self, options))

    def lm(self, formula: str, **options: Any) -> Fit:
        """Fit a formula. Options are those of `lm`."""
        return fit_model(*request(formula, self, options))


def request(formula: Any, data: Any, given: dict[str, Any]) -> Request:
    """For a Dataset or any other data, and the options of `lm`."""
    if not isinstance(data, Dataset):
        return table_request(formula, data, given)
    require_same_index([("data", data._index), ("subset", given.get("subset"))])
    options, vcov = read_options({"design": data.design, **given})
    options = options._replace(categorical=data._categorical)
    return checked_request(formula, data._table, options, vcov)
