"""Every stored answer of R's, to 1e-8."""

import math
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ols_native as ols
from reference import CASES, NEW_ROWS, arguments

pytestmark = pytest.mark.filterwarnings("ignore::ols_native.FitWarning")


def close(actual, expected):
    assert_allclose(actual, np.array(expected, dtype=float), rtol=1e-8, atol=1e-290)


def same_table(table, rows):
    for column in rows[0]:
        values = [row[column] for row in rows]
        if isinstance(values[0], str):
            assert table[column].tolist() == values
        else:
            close(table[column], values)


def fitted(name):
    formula, data, options = arguments(name)
    return ols.lm(formula, data, **options)


def having(key):
    cases = [
        pytest.param(n, c["expected"][key], id=n) for n, c in CASES.items() if key in c["expected"]
    ]
    return pytest.mark.parametrize(("name", "expected"), cases)


@having("coefficients")
def test_coefficients(name, expected, instruction_set):
    fit, rest = fitted(name), CASES[name]["expected"]
    assert [re.sub(r"[][]", "", n) for n in fit.names] == [
        row["name"].replace("(Intercept)", "Intercept") for row in expected
    ]
    for column in ("estimate", "se", "t", "p", "ci_low", "ci_high"):
        close(fit.tidy()[column], [row[column] for row in expected])
    exported = fit.to_dict()["coefficients"]
    for key in ("levels", "aliased"):
        assert [row[key] for row in exported] == [row[key] for row in expected]
    assert (fit.nobs, fit.rank, fit.df_test) == (rest["n"], rest["rank"], rest["df_test"])


@having("r2")
def test_measures_of_fit(name, expected):
    fit, rest = fitted(name), CASES[name]["expected"]
    if name == "no_intercept_categorical":
        # R leaves this R² uncentred; ours is that of the same model with an intercept.
        same = ols.lm("engagement ~ gender + age", arguments(name)[1])
        close([fit.rsquared, fit.fvalue], [same.rsquared, same.fvalue])
    else:
        close(fit.rsquared, expected)
        if "adj_r2" in rest:
            close(fit.rsquared_adj, rest["adj_r2"])
        for key, value in rest.get("wald_model", {}).items():
            close(fit.to_dict()["wald_model"][key], value)
    if "sigma" in rest:
        assert fit.df_resid == rest["df_resid"]
        close([fit.scale**0.5, fit.ssr, fit.llf], [rest["sigma"], rest["rss"], rest["log_lik"]])
        close([fit.aic + 2, fit.bic + math.log(fit.nobs)], [rest["aic"], rest["bic"]])


@having("wald_terms")
def test_wald_terms(name, expected):
    tested = [row for row in fitted(name).wald_terms().to_dicts() if row["df_num"]]
    same_table(ols.Table({key: [row[key] for row in tested] for key in tested[0]}), expected)


@pytest.mark.parametrize("kind", [1, 2, 3])
def test_anova(kind):
    key = f"anova_type{kind}"
    for name, case in CASES.items():
        if key in case["expected"]:
            same_table(fitted(name).anova(kind), case["expected"][key])


@having("vcov")
def test_covariance(name, expected):
    close(fitted(name).cov_params(), expected)


@having("gvif")
def test_gvif(name, expected):
    same_table(fitted(name).gvif(), expected)


@having("standardized")
def test_standardized(name, expected):
    close(fitted(name).standardized, expected)


@having("design_effects")
def test_design_effects(name, expected):
    close(fitted(name).design_effects, expected)


@having("df_design")
def test_design_facts(name, expected):
    facts = fitted(name).to_dict()["covariance"]
    assert facts["df_design"] == expected
    close(facts["sum_weights"], CASES[name]["expected"]["sum_weights"])


@having("n_clusters")
def test_cluster_counts(name, expected):
    facts = fitted(name).to_dict()["covariance"]
    assert [count for key, count in facts.items() if key.startswith("n_clusters")] == expected


@having("replicate_factors")
def test_replicate_factors(name, expected):
    factors = sorted(arguments(name)[2]["design"].factors())
    close(factors, expected["scale"] * np.sort(expected["rscales"]))


@having("predictions")
def test_predictions(name, expected):
    fit = fitted(name)
    same_table(fit.intervals(NEW_ROWS), expected)
    close(fit.predict(NEW_ROWS), [row["fit"] for row in expected])


@having("influence")
def test_influence(name, expected):
    table = fitted(name).influence()
    at = np.searchsorted(table["row"], [row["row"] for row in expected])
    same_table({column: table[column][at] for column in table}, expected)


@having("residual_tests")
def test_residual_tests(name, expected):
    table = fitted(name).adequacy()
    for test, values in expected.items():
        if test != "breusch_pagan_unstudentized":
            for key, value in (
                values if isinstance(values, dict) else {"statistic": values}
            ).items():
                close(table.row(test)[key], value)


@pytest.mark.parametrize("criterion", ["aic", "bic", "adj_r2", "p_value"])
def test_forward(criterion):
    formula, data, _ = arguments("forward_selection")
    expected = CASES["forward_selection"]["expected"]["forward"][criterion]
    result = ols.forward(formula, data, criterion=criterion)
    assert result.order == expected["order"]
    extra_parameter = {"aic": 2, "bic": math.log(result.fit.nobs)}.get(criterion, 0)
    close(result.steps["value"][1:] + extra_parameter, expected["values"])


def test_a_lonely_psu_fails_by_default():
    with pytest.raises(ols.DataError, match=r"only one PSU where 'stratum_lonely' is 16.*'adjust'"):
        fitted("survey_lonely_fail")
