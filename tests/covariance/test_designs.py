"""Weights, robust errors and survey designs, beyond R's stored answers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import ols_native as ols
from ols_native.covariance import replicates, scores
from oracles import assert_same_fit, made_up_survey
from reference import arguments

FORMULA = "engagement ~ gender + age"
DESIGN = ols.Design("weight", strata="stratum", psu="psu")
REPLICATES = [f"rep{r}" for r in range(1, 17)]


def in_our_order(values, fit):
    return values[[name.replace("[", "[T.") for name in fit.names]]


@pytest.mark.parametrize("formula", ["y ~ a * x + b + c", "y ~ x + z"])
@pytest.mark.parametrize("cov", ["HC0", "HC1", "HC2", "HC3", "cluster"])
def test_robust_errors_on_many_rows(formula, cov, instruction_set):
    data = made_up_survey(20_000)
    clustered = cov == "cluster"
    fit = ols.lm(formula, data, weights="w", **({"cluster": "psu"} if clustered else {"cov": cov}))
    model = smf.wls(formula, data, weights=data["w"])
    expected = model.fit(cov_type=cov, cov_kwds={"groups": data["psu"]} if clustered else None)
    assert_allclose(fit.bse, in_our_order(expected.bse, fit), rtol=1e-9)


@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.parametrize("in_cache", [1, 8000])
def test_more_clusters_than_are_held_at_once(monkeypatch, in_order, in_cache):
    monkeypatch.setattr(scores, "_MOST_TOTALS_IN_MEMORY", 1)
    monkeypatch.setattr(scores, "_TOTALS_IN_CACHE", in_cache)
    data = made_up_survey(9000).assign(home=np.arange(9000) // 3)
    data = data if in_order else data.sample(frac=1, random_state=0)
    for columns in (["home"], ["home", "psu"]):
        fit = ols.lm("y ~ a + x", data, cluster=columns)
        groups = data[columns].to_numpy().squeeze()
        expected = smf.ols("y ~ a + x", data).fit(cov_type="cluster", cov_kwds={"groups": groups})
        assert_allclose(fit.bse, expected.bse, rtol=1e-9)


def test_an_identifier_as_psu_is_the_same_as_none(survey):
    assert_same_fit(
        ols.lm(FORMULA, survey, design=ols.Design("weight", strata="stratum", psu="id")),
        ols.lm(FORMULA, survey, design=ols.Design("weight", strata="stratum")),
    )


def test_weights_alone_give_hc1(survey):
    fit = ols.lm(FORMULA, survey, weights="weight")
    assert_same_fit(fit, ols.lm(FORMULA, survey, weights="weight", cov="hc1"))
    for unit in (1e200, 1e-200):
        assert_same_fit(
            ols.lm(FORMULA, survey.assign(weight=survey["weight"] * unit), weights="weight"), fit
        )


@pytest.mark.parametrize("options", [{}, {"cov": "HC1"}, {"cov": "HC2"}, {"cluster": "psu"}])
def test_frequencies_are_copies(survey, options):
    fit, copies = (
        ols.lm(FORMULA, survey, freq="freq", **options),
        survey.loc[survey.index.repeat(survey["freq"])],
    )
    expected = ols.lm(FORMULA, copies, **options)
    assert_same_fit(fit, expected)
    assert (
        fit.adjusted_means("gender")["n"].tolist()
        == expected.adjusted_means("gender")["n"].tolist()
    )
    assert_allclose(fit.adequacy()["statistic"][1:], expected.adequacy()["statistic"][1:-1])


def test_arrays_take_weights_and_clusters(survey):
    expected = ols.lm(
        "engagement ~ age + income", survey, weights="weight", cluster=["psu", "interviewer"]
    )
    pair = survey[["psu", "interviewer"]]
    for cluster in (pair, pair.to_numpy(), [pair["psu"].astype(str), pair["interviewer"]]):
        fit = ols.fit(
            survey[["age", "income"]],
            survey["engagement"],
            missing="drop",
            weights=survey["weight"],
            cluster=cluster,
        )
        assert_same_fit(fit, expected)


def test_rows_of_zero_weight_leave_n(survey):
    survey.loc[::2, "weight"] = 0
    for cov in ("classical", "HC1"):
        assert_same_fit(
            ols.lm(FORMULA, survey, weights="weight", cov=cov),
            ols.lm(FORMULA, survey[1::2], weights="weight", cov=cov),
        )


@pytest.mark.parametrize(
    ("column", "value", "options"),
    [
        ("weight", -1, {"weights": "weight"}),
        ("weight", np.nan, {"design": DESIGN}),
        ("weight", np.inf, {"weights": "weight"}),
        ("freq", 1.5, {"freq": "freq"}),
        ("freq", 1e80, {"freq": "freq"}),
        ("psu", np.nan, {"cluster": "psu"}),
        ("psu", np.nan, {"design": DESIGN}),
        ("stratum", np.nan, {"design": DESIGN, "subset": {"id": [1, 2, 3]}}),
        ("fpc", np.nan, {"design": ols.Design("weight", strata="stratum", psu="psu", fpc="fpc")}),
        ("rep7", np.nan, {"design": ols.ReplicateDesign("weight", REPLICATES, "sdr")}),
    ],
)
def test_bad_values_are_located(survey, column, value, options):
    survey[column] = survey[column].astype(float).mask(survey.index == 333, value)
    with pytest.raises(ols.DataError, match=f"'{column}' is .* in row 333 "):
        ols.lm(FORMULA, survey, **options)


def test_designs_that_cannot_work(survey):
    for options, words in [
        ({"cluster": "one"}, "one cluster"),
        ({"design": ols.Design("weight", psu="one")}, "only one PSU"),
        (
            {"design": ols.Design("weight", strata="psu", psu="psu", lonely_psu="remove")},
            "Every stratum",
        ),
        ({"design": ols.Design("weight", psu="psu", fpc="age")}, "one value for all"),
        ({"design": ols.Design("weight", psu="psu", fpc="two")}, "is 2 where 56 units"),
    ]:
        with pytest.raises(ols.DataError, match=words):
            ols.lm(FORMULA, survey.assign(one=1, two=2), **options)


@pytest.mark.parametrize(
    "options",
    [
        {"weights": "weight", "freq": "freq"},
        {"cluster": "psu", "cov": "classical"},
        {"design": DESIGN, "weights": "weight"},
        {"design": DESIGN, "cov": "HC1"},
        {"design": DESIGN, "cluster": "psu"},
    ],
)
def test_options_that_contradict(survey, options):
    with pytest.raises(ols.DataError, match="contradict"):
        ols.lm(FORMULA, survey, **options)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ols.Design("w", ssu="s"), "needs psu"),
        (lambda: ols.Design("w", lonely_psu="skip"), "one of"),
        (lambda: ols.Design("w", df=-1), "positive"),
        (lambda: ols.Design(np.ones(3)), "name of a column"),
        (lambda: ols.ReplicateDesign("w", "rep", "brr"), "list of column names"),
        (lambda: ols.ReplicateDesign("w", ["a", "b"], "fay"), "needs rho"),
        (lambda: ols.ReplicateDesign("w", ["a", "b"], "brr", rho=0.5), "no other method"),
        (lambda: ols.ReplicateDesign("w", ["a", "b"], "jkn"), "needs rscales"),
        (lambda: ols.ReplicateDesign("w", ["a", "b"], "jkn", rscales=[1]), "1 rscales"),
    ],
)
def test_bad_descriptions(make, words):
    with pytest.raises((ols.DataError, TypeError), match=words):
        make()


def test_a_fraction_serves_as_fpc(survey):
    fraction = survey.groupby("stratum")["psu"].transform("nunique") / survey["fpc"]
    design = ols.Design("weight", strata="stratum", psu="psu", fpc="fpc")
    assert_same_fit(
        ols.lm(FORMULA, survey.assign(fpc=fraction), design=design),
        ols.lm(FORMULA, survey, design=design),
    )


def test_design_degrees_of_freedom_and_the_adjusted_f(survey):
    fit = ols.lm(FORMULA, survey, design=DESIGN)
    b, V = fit.params[1:3], fit.cov_params()[1:3, 1:3]
    test = fit.wald_terms().row("gender")
    assert (fit.df_test, test["df_den"]) == (41, 40)
    assert test["f"] == pytest.approx(40 / (41 * 2) * b @ np.linalg.solve(V, b))
    assert ols.lm(FORMULA, survey, design=ols.Design("weight", df=9)).df_test == 9
    for words in ("Taylor linearization", "15 strata, 56 PSUs, 41 design df", "Population size"):
        assert words in fit.summary()


@pytest.mark.parametrize("cov", ["HC2", "HC3"])
def test_a_row_of_leverage_one(survey, cov):
    survey.loc[7, "gender"] = "unique"
    with pytest.warns(ols.FitWarning, match="leverage 1: row 7 "):
        fit = ols.lm(FORMULA, survey, cov=cov)
    assert np.isnan(fit.bse).tolist() == [name == "gender[unique]" for name in fit.names]
    assert_allclose(np.delete(fit.bse, 3), ols.lm(FORMULA, survey.drop(index=7), cov=cov).bse)
    assert np.isnan(fit.wald_terms()["f"]).tolist() == [True, False]
    assert np.isnan(
        fit.intervals({"gender": ["male", "unique"], "age": [3, 3]})["se_fit"]
    ).tolist() == [False, True]


@pytest.mark.parametrize("level", ["a base", "zeta"])
@pytest.mark.parametrize("options", [{"design": DESIGN}, {"cluster": "psu"}])
def test_a_level_confined_to_one_psu(survey, level, options):
    survey.loc[survey.index[survey["psu"] == 3][:5], "gender"] = level
    with pytest.warns(ols.FitWarning, match=rf"Confined to one .*gender\[{level}\]"):
        ols.lm(FORMULA, survey, **options)


def refitted(data, formula, weights):
    """By the normal equations, which accept negative weights."""
    model = smf.ols(formula, data)
    X, y = model.exog, model.endog
    solutions = [np.linalg.solve(X.T * w @ X, X.T * w @ y) for w in weights]
    return pd.DataFrame(solutions, columns=model.exog_names)


@pytest.mark.parametrize("most_sums", [1, 10_000, 1 << 23])
def test_replicates_with_negative_weights(rng, monkeypatch, most_sums, instruction_set):
    monkeypatch.setattr(replicates, "_MOST_SUMS", most_sums)
    data, formula = made_up_survey(20_000), "y ~ a * x + b + c"
    weights = {
        f"r{at}": data["w"].to_numpy() * rng.choice([-0.2, 1, 2.2], 20_000) for at in range(11)
    }
    fit = ols.lm(
        formula, data.assign(**weights), design=ols.ReplicateDesign("w", list(weights), "sdr")
    )
    refits = refitted(data, formula, [data["w"].to_numpy(), *weights.values()])
    expected = np.sqrt(4 * np.square(refits[1:] - refits.iloc[0]).mean())
    assert_allclose(fit.bse, in_our_order(expected, fit), rtol=1e-7)
    assert fit.df_test == 10


def test_a_replicate_that_loses_a_level_is_reported():
    formula, data, options = arguments("replicate_jk1")
    data.loc[data.index[data["psu"] == 3][:4], "gender"] = "rare"
    with pytest.warns(ols.FitWarning, match="In 1 replicate of 56.*'jk2'"):
        fit = ols.lm(formula, data, **options)
    assert np.isnan(fit.bse).tolist() == [name == "gender[rare]" for name in fit.names]
    assert fit.to_dict()["covariance"]["n_replicates"] == 56


def test_design_intervals_cover_and_classical_ones_do_not(rng):
    strata, per_stratum, size = 10, 300, 12
    psu = np.repeat(np.arange(strata * per_stratum), size)
    x = rng.standard_normal(psu[-1] + 1)[psu] + 0.5 * rng.standard_normal(len(psu))
    stratum = psu // per_stratum
    y = (
        x * (1 + 0.05 * stratum)
        + rng.standard_normal(psu[-1] + 1)[psu]
        + rng.standard_normal(len(psu))
    )
    truth = np.polyfit(x, y, 1)[::-1]
    drawn = 6 + np.arange(strata)
    design = ols.Design("w", strata="stratum", psu="psu", fpc="fpc")
    covered = []
    for _ in range(600):
        chosen = [
            h * per_stratum + rng.choice(per_stratum, m, replace=False) for h, m in enumerate(drawn)
        ]
        rows = np.isin(psu, np.concatenate(chosen))
        sample = {"y": y[rows], "x": x[rows], "psu": psu[rows], "stratum": stratum[rows]}
        sample |= {"w": per_stratum / drawn[stratum[rows]], "fpc": np.full(rows.sum(), per_stratum)}
        fits = (
            ols.lm("y ~ x", sample, design=design),
            ols.lm("y ~ x", sample, weights="w", cov="classical"),
        )
        covered.append(
            [(fit.conf_int()[:, 0] < truth) & (truth < fit.conf_int()[:, 1]) for fit in fits]
        )
    by_design, classical = np.mean(covered, axis=0)
    assert_allclose(by_design, 0.95, atol=0.025)
    assert (classical < 0.7).all()


def test_a_variance_that_is_only_rounding_gives_no_p_value(survey):
    survey.loc[7, "gender"] = "alone"
    with pytest.warns(ols.FitWarning, match="1 row has leverage 1: row 7"):
        fit = ols.lm("engagement ~ gender", survey, weights="weight")
    # The base level is that row, and every coefficient is a comparison with it.
    assert np.isnan(fit.pvalues).all()
    assert np.isnan(fit.adjusted_means("gender")["se"]).tolist() == [True, False, False, False]


def test_multipliers_are_not_taken_for_replicate_weights(survey):
    survey[REPLICATES] = survey[REPLICATES].div(survey["weight"], axis=0)
    with pytest.raises(ols.DataError, match="multipliers"):
        ols.lm(FORMULA, survey, design=ols.ReplicateDesign("weight", REPLICATES, "sdr"))
