"""Files whose cells could be misread, and parts of files that a model does not use."""

import gzip
import json
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

import ols_native as ols
from ols_native.cli.main import main
from oracles import assert_same_fit, refused

Y = np.random.default_rng(3).integers(0, 50, 700).tolist()
FRAME = pd.DataFrame({"y": Y, "x": np.arange(700) % 9}, dtype=float)


def text(cells, sep=",", under=""):
    return f"y{sep}x\n{under}" + "".join(f'{y}{sep}"{x}"\n' for y, x in zip(Y, cells, strict=False))


def workbook(path, cells):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["y", *Y[: len(cells)]])
        sheet.write_column(0, 1, ["x", *cells])
        sheet.write_formula(1, 2, "=1/0", None, "#DIV/0!")
    return path


@pytest.mark.parametrize("sep", ",;")
@pytest.mark.parametrize("plain_rows", [0, 600])
def test_lists_of_options_are_not_decimals(saved, sep, plain_rows, batching):
    path = saved(text(["1"] * plain_rows + ["1", "2", "1,2", "1,3"] * 20, sep))
    with refused("ambiguous_list"):
        ols.lm("y ~ x", path)
    assert ols.lm("y ~ C(x)", path).rank == ols.Dataset(path).lm("y ~ C(x)").rank == 4
    assert ols.lm("y ~ x", ols.scan(path, decimal=",")).rank == 2


@pytest.mark.parametrize("at", [1, 650])
def test_a_mark_means_the_same_wherever_it_stands(saved, at, batching):
    def mean(**cells):
        values = ["0"] * 700
        values[at], values[690] = cells["first"], cells.get("later", "0")
        return ols.lm("x ~ 1", saved(text(values))).params[0] * 700

    with refused("ambiguous_mark"):
        mean(first="1,250")
    assert mean(first="1,250", later="0.5") == pytest.approx(1250.5)
    assert mean(first="1,250", later="0,5") == pytest.approx(1.75)
    assert mean(first="1.250") == pytest.approx(1.25)


@pytest.mark.parametrize("lists", [["2,1", "3,1"], ["0,2", "1,3"]])
def test_lists_in_any_order(saved, lists):
    with refused("ambiguous_list"):
        ols.lm("y ~ x", saved(text([*"0123", *lists])))


def test_codes_that_are_mostly_numbers_serve_a_dataset_as_keys(saved, batching):
    path = saved(text([*map(str, range(9))] * 70 + ["9b"] * 70))
    assert ols.Dataset(path, design=ols.Design(None, psu="x")).fit("y").df_test == 9
    with refused("text_among_numbers"):
        ols.Dataset(path).fit("y", ["x"])


def test_text_in_a_workbook_follows_the_decimal_mark(tmp_path):
    path = workbook(tmp_path / "s.xlsx", ["1.200", 1.234, "2.500", 4])
    assert ols.lm("x ~ 1", ols.scan(path, decimal=",")).params[0] * 4 == pytest.approx(3705.234)


def test_newer_error_cells_are_missing(tmp_path):
    source = workbook(tmp_path / "old.xlsx", [1, 5, 2, 7, 3])
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path := tmp_path / "s.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b"#DIV/0!", b"#SPILL!")
            new.writestr(name, content.replace(b'<c r="B3"><v>5', b'<c r="B3" t="e"><v>#CALC!'))
    assert ols.lm("y ~ x", path).dropped == {"x": 1}


def test_a_closing_mark_is_a_doubtful_spelling(saved):
    path = saved(text(["asian", "white"] * 20 + ["asian."]))
    with refused("ambiguous_case"):
        ols.lm("y ~ x", path)
    assert ols.lm("y ~ x", ols.scan(path, case="merge")).adjusted_means("x")["n"].tolist() == [
        21,
        20,
    ]


def test_rows_under_the_header(saved, batching):
    expected = ols.lm("y ~ x", FRAME)
    imports = '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
    qualtrics = saved(text(FRAME["x"], under=f'"How happy,\nreally?",Age?\n{imports}'))
    assert_same_fit(ols.lm("y ~ x", qualtrics), expected)
    path = saved(text(FRAME["x"], under="points,years\n"), "units.csv")
    with pytest.raises(ols.DataError, match="skip_rows=1"):
        ols.lm("y ~ x", path)
    assert_same_fit(ols.lm("y ~ x", ols.scan(path, skip_rows=1)), expected)
    assert main(["fit", str(path), "y ~ x", "--skip-rows", "1"]) == 0


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_of_two_data_sets(tmp_path, version):
    pyreadstat.write_xport(FRAME, path := tmp_path / "s.ssp", file_format_version=version)
    assert_same_fit(ols.lm("y ~ x", path), ols.lm("y ~ x", FRAME))
    path.write_bytes((content := path.read_bytes()) + content[240:])
    with refused("several_members"):
        ols.lm("y ~ x", path)


@pytest.mark.parametrize("ending", ["xpt", "113", "114", "117"])
@pytest.mark.parametrize("encoding", [{}, {"encoding": "latin-1"}])
def test_latin_text_that_is_not_used(tmp_path, ending, encoding):
    data = FRAME.assign(u=1.0, g=["Qg", "kg"] * 350)
    if ending == "xpt":
        pyreadstat.write_xport(data, path := tmp_path / "s.xpt", column_labels={"u": "in Qg"})
    else:
        version = {"113": 8, "114": 10, "117": 13}[ending]
        pyreadstat.write_dta(
            data, path := tmp_path / "s.dta", column_labels={"u": "in Qg"}, version=version
        )
    path.write_bytes(path.read_bytes().replace(b"Qg", b"\xb5g"))
    assert_same_fit(ols.lm("y ~ x", ols.scan(path, **encoding)), ols.lm("y ~ x", FRAME))
    if encoding:
        assert "g[µg]" in ols.lm("y ~ g", ols.scan(path, **encoding)).names


def test_other_formats_are_read_or_named(tmp_path, saved):
    pyreadstat.write_por(FRAME, tmp_path / "s.por")
    assert_same_fit(ols.lm("y ~ x", tmp_path / "s.por"), ols.lm("y ~ x", FRAME))
    with pytest.raises(ols.DataError, match=r"a \.dta\.gz file"):
        ols.lm("y ~ x", saved(gzip.compress(b"r"), "s.dta.gz"))


def test_a_column_that_is_not_used_stops_nothing(saved, tmp_path, capsys):
    repeated = saved("y,x,x\n1,2,3\n4,5,6\n")
    dated = tmp_path / "s.dta"
    pyreadstat.write_dta(FRAME.assign(x=99999999.0), dated, variable_format={"x": "%td"})
    for path in (repeated, dated):
        assert main(["columns", str(path), "--format", "json"]) == 0
        assert [c["kind"] for c in json.loads(capsys.readouterr().out)["columns"]] == [
            "number",
            "unusable",
        ]
        assert ols.Dataset(path).columns == ["y"]
