import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ols_native as ols
from ols_native.cli.main import main
from reference import DATA

FILE, FORMULA = str(DATA / "survey.csv"), "engagement ~ gender + age"
REPLICATES = [f"rep{r}" for r in range(1, 17)]


@pytest.fixture
def run(capsys):
    def call(*arguments):
        return main([str(argument) for argument in arguments]), *capsys.readouterr()

    return call


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--weights weight --cov HC3", {"weights": "weight", "cov": "HC3"}),
        (
            "--freq freq --cluster psu --cluster interviewer",
            {"freq": "freq", "cluster": ["psu", "interviewer"]},
        ),
        (
            "--reference gender=male --subset freq=1 --subset freq=2",
            {"reference": {"gender": "male"}, "subset": {"freq": [1, 2]}},
        ),
        (
            "--weights weight --strata stratum_lonely --psu psu --lonely-psu adjust --df residual",
            {
                "design": ols.Design(
                    "weight", strata="stratum_lonely", psu="psu", lonely_psu="adjust", df="residual"
                )
            },
        ),
        (
            "--weights weight --replicates rep* --method fay --rho 0.5 --no-mse",
            {"design": ols.ReplicateDesign("weight", REPLICATES, "fay", rho=0.5, mse=False)},
        ),
    ],
)
def test_fit_matches_the_library(run, survey, flags, options):
    status, out, err = run("fit", FILE, FORMULA, "--format", "json", *flags.split())
    assert (status, err) == (0, "")
    errors = [row["se"] for row in json.loads(out)["coefficients"]]
    assert_allclose(errors, ols.lm(FORMULA, survey, **options).bse, rtol=1e-10)


@pytest.mark.parametrize(
    ("form", "mark"),
    [
        ("text", "gender[male]"),
        ("markdown", "|:--"),
        ("latex", r"\begin{tabular}"),
        ("html", "<table "),
    ],
)
def test_formats(run, form, mark):
    assert mark in run("fit", FILE, FORMULA, "--format", form)[1]


def test_csv_keeps_text_as_text_and_numbers_whole(run, survey, tmp_path):
    survey.rename(columns={"gender": "=1+1"}).replace("female", "=2+2").to_csv(
        path := tmp_path / "s.csv"
    )
    table = pd.read_csv(
        io.StringIO(run("fit", path, "engagement ~ `=1+1` + age", "--format", "csv")[1])
    )
    assert table["name"][1] == "'=1+1[male]"
    assert_allclose(table["estimate"], ols.lm(FORMULA, survey).params, rtol=1e-13)
    assert "'=2+2" in run("columns", path, "--format", "csv")[1]


def test_columns(run):
    rows = {
        row["column"]: row
        for row in json.loads(run("columns", FILE, "--format", "json")[1])["columns"]
    }
    assert (rows["gender"]["levels"], rows["gender"]["missing"], rows["age"]["values"]) == (
        3,
        6,
        "19 to 84",
    )


def test_warnings_go_to_standard_error(run):
    status, out, err = run("fit", FILE, "engagement ~ age + age_months", "--format", "csv")
    assert (status, out.count("\n")) == (0, 4)
    assert err.startswith("ols-native: warning: Aliased")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([FILE, "engagement ~ gendr"], "Did you mean 'gender'"),
        (["absent.csv", FORMULA], "No such file"),
        ([FILE, "engagement"], "needs a response"),
        ([FILE], "required"),
        ([FILE, FORMULA, "--psu", "psu", "--cov", "HC1"], "contradict"),
        ([FILE, FORMULA, "--replicates", "rep*"], "need --weights"),
        ([FILE, FORMULA, "--strata", "stratum_lonely", "--psu", "psu"], "--lonely-psu"),
        ([FILE, FORMULA, "--alpha", "95"], "between 0 and 1"),
        ([FILE, "engagement ~ 1"], "nothing to plot"),
    ],
)
def test_bad_input_gives_one_line_and_no_output(run, tmp_path, arguments, words):
    status, out, err = run("fit", *arguments, "--plot", tmp_path / "p.png")
    assert (status, out, err.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])
    assert words in err


def test_messages_name_flags(run, tmp_path):
    (path := tmp_path / "s.csv").write_text("y,g\n1,NA\n2,EU\n4,NA\n3,EU\n")
    assert (
        "--na-values 'NA' if it is missing. To keep it, pass --na-values ''"
        in run("fit", path, "y ~ g")[2]
    )
    assert "g[NA]" in run("fit", path, "y ~ g", "--na-values", "")[1]


def test_plot(run, tmp_path):
    assert run("fit", FILE, FORMULA, "--plot", tmp_path / "p.png")[0] == 0
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [b"\x89PNG"]


def test_demo_as_a_module():
    command = [sys.executable, "-m", "ols_native", "demo", "--rows", "20000"]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(words in out for words in ("synthetic", "gender[male]", "NumPy"))
