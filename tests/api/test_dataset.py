from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import ols_native as ols
from oracles import assert_same_fit
from reference import DATA

REQUESTS = [["gender"], ["ethnicity", "age"], ["income", "education", "region", "gender"], []]


@pytest.mark.parametrize("design", [None, ols.Design("weight", strata="stratum", psu="psu")])
@pytest.mark.parametrize("from_file", [False, True])
def test_it_gives_what_lm_gives(survey, design, from_file):
    dataset = ols.Dataset(DATA / "survey.csv" if from_file else survey, design=design)
    for columns in REQUESTS:
        for subset in (None, {"freq": [1, 2]}):
            expected = ols.lm(
                f"knowledge ~ {' + '.join(['1', *columns])}", survey, design=design, subset=subset
            )
            fit = dataset.fit("knowledge", columns, subset=subset)
            assert_same_fit(fit, expected, rtol=1e-13)
            assert fit.dropped == expected.dropped
    assert_same_fit(
        dataset.lm("engagement ~ gender * age", design=None),
        ols.lm("engagement ~ gender * age", survey),
    )


def test_a_picker(survey):
    dataset = ols.Dataset(survey.assign(when=pd.Timestamp("2020-01-01")), categorical=["freq"])
    assert (dataset.columns, len(dataset)) == (list(survey), 600)
    assert dataset.levels("gender") == ["female", "male", "nonbinary"]
    assert dataset.levels("freq") == [str(value) for value in sorted(set(survey["freq"]))]
    assert dataset.describe().row("gender")["missing"] == 6
    assert dataset.describe().row("when")["kind"] == "unusable"
    assert "freq[2]" in dataset.fit("engagement", ["freq"]).names
    assert ols.Dataset(survey, columns=["age", "gender"]).columns == ["age", "gender"]
    with pytest.raises(ols.DataError, match="categorical="):
        dataset.levels("age")
    with pytest.raises(ols.DataError, match="days since"):
        dataset.fit("engagement", ["when"])


@pytest.mark.parametrize(
    "name",
    ["age + gender", "I(age^2)", "__import__('os')", "", "\x1b[2J", "x" * 10**6],
    ids=lambda name: name[:9],
)
def test_names_are_never_parsed(survey, name):
    with pytest.raises(ols.DataError, match="no column") as caught:
        ols.Dataset(survey).fit("engagement", [name])
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) < 400


def test_wrong_kinds_of_request(survey):
    dataset = ols.Dataset(survey)
    with pytest.raises(TypeError, match="name of a column"):
        dataset.fit("engagement", [{"a": 1}])
    with pytest.raises(TypeError, match="no option 'wieghts'"):
        dataset.fit("engagement", ["age"], wieghts="weight")
    with pytest.raises(ols.DataError, match="must hold numbers"):
        dataset.fit("gender", ["age"])


def test_later_changes_to_the_source_do_not_matter(survey):
    arrays = {name: survey[name].to_numpy(copy=True) for name in ("engagement", "age", "region")}
    dataset = ols.Dataset(arrays)
    before = dataset.fit("engagement", ["age", "region"])
    arrays["engagement"][:], arrays["age"][:], arrays["region"][:] = 0, 0, "x"
    after = dataset.fit("engagement", ["age", "region"])
    assert_array_equal(after.params, before.params)
    assert_array_equal(after.resid, before.resid)


def test_many_threads(survey):
    dataset = ols.Dataset(survey, design=ols.Design("weight", strata="stratum", psu="psu"))

    def answer(columns):
        return dataset.fit("engagement", columns).to_dict()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(answer, REQUESTS * 25)) == list(map(answer, REQUESTS)) * 25
