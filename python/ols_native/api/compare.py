"""Models side by side."""

from collections.abc import Sequence

from ..errors import DataError
from ..markup import Grid
from ..result import Fit, estimates_of
from ..table import Table, formatted


class _Comparison(Table):
    def grids(self, brief: bool) -> list[Grid]:
        aligned = [at > 0 for at in range(len(self.columns))]
        return [grid._replace(right_aligned=aligned) for grid in super().grids(brief=False)]


def _cells(fit: Fit) -> dict[str, str]:
    cells = {}
    for name, b, se, p in zip(fit.names, fit.params, fit.bse, fit.pvalues, strict=True):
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
    estimates = [_cells(fit) for fit in fits]
    coefficients = list(dict.fromkeys(name for cells in estimates for name in cells))
    measures = ["Response", "Observations", "R²", "Adjusted R²", "AIC", "BIC", "Standard errors"]
    columns = {"name": coefficients + measures}
    responses = [estimates_of(fit).model.coding.response for fit in fits]
    for name, fit, cells, response in zip(names, fits, estimates, responses, strict=True):
        values = [fit.nobs, fit.rsquared, fit.rsquared_adj, fit.aic, fit.bic]
        columns[name] = [cells.get(coefficient, "") for coefficient in coefficients]
        columns[name] += [response, *map(formatted, values), fit.cov_type]
    notes = ["Standard errors in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001."]
    if len({fit.nobs for fit in fits}) > 1 or len(set(responses)) > 1:
        notes.append("The models differ in rows or response, so AIC and BIC do not compare.")
    return _Comparison(columns, notes=notes)
