"""ols.lm on every kind of table, its levels, its missing values and its predictions."""

import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ols_native as ols
from oracles import assert_same_fit, made_up_survey

FORMULA = "engagement ~ gender * age + ethnicity + older"
TEXT = ["gender", "ethnicity"]


@pytest.fixture
def frame(survey):
    older = (survey["age"] > 50).astype("boolean").mask(survey["id"] % 37 == 0)
    age = survey["age"].astype("Int8").mask(survey["id"] % 41 == 0)
    return survey[["engagement", *TEXT]].assign(age=age, older=older)


def _chunked_dictionaries(frame):
    parts = [pa.Table.from_pandas(frame[start : start + 7]) for start in range(0, len(frame), 7)]
    whole = pa.concat_tables(parts)
    columns = {
        n: pa.chunked_array([part[n].combine_chunks().dictionary_encode() for part in parts])
        for n in TEXT
    }
    return pa.table({**{name: whole[name] for name in frame}, **columns})


def _polars_enums(frame):
    enums = {name: pl.Enum(sorted(frame[name].dropna().unique())) for name in TEXT}
    return pl.from_pandas(frame).cast(enums)


TABLES = {
    "objects": lambda f: f.astype(object),
    "python strings": lambda f: f.astype(dict.fromkeys(TEXT, "string[python]")),
    "categoricals": lambda f: f.astype(dict.fromkeys(TEXT, "category")),
    "arrow dtypes": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "polars slice": lambda f: pl.from_pandas(pd.concat([f[:3], f]))[3:],
    "polars enums": _polars_enums,
    "polars categoricals": lambda f: pl.from_pandas(f).cast(dict.fromkeys(TEXT, pl.Categorical)),
    "polars lazy": lambda f: pl.from_pandas(f).lazy(),
    "arrow": pa.Table.from_pandas,
    "arrow slice": lambda f: pa.table(pd.concat([f[:3], f])).combine_chunks().to_batches()[0][3:],
    "arrow dictionaries": _chunked_dictionaries,
    "lists": lambda f: pl.from_pandas(f).to_dict(as_series=False),
    "series": dict,
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table(frame, kind):
    complete = frame.dropna().astype({"age": float, "older": bool})
    expected = smf.ols(FORMULA, complete).fit()
    fit = ols.lm(FORMULA, TABLES[kind](frame))
    order = [name.replace("[", "[T.") for name in fit.names]
    assert_allclose(fit.params, expected.params[order], rtol=1e-9)
    assert_allclose(fit.resid, expected.resid, atol=1e-9)
    assert fit.dropped == frame.isna().sum().to_dict()
    assert fit.n_dropped == len(frame) - len(complete)


@settings(max_examples=40)
@given(
    levels=st.lists(st.sampled_from([2, 3, 7, 40, 150]), min_size=1, max_size=6),
    numbers=st.integers(0, 9),
    n=st.sampled_from([4000, 70_000]),
    weighted=st.booleans(),
)
def test_category_kernels_match_dummy_columns(instruction_set, levels, numbers, n, weighted):
    rng = np.random.default_rng(n + len(levels))
    data = pd.DataFrame(
        {f"f{at}": pd.Categorical(rng.integers(0, count, n)) for at, count in enumerate(levels)}
    )
    data = data.assign(**{f"x{at}": rng.normal(at, 1, n) for at in range(numbers)})
    X = pd.get_dummies(data, drop_first=True, dtype=np.int8).rename(
        columns=lambda c: c.replace("_", "[") + "]" * ("_" in c)
    )
    y, w = rng.standard_normal(n), rng.uniform(0, 3, n)
    fit = ols.lm("y ~ . - w", data.assign(y=y, w=w), weights="w" if weighted else None)
    assert_same_fit(fit, ols.fit(X[fit.names[1:]], y, weights=w if weighted else None))


def test_many_binary_factors_fully_crossed(rng):
    data = pd.DataFrame(rng.random((9000, 7)) < 0.5, columns=list("abcdefg")).assign(
        y=rng.standard_normal(9000)
    )
    fit = ols.lm("y ~ a * b * c * d * e * f * g", data, cov="HC2")
    assert_allclose(
        fit.fittedvalues, data.groupby(list("abcdefg"))["y"].transform("mean"), atol=1e-10
    )
    cell = data.loc[~data[list("abcdefg")].any(axis=1), "y"]
    assert fit.bse[0] == pytest.approx(cell.sem())


def test_a_large_factor_nested_in_an_earlier_one():
    data = made_up_survey(5000).assign(half=lambda d: d["c"] < "c20")
    with pytest.warns(ols.FitWarning, match=r"'c\[c39\]'"):
        fit = ols.lm("y ~ half + c + x", data)
    assert fit.bse[-1] == pytest.approx(ols.lm("y ~ c + x", data).bse[-1])


def test_the_base_level(survey):
    def base(data, **options):
        return ols.lm("engagement ~ gender", data, **options).to_dict()["factors"][0]["base"]

    order = ["other", "nonbinary", "male", "female"]
    declared = survey.assign(gender=pd.Categorical(survey["gender"], order))
    assert base(survey[::-1]) == "female"
    assert (
        base(declared)
        == base(pa.Table.from_pandas(declared.assign(gender=declared["gender"].cat.as_ordered())))
        == "nonbinary"
    )
    assert base(survey, reference={"gender": "male"}) == "male"
    assert (
        base(survey.assign(engagement=survey["engagement"].mask(survey["gender"] == "female")))
        == "male"
    )
    with pytest.raises(ols.DataError, match="reference asks for 'other', but no row"):
        base(declared, reference={"gender": "other"})
    with pytest.raises(ols.DataError, match="Did you mean 'gender'"):
        base(survey, reference={"gendr": "male"})


def test_numeric_codes_sort_as_numbers(rng):
    data = {"y": rng.standard_normal(90), "g": np.tile([10.0, 9.0, np.nan, -0.0, 0.0], 18)}
    assert ols.lm("y ~ C(g)", data).names == ["Intercept", "C(g)[9]", "C(g)[10]"]
    assert ols.lm("y ~ C(g)", data, reference={"g": 9}).names == [
        "Intercept",
        "C(g)[0]",
        "C(g)[10]",
    ]


def test_subsets(survey):
    formula, mask = (
        "engagement ~ gender + age",
        survey["region"].isin(["east", "west"]) & (survey["freq"] == 2),
    )
    expected = ols.lm(formula, survey[mask])
    for subset in (mask, mask.tolist(), {"region": ["east", "west"], "freq": 2}):
        fit = ols.lm(formula, survey, subset=subset)
        assert_same_fit(fit, expected)
        assert fit.dropped == expected.dropped
    for subset, error, words in [
        ({"region": ["east", "wset"]}, ols.DataError, "Did you mean 'west'"),
        ({"age": "old"}, ols.DataError, "holds numbers"),
        ({"age": 3}, ols.DataError, "600 rows outside the subset"),
        (mask[::-1], ols.DataError, "indexes"),
        (np.ones(601, bool), ols.DataError, "601 values"),
        (np.arange(600), TypeError, "boolean mask"),
    ]:
        with pytest.raises(error, match=words):
            ols.lm(formula, survey, subset=subset)


def test_a_misspelt_column(survey):
    with pytest.raises(ols.DataError, match=r"no column 'ethnicty'\. Did you mean 'ethnicity'"):
        ols.lm("engagement ~ ethnicty", survey)


def test_numbers_in_other_clothes(survey):
    expected = ols.lm("engagement ~ age", survey).params
    for age in (survey["age"].astype(object), survey["age"].map(decimal.Decimal)):
        assert_allclose(ols.lm("engagement ~ age", survey.assign(age=age)).params, expected)
    as_text = survey.astype({"age": str})
    assert_allclose(ols.lm("engagement ~ I(age)", as_text).params, expected)
    dates = pd.to_datetime(survey["age"], unit="D")
    for age, words in [
        (as_text["age"], r"numbers as text.*C\(\)"),
        (as_text["age"].mask(survey["id"] == 4, "about 30"), "'about 30'"),
        (as_text["age"] + "%", "looks numeric"),
        (dates, "days since"),
        (dates.dt.date, "days since"),
        (dates.astype(str), "holds dates"),
    ]:
        with pytest.raises(ols.DataError, match=words):
            ols.lm("engagement ~ age", survey.assign(age=age))


def test_one_level_and_empty_cells_are_named(survey):
    with pytest.warns(ols.FitWarning, match="one level has rows in 'region'"):
        fit = ols.lm("engagement ~ region + age", survey, subset={"region": "east"})
    assert fit.names == ["Intercept", "age"]
    assert "region[east]" in fit.summary()
    assert fit.anova(3)["df"][0] == fit.gvif()["df"][0] == 0
    gap = survey[(survey["gender"] != "female") | (survey["region"] != "east")]
    with pytest.warns(ols.FitWarning, match=r"No row falls in 'gender\[female\]:region\[east\]'"):
        fit = ols.lm("engagement ~ gender * region", gap)
    with pytest.raises(ols.DataError, match=r"gender\[female\]:region\[east\].*row 1 "):
        fit.predict({"gender": ["male", "female"], "region": ["east", "east"]})
    assert np.isnan(fit.adjusted_means("gender")["estimate"]).tolist() == [True, False, False]


def test_a_logarithm_of_zero_is_an_error_with_a_count(survey):
    survey.loc[:2, "income"] = [0, -5, 0]
    with pytest.raises(ols.DataError, match=r"'log\(income\)' has no finite value in 3 rows"):
        ols.lm("engagement ~ log(income)", survey)
    assert ols.lm("engagement ~ log(income)", survey, subset=survey["income"] > 0).nobs > 500


def test_predict_matches_by_name_and_keeps_the_fits_transforms(survey):
    complete = survey.dropna()
    fit = ols.lm("engagement ~ gender * scale(age) + C(freq) + log(income)", complete)
    new = complete.iloc[:9, ::-1].drop(columns="engagement")
    new["gender"] = pd.Categorical(new["gender"], ["unused", "nonbinary", "male", "female"])
    assert_allclose(fit.predict(new), fit.fittedvalues[:9])
    assert_allclose(fit.predict(new.iloc[3].to_dict()), fit.fittedvalues[3])
    assert np.isnan(fit.predict(new.assign(age=np.nan))).all()
    with pytest.raises(ols.DataError, match=r"row 0.*'mael'.*Did you mean 'male'"):
        fit.predict(new.assign(gender="mael"))
    with pytest.raises(ols.DataError, match="no column 'income'"):
        fit.predict(new.drop(columns="income"))


def test_predict_refuses_rows_that_break_an_alias(survey):
    with pytest.warns(ols.FitWarning, match="age_months"):
        fit = ols.lm("engagement ~ age + age_months", survey)
    assert fit.predict({"age": 30, "age_months": 360}) == pytest.approx(fit.params[:2] @ [1, 30])
    with pytest.raises(ols.DataError, match="break the dependency"):
        fit.predict({"age": 30, "age_months": 400})


def test_editing_a_frame_after_the_fit_leaves_the_residuals_right(survey):
    fit, expected = (
        ols.lm("engagement ~ age", survey),
        ols.lm("engagement ~ age", survey.copy()).resid,
    )
    survey.loc[:, "age"] = 0
    assert_allclose(fit.resid, expected)


def test_predict_refuses_another_value_of_a_constant(survey):
    with pytest.warns(ols.FitWarning, match="Aliased"):
        fit = ols.lm("engagement ~ age + wave", survey.assign(wave=202401))
    with pytest.raises(ols.DataError, match="break the dependency"):
        fit.predict({"age": 30, "wave": 202402})


def test_new_rows_as_people_write_them(survey):
    fit = ols.lm("engagement ~ gender + age", survey)
    assert_allclose(fit.predict(survey.iloc[1]), fit.fittedvalues[1])
    records = [{"gender": "male", "age": age} for age in (20, 30)]
    assert_allclose(fit.predict(records), fit.predict({"gender": "male", "age": [20, 30]}))


def test_a_subset_of_a_float32_column(rng):
    data = {"y": rng.standard_normal(9), "dose": np.tile(np.float32([0.1, 0.2, 0.3]), 3)}
    assert ols.lm("y ~ 1", data, subset={"dose": 0.1}).nobs == 3
