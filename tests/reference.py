"""R's stored answers for a synthetic survey, and the calls that should reproduce them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import ols_native as ols
from oracles import warns

DATA = Path(__file__).parent / "data"
STORED = json.loads((DATA / "expected.json").read_text())
CASES = {case["name"]: case for case in STORED["cases"]}
NEW_ROWS = pd.DataFrame(STORED["datasets"]["survey.csv"]["new_rows"])
METHODS = {"successive-difference": "sdr"}


def survey():
    return pd.read_csv(DATA / "survey.csv")


def jackknife(data, strata=None, psu=None, fpc=None):
    """Each replicate drops one PSU and reweights the rest of its stratum."""
    stratum = data[strata] if strata else pd.Series(0, index=data.index)
    columns, rscales = {}, []
    for (label, _), unit in data.groupby([stratum, data[psu]]):
        inside = stratum == label
        count = data.loc[inside, psu].nunique()
        weights = data["weight"].where(~inside, data["weight"] * count / (count - 1))
        weights[unit.index] = 0
        columns[f"jk{len(columns)}"] = weights
        rscales.append((1 - (count / unit[fpc].iloc[0] if fpc else 0)) * (count - 1) / count)
    return pd.DataFrame(columns), rscales


def _replicate_design(data, described):
    method = METHODS.get(described["method"], described["method"].lower())
    rscales = None
    if "built_from" in described:
        weights, rscales = jackknife(data, **described["built_from"])
        data, names = pd.concat([data, weights], axis=1), list(weights)
    else:
        names = [f"rep{r + 1}" for r in range(described["count"])]
    if described.get("undo_fay"):
        data = data.assign(**{name: np.round(2 * data[name] - data["weight"], 6) for name in names})
    return data, ols.ReplicateDesign(
        "weight",
        names,
        method,
        rho=described.get("rho"),
        rscales=rscales if method == "jkn" else None,
        mse=described["mse"],
        df="residual",
    )


def expected_warnings(name):
    return warns(*["aliased"] * name.startswith("aliased"))


def arguments(name):
    """The formula, data and options of a case."""
    model, data, options = CASES[name]["model"], survey(), {}
    kind, weights = model["covariance"]["type"], model.get("weights")
    if kind == "replicate":
        data, options["design"] = _replicate_design(data, model["replicates"])
    elif kind == "linearized":
        options["design"] = ols.Design(weights["column"], df="residual", **model["design"])
    else:
        if weights:
            options["freq" if weights["kind"] == "frequency" else "weights"] = weights["column"]
        options |= (
            {"cluster": model["covariance"]["clusters"]} if kind == "cluster" else {"cov": kind}
        )
    if "reference_levels" in model:
        options["reference"] = model["reference_levels"]
    if "subpopulation" in model:
        options["subset"] = {model["subpopulation"]["column"]: model["subpopulation"]["value"]}
    return model["formula"], data, options
