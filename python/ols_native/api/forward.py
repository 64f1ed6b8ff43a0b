"""The sequential choice of terms."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..errors import DataError, FormulaError, choice, quoted
from ..inference.distributions import checked_alpha
from ..inference.selection import CRITERIA, Search, Step, select
from ..inference.statistics import Statistics
from ..model.estimate import Estimate, estimate_from
from ..table import Table
from ..variance.choose import covariance_of
from ..variance.covariance import CLASSICAL
from .arguments import read_options
from .dataset import Dataset
from .result import Fit, finished
from .tables import open_table, rows_of

_OPTIMISTIC = (
    "The terms were chosen on these same rows, so the p-values are optimistic and the intervals "
    "too narrow."
)


class Selection(NamedTuple):
    """`order` has the terms as they were added; `steps` starts from the model without any."""

    order: list[str]
    steps: Table
    left_out: Table
    fit: Fit

    def __repr__(self) -> str:
        return "\n\n".join(str(table) for table in (self.steps, self.left_out) if len(table))

    def _repr_html_(self) -> str:
        return "".join(table.to_html() for table in (self.steps, self.left_out) if len(table))


def _table(names: list[str], steps: Sequence[Step], criterion: str, **more: Any) -> Table:
    fields = ["df", "r2", "adj_r2", *(["f", "p"] if criterion == "p_value" else ["aic", "bic"])]
    columns = {field: [getattr(step, field) for step in steps] for field in fields}
    value = columns["p" if criterion == "p_value" else criterion]
    return Table({"term": names, **columns, "value": value}, **more)


def forward(
    formula: str,
    data: Any,
    *,
    criterion: str = "aic",
    alpha: float = 0.05,
    min_gain: float = 0.01,
    **options: Any,
) -> Selection:
    """Add the formula's terms one at a time, best first, on the rows complete in all of them.

    A term is added while it improves "aic", "bic" or "adj_r2"; or, by "p_value", while its p is
    below `alpha`; or, by "r2", while R² rises by more than `min_gain`. An interaction waits for
    its margins. With sampling weights, clusters or a design there is no likelihood, so "aic" and
    "bic" give way to Wald tests at `alpha`. `data` may be a Dataset; options are those of `lm`.
    """
    criterion = choice("criterion", criterion, CRITERIA)
    if not 0 <= min_gain < 1:
        raise DataError(f"min_gain must be from 0 to 1, not {quoted(min_gain)}.")
    if isinstance(data, Dataset):
        rows, errors = data._rows(formula, options)
    else:
        settled, errors = read_options(**options)
        rows = rows_of(formula, open_table(data, options.get("subset")), settled, errors)
    if not rows.recipe.formula.intercept:
        raise FormulaError("Selection starts from the intercept, so the formula must keep it.")
    notes = [_OPTIMISTIC]
    if errors != "classical" and criterion in ("aic", "bic"):
        notes.insert(
            0, f"{criterion.upper()} needs classical errors, so Wald tests were used instead."
        )
        criterion = "p_value"
    full = estimate_from(rows)

    def some_of(chosen: Sequence[int]) -> Estimate:
        return estimate_from(rows, full.totals, chosen)

    def tested(chosen: Sequence[int]) -> Statistics:
        estimate = some_of(chosen)
        return Statistics(estimate, covariance_of(estimate, errors), ())

    search = Search(Statistics(full, CLASSICAL, ()), None if errors == "classical" else tested)
    start = search.current
    threshold = {"p_value": checked_alpha(alpha), "r2": min_gain}.get(criterion, 0)
    taken, refused = select(search, criterion, threshold)
    names = [term.plan.name for term in full.coding.terms]
    waiting = set(range(len(names))) - {step.term for step in taken + refused}
    refused += [Step(term, 0, *[math.nan] * 6) for term in sorted(waiting)]
    order = [names[step.term] for step in taken]
    title = f"Forward selection by {criterion}, on {full.nobs:,} rows"
    return Selection(
        order,
        _table(["Intercept", *order], [start, *taken], criterion, title=title, notes=notes),
        _table(
            [names[step.term] for step in refused],
            refused,
            criterion,
            title="Left out, and what adding each would give",
        ),
        finished(some_of(search.chosen), errors, [_OPTIMISTIC]),
    )
