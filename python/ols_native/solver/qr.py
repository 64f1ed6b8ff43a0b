"""R of √W X = QR, and its inverse. Q is never formed.

R's columns have the same lengths and angles as X's, so models can be compared without the rows.
As in R, Q'√W y is called the effects. They have one variance if the errors do, and each linear
combination of the coefficients is a row of loadings times the effects. All arrays are scaled.
"""

from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import Array, Floats, lazy

# Float64 leaves ten digits as long as it loses no more than this factor.
_TOLERABLE_LOSS = 1e5
# In a dependency among unit columns, a weight below this is rounding.
_NEGLIGIBLE = 1e-9
# Coefficients.
_LARGE = 1000


class Hypothesis(NamedTuple):
    """The directions that it restricts, and how far the effects lie from it along each."""

    basis: Floats
    coordinates: Floats

    def part(self, which: slice) -> "Hypothesis":
        return Hypothesis(self.basis[:, which], self.coordinates[which])


class QRFactors:
    def __init__(self, solution: _core.Solution, sigma: float, threads: int) -> None:
        self._solution, self._sigma, self._threads = solution, sigma, threads

    def product(self, a: Floats, b: Floats) -> Floats:
        """a @ b. BLAS threads would keep spinning afterwards, and slow the next pass."""
        return _core.product(a, b, self._threads)

    @lazy
    def params(self) -> Floats:
        return self._solution.scaled_params

    @lazy
    def kept(self) -> Array:
        """A flag for each coefficient that is not aliased."""
        return ~np.isnan(self.params)

    @lazy
    def inverse(self) -> Floats:
        """R⁻¹: the loadings of each coefficient."""
        return self._solution.inverse_r()

    @property
    def is_large(self) -> bool:
        return len(self.params) > _LARGE

    @lazy
    def sparse_inverse(self) -> Any:
        """For a large model, where most of R⁻¹ is the zeros of an eliminated factor."""
        from scipy.sparse import csr_array

        return csr_array(
            self._solution.inverse_r_entries(), (len(self.params), self._solution.rank)
        )

    def inverse_rows(self, positions: Array) -> Floats:
        rows: Floats = (
            self.sparse_inverse[positions].toarray() if self.is_large else self.inverse[positions]
        )
        return rows

    @lazy
    def _lengths(self) -> Floats:
        return np.sqrt(self._solution.inverse_diagonal)

    @lazy
    def _shifted(self) -> Floats:
        return self._solution.r_factor()

    @property
    def constant(self) -> Floats:
        """Q'√W 1."""
        return self._shifted[:, -1]

    @lazy
    def raw(self) -> Floats:
        """R, with the effects as one more column."""
        return self._shifted[:, :-1] + np.outer(self.constant, self._solution.r_shifts())

    @lazy
    def centred(self) -> Floats:
        """The same for the columns about their means. The model must span a constant."""
        unit = self.constant / np.linalg.norm(self.constant)
        shifted = self._shifted[:, :-1]
        centred: Floats = shifted - np.outer(unit, np.einsum("i,ij->j", unit, shifted))
        return centred

    def in_coefficient_units(self, scaled: Floats) -> Floats:
        """The last axis runs over the coefficients."""
        return self._solution.unscaled(scaled, 1, -1)

    def scaled_weights(self, weights: Floats) -> tuple[Floats, Floats]:
        """Combinations of the user's coefficients as ones of the scaled, and each one's unit."""
        rows = self._solution.unscaled(weights, column=-1)
        units = np.ldexp(0.5, np.frexp(np.abs(rows).max(axis=1, initial=0))[1])
        return rows / units[:, None], self._solution.unscaled(units, response=1)

    def loadings(self, rows: Floats) -> Floats:
        """Of scaled combinations. NaN for one that is not estimable."""
        kept = self.kept
        if kept.all():
            return self.product(rows, self.inverse)
        loadings = self.product(rows[:, kept], self.inverse[kept])
        # An estimable row has, in each aliased column, what its other columns imply.
        lost = self.raw[:, :-1][:, ~kept]
        tolerance = 1e-8 * np.linalg.norm(lost, axis=0) * np.linalg.norm(loadings, axis=1)[:, None]
        loadings[(np.abs(loadings @ lost - rows[:, ~kept]) > tolerance).any(axis=1)] = np.nan
        return loadings

    def combined(self, high: Floats, low: Floats) -> tuple[Floats, Floats]:
        """The loadings and the scaled estimates of the user's combinations, in double-double."""
        weights = np.stack([self._solution.unscaled(part, column=-1) for part in (high, low)], -1)
        result = self._solution.combined(weights, self._threads)
        return result[:, :-1], result[:, -1]

    @lazy
    def null_space(self) -> Floats:
        """For each aliased coefficient, a column v with X v = 0."""
        null, lengths = self._solution.null_space(), np.linalg.norm(self._shifted[:, :-2], axis=0)
        lengths = np.where(lengths > 0, lengths, np.linalg.norm(self.raw[:, :-1], axis=0))
        shares = np.abs(null) * lengths[:, None]
        null[(shares <= _NEGLIGIBLE * shares.max(axis=0)) & self.kept[:, None]] = 0
        return null

    def hypothesis(
        self, positions: Array, weights: Floats | None = None, target: Floats | float = 0
    ) -> Hypothesis:
        """That some coefficients, or scaled combinations of them, equal `target`.

        The first j columns of the result are those of the first j restrictions alone. It comes from
        the coefficients: projecting the effects would lose a small one beside large ones.
        """
        rows, estimates = self.inverse_rows(positions), self.params[positions]
        sizes = self._lengths[positions]
        if weights is None and len(rows) <= 1:
            return Hypothesis(rows.T / sizes, (estimates - target) / sizes)
        if weights is not None:
            rows, sizes = self.product(weights, rows), np.einsum("ij,j", np.abs(weights), sizes)
            estimates = np.einsum("ij,j", weights, estimates)
        basis, triangle = np.linalg.qr(rows.T)
        if all(diagonal := np.abs(triangle.diagonal())):
            coordinates = lower_solved(triangle.T, estimates - target)
            largest = max([self._sigma, *map(abs, coordinates.tolist())])
            if (
                max((sizes / diagonal).tolist(), default=1) * largest
                <= _TOLERABLE_LOSS * self._sigma
            ):
                return Hypothesis(basis, coordinates)
        whole = np.zeros((len(rows), len(self.params)))
        whole[:, positions] = np.eye(len(rows)) if weights is None else weights
        targets = np.broadcast_to(target, len(rows))
        rows, coordinates = self._solution.orthonormalized(whole, targets, self._threads)
        return Hypothesis(rows.T, coordinates)

    def xtx_root(self) -> Floats:
        """R in the user's order and units, triangular with a positive diagonal."""
        columns, kept = self.raw[:, :-1], self.kept
        root = np.zeros((len(kept), len(kept)))
        root[kept] = np.linalg.qr(columns[:, kept])[0].T @ columns
        root *= np.where(root.diagonal() < 0, -1, 1)[:, None]
        return self._solution.unscaled(np.triu(root), column=1, root_weight=1)


def lower_solved(triangle: Floats, values: Floats) -> Floats:
    # Reversed, it is upper triangular, so the solver has nothing to pivot or eliminate.
    return np.asarray(np.linalg.solve(triangle[::-1, ::-1], values[::-1])[::-1], dtype=np.float64)


def unit_columns(columns: Floats) -> Floats:
    lengths = np.linalg.norm(columns, axis=0)
    scaled: Floats = columns / np.where(lengths > 0, lengths, 1)
    return scaled
