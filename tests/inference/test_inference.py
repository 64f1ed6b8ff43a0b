"""Inference that R's stored answers do not cover."""

import re

import numpy as np
import pytest
import scipy.stats
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.diagnostic import normal_ad

import ols_native as ols
from oracles import assert_same_fit, made_up_survey, with_ones

DATA = made_up_survey(4000)
DESIGN = ols.Design("w", strata="stratum", psu="psu")


def test_correlation_of_two_vectors(xy):
    x, y = xy[0][:, 0], xy[1]
    ours, theirs = ols.correlation(x + 1e6, y, alpha=0.1), scipy.stats.pearsonr(x, y)
    assert (ours.r, ours.df) == (pytest.approx(theirs.statistic), 198)
    assert_allclose(
        [ours.p, ours.ci_low, ours.ci_high],
        [theirs.pvalue, *theirs.confidence_interval(0.9)],
        rtol=1e-7,
    )
    assert ours.t == pytest.approx(ols.fit(x, y).tvalues[1])
    assert ols.fit(x, y).standardized[1] == pytest.approx(ours.r)


def test_correlation_of_a_table(survey):
    table = survey[["engagement", "knowledge", "age"]]
    result = ols.correlation(table, missing="drop")
    assert_allclose(result.r, table.dropna().corr())
    assert result.tidy()["y"].tolist() == ["knowledge", "age", "age"]
    with pytest.raises(ols.DataError, match="missing='drop'"):
        ols.correlation(table)
    with pytest.warns(ols.FitWarning, match="constant"):
        assert np.isnan(ols.correlation(survey["age"], np.full(600, 0.1)).r)


def test_standardized_data_have_no_intercept_and_give_the_beta_coefficients(xy):
    fit = ols.fit(scipy.stats.zscore(xy[0]), scipy.stats.zscore(xy[1]))
    assert fit.params[0] == pytest.approx(0, abs=1e-15)
    assert_allclose(fit.params[1:], ols.fit(*xy).standardized[1:])
    through_zero = ols.fit(*xy, intercept=False)
    assert_allclose(
        through_zero.standardized, through_zero.params * xy[0].std(axis=0) / xy[1].std()
    )


def test_total_is_explained_plus_residual():
    fit = ols.lm("y ~ a * x + c", DATA)
    explained, residual, total = fit.dispersion()["sum_sq"]
    assert total == pytest.approx(np.square(DATA["y"] - DATA["y"].mean()).sum())
    assert (residual, fit.sigma2_ml) == pytest.approx((np.square(fit.resid).sum(), residual / 4000))
    assert fit.anova(1)["sum_sq"][:-1].sum() == pytest.approx(explained)


@pytest.mark.parametrize("cov", ["classical", "HC1"])
def test_type_three_is_the_test_under_sum_coding(cov):
    model = smf.ols("y ~ C(a, Sum) * C(b, Sum) * x + C(c, Sum)", DATA)
    theirs = (
        model.fit(cov_type=cov.replace("classical", "nonrobust"), use_t=True)
        .wald_test_terms(scalar=True)
        .table
    )
    expected = {
        name.replace("C(", "").replace(", Sum)", ""): f for name, f in theirs["statistic"].items()
    }
    table = ols.lm("y ~ a * b * x + c", DATA, cov=cov).anova(3)
    assert_allclose(table["f"][:-1], [expected[term] for term in table["term"][:-1]], rtol=1e-8)


@pytest.mark.parametrize("cov", ["classical", "HC1"])
def test_the_steps_of_a_selection_are_those_of_a_sequential_anova(cov):
    data = made_up_survey(900)
    chosen = ols.forward("y ~ a + b + x + z", data, criterion="p_value", alpha=0.9, cov=cov)
    for at, term in enumerate(chosen.order, 1):
        table = ols.lm(f"y ~ {' + '.join(chosen.order[:at])}", data, cov=cov).anova(1)
        assert_allclose(chosen.steps["f"][at], table.row(term)["f"], rtol=1e-10)
    assert len(chosen.order) > 2


def test_anova_uses_the_fits_own_covariance():
    fit = ols.lm("y ~ a + b + x", DATA, design=DESIGN)
    assert_allclose(fit.anova(2)["p"][:-1], fit.wald_terms()["p"])
    assert fit.anova(1)["f"][2] == pytest.approx(fit.wald_terms()["f"][2])
    assert "Wald" in fit.anova(1).notes[0]
    with pytest.raises(ols.NotAvailableError, match="design-based"):
        fit.sigma2_conf_int()
    with pytest.raises(ols.NotAvailableError, match="new observation"):
        fit.intervals(DATA[:2])["pi_low"]


@pytest.mark.parametrize("cov", ["classical", "HC3"])
def test_linear_hypotheses(cov):
    fit = ols.lm("y ~ a + x + z", DATA, cov=cov)
    theirs = smf.ols("y ~ a + x + z", DATA).fit(
        cov_type=cov.replace("classical", "nonrobust"), use_t=True
    )
    R, q = [[0, 1, -1, 0, 0], [1, 0, 0, 40, 0]], [0.1, 14.2]
    expected = theirs.f_test((R, q))
    assert fit.wald_test(R, q) == pytest.approx((expected.fvalue, 2, 3995, expected.pvalue))
    assert fit.wald_test(["a[q]", "a[r]"]).f == pytest.approx(fit.wald_terms()["f"][0])
    for bad, words in [
        ([1, 0], "column for each"),
        ([R[0], R[0]], "follow from"),
        ("a[p]", "no coefficient"),
    ]:
        with pytest.raises(ols.DataError, match=words):
            fit.wald_test(bad)


def test_too_few_clusters_give_no_joint_test():
    fit = ols.lm("y ~ c + x", DATA, cluster="stratum")
    assert np.isnan([fit.fvalue, fit.wald_terms()["f"][0]]).all()
    assert "too little information" in fit.summary()


@pytest.mark.parametrize("formula", ["y ~ a + c + x", "y ~ 0 + x + a"])
def test_the_root_of_xtx(formula):
    fit = ols.lm(formula, DATA, weights="w", cov="classical")
    root = fit.xtx_root()
    assert_allclose(
        np.linalg.inv(root.T @ root) * fit.scale, fit.cov_params(), rtol=1e-7, atol=1e-14
    )
    assert (root == np.triu(root)).all()


def test_the_joint_law_by_simulation(rng):
    X, truth, sigma = (
        rng.standard_normal((25, 2)) @ [[1, 0.8], [0, 0.6]] + 3,
        np.array([1, 2, -1]),
        1.5,
    )
    white, variance_covered, region_covered = [], [], []
    for _ in range(2500):
        fit = ols.fit(X, with_ones(X) @ truth + sigma * rng.standard_normal(25))
        white.append(fit.xtx_root() @ (fit.params - truth) / sigma)
        low, high = fit.sigma2_conf_int(0.1)
        variance_covered.append(low < sigma**2 < high)
        region_covered.append(fit.confidence_region(0.1).contains(truth))
    assert_allclose(np.cov(np.transpose(white)), np.eye(3), atol=0.08)
    assert scipy.stats.kstest(np.ravel(white), "norm").pvalue > 0.01
    assert_allclose([np.mean(variance_covered), np.mean(region_covered)], 0.9, atol=0.02)


def test_a_regions_boundary_is_where_the_test_just_rejects():
    fit = ols.lm("y ~ a + x", DATA, design=DESIGN)
    for point in fit.confidence_region(0.05, ["a[r]", "x"]).boundary(5):
        assert fit.wald_test(["a[r]", "x"], point).p == pytest.approx(0.05)


@pytest.mark.parametrize("formula", ["y ~ a * b + a:x + z", "y ~ 0 + a + c"])
def test_adjusted_means_are_average_predictions(formula):
    fit = ols.lm(formula, DATA, weights="w")
    theirs = smf.wls(formula, DATA, weights=DATA["w"]).fit(cov_type="HC1")
    for row in fit.adjusted_means("a").to_dicts():
        everyone = theirs.get_prediction(DATA.assign(a=row["level"]))
        assert row["estimate"] == pytest.approx(
            np.average(everyone.predicted_mean, weights=DATA["w"])
        )
    shifted = ols.lm("y ~ a + x", DATA).intervals({"a": list("pqr"), "x": [DATA["x"].mean()] * 3})
    assert_allclose(ols.lm("y ~ a + x", DATA).adjusted_means("a")["se"], shifted["se_fit"])


def test_forward_respects_marginality_and_keeps_one_set_of_rows(survey):
    result = ols.forward("engagement ~ gender * age + region * income", survey, criterion="adj_r2")
    for at, term in enumerate(result.order):
        assert set(term.split(":")) <= {*result.order[:at], term}
    assert {*result.order, *result.left_out["term"]} == {
        "gender",
        "age",
        "region",
        "income",
        "gender:age",
        "region:income",
    }
    assert "optimistic" in repr(result)
    assert "optimistic" in result.fit.summary()
    result = ols.forward(
        "engagement ~ gender + age + income", ols.Dataset(survey), criterion="r2", min_gain=0.04
    )
    expected = ols.lm("engagement ~ age", survey.dropna(subset=["gender", "income"]))
    assert_same_fit(result.fit, expected)
    assert_allclose(result.fit.predict({"age": [30]}), expected.predict({"age": [30]}))


def test_forward_skips_a_term_that_adds_nothing(survey):
    assert len(ols.forward("engagement ~ age + age_months", survey).order) == 1


def test_forward_under_a_design_uses_its_wald_tests():
    result = ols.forward("y ~ z + b + x", DATA, design=DESIGN)
    assert result.order == ["x", "b"]
    assert_allclose(
        result.steps["p"][2], ols.lm("y ~ b + x", DATA, design=DESIGN).wald_terms()["p"][0]
    )
    assert "Wald tests were used" in result.steps.notes[0]


@pytest.mark.parametrize("n", [8, 11, 12, 5000])
def test_shapiro_wilk_at_every_size(rng, n):
    fit = ols.fit(rng.standard_normal(n), rng.standard_normal(n))
    row = fit.adequacy().row("shapiro_wilk")
    assert_allclose([row["statistic"], row["p"]], scipy.stats.shapiro(fit.resid), rtol=1e-4)


def test_adequacy_weighs_the_size_of_a_departure(rng):
    x = rng.standard_normal(400_000)

    def verdict(noise, **options):
        return ols.fit(x, x + noise, **options).adequacy()

    slight = verdict(rng.standard_t(40, len(x)))
    assert slight.row("jarque_bera")["p"] < 1e-10
    assert slight.adequate
    assert "too small to matter" in slight.verdict
    assert "not normal" in verdict(rng.exponential(1, len(x))).verdict
    assert "cov='HC1'" in verdict(np.exp(x / 3) * rng.standard_normal(len(x))).verdict
    assert "Neighbouring rows" in verdict(np.repeat(rng.standard_normal(len(x) // 2), 2)).verdict
    assert "intercept" in verdict(1 + rng.standard_normal(len(x)), intercept=False).verdict


@pytest.mark.parametrize(
    "draw", [lambda rng, n: rng.standard_normal(n), lambda rng, n: rng.uniform(0, 1, n)]
)
def test_anderson_darling_on_many_rows(rng, draw):
    fit = ols.fit(rng.standard_normal(500_017), draw(rng, 500_017))
    assert fit.adequacy().row("anderson_darling")["statistic"] == pytest.approx(
        normal_ad(fit.resid)[0], rel=1e-7, abs=1e-6
    )


@pytest.mark.parametrize(
    "formula", ["y ~ 0 + a + b", "y ~ 0 + a * b", "y ~ a:x + b:x", "y ~ a + a:b"]
)
def test_type_three_with_a_fully_coded_term(formula):
    theirs = (
        smf.ols(re.sub(r"\b([ab])\b", r"C(\1, Sum)", formula), DATA)
        .fit()
        .wald_test_terms(scalar=True)
    )
    expected = theirs.table["statistic"].drop("Intercept", errors="ignore")
    assert_allclose(
        ols.lm(formula, DATA, reference={"b": "u"}).anova(3)["f"][:-1], expected, rtol=1e-8
    )


@pytest.mark.parametrize("options", [{}, {"criterion": "p_value"}, {"weights": "w"}])
def test_forward_stops_at_an_exact_fit(options):
    with pytest.warns(ols.FitWarning, match="exact"):
        assert ols.forward(
            "y ~ z + a + x + b", DATA.assign(y=2 * DATA["x"] + 1), **options
        ).order == ["x"]


@pytest.mark.parametrize("intercept", [True, False])
def test_the_condition_number_is_that_of_unit_columns(rng, intercept):
    X = rng.normal(30, 1, (500, 3)) * [1, 1e6, 1e-6]
    columns = np.column_stack([np.ones(500), X]) if intercept else X
    expected = np.linalg.cond(columns / np.linalg.norm(columns, axis=0))
    fit = ols.fit(X, rng.standard_normal(500), intercept=intercept)
    assert fit.condition_number == pytest.approx(expected, rel=1e-10)
