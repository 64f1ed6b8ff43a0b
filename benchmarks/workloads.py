"""Synthetic data for the benchmarks."""

import functools

import numpy as np

LEVELS = {"gender": 3, "ethnicity": 8, "state": 51, "education": 6, "marital": 5, "work": 9}
NUMBERS = ["age", "income"]
COLUMNS = [*LEVELS, *NUMBERS]
FORMULA = f"score ~ {' + '.join(COLUMNS)}"


@functools.lru_cache(maxsize=1)
def dense(n, k, order="C"):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((k, n)).T if order == "F" else rng.standard_normal((n, k))
    return X, X @ rng.standard_normal(k) + rng.standard_normal(n)


def skewed(rng, name, count, n):
    import pandas as pd

    shares = 1 / np.arange(1, count + 1) ** (1 if count < 100 else 0.5)
    codes = rng.choice(count, n, p=shares / shares.sum())
    return pd.Categorical.from_codes(
        codes, [f"{name[:3]}{at:0{len(str(count))}}" for at in range(count)]
    )


@functools.lru_cache(maxsize=2)
def survey(n=2_000_000, missing=0.0):
    """79 coefficients; 200 strata of 10 PSUs; and 2,400 areas."""
    import pandas as pd

    rng = np.random.default_rng(0)
    data = pd.DataFrame({name: skewed(rng, name, count, n) for name, count in LEVELS.items()})
    data["age"], data["income"] = (
        rng.integers(18, 90, n).astype(float),
        rng.lognormal(10.5, 0.7, n).round(),
    )
    effects = sum(
        rng.standard_normal(count)[data[name].cat.codes] for name, count in LEVELS.items()
    )
    data["score"] = (50 + effects + 0.1 * data["age"] + rng.normal(0, 9, n)).round(2)
    for name in data if missing else ():
        data[name] = data[name].mask(rng.random(n) < missing)
    psu = rng.integers(0, 2000, n)
    return data.assign(
        weight=rng.uniform(5, 200, n), psu=psu, stratum=psu // 10, area=skewed(rng, "area", 2400, n)
    )


def with_replicates(n, count=80):
    import pandas as pd

    data, rng = survey(n), np.random.default_rng(1)
    factors = np.array([0.3, 1, 1, 1.7])
    weights = {f"rep{r + 1}": data["weight"] * factors[rng.integers(0, 4, n)] for r in range(count)}
    return pd.concat([data, pd.DataFrame(weights)], axis=1), list(weights)
