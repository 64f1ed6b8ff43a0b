"""From a file, or from Dask, to a result."""

import os
import time
from unittest import mock

import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from distributed import Client, LocalCluster

import ols_native as ols
from machine import in_a_new_process
from peers import ours, tabmat_fit
from workloads import COLUMNS, FORMULA, LEVELS, NUMBERS, survey

USED = ["score", *COLUMNS]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    frame = pl.from_pandas(survey()[[*USED, "psu"]]).cast(dict.fromkeys(LEVELS, pl.String))
    frame.write_csv(folder / "survey.csv")
    frame.write_parquet(folder / "survey.parquet")
    return folder


def copies(folder, suffix, count):
    """A glob of links to one file, so that a long run needs no more disk."""
    (links := folder / f"{count}-{suffix}").mkdir(exist_ok=True)
    for at in range(len(list(links.iterdir())), count):
        (links / f"part{at}.{suffix}").hardlink_to(folder / f"survey.{suffix}")
    return str(links / f"*.{suffix}")


@pytest.mark.parametrize("who", ["ours", "polars, then tabmat", "polars, reading only"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_file_to_result(timed, folder, suffix, who):
    path = folder / f"survey.{suffix}"
    enums = {name: pl.Enum(survey()[name].cat.categories.tolist()) for name in LEVELS}

    def read(**options):
        return (pl.read_csv if suffix == "csv" else pl.read_parquet)(path, columns=USED, **options)

    def pipeline():
        # It is even told the levels beforehand.
        frame = read(schema_overrides=enums) if suffix == "csv" else read().cast(enums)
        return tabmat_fit(frame.to_pandas(), COLUMNS)

    call, target = {
        "ours": (lambda: ours(ols.lm(FORMULA, path)), None),
        "polars, then tabmat": (pipeline, 2),
        "polars, reading only": (read, -1.5 if suffix == "csv" else None),
    }[who]
    timed(f"2M rows from {suffix}", who, call, target, comparable=call is not read)


@pytest.mark.parametrize("who", ["ours", "pyreadstat, reading only"])
@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_labelled(timed, folder, suffix, who):
    data, path = survey(500_000)[USED], folder / f"survey.{suffix}"
    if not path.exists():
        labels = {name: dict(enumerate(data[name].cat.categories)) for name in LEVELS}
        codes = data.assign(**{name: data[name].cat.codes.astype("int32") for name in LEVELS})
        getattr(pyreadstat, f"write_{suffix}")(codes, path, variable_value_labels=labels)
    read = getattr(pyreadstat, f"read_{suffix}")
    call = (
        (lambda: ols.lm(FORMULA, path).bse)
        if who == "ours"
        else lambda: read(path, output_format="dict")
    )
    timed(f"500,000 rows from {suffix}", who, call, -1.3, comparable=False)


@pytest.mark.parametrize("who", ["ours", "polars, then tabmat", "polars, reading only"])
def test_excel(timed, folder, who):
    if not (path := folder / "survey.xlsx").exists():
        pl.from_pandas(survey(100_000)[USED]).write_excel(path)
    calls = {
        "ours": lambda: ours(ols.lm(FORMULA, path)),
        "polars, then tabmat": lambda: tabmat_fit(pl.read_excel(path).to_pandas(), COLUMNS),
    }
    call = calls.get(who, lambda: pl.read_excel(path))
    timed("100,000 rows from xlsx", who, call, 2 if who in calls else None, who in calls)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_memory_stays_flat(report, folder, suffix):
    for count in (10, 100):
        files = copies(folder, suffix, count)
        statement = f"assert ols.lm(workloads.FORMULA, {files!r}).nobs == {count * 2_000_000}"
        seconds, peak, _ = in_a_new_process("import polars", statement)
        report(f"seconds, {2 * count}M rows of {suffix}", seconds, None)
        report(f"peak MB of the process, {2 * count}M rows of {suffix}", peak, 500)


@pytest.fixture
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    # Starting a cluster sets OMP_NUM_THREADS to 1 in this process too.
    with (
        mock.patch.dict(os.environ),
        LocalCluster(**options) as cluster,
        Client(cluster) as connected,
    ):
        yield connected


@pytest.mark.parametrize("who", ["ours", "Dask, reading and summing"])
def test_dask(timed, folder, client, who):
    def totals(part):
        return pd.concat([part[["score", *NUMBERS]].sum(), part[list(LEVELS)].count()])

    def call():
        # A new frame each time, so that the cluster cannot reuse a result.
        frame = dd.read_parquet(copies(folder, "parquet", 10), columns=USED)
        if who == "ours":
            return ols.lm(FORMULA, frame).bse
        return frame.map_partitions(lambda part, _: totals(part), time.time()).compute()

    timed("20M rows on two Dask workers", who, call, -1.5, comparable=False)
