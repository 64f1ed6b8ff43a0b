"""Dask frames and arrays, on the default scheduler and on a cluster of processes."""

import os

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster

import ols_native as ols
from oracles import assert_same_fit, made_up_survey
from reference import arguments


@pytest.fixture(scope="module")
def cluster():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(processes=True, **options) as workers:
        yield workers


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    if request.param == "threads":
        yield
    else:
        with Client(request.getfixturevalue("cluster")):
            yield


@pytest.mark.parametrize(
    "name",
    [
        "interactions",
        "polynomial",
        "weighted_hc3",
        "cluster_two_way",
        "survey_two_stage",
        "survey_subpopulation",
        "replicate_fay",
    ],
)
def test_frames(name, scheduler):
    formula, data, options = arguments(name)
    partitioned = dd.from_pandas(data.sort_values("gender").reset_index(drop=True), npartitions=11)
    assert_same_fit(ols.lm(formula, partitioned, **options), ols.lm(formula, data, **options))


def test_empty_partitions_and_an_ill_conditioned_model(survey, scheduler):
    partitioned, formula = (
        dd.from_pandas(survey, npartitions=6),
        "engagement ~ powers(age, 9) + gender + scale(income)",
    )
    fit = ols.lm(formula, partitioned[partitioned["id"] > 250])
    assert_same_fit(fit, ols.lm(formula, survey[survey["id"] > 250]))
    with pytest.raises(ols.NotAvailableError, match="never brought to the client"):
        _ = fit.resid


def test_arrays(rng, scheduler):
    X, y, w = (
        rng.standard_normal((5000, 4)) + 1e6,
        rng.standard_normal(5000),
        rng.uniform(1, 2, 5000),
    )
    blocks = da.from_array(X, chunks=(700, 3))
    assert_same_fit(ols.fit(blocks, da.from_array(y, chunks=1100)), ols.fit(X, y))
    groups = np.arange(5000) % 31
    assert_same_fit(
        ols.fit(blocks, y, weights=w, cluster=groups), ols.fit(X, y, weights=w, cluster=groups)
    )
    y[1500] = np.nan
    with pytest.raises(ols.DataError, match="row 100 of partition 2"):
        ols.fit(blocks, y)
    with pytest.raises(ols.DataError, match="5,000 rows, but y has 10"):
        ols.fit(blocks, y[:10])


def test_workers_never_factorize(survey, cluster):
    def forbid_solving():
        from ols_native import _core

        _core.usual_solve, _core.solve = _core.solve, None

    def allow_solving():
        from ols_native import _core

        _core.solve = _core.usual_solve

    with Client(cluster) as client:
        client.run(forbid_solving)
        fit = ols.lm("engagement ~ gender", dd.from_pandas(survey, npartitions=5), cov="HC3")
        client.run(allow_solving)
    assert_same_fit(fit, ols.lm("engagement ~ gender", survey, cov="HC3"))


def test_a_frame_as_a_matrix(survey):
    partitioned, columns = dd.from_pandas(survey, npartitions=3), ["age", "income"]
    fit = ols.fit(partitioned[columns], partitioned["engagement"], missing="drop")
    assert fit.params.tolist() == pytest.approx(ols.lm("engagement ~ age + income", survey).params)


def test_a_worker_that_dies_changes_nothing(cluster, tmp_path):
    data, marker, client_process = made_up_survey(20_000), tmp_path / "died", os.getpid()

    def load(at):
        if at == 9 and os.getpid() != client_process and not marker.exists():
            marker.touch()
            os._exit(1)
        return data[at * 1000 : (at + 1) * 1000]

    with Client(cluster):
        fit = ols.lm("y ~ a + c + x", dd.from_map(load, range(20), meta=data[:0]), cluster="psu")
    assert marker.exists()
    assert_same_fit(fit, ols.lm("y ~ a + c + x", data, cluster="psu"))
