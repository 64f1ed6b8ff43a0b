"""Cells and labels that are easily taken for something else."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from numpy.testing import assert_allclose

import ols_native as ols
from ols_native import _core
from oracles import assert_same_fit


@pytest.fixture
def y(rng):
    return rng.standard_normal(60)


def test_files_that_number_their_labels_differently(tmp_path, y):
    data = pd.DataFrame({"y": y, "g": ["1", "2", "3"] * 20})
    for name, order in (("w1.dta", "123"), ("w2.dta", "321")):
        data.assign(g=pd.Categorical(data["g"], list(order))).to_stata(tmp_path / name)
    both = ols.lm("y ~ C(g)", pd.concat([data, data]), cov="HC1")
    assert_same_fit(ols.lm("y ~ C(g)", tmp_path / "w?.dta", cov="HC1"), both)
    assert_same_fit(ols.Dataset(tmp_path / "w?.dta").lm("y ~ C(g)", cov="HC1"), both)
    for fit in (both, ols.lm("y ~ g", tmp_path / "w1.dta")):
        assert_allclose(fit.predict(tmp_path / "w2.dta"), both.predict(data))


def test_codes_labelled_as_no_answer_are_not_numbers(tmp_path, y):
    data = pd.DataFrame(
        {"y": y, "school": [8, 12, 16, 98] * 15, "age": [98, 40, 30] * 20}, dtype=float
    )
    pyreadstat.write_sav(
        data, path := tmp_path / "s.sav", variable_value_labels={"school": {98: "Don't know"}}
    )
    with pytest.raises(ols.DataError, match=r"na_values=\[\"Don't know\"\]"):
        ols.lm("y ~ school + age", path)
    assert ols.lm("y ~ school + age", ols.scan(path, na_values=["Don't know"])).dropped == {
        "school": 15
    }
    assert ols.lm("y ~ school + age", ols.scan(path, na_values=[])).nobs == 60


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1.1", "1.10", "1.2"], ["1.1", "1.10", "1.2"]),
        (["10", "09", "9"], ["09", "9", "10"]),
        (["10.0", "9", "NA"], ["9", "10"]),
        (["None", "1", "2"], ["1", "2", "None"]),
        (["male", "ｍａｌｅ", "x"], ["male", "x"]),
    ],
)
def test_codes_keep_their_spelling(tmp_path, y, cells, labels):
    pd.DataFrame({"y": y, "g": cells * 20}).to_csv(path := tmp_path / "s.csv")
    assert ols.lm("y ~ 0 + C(g)", path).names == [f"C(g)[{label}]" for label in labels]
    assert ols.lm("y ~ 1", path, cluster="g", subset={"g": labels}).df_test == len(labels) - 1


def test_a_cluster_column_can_also_be_a_number(tmp_path, y):
    data = pd.DataFrame({"y": y, "year": np.arange(60) % 10 + 2000})
    data.to_csv(path := tmp_path / "s.csv")
    assert_same_fit(
        ols.lm("y ~ year", path, cluster="year"), ols.lm("y ~ year", data, cluster="year")
    )


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_total_row_is_no_respondent(tmp_path, y, suffix):
    data = pd.DataFrame({"y": y, "x": y**2})
    data.loc["Total"] = data.sum()
    (data.to_csv if suffix == "csv" else data.to_excel)(path := tmp_path / f"s.{suffix}")
    with pytest.raises(ols.DataError, match=r"Row 62 .*'Total'"):
        ols.lm("y ~ x", path)


def test_a_file_edited_between_the_two_passes_of_a_fit(tmp_path, monkeypatch):
    path, solve = tmp_path / "data.csv", _core.solve
    path.write_text("y,x\n1,1\n3,2\n2,3\n5,4\n")

    def edit_and_solve(*arguments):
        path.write_text("y,x\n1,1\n3,2\n2,3\n50,4\n")
        return solve(*arguments)

    monkeypatch.setattr(_core, "solve", edit_and_solve)
    with pytest.raises(ols.DataError, match="has changed since it was first read"):
        ols.lm("y ~ x", path, cov="HC1")


@pytest.mark.parametrize("cells", [["NaN", 7], ["NaN", "n/a"]])
def test_nan_typed_into_a_sheet_is_missing(tmp_path, cells):
    with xlsxwriter.Workbook(tmp_path / "s.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["y", 1, 3, 2, 5, 4, 6])
        sheet.write_column(0, 1, ["x", 1, 2, 3, 4, *cells])
    missing = sum(isinstance(cell, str) for cell in cells)
    assert ols.lm("y ~ x", tmp_path / "s.xlsx").dropped == {"x": missing}


@pytest.mark.parametrize("label", ["x^2", "x\x01", "xڀ"])
def test_a_first_row_that_starts_like_compressed_data(tmp_path, label):
    (path := tmp_path / "s.csv").write_text(f"g,y\n{label},1\na,4\n{label},3\na,6\n", "utf-8")
    assert ols.lm("y ~ g", path).params == pytest.approx([5, -3])
