"""A fit as strict JSON, for a dashboard."""

import math
from typing import Any

from ..inference.hypotheses import wald_terms
from ..inference.prediction import adjusted_means
from ..inference.statistics import Statistics
from ..table import strict
from .summary import formula_text, tidy

VERSION = 1


def _coefficients(fit: Statistics, alpha: float) -> list[dict[str, Any]]:
    coding = fit._estimate.coding
    levels = [coding.levels_of(term.plan, cell) for term in coding.terms for cell in term.cells]
    return [
        {**row, "levels": own, "aliased": math.isnan(b), "standardized": strict(standardized)}
        for row, own, b, standardized in zip(
            tidy(fit, alpha).to_dicts(),
            [{}] * coding.intercept + levels,
            fit.params,
            fit.standardized,
            strict=True,
        )
    ]


def to_dict(fit: Statistics, alpha: float) -> dict[str, Any]:
    coding, moments = fit._estimate.coding, fit._estimate.totals.moments
    covariance = fit._covariance
    f, df_num, df_den = fit._model_test
    overview = {
        "version": VERSION,
        "formula": formula_text(fit),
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
        "covariance": {
            "type": covariance.kind,
            "description": covariance.description,
            "weights": fit._estimate.recipe.options.weights,
            **(covariance.facts or {}),
        },
        "r2": fit.rsquared,
        "adj_r2": fit.rsquared_adj,
        "sigma": math.sqrt(fit.scale),
        "rss": fit.ssr,
        "log_lik": fit.llf,
        "aic": fit.aic,
        "bic": fit.bic,
        "wald_model": {"f": f, "df_num": df_num, "df_den": df_den, "p": fit.f_pvalue},
    }
    return {
        **strict(overview),
        "coefficients": _coefficients(fit, alpha),
        "wald_terms": wald_terms(fit).to_dicts(),
        "factors": [
            {
                "name": factor.name,
                "column": factor.column,
                "base": factor.labels[0],
                "levels": adjusted_means(fit, factor.name, alpha).to_dicts(),
            }
            for factor in coding.factors_used
        ],
        "warnings": list(fit.warnings),
    }
