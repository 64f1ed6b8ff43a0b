"""Models side by side."""

from collections.abc import Sequence

from ..errors import DataError
from ..inference.statistics import Statistics
from ..markup import Grid
from ..table import Table, formatted


class _Comparison(Table):
    def grid(self, most_rows: int | None = None) -> Grid:
        return super().grid()._replace(right_aligned=[at > 0 for at in range(len(self.columns))])


def _cells(fit: Statistics) -> dict[str, str]:
    cells = {}
    for name, b, se, p in zip(fit.names, fit.params, fit.bse, fit.pvalues, strict=True):
        stars = "*" * sum(p < level for level in (0.05, 0.01, 0.001))
        cells[name] = f"{formatted(b)}{stars} ({formatted(se) or 'NaN'})" if b == b else "aliased"
    return cells


def compare(*fits: Statistics, names: Sequence[str] | None = None) -> Table:
    """Estimates, standard errors and measures of fit, with a column for each model."""
    if not fits or not all(isinstance(fit, Statistics) for fit in fits):
        raise TypeError("compare takes one or more fits, as in ols.compare(small, large).")
    names = [f"({at + 1})" for at in range(len(fits))] if names is None else list(map(str, names))
    if len({"name", *names}) != len(fits) + 1 or len(names) != len(fits):
        raise DataError("names needs a different name for each fit, other than 'name'.")
    estimates = [_cells(fit) for fit in fits]
    coefficients = list(dict.fromkeys(name for cells in estimates for name in cells))
    measures = ["Response", "Observations", "R²", "Adjusted R²", "AIC", "BIC", "Standard errors"]
    columns = {"name": coefficients + measures}
    for name, fit, cells in zip(names, fits, estimates, strict=True):
        values = [fit.nobs, fit.rsquared, fit.rsquared_adj, fit.aic, fit.bic]
        columns[name] = [cells.get(coefficient, "") for coefficient in coefficients]
        columns[name] += [fit._estimate.coding.response, *map(formatted, values), fit.cov_type]
    notes = ["Standard errors in parentheses. * p < 0.05, ** p < 0.01, *** p < 0.001."]
    if len({(fit.nobs, fit._estimate.coding.response) for fit in fits}) > 1:
        notes.append("The models differ in rows or response, so AIC and BIC do not compare.")
    return _Comparison(columns, notes=notes)
