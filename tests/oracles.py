"""Answers that owe nothing to the code under test."""

import contextlib
import warnings
from fractions import Fraction

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ols_native as ols

_LIMB_BITS = 16


def _limbs(column):
    """(pieces, exponent): small whole numbers with column = sum(piece * 2^(16 i)) * 2^exponent."""
    rest = np.array(column, dtype=np.float64)
    exponent, pieces = int(np.frexp(np.abs(rest).max())[1]), []
    while rest.any() or not pieces:
        exponent -= _LIMB_BITS
        pieces.append(np.trunc(np.ldexp(rest, -exponent)))
        rest -= np.ldexp(pieces[-1], exponent)
    return np.array(pieces[::-1]), exponent


def exact_gram(columns):
    """Products of 16-bit pieces add up without rounding, over as many as 2^21 rows."""
    split = [_limbs(column) for column in columns]
    gram = [[None] * len(split) for _ in split]
    for i, (left, left_exponent) in enumerate(split):
        for j, (right, right_exponent) in enumerate(split[: i + 1]):
            sums = np.ndenumerate(left @ right.T)
            total = sum(int(value) << _LIMB_BITS * (a + b) for (a, b), value in sums)
            gram[i][j] = gram[j][i] = total * Fraction(2) ** (left_exponent + right_exponent)
    return gram


def exact_fit(X, y):
    """Coefficients and classical errors, with X as given, to 120 digits."""
    n, k = X.shape
    with mpmath.workdps(120):
        rows = exact_gram([*X.T, y])
        gram = mpmath.matrix([[mpmath.mpf(v.numerator) / v.denominator for v in r] for r in rows])
        inverse = gram[:k, :k] ** -1
        params = inverse * gram[:k, k]
        variance = (gram[k, k] - (gram[k, :k] * params)[0]) / (n - k)
        errors = [mpmath.sqrt(variance * inverse[j, j]) for j in range(k)]
    return np.array([float(b) for b in params]), np.array([float(e) for e in errors])


def exact_sandwich(X, y, weights, power=0, groups=None):
    """Weighted coefficients, and errors from B sum(u u' / (1 - h)^power) B; for few rows."""
    with mpmath.workdps(80):
        rows = [mpmath.matrix(row.tolist()) for row in X]
        zero = mpmath.zeros(X.shape[1])
        bread = sum((x * x.T * w for x, w in zip(rows, weights.tolist(), strict=True)), zero) ** -1
        triples = list(zip(rows, weights.tolist(), y.tolist(), strict=True))
        params = bread * sum((x * w * v for x, w, v in triples), zero[:, 0])
        totals = {}
        for at, (x, w, v) in enumerate(triples):
            score = bread * x * w * (v - (x.T * params)[0])
            score /= (1 - w * (x.T * bread * x)[0]) ** (mpmath.mpf(power) / 2)
            key = at if groups is None else groups[at]
            totals[key] = totals.get(key, 0) + score
        errors = [mpmath.sqrt(sum(t[j] ** 2 for t in totals.values())) for j in range(X.shape[1])]
    return np.array([float(b) for b in params]), np.array([float(e) for e in errors])


def assert_promise(fit, params, errors):
    assert_allclose(fit.bse, errors, rtol=1e-10)
    assert (np.abs(fit.params - params) <= np.maximum(1e-10 * np.abs(params), 1e-8 * errors)).all()


def assert_same_fit(actual, expected, rtol=1e-10):
    assert (actual.names, actual.nobs) == (expected.names, expected.nobs)
    assert actual.df_test == expected.df_test
    assert_allclose(actual.bse, expected.bse, rtol=rtol)
    assert_allclose(actual.tvalues, expected.tvalues, rtol=rtol, atol=10 * rtol)
    assert_allclose(actual.rsquared, expected.rsquared, rtol=rtol, atol=1e-14)


@contextlib.contextmanager
def warns(*codes):
    """Exactly these warnings of ours, in order."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ols.FitWarning)
        yield
    assert [each.message.message.code for each in caught if each.category is ols.FitWarning] == [
        *codes
    ]


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def made_up_survey(rows, seed=1):
    """Synthetic respondents with three factors, two numbers and a design."""
    rng = np.random.default_rng(seed)
    psu = rng.integers(0, 60, rows)
    data = pd.DataFrame(
        {
            "a": rng.choice(["p", "q", "r"], rows, p=[0.6, 0.3, 0.1]),
            "b": rng.choice(list("stuv"), rows),
            "c": rng.choice([f"c{at:02}" for at in range(40)], rows),
            "x": rng.normal(40, 12, rows),
            "z": rng.lognormal(0, 1, rows),
            "w": rng.uniform(0.5, 4, rows),
            "psu": psu,
            "stratum": psu // 6,
        }
    )
    noise = rng.standard_normal(rows) * (1 + (data["a"] == "q")) + rng.standard_normal(60)[psu]
    return data.assign(y=10 + 0.1 * data["x"] + (data["b"] == "t") + noise)


@contextlib.contextmanager
def refused(code):
    """One of our errors, by its code. Gives a dict that then holds the message's fields."""
    fields = {}
    with pytest.raises(ols.OlsError) as caught:
        yield fields
    assert caught.value.message.code == code, caught.value
    fields.update(caught.value.message.fields, text=str(caught.value))
