"""One index from keys to integer codes."""

from typing import Any

import numpy as np

from .. import _core
from ..basics import Array
from .spelling import is_missing


class KeyIndex:
    """Codes in order of first appearance, for keys from any number of arrays, in linear time.

    Keys that are spelt alike are one key: 7, 7.0 and "7". A missing value has the code -1.
    """

    def __init__(self) -> None:
        self._index = _core.KeyIndex()

    def add(self, keys: Array) -> tuple[Array, Array]:
        """The code of each key, and the position of each new key's first appearance."""
        return self._index.add(_whole_or_objects(keys), _spelling)

    def find(self, keys: Array) -> Array:
        """The code of each key, or -1."""
        return self._index.find(_whole_or_objects(keys), _spelling)


def _whole_or_objects(keys: Array) -> Array:
    if keys.dtype.kind in "ib" or (
        keys.dtype.kind in "uf" and ((np.abs(keys) < 2.0**63) & (keys == keys.round())).all()
    ):
        return keys.astype(np.int64, copy=False)
    return keys.astype(object, copy=False)


def _spelling(key: Any) -> str | None:
    if is_missing(key):
        return None
    is_whole = isinstance(key, float | np.floating) and float(key).is_integer()
    return str(int(key) if is_whole or isinstance(key, np.bool_) else key)
