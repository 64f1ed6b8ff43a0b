"""The model's columns as short vectors with the same lengths and angles as the long ones.

Everything is in the whitened coordinates and the scaled units of the solution.
"""

import numpy as np

from .. import _core
from ..basics import Floats, lazy
from ..model.estimate import Estimate

# What is left of a unit column after projection is rounding if it is shorter than this.
_NOTHING_LEFT = 1e-11


class Geometry:
    def __init__(self, estimate: Estimate) -> None:
        self._estimate = estimate
        self._solution = estimate.solution

    def product(self, a: Floats, b: Floats) -> Floats:
        return _core.product(a, b, self._estimate.threads)

    @lazy
    def inverse_root(self) -> Floats:
        """Its row j, times the whitened response, is coefficient j."""
        return self._solution.inverse_root()

    @lazy
    def _shifted(self) -> Floats:
        return self._solution.root()

    @property
    def constant(self) -> Floats:
        return self._shifted[:, -1]

    @lazy
    def raw(self) -> Floats:
        """The columns, then the fitted values."""
        return self._shifted[:, :-1] + np.outer(self.constant, self._solution.root_shifts())

    @lazy
    def centred(self) -> Floats:
        """The same about their means. The model must span a constant."""
        unit = self.constant / np.linalg.norm(self.constant)
        shifted = self._shifted[:, :-1]
        centred: Floats = shifted - np.outer(unit, np.einsum("i,ij->j", unit, shifted))
        return centred

    @property
    def columns(self) -> Floats:
        """For comparing models that all have the intercept, if there is one."""
        return self.centred if self._estimate.coding.intercept else self.raw

    @property
    def effects(self) -> Floats:
        return self.columns[:, -1]


def lower_solved(triangle: Floats, values: Floats) -> Floats:
    # Reversed, it is upper triangular, so the solver has nothing to pivot or eliminate.
    return np.asarray(np.linalg.solve(triangle[::-1, ::-1], values[::-1])[::-1], dtype=np.float64)


def unit_columns(columns: Floats) -> Floats:
    lengths = np.linalg.norm(columns, axis=0)
    scaled: Floats = columns / np.where(lengths > 0, lengths, 1)
    return scaled


def span_of(remainders: Floats) -> Floats:
    """An orthonormal basis for what is left of unit columns."""
    if remainders.shape[1] == 1:
        length = np.linalg.norm(remainders)
        return remainders / length if length > _NOTHING_LEFT else remainders[:, :0]
    vectors, sizes, _ = np.linalg.svd(remainders, full_matrices=False)
    return vectors[:, sizes > _NOTHING_LEFT]


def basis_of(independent: Floats) -> Floats:
    """Orthonormal, and in order: its first j columns span the first j given."""
    if independent.shape[1] == 1:
        return unit_columns(independent)
    return np.asarray(np.linalg.qr(independent)[0], dtype=np.float64)
