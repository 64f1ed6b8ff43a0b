"""The index from keys to codes, against a dict."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ols_native.sources.key_index import KeyIndex
from ols_native.sources.levels import Levels, merge_levels
from ols_native.sources.spelling import objects

KEYS = st.one_of(
    st.integers(-3, 3),
    st.integers(2**63 - 2, 2**63 + 1),
    st.sampled_from([0.5, -0.0, 2.0, 2.0**63, np.nan, None, "0.5", "2", "02", "", "é", "\ud800"]),
)


def spelling(key):
    if key is None or key != key:
        return None
    return str(int(key) if isinstance(key, float) and key.is_integer() else key)


@given(st.lists(st.lists(KEYS, max_size=12), max_size=5))
def test_keys_spelt_alike_share_a_code_across_chunks(chunks):
    index, known = KeyIndex(), {None: -1}
    for chunk in chunks:
        assert index.find(objects(chunk)).tolist() == [
            known.get(spelling(key), -1) for key in chunk
        ]
        before = len(known) - 1
        expected = [known.setdefault(spelling(key), len(known) - 1) for key in chunk]
        codes, firsts = index.add(objects(chunk))
        assert codes.tolist() == expected
        assert firsts.tolist() == [expected.index(code) for code in range(before, len(known) - 1)]


def test_the_dtype_does_not_matter():
    index = KeyIndex()
    index.add(objects([2**63, 1, 0]))
    for dtype in ("u8", "f4", "f8", "O"):
        assert index.find(np.array([0, 2**63, 1, 5], dtype)).tolist() == [2, 0, 1, -1]
    assert index.find(np.array([True, False])).tolist() == [1, 2]


def test_a_declared_order_holds_only_if_all_chunks_agree():
    def merged(*parts):
        levels, codes = merge_levels([Levels(objects(list(part)), declared=True) for part in parts])
        assert ["".join(levels.values[each]) for each in codes] == [*parts]
        return "".join(levels.values[levels.in_order(range(len(levels)))])

    assert (merged("za", "zma", ""), merged("az", "zma")) == ("zma", "amz")
