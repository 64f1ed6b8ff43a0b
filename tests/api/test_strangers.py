"""A Dataset is safe by default for requests from anybody."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ols_native as ols
from oracles import made_up_survey, refused

DATA = made_up_survey(800)


def with_rare(level, count, **more):
    data = DATA.assign(flag=0, **more)
    data.loc[: count - 1, ["a", "flag"]] = level, 1
    return data


def estimates(result):
    levels = [level for factor in result["factors"] for level in factor["levels"]]
    return (
        [row["estimate"] for row in result["coefficients"] + levels]
        + [row["f"] for row in result["wald_terms"]]
        + [result["r2"]]
    )


@pytest.mark.filterwarnings("ignore:Aliased")
@pytest.mark.parametrize(
    "formula",
    [
        "a + b + x",
        "0 + a",
        "a * b",
        "b + a:b",
        "flag + b",
        "I(1 - flag) + x",
        "I(flag + 1)",
        "b:flag",
        "b * flag",
        "scale(flag) + b",
        "x + flag:z",
    ],
)
@pytest.mark.parametrize("level", ["first", "z"])
def test_nothing_shown_moves_with_one_persons_answer(formula, level):
    data = with_rare(level, 1)
    other = data.assign(y=data["y"] + 50 * data["flag"])
    first, second = (ols.Dataset(each).lm(f"y ~ {formula}").to_dict() for each in (data, other))
    assert_allclose(*(np.array(estimates(each), float) for each in (first, second)), rtol=1e-8)
    assert first["withheld"]["min_n"] == 5
    assert first["version"] == 1


def test_the_rest_is_kept():
    data = with_rare("z", 4)
    whole, fit = ols.lm("y ~ a + x", data).to_dict(), ols.Dataset(data).fit("y", ["a", "x"])
    for shown in (fit.to_dict(), pickle.loads(pickle.dumps(fit)).to_dict()):
        assert whole.keys() <= shown.keys()
        for ours, theirs in zip(shown["coefficients"], whole["coefficients"], strict=True):
            is_rare = ours["name"] == "a[z]"
            assert (ours["estimate"], ours.get("withheld", False)) == (
                None if is_rare else theirs["estimate"],
                is_rare,
            )
        assert shown["factors"][0]["levels"][:3] == whole["factors"][0]["levels"][:3]
    assert ols.Dataset(data, min_n=4).fit("y", ["a", "x"]).to_dict() == whole


def test_a_calculated_response_and_its_constants_are_withheld():
    survey = ols.Dataset(with_rare("z", 2))
    fit = pickle.loads(pickle.dumps(survey.lm("I(y * flag) ~ 1")))
    assert fit.to_dict()["coefficients"][0]["estimate"] is None
    assert survey.lm("center(y) ~ a").to_dict()["constants"] == {"center(y)": {"mean": None}}


@pytest.mark.filterwarnings("ignore:Only one level")
def test_the_levels_of_a_tiny_subset_are_its_answers():
    result = ols.Dataset(with_rare("secret", 3)).fit("y", ["a"], subset={"flag": 1}).to_dict()
    assert "secret" not in json.dumps(result)


def test_numbers_beyond_float64_in_a_request():
    assert ols.Dataset(DATA).fit("y", na_values=[10**400]).nobs == 800
    with refused("too_few_rows"):
        ols.Dataset(DATA).fit("y", subset={"x": 10**400})
    with pytest.raises(TypeError):
        ols.Dataset(DATA).fit("y", subset={"x": {"min": 10**400}})


def test_a_subset_of_few_respondents_shows_nothing():
    data = with_rare("z", 3)
    result = ols.Dataset(data).fit("y", subset={"a": "z"}).to_dict()
    assert (result["coefficients"][0]["estimate"], result["rss"]) == (None, None)
    assert f"{data['y'][:3].mean():.4f}"[:-1] not in json.dumps(result)


@pytest.mark.parametrize(
    "request_",
    [
        {"response": "a"},
        {"response": "y", "subset": {"a": "secre"}},
        {"response": "y", "columns": ["a"], "reference": {"a": "secre"}},
        {"response": "y", "columns": ["amount"]},
        {"response": "y", "weights": "a"},
    ],
)
def test_messages_quote_no_rare_value(request_):
    data = with_rare("secret", 1, amount=["secret", *map(str, range(799))])
    with pytest.raises(ols.OlsError) as caught:
        ols.Dataset(data).fit(**request_)
    assert "secret" not in str(caught.value) + repr(caught.value.message.fields)


def test_requests_name_only_the_listed_columns():
    survey = ols.Dataset(
        DATA, design=ols.Design("w", strata="stratum", psu="psu"), columns=["y", "a"]
    )
    assert survey.columns == survey.describe()["column"].tolist() == ["y", "a"]
    assert survey.lm("y ~ .").rank == 3
    for request in (
        {"response": "w"},
        {"columns": ["psu"]},
        {"subset": {"stratum": 1}},
        {"design": None, "cluster": "psu"},
        {"design": ols.Design("w")},
    ):
        with refused("no_column"):
            survey.fit(**{"response": "y", **request})


@pytest.mark.parametrize("cov", ["classical", "HC1"])
def test_a_large_factor_needs_a_higher_limit(cov, rng):
    data = {"y": rng.normal(size=9000), "x": rng.normal(size=9000), "g": np.arange(9000) % 1200}
    with refused("too_many_levels"):
        ols.Dataset(data, categorical=["g"]).fit("y", ["g"])
    fit = ols.Dataset(data, categorical=["g"], max_coefficients=2000).fit("y", ["x", "g"], cov=cov)
    result = fit.to_dict()
    assert result["wald_terms"][1]["f"] == pytest.approx(fit.anova(2)["f"][1], rel=1e-10)
    expected = fit.intervals({"x": [data["x"].mean()] * 3, "g": [0, 1, 2]})
    shown = result["factors"][0]["levels"][:3]
    assert_allclose(
        [[row["estimate"], row["se"]] for row in shown], np.c_[expected["fit"], expected["se_fit"]]
    )
