"""Designs and clusters at their edges."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ols_native as ols
from oracles import (
    assert_promise,
    assert_same_fit,
    exact_sandwich,
    made_up_survey,
    refused,
    warns,
    with_ones,
)
from reference import DATA as FOLDER

DATA = made_up_survey(1200)
R = json.loads((FOLDER / "awkward_designs.json").read_text())


@pytest.mark.parametrize("name", R["cases"])
def test_designs_against_r(name):
    case = R["cases"][name]
    design = ols.Design(case.get("weights"), **case["design"])
    for fit in (
        ols.lm("y ~ x", R["data"], design=design),
        ols.Dataset(R["data"], design=design).lm("y ~ x"),
    ):
        assert_allclose([fit.params, fit.bse], [case["params"], case["bse"]], rtol=1e-9)


def test_implied_weights_in_a_file(tmp_path, batching):
    data = DATA.assign(size=20.0 + DATA["stratum"] * 9)
    data.to_csv(tmp_path / "s.csv")
    options = {"strata": "stratum", "psu": "psu", "fpc": "size"}
    expected = ols.lm("y ~ x", data.assign(w=data["size"] / 6), design=ols.Design("w", **options))
    assert_same_fit(
        ols.lm("y ~ x", tmp_path / "s.csv", design=ols.Design(None, **options)), expected
    )
    with refused("fraction_of_zero"):
        ols.lm("y ~ x", data.assign(size=0), design=ols.Design(None, **options))


def test_paired_jackknife_by_pattern():
    zone, half = DATA["psu"] // 2, DATA["psu"] % 2
    data = DATA.assign(
        **{f"REPWTP{j}": DATA["w"] * np.where(zone == j, 2 * half, 1) for j in range(30)}
    )
    fit = ols.lm("y ~ 1", data, design=ols.ReplicateDesign("w", "repwtp*", "jk2"))
    means = [np.average(data["y"], weights=data[f"REPWTP{j}"]) for j in range(30)]
    assert fit.bse[0] == pytest.approx(np.linalg.norm(means - fit.params[0]))

    flagged = data.assign(REPWTP=1, w=data["w"])
    with refused("mixed_replicates") as error:
        ols.lm("y ~ 1", flagged, design=ols.ReplicateDesign("w", "REPWTP*", "jk2"))
    better = ols.ReplicateDesign("w", error["better"], "jk2")
    assert_same_fit(ols.Dataset(flagged, design=better, columns=["y"]).fit("y"), fit)
    with refused("replicate_is_main"):
        ols.lm("y ~ 1", data.assign(REPWTP0=data["w"]), design=better)
    with refused("stray_replicate"):
        ols.lm("y ~ 1", data.assign(REPWTP99=0.01), design=better)


@pytest.mark.parametrize(
    "options",
    [
        {"cluster": "psu"},
        {"cluster": ["c", "psu"]},
        {"design": ols.Design("w", strata="stratum", psu="psu")},
    ],
)
def test_a_cell_within_one_cluster_has_no_error(options):
    data = DATA[(DATA["a"] != "r") | (DATA["b"] != "v")].reset_index(drop=True)
    data.loc[data.index[data["psu"] == 7][:6], ["a", "b"]] = "r", "v"
    with pytest.warns(ols.FitWarning, match=r"Confined to one .*'a\[r\]:b\[v\]'"):
        fit = ols.lm("y ~ a * b", data, **options)
    assert np.isnan(fit.bse).tolist() == [name == "a[r]:b[v]" for name in fit.names]
    assert np.isnan([fit.fvalue, fit.wald_terms()["f"][2]]).all()
    assert np.isnan(fit.intervals({"a": ["r", "p"], "b": ["v", "v"]})["se_fit"]).tolist() == [
        True,
        False,
    ]


def test_dummies_for_the_clusters_leave_only_the_slope():
    with warns("confined_levels"):
        fit = ols.lm("y ~ x + C(psu)", DATA, cluster="psu")
    assert np.isfinite(fit.bse).tolist() == [name == "x" for name in fit.names]
    with warns("confined_columns"):
        fit = ols.fit(np.c_[DATA["x"], DATA["psu"] != 3], DATA["y"], cluster=DATA["psu"])
    assert np.isfinite(fit.bse).tolist() == [False, True, False]


@pytest.mark.parametrize("share", [0.001, 0.5])
def test_a_confined_column_among_many_rows(share):
    data = made_up_survey(60_000).assign(psu=lambda d: d["psu"] % 9)
    data["flag"] = (data["psu"] == 4) & (data["z"] < data["z"].quantile(share))
    assert np.isfinite(ols.lm("y ~ c", data, cluster="psu").bse).all()
    with warns("confined_levels"):
        assert np.isnan(ols.lm("y ~ c + flag", data, cluster="psu").bse[-1])


def test_one_treated_cluster_among_two_ways():
    with warns("confined_columns"):
        fit = ols.lm("y ~ I(stratum == 0)", DATA, cluster=["stratum", "c"])
    assert np.isnan(fit.bse).tolist() == [False, True]


def test_sigma_is_in_the_responses_units():
    small, large = (ols.lm("y ~ x", DATA.assign(w=DATA["w"] * k), weights="w") for k in (1, 1e4))
    expected = np.sqrt(np.average(small.resid**2, weights=DATA["w"]) * 1200 / 1198)
    assert [small.to_dict()["sigma"], large.to_dict()["sigma"]] == pytest.approx([expected] * 2)
    assert large.scale == pytest.approx(1e4 * small.scale)


def test_a_row_that_is_dropped_needs_no_cluster():
    gap = DATA.index < 5
    for other in ({"x": DATA["x"].mask(gap)}, {"w": DATA["w"] * ~gap}):
        data = DATA.assign(psu=DATA["psu"].mask(gap), **other)
        assert_same_fit(*(ols.lm("y ~ x", d, weights="w", cluster="psu") for d in (data, DATA[5:])))


def test_adequacy_tests_the_weighted_mean():
    data = DATA.assign(w=np.exp(DATA["y"] - 14))
    for options in ({"weights": "w"}, {"design": ols.Design("w")}):
        assert ols.lm("y ~ x", data, **options).adequacy().row("mean")["verdict"] == "fine"
    with refused("too_few_residuals"):
        ols.fit(np.resize([1.0, -1.0], 20), np.resize([3.0, -1.0], 20), intercept=False).adequacy()


@pytest.mark.parametrize("ratio", [1e3, 1e4, 1e6])
@pytest.mark.parametrize("clustered", [False, True])
def test_small_residuals_beside_large_ones(ratio, clustered, rng):
    X, groups = (np.arange(3000)[:, None] % 3 == [1, 2]) * 1.0, np.arange(3000) % 100
    y = rng.standard_normal(3000) * np.where(X[:, 0], ratio, 1)
    fit = ols.fit(X, y, **({"cluster": groups} if clustered else {"cov": "HC0"}))
    params, errors = exact_sandwich(
        with_ones(X), y, np.ones(3000), groups=groups if clustered else None
    )
    assert_promise(fit, params, errors * (np.sqrt(100 / 99 * 2999 / 2997) if clustered else 1))


def test_residuals_too_unequal_for_ten_digits(rng):
    x = np.arange(300) % 2
    with warns("unequal_errors"):
        ols.fit(x, rng.standard_normal(300) * np.where(x, 1e9, 1), cov="HC0")


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("outlier", [1e4, 1e6, 1e8])
def test_leverage_near_one(power, outlier, rng):
    X, w = rng.standard_normal((300, 2)), rng.uniform(1, 2, 300)
    X[17, 0] = outlier
    y = X[:, 1] + rng.standard_normal(300)
    assert_promise(
        ols.fit(X, y, weights=w, cov=f"HC{power + 1}"), *exact_sandwich(with_ones(X), y, w, power)
    )


@pytest.mark.parametrize("factor", ["a", "c"])
@pytest.mark.parametrize("options", [{}, {"cov": "HC3"}, {"cluster": "psu"}])
def test_a_level_that_agrees_has_an_error_of_zero(factor, options):
    for at, level in enumerate(sorted(set(DATA[factor]))[:3]):
        data = DATA.assign(y=DATA["y"].mask(DATA[factor] == level, 3.7))
        errors = ols.lm(f"y ~ {factor}", data, weights="w", **options).adjusted_means(factor)["se"]
        assert errors[at] == 0
        assert (np.delete(errors, at) > 0.01).all()


def test_outliers_in_the_rows_that_set_the_shift(rng):
    x, w = rng.standard_normal(5000), np.ones(5000)
    x[::1000], w[7] = 1e9, 1e9
    y = 2 * x + rng.standard_normal(5000) * 0.01
    order = rng.permutation(5000)
    assert_same_fit(
        *(ols.fit(x[o], y[o], weights=w[o], cov="classical") for o in (np.arange(5000), order))
    )
