"""A synthetic survey, and quick timings against NumPy's normal equations."""

import time
from collections.abc import Callable

import numpy as np

from .. import _core
from ..api.arrays import fit
from ..api.dataset import Dataset
from ..basics import Array, Floats
from ..errors import DataError
from ..table import Table

# For each level: its share of the respondents, and its true effect on the score.
_DEMOGRAPHICS = {
    "gender": {"female": (0.50, 0.0), "male": (0.48, -1.5), "nonbinary": (0.02, 0.5)},
    "ethnicity": {
        "asian": (0.1, 0.0),
        "black": (0.15, 2.0),
        "mixed": (0.05, 1.0),
        "white": (0.7, 0.5),
    },
    "education": {"college": (0.3, 0.0), "degree": (0.3, 2.5), "school": (0.4, -3.0)},
}
_SHAPES = [(200, 5), (10_000, 10), (1_000_000, 10), (400_000, 50), (50_000, 300)]


def numpy_errors(X: Floats, y: Floats) -> Floats:
    """The fastest way to standard errors in NumPy."""
    moment = X.T @ y
    inverse = np.linalg.inv(X.T @ X)
    variance = (y @ y - moment @ inverse @ moment) / (len(y) - len(moment))
    errors: Floats = np.sqrt(variance * inverse.diagonal())
    return errors


def best_time(call: Callable[[], object], budget: float = 0.3) -> float:
    """In milliseconds. It first waits for BLAS threads to stop spinning."""
    time.sleep(0.25)
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def _survey(rows: int) -> dict[str, Array]:
    random = np.random.default_rng(0)
    age = random.integers(18, 90, rows)
    survey: dict[str, Array] = {"age": age, "engagement": random.normal(45, 9, rows) + 0.12 * age}
    for name, levels in _DEMOGRAPHICS.items():
        shares, effects = np.array(list(levels.values())).T
        codes = random.choice(len(levels), rows, p=shares)
        survey[name] = np.array(list(levels), dtype=object)[codes]
        survey["engagement"] += effects[codes]
    return survey


def demo(rows: int) -> str:
    if rows < 1000:
        raise DataError.of("demo_rows")
    survey = _survey(rows)
    dataset, columns = Dataset(survey), [*_DEMOGRAPHICS, "age"]
    result = dataset.fit("engagement", columns)
    dummies = [survey[name] == level for name, own in _DEMOGRAPHICS.items() for level in [*own][1:]]
    X, y = np.array([np.ones(rows), *dummies, survey["age"]]).T, survey["engagement"]
    difference = np.abs(numpy_errors(X, y) / result.bse - 1).max()
    ours = best_time(lambda: dataset.fit("engagement", columns).bse)
    theirs = best_time(lambda: numpy_errors(X, y))
    return (
        f"A synthetic survey of {rows:,} made-up respondents.\n\n{result.summary()}\n\n"
        f"ols_native took {ours:.2f} ms. NumPy, given ready-made dummy columns, "
        f"took {theirs:.2f} ms ({theirs / ours:.1f} times as long).\n"
        f"The standard errors differ by at most {difference:.0e}."
    )


def _timed(rows: int, columns: int) -> tuple[int, int, float, float, str]:
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, columns))
    y = X @ random.standard_normal(columns) + random.standard_normal(rows)
    np.testing.assert_allclose(fit(X, y, intercept=False).bse, numpy_errors(X, y), rtol=1e-8)
    ours, theirs = best_time(lambda: fit(X, y).bse), best_time(lambda: numpy_errors(X, y))
    return rows, columns, ours, theirs, f"{theirs / ours:.1f}x"


def bench() -> str:
    return Table.of_rows(
        ["rows", "columns", "ols_native ms", "NumPy ms", "speed-up"],
        [_timed(*shape) for shape in _SHAPES],
        title=f"Random data, on {_core.instruction_set()} with {_core.default_threads()} threads",
        notes=["NumPy solves the normal equations, and is spared the intercept."],
    ).to_text()
