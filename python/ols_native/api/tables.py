"""Fits of a formula on a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import DataError
from ..formula.expressions import columns_in
from ..formula.terms import Formula, mentioned_columns, read_formula
from ..model.estimate import estimate_from
from ..model.options import Options
from ..model.rows import Rows, rows_for
from ..sources.open import open_source
from ..sources.source import Source
from ..sources.tables import require_same_index
from ..variance.choose import Errors
from ..variance.design import Design, ReplicateDesign
from .arguments import read_options
from .result import Fit, finished


def rows_of(model: str | Formula, source: Source, options: Options, errors: Errors) -> Rows:
    if options.mask is not None and source.remote:
        raise DataError("With Dask, give subset as a mapping from a column to the values to keep.")
    mentioned: Sequence[str]
    if isinstance(model, Formula):
        mentioned = [n for node in (model.response, *model.variables()) for n in columns_in(node)]
    elif isinstance(model, str):
        mentioned = mentioned_columns(model)
    else:
        raise TypeError(
            f"The formula must be text, such as 'y ~ a + b', not {type(model).__name__}."
        )
    source.require(list(dict.fromkeys([*mentioned, *options.columns()])))
    if isinstance(model, str):
        sampling = [
            *options.sampling_columns(),
            *(errors.columns() if isinstance(errors, Design) else ()),
        ]
        model = read_formula(model, lambda response: source.others([*response, *sampling]))
    return rows_for(source, model, options, second_pass=errors != "classical")


def open_table(data: Any, subset: Any) -> Source:
    require_same_index([("data", data), ("subset", subset)])
    return open_source(data)


def lm(
    formula: str,
    data: Any,
    *,
    reference: Mapping[str, object] | None = None,
    subset: Any = None,
    weights: str | None = None,
    freq: str | None = None,
    cov: str | None = None,
    cluster: str | Sequence[str] | None = None,
    design: Design | ReplicateDesign | None = None,
    threads: int | None = None,
) -> Fit:
    """Fit a formula such as "engagement ~ gender * age + log(income)".

    `data` is a pandas, polars or pyarrow table, a dict of arrays, a lazy frame, an Arrow stream,
    a file path or glob, or a Dask frame. Incomplete rows are dropped and reported. `reference`
    maps a column to its base level. `subset` is a boolean mask, or maps columns to the values to
    keep. `weights`, `freq` and `cluster` name columns; weights imply HC1 errors unless `cov` is
    given. A `design` replaces all four.
    """
    options, errors = read_options(
        reference=reference,
        subset=subset,
        weights=weights,
        freq=freq,
        cov=cov,
        cluster=cluster,
        design=design,
        threads=threads,
    )
    return finished(
        estimate_from(rows_of(formula, open_table(data, subset), options, errors)), errors
    )
