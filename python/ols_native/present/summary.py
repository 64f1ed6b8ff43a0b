"""A fit as people read it."""

import math
from collections.abc import Iterator, Sequence

from ..errors import counted, listing
from ..formula import TRANSFORMS, label
from ..inference.estimates import Estimates
from ..inference.hypotheses import wald_terms
from ..inference.statistics import Statistics
from ..markup import Grid, Rendered
from ..model import Wanted
from ..solver import SolvedModel
from ..table import Table, formatted

_MOST_LEVELS_SHOWN = 60
_MOST_CODES_SHOWN = 12


class Summary(Rendered):
    def __init__(self, grids: Sequence[Grid]) -> None:
        self._grids = grids

    def grids(self, brief: bool) -> Sequence[Grid]:
        return self._grids

    def __contains__(self, text: str) -> bool:
        return text in self.to_text()


def tidy(fit: Statistics, model: SolvedModel, alpha: float) -> Table:
    coding = model.coding
    terms = [name for term in coding.terms for name in [term.name] * len(term.cells)]
    columns = {"name": fit.names, "term": ["Intercept"] * coding.intercept + terms}
    tests = {"estimate": fit.params, "se": fit.bse, "t": fit.tvalues, "p": fit.pvalues}
    low, high = fit.conf_int(alpha).T
    return Table({**columns, **tests, "ci_low": low, "ci_high": high})


def formula_text(model: SolvedModel) -> str:
    return model.spec.formula._replace(terms=tuple(t.variables for t in model.coding.terms)).text()


def codings(model: SolvedModel) -> dict[str, dict[str, str]]:
    """For each labelled column that is used as a number, the label of each code."""
    books = (model.stats.codebooks or {}).items()
    return {name: book.coding() for name, book in books if name in model.stats.resolved.amounts}


def constants(model: SolvedModel) -> dict[str, dict[str, float]]:
    """What each call such as scale(x) has taken from the data."""
    return {
        label(call): TRANSFORMS[call.text].describe(learnt)
        for call, learnt in model.spec.learnt.items()
    }


def _described(wanted: Wanted) -> str:
    if isinstance(plain := wanted.plain(), list):
        return listing(plain)
    return " and ".join(
        f"at {'least' if end == 'min' else 'most'} {at}" for end, at in plain.items()
    )


def _rows_left_out(fit: Statistics, estimates: Estimates) -> Iterator[tuple[str, str]]:
    moments = estimates.model.moments
    if fit.n_dropped:
        columns = ", ".join(f"{name} {count:,}" for name, count in fit.dropped.items())
        yield "Dropped", f"{counted(fit.n_dropped, 'row')} with missing values ({columns})"
    if moments.zero_weight:
        yield "Zero weight", counted(moments.zero_weight, "row")
    if outside := moments.rows - moments.in_subset:
        keep = estimates.model.options.keep
        kept = "; ".join(f"{name} is {_described(wanted)}" for name, wanted in keep)
        yield "Outside subset", counted(outside, "row") + (f" (kept: {kept})" if keep else "")


def _design(estimates: Estimates) -> Iterator[tuple[str, str]]:
    facts = estimates.covariance.facts
    nouns = {"n_strata": ("stratum", "strata"), "n_psus": ("PSU",), "n_replicates": ("replicate",)}
    if estimates.covariance.from_design:
        parts = [counted(facts[key], *words) for key, words in nouns.items() if key in facts]
        yield "Design", f"{', '.join(parts)}, {facts['df_design']:,} design df"
        yield "Population size", f"{facts['sum_weights']:,.0f}"


def _facts(fit: Statistics, estimates: Estimates) -> Iterator[tuple[str, str]]:
    options = estimates.model.options
    yield "Observations", f"{fit.nobs:,}"
    yield from _rows_left_out(fit, estimates)
    if options.weights is not None:
        yield "Frequencies" if options.frequency else "Weights", options.weights
    for name, coding in codings(estimates.model).items():
        pairs = [f"{code} = {title}" for code, title in coding.items()]
        yield (
            f"Coding of {name}",
            ", ".join(pairs[:_MOST_CODES_SHOWN] + ["..."] * (len(pairs) > _MOST_CODES_SHOWN)),
        )
    for call, learnt in constants(estimates.model).items():
        yield call, ", ".join(f"{name} {value:.10g}" for name, value in learnt.items())
    yield "Standard errors", estimates.covariance.description
    yield from _design(estimates)
    if not math.isnan(fit.rsquared):
        name = "R²" if estimates.model.solution.spans_constant else "R² (uncentred)"
        yield name, f"{fit.rsquared:.4f} (adjusted {fit.rsquared_adj:.4f})"
    if fit.df_resid and not estimates.covariance.from_design:
        yield "Residual s.d.", f"{formatted(estimates.sigma)} on {fit.df_resid:,} df"
    f, df_num, df_den = estimates.model_test
    if not math.isnan(f):
        p = formatted(fit.f_pvalue, "p")
        relation = f"< {p[1:]}" if p.startswith("<") else f"= {p}"
        yield "F test", f"{formatted(f, 'f')} on {df_num:,} and {df_den:,.10g} df, p {relation}"
    if math.isfinite(fit.llf):
        yield "Log-likelihood", f"{fit.llf:,.1f} (AIC {fit.aic:,.1f}, BIC {fit.bic:,.1f})"


def _coefficients(fit: Statistics, estimates: Estimates, alpha: float) -> Grid:
    coding = estimates.model.coding
    numbers = tidy(fit, estimates.model, alpha).grids(brief=False)[0].rows
    rows = [[name, estimate or "aliased", *rest, ""] for name, _, estimate, *rest in numbers]
    shown, notes = rows[: coding.intercept], []
    for term in coding.terms:
        own = rows[term.span]
        if term.is_main_factor:
            factor = coding.factors[term.factors[0]]
            for row, (level,) in zip(own, term.cells, strict=True):
                row[-1] = f"{factor.counts[level]:,}"
            if len(own) < len(factor.codes):
                own.insert(
                    0, [coding.name_of(term, (0,)), "base", *[""] * 5, f"{factor.counts[0]:,}"]
                )
        if len(own) > _MOST_LEVELS_SHOWN:
            notes.append(f"{term.name} has {len(own):,} rows here; tidy() lists them all.")
            own = [*own[:10], ["...", *[""] * 7]]
        shown += own
    for at, factor in enumerate(coding.factors):
        if at not in coding.level_columns and factor in coding.factors_used:
            levels = zip(factor.labels[:_MOST_LEVELS_SHOWN], factor.counts, strict=False)
            notes.append(
                f"{factor.name}, base first: {', '.join(f'{a} {n:,}' for a, n in levels)}."
            )
    percent = f"{100 * (1 - alpha):g}%"
    headers = ["", "estimate", "std. error", "t", "p", f"{percent} low", f"{percent} high", "n"]
    width = len(headers) - (not coding.level_columns)
    notes.append(f"t tests and intervals have {fit.df_test:,.10g} df.")
    return Grid(
        "", headers[:width], [row[:width] for row in shown], [False] + [True] * (width - 1), notes
    )


def summary(fit: Statistics, estimates: Estimates, alpha: float) -> Summary:
    title = formula_text(estimates.model)
    title = title if len(title) <= 200 else f"{title[:200].rpartition(' + ')[0]} + ..."
    grids = [Grid(f"Least squares: {title}", [], list(_facts(fit, estimates)), [False, False])]
    grids.append(_coefficients(fit, estimates, alpha))
    coding = estimates.model.coding
    if coding.factors_used or any(len(term.cells) > 1 for term in coding.terms):
        grids += wald_terms(estimates).grids(brief=False)
    if fit.warnings:
        grids.append(Grid("", [], [], [], [f"Warning: {note}" for note in fit.warnings]))
    return Summary(grids)
