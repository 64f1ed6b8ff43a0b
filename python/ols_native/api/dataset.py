"""A survey that is encoded once and fitted many times."""

import contextlib
import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..basics import MOST_COEFFICIENTS
from ..covariance import Design, Linearized, ReplicateDesign, column_name
from ..errors import DataError, OlsError
from ..formula import Formula, checked
from ..model import grouped
from ..pipeline import fit_model
from ..result import Fit
from ..sources import (
    NO_CODES,
    EncodedTable,
    Keys,
    inventory,
    open_source,
    pandas_index,
    require_same_index,
)
from ..table import Table
from .arguments import read_options
from .redaction import without_rare_values
from .tables import Request, checked_request, table_request


def _names(option: str, names: str | Iterable[str]) -> list[str]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [column_name(option, name) for name in (names if several else [names])]


def _limit(option: str, value: Any, least: int, most: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Integral)
        or not least <= int(value) <= most
    ):
        raise DataError.of("bad_limit", option=option, value=value, least=least, most=most)
    return int(value)


class Dataset:
    """A compact, private copy of a table or file, for a dashboard to fit from many threads.

    `categorical` lists numeric columns that hold codes. `columns` lists all that a request may
    name. Fits give the same rows and answers as `lm`, up to `max_coefficients`. Their `to_dict()`
    withholds what needs a cell of fewer than `min_n` respondents, and messages quote no value that
    is so rare.
    """

    def __init__(
        self,
        data: Any,
        *,
        design: Design | ReplicateDesign | None = None,
        categorical: Iterable[str] = (),
        columns: Iterable[str] | None = None,
        na_values: Any = None,
        min_n: int = 5,
        max_coefficients: int = 1000,
    ) -> None:
        self.min_n = _limit("min_n", min_n, 0, 10**9)
        self.max_coefficients = _limit("max_coefficients", max_coefficients, 1, MOST_COEFFICIENTS)
        options, vcov = read_options({"design": design, "na_values": na_values})
        self.design, self._missing = design, options.missing_codes
        self._categorical = frozenset(_names("Each of categorical", categorical))
        self._index = pandas_index(data)
        source = open_source(data, options.missing_codes)
        if source.remote:
            raise TypeError("A Dataset is held in memory. Pass frame.compute(), or use ols.lm.")
        wanted = None if columns is None else _names("Each of columns", columns)
        self._vcov = vcov = vcov.for_columns(source, wanted or ())
        required = options.uses() + vcov.uses()
        self._table = EncodedTable(source, wanted, required, self._categorical)
        if isinstance(vcov, Linearized):
            vcov.sample(grouped(self._table.chunk, vcov.grouping).groups)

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
        with discreet(self):
            return fit_model(*request(formula, self, options))

    def lm(self, formula: str, **options: Any) -> Fit:
        """Fit a formula. Options are those of `lm`."""
        with discreet(self):
            return fit_model(*request(formula, self, options))


@contextlib.contextmanager
def discreet(data: Any) -> Iterator[None]:
    """For a Dataset, takes rare values out of the errors raised within."""
    try:
        yield
    except OlsError as error:
        if isinstance(data, Dataset) and data.min_n > 1:
            error.args = (without_rare_values(error.message, data._table, data.min_n),)
        raise


def request(formula: Any, data: Any, given: dict[str, Any]) -> Request:
    """For a Dataset or any other data, and the options of `lm`."""
    if not isinstance(data, Dataset):
        return table_request(formula, data, given)
    require_same_index([("data", data._index), ("subset", given.get("subset"))])
    options, vcov = read_options({"design": data.design, **given})
    options = options._replace(
        categorical=data._categorical, min_n=data.min_n, most_coefficients=data.max_coefficients
    )
    source = (
        data._table
        if options.missing_codes == NO_CODES
        else open_source(data._table, options.missing_codes)
    )
    options = options._replace(missing_codes=data._missing.plus(options.missing_codes))
    if is_own_design := data.design is not None and given.get("design", data.design) is data.design:
        vcov = data._vcov
    return checked_request(formula, source, options, vcov, is_own_design)
