"""A fit as strict JSON, for a dashboard."""

import math
from typing import Any

from ..inference.estimates import Estimates
from ..inference.hypotheses import wald_terms
from ..inference.means import adjusted_means
from ..inference.statistics import Statistics
from ..model import Options
from ..table import strict
from .summary import codings, constants, formula_text, tidy
from .withheld import withhold_small_cells

VERSION = 1


def _coefficients(fit: Statistics, estimates: Estimates, alpha: float) -> list[dict[str, Any]]:
    coding = estimates.model.coding
    levels = [coding.levels_of(term, cell) for term in coding.terms for cell in term.cells]
    rows, levels = tidy(fit, estimates.model, alpha).to_dicts(), [{}] * coding.intercept + levels
    return [
        {**row, "levels": own, "aliased": math.isnan(b), "standardized": strict(beta)}
        for row, own, b, beta in zip(rows, levels, fit.params, fit.standardized, strict=True)
    ]


def _subset(options: Options) -> dict[str, Any]:
    return {name: wanted.plain() for name, wanted in options.keep}


def to_dict(fit: Statistics, estimates: Estimates, alpha: float) -> dict[str, Any]:
    coding, moments = estimates.model.coding, estimates.model.moments
    covariance = estimates.covariance
    f, df_num, df_den = estimates.model_test
    overview = {
        "version": VERSION,
        "formula": formula_text(estimates.model),
        "response": coding.response,
        "alpha": alpha,
        "n": fit.nobs,
        "rank": fit.rank,
        "df_resid": fit.df_resid,
        "df_test": fit.df_test,
        "rows": {
            "total": moments.rows,
            "used": moments.used,
            "outside_subset": moments.rows - moments.in_subset,
            "zero_weight": moments.zero_weight,
            "dropped": fit.n_dropped,
        },
        "dropped": fit.dropped,
        "subset": _subset(estimates.model.options),
        "codings": codings(estimates.model),
        "constants": constants(estimates.model),
        "covariance": {
            "type": covariance.kind,
            "description": covariance.description,
            "weights": estimates.model.options.weights,
            **covariance.facts,
        },
        "r2": fit.rsquared,
        "adj_r2": fit.rsquared_adj,
        "sigma": estimates.sigma,
        "rss": fit.ssr,
        "log_lik": fit.llf,
        "aic": fit.aic,
        "bic": fit.bic,
        "wald_model": {"f": f, "df_num": df_num, "df_den": df_den, "p": fit.f_pvalue},
    }
    result = {
        **strict(overview),
        "coefficients": _coefficients(fit, estimates, alpha),
        "wald_terms": wald_terms(estimates).to_dicts(),
        "factors": [
            {
                "name": factor.name,
                "column": factor.column,
                "base": factor.labels[0],
                "levels": adjusted_means(estimates, factor.name, alpha).to_dicts(),
            }
            for factor in coding.factors_used
        ],
        "warnings": list(map(str, fit.warnings)),
    }
    if estimates.model.options.min_n > 1:
        withhold_small_cells(result, estimates.model)
    return result
