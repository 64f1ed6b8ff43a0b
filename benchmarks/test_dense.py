"""Arrays. In the races on shapes, ours also fits an intercept, which the peers are spared."""

import subprocess
import sys

import numpy as np
import polars as pl
import polars_ds
import pytest
import scipy.sparse
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

import ols_native as ols
from machine import in_a_new_process
from peers import numpy_normal_equations, numpy_sandwich, ours
from workloads import dense

TALL = [(2_000_000, 5), (1_000_000, 10), (1_000_000, 20), (1_000_000, 50), (400_000, 100)]
TARGETS = {
    **dict.fromkeys(TALL, 2 if ols._core.instruction_set() == "avx2" else 3),
    (100_000, 300): 2,
    (20_000, 1000): 1.5,
    (10_000, 10): 2,
    (200, 5): 1,
}
BETWEEN = [
    (5_000_000, 1),
    (1_500_000, 7),
    (777_777, 33),
    (250_000, 147),
    (50_000, 523),
    (60_000, 17),
    (1500, 31),
]
PEERS = {
    "numpy": numpy_normal_equations,
    "lstsq": lambda X, y: np.linalg.lstsq(X, y)[0],
    "statsmodels": lambda X, y: ours(sm.OLS(y, X).fit()),
    "scikit-learn": lambda X, y: LinearRegression(fit_intercept=False).fit(X, y).coef_,
}


def shapes(some):
    return pytest.mark.parametrize("shape", some, ids=lambda shape: "{}x{}".format(*shape))


def race_on(timed, limit, race, X, y, who, target):
    if who == "ours":
        np.testing.assert_allclose(
            ols.fit(X, y, intercept=False).params, PEERS["numpy"](X, y), atol=1e-9
        )
        timed(race, who, lambda: ols.fit(X, y).bse)
        limit(race, X.nbytes + y.nbytes, len(y) * (X.shape[1] + 1) * (X.shape[1] + 2))
    else:
        np.testing.assert_allclose(
            PEERS[who](X[:3000], y[:3000]),
            ols.fit(X[:3000], y[:3000], intercept=False).params,
            atol=1e-9,
        )
        timed(race, who, lambda: PEERS[who](X, y), target, comparable=False)


@pytest.mark.parametrize("who", ["ours", *PEERS])
@shapes(TARGETS)
@pytest.mark.parametrize("order", "CF")
def test_shapes(timed, limit, order, shape, who):
    race = f"{shape[0]:,} x {shape[1]} {order}"
    race_on(
        timed, limit, race, *dense(*shape, order), who, TARGETS[shape] if who == "numpy" else None
    )


@pytest.mark.parametrize("who", ["ours", "numpy"])
@shapes(BETWEEN)
@pytest.mark.parametrize("order", "CF")
def test_between(timed, limit, order, shape, who):
    race_on(timed, limit, f"{shape[0]:,} x {shape[1]} {order}", *dense(*shape, order), who, 2)


@pytest.mark.filterwarnings("ignore:Aliased")
@pytest.mark.parametrize("who", ["ours", "plain fit"])
@pytest.mark.parametrize(
    ("case", "most"),
    [
        ("float32", 1),
        ("aliased", 2),
        ("R2 = 1 - 1e-12", 2),
        ("weights", None),
        ("HC1", 3),
        ("cluster", 3),
        ("HC3", 5),
    ],
)
@shapes([(1_000_000, 10), (1_000_000, 50)])
def test_against_our_plain_fit(timed, shape, case, most, who):
    X, y = dense(*shape)
    options = {}
    if who == "ours":
        if case == "float32":
            X, y = X.astype(np.float32), y.astype(np.float32)
        elif case == "aliased":
            X = np.column_stack([X[:, :-1], X[:, 0] + X[:, 1]])
        elif case.startswith("R2"):
            y = X.sum(axis=1) + 1e-6 * np.sqrt(shape[1]) * np.random.default_rng(1).standard_normal(
                len(y)
            )
        elif case == "cluster":
            options = {"cluster": np.random.default_rng(1).integers(0, 1000, len(y))}
        else:
            options = (
                {"weights": np.abs(y), "cov": "classical"} if case == "weights" else {"cov": case}
            )
    timed(
        f"{shape[0]:,} x {shape[1]} {case}",
        who,
        lambda: ols.fit(X, y, **options).bse,
        most and -most,
        False,
    )


@pytest.mark.parametrize("who", ["ours", "numpy", "statsmodels"])
@pytest.mark.parametrize("case", ["weights", "HC1", "HC3"])
@shapes([(200, 5), (5000, 8), (300_000, 12)])
def test_options(timed, shape, case, who):
    X, y = dense(*shape)
    with_ones = sm.add_constant(X)
    weights, cov = (np.abs(y), "classical") if case == "weights" else (None, case)

    def by_statsmodels():
        model = sm.OLS(y, with_ones) if weights is None else sm.WLS(y, with_ones, weights)
        return model.fit(cov_type=cov.replace("classical", "nonrobust")).bse

    calls = {
        "ours": lambda: ols.fit(X, y, weights=weights, cov=cov).bse,
        "numpy": lambda: numpy_sandwich(with_ones, y, weights, cov),
        "statsmodels": by_statsmodels,
    }
    timed(f"{shape[0]:,} x {shape[1]} with {case}", who, calls[who], 2)


@pytest.mark.parametrize("who", ["ours", "polars-ds"])
@shapes([(200, 5), (300_000, 12)])
def test_polars_frame(timed, shape, who):
    X, y = dense(*shape)
    frame = pl.DataFrame(X).with_columns(y=y)
    report = polars_ds.lin_reg_report(*frame.columns[:-1], target="y", add_bias=True)
    calls = {
        "ours": lambda: ols.lm("y ~ .", frame).bse[1:],
        "polars-ds": lambda: frame.select(report).to_series().struct["std_err"].to_numpy()[:-1],
    }
    timed(f"lm, polars frame of {shape[0]:,} x {shape[1]}", who, calls[who], 2)


@pytest.mark.parametrize("who", ["ours", "lstsq"])
@shapes([(1_000_000, 10), (1_000_000, 50), (400_000, 100)])
def test_double_double(timed, shape, who):
    X, y = dense(*shape)
    rotation = np.linalg.qr(np.random.default_rng(1).standard_normal((shape[1],) * 2))[0]
    X = X @ (np.geomspace(1, 1e-7, shape[1])[:, None] * rotation)
    call = {
        "ours": lambda: ours(ols.fit(X, y, intercept=False)),
        "lstsq": lambda: PEERS["lstsq"](X, y),
    }
    timed(f"{shape[0]:,} x {shape[1]} condition 1e7", who, call[who], 3)


@pytest.mark.parametrize("who", ["ours", "numpy"])
def test_accumulator(timed, who):
    X, y = dense(1_000_000, 20)
    chunks = list(zip(np.split(X, 10), np.split(y, 10), strict=True))

    def accumulated():
        return ours(sum(ols.Accumulator(intercept=False).update(*chunk) for chunk in chunks).fit())

    def summed():
        return np.linalg.solve(sum(a.T @ a for a, _ in chunks), sum(a.T @ b for a, b in chunks))

    timed(
        "Accumulator, 10 chunks of 100,000 x 20", who, accumulated if who == "ours" else summed, 2
    )


@pytest.mark.parametrize("who", ["ours", "scipy"])
@pytest.mark.parametrize(("k", "density"), [(50, 0.1), (1000, 0.01)])
def test_sparse(timed, k, density, who):
    X = scipy.sparse.random_array((500_000, k), density=density, format="csr", rng=0)
    y = np.random.default_rng(0).standard_normal(500_000)
    call = {
        "ours": lambda: ours(ols.fit(X, y, intercept=False)),
        "scipy": lambda: np.linalg.inv((X.T @ X).toarray()) @ (X.T @ y),
    }
    timed(f"sparse 500,000 x {k}, {density:.0%} filled", who, call[who], 2)


@pytest.mark.parametrize("who", ["ours", "scipy"])
@pytest.mark.parametrize("work", ["HC1", "predict"])
def test_sparse_rows(timed, work, who):
    X = scipy.sparse.random_array((500_000, 200), density=0.02, format="csr", rng=0)
    y = np.random.default_rng(0).standard_normal(500_000)
    fit = ols.fit(X, y, intercept=False)

    def sandwich():
        inverse = np.linalg.inv((X.T @ X).toarray())
        scores = scipy.sparse.diags_array(y - X @ (inverse @ (X.T @ y))) @ X
        middle = (scores.T @ scores).toarray() * (fit.nobs / fit.df_resid)
        return np.sqrt((inverse @ middle @ inverse).diagonal())

    calls = {
        "HC1": (lambda: ols.fit(X, y, intercept=False, cov="HC1").bse, sandwich),
        "predict": (lambda: fit.predict(X), lambda: X @ fit.params),
    }
    timed(f"sparse 500,000 x 200, {work}", who, calls[work][who != "ours"], 2)


@pytest.mark.parametrize("who", ["ours", "numpy"])
@shapes([(200, 5), (1_000_000, 20), (100_000, 300)])
@pytest.mark.parametrize("order", "CF")
def test_predict(timed, limit, order, shape, who):
    X, y = dense(*shape, order)
    fit = ols.fit(X, y)
    intercept, slopes = fit.params[0], fit.params[1:]
    race = f"predict, {shape[0]:,} x {shape[1]} {order}"
    timed(
        race, who, (lambda: fit.predict(X)) if who == "ours" else lambda: X @ slopes + intercept, 2
    )
    limit(race, X.nbytes + y.nbytes, 0)


@pytest.mark.parametrize("who", ["ours", "numpy"])
@pytest.mark.parametrize("work", ["correlation", "one thread"])
def test_other_calls(timed, work, who):
    X, y = dense(1_000_000, 20)
    calls = {
        "correlation": (lambda: ols.correlation(X).r, lambda: np.corrcoef(X, rowvar=False)),
        "one thread": (
            lambda: ours(ols.fit(X, y, intercept=False, threads=1)),
            lambda: PEERS["numpy"](X, y),
        ),
    }
    with threadpool_limits(1 if work == "one thread" else None):
        timed(f"1,000,000 x 20 {work}", who, calls[work][who != "ours"], 2)


def test_memory(report):
    setup = "X, y = workloads.dense(10_000_000, 50)"
    report("extra MB, fit of 10,000,000 x 50", in_a_new_process(setup, "ols.fit(X, y).bse")[2], 20)


def test_import_time(report):
    program = "import time, numpy; t = time.time(); import ols_native; print(time.time() - t)"
    times = [float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(9)]
    report("ms to import, after NumPy", 1e3 * min(times), 50)
