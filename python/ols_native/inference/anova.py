"""Sums of squares by term, and variance inflation. None of it touches the rows."""

import math
from collections.abc import Iterator

import numpy as np

from ..basics import Floats, ratio, rescaled
from ..errors import DataError, NotAvailableError, listing, quoted
from ..model.coding import CodedTerm, Coding
from ..table import Table
from .distributions import f_p
from .effects import Effect, added_by, effect_along, effect_of
from .geometry import basis_of
from .hypotheses import kept_in, untested_note
from .statistics import Statistics

_TYPES = {1: "I", 2: "II", 3: "III"}


def _sequential(fit: Statistics) -> Iterator[Effect]:
    kept = ~np.isnan(fit.params)
    columns = fit._geometry.columns[:, :-1].copy()
    if fit._estimate.coding.intercept:
        columns[:, 0] = fit._geometry.constant
    basis = basis_of(columns[:, kept])
    before = np.concatenate([[0], np.cumsum(kept)])
    for term in fit._estimate.coding.terms:
        yield effect_along(fit, basis[:, before[term.span.start] : before[term.span.stop]])


def _hierarchical(fit: Statistics) -> Iterator[Effect]:
    terms = fit._estimate.coding.terms
    interactions = [term for term in terms if len(term.plan.variables) > 1]
    for term in terms:
        yield added_by(fit, term, [other for other in interactions if other.contains(term)])


def _marginal_contrasts(coding: Coding, term: CodedTerm) -> Floats:
    """The term's effects, averaged with equal weights over the levels of the other factors."""
    contrasts = np.zeros((len(term.cells), len(coding.columns)))
    own = np.array(term.cells, dtype=int).reshape(len(term.cells), len(term.plan.variables))
    factors = term.plan.factors
    # The sets of factors whose joint effects this term stands for.
    owned = {
        frozenset(f for f, at in zip(factors, cell, strict=True) if f >= 0 and at)
        for cell in term.cells
    }
    for other in coding.terms:
        shared = frozenset(other.plan.own_factors).intersection(factors)
        if (
            other.plan.numeric_part != term.plan.numeric_part
            or shared not in owned
            or not other.cells
        ):
            continue
        block = np.ones((len(term.cells), len(other.cells)))
        for variable, factor, levels in zip(
            other.plan.variables, other.plan.factors, np.array(other.cells).T, strict=True
        ):
            if variable not in term.plan.variables:
                block /= len(coding.factors[factor].codes)
                continue
            wanted = own[:, term.plan.variables.index(variable), None]
            against_base = factor >= 0 and wanted.all()
            block *= (levels == wanted) * 1.0 - (against_base & (levels == 0))
        contrasts[:, other.span] = block
    return contrasts


def _marginal(fit: Statistics) -> Iterator[Effect]:
    if fit.aliased:
        raise NotAvailableError(
            f"Type III tests are not defined when coefficients are aliased, as "
            f"{listing(fit.aliased)} here. Use anova(2)."
        )
    coding, geometry = fit._estimate.coding, fit._geometry
    for term in coding.terms:
        # The columns that a contrast spans may have been summed in different units.
        units = fit._exponents - fit._exponents[term.span, None]
        contrasts = rescaled(_marginal_contrasts(coding, term), units)
        estimates = np.einsum("ij,j", contrasts, fit._estimate.solution.scaled_params)
        yield effect_of(geometry.product(contrasts, geometry.inverse_root), estimates)


def anova(fit: Statistics, kind: int) -> Table:
    if kind not in _TYPES:
        raise DataError(f"The type of an ANOVA must be 1, 2 or 3, not {quoted(kind)}.")
    rows = []
    for effect in (_sequential, _hierarchical, _marginal)[int(kind) - 1](fit):
        rows.append((*effect.test(fit), np.square(effect.coordinates).sum()))
    rows.append((math.nan, fit.df_resid, math.nan, fit._estimate.solution.rss))
    f, df, df_den, squares = np.array(rows).T
    notes = untested_note(fit, f, df)
    if fit._covariance.middle is not None:
        notes.append(
            f"F and p are Wald tests under the fit's own errors, {fit._covariance.description}; "
            "they are not ratios of these sums of squares."
        )
    return Table(
        {
            "term": [*(term.plan.name for term in fit._estimate.coding.terms), "Residuals"],
            "df": df.astype(int),
            "sum_sq": fit._squares(squares),
            "f": f,
            "p": f_p(f, df, df_den),
        },
        title=f"Analysis of variance, type {_TYPES[kind]}",
        notes=notes,
    )


def dispersion(fit: Statistics) -> Table:
    squares = np.array([fit.ess, fit.ssr, fit.tss])
    df = np.array([fit.df_model, fit.df_resid, fit.df_model + fit.df_resid])
    return Table(
        {
            "source": ["Explained", "Residual", "Total"],
            "df": df,
            "sum_sq": squares,
            "mean_sq": ratio(squares, df),
            "share": [fit.rsquared, 1 - fit.rsquared, 1.0],
        },
        title="Total = explained + residual",
    )


def _log_volume(columns: Floats) -> float:
    return float(np.log(np.abs(np.diagonal(np.linalg.qr(columns, mode="r")))).sum())


def gvif(fit: Statistics) -> Table:
    coding, geometry = fit._estimate.coding, fit._geometry
    if not coding.intercept:
        raise NotAvailableError("Variance inflation needs a model with an intercept. Add one.")
    spans = [kept_in(fit, term.span) for term in coding.terms]
    # det(C_term) det(C_rest) / det(C) is det(C_term) times that of the inverse's block.
    logs = np.array(
        [
            _log_volume(geometry.centred[:, s]) + _log_volume(geometry.inverse_root[s].T)
            for s in spans
        ]
    )
    df = np.array([len(span) for span in spans], dtype=int)
    return Table(
        {
            "term": [term.plan.name for term in coding.terms],
            "df": df,
            "gvif": np.where(df > 0, np.exp(2 * logs), np.nan),
            "se_inflation": np.exp(ratio(logs, df)),
        },
        title="Generalized variance inflation",
        notes=[f"Without the aliased {listing(fit.aliased)}."] if fit.aliased else [],
    )
