"""Models side by side."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from ..errors import DataError
from ..markup import Grid
from ..model import Coding, ModelTerm
from ..result import Fit, estimates_of
from ..table import Table, formatted


class _Comparison(Table):
    def grids(self, brief: bool) -> list[Grid]:
        aligned = [at > 0 for at in range(len(self.columns))]
        return [grid._replace(right_aligned=aligned) for grid in super().grids(brief=False)]


def _bases(coding: Coding) -> list[dict[str, str]]:
    """For each coefficient, the base level of each factor that decides what it means."""

    def against(terms: list[ModelTerm]) -> dict[str, str]:
        factors = (coding.factors[f] for term in terms for f in term.own_factors)
        return {factor.name: factor.labels[0] for factor in factors}

    bases = [against([term for term in coding.terms if not term.numeric_part])] * coding.intercept
    for term in coding.terms:
        own = against([term, *coding.containing(term)])
        for at, factor in enumerate(term.factors):
            if factor >= 0 and any(not cell[at] for cell in term.cells):
                own[coding.factors[factor].name] = ""
        bases += [own] * len(term.cells)
    return bases


def _row_names(codings: Sequence[Coding]) -> list[list[str]]:
    """A name that means different things in two models says which bases it is against."""
    models = [list(zip(coding.names, _bases(coding), strict=True)) for coding in codings]
    seen = defaultdict[tuple[str, str], set[str]](set)
    for name, bases in itertools.chain(*models):
        for factor, base in bases.items():
            seen[name, factor].add(base)

    def named(name: str, bases: dict[str, str]) -> str:
        parts = [f"{f}[{base}]" for f, base in bases.items() if base and len(seen[name, f]) > 1]
        return f"{name} (base {', '.join(parts)})" if parts else name

    return [list(itertools.starmap(named, model)) for model in models]


def _cells(fit: Fit, names: Sequence[str]) -> dict[str, str]:
    cells = {}
    for name, b, se, p in zip(names, fit.params, fit.bse, fit.pvalues, strict=True):
        stars = "*" * sum(p < level for level in (0.05, 0.01, 0.001))
        cells[name] = f"{formatted(b)}{stars} ({formatted(se) or 'NaN'})" if b == b else "aliased"
    return cells


def compare(*fits: Fit, names: Sequence[str] | None = None) -> Table:
    """Estimates, standard errors and measures of fit, with a column for each model."""
    if not fits or not all(isinstance(fit, Fit) for fit in fits):
        raise TypeError("compare takes one or more fits, as in ols.compare(small, large).")
    names = [f"({at + 1})" for at in range(len(fits))] if names is None else list(map(str, names))
    if len({"name", *names}) != len(fits) + 1 or len(names) != len(fits):
        raise DataError.of("compare_names")
    codings = [estimates_of(fit).model.coding for fit in fits]
    estimates = list(map(_cells, fits, _row_names(codings)))
    for coding, cells in zip(codings, estimates, strict=True):
        cells |= {f"Base of {factor.name}": factor.labels[0] for factor in coding.factors_used}
    bases = {f"Base of {factor.name}" for coding in codings for factor in coding.factors_used}
    coefficients = sorted(dict.fromkeys(itertools.chain(*estimates)), key=bases.__contains__)
    measures = ["Response", "Observations", "R²", "Adjusted R²", "AIC", "BIC", "Standard errors"]
    columns = {"name": coefficients + measures}
    responses = [coding.response for coding in codings]
    for name, fit, cells, response in zip(names, fits, estimates, responses, strict=True):
        values = [fit.nobs, fit.rsquared, fit.rsquared_adj, fit.aic, fit.bic]
        columns[name] = [cells.get(coefficient, "") for coefficient in coefficients]
        columns[name] += [response, *map(formatted, values), fit.cov_type]
    notes = ["Standard errors in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001."]
    if len({fit.nobs for fit in fits}) > 1 or len(set(responses)) > 1:
        notes.append("The models differ in rows or response, so AIC and BIC do not compare.")
    return _Comparison(columns, notes=notes)
