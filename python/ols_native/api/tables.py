"""Fits of a formula on a table."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..covariance import CovarianceSpec, Design, ReplicateDesign
from ..errors import DataError, FormulaError
from ..formula import Formula, mentioned_columns, possible_names, read_formula
from ..model import ModelSpec, Options, formula_uses
from ..pipeline import fit_model
from ..result import Fit
from ..sources import Source, open_source, require_same_index
from .arguments import read_options

# The arguments of `fit_model`.
Request = tuple[ModelSpec, Source, CovarianceSpec]


def checked_request(
    formula: str | Formula,
    source: Source,
    options: Options,
    vcov: CovarianceSpec,
    is_own_design: bool = False,
) -> Request:
    """Checks that the source has the columns, and expands the formula's '.'.

    A Dataset's own design may use columns that requests cannot name.
    """
    if options.mask is not None and source.remote:
        raise DataError.of("mask_on_dask")
    if options.mask is not None and not source.is_ordered():
        raise DataError.of("unordered_rows", what="A mask")
    if isinstance(formula, Formula):
        mentioned: Sequence[str] = [name for name, _ in formula_uses(formula, options.categorical)]
    elif isinstance(formula, str):
        mentioned = mentioned_columns(formula)
    else:
        kind = type(formula).__name__
        raise TypeError(f"The formula must be text, such as 'y ~ a + b', not {kind}.")
    vcov = vcov.for_columns(source, mentioned)
    others = options.uses() + vcov.uses()
    named = dict(options.keep) if is_own_design else dict(others)
    source.require(list(dict.fromkeys([*mentioned, *named])))
    if isinstance(formula, str):
        if doubtful := possible_names(formula):
            for name in doubtful.intersection(source.names()):
                raise FormulaError.of(
                    "name_or_operator", name=name, apart=re.sub(r"[\w.]+", r"(\g<0>)", name)
                )
        sampling = {name for name, role in others if role not in ("filter", "range")}
        formula = read_formula(
            formula, lambda response: [n for n in source.others(response) if n not in sampling]
        )
    return ModelSpec(formula, options), source, vcov


def table_request(formula: str, data: Any, given: dict[str, Any]) -> Request:
    options, vcov = read_options(given)
    require_same_index([("data", data), ("subset", given.get("subset"))])
    return checked_request(formula, open_source(data, options.missing_codes), options, vcov)


def lm(
    formula: str,
    data: Any,
    *,
    reference: Mapping[str, object] | None = None,
    subset: Any = None,
    na_values: Any = None,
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
    keep or to a range such as {"min": 18, "max": 34}. `na_values` maps columns to the codes that
    mean "missing". `weights`, `freq` and `cluster` name columns; weights imply HC1 errors unless
    `cov` is given. A `design` replaces all four.
    """
    sampling = {"weights": weights, "freq": freq, "cov": cov, "cluster": cluster, "design": design}
    given = {
        "reference": reference,
        "subset": subset,
        "na_values": na_values,
        "threads": threads,
        **sampling,
    }
    return fit_model(*table_request(formula, data, given))
