"""Sums of squares by term, and variance inflation. None of it touches the rows."""

import math
from collections.abc import Iterator

import numpy as np

from ..basics import Floats, ratio
from ..errors import DataError, NotAvailableError, message
from ..model import Coding, ModelTerm
from ..solver import Hypothesis, SolvedModel
from ..table import Table
from .distributions import f_p
from .estimates import Estimates
from .hypotheses import untested_note
from .nested import added_by, added_in_order, kept_in
from .statistics import Statistics

_TYPES = {1: "I", 2: "II", 3: "III"}


def _hierarchical(model: SolvedModel) -> Iterator[Hypothesis]:
    for term in model.coding.terms:
        yield added_by(model, term, model.coding.containing(term))


def _marginal_contrasts(coding: Coding, term: ModelTerm) -> Floats:
    """The term's effects, averaged with equal weights over the levels of the other factors."""
    contrasts = np.zeros((len(term.cells), len(coding.columns)))
    own = np.array(term.cells, dtype=int).reshape(len(term.cells), len(term.variables))
    factors = term.factors
    # The sets of factors whose joint effects this term stands for.
    owned = {
        frozenset(f for f, at in zip(factors, cell, strict=True) if f >= 0 and at)
        for cell in term.cells
    }
    for other in coding.terms:
        shared = frozenset(other.own_factors).intersection(factors)
        if other.numeric_part != term.numeric_part or shared not in owned or not other.cells:
            continue
        block = np.ones((len(term.cells), len(other.cells)))
        for variable, factor, levels in zip(
            other.variables, other.factors, np.array(other.cells).T, strict=True
        ):
            if variable not in term.variables:
                block /= len(coding.factors[factor].codes)
                continue
            wanted = own[:, term.variables.index(variable), None]
            against_base = factor >= 0 and wanted.all()
            block *= (levels == wanted) * 1.0 - (against_base & (levels == 0))
        contrasts[:, other.span] = block
    return contrasts


def _marginal(model: SolvedModel) -> Iterator[Hypothesis]:
    if model.aliased:
        raise NotAvailableError.of("type_three_aliased", names=model.aliased)
    for term in model.coding.terms:
        contrasts = model.qr.scaled_weights(_marginal_contrasts(model.coding, term))[0]
        involved = np.flatnonzero(contrasts.any(axis=0))
        yield model.qr.hypothesis(involved, contrasts[:, involved])


def anova(estimates: Estimates, kind: int) -> Table:
    if kind not in _TYPES:
        raise DataError.of("anova_type", value=kind)
    model = estimates.model
    hypotheses = (added_in_order, _hierarchical, _marginal)[int(kind) - 1](model)
    rows = [(*estimates.test(each), np.square(each.coordinates).sum()) for each in hypotheses]
    rows.append((math.nan, model.df_resid, math.nan, model.solution.rss))
    f, df, df_den, squares = np.array(rows).T
    notes = untested_note(model, f, df)
    if estimates.covariance.meat is not None:
        notes.append(message("anova_is_wald", errors=estimates.covariance.description))
    names = [*(term.name for term in model.coding.terms), "Residuals"]
    columns = {"term": names, "df": df.astype(int), "sum_sq": model.sums_of_squares(squares)}
    title = f"Analysis of variance, type {_TYPES[kind]}"
    return Table({**columns, "f": f, "p": f_p(f, df, df_den)}, title=title, notes=notes)


def dispersion(fit: Statistics) -> Table:
    squares = np.array([fit.ess, fit.ssr, fit.tss])
    df = np.array([fit.df_model, fit.df_resid, fit.df_model + fit.df_resid])
    columns = {"source": ["Explained", "Residual", "Total"], "df": df, "sum_sq": squares}
    columns |= {"mean_sq": ratio(squares, df), "share": [fit.rsquared, 1 - fit.rsquared, 1.0]}
    return Table(columns, title="Total = explained + residual")


def _log_volume(columns: Floats) -> float:
    return float(np.log(np.abs(np.diagonal(np.linalg.qr(columns, mode="r")))).sum())


def gvif(model: SolvedModel) -> Table:
    coding, qr = model.coding, model.qr
    if not coding.intercept:
        raise NotAvailableError.of("gvif_needs_intercept")
    spans = [kept_in(model, term) for term in coding.terms]
    # det(C_term) det(C_rest) / det(C) is det(C_term) times that of the inverse's block.
    logs = np.array([_log_volume(qr.centred[:, s]) + _log_volume(qr.inverse[s].T) for s in spans])
    df = np.array([len(span) for span in spans], dtype=int)
    columns = {"term": [term.name for term in coding.terms], "df": df}
    columns["gvif"] = np.where(df > 0, np.exp(2 * logs), np.nan)
    columns["se_inflation"] = np.exp(ratio(logs, df))
    notes = [message("without_aliased", names=model.aliased)] if model.aliased else []
    return Table(columns, title="Generalized variance inflation", notes=notes)
