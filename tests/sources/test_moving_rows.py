"""Queries whose rows come in another order, or with other values, on each run."""

import itertools
import tempfile

import dask.dataframe as dd
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import ols_native as ols
from oracles import assert_same_fit, made_up_survey, refused

DATA = made_up_survey(3000)[["x", "z", "y", "psu", "w"]].assign(
    id=lambda d: d.index * 7 % 3000, h=lambda d: d.index % 41
)
STEPS = {
    "merge": lambda d: d[["id", "x", "z", "psu"]].merge(
        d[["id", "y", "h"]].repartition(npartitions=3), on="id"
    ),
    "set_index": lambda d: d.set_index("psu", drop=False),
    "sort_values": lambda d: d.sort_values("h"),
    "nothing": lambda d: d,
}


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("from_files", [False, True])
def test_dask_keeps_rows_together(step, from_files, tmp_path):
    frame = dd.from_pandas(DATA, npartitions=6)
    if from_files:
        frame.to_parquet(tmp_path)
        frame = dd.read_parquet(tmp_path)
    m = STEPS[step](frame)
    expected = ols.fit(DATA[["x", "z"]], DATA["y"], cluster=[DATA["psu"], DATA["h"]])
    assert_same_fit(ols.fit(m[["x", "z"]], m["y"], cluster=[m["psu"], m["h"]]), expected)
    assert_same_fit(ols.fit(m[["x", "z"]] * 1, m["y"] + 0, cluster=m[["psu", "h"]]), expected)


def test_dask_arrays_of_separate_shuffles_are_right_or_refused():
    m = STEPS["merge"](dd.from_pandas(DATA, npartitions=6))
    with refused("shuffled_apart"):
        ols.fit(m[["x", "z"]].to_dask_array(lengths=True), m["y"].to_dask_array(lengths=True))


@pytest.mark.parametrize(
    "step",
    [
        lambda q: q.group_by("id").agg(pl.col("x", "y").mean()),
        lambda q: q.unique(),
        lambda q: q.join(q.select("id"), on="id"),
    ],
)
def test_nothing_relies_on_the_order_of_two_runs(step):
    query = step(pl.from_pandas(DATA).lazy())
    fit = ols.lm("y ~ x", query, cov="HC1")
    assert_same_fit(fit, ols.lm("y ~ x", DATA, cov="HC1"))
    for ask in (
        lambda: fit.resid,
        lambda: fit.predict(query),
        lambda: ols.lm("y ~ x", query, subset=DATA["x"] > 40),
    ):
        with refused("unordered_rows"):
            ask()
    fit = ols.lm("y ~ x", rows := query.collect())
    assert_allclose(fit.resid + fit.fittedvalues, rows["y"])


def test_a_query_that_keeps_its_order_gives_results_by_row():
    query = (
        pl.from_pandas(DATA)
        .lazy()
        .filter(pl.col("x") > 0)
        .with_columns(JOIN=1)
        .unique(maintain_order=True)
    )
    fit = ols.lm("y ~ x", query)
    assert_allclose(fit.resid + fit.fittedvalues, query.collect()["y"])


@pytest.mark.parametrize("change", [lambda y, run: y + run, np.roll])
def test_values_that_change_between_passes(change):
    runs = itertools.count()
    lazy = (
        pl.from_pandas(DATA)
        .lazy()
        .with_columns(
            pl.col("y").map_batches(
                lambda y: pl.Series(change(y.to_numpy(), next(runs))), pl.Float64
            )
        )
    )
    remote = dd.from_pandas(DATA, npartitions=2).map_partitions(
        lambda part: part.assign(y=change(part["y"].to_numpy(), next(runs))), meta=DATA
    )
    for data in (lazy, remote):
        with refused("changed_between_passes"):
            ols.lm("y ~ x", data, cov="HC1")


def test_a_full_temporary_folder(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: open("/dev/full", "w+b"))  # noqa: SIM115
    with refused("spool_failed"):
        ols.lm("y ~ x", pa.table(DATA[:20]).to_reader(), cov="HC1")


@pytest.mark.parametrize("shuffled", [False, True])
def test_many_small_clusters_in_a_file(shuffled, tmp_path, batching):
    data = DATA.assign(pair=(DATA["id"] if shuffled else DATA.index) // 2)
    data.to_parquet(tmp_path / "s.parquet")
    assert_same_fit(
        ols.lm("y ~ x", tmp_path / "s.parquet", cluster="pair"),
        ols.lm("y ~ x", data, cluster="pair"),
    )
