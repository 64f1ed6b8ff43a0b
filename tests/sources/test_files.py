"""Files as people save them give the clean file's answer, or a message that names the cause."""

import csv
import gzip
import io
import os

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ols_native as ols
from ols_native.sources.files import delimited, header
from oracles import assert_same_fit
from reference import CASES, NEW_ROWS, arguments, expected_warnings

FORMULA = "engagement ~ gender + income + age"


@pytest.fixture
def table(survey):
    return survey[["id", "engagement", "gender", "income", "age"]]


@pytest.mark.parametrize("name", [name for name in CASES if name != "survey_lonely_fail"])
def test_every_model_and_design_from_a_file(name, saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 9000)
    formula, data, options = arguments(name)
    shuffled = data.sample(frac=1, random_state=1)
    with expected_warnings(name):
        fit = ols.lm(formula, saved(shuffled.to_csv(index=False)), **options)
    with expected_warnings(name):
        expected = ols.lm(formula, data, **options)
    assert_same_fit(fit, expected)
    assert fit.dropped == expected.dropped


def _grouped(table, thousands):
    return table.assign(
        income=table["income"].map(
            lambda v: f"{v:,.0f}".replace(",", thousands), na_action="ignore"
        )
    )


def _text(table, **options):
    return table.to_csv(index=False, **options)


SAVED = {
    "semicolons": lambda t: _text(t, sep=";"),
    "tabs": lambda t: _text(t, sep="\t"),
    "bars": lambda t: _text(t, sep="|"),
    "decimal commas": lambda t: _text(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: _text(t, decimal=","),
    "grouped thousands": lambda t: _text(_grouped(t, ",")),
    "grouped by dots": lambda t: _text(_grouped(t, "."), sep=";", decimal=","),
    "grouped by spaces": lambda t: _text(_grouped(t, "\u00a0"), sep=";", decimal=","),
    "byte-order mark": lambda t: "\ufeff" + _text(t.iloc[:, 1:]),
    "crlf": lambda t: _text(t, lineterminator="\r\n"),
    "cr": lambda t: _text(t, lineterminator="\r"),
    "no last newline": lambda t: _text(t).rstrip(),
    "empty rows": lambda t: "\n\n" + _text(t).replace("\n1", "\n\n,,,,\n  \n1") + "\n\n",
    "title": lambda t: "Community survey, 2026\nengagement by age,,,,\n\n" + _text(t),
    "separator hint": lambda t: "sep=;\n" + _text(t, sep=";"),
    "names": lambda t: _text(t.rename(columns=lambda name: f" {name.upper()} ")),
    "spaces": lambda t: _text(t).replace(",", " , "),
    "all quoted": lambda t: _text(t, quoting=csv.QUOTE_ALL),
    "index": lambda t: t.to_csv(),
    "trailing separators": lambda t: _text(t).replace("\n", ",\n").replace("age,\n", "age\n"),
    "free text": lambda t: _text(t.assign(id='so, "yes"\nand no')),
    "inch marks": lambda t: _text(t.assign(id="5'11#")).replace("#", '"'),
    "missing markers": lambda t: _text(
        t.assign(
            income=t["income"]
            .astype(object)
            .fillna(t["id"].mod(4).map(dict(enumerate(["NA", "n/a", ".", "#N/A"]))))
        )
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_as_people_save_them(form, table, saved, batching):
    path, expected = saved(SAVED[form](table)), ols.lm(FORMULA, table)
    fit = ols.lm(FORMULA, path)
    assert_same_fit(fit, expected)
    assert fit.dropped == expected.dropped
    assert_allclose(fit.resid, expected.resid, atol=1e-10)
    assert len(ols.Dataset(path)) == 600


def test_other_formats(table, tmp_path, batching):
    expected = ols.lm(FORMULA, table)
    table.to_parquet(tmp_path / "s.parquet")
    table.to_csv(tmp_path / "s.tsv.gz", sep="\t")
    table.to_excel(tmp_path / "s.xlsx", startrow=3, startcol=1, engine="xlsxwriter")
    text = table.fillna({"gender": ""}).astype({"gender": object})
    pyreadstat.write_sav(text, tmp_path / "s.sav")
    pyreadstat.write_dta(text, tmp_path / "s.dta")
    pyreadstat.write_xport(text, tmp_path / "s.xpt")
    for at, (_, part) in enumerate(table.groupby("gender", dropna=False)):
        part.iloc[:, :: 1 - at % 2 * 2].to_csv(tmp_path / f"part{at}.csv", index=False)
    for name in ("s.parquet", "s.tsv.gz", "s.xlsx", "s.sav", "s.dta", "s.xpt", "part*.csv"):
        assert_same_fit(ols.lm(FORMULA, str(tmp_path / name)), expected)
        assert_same_fit(ols.Dataset(tmp_path / name).lm(FORMULA), expected)
    NEW_ROWS.to_csv(tmp_path / "new.csv")
    assert_allclose(expected.predict(tmp_path / "new.csv"), expected.predict(NEW_ROWS))


@pytest.mark.parametrize("options", [{}, {"cluster": "psu"}, {"weights": "weight", "cov": "HC3"}])
@pytest.mark.parametrize("formula", [FORMULA, "engagement ~ powers(age, 7) + center(income)"])
def test_streams(survey, formula, options, batching):
    arrow = pa.table(survey)
    for stream in (arrow.to_reader(50), duckdb.from_arrow(arrow), pl.from_arrow(arrow).lazy()):
        assert_same_fit(ols.lm(formula, stream, **options), ols.lm(formula, survey, **options))


def test_a_stream_has_no_rows_afterwards(survey):
    with pytest.raises(ols.NotAvailableError, match="only once"):
        _ = ols.lm(FORMULA, pa.table(survey).to_reader()).resid


def lines(*columns, names="y,g"):
    return (
        "\n".join([names, *(",".join(map(str, row)) for row in zip(*columns, strict=False))]) + "\n"
    )


Y = np.random.default_rng(0).standard_normal(60_000).round(4)


def test_none_is_an_answer_and_na_is_ambiguous(saved):
    assert ols.lm("y ~ g", saved(lines(Y, ["Some", "None", ""] * 9))).names == [
        "Intercept",
        "g[Some]",
    ]
    path = saved(lines(Y, ["EU", "AS", "NA"] * 9))
    with pytest.raises(ols.DataError, match=r"'NA' in row 4 .*na_values"):
        ols.lm("y ~ g", path)
    assert ols.lm("y ~ g", ols.scan(path, na_values=["NA"])).dropped == {"g": 9}
    assert "g[NA]" in ols.lm("y ~ g", ols.scan(path, na_values=[])).names
    assert ols.lm("y ~ 1", path).nobs == 27


def test_spelling_of_levels(saved, batching):
    assert ols.lm(
        "y ~ g", saved(lines(Y, ["café", "cafe\u0301 ", "a  b", "a\u00a0b"] * 9))
    ).names == ["Intercept", "g[café]"]
    path = saved(lines(Y, ["female", "male"] * 200 + ["Female ", "Female"]))
    with pytest.raises(ols.DataError, match=r"(?=.*'Female')(?=.*'female').*case='merge'"):
        ols.lm("y ~ g", path)
    assert ols.lm("y ~ 0 + g", ols.scan(path, case="merge")).names == ["g[Female]", "g[male]"]
    assert ols.lm("y ~ g", ols.scan(path, case="keep")).rank == 3


def test_what_comes_late_in_a_column(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 100_000)
    whole = (np.arange(50_000) % 70).tolist()
    assert_same_fit(
        ols.lm("y ~ g", saved(lines(Y, [*whole, 1.5]))),
        ols.lm("y ~ g", {"y": Y[:50_001], "g": [*whole, 1.5]}),
    )
    path = saved(lines(Y, [*whole, "about 30"]))
    with pytest.raises(ols.DataError, match=r"'g' .*'about 30' in row 50,002 of 'survey.csv'"):
        ols.lm("y ~ g", path)
    assert "C(g)[about 30]" in ols.lm("y ~ C(g)", path).names
    assert ols.lm("y ~ g", ols.scan(path, na_values=["about 30", 69])).dropped == {"g": 715}
    assert ols.lm("y ~ g", saved(lines(Y, [""] * 50_000 + ["a", "b"] * 5))).names == [
        "Intercept",
        "g[b]",
    ]


def test_true_and_false(saved):
    fit = ols.lm("g ~ y", saved(lines(Y, ["TRUE", "false", "NA", "True"] * 9)))
    assert_allclose(fit.params, ols.fit(Y[:36], [1, 0, np.nan, 1] * 9, missing="drop").params)


def test_long_identifiers_stay_distinct(saved):
    ids = [10**18 + at % 7 for at in range(70)]
    assert ols.lm("y ~ 1", saved(lines(Y, ids)), cluster="g").df_test == 6


@pytest.mark.parametrize(("sep", "mark"), [(";", "."), (";", ","), ("\t", ",")])
def test_a_mark_that_could_be_either(saved, sep, mark):
    path = saved(f"y{sep}g\n" + "".join(f"{at % 5}{sep}{at + 1}{mark}250\n" for at in range(20)))
    with pytest.raises(ols.DataError, match="decimals or thousands"):
        ols.lm("g ~ 1", path)
    assert ols.lm("g ~ 1", ols.scan(path, decimal=mark)).params[0] == pytest.approx(10.75)
    assert ols.lm("g ~ 1", ols.scan(path, decimal=".,".replace(mark, ""))).params[
        0
    ] == pytest.approx(10_750)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(saved, encoding):
    path = saved(lines(Y, ["café", "thé"] * 9).encode(encoding))
    with pytest.raises(ols.DataError, match="encoding="):
        ols.lm("y ~ g", path)
    assert ols.lm("y ~ g", ols.scan(path, encoding=encoding)).names == ["Intercept", "g[thé]"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("y,g\n", "n = 0"),
        ("y,g,z\n1,2,3\n4,5,6\n7,8", "Row 4 .* 2 cells.*truncated"),
        ("y,note,g\n1,a,2\n2,b, c,3\n3,d\n4,e,4\n", "Row 3 .* 4 cells.*quotation marks"),
        ('y,g\n1,2\n3,"4\n', "Row 3 .*unclosed"),
        ("y,g,G,g\n1,2,3,4\n", "Several columns"),
        ("Title\ny,group,z\n1,2,3\n", "no column 'g' in 'survey.csv'"),
    ],
)
def test_broken_text(saved, content, words):
    with pytest.raises(ols.DataError, match=words):
        ols.lm("y ~ g", saved(content))


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx", "sav", "dta", "xpt"])
def test_truncated_files(table, tmp_path, suffix):
    path, numbers = tmp_path / f"s.{suffix}", table.drop(columns="gender")
    write = {
        "csv.gz": pd.DataFrame.to_csv,
        "parquet": pd.DataFrame.to_parquet,
        "xlsx": pd.DataFrame.to_excel,
        "xpt": pyreadstat.write_xport,
    }
    (write.get(suffix) or getattr(pyreadstat, f"write_{suffix}"))(numbers, path)
    os.truncate(path, path.stat().st_size * 2 // 3 | 1)
    with pytest.raises(ols.DataError, match="truncated"):
        ols.lm("engagement ~ age", path)


def test_a_file_that_changes(table, saved, tmp_path):
    fit = ols.lm(FORMULA, saved(gzip.compress(_text(table).encode()), "s.csv.gz"))
    saved(gzip.compress(_text(table[::-1]).encode()), "s.csv.gz")
    with pytest.raises(ols.DataError, match="has changed"):
        _ = fit.resid
    with pytest.raises(FileNotFoundError):
        ols.lm(FORMULA, tmp_path / "absent*.csv")


def test_value_labels(tmp_path, rng, batching):
    data = pd.DataFrame(
        {
            "y": Y[:400],
            "age": rng.integers(80, 90, 400),
            "party": rng.choice([1, 2, 3, 10, 99], 400),
            "scale": np.append(rng.integers(1, 4, 399), 4),
        },
        dtype=float,
    )
    labels = {
        "age": {89: "89 or older"},
        "party": {1: "Red", 2: "Other", 3: "Blue", 10: "Other", 99: "Refused"},
        "scale": {1: "low", 2: "middle", 3: "high"},
    }
    pyreadstat.write_sav(
        data,
        path := tmp_path / "s.sav",
        variable_value_labels=labels,
        missing_ranges={"party": [99]},
    )
    fit = ols.lm("y ~ age + party", path)
    assert fit.names == ["Intercept", "age", "party[Other (2)]", "party[Blue]", "party[Other (10)]"]
    assert_allclose(fit.params, ols.lm("y ~ age + C(party)", data[data["party"] < 99]).params)
    assert fit.predict({"age": 0, "party": "Blue"}) == fit.predict({"age": 0, "party": 3})
    assert (
        ols.lm("y ~ party", path, reference={"party": "Blue"}, subset={"party": ["Red", 3]}).names[
            1
        ]
        == "party[Red]"
    )
    assert ols.lm("party ~ 1", path, na_values=[]).params[0] == pytest.approx(
        data["party"][data["party"] < 99].mean()
    )
    with pytest.warns(ols.FitWarning, match="'scale' is used as a number.*no label for 4"):
        assert ols.lm("y ~ scale", path).rank == 2
    assert ols.lm("y ~ C(scale)", path).names[1:] == [
        "C(scale)[middle]",
        "C(scale)[high]",
        "C(scale)[4]",
    ]


def test_workbooks(tmp_path, rng):
    data, path = (
        pd.DataFrame({"y": rng.standard_normal(50) * 1e-9, "x": np.arange(50) + 0.125}),
        tmp_path / "s.xlsx",
    )
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        pd.DataFrame({"about": ["a synthetic survey"]}).to_excel(book, sheet_name="Notes")
        data.to_excel(book, sheet_name="Wave 1")
        data.assign(z=[1] * 49 + ["about 30"], day=pd.Timestamp("2020-01-01")).to_excel(
            book, sheet_name="Wave 2"
        )
    with pytest.raises(ols.DataError, match=r"'Wave 1', 'Wave 2'.*sheet"):
        ols.lm("y ~ x", path)
    assert_same_fit(
        ols.lm("y ~ x", ols.scan(path, sheet="Wave 1")), ols.lm("y ~ x", data), rtol=1e-13
    )
    with pytest.raises(ols.DataError, match="'about 30' in row 51"):
        ols.lm("y ~ C(x) + I(z)", path)
    with pytest.raises(ols.DataError, match="holds dates"):
        ols.lm("y ~ day", path)


@settings(max_examples=1500)
@given(
    st.lists(
        st.sampled_from(["a", ",", '"', '""', "\n", "\r\n", "\r", "b" * 29, '"a,\n"']), max_size=14
    ),
    st.integers(1, 3),
)
def test_text_that_counts_as_regular_is_read_alike_by_both_readers(pieces, width):
    text = "".join(pieces) + "\n"
    count = ols._core.regular_records(text.encode(), ",", width)
    if count >= 0:
        records = list(csv.reader(io.StringIO(text, newline=""), strict=True))
        assert [len(record) for record in records] == [width] * count
        frame = pl.read_csv(text.encode(), has_header=False, infer_schema=False).fill_null("")
        assert frame.rows() == list(map(tuple, records))


@given(st.text(alphabet='ay,;\t"\n\r 1', max_size=40))
def test_header_finding_points_at_a_row_with_text(text):
    if layout := header.find_layout(text, ["y"], header.SEPARATORS):
        assert "".join(header.records_of(text, layout[0], 99)[layout[1]]).strip()
