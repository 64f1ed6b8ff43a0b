"""What a column means: long keys, declared orders, labelled codes and missing codes."""

import decimal
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import ols_native as ols
from oracles import assert_same_fit, made_up_survey, refused

DATA = made_up_survey(600)
Y = DATA["y"].to_numpy()
FIVE = {1: "never", 2: "rarely", 3: "sometimes", 4: "often", 5: "always"}


@pytest.fixture
def labelled(tmp_path):
    def save(name="s.sav", **columns):
        values = {key: np.resize(codes, 600).astype(float) for key, (codes, _) in columns.items()}
        labels = {key: titles for key, (_, titles) in columns.items() if titles}
        frame = pd.DataFrame({"y": Y, "x": DATA["x"], **values})
        pyreadstat.write_sav(frame, tmp_path / name, variable_value_labels=labels)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "held",
    [
        lambda codes: pl.Series(codes, dtype=pl.Int128),
        lambda codes: pd.array(codes, dtype="UInt64"),
        lambda codes: [code and decimal.Decimal(code) for code in codes],
        lambda codes: [code or np.nan for code in codes],
        lambda codes: np.ma.masked_equal([code or 0 for code in codes], 0),
    ],
)
def test_a_key_is_never_a_float(held):
    codes = [None] + [10**18 + row % 100 for row in range(1, 600)]
    column = held(codes)
    data = {
        "y": np.append(np.nan, Y[1:]),
        "g": pd.Series(column) if hasattr(column, "isna") else column,
    }
    assert ols.lm("y ~ 1", data, cluster="g").df_test == 99
    assert pickle.loads(pickle.dumps(ols.Dataset(data))).lm("y ~ C(g)").rank == 100


def test_a_code_never_matches_its_neighbour_in_single_precision():
    fit = ols.lm("y ~ C(g)", {"y": Y, "g": np.resize([1.0, 123456792.0], 600)})
    with refused("new_level"):
        fit.predict({"g": [123456789.0]})


def test_keys_that_arrive_rounded_are_refused():
    for codes in (1e18 + np.arange(600), np.float32(2**24) + np.arange(600, dtype="f4")):
        with refused("rounded_keys"):
            ols.lm("y ~ 1", {"y": Y, "g": codes}, cluster="g")


def test_a_number_with_several_spellings_is_ambiguous(saved, batching):
    path = saved("y,g\n" + "".join(f"{y},{'1' if at < 500 else '001'}\n" for at, y in enumerate(Y)))
    with refused("several_spellings") as error:
        ols.lm("y ~ 1", path, subset={"g": 1})
    assert [ols.lm("y ~ 1", path, subset={"g": s}).nobs for s in error["spellings"]] == [100, 500]
    assert ols.Dataset(path, design=ols.Design(None, psu="g")).fit("y").df_test == 1


def test_many_declared_levels_keep_their_order_across_chunks(batching):
    names = [f"n{99 - at}" for at in range(100)]
    data = pd.DataFrame({"y": Y, "g": pd.Categorical.from_codes(np.arange(600)[::-1] // 6, names)})
    lazy = pl.LazyFrame({"y": Y, "g": pl.Series(data["g"].tolist(), dtype=pl.Enum(names))})
    expected = ols.lm("y ~ g", data)
    assert_same_fit(ols.lm("y ~ g", dd.from_pandas(data, npartitions=7)), expected)
    assert_same_fit(ols.Dataset(lazy).lm("y ~ g"), expected)


def test_single_precision_in_a_file_is_aliased_as_such(tmp_path):
    data = DATA[["y", "x", "z"]].astype("f4")
    data.assign(total=data["x"] + data["z"]).to_stata(tmp_path / "s.dta")
    with pytest.warns(ols.FitWarning, match="Aliased"):
        assert ols.lm("y ~ x + z + total", tmp_path / "s.dta").aliased == ["total"]


def test_files_with_and_without_labels_share_their_levels(labelled):
    labelled("a.sav", g=([1, 2, 3], {1: "north", 2: "east"}))
    labelled("b.sav", g=([1, 2, 3], None))
    files = labelled("c.sav", g=([1, 2, 3], {3: "west"})).with_name("*.sav")
    fit = ols.lm("y ~ C(g)", files, cov="HC1")
    assert fit.adjusted_means("g")["level"].tolist() == ["north", "east", "west"]
    labelled("d.sav", g=([1, 2, 3], {1: "west"}))
    with refused("labels_differ"):
        ols.lm("y ~ C(g)", files)


@pytest.mark.parametrize(
    ("answers", "titles"),
    [
        ([1, 2, 3, 4, 5], FIVE | {77: "Refusal"}),
        ([1, 2, 3, 4, 5], FIVE | {7: "Weiß nicht", 8: "Keine Angabe"}),
        ([1, 2, 3, 4, 5], FIVE | {-1: "Ne sait pas"}),
        ([1, 2, 3, 4, 5], FIVE | {0: "NIU"}),
        (list(range(18, 96)), {99: "sin dato"}),
        (list(range(0, 9000, 100)), {-9: "ej svar", 999999: "utan"}),
    ],
)
def test_a_code_that_stands_apart_must_be_settled(labelled, answers, titles, batching):
    codes = np.resize([*answers, *(titles.keys() - set(answers))], 600)
    path = labelled(v=(codes, titles))
    for fit in (
        lambda **o: ols.lm("v ~ 1", path, **o),
        lambda **o: ols.Dataset(path).fit("v", **o),
    ):
        with refused("codes_for_no_answer") as error:
            fit()
        assert fit(na_values=error["advice"]).params[0] == pytest.approx(
            codes[np.isin(codes, answers)].mean()
        )
        assert fit(na_values=[]).params[0] == pytest.approx(codes.mean())


@pytest.mark.parametrize(
    ("codes", "titles"),
    [
        (range(11), {0: "none", 10: "complete"}),
        (range(-2, 3), {-2: "a", -1: "b", 0: "c", 1: "d", 2: "e"}),
        ([0, 25, 50, 100], {0: "a", 25: "b", 50: "c", 75: "d", 100: "e"}),
        ([*range(20, 70), 90], {90: "90 or older"}),
        ([0, 15, 30, 50, 70, 85, 100], {0: "cold", 50: "neutral", 100: "warm"}),
        ([1, 2, 3, 4, 5, 7], {1: "disagree", 7: "agree"}),
        ([0, 10, 20, 25, 45], {0: "none"}),
        ([5, 15, 25, 75, 150], {5: "0-10", 15: "10-20", 25: "20-30", 75: "50-100", 150: "100+"}),
    ],
)
def test_the_ends_of_a_scale_are_answers(labelled, codes, titles):
    fit = ols.lm("v ~ x", labelled(v=(codes, titles)))
    assert fit.to_dict()["codings"]["v"].items() <= {(str(c), t) for c, t in titles.items()}
    assert "Coding of v" in pickle.loads(pickle.dumps(fit)).summary()


def test_a_non_answer_is_no_weight_range_or_predictor(labelled):
    path = labelled(v=([*FIVE, 9], FIVE | {9: "Refused"}))
    fit = ols.lm("y ~ I(v)", labelled("clean.sav", v=([*FIVE], FIVE)))
    for ask in (
        lambda: ols.lm("y ~ 1", path, weights="v"),
        lambda: ols.lm("y ~ 1", path, subset={"v": {"min": 4}}),
        lambda: fit.predict(path),
    ):
        with refused("codes_for_no_answer"):
            ask()
    assert ols.lm("y ~ 1", path, subset={"v": {"min": 4, "max": 5}}).nobs == 200


def test_long_codes_in_a_comparison():
    fit = ols.lm("I(g == 1000000000000000001) ~ 1", {"g": 10**18 + np.arange(600) % 40})
    assert fit.params[0] == pytest.approx(1 / 40)


def test_truth_that_is_spelt_in_two_ways(saved):
    saved("y,g\n1,True\n2,False\n4,True\n", "a.csv")
    with refused("two_kinds_of_truth"):
        ols.lm("y ~ g", saved("y,g\n1,1\n3,0\n5,1\n", "b.csv").with_name("*.csv"))


def test_only_what_is_named_is_settled(labelled):
    path = labelled(
        a=([*FIVE, 77], FIVE | {77: "Refusal"}), b=([*FIVE, 88, 3], FIVE | {88: "Autre"})
    )
    with refused("codes_for_no_answer") as error:
        ols.lm("a ~ I(b)", ols.scan(path, na_values=["Refusal"]))
    assert ols.lm("a ~ I(b)", path, na_values=error["advice"]).dropped == {"a": 100, "b": 85}
    assert ols.lm("a ~ I(b)", ols.scan(path, na_values={"A": [77], "b": []})).dropped == {"a": 100}


def test_a_response_of_two_labels_needs_a_choice(labelled):
    path = labelled(v=([1, 1, 2, 9], {1: "Yes", 2: "No", 9: "Refused"}))
    with refused("two_labels") as error:
        ols.lm("v ~ 1", path, na_values=[9])
    assert 'I(v == "Yes")' in error["text"]
    assert ols.lm(f"I({error['test']}) ~ 1", path, na_values=[9]).params[0] == pytest.approx(2 / 3)
    assert ols.lm("I(v) ~ 1", path, na_values=[9]).params[0] == pytest.approx(4 / 3)
    with refused("codes_for_no_answer"):
        ols.lm('I(v == "Yes") ~ 1', path)


def test_a_label_of_a_text_code_can_be_missing(tmp_path):
    data = pd.DataFrame({"y": Y, "g": np.resize(["a", "b", "z"], 600)})
    pyreadstat.write_sav(
        data, path := tmp_path / "s.sav", variable_value_labels={"g": {"z": "Refused"}}
    )
    assert ols.lm("y ~ g", ols.scan(path, na_values=["Refused"])).nobs == 400


def test_no_option_is_accepted_and_ignored(tmp_path):
    DATA.to_parquet(path := tmp_path / "s.parquet")
    for data in (DATA, path):
        with pytest.raises(ols.DataError, match="no column 'yy'"):
            ols.lm("y ~ x", data, na_values={"yy": [9]})
        with refused("impossible_code"):
            ols.lm("y ~ x", data, na_values={"y": ["Refused"]})
    for option in (
        {"sep": ";"},
        {"decimal": ","},
        {"sheet": 0},
        {"skip_rows": 1},
        {"encoding": "cp1252"},
    ):
        with refused("option_unused"):
            ols.lm("y ~ x", ols.scan(path, **option))


def test_comparisons_in_a_formula():
    data = DATA.assign(a=DATA["a"].mask(DATA.index < 9), x=DATA["x"].mask(DATA.index > 590))
    fit = ols.lm("y ~ I(x >= 40) + I(a != 'p'):z", data)
    plain = data.dropna().assign(
        old=lambda d: 1.0 * (d["x"] >= 40), other=lambda d: d["z"] * (d["a"] != "p")
    )
    assert_allclose(fit.params, ols.lm("y ~ old + other", plain).params)
    assert fit.dropped == {"x": 9, "a": 9}


@pytest.mark.parametrize("index", [pa.int8(), pa.uint8(), pa.uint64()])
def test_arrow_dictionaries_of_every_kind(index):
    parts = [
        pa.DictionaryArray.from_arrays(
            pa.array(np.arange(300) % 100, index), [*map("n{}".format, names), None]
        )
        for names in (range(99), range(99, 198))
    ]
    fit = ols.lm("y ~ g", pa.table({"y": Y, "g": pa.chunked_array(parts)}))
    assert (fit.rank, fit.n_dropped) == (198, 6)


def test_unusual_containers():
    X = DATA[["x", "z"]].to_numpy()
    assert_same_fit(ols.fit(scipy.sparse.dok_array(X), Y), ols.fit(X, Y))
    clusters = DATA[["psu", "c"]].set_axis([0, 1], axis=1)
    assert_same_fit(
        ols.fit(X, Y, cluster=clusters), ols.fit(X, Y, cluster=[DATA["psu"], DATA["c"]])
    )
