"""NIST's certified values, to within a digit of what float64 data allow."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ols_native as ols

FOLDER = Path(os.environ.get("OLS_NATIVE_NIST_DIR", "absent"))
if not (FOLDER / "certified.json").exists():
    pytest.skip("OLS_NATIVE_NIST_DIR does not hold NIST's data", allow_module_level=True)
SETS = json.loads((FOLDER / "certified.json").read_text())
pytestmark = pytest.mark.filterwarnings("ignore:The fit is exact")


def digits(actual, certified):
    certified = np.array(certified, dtype=float)
    errors = np.abs(actual - certified) / np.where(certified == 0, 1, np.abs(certified))
    return -np.log10(max(np.max(errors), 1e-15))


def load(name):
    return pd.read_csv(FOLDER / SETS[name]["file"], dtype=object).map(float)


def of_kind(kind):
    return pytest.mark.parametrize("name", [n for n, s in SETS.items() if s["kind"] == kind])


@of_kind("regression")
def test_regression(name, instruction_set):
    about, data = SETS[name], load(name)
    X = data[about["predictors"]].to_numpy(dtype=float)
    if about.get("polynomial_degree"):
        X = X ** np.arange(1, about["polynomial_degree"] + 1)
    fit = ols.fit(X, data[about["response"]], intercept=about["intercept"])
    ceiling = about["lre_ceiling"]["float64_powers_rounded"]
    assert not fit.aliased
    assert digits(fit.params, about["estimates"]) >= ceiling["estimates"] - 1
    assert digits(fit.bse, about["standard_errors"]) >= ceiling["standard_errors"] - 1


def test_filip_through_powers(instruction_set):
    fit = ols.lm("y ~ powers(x, 10)", load("Filip"))
    assert digits(fit.params, SETS["Filip"]["estimates"]) >= 13
    assert digits(fit.bse, SETS["Filip"]["standard_errors"]) >= 13


@of_kind("anova")
def test_anova(name, instruction_set):
    about = SETS[name]
    fit = ols.lm(f"{about['response']} ~ C({about['factor']})", load(name))
    ceiling = about["lre_ceiling"]["float64"]["f_statistic"]
    assert digits(fit.fvalue, about["f_statistic"]) >= ceiling - 1
    assert digits(fit.anova(1)["f"][0], about["f_statistic"]) >= ceiling - 1
