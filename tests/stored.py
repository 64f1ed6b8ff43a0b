"""Fits of synthetic data that every later release must open, and the results that it must give.

`python tests/stored.py tests/data/stored-N/corpus.pickle` saves them from the installed build. Run
it once for each storage format, and never again for that format.
"""

import copy
import functools
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import scipy.sparse

import ols_native as ols
from ols_native.sklearn import OLSRegressor
from oracles import made_up_survey


def _data():
    rng, data = np.random.default_rng(3), made_up_survey(2500)
    data = data.assign(
        stamp=1.7e9 + 20 * rng.standard_normal(2500),
        huge=data["x"] * 1e160,
        copies=rng.integers(0, 4, 2500),
        flag=data["z"] > 1,
        alone=np.arange(2500) == 17,
        band=pd.cut(data["x"], [-100, 35, 45, 200]),
        ranked=pd.Categorical(data["b"], list("vuts")),
        side=data["c"].str[-1].astype(int) // 5,
        gap=data["z"].mask(rng.random(2500) < 0.1),
        dose=rng.choice([0.5, 1, 2.5], 2500),
        exact=3 + 2 * data["x"],
        close=3 + 2 * data["x"] + 1e-11 * rng.standard_normal(2500),
        still=7.0,
    )
    return data.assign(**{f"r{r}": data["w"] * rng.choice([0.5, 1.5], 2500) for r in range(12)})


def _labelled_fit(data):
    with tempfile.TemporaryDirectory() as folder:
        labels = {"side": {0: "left", 1: "right"}}
        path = Path(folder) / "labelled.sav"
        pyreadstat.write_sav(data[["y", "side", "x"]], path, variable_value_labels=labels)
        return ols.lm("y ~ side * x", path, cov="HC2")


def objects():
    """By name: something to store, and rows to predict."""
    data = _data()
    lm = functools.partial(ols.lm, data=data)
    design = ols.Design("w", strata="stratum", psu="psu")
    replicates = ols.ReplicateDesign("w", [f"r{r}" for r in range(12)], "fay", rho=0.5)
    holed = data[(data["a"] != "r") | (data["b"] != "v")]
    tables = {
        "intercept alone": lm("y ~ 1", cov="HC1"),
        "large factor last": lm("y ~ x + a + c", cov="HC0", reference={"c": "c07"}),
        "large factor after its parent": lm("y ~ C(side) + c", cluster="psu"),
        "no intercept": lm("y ~ 0 + x + b + a", cov="HC3"),
        "constant column": lm("y ~ 0 + x + still", cov="HC1"),
        "slopes by level": lm("y ~ a:x + b:z", weights="w"),
        "empty cell": ols.lm("y ~ a * b + x", holed, design=design),
        "offset": lm("y ~ a * stamp", cluster=["psu", "c"]),
        "extreme units": lm("huge ~ a + z", weights="w", cov="HC2"),
        "high powers": lm("y ~ powers(x, 9) + a", cov="HC1"),
        "learnt": lm("log(y + 9) ~ scale(x) * center(log(z)) + center(x):a", freq="copies"),
        "kinds of level": lm("y ~ flag + band + ranked + C(dose)", design=replicates),
        "subset": lm("y ~ a + gap", subset={"b": ["s", "t"]}, design=design),
        "mask": lm("y ~ a + gap", subset=data["flag"]),
        "leverage one": lm("y ~ alone + x", cov="HC3"),
        "exact": lm("exact ~ x + a", cov="HC1"),
        "refined": lm("close ~ x + a", cluster="psu"),
        "constant response": lm("still ~ x"),
        "value labels": _labelled_fit(data),
        "dataset": ols.Dataset(data, categorical=["dose"], design=design).fit("y", ["dose", "a"]),
        "selection": ols.forward("y ~ z + a * b + x", data, cluster="psu"),
    }
    X, y = data[["x", "z", "stamp"]].to_numpy(), data["y"].to_numpy()
    frame, sparse = (
        data[["z", "x"]],
        scipy.sparse.csr_array(np.where(X[:, :2] > 50, 1.0, np.eye(2500, 2))),
    )
    return {
        **{name: (fit, holed[:4]) for name, fit in tables.items()},
        "arrays": (ols.fit(X, y, weights=data["w"].to_numpy(), names=list("pqr")), X[:4]),
        "float32": (ols.fit(X[:, :2].astype("f4"), y, cluster=data["psu"]), X[:4, :2]),
        "sparse": (ols.fit(sparse, y, cov="HC1"), X[:4, :2]),
        "frame": (ols.fit(frame, data["y"], intercept=False), frame[:4]),
        "accumulator": (ols.Accumulator().update(frame, y), frame[:4]),
        "empty accumulator": (ols.Accumulator(names=["z", "x"], intercept=False), frame[:4]),
        "regressor": (OLSRegressor(cov="HC1").fit(frame, y), frame[:4]),
    }


def fit_in(stored, new):
    if isinstance(stored, ols.Accumulator):
        return copy.copy(stored).update(new, np.arange(len(new))).fit()
    return getattr(stored, "result_", stored if isinstance(stored, ols.Fit) else None) or stored.fit


def results_of(fit, new):
    """Everything that a fit without rows can tell, as built-ins and arrays."""
    questions = {
        "to_dict": fit.to_dict,
        "predict": lambda: fit.predict(new),
        "intervals": lambda: fit.intervals(new).to_dict(),
        "covariance": lambda: fit.cov_params()[:8, :8],
        "root": lambda: fit.xtx_root()[:8, :8],
        "inverse": lambda: fit.xtx_inv_diag,
        "design effects": lambda: fit.design_effects,
        "anova 1": lambda: fit.anova(1).to_dict(),
        "anova 2": lambda: fit.anova(2).to_dict(),
        "anova 3": lambda: fit.anova(3).to_dict(),
        "gvif": lambda: fit.gvif().to_dict(),
        "test": lambda: tuple(fit.wald_test(fit.names[:2])),
    }
    answers = {}
    for name, ask in questions.items():
        try:
            answers[name] = ask()
        except ols.OlsError as error:
            answers[name] = type(error).__name__
    return answers


if __name__ == "__main__":
    warnings.simplefilter("ignore", ols.FitWarning)
    corpus = {
        name: (pickle.dumps(stored), results_of(fit_in(stored, new), new))
        for name, (stored, new) in objects().items()
    }
    Path(sys.argv[1]).write_bytes(pickle.dumps(corpus))
