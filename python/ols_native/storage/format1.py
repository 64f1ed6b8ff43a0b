"""The migration from format 1, which named internal classes and held no factorization.

Each class is given a stand-in here. The model is then solved once more, in the order of columns
that format 1 used, because its covariance is in the basis of that order.
"""

from collections import namedtuple
from typing import Any

from .. import _core
from ..api.accumulator import Accumulated
from ..covariance import Covariance
from ..errors import DataError
from ..formula import Formula, Node, walk
from ..model import (
    ModelSpec,
    ModelTerm,
    Options,
    ResolvedFormula,
    SufficientStats,
    Wanted,
    settle_factors,
    treatment_coding,
)
from ..solver import SolvedModel, factorize
from ..sources import Levels

_FIELDS = {
    "Formula": "response intercept terms",
    "Grouping": "columns constants is_design",
    "Options": "weights frequency grouping replicates keep mask reference categorical drop_missing "
    "allow_few_rows threads",
    "Recipe": "formula options spreads from_matrix",
    "TermPlan": "variables factors labels targets",
    "Blueprint": "formula factors terms sources direct products dense_products layout_terms",
    "Totals": "blueprint moments levels census undefined matches",
    "Layout": "direct raw products dense_products terms levels",
}


class _Node:
    def __new__(cls, kind: str, text: str, parts: tuple[Node, ...]) -> Any:
        return Node(kind, text, parts)


class _Levels:
    def __new__(cls, values: Any, declared: bool, titles: Any) -> Any:
        return Levels(values, declared, titles)


class _Covariance:
    def __new__(cls, *fields: Any) -> Any:
        kind, description, meat, df, adjusted, facts, unknown, notes = fields
        return Covariance(kind, description, meat, df, adjusted, facts or {}, unknown, notes)


class _Moments:
    def __setstate__(self, old: dict[str, Any]) -> None:
        layout = old["layout"]._asdict() | {"outcomes": 1}
        layout["terms"] = [{"factors": f, "variable": v} for f, v in layout["terms"]]
        parts = ("variable", "direction", "norm")
        renamed = {
            "layout": layout,
            "scaling": old,
            "counts": old,
            "extended": old["exact"],
            "tables": [{"sums": sums} for sums in old["tables"]],
            "residualized": [dict(zip(parts, each, strict=True)) for each in old["rebased"]],
        }
        try:
            self.moments = _core.CrossMoments.from_state(old | renamed)
        except (ValueError, RuntimeError) as error:
            raise DataError.of("damaged_pickle") from error


def _solved_model(recipe: Any, totals: Any, chosen: Any, second_gram: Any) -> SolvedModel:
    (response, intercept, terms), old, plan = recipe.formula, recipe.options, totals.blueprint
    formula = Formula((response,), intercept, terms)
    nodes = (node for root in (response, *formula.variables()) for node in walk(root))
    calls = (node for node in nodes if node.kind == "call" and node.text in ("center", "scale"))
    learnt = {call: tuple(map(float, recipe.spreads[call.parts[0]])) for call in calls}
    keep = tuple((name, Wanted(values)) for name, values in old.keep)
    options = Options(old.weights, old.frequency, keep, threads=old.threads)
    coded = tuple(ModelTerm(*term) for term in plan.terms)
    resolved = ResolvedFormula(formula, plan.factors, coded, *plan[3:])
    stats = SufficientStats(resolved, totals.moments.moments, totals.levels)
    coding = treatment_coding(stats, settle_factors(stats, old.reference or {}), chosen)
    # Format 1's rule for the factor to eliminate first. It must not follow today's.
    factors = list(coding.level_columns.values())
    first = max(
        (f for f in factors if len(f) >= 32) if intercept else factors[:1], key=len, default=[]
    )
    solution = factorize(stats, coding, first, old.threads)
    solution = solution if second_gram is None else solution.refined(second_gram)
    has_names = coding.names[intercept:] != tuple(f"x{j + 1}" for j in range(len(terms)))
    spec = ModelSpec(formula, options, recipe.from_matrix, learnt, has_names)
    return SolvedModel(spec, None, stats, coding, solution)


def accumulated(old: dict[str, Any]) -> Accumulated:
    moments = old["_moments"] and old["_moments"].moments
    return Accumulated(old["_intercept"], old["_names"], old["_columns"], old["_width"], moments)


STAND_INS: dict[str, Any] = {
    **{name: namedtuple(name, fields) for name, fields in _FIELDS.items()},
    "Node": _Node,
    "Levels": _Levels,
    "Covariance": _Covariance,
    "Moments": _Moments,
    "_restored": _solved_model,
}
