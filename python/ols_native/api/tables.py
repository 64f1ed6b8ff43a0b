"""Fits of a formula on a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..covariance import CovarianceSpec, Design, ReplicateDesign
from ..errors import DataError
from ..formula import Formula, mentioned_columns, read_formula
from ..model import ModelSpec, Options, formula_uses
from ..pipeline import fit_model
from ..result import Fit
from ..sources import Source, open_source, require_same_index
from .arguments import read_options

# The arguments of `fit_model`.
Request = tuple[ModelSpec, Source, CovarianceSpec]


def checked_request(
    formula: str | Formula, source: Source, options: Options, vcov: CovarianceSpec
) -> Request:
    """Checks that the source has the columns, and expands the formula's '.'."""
    if options.mask is not None and source.remote:
        raise DataError.of("mask_on_dask")
    if isinstance(formula, Formula):
        mentioned: Sequence[str] = [name for name, _ in formula_uses(formula, options.categorical)]
    elif isinstance(formula, str):
        mentioned = mentioned_columns(formula)
    else:
        kind = type(formula).__name__
        raise TypeError(f"The formula must be text, such as 'y ~ a + b', not {kind}.")
    others = options.uses() + vcov.uses()
    source.require(list(dict.fromkeys([*mentioned, *dict(others)])))
    if isinstance(formula, str):
        sampling = [name for name, role in others if role != "filter"]
        formula = read_formula(formula, lambda response: source.others([*response, *sampling]))
    return ModelSpec(formula, options), source, vcov


def table_request(formula: str, data: Any, given: dict[str, Any]) -> Request:
    options, vcov = read_options(given)
    require_same_index([("data", data), ("subset", given.get("subset"))])
    return checked_request(formula, open_source(data), options, vcov)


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
    sampling = {"weights": weights, "freq": freq, "cov": cov, "cluster": cluster, "design": design}
    given = {"reference": reference, "subset": subset, "threads": threads, **sampling}
    return fit_model(*table_request(formula, data, given))
