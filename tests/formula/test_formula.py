"""The formula language and its coding."""

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ols_native as ols
from oracles import assert_same_fit, made_up_survey

DATA = made_up_survey(3000).assign(d=lambda frame: frame["w"] > 2)


def names(formula):
    return ols.lm(formula, DATA).names


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y ~ 1", "Intercept"),
        ("y ~ x:a + a + x", "Intercept a[q] a[r] x x:a[q] x:a[r]"),
        ("y ~ a * d", "Intercept a[q] a[r] d[True] a[q]:d[True] a[r]:d[True]"),
        ("y ~ d + a:d", "Intercept d[True] d[False]:a[q] d[True]:a[q] d[False]:a[r] d[True]:a[r]"),
        ("y ~ 0 + x + a + d", "x a[p] a[q] a[r] d[True]"),
        ("y ~ a:x", "Intercept a[p]:x a[q]:x a[r]:x"),
        ("y ~ x + -1", "x"),
        ("y ~ -1 + x + x", "x"),
        ("y ~ 0 + x + 1", "Intercept x"),
        ("y ~ x * z * d - x:z:d - (z:d + d:x)", "Intercept x z d[True] x:z"),
        ("y ~ (x + z):w", "Intercept x:w z:w"),
        ("y ~ I(x**2) + I(x^2) + log(z)", "Intercept I(x^2) log(z)"),
        ("y ~ powers(x, 2):d", "Intercept x:d[False] I(x^2):d[False] x:d[True] I(x^2):d[True]"),
    ],
)
def test_names_and_order(formula, expected):
    assert names(formula) == expected.split()


TERMS = st.lists(st.sampled_from(["a", "b", "d", "x", "z"]), min_size=1, max_size=3, unique=True)


@settings(max_examples=150)
@given(
    terms=st.lists(st.tuples(TERMS, st.sampled_from(":*")), min_size=1, max_size=4),
    intercept=st.sampled_from("01"),
)
def test_the_span_is_formulaics_and_has_full_rank(terms, intercept):
    formula = f"y ~ {intercept} + " + " + ".join(operator.join(term) for term, operator in terms)
    y, X = formulaic.model_matrix(formula, DATA.astype({"d": "category"}), output="numpy")
    params, _, rank, _ = np.linalg.lstsq(X, y.ravel())
    fit = ols.lm(formula, DATA)
    assert fit.rank == len(fit.params) == rank
    assert_allclose(fit.fittedvalues, X @ params, atol=1e-7)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("I(x / 2 * z - -w + 1e-1)", lambda d: d.x / 2 * d.z + d.w + 0.1),
        ("I(x / z / w * 2)", lambda d: d.x / d.z / d.w * 2),
        ("I(-z^2^.5)", lambda d: -(d.z**2**0.5)),
        ("I((x - 40)^3 * z)", lambda d: (d.x - 40) ** 3 * d.z),
        ("log1p(sqrt(abs(x)))", lambda d: np.log1p(np.sqrt(d.x.abs()))),
        (
            "exp(scale(log(z)))",
            lambda d: np.exp((np.log(d.z) - np.log(d.z).mean()) / np.log(d.z).std()),
        ),
        ("center(I(center(x)^2))", lambda d: (d.x - d.x.mean()) ** 2 - d.x.var(ddof=0)),
    ],
)
def test_transforms_on_either_side(text, values):
    assert_allclose(
        ols.lm(f"y ~ {text}", DATA).params, ols.fit(values(DATA), DATA.y).params, rtol=1e-9
    )
    assert_allclose(
        ols.lm(f"{text} ~ y", DATA).params, ols.fit(DATA.y, values(DATA)).params, rtol=1e-9
    )


def test_a_dot_leaves_out_the_response_and_the_design():
    data = DATA[["y", "a", "x", "w", "psu"]]
    fit = ols.lm("log(abs(y)) ~ . - a", data, weights="w", cluster="psu")
    assert fit.names == ["Intercept", "x"]


def test_small_integers_do_not_overflow(rng):
    small = pd.DataFrame(
        {"age": rng.integers(18, 99, 300), "tenure": rng.integers(0, 40, 300)}, dtype="int8"
    )
    small["y"] = rng.standard_normal(300)
    formula = "y ~ I(age^2) + age:tenure + I(age + age * 2)"
    assert_same_fit(ols.lm(formula, small), ols.lm(formula, small.astype(float)))


@pytest.mark.parametrize("name", ["a-b", "class", "µg per l", "1", "log(x)", "a ~ b", "."])
def test_awkward_names(name):
    data = {name: DATA["x"], "y": DATA["y"]}
    for fit in (ols.lm(f"y ~ `{name}`", data), ols.Dataset(data).fit("y", [name])):
        assert fit.names == ["Intercept", name]
        assert_allclose(fit.params, ols.lm("y ~ x", DATA).params)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x^2", r"inside I\(\)"),
        ("y ~ 2 * x", r"I\("),
        ("y ~ poly(x, 2)", r"powers\(x, d\)"),
        ("y ~ __import__(x)", "cannot call"),
        ("y ~ np.log(x)", "cannot call 'np.log'"),
        ("y ~ I(open('f'))", "cannot call 'open'"),
        ("y ~ C(a, b)", "reference="),
        ("y ~ powers(x, 2.5)", "degree from 1"),
        ("y ~ log(x, 2)", "one argument"),
        ("y ~ age group", "backticks"),
        ("y ~ (x", "ends where"),
        ("y ~ x ~ z", "'~'"),
        ("x + z", "needs a response"),
        ("y ~ y + x", "both the response"),
        ("y ~ 0", "nothing to fit"),
        ("y ~ I(x * scale(2))", "uses no column"),
        ("y ~ " + "(" * 500 + "x" + ")" * 500, "nested"),
        ("y ~ " + "x + " * 60_000 + "x", "limit is 200,000"),
        ("y ~ " + "*".join(f"v{at}" for at in range(40)), "at most"),
        ("y ~ c * C(psu) * b * a", "10,000 coefficients"),
    ],
    ids=lambda value: value[:30],
)
def test_refused_formulas(formula, words):
    with pytest.raises(ols.FormulaError, match=words):
        ols.lm(formula, DATA)


def test_an_identifier_as_a_category_is_refused():
    data = {"y": np.arange(30_000.0), "who": np.array([f"r{at}" for at in range(30_000)])}
    with pytest.raises(ols.FormulaError, match="'who' alone has 30,000 levels"):
        ols.lm("y ~ who", data)
    with pytest.warns(ols.FitWarning, match="as many coefficients"):
        assert ols.lm("y ~ who", data, subset=data["y"] < 5).rank == 5


PIECES = [*"xzad+-*:^/(),.01`~ ", "I(", "C(", "log(", "scale(", "powers(", "2", "1e999", "é"]


@pytest.mark.filterwarnings("ignore:Aliased", "ignore:The fit is exact")
@settings(max_examples=1500)
@given(
    st.one_of(
        st.text(), st.lists(st.sampled_from(PIECES), max_size=12).map(lambda p: "y ~ " + "".join(p))
    )
)
@example("y ~ I(x^1e999)")
@example("y ~ scale(I(0 * x))")
def test_any_text_gives_a_model_or_our_error(text):
    try:
        fit = ols.lm(text, DATA[:200])
    except ols.OlsError:
        return
    assert len(fit.params) == len(fit.names)
    assert ols.lm(fit.to_dict()["formula"], DATA[:200]).rank == fit.rank
