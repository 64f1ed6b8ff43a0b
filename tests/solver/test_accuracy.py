"""The accuracy promise, against exact arithmetic."""

import functools

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ols_native as ols
from oracles import assert_promise, exact_fit, exact_sandwich, made_up_survey, with_ones


def conditioned(rng, n, k, condition):
    rotation = np.linalg.qr(rng.standard_normal((k, k)))[0]
    return rng.standard_normal((n, k)) * np.geomspace(1, 1 / condition, k) @ rotation


def _outliers(rng, n):
    X = rng.standard_normal((n, 4))
    # These are the rows from which the origin is chosen.
    X[:: n // 5, 0] = 1e7
    X[-1, 1] = -1e9
    return X


DESIGNS = {
    **{
        f"condition {condition:g}": functools.partial(conditioned, k=4, condition=condition)
        for condition in (1, 1e2, 3e2, 1e4, 1e6, 1e8, 1e10)
    },
    "offsets": lambda rng, n: rng.standard_normal((n, 4)) + np.array([1e3, 1e6, -1e9, 0]),
    "sorted": lambda rng, n: np.sort(rng.lognormal(0, 2, (n, 4)), axis=0),
    "trend": lambda rng, n: (2000 + np.arange(n)[:, None] * (25 / n)) ** np.arange(1, 4),
    "outliers": _outliers,
    "few values": lambda rng, n: (
        np.sort(rng.choice([0.1, 0.3, 0.7], (n, 4)), axis=0) + 0.1 * (rng.random((n, 4)) < 0.2)
    ),
}


@functools.lru_cache(maxsize=1)
def problem(design, n, noise):
    rng = np.random.default_rng(n)
    X = DESIGNS[design](rng, n)
    signal = X @ rng.standard_normal(X.shape[1])
    y = 5 + signal + noise * signal.std() * rng.standard_normal(n)
    return X, y, *exact_fit(with_ones(X), y)


@pytest.mark.parametrize(
    ("n", "noise"), [(100, 1), (100, 1e-6), (5000, 1e-2), (10**6, 1), (10**6, 1e-6)]
)
@pytest.mark.parametrize("design", DESIGNS)
def test_promise(design, n, noise):
    X, y, params, errors = problem(design, n, noise)
    usual = ols._core.instruction_set()
    try:
        for name in ols._core.instruction_sets():
            ols._core.use_instruction_set(name)
            assert_promise(ols.fit(X, y), params, errors)
    finally:
        ols._core.use_instruction_set(usual)
    accumulator = ols.Accumulator()
    for rows in np.array_split(np.arange(n), 7):
        accumulator.update(X[rows], y[rows])
    assert_promise(accumulator.fit(), params, errors)
    assert_promise(ols.fit(with_ones(X), y, intercept=False), params, errors)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    n=st.sampled_from([30, 129, 257, 3000, 20_000]),
    k=st.integers(1, 12),
    log_condition=st.floats(0, 7),
    log_offset=st.floats(-2, 2),
    log_noise=st.floats(-7, 1),
    intercept=st.booleans(),
)
def test_promise_on_random_problems(seed, n, k, log_condition, log_offset, log_noise, intercept):
    rng = np.random.default_rng(seed)
    X = conditioned(rng, n, k, 10**log_condition) + 10**log_offset * rng.standard_normal(k)
    y = X @ rng.standard_normal(k) + 10**log_noise * rng.standard_normal(n)
    X *= 10.0 ** rng.integers(-8, 8, k)
    fit = ols.fit(X, y, intercept=intercept)
    assert_promise(fit, *exact_fit(with_ones(X) if intercept else X, y))


@pytest.mark.parametrize("k", [34, 41])
@pytest.mark.parametrize("condition", [10, 1e8])
def test_promise_with_many_columns(rng, k, condition, instruction_set):
    X = conditioned(rng, 700, k, condition)
    y = X.sum(axis=1) + rng.standard_normal(700)
    assert_promise(ols.fit(X, y), *exact_fit(with_ones(X), y))


@pytest.mark.parametrize("formula", ["y ~ a + c + t + u", "y ~ 0 + t + a + u", "y ~ a * t"])
def test_promise_with_factors(formula, instruction_set):
    data = made_up_survey(30_000)
    data["t"] = 1.7e9 + np.round(1e3 * data["x"])
    data["u"] = data["t"] + data["z"]
    columns = {"Intercept": np.ones(len(data)), "t": data["t"], "u": data["u"]}
    for name in "ac":
        for level in data[name].unique():
            columns[f"{name}[{level}]"] = data[name] == level
            columns[f"{name}[{level}]:t"] = (data[name] == level) * data["t"]
    fit = ols.lm(formula, data)
    assert_promise(fit, *exact_fit(pd.DataFrame(columns)[fit.names].to_numpy(float), data["y"]))


def test_promise_with_equal_weights_and_a_rare_base(instruction_set):
    data = made_up_survey(400_000).sort_values("a").assign(w=0.1)
    data.iloc[:30, 0] = "first"
    X = with_ones(np.column_stack([*(data["a"] == level for level in "pqr"), data["x"]]))
    fit = ols.lm("y ~ a + x", data, weights="w", cov="classical")
    assert_promise(fit, *exact_fit(X, data["y"]))


@pytest.mark.parametrize("condition", [1, 1e9])
@pytest.mark.parametrize("errors", ["HC0", "HC3", "cluster"])
def test_promise_under_robust_errors(rng, condition, errors, instruction_set):
    X, weights = conditioned(rng, 300, 3, condition) + 2, rng.uniform(0.1, 9, 300)
    y, groups = X.sum(axis=1) + rng.standard_normal(300), rng.integers(0, 25, 300)
    if errors == "cluster":
        fit = ols.fit(X, y, weights=weights, cluster=groups)
        params, bse = exact_sandwich(with_ones(X), y, weights, groups=groups.tolist())
        bse *= np.sqrt(25 / 24 * 299 / 296)
    else:
        fit = ols.fit(X, y, weights=weights, cov=errors)
        params, bse = exact_sandwich(with_ones(X), y, weights, power=2 * (errors == "HC3"))
    assert_promise(fit, params, bse)


def test_promise_under_replicates(rng):
    X, weights = conditioned(rng, 150, 3, 1e9) + 2, rng.uniform(0.5, 2, (5, 150))
    y = X.sum(axis=1) + rng.standard_normal(150)
    refits = np.array([exact_sandwich(with_ones(X), y, w)[0] for w in weights])
    data = {
        "y": y,
        **dict(zip("abc", X.T, strict=True)),
        **dict(zip("wpqrs", weights, strict=True)),
    }
    fit = ols.lm("y ~ a + b + c", data, design=ols.ReplicateDesign("w", list("pqrs"), "brr"))
    assert_promise(fit, refits[0], np.sqrt(np.square(refits[1:] - refits[0]).mean(axis=0)))


@pytest.mark.parametrize("noise", [1e-9, 1e-12, 1e-14])
@pytest.mark.parametrize("n", [200, 50_000])
def test_tiny_noise(rng, n, noise):
    X = rng.standard_normal((n, 2))
    y = 1 + X @ [2, 3] + noise * rng.standard_normal(n)
    assert_promise(ols.fit(X, y), *exact_fit(with_ones(X), y))


def test_past_the_promise_the_warning_gives_true_digits(rng):
    X = conditioned(rng, 500, 4, 1e13)
    y = rng.standard_normal(500)
    with pytest.warns(ols.FitWarning, match=r"sure only to about \d digits") as caught:
        fit = ols.fit(X, y)
    vouched = int(str(caught[0].message).split()[-2])
    assert_allclose(fit.bse, exact_fit(with_ones(X), y)[1], rtol=10.0**-vouched)


def test_results_do_not_depend_on_the_thread_count():
    data = made_up_survey(300_000)
    for options in ({}, {"weights": "w", "cov": "HC3"}, {"cluster": "psu"}):
        one, *more = (ols.lm("y ~ a * b + c + x", data, threads=t, **options) for t in (1, 2, 7))
        for other in more:
            assert (other.params.tobytes(), other.bse.tobytes()) == (
                one.params.tobytes(),
                one.bse.tobytes(),
            )


@pytest.mark.parametrize("n", [300, 1500, 5000, 200_000])
def test_dependent_columns_of_few_values_are_aliased(n, instruction_set):
    """Repeated values round the same way each time, which is the worst case for the sums."""
    for seed in range(6):
        rng = np.random.default_rng(seed)
        q, age, area = rng.integers(1, 6, n), rng.integers(18, 80, n), rng.integers(0, 40, n)
        data = {"y": rng.normal(50, 1, n), "q": q, "age": age, "tens": age / 10, "area": area}
        data |= {"rate": np.sin(area), "w": rng.choice([0.1, 0.7], n)}
        for terms, last in [
            ("C(q) + log(q)", "log(q)"),
            ("C(q) + age + tens", "tens"),
            ("0 + rate + C(area)", "C(area)[39]"),
        ]:
            with pytest.warns(ols.FitWarning, match="Aliased"):
                fit = ols.lm(
                    f"y ~ {terms}", data, weights="w" if seed % 2 else None, cov="classical"
                )
            assert (fit.aliased[-1:], fit.df_model) == ([last], len(fit.params) - 2)
        X = np.column_stack([q[:, None] == np.arange(2, 6), np.log(q)])
        with pytest.warns(ols.FitWarning, match="Aliased"):
            fits = (
                ols.Accumulator().update(X, data["y"]).fit(),
                ols.fit(scipy.sparse.csr_array(np.column_stack([X, np.zeros((n, 3))])), data["y"]),
            )
        assert [fit.rank for fit in fits] == [5, 5]
        with pytest.warns(ols.FitWarning, match="exact"):
            assert (
                ols.Accumulator().update(X[:, :4], X[:, 4]).fit().ssr
                == ols.lm("rate ~ C(area)", data).ssr
                == 0
            )
