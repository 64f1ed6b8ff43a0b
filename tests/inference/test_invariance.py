"""Results that must not depend on offsets, base levels or how rows are counted."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ols_native as ols


@pytest.fixture
def data(rng):
    """Its numbers are multiples of 1/256, so that adding an offset rounds nothing."""
    x, z, noise = np.round(256 * rng.standard_normal((3, 6000))) / 256
    levels = {"a": "pqr", "b": "uv", "c": "klmn"}
    factors = {name: rng.choice(list(each), 6000) for name, each in levels.items()}
    counts = {"f": rng.integers(1, 4, 6000), "psu": rng.integers(0, 40, 6000)}
    frame = pd.DataFrame({"x": x, "z": z, "y": 5 + x + noise, **factors, **counts})
    return frame.assign(coarse=frame["a"] == "p")


@pytest.mark.parametrize("options", [{"cov": "HC1"}, {"design": ols.Design("f", psu="psu")}])
def test_robust_intervals_beside_an_offset(data, options):
    moved = data.assign(x=data["x"] + 1.7e9)
    actual, expected = (
        ols.lm("y ~ a + a:x", each, **options).intervals(each[:50])["se_fit"]
        for each in (moved, data)
    )
    assert_allclose(actual, expected, rtol=1e-9)


def test_term_tests_beside_an_offset_without_an_intercept(data):
    fit = ols.lm("y ~ 0 + a + x", data.assign(x=data["x"] + 1e8, y=data["y"] + 1e8))
    # The three means are zero just if y - x is proportional to x + 1e8, which is almost a constant.
    gap = data["y"] - data["x"]
    within = ols.lm("y ~ 0 + a + x", data)
    expected = (((gap - gap.mean()) ** 2).sum() - within.ssr) / 3 / within.scale
    for f in (fit.wald_test(fit.names[:3]).f, fit.anova(2)["f"][0], fit.anova(3)["f"][0]):
        assert f == pytest.approx(expected, rel=1e-5)
    assert fit.wald_terms()["f"][0] == pytest.approx(
        ols.lm("y ~ a + x", data).anova()["f"][0], rel=1e-5
    )


def test_standardized_coefficients_beside_an_offset_without_a_constant(data):
    fit = ols.lm("y ~ 0 + x", data.assign(x=data["x"] + 1.7e9, y=data["y"] + 1.7e9))
    assert_allclose(fit.standardized, fit.params * data["x"].std() / data["y"].std(), rtol=1e-10)


@pytest.mark.parametrize("options", [{}, {"cluster": "psu"}])
@pytest.mark.parametrize("kind", [1, 2])
def test_nested_models_beside_an_offset(data, kind, options):
    data = data.assign(x=data["x"].round(), y=data["y"] + 1e4 * (data["a"] == "q"))
    moved = data.assign(x=data["x"] + 1.7e9)
    near, far = (ols.lm("y ~ a * x + b", each, **options).anova(kind) for each in (data, moved))
    assert_allclose(far["f"], near["f"], rtol=1e-10)


def test_a_sequential_anova_past_the_promised_condition_number(data):
    data = data.assign(x=data["x"].round())
    near = ols.lm("y ~ x * a", data).anova(1)
    with pytest.warns(ols.FitWarning, match="sure only to"):
        far = ols.lm("y ~ x * a", data.assign(x=data["x"] + 1e11)).anova(1)
    assert_allclose(far["f"], near["f"], rtol=1e-10)


@pytest.mark.parametrize("unit", [1e160, 1e-160])
def test_type_three_where_the_slopes_are_out_of_range(data, unit):
    scaled = data.assign(x=data["x"] * unit, y=data["y"] / unit)
    assert_allclose(
        *(ols.lm("y ~ x * a", each).anova(3)["f"] for each in (scaled, data)), rtol=1e-10
    )


def test_type_three_in_extreme_units(data):
    data["x"] += 10
    actual, expected = (
        ols.lm("y ~ a * x", data.assign(x=data["x"] * unit)).anova(3)["f"] for unit in (1e80, 1)
    )
    assert_allclose(actual, expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("columns", "weights"), [(1e-75, 1e-60), (1e70, 1e15), (1e-55, 1), (1e40, 1e30), (1, 1e-110)]
)
def test_robust_errors_with_extreme_columns_and_weights(data, columns, weights):
    scaled = data.assign(x=data["x"] * columns, y=data["y"] * columns, f=data["f"] * weights)
    actual, expected = (ols.lm("y ~ a + x", each, weights="f").tvalues for each in (scaled, data))
    assert_allclose(actual, expected, rtol=1e-9)


@pytest.mark.parametrize("formula", ["y ~ a + x", "y ~ x + a:x", "y ~ a:b:x"])
def test_level_counts_are_sums_of_frequencies(data, formula):
    counts = ols.lm(formula, data, freq="f").adjusted_means("a")["n"]
    assert list(counts) == data.groupby("a")["f"].sum().tolist()


def _squares_and_rank(data, terms, intercept):
    """Of a model with an indicator for every cell of each term."""
    columns = [np.ones((len(data), int(intercept)))]
    for term in terms:
        factors = [name for name in term if name not in "xz"]
        cells = data.groupby(factors).ngroup() if factors else np.zeros(len(data))
        numbers = data[[name for name in term if name in "xz"]].prod(axis=1).to_numpy()
        columns.append(pd.get_dummies(cells).to_numpy() * numbers[:, None])
    X = np.hstack(columns)
    params, _, rank, _ = np.linalg.lstsq(X, data["y"], rcond=1e-10)
    return np.array([-np.square(data["y"] - X @ params).sum(), rank])


@pytest.mark.parametrize(
    "terms",
    [
        "0 + a + b",
        "0 + a * b + x",
        "0 + a + coarse + b",
        "a:x + b:x + c:z",
        "a:b + a:c",
        "a + a:b + b:c",
        "a + c + coarse + a:b + b:c",
        "0 + a:b + c + a:b:x + b:c:x",
        "a * b * x",
    ],
)
@pytest.mark.parametrize("reference", [None, {"a": "r", "b": "v"}])
def test_type_two_compares_nested_models(data, terms, reference):
    data = data[:500]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Aliased", ols.FitWarning)
        table = ols.lm(f"y ~ {terms}", data, reference=reference).anova(2)
    model, intercept = [set(name.split(":")) for name in table["term"][:-1]], terms[0] != "0"
    for at, term in enumerate(model):
        others = [other for other in model if not term <= other]
        without = _squares_and_rank(data, others, intercept)
        gain = _squares_and_rank(data, [*others, term], intercept) - without
        assert_allclose([table["sum_sq"][at], table["df"][at]], gain, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: ols.lm("y ~ a + x", d).predict({"a": "p"}), "Predictions need 'a', 'x'"),
        (lambda d: ols.lm("y ~ a", d).wald_test("a"), r"wald_terms\(\)"),
        (lambda d: ols.lm("y ~ a", d.assign(f=0.5), freq="f"), "use weights="),
        (
            lambda d: ols.lm("y ~ x", d, design=ols.Design("f", strata="a", psu="a")),
            "leave psu out",
        ),
        (lambda d: ols.lm("y ~ a / b", d), r"a \+ a:b"),
        (lambda d: ols.lm("y ~ a", d, subset=d["x"] > 99), "Check subset"),
    ],
)
def test_messages_name_the_next_step(data, call, message):
    with pytest.raises(ValueError, match=message):
        call(data)
