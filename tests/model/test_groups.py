"""Groups that are met chunk by chunk."""

import functools

import numpy as np
import pytest

from ols_native.model import Grouping, grouped, groups
from ols_native.sources.tables import table_source


@pytest.mark.parametrize("columns", [("a",), ("a", "b"), ("b", "text", "a")])
def test_chunks_give_the_groups_of_the_whole_in_linear_work(rng, columns, monkeypatch):
    a = 10**17 + rng.integers(0, 20_000, 30_000)
    data = {
        "a": a,
        "b": a % 3 + rng.integers(0, 2, len(a)),
        "text": (a % 7).astype(str).astype(object) + "x",
    }
    grouping, merge, merged = Grouping(columns, is_design=True), groups.merge_groups, []
    parts = [
        grouped(table_source({k: v[at : at + 100] for k, v in data.items()}).chunk, grouping, None)
        for at in range(0, len(a), 100)
    ]
    monkeypatch.setattr(groups, "merge_groups", lambda some: merged.extend(some) or merge(some))
    whole = merge(functools.reduce(groups.add_groups, ((part.groups,) for part in parts)))
    codes = np.concatenate([whole.find(part.groups)[part.codes] for part in parts])
    keys = list(zip(*(data[name] for name in columns), strict=True))
    assert (
        len(whole) == len(set(keys)) == len(set(codes)) == len(set(zip(codes, keys, strict=True)))
    )
    assert whole.sizes.tolist() == np.bincount(codes).tolist()
    assert sum(map(len, merged)) < 2 * len(a)
