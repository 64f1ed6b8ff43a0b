"""Survey tables, designs and inference. A negative target is the most that ours may take."""

import numpy as np
import pandas as pd
import polars as pl
import pyfixest
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import svy
from statsmodels.stats import diagnostic, stattools

import ols_native as ols
from machine import in_a_new_process
from peers import ours, tabmat_fit, tabmat_matrix, tabmat_solve
from workloads import COLUMNS, FORMULA, LEVELS, NUMBERS, dense, skewed, survey, with_replicates

DESIGN = ols.Design("weight", strata="stratum", psu="psu")


def between(*contenders):
    return pytest.mark.parametrize("who", ["ours", *contenders])


@between("tabmat")
@pytest.mark.parametrize(
    ("text", "missing", "target"), [(False, 0, 10), (True, 0, 4), (False, 0.05, 4), (True, 0.05, 4)]
)
def test_lm(timed, text, missing, target, who):
    data = survey(missing=missing).astype(dict.fromkeys(LEVELS if text else (), "str"))
    race = f"lm, 2M rows, {'strings' if text else 'categoricals'}{', 5% missing' * bool(missing)}"
    calls = {
        "ours": lambda: ours(ols.lm(FORMULA, data)),
        "tabmat": lambda: tabmat_fit(data, COLUMNS, missing),
    }
    timed(race, who, calls[who], target)


@between("tabmat")
@pytest.mark.parametrize(
    "columns",
    [["gender", "ethnicity"], ["state", "age", "work"], ["gender", "education", "state", "income"]],
    ids="+".join,
)
def test_dataset(timed, columns, who):
    data = survey(missing=0.05)
    dataset = ols.Dataset(data)
    calls = {
        "ours": lambda: ours(dataset.fit("score", columns)),
        "tabmat": lambda: tabmat_fit(data, columns, True),
    }
    timed(f"Dataset.fit, {' + '.join(columns)}", who, calls[who], 25)


@between("tabmat")
def test_many_levels(timed, who):
    data = survey()
    calls = {
        "ours": lambda: ours(ols.lm(f"{FORMULA} + area", data)),
        "tabmat": lambda: tabmat_fit(data, [*COLUMNS, "area"]),
    }
    timed("lm, with 2,400 areas", who, calls[who], 2)


@between("tabmat")
@pytest.mark.parametrize(
    ("n", "levels"), [(3000, (4, 7)), (150_000, (2,) * 30), (700_000, (300, 170, 13))], ids=str
)
def test_other_level_counts(timed, n, levels, who):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({f"f{at}": skewed(rng, "f", count, n) for at, count in enumerate(levels)})
    columns, data["score"] = list(data), rng.standard_normal(n)
    calls = {
        "ours": lambda: ours(ols.lm("score ~ .", data)),
        "tabmat": lambda: tabmat_fit(data, columns),
    }
    timed(
        f"lm, {n:,} rows, {len(levels)} factors of up to {max(levels)} levels", who, calls[who], 2
    )


@between("tabmat")
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical], ids=str)
def test_polars_survey(timed, dtype, who):
    frame = pl.from_pandas(survey()[["score", *COLUMNS]]).cast(dict.fromkeys(LEVELS, dtype))
    enums = {name: pl.Enum(survey()[name].cat.categories.tolist()) for name in LEVELS}
    calls = {
        "ours": lambda: ours(ols.lm(FORMULA, frame)),
        "tabmat": lambda: tabmat_fit(frame.cast(enums).to_pandas(), COLUMNS),
    }
    timed(f"lm, 2M rows, polars {dtype}", who, calls[who], 4)


@pytest.mark.filterwarnings("ignore:Confined to one")
@between("pyfixest")
@pytest.mark.parametrize("errors", ["HC1, 2,400 areas", "households", "PSUs and states"])
def test_many_groups(timed, errors, who):
    """pyfixest absorbs the factors, and gives errors for the two numbers alone."""
    data = survey().assign(home=np.arange(2_000_000) // 3)
    factors = [*LEVELS, "area"] if errors.startswith("HC1") else [*LEVELS]
    options, vcov = {
        "HC1, 2,400 areas": ({"cov": "HC1"}, "hetero"),
        "households": ({"cluster": "home"}, {"CRV1": "home"}),
        "PSUs and states": ({"cluster": ["psu", "state"]}, {"CRV1": "psu+state"}),
    }[errors]
    lean = {"lean": True, "copy_data": False, "store_data": False}
    absorbed = f"score ~ {' + '.join(NUMBERS)} | {' + '.join(factors)}"
    calls = {
        "ours": lambda: ours(ols.lm(f"score ~ {' + '.join(factors + NUMBERS)}", data, **options)),
        "pyfixest": lambda: pyfixest.feols(absorbed, data, vcov=vcov, **lean).coef().to_numpy(),
    }
    timed(f"lm, 2M rows, {errors}", who, calls[who], 2)


@pytest.mark.parametrize(
    "options",
    ["", "cov='HC3'", "design=ols.Design('weight', strata='stratum', psu='psu')", "cluster='home'"],
    ids=["classical", "HC3", "design", "households"],
)
def test_ten_times_the_rows(report, options):
    call = f"ols.lm(workloads.FORMULA, data, {options}).bse"
    setup = "data = workloads.survey({0}).assign(home=np.arange({0}) // 3)"
    small, large = (in_a_new_process(setup.format(n), call) for n in (2_000_000, 20_000_000))
    report(f"time at 20M rows over 2M, lm({options[:14]})", large[0] / small[0], 12)
    report(f"extra MB at 20M rows, lm({options[:14]})", large[2], None)


@between("ols.fit")
def test_numeric_frame(timed, who):
    X, y = dense(1_000_000, 20, "F")
    data = pd.DataFrame(X).add_prefix("x").assign(y=y)
    calls = {"ours": lambda: ours(ols.lm("y ~ .", data)), "ols.fit": lambda: ours(ols.fit(X, y))}
    timed("lm, 1,000,000 x 20 numbers", who, calls[who], -1.3)


@between("statsmodels")
@pytest.mark.parametrize(
    ("n", "terms"),
    [
        (500, "gender + ethnicity + education + age + income"),
        (200_000, "gender * ethnicity + gender * age + income"),
    ],
)
def test_formulas(timed, n, terms, who):
    data, formula = survey(n), f"score ~ {terms}"
    calls = {
        "ours": lambda: ols.lm(formula, data),
        "statsmodels": lambda: smf.ols(formula, data).fit(),
    }
    timed(
        f"lm, {n:,} rows{', interactions' * ('*' in terms)}",
        who,
        lambda: np.sort(calls[who]().bse),
        10,
    )


def svy_errors(frame, design, method):
    features = [*map(svy.Cat, LEVELS), *NUMBERS]
    fit = svy.Sample(frame, design).glm.fit("score", x=features, method=method)
    return np.sort([coefficient.se for coefficient in fit.coefs])


@between("svy")
def test_linearized(timed, who):
    data = survey()
    frame = pl.from_pandas(data.drop(columns="area"))
    calls = {
        "ours": lambda: np.sort(ols.lm(FORMULA, data, design=DESIGN).bse),
        "svy": lambda: svy_errors(
            frame, svy.Design(stratum="stratum", psu="psu", wgt="weight"), "taylor"
        ),
    }
    timed("2M rows, 200 strata, 2,000 PSUs", who, calls[who], 100)


@between("svy", "81 tabmat sandwiches")
def test_replicates(timed, who):
    data, names = with_replicates(200_000)
    frame = pl.from_pandas(data.drop(columns="area"))

    def by_tabmat():
        matrix, y = tabmat_matrix(data, COLUMNS), data["score"].to_numpy()
        fits = np.array(
            [tabmat_solve(matrix, y, data[name].to_numpy(copy=True)) for name in [*names, "weight"]]
        )
        return np.sort(2 * fits[:-1].std(axis=0))

    design = ols.ReplicateDesign("weight", names, "sdr", mse=False)
    calls = {
        "ours": lambda: np.sort(ols.lm(FORMULA, data, design=design).bse),
        "svy": lambda: svy_errors(
            frame,
            svy.Design(wgt="weight", rep_wgts=svy.RepWeights("sdr", "rep", 80)),
            "replication",
        ),
    }
    timed("200,000 rows, 80 replicates", who, calls.get(who, by_tabmat), 200 if who == "svy" else 5)


def test_acs_size(report):
    setup = "data, names = workloads.with_replicates({})"
    statement = (
        "ols.lm(workloads.FORMULA, data, design=ols.ReplicateDesign('weight', names, 'sdr')).bse"
    )
    for n in (1_000_000, 3_000_000):
        seconds, _, extra = in_a_new_process(setup.format(n), statement)
        report(f"seconds, {n:,} rows and 80 replicates", seconds, None)
        report(f"extra MB, {n:,} rows and 80 replicates", extra, 300)


@between("classical")
@pytest.mark.parametrize(
    ("options", "most"),
    [({"cov": "HC1"}, 3), ({"cluster": "psu"}, 3), ({"cov": "HC3"}, 5)],
    ids=str,
)
def test_robust(timed, options, most, who):
    data, chosen = survey(), options if who == "ours" else {}
    timed(f"lm, 2M rows, {options}", who, lambda: ols.lm(FORMULA, data, **chosen).bse, -most, False)


@between("classical")
def test_dataset_design(timed, who):
    dataset = ols.Dataset(survey(), design=DESIGN if who == "ours" else None)
    timed("Dataset.fit, strata and PSUs", who, lambda: dataset.fit("score", COLUMNS).bse, -4, False)


@between("one fit")
@pytest.mark.parametrize("factors", [0, 12])
def test_forward(timed, factors, who):
    X, y = dense(2_000_000, 20 - factors, "F")
    rng = np.random.default_rng(0)
    data = (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(y=y, **{f"f{at}": skewed(rng, "f", 3 + at, len(y)) for at in range(factors)})
    )
    call = (
        (lambda: ols.forward("y ~ .", data).fit.bse)
        if who == "ours"
        else lambda: ols.lm("y ~ .", data).bse
    )
    timed(f"forward, 20 candidates, {factors} of them factors", who, call, -1.5, False)


@between("at 20,000 rows")
@pytest.mark.parametrize("method", ["anova", "gvif", "summary", "to_dict"])
def test_cost_does_not_depend_on_rows(timed, method, who):
    fit = ols.lm(FORMULA, survey(2_000_000 if who == "ours" else 20_000))
    timed(f"{method}, 2M rows", who, getattr(fit, method), -1.2, False)


def _statsmodels_influence(fit):
    influence = fit.get_influence()
    internal, df = influence.resid_studentized_internal, fit.df_resid
    # Its own external residuals refit the model once for each row.
    return internal * np.sqrt((df - 1) / (df - internal**2)), influence.cooks_distance[0]


def _statsmodels_adequacy(fit):
    residuals = fit.resid
    return [
        stattools.jarque_bera(residuals)[0],
        diagnostic.normal_ad(residuals)[0],
        diagnostic.het_breuschpagan(residuals, fit.model.exog)[0],
        stattools.durbin_watson(residuals),
    ]


@between("statsmodels")
@pytest.mark.parametrize("method", ["influence", "adequacy"])
@pytest.mark.parametrize("model", ["survey", "10 numbers"])
def test_diagnostics(timed, model, method, who):
    if model == "survey":
        fit = ols.lm(FORMULA, survey()) if who == "ours" else smf.ols(FORMULA, survey()).fit()
    else:
        X, y = dense(2_000_000, 10)
        fit = ols.fit(X, y) if who == "ours" else sm.OLS(y, sm.add_constant(X)).fit()
    calls = {
        ("influence", "ours"): lambda: fit.influence()["cooks_d"],
        ("influence", "statsmodels"): lambda: _statsmodels_influence(fit)[1],
        ("adequacy", "ours"): lambda: fit.adequacy()["statistic"][3:],
        ("adequacy", "statsmodels"): lambda: _statsmodels_adequacy(fit),
    }
    timed(f"{method}, 2M rows, {model}", who, calls[method, who], 10)


def test_residual_plots(report):
    setup = (
        "import matplotlib.pyplot; fit = ols.lm(workloads.FORMULA, workloads.survey()); fit.pvalues"
    )
    report(
        "seconds to draw the residuals of 2M rows",
        in_a_new_process(setup, "fit.plot_residuals().canvas.draw()")[0],
        1.5,
    )
