"""Each quicker way through the library, against an independent answer."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ols_native as ols
from ols_native import _core
from ols_native.model import coding
from oracles import assert_same_fit, made_up_survey, with_ones

COVARIANCES = ["classical", "HC0", "HC1", "HC2", "HC3"]


@pytest.mark.parametrize("cov", COVARIANCES)
def test_arrays_take_the_direct_way(xy, cov, monkeypatch):
    expected = ols.fit(xy[0].tolist(), xy[1], cov=cov)
    monkeypatch.delattr(_core, "accumulate")
    monkeypatch.delattr(_core, "evaluate")
    fit = ols.fit(*xy, cov=cov)
    assert_same_fit(fit, expected)
    assert_allclose(fit.predict(xy[0]), with_ones(xy[0]) @ fit.params)


def test_a_sparse_matrix_is_never_made_dense(rng, monkeypatch):
    X, y = scipy.sparse.random_array((900, 6), density=0.1, rng=rng).tocsr(), rng.normal(5, 1, 900)
    dense = ols.fit(X.toarray(), y, cov="HC1")
    fitted, r = dense.fittedvalues, np.corrcoef(X.toarray(), rowvar=False)
    monkeypatch.setattr(type(X), "toarray", None)
    fit = ols.fit(X, y, cov="HC1")
    assert_same_fit(fit, dense)
    assert_allclose(fit.predict(X), fitted)
    assert_allclose(ols.correlation(X).r, r)


def test_a_repeated_model_is_coded_once():
    data = made_up_survey(300)
    ols.lm("y ~ a * x + b", data)
    before = coding._coded_terms.cache_info()
    ols.lm("y ~ a * x + b", data)
    assert coding._coded_terms.cache_info()[:2] == (before.hits + 1, before.misses)


@pytest.mark.parametrize("rows", [40, 3000])
@pytest.mark.parametrize("role", [None, "weights", "freq"])
@pytest.mark.parametrize("cov", COVARIANCES)
def test_arrays_with_options(rng, rows, role, cov):
    X, y, w = rng.normal(5, 1, (rows, 2)), rng.standard_normal(rows), rng.integers(0, 4, rows)
    y[3] = np.nan
    options = {"cov": cov, "missing": "drop", "names": ["a", "b"], **({role: w} if role else {})}
    fit = ols.fit(X, y, **options)

    counts = np.isfinite(y) * {None: 1, "weights": w > 0, "freq": w}[role]
    kept = np.repeat(np.arange(rows), counts)
    oracle = sm.WLS(y[kept], with_ones(X[kept]), w[kept] if role == "weights" else 1.0)
    expected = oracle.fit(cov_type=cov.replace("classical", "nonrobust"))
    assert (fit.names, fit.nobs) == (["Intercept", "a", "b"], len(kept))
    assert_allclose([fit.params, fit.bse], [expected.params, expected.bse], rtol=1e-9)

    general = ols.fit(X.tolist(), y, **options)
    assert_same_fit(pickle.loads(pickle.dumps(fit)), general)
    assert_allclose(fit.resid, general.resid, atol=1e-13)
    assert str(fit.summary()) == str(general.summary())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": ["a", "a"]}, "'a' is repeated"),
        ({"names": ["a"]}, "names has 1 entries"),
        ({"weights": np.ones(3)}, "weights has 3"),
        ({"weights": np.zeros(200)}, "200 rows with a weight of zero"),
        ({"weights": -np.ones(200)}, "is -1.0 in row 0"),
        ({"freq": np.full(200, 0.5)}, "a whole number"),
        ({"weights": np.ones(200), "freq": np.ones(200)}, "contradict"),
        ({"cov": ["HC1"]}, "cov"),
        ({"threads": True}, "threads"),
    ],
)
def test_arrays_with_bad_options(xy, options, message):
    ols.fit(*xy, threads=1)
    with pytest.raises((ols.DataError, TypeError), match=message):
        ols.fit(*xy, **options)


def test_a_row_of_leverage_one_in_an_array(xy):
    X = np.column_stack([xy[0], np.arange(200) == 7])
    with pytest.warns(ols.FitWarning, match="leverage 1: row 7"):
        assert np.isnan(ols.fit(X, xy[1], cov="HC3").bse).tolist() == [False, False, False, True]


LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "float32": lambda X: X.astype(np.float32),
    "int16": lambda X: np.asfortranarray(X, np.int16),
    "beside NaN": lambda X: np.column_stack([X, np.full(len(X), np.nan)])[:, :-1],
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "frame": pd.DataFrame,
    "sparse": scipy.sparse.csc_array,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("rows", "width"), [(1, 1), (45, 3), (4500, 19), (70_001, 8)])
def test_predictions_from_each_layout(rng, instruction_set, layout, rows, width):
    fit = ols.fit(rng.normal(3, 1, (300, width)), rng.standard_normal(300))
    new = rng.integers(-9, 9, (rows, width)).astype(float)
    assert_allclose(fit.predict(LAYOUTS[layout](new)), with_ones(new) @ fit.params, atol=1e-12)
    if layout != "int16":
        new[-1, -1] = np.nan
        assert_allclose(fit.predict(LAYOUTS[layout](new)), with_ones(new) @ fit.params, atol=1e-12)
        new[0, 0] = np.inf
        with pytest.raises(ols.DataError, match="infinite in row 0"):
            fit.predict(LAYOUTS[layout](new))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_predictions_keep_their_digits_beside_an_offset(rng, form):
    X, y = rng.integers(0, 50, (500, 2)).astype(float), rng.standard_normal(500)
    assert_allclose(
        ols.fit(X + 1e12, y).predict(form(X + 1e12)), ols.fit(X, y).predict(X), 0, 1e-13
    )


@pytest.mark.parametrize("role", [None, "weights", "freq"])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_sparse_robust_errors(rng, role, offset):
    X = scipy.sparse.csr_array(np.maximum(rng.random((4000, 12)) - 0.9, 0))
    y, w = offset + rng.standard_normal(4000), rng.integers(0, 4, 4000)
    y[::9] = np.nan
    options = {"cov": "HC1", "missing": "drop", **({role: w} if role else {})}
    fit, dense = ols.fit(X, y, **options), ols.fit(X.toarray(), y, **options)
    assert_same_fit(fit, dense)
    assert_allclose(fit.predict(X), dense.predict(X.toarray()), rtol=1e-14, atol=1e-14)


@settings(max_examples=40)
@given(st.tuples(*[st.integers(1, 300)] * 3), st.booleans(), st.booleans(), st.integers(0, 99))
def test_products_with_blocks_of_zeros(shape, flip_a, flip_b, seed):
    rng = np.random.default_rng(seed)

    def patchy(rows, columns, flip):
        patches = rng.random((rows // 30 + 1, columns // 100 + 1)) < 0.5
        mask = np.kron(patches, np.ones((30, 100)))[:rows, :columns]
        return np.asarray(mask * rng.integers(-9, 9, mask.shape), order="F" if flip else "C")

    a, b = patchy(shape[0], shape[1], flip_a), patchy(shape[2], shape[1], flip_b).T
    assert_array_equal(_core.product(a, b, 2), a @ b)


def test_leverage_with_many_factor_terms(rng, instruction_set):
    data = made_up_survey(1500).assign(
        **{f"f{at}": rng.choice(list("uvw"), 1500) for at in range(7)}
    )
    data = data.assign(**{f"n{at}": rng.standard_normal(1500) for at in range(8)})
    terms = ["a * x", "b * z", *(f"f{at}" for at in range(7)), *(f"n{at}" for at in range(8))]
    formula = f"y ~ {' + '.join(terms)}"
    table, expected = (
        ols.lm(formula, data).influence(),
        smf.ols(formula, data).fit().get_influence(),
    )
    assert_allclose(table["leverage"], expected.hat_matrix_diag, rtol=1e-9)
    assert_allclose(table["cooks_d"], expected.cooks_distance[0], rtol=1e-7, atol=1e-15)


@pytest.mark.parametrize("ordered", [True, False])
def test_very_many_clusters(rng, ordered):
    data = made_up_survey(150_000)
    # Odd numbers alone, so that some identifiers have no rows.
    households = np.arange(len(data)) // 2 * 2 + 1
    data["household"] = households if ordered else rng.permutation(households)
    formula = "y ~ a + c + x"
    fit = ols.lm(formula, data, cluster="household", threads=2)
    clusters = {"groups": data["household"]}
    expected = smf.ols(formula, data).fit(cov_type="cluster", cov_kwds=clusters)
    assert fit.df_test == 74_999
    assert_allclose(fit.bse, expected.bse, rtol=1e-9)
    assert_array_equal(fit.bse, ols.lm(formula, data, cluster="household", threads=1).bse)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@pytest.mark.parametrize("count", [3, 200, 3000])
def test_polars_text_and_categoricals(rng, dtype, count):
    # Other columns use up codes, and labels lie on both sides of the length that a view holds.
    others = pl.Series([f"other {at}" for at in range(count)], dtype=pl.Categorical)
    labels = np.array([None, *(f"{at:0{10 + at % 5}}a" for at in range(count))])
    g, y = labels[rng.integers(0, count + 1, 70_000)], rng.standard_normal(70_000)
    frame = pl.DataFrame({"g": pl.Series(g.tolist(), dtype=dtype), "y": y})
    fit = ols.lm("y ~ 0 + g", pl.concat([frame[5:], frame[:5]], rechunk=False))
    means = pd.Series(y).groupby(g).mean()
    assert len(others) == count
    assert fit.names == [f"g[{label}]" for label in means.index]
    assert_allclose(fit.params, means, atol=1e-12)


def test_one_formula_on_changing_levels():
    data = made_up_survey(400)
    parts = [data, data[data["a"] != "p"], data[data["a"] != "q"], data.assign(a=data["a"] + "x")]
    for part in [*parts, *parts]:
        fit, expected = ols.lm("y ~ a * x", part), smf.ols("y ~ a * x", part).fit()
        assert fit.names == [name.replace("[T.", "[") for name in expected.params.index]
        assert_allclose(fit.params, expected.params, rtol=1e-9)


def test_a_sparse_matrix_with_repeated_entries(rng):
    entries = np.ones(800, bool), rng.integers(0, 10, 800), np.arange(0, 801, 2)
    X = scipy.sparse.csr_matrix(entries, (400, 10))
    y = X.toarray() @ np.arange(10.0) + rng.standard_normal(400)
    fit, dense = ols.fit(X, y, cov="HC1"), ols.fit(X.toarray(), y, cov="HC1")
    assert_same_fit(fit, dense)
    assert_allclose(fit.predict(X), dense.fittedvalues, atol=1e-12)
    assert X.nnz == 800


def test_an_exact_fit_with_a_row_of_leverage_one():
    x = np.arange(8.0)
    with pytest.warns(ols.FitWarning):
        assert_array_equal(ols.fit(np.c_[x, x == 3], 2 * x + 1, cov="HC3").bse, [0, 0, np.nan])


def test_named_polars_categories():
    g = pl.Series(["b", "a", "b", "a", None], dtype=pl.Categorical(pl.Categories("answers")))
    assert_allclose(ols.lm("y ~ g", pl.DataFrame({"g": g, "y": [4, 1, 6, 3, 9]})).params, [2, 3])
