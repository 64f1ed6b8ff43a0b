import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ols_native as ols
from oracles import assert_same_fit


@given(
    cuts=st.lists(st.integers(0, 3000), max_size=6),
    intercept=st.booleans(),
    unit=st.sampled_from([1, 1e170, 1e-170]),
)
def test_any_chunks_in_any_order_give_the_same_fit(cuts, intercept, unit):
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [1.7e9 + np.arange(3000), rng.standard_normal(3000) * unit, np.arange(3000) > 2500]
    )
    y = rng.standard_normal(3000) + X[:, 2]
    parts = [
        pickle.loads(pickle.dumps(ols.Accumulator(intercept=intercept).update(X[rows], y[rows])))
        for rows in np.split(np.arange(3000), sorted(cuts))
    ]
    assert_same_fit(sum(parts[::-1]).fit(), ols.fit(X, y, intercept=intercept))


def test_frames_are_matched_by_name(xy):
    frame, y = pd.DataFrame(xy[0], columns=["a", "b"]), xy[1]
    accumulator = (
        ols.Accumulator().update(frame[:90], y[:90]).update(frame[90:][["b", "a"]], y[90:])
    )
    assert_same_fit(accumulator.fit(), ols.fit(frame, y))
    with pytest.raises(ols.DataError, match="'a', 'c'"):
        accumulator.update(frame.rename(columns={"b": "c"}), y)


def test_a_refused_chunk_changes_nothing(xy):
    X, y = xy
    accumulator = ols.Accumulator(names=["a", "b"]).update(X, y)
    with pytest.raises(ols.DataError, match="'a' is missing"):
        accumulator.update(X * np.nan, y)
    with pytest.raises(ols.DataError, match="1 columns"):
        accumulator.update(X[:, 0], y)
    with pytest.raises(ols.DataError, match="intercept"):
        accumulator + ols.Accumulator(intercept=False)
    assert (accumulator + accumulator).nobs == 400
    assert_same_fit(accumulator.fit(), ols.fit(X, y, names=["a", "b"]))


def test_without_rows(xy):
    with pytest.raises(ols.DataError, match="no rows"):
        ols.Accumulator().fit()
    with pytest.raises(ols.NotAvailableError, match="Accumulator"):
        ols.Accumulator().update(*xy).fit().influence()
