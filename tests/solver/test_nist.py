"""NIST's certified values, to within a digit of what float64 data allow."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ols_native as ols
from oracles import warns

if "OLS_NATIVE_NIST_DIR" not in os.environ:
    pytest.skip("OLS_NATIVE_NIST_DIR is not set", allow_module_level=True)
FOLDER = Path(os.environ["OLS_NATIVE_NIST_DIR"])
SETS = json.loads((FOLDER / "certified.json").read_text())
EXACT = ("Wampler1", "Wampler2")


def digits(actual, certified):
    certified = np.array(certified, dtype=float)
    errors = np.abs(actual - certified) / np.where(certified == 0, 1, np.abs(certified))
    return -np.log10(max(np.max(errors), 1e-15))


def load(name):
    return pd.read_csv(FOLDER / SETS[name]["file"], dtype=object).map(float)


def of_kind(kind, count):
    names = [name for name, about in SETS.items() if about["kind"] == kind]
    assert len(names) == count
    return pytest.mark.parametrize("name", names)


@of_kind("regression", 11)
def test_regression(name, instruction_set):
    about, data = SETS[name], load(name)
    X = data[about["predictors"]].to_numpy(dtype=float)
    if about.get("polynomial_degree"):
        X = X ** np.arange(1, about["polynomial_degree"] + 1)
    with warns(*["exact_fit"] * (name in EXACT)):
        fit = ols.fit(X, data[about["response"]], intercept=about["intercept"])
    ceiling = about["lre_ceiling"]["float64_powers_rounded"]
    assert not fit.aliased
    assert digits(fit.params, about["estimates"]) >= ceiling["estimates"] - 1
    assert digits(fit.bse, about["standard_errors"]) >= ceiling["standard_errors"] - 1


def test_filip_through_powers(instruction_set):
    fit = ols.lm("y ~ powers(x, 10)", load("Filip"))
    assert digits(fit.params, SETS["Filip"]["estimates"]) >= 13
    assert digits(fit.bse, SETS["Filip"]["standard_errors"]) >= 13


@of_kind("anova", 8)
def test_anova(name, instruction_set):
    about = SETS[name]
    fit = ols.lm(f"{about['response']} ~ C({about['factor']})", load(name))
    ceiling = about["lre_ceiling"]["float64"]["f_statistic"]
    assert digits(fit.fvalue, about["f_statistic"]) >= ceiling - 1
    assert digits(fit.anova(1)["f"][0], about["f_statistic"]) >= ceiling - 1
