"""Keys from files: ten times the clusters, levels or files should take about ten times as long."""

import numpy as np
import polars as pl
import pytest

import ols_native as ols

# Rows, distinct keys, files and the model, at k times the usual size. The data are synthetic.
CASES = {
    "clusters": lambda k: (400_000 * k, 200_000 * k, 1, "y ~ x", {"cluster": "g"}),
    "levels": lambda k: (200_000 * k, 900 * k, 1, "y ~ x + C(g)", {}),
    "files": lambda k: (100_000 * k, 50_000 * k, 50 * k, "y ~ x", {"cluster": "g"}),
}


@pytest.mark.parametrize("who", ["ours", "polars, then in memory"])
@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize("case", CASES)
def test_growth(timed, tmp_path, case, times, who):
    rows, keys, files, formula, options = CASES[case](times)
    rng = np.random.default_rng(0)
    y, x = rng.standard_normal((2, rows))
    data = pl.DataFrame({"y": y, "x": x, "g": rng.permutation(rows) % keys})
    for at, part in enumerate(data.iter_slices(rows // files)):
        part.write_parquet(tmp_path / f"{at:03}.parquet")
    path = tmp_path / "*.parquet"

    def fit():
        return ols.lm(formula, path if who == "ours" else pl.read_parquet(path), **options).bse

    timed(f"{times} times the {case}", who, fit, None if who == "ours" else -3)
