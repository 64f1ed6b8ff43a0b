"""ols.fit on real data, on every kind of array, and on bad input."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ols_native as ols
from oracles import assert_same_fit, with_ones

SHARED = """params bse tvalues pvalues nobs df_resid df_model rsquared rsquared_adj fvalue f_pvalue
ssr ess scale llf aic bic resid fittedvalues"""


@pytest.mark.parametrize("name", ["anes96", "randhie", "longley"])
def test_agrees_with_statsmodels_on_real_data(name, instruction_set):
    data = getattr(sm.datasets, name).load_pandas()
    ours, theirs = (
        ols.fit(data.exog, data.endog),
        sm.OLS(data.endog, sm.add_constant(data.exog)).fit(),
    )
    assert ours.names == ["Intercept", *data.exog]
    for attribute in SHARED.split():
        assert_allclose(
            getattr(ours, attribute), getattr(theirs, attribute), rtol=1e-7, err_msg=attribute
        )
    assert_allclose(ours.conf_int(0.1), theirs.conf_int(0.1), rtol=1e-7)
    assert_allclose(ours.cov_params(), theirs.cov_params(), rtol=1e-7)
    assert_allclose(ours.xtx_inv_diag, np.diag(theirs.normalized_cov_params), rtol=1e-7)
    assert_allclose(ours.predict(data.exog.iloc[:5, ::-1]), theirs.fittedvalues[:5], rtol=1e-9)


@given(
    n=st.integers(45, 1500), k=st.integers(1, 40), order=st.sampled_from("CF"), f32=st.booleans()
)
def test_every_shape(instruction_set, n, k, order, f32):
    rng = np.random.default_rng(n * k)
    X = np.asarray(rng.standard_normal((n, k)), np.float32 if f32 else np.float64, order=order)
    y = rng.standard_normal(n)
    assert_allclose(ols.fit(X, y).params, np.linalg.lstsq(with_ones(X), y)[0], atol=1e-11)


def test_a_wide_model(rng):
    X, y = rng.standard_normal((1500, 611)), rng.standard_normal(1500)
    theirs = sm.OLS(y, with_ones(X)).fit(method="qr", cov_type="HC1")
    assert_allclose(ols.fit(X, y, cov="HC1").bse, theirs.bse, rtol=1e-9)


def _memory_map(X, folder):
    np.save(folder / "x.npy", X)
    return np.load(folder / "x.npy", mmap_mode="r")


def _misaligned(X, _):
    records = np.zeros(len(X), dtype=[("pad", "i1"), ("x", "f8", X.shape[1])])
    records["x"] = X
    return records["x"]


DTYPES = ["f2", "f4", "g", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">f8", ">i4", "O"]
FORMS = {
    **{dtype: lambda X, _, dtype=dtype: X.astype(dtype) for dtype in DTYPES},
    "fortran": lambda X, _: np.asfortranarray(X),
    "reversed": lambda X, _: X[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda X, _: np.repeat(np.repeat(X, 3, axis=0), 2, axis=1)[::3, ::2],
    "misaligned": _misaligned,
    "memory map": _memory_map,
    "lists": lambda X, _: X.tolist(),
    "pandas": lambda X, _: pd.DataFrame(X, columns=["x1", "x2", "x3"]).astype({"x2": "Int64"}),
    "polars": lambda X, _: pl.DataFrame(X, schema=["x1", "x2", "x3"]),
    "csr": lambda X, _: scipy.sparse.csr_array(X),
    "coo": lambda X, _: scipy.sparse.coo_matrix(X),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_array(form, rng, tmp_path, instruction_set):
    X, y = rng.integers(0, 100, (777, 3)).astype(float), rng.standard_normal(777)
    given, expected = FORMS[form](X, tmp_path), ols.fit(X, y)
    fit = ols.fit(given, y)
    assert_same_fit(fit, expected, rtol=1e-13)
    assert_allclose(fit.resid, expected.resid, atol=1e-13)
    assert_allclose(fit.predict(given), expected.fittedvalues, atol=1e-13)


@pytest.mark.parametrize("options", [{}, {"cov": "HC2"}, {"intercept": False}])
def test_large_sparse_input(rng, options):
    X = scipy.sparse.csr_array(np.maximum(rng.random((30_000, 60)) - 0.97, 0))
    y, w = X @ rng.standard_normal(60) + rng.standard_normal(30_000) + 50, rng.uniform(0, 2, 30_000)
    assert_same_fit(ols.fit(X, y, **options), ols.fit(X.toarray(), y, **options))
    w[::7], y[::11] = 0, np.nan
    options = {**options, "weights": w, "missing": "drop"}
    assert_same_fit(ols.fit(X, y, **options), ols.fit(X.toarray(), y, **options))


def test_one_dimension_is_one_column_and_booleans_are_numbers(xy):
    X, y = xy
    fit = ols.fit(X[:, 0] > 0, y[:, None])
    assert fit.params[1] == pytest.approx(y[X[:, 0] > 0].mean() - y[X[:, 0] <= 0].mean())
    assert_allclose(fit.predict([0, 1]), np.cumsum(fit.params))


@pytest.mark.parametrize(("offset", "spread"), [(1.7e9, 20), (2.5e14, 1e13)])
def test_a_large_offset(xy, offset, spread):
    X, y = xy
    shifted = offset + spread * X
    assert_allclose(
        ols.fit(shifted, y).params[1:], ols.fit(shifted - offset, y).params[1:], rtol=1e-13
    )


@pytest.mark.parametrize("cov", ["classical", "HC3"])
@pytest.mark.parametrize(
    "units",
    [
        (1e6, 1e-6, 1),
        (1e160, 1, 1),
        (1e-160, 1, 1),
        (1, 1, 1e160),
        (1, 1, 1e-160),
        (1e-300, 1e300, 1),
    ],
)
def test_units_do_not_matter(xy, units, cov):
    X, y = xy
    fit, expected = ols.fit(X * units[:2], y * units[2], cov=cov), ols.fit(X, y, cov=cov)
    assert_allclose(fit.tvalues, expected.tvalues, rtol=1e-12)
    assert_allclose(fit.bse[1:] / units[2] * units[:2], expected.bse[1:], rtol=1e-12)
    assert_allclose(fit.resid / units[2], expected.resid, atol=1e-12)
    assert (fit.rsquared, fit.fvalue) == pytest.approx((expected.rsquared, expected.fvalue))


@pytest.mark.parametrize("n", [50, 200, 5000, 100_000])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_the_later_dependent_column_is_aliased_every_time(rng, n, dtype):
    for _ in range(5):
        a, b, c = (1e4 * rng.standard_normal((3, n))).astype(dtype)
        dummies, y = rng.integers(0, 3, n)[:, None] == np.arange(3), rng.standard_normal(n)
        X = np.column_stack([a, b, a + b, dummies, np.zeros(n), c]).astype(dtype)
        with pytest.warns(ols.FitWarning, match="'x3', 'x6', 'x7'"):
            fit = ols.fit(X, y)
        assert (fit.aliased, fit.rank) == (["x3", "x6", "x7"], 6)
        assert_allclose(
            fit.bse[[0, 1, 2, 4, 5, 8]], ols.fit(X[:, [0, 1, 3, 4, 7]], y).bse, rtol=1e-10
        )


@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_constant_column(xy, at):
    X, y = xy
    padded, expected = np.insert(X, at, 2.0, axis=1), ols.fit(X, y + 1e9)
    with pytest.warns(ols.FitWarning, match="intercept=False"):
        assert ols.fit(padded, y).aliased == [f"x{at + 1}"]
    fit = ols.fit(padded, y + 1e9, intercept=False)
    assert_allclose(fit.bse, np.insert(expected.bse[1:], at, expected.bse[0] / 2), rtol=1e-12)
    assert (fit.rsquared, fit.df_model) == (pytest.approx(expected.rsquared), 2)


def test_columns_that_add_up_to_a_constant_get_a_centred_r2(rng):
    X, y = rng.integers(0, 3, 900)[:, None] == np.arange(3), 100 + rng.standard_normal(900)
    assert ols.fit(X, y, intercept=False).rsquared == pytest.approx(ols.fit(X[:, 1:], y).rsquared)


@pytest.mark.parametrize("cov", ["classical", "HC1"])
@pytest.mark.parametrize("n", [20, 200, 100_000])
def test_an_exact_fit_has_no_tests(rng, n, cov):
    X = rng.standard_normal((n, 2))
    with pytest.warns(ols.FitWarning, match="exact"):
        fit = ols.fit(X, 1 + 0.1 * X[:, 0], cov=cov)
    assert_allclose(fit.params, [1, 0.1, 0], atol=1e-15)
    assert np.isnan([*fit.pvalues, fit.f_pvalue]).all()
    assert (fit.rsquared, fit.ssr) == (1, 0)
    assert "exact" in fit.summary()


def test_a_constant_response(xy):
    with pytest.warns(ols.FitWarning, match="constant"):
        fit = ols.fit(xy[0], np.full(200, 0.1))
    assert np.isnan([fit.rsquared, *fit.pvalues]).all()
    assert_allclose(fit.params, [0.1, 0, 0])


@pytest.mark.parametrize("n", [0, 1, 2])
def test_too_few_rows(xy, n):
    with pytest.raises(ols.DataError, match=f"n = {n}, for k = 3"):
        ols.fit(xy[0][:n], xy[1][:n])


def test_as_many_rows_as_coefficients(xy):
    X, y = xy[0][:3], xy[1][:3]
    with pytest.warns(ols.FitWarning, match="as many coefficients as rows"):
        fit = ols.fit(X, y)
    assert_allclose(fit.params, np.linalg.solve(with_ones(X), y))
    assert np.isnan([*fit.bse, *fit.pvalues, fit.scale]).all()
    assert fit.to_dict()["sigma"] is None


def test_missing_and_infinite_values(xy):
    X, y = xy
    X[17, 1] = y[[17, 40]] = np.nan
    with pytest.raises(ols.DataError, match=r"'x2' is missing.* row 17 .*missing='drop'"):
        ols.fit(X, y)
    fit, keep = ols.fit(X, y, missing="drop"), ~np.isnan(y)
    assert (fit.dropped, fit.n_dropped, len(fit.resid)) == ({"x2": 1, "y": 2}, 2, 198)
    assert_same_fit(fit, ols.fit(X[keep], y[keep]))
    X[150, 0] = -np.inf
    with pytest.raises(ols.DataError, match="'x1' is infinite in row 150"):
        ols.fit(X, y, missing="drop")


def test_masked_means_missing(xy):
    X, y = xy
    X[5, 0] = y[9] = -9999
    masked = np.ma.masked_equal(X, -9999), np.ma.masked_equal(y, -9999)
    with pytest.raises(ols.DataError, match="row 5"):
        ols.fit(*masked)
    assert_same_fit(
        ols.fit(*masked, missing="drop"), ols.fit(np.delete(X, [5, 9], 0), np.delete(y, [5, 9]))
    )


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda X, y: {"X": X + 0j}, ValueError, "complex"),
        (lambda X, y: {"X": X.reshape(10, 20, 2)}, ValueError, "axes"),
        (lambda X, y: {"X": [[1, 2], [3]]}, ValueError, "differ in length"),
        (lambda X, y: {"X": None}, TypeError, "must be an array"),
        (lambda X, y: {"X": "y ~ x"}, TypeError, "ols.lm"),
        (lambda X, y: {"X": pd.DataFrame({"g": ["a", "b"] * 100})}, ValueError, "ols.lm"),
        (lambda X, y: {"X": np.zeros((200, 10_001))}, ValueError, "10,000"),
        (lambda X, y: {"y": y[:-1]}, ValueError, "200 rows, but y has 199"),
        (lambda X, y: {"y": X}, ValueError, "one axis"),
        (lambda X, y: {"y": ["a"] * 200}, ValueError, "'a' in row 0"),
        (lambda X, y: {"names": ["a"]}, ValueError, "names has 1"),
        (lambda X, y: {"names": ["a", "a"]}, ValueError, "repeated"),
        (lambda X, y: {"missing": "omit"}, ValueError, "'raise', 'drop'"),
        (lambda X, y: {"threads": 0}, ValueError, "1 or more"),
        (lambda X, y: {"threads": 1.5}, TypeError, "whole number"),
        (lambda X, y: {"intercept": "no"}, TypeError, "True or False"),
        (lambda X, y: {"X": pd.DataFrame(X), "y": pd.Series(y)[::-1]}, ValueError, "indexes"),
        (lambda X, y: {"y": pd.Series(y), "weights": pd.Series(y**2)[::-1]}, ValueError, "indexes"),
    ],
)
def test_bad_arguments(xy, change, error, words):
    with pytest.raises(error, match=words):
        ols.fit(**{"X": xy[0], "y": xy[1], **change(*xy)})


def test_tiny_p_values_are_not_zero(xy):
    fit = ols.fit(*xy)
    assert 0 < fit.pvalues[1] < 1e-60


@pytest.mark.parametrize("spoil", ["one cell", "all", "order"])
def test_residuals_of_overwritten_data_are_refused(rng, spoil):
    X, y = rng.integers(0, 9, (200, 2)), rng.integers(0, 9, 200)
    fit = ols.fit(X, y)
    if spoil == "order":
        X[:], y[:] = X[::-1].copy(), y[::-1].copy()
    else:
        X[100 if spoil == "one cell" else slice(None), 0] += 1
    with pytest.raises(ols.DataError, match="have changed"):
        _ = fit.resid


def test_the_callers_data_are_left_alone_and_the_fit_is_frozen(xy):
    X, y = xy
    X[3, 0] = np.nan
    before = X.copy(), y.copy()
    fit = ols.fit(X, y, missing="drop", weights=np.abs(y), cov="HC3")
    fit.adequacy(), fit.influence()
    assert_array_equal(X, before[0])
    assert_array_equal(y, before[1])
    with pytest.raises(AttributeError):
        fit.params = 0
    with pytest.raises(ValueError, match="read-only"):
        fit.params[0] = 0


def test_a_pickled_fit_holds_no_rows(rng):
    X, y = rng.standard_normal((50_000, 2)), rng.standard_normal(50_000)
    for fit in (ols.fit(X, y), ols.fit(X, y, cluster=np.arange(50_000) // 2)):
        assert len(fit.resid) == 50_000
        stored = pickle.dumps(fit)
        assert len(stored) < 4000
        assert pickle.loads(stored).to_dict() == fit.to_dict()
    assert_array_equal(pickle.loads(stored).predict(X[:3]), fit.predict(X[:3]))
    with pytest.raises(ols.NotAvailableError, match="has none"):
        _ = pickle.loads(stored).resid
