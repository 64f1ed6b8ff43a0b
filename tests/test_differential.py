"""Random synthetic models against a dense oracle in 60-digit decimals."""

import decimal
import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ols_native as ols

exact = np.frompyfunc(lambda value: decimal.Decimal(float(value)), 1, 1)
TERMS = [
    ["a", "x"],
    ["a", "b", "a:b"],
    ["a", "x", "z", "a:x"],
    ["a", "b", "x", "a:b", "b:x"],
    ["b", "x", "z", "x:z"],
]
COVARIANCES = [
    "classical",
    "HC0",
    "HC1",
    "HC2",
    "HC3",
    "cluster",
    "two-way",
    "design",
    "replicates",
]
ROWS, PSUS = 96, 32


@pytest.fixture(autouse=True)
def _digits():
    with decimal.localcontext(prec=60):
        yield


def made_up(seed):
    rng = np.random.default_rng(seed)
    row = np.arange(ROWS)
    data = pd.DataFrame(
        {"a": np.array(list("pqr"))[row % 3], "b": np.array(list("st"))[rng.permutation(ROWS) % 2]}
    )
    x, z = rng.normal(size=(2, ROWS))
    noise = rng.normal(size=ROWS) * np.where(data["a"] == "q", rng.choice([1, 1, 1e3, 1e5]), 1)
    data["y"] = (x + z * (data["b"] == "t") + noise + rng.choice([0, 1e6])) * 10.0 ** rng.integers(
        -6, 7
    )
    data["x"], data["z"] = x + rng.choice([0, 2000, 1.7e9]), z * 10.0 ** rng.integers(-6, 7)
    data["w"] = rng.uniform(0.5, 4, ROWS) if seed % 2 else 1.0
    data["psu"], data["other"] = rng.permutation(ROWS) % PSUS, rng.permutation(ROWS) % 48
    data["stratum"] = data["psu"] // 4
    replicates = {f"r{j}": data["w"] * rng.choice([0.5, 1.5], ROWS) for j in range(14)}
    return data.assign(**replicates), rng


def inverse(matrix):
    size = len(matrix)
    work = np.hstack([matrix, exact(np.eye(size))])
    for j in range(size):
        work[j] /= work[j, j]
        others = np.arange(size) != j
        work[others] -= np.outer(work[others, j], work[j])
    return work[:, size:]


def columns_of(data, term):
    def own(name):
        if name in "ab":
            return [exact(data[name].to_numpy() == level) for level in {"a": "qr", "b": "t"}[name]]
        return [exact(data[name].to_numpy())]

    return [np.prod(parts, axis=0) for parts in itertools.product(*map(own, term.split(":")))]


class Oracle:
    def __init__(self, data, terms, kind):
        self.data, self.terms, self.kind = data, terms, kind
        self.X, self.y, self.w = (
            self.rows(data),
            exact(data["y"].to_numpy()),
            exact(data["w"].to_numpy()),
        )
        self.bread, self.params = self.solved(self.X, self.w)
        self.e = self.y - self.X @ self.params
        self.rss = self.w @ self.e**2

    def rows(self, data, terms=None):
        parts = [
            c for term in (self.terms if terms is None else terms) for c in columns_of(data, term)
        ]
        return np.column_stack([exact(np.ones(len(data))), *parts])

    def solved(self, X, w):
        bread = inverse(X.T * w @ X)
        return bread, bread @ (X.T * w @ self.y)

    def clustered(self, scores, labels):
        totals = np.array([scores[labels == label].sum(axis=0) for label in np.unique(labels)])
        return totals.T @ totals * len(totals) / (len(totals) - 1)

    def covariance(self):
        (n, k), data, kind = self.X.shape, self.data, self.kind
        scores = self.X @ self.bread * (self.w * self.e)[:, None]
        psu, other = data["psu"].to_numpy(), data["other"].to_numpy()
        if kind == "classical":
            return self.bread * self.rss / (n - k)
        if kind.startswith("HC"):
            rest = 1 - (self.X @ self.bread * self.X).sum(axis=1) * self.w
            factor = decimal.Decimal(n) / (n - k) if kind == "HC1" else 1
            return scores.T / rest ** max(int(kind[2]) - 1, 0) @ scores * factor
        if kind == "replicates":
            shifts = (
                np.array(
                    [self.solved(self.X, exact(data[f"r{j}"].to_numpy()))[1] for j in range(14)]
                )
                - self.params
            )
            return shifts.T @ shifts * 4 / 14
        if kind == "design":
            totals = np.array([scores[psu == unit].sum(axis=0) for unit in range(PSUS)]).reshape(
                -1, 4, k
            )
            centred = (totals - totals.sum(axis=1, keepdims=True) / 4).reshape(-1, k)
            return centred.T @ centred * 4 / 3
        total = self.clustered(scores, psu)
        if kind == "two-way":
            total += self.clustered(scores, other) - self.clustered(scores, psu * 100 + other)
        return total * (n - 1) / (n - k)

    def combined(self, rows, covariance):
        variances = (rows @ covariance * rows).sum(axis=1).astype(float)
        return (rows @ self.params).astype(float), np.sqrt(
            np.where(variances < 0, np.nan, variances)
        )

    def added(self, term, others, covariance):
        """The sum of squares that a term adds to some others, and its Wald statistic."""
        small, own = self.rows(self.data, others), np.column_stack(columns_of(self.data, term))
        new = own - small @ (self.solved(small, self.w)[0] @ (small.T * self.w @ own))
        restrictions = new.T * self.w @ self.X
        values = restrictions @ self.params
        wald = values @ inverse(restrictions @ covariance @ restrictions.T) @ values
        return (
            float(values @ inverse(new.T * self.w @ new) @ values),
            float(wald) / len(values),
            len(values),
        )


def options_of(kind):
    if kind == "design":
        return {"design": ols.Design("w", strata="stratum", psu="psu")}
    if kind == "replicates":
        return {"design": ols.ReplicateDesign("w", "r*", "fay", rho=0.5)}
    clusters = {"cluster": "psu", "two-way": ["psu", "other"]}
    return {"weights": "w", **({"cluster": clusters[kind]} if kind in clusters else {"cov": kind})}


def assert_estimates(estimates, errors, expected):
    assert_allclose(errors, expected[1], rtol=1e-10)
    assert not (
        np.abs(estimates - expected[0])
        > np.maximum(1e-10 * np.abs(expected[0]), 1e-8 * expected[1])
    ).any()


def quietly(formula, data, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The variance of .* negative", ols.FitWarning)
        return ols.lm(formula, data, **options)


@pytest.mark.parametrize("kind", COVARIANCES)
@pytest.mark.parametrize("seed", range(15))
def test_results_match_the_oracle(seed, kind):
    data, rng = made_up(seed * 101 + COVARIANCES.index(kind))
    terms, options = TERMS[seed % len(TERMS)], options_of(kind)
    formula, oracle = f"y ~ {' + '.join(terms)}", Oracle(data, terms, kind)
    fit, covariance = quietly(formula, data, **options), oracle.covariance()
    assert_estimates(
        fit.params, fit.bse, oracle.combined(exact(np.eye(len(fit.names))), covariance)
    )

    table = fit.intervals(data[:6])
    assert_estimates(
        table["fit"], table["se_fit"], oracle.combined(oracle.rows(data[:6]), covariance)
    )

    # Another order of the rows and other base levels change none of what follows.
    factor = terms[0]
    bases = {factor: {"a": "r", "b": "t"}[factor]}
    moved = quietly(formula, data.iloc[rng.permutation(ROWS)], reference=bases, **options)
    for each in (fit, moved):
        means = each.adjusted_means(factor)
        rows = [
            oracle.w @ oracle.rows(data.assign(**{factor: level})) / oracle.w.sum()
            for level in means["level"]
        ]
        assert_estimates(
            means["estimate"], means["se"], oracle.combined(np.array(rows), covariance)
        )
        for at, term in enumerate(terms):
            apart = [t for t in terms if not {*term.split(":")} <= {*t.split(":")}]
            for table, others in [
                (each.anova(1), terms[:at]),
                (each.anova(2), apart),
                (each.wald_terms(), apart),
            ]:
                squares, f, count = oracle.added(term, others, covariance)
                if "design" in options:
                    f *= (fit.df_test - count + 1) / fit.df_test
                if "sum_sq" in table.columns:
                    assert table["sum_sq"][at] == pytest.approx(squares, rel=1e-8)
                # Two-way clusters may leave a covariance that is not positive definite.
                if kind != "two-way" or not np.isnan(table["f"][at]):
                    assert table["f"][at] == pytest.approx(f, rel=1e-8)


@pytest.mark.parametrize("seed", range(10))
def test_forward_takes_the_oracles_steps(seed):
    data, _ = made_up(2 * seed)
    terms, taken = TERMS[seed % len(TERMS)], []

    def aic(chosen):
        oracle = Oracle(data, chosen, "classical")
        return ROWS * float(oracle.rss.ln()) + 2 * len(oracle.params)

    while ready := [
        t for t in terms if t not in taken and (":" not in t or {*t.split(":")} <= {*taken})
    ]:
        if aic([*taken, best := min(ready, key=lambda term: aic([*taken, term]))]) >= aic(taken):
            break
        taken.append(best)
    assert ols.forward(f"y ~ {' + '.join(terms)}", data).order == taken
