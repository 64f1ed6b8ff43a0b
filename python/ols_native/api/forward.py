"""The sequential choice of terms."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..covariance import CLASSICAL
from ..errors import DataError, FormulaError, choice, message
from ..formula import label
from ..inference.distributions import checked_alpha
from ..inference.selection import CRITERIA, Search, Step, select
from ..pipeline import fit_model
from ..result import Fit
from ..solver import SolvedModel
from ..table import Table
from .dataset import discreet, request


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
        raise DataError.of("bad_min_gain", value=min_gain)
    with discreet(data):
        spec, source, vcov = request(formula, data, options)
    if not spec.formula.intercept:
        raise FormulaError.of("selection_needs_intercept")
    notes = [message("terms_were_chosen")]
    if vcov is not CLASSICAL and criterion in ("aic", "bic"):
        notes.insert(0, message("selected_by_wald", criterion=criterion.upper()))
        criterion = "p_value"
    threshold = {"p_value": checked_alpha(alpha), "r2": min_gain}.get(criterion, 0)
    taken, refused = list[Step](), list[Step]()

    def choose_terms(full: SolvedModel) -> list[int]:
        taken[:], refused[:] = select(Search(full, vcov), criterion, threshold)
        return [step.term for step in taken[1:]]

    with discreet(data):
        fit = fit_model(spec, source, vcov, choose_terms)
    names = [":".join(map(label, term)) for term in spec.formula.terms]
    waiting = set(range(len(names))) - {step.term for step in taken + refused}
    refused += [Step(term, 0, *[math.nan] * 6) for term in sorted(waiting)]
    order = [names[step.term] for step in taken[1:]]
    title = f"Forward selection by {criterion}, on {fit.nobs:,} rows"
    steps = _table(["Intercept", *order], taken, criterion, title=title, notes=notes)
    title = "Left out, and what adding each would give"
    left_out = _table([names[step.term] for step in refused], refused, criterion, title=title)
    return Selection(order, steps, left_out, fit)
