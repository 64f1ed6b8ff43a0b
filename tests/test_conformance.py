"""Every source, through every entry point, gives the answer of plain columns in memory.

The data are synthetic. Each awkward column has a plain twin, from which the expected fit is made.
"""

import datetime
import decimal
import io
import json
from contextlib import redirect_stdout

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from numpy.testing import assert_allclose

import ols_native as ols
from ols_native.cli.main import main
from oracles import assert_same_fit

ROWS = 240
RNG = np.random.default_rng(12)
CODE = RNG.integers(0, 12, ROWS)
THIRD = RNG.integers(0, 3, ROWS)
LATE = np.arange(ROWS) * 3 // ROWS
GAP = np.arange(ROWS) % 17 == 5
BASE = {"x": RNG.normal(size=ROWS).round(3)}
BASE["y"] = (BASE["x"] + THIRD + RNG.normal(size=ROWS)).round(3)
ORDER = ["low", "mid", "high"]
DAYS = [datetime.date(2026, 1, 31), datetime.date(2026, 2, 1), datetime.date(2026, 10, 1)]


def picked(values, codes=THIRD, gaps=False):
    return [None if gaps and gap else values[code] for code, gap in zip(codes, GAP, strict=True)]


def levels(names, codes=THIRD, gaps=False):
    return pd.Categorical(picked(names, codes, gaps), names)


LONG = [10**18 + code for code in range(12)]
DOTTED = ["1.1", "1.10", "01"]
DOSES = ["0.15", "0.35", "0.57"]
FACTOR, CLUSTERED = ("y ~ x + C(v)", {}), ("y ~ x", {"cluster": "v"})
# The column, its plain twin, and the models that use it.
COLUMNS = {
    "long": (
        pa.array(picked(LONG, CODE, True)),
        levels(list(map(str, LONG)), CODE, True),
        [FACTOR, ("y ~ x", {"cluster": "v", "subset": {"v": LONG[:7]}})],
    ),
    "long decimals": (
        pa.array(
            picked([decimal.Decimal(10**20 + c) for c in range(12)], CODE), pa.decimal128(30, 0)
        ),
        levels([str(10**20 + c) for c in range(12)], CODE),
        [FACTOR, CLUSTERED],
    ),
    "dotted": (
        pa.array(picked(DOTTED)),
        levels(["01", "1.1", "1.10"], (THIRD + 1) % 3),
        [
            FACTOR,
            CLUSTERED,
            ("y ~ x", {"subset": {"v": "1.1"}}),
            ("y ~ x", {"subset": {"v": "1.10"}}),
        ],
    ),
    "declared": (
        pa.array(levels(ORDER, 2 - LATE, True).as_ordered()),
        levels(ORDER, 2 - LATE, True),
        [("y ~ x + v", {})],
    ),
    "late": (
        pa.array(picked(list("cba"), LATE)),
        picked(list("cba"), LATE),
        [("y ~ x * v", {"cov": "HC3"}), ('y ~ I(v == "a")', {})],
    ),
    "float32": (
        pa.array(picked([0.1, -99.9, 0.5]), pa.float32()),
        picked([0.1, -99.9, 0.5]),
        [
            FACTOR,
            ("y ~ x", {"subset": {"v": [0.1, 0.5]}}),
            ("y ~ C(v)", {"na_values": {"v": [-99.9]}}),
            ("y ~ x", {"subset": {"v": {"min": 0, "max": 0.1}}}),
        ],
    ),
    "decimals": (
        pa.array(picked(list(map(decimal.Decimal, DOSES)), gaps=True), pa.decimal128(9, 2)),
        np.array(picked(list(map(float, DOSES)), gaps=True), float),
        [FACTOR, ("y ~ v", {"subset": {"v": [0.35, 0.57]}})],
    ),
    "dates": (
        pa.array(picked(DAYS, gaps=True)),
        picked(list(map(str, DAYS)), gaps=True),
        [FACTOR, ("y ~ x", {"cluster": "v", "subset": {"v": list(map(str, DAYS))}})],
    ),
    "nulls": (
        pa.array(picked([3, 4, -9], gaps=True), pa.int16()),
        np.array(picked([3, 4, -9], gaps=True), float),
        [("y ~ v", {"na_values": {"v": [-9]}}), ("y ~ x", {"subset": {"v": {"min": 0}}})],
    ),
}


def halves(table, write, folder, ending):
    for at, part in enumerate([table[:100], table[100:]]):
        write(part, folder / f"part{at}{ending}")
    return folder / f"part*{ending}"


def as_pandas(table):
    return table.to_pandas(integer_object_nulls=True)


def as_polars(table):
    is_declared = pa.types.is_dictionary(table["v"].type)
    return pl.from_arrow(table).cast({"v": pl.Enum(ORDER)} if is_declared else {})


def as_duckdb(table):
    column = f"v::text::enum{tuple(ORDER)} as v" if pa.types.is_dictionary(table["v"].type) else "v"
    return duckdb.connect().from_arrow(table).select(f"x, y, {column}, interval 1 day as unused")


def write_csv(table, path):
    as_polars(table).write_csv(path)


def write_excel(table, path):
    frame = as_polars(table)
    # A workbook holds neither long integers nor float32, so people save those as text.
    frame.cast({} if frame["v"].dtype == pl.Int16 else {"v": pl.String}).write_excel(path)


def write_labelled(table, path):
    frame, labels = as_pandas(table), {}
    if frame["v"].dtype == "category":
        frame["v"], labels = frame["v"].cat.codes.replace(-1, np.nan), {"v": dict(enumerate(ORDER))}
    elif table["v"].type in (pa.int16(), pa.decimal128(9, 2)):
        frame["v"] = frame["v"].astype(float)
    elif table["v"].type not in (pa.float32(), pa.date32()):
        frame["v"] = frame["v"].map(lambda value: "" if value is None else str(value))
    if table["v"].type == pa.float32() and path.suffix == ".dta":
        return frame.to_stata(path, write_index=False)
    if table["v"].type == pa.float32():
        frame["v"] = frame["v"].astype(str).astype(float)
    if path.suffix == ".xpt":
        return pyreadstat.write_xport(
            frame.assign(v=as_pandas(table)["v"].astype(object).fillna("")) if labels else frame,
            path,
        )
    write = pyreadstat.write_dta if path.suffix == ".dta" else pyreadstat.write_sav
    return write(frame, path, variable_value_labels=labels)


def one(write, ending):
    return lambda table, folder: (write(table, folder / f"s{ending}"), folder / f"s{ending}")[1]


SOURCES = {
    "dict": lambda table, _: (
        table.to_pydict()
        | ({"v": table["v"].to_numpy()} if table["v"].type == pa.float32() else {})
    ),
    "pandas": lambda table, _: as_pandas(table),
    "pandas of arrow": lambda table, _: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda table, _: as_polars(table),
    "lazy": lambda table, _: as_polars(table).lazy(),
    "pyarrow": lambda table, _: pa.Table.from_batches(table.to_batches(50)),
    "stream": lambda table, _: table.to_reader(50),
    "duckdb": lambda table, _: as_duckdb(table),
    "dask": lambda table, _: dd.from_pandas(
        table.to_pandas(
            types_mapper=lambda t: None if pa.types.is_dictionary(t) else pd.ArrowDtype(t)
        ),
        npartitions=4,
    ),
    "parquet": one(pq.write_table, ".parquet"),
    "parquet of polars": one(lambda table, path: as_polars(table).write_parquet(path), ".parquet"),
    "parquet glob": lambda table, folder: halves(table, pq.write_table, folder, ".parquet"),
    "csv": one(write_csv, ".csv"),
    "csv glob": lambda table, folder: halves(table, write_csv, folder, ".csv"),
    "excel": one(write_excel, ".xlsx"),
    "spss": one(write_labelled, ".sav"),
    "sas": one(write_labelled, ".xpt"),
    "stata": one(write_labelled, ".dta"),
    "stata glob": lambda table, folder: halves(table, write_labelled, folder, ".dta"),
}
# These cannot store an order of levels.
UNORDERED = "dict", "csv", "csv glob", "excel", "sas"


def command_line(formula, path, options):
    flags = ["--cluster", "v"] * ("cluster" in options) + ["--cov", "HC3"] * ("cov" in options)
    wanted = options.get("subset", {}).get("v", [])
    if isinstance(wanted, dict):
        flags += [f"--subset=v{'>' if end == 'min' else '<'}={at}" for end, at in wanted.items()]
    else:
        flags += [
            f"--subset=v={value}" for value in ([wanted] if isinstance(wanted, str) else wanted)
        ]
    flags += [f"--na-values=v={code}" for code in options.get("na_values", {}).get("v", [])]
    with redirect_stdout(output := io.StringIO()):
        assert main(["fit", str(path), formula, "--format", "json", *flags]) == 0
    return json.loads(output.getvalue())["coefficients"]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("column", COLUMNS)
def test_every_road_leads_to_one_answer(column, source, tmp_path, batching):
    awkward, plain, models = COLUMNS[column]
    if column == "declared" and source in UNORDERED:
        plain = np.asarray(plain)
    table, twin = pa.table({**BASE, "v": awkward}), pd.DataFrame({**BASE, "v": plain})

    def data():
        return SOURCES[source](table, tmp_path)

    for formula, options in models:
        expected = ols.lm(formula, twin, **options)
        assert_same_fit(fit := ols.lm(formula, data(), **options), expected)
        chosen = ols.forward(formula, data(), **options)
        assert_same_fit(chosen.fit, ols.forward(formula, twin, **options).fit)
        if source == "dask":
            with pytest.raises(ols.NotAvailableError):
                fit.predict(data())
            continue
        assert_same_fit(ols.Dataset(data()).lm(formula, **options), expected)
        if "subset" not in options:
            assert_allclose(fit.predict(data()), expected.predict(twin), rtol=1e-10)
        if isinstance(path := data(), type(tmp_path)):
            errors = [row["se"] for row in command_line(formula, path, options)]
            assert_allclose(errors, expected.bse, rtol=1e-10)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("formula", "options", "code"),
    [
        ("y ~ x", {"subset": {"x": (-1, 1)}}, "values_or_range"),
        ("y ~ x", {"subset": {"x": range(3)}}, "values_or_range"),
        ("y ~ x", {"subset": {"v": ["d"]}}, "subset_value_absent"),
        ('y ~ I(v == "d")', {}, "compared_value_absent"),
        ("y + x ~ v", {}, "summed_responses"),
    ],
)
def test_every_road_is_refused_alike(source, formula, options, code, tmp_path, batching):
    data = SOURCES[source](pa.table({**BASE, "v": COLUMNS["late"][0]}), tmp_path)
    with pytest.raises(ols.OlsError) as caught:
        ols.lm(formula, data, **options)
    assert caught.value.message.code == code


@pytest.mark.parametrize("column", ["long decimals", "dotted", "late", "float32"])
@pytest.mark.parametrize(
    "convert", [pa.Array.to_pylist, pa.Array.to_pandas, pl.Series, lambda a: a]
)
def test_vectors_beside_a_matrix(column, convert):
    awkward, plain, _ = COLUMNS[column]
    expected = ols.lm("y ~ x", {**BASE, "v": plain}, cluster="v")
    fit = ols.fit(BASE["x"], BASE["y"], names=["x"], cluster=convert(awkward))
    assert_same_fit(fit, expected)
