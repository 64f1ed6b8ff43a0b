"""Results that must not depend on base levels, column order or spelling."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression

import ols_native as ols
from ols_native.sklearn import OLSRegressor
from oracles import assert_same_fit, made_up_survey, refused, warns

DATA = made_up_survey(900).assign(k=lambda d: d.index % 3, n=lambda d: 1 + d.index % 4)


@pytest.mark.parametrize(
    "formula",
    [
        "C(k) + x + k:x",
        "C(k) + k:z",
        "C(k) + a + I(k^2):x:a",
        "C(k) * a + log1p(k):z",
        "C(k) + I(k * x) + b:k",
        "0 + C(k) + k:x",
    ],
)
def test_adjusted_means_set_the_column_wherever_it_is_used(formula):
    with warns(*["aliased"] * ("b:k" in formula)):
        fit = ols.lm(f"y ~ {formula}", DATA, weights="w")
    expected = [np.average(fit.predict(DATA.assign(k=k)), weights=DATA["w"]) for k in range(3)]
    assert_allclose(fit.adjusted_means("k")["estimate"], expected, rtol=1e-10)


def test_adjusted_means_of_a_calculation_that_mixes_columns():
    assert np.isnan(ols.lm("y ~ C(k) + log(k + z)", DATA).adjusted_means("k")["estimate"]).all()
    fit = ols.lm('y ~ a + I(a == "q"):x', DATA)
    assert_allclose(
        fit.adjusted_means("a")["estimate"], [fit.predict(DATA.assign(a=a)).mean() for a in "pqr"]
    )


@pytest.mark.parametrize("options", [{}, {"cluster": "psu"}])
def test_a_factor_that_supplies_the_constant_is_tested_for_differences(options):
    with_one, without = (ols.lm(f"y ~ {one} + a * b", DATA, **options).wald_terms() for one in "10")
    assert_allclose([without["f"], without["df_num"]], [with_one["f"], with_one["df_num"]])


def test_an_event_study_is_against_its_reference_period():
    data = DATA.assign(t=DATA.index % 5, treated=1.0 * (DATA["c"] < "c20"))
    with warns("aliased"):
        fit = ols.lm("y ~ c + C(t) + C(t):treated", data, reference={"t": 3})
    assert fit.aliased == ["C(t)[3]:treated"]
    dummies = {f"d{t}": data["treated"] * (data["t"] == t) for t in (0, 1, 2, 4)}
    expected = smf.ols("y ~ c + C(t) + d0 + d1 + d2 + d4", data.assign(**dummies)).fit().params
    assert_allclose(
        [fit.tidy().row(f"C(t)[{name[1]}]:treated")["estimate"] for name in dummies], expected[-4:]
    )


def test_unlike_contrasts_never_share_a_row():
    fits = [
        ols.lm("y ~ a + x", DATA),
        ols.lm("y ~ a + x", DATA, reference={"a": "q"}),
        ols.lm("y ~ 0 + a + x", DATA),
    ]
    table = ols.compare(*fits)
    for row in table.to_dicts():
        if row["name"].startswith(("a[", "Intercept")):
            assert sum(bool(row[f"({at})"]) for at in (1, 2, 3)) == 1
    assert all(table.row("x").values())
    assert list(table.row("Base of a").values())[1:3] == ["p", "q"]


def test_forward_scores_the_columns_that_it_fits():
    data = DATA.assign(y=DATA["y"] + DATA["z"] * (DATA["b"] == "s"))
    for base in "stuv":
        chosen = ols.forward("y ~ a:z + b:z", data, reference={"b": base})
        assert chosen.order[0] == "z:b"
        assert chosen.steps["aic"][1] == pytest.approx(ols.lm("y ~ b:z", data).aic)


def test_columns_are_matched_by_name():
    named = ols.Accumulator(names=["x", "z"]).update(
        DATA[["x", "z"]][:400].to_numpy(), DATA["y"][:400]
    )
    swapped = ols.Accumulator().update(DATA[["z", "x"]][400:], DATA["y"][400:])
    assert_same_fit((named + swapped).fit(), ols.fit(DATA[["x", "z"]], DATA["y"]))
    frame = DATA[["x", "z", "w"]].set_axis(["x1", "x2", "x3"], axis=1)
    with refused("no_column"):
        ols.fit(frame[["x1", "x2"]], DATA["y"]).predict(frame[["x2", "x3"]])


def test_scaling_counts_frequencies():
    fit = ols.lm("y ~ scale(x) + center(z)", DATA, freq="n")
    expanded = DATA.loc[DATA.index.repeat(DATA["n"])]
    assert_same_fit(fit, ols.lm("y ~ scale(x) + center(z)", expanded))
    assert f"sd {expanded['x'].std():.10g}" in fit.summary()


def test_ambiguous_requests_offer_both_spellings():
    data = DATA.assign(**{"x-z": DATA["w"]})
    with refused("name_or_operator") as error:
        ols.lm("y ~ x-z", data)
    assert ols.lm(f"y ~ {error['apart']}", data).names == ["Intercept", "x"]
    assert ols.lm("y ~ `x-z`", data).names == ["Intercept", "x-z"]
    with refused("values_or_range") as error:
        ols.lm("y ~ x", data, subset={"psu": (18, 34)})
    fit = ols.lm("y ~ x", data, subset={"psu": error["ends"]})
    assert fit.nobs == data["psu"].between(18, 34).sum()
    assert fit.to_dict()["subset"] == {"psu": {"min": 18, "max": 34}}
    assert ols.lm("y ~ x", data, subset={"psu": range(18, 35)}).nobs == fit.nobs


@pytest.mark.parametrize("intercept", [True, False])
def test_the_regressor_has_the_least_norm(intercept, rng):
    X, y = rng.standard_normal((60, 100)) * rng.uniform(0.1, 9, 100) + 3, rng.standard_normal(60)
    with pytest.warns(ols.FitWarning):
        ours = OLSRegressor(fit_intercept=intercept).fit(X, y, sample_weight=2.0)
    theirs = LinearRegression(fit_intercept=intercept).fit(X, y)
    assert_allclose(ours.predict(X[::-1] + 1), theirs.predict(X[::-1] + 1), atol=1e-9)


def test_pandas_takes_a_table():
    table = ols.lm("y ~ a", DATA).tidy()
    pd.testing.assert_frame_equal(pd.DataFrame(table), table.to_pandas())
    with pytest.raises(TypeError):
        json.dumps(table)


def test_type_two_beside_an_empty_cell_and_an_offset():
    data = DATA[(DATA["a"] != "r") | (DATA["b"] != "v")].assign(
        x=lambda d: d["x"].round(), y=lambda d: (d["y"] * 64).round()
    )
    moved = data.assign(x=data["x"] + 1.7e9, y=data["y"] + 1e6 * (data["a"] == "q"))
    with warns("aliased", "aliased"):
        near, far = (ols.lm("y ~ a*b + b*x", each).anova(2)["f"][1:-1] for each in (data, moved))
    assert_allclose(far, near, rtol=1e-10)
