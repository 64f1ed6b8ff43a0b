"""Extreme units make the core rescale the weights too, which must not show in any result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ols_native as ols
from oracles import made_up_survey

FORMULA = "y ~ a + x"
ERRORS = [
    {"cov": "classical"},
    {"cov": "HC0"},
    {"cov": "HC1"},
    {"cov": "HC2"},
    {"cov": "HC3"},
    {"cluster": "psu"},
]


def _results(fit, new, unit):
    intervals = fit.intervals(new)
    results = {
        "params": fit.params / unit,
        "bse": fit.bse / unit,
        "covariance": fit.cov_params() / unit**2,
        "inverse": fit.xtx_inv_diag,
        "standardized": fit.standardized,
        "sigma": fit.to_dict()["sigma"] / unit,
        "design effects": fit.design_effects,
        "fit": [fit.rsquared, fit.fvalue, fit.ssr / unit**2, fit.llf + fit.nobs * np.log(unit)],
        "anova": fit.anova()["f"],
        "means": fit.adjusted_means("a")["se"] / unit,
        "intervals": intervals["ci_low"] / unit,
    }
    if fit.cov_type == "classical":
        results["new rows"] = intervals["pi_low"] / unit
    return results


@pytest.mark.parametrize("unit", [1, 1e100, 1e-100])
@pytest.mark.parametrize("role", ["freq", "weights"])
@pytest.mark.parametrize("errors", ERRORS, ids=str)
def test_the_unit_of_the_response(rng, errors, role, unit):
    data = made_up_survey(600).assign(w=rng.integers(1, 5, 600))
    fit = ols.lm(FORMULA, data.assign(y=data["y"] * unit), **{role: "w"}, **errors)
    rows = data.index.repeat(data["w"] if role == "freq" else 1)
    plain = ols.lm(FORMULA, data.loc[rows], weights="w" if role == "weights" else None, **errors)
    actual, expected = _results(fit, data[:5], unit), _results(plain, data[:5], 1)
    for name in expected:
        assert_allclose(actual[name], expected[name], rtol=1e-9, err_msg=name)
    firsts = np.unique(rows, return_index=True)[1]
    for name in ("leverage", "cooks_d", "studentized_internal", "studentized_external"):
        assert_allclose(fit.influence()[name], plain.influence()[name][firsts], 1e-9, err_msg=name)


@pytest.mark.parametrize("role", ["freq", "weights"])
def test_adequacy_in_other_units(rng, role):
    data = made_up_survey(600).assign(w=rng.integers(1, 5, 600))
    plain, huge = (
        ols.lm(FORMULA, data.assign(y=data["y"] * unit), **{role: "w"}).adequacy()
        for unit in (1, 1e100)
    )
    assert_allclose(huge["p"][1:], plain["p"][1:], rtol=1e-8)


@pytest.mark.parametrize("unit", [1e100, 1e-100])
def test_a_design_in_other_units(unit):
    data, design = made_up_survey(600), ols.Design("w", strata="stratum", psu="psu")
    scaled = data.assign(y=data["y"] * unit, w=data["w"] * unit)
    expected = ols.lm(FORMULA, data, design=design).bse
    assert_allclose(ols.lm(FORMULA, scaled, design=design).bse / unit, expected, rtol=1e-9)


def test_sigma_where_its_square_overflows(xy):
    plain, huge = (ols.fit(xy[0], xy[1] * unit).to_dict()["sigma"] for unit in (1, 1e170))
    assert_allclose(huge / 1e170, plain, rtol=1e-13)
