"""A solution with what it came from, and its numbers in the user's units."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from ..basics import Floats, T, lazy
from ..errors import NotAvailableError
from ..model import (
    Coding,
    ModelChunk,
    ModelData,
    ModelSpec,
    SparseData,
    SufficientStats,
    rare_terms,
)
from .qr import QRFactors


@dataclass(eq=False)
class SolvedModel:
    spec: ModelSpec
    # None if the rows cannot be read again.
    data: ModelData | None
    stats: SufficientStats
    coding: Coding
    solution: _core.Solution

    def __post_init__(self) -> None:
        self.options, self.from_matrix = self.spec.options, self.spec.from_matrix
        self.sparse = self.data if isinstance(self.data, SparseData) else None
        self.moments = self.stats.moments
        self.nobs = self.options.observations(self.moments)
        self.df_resid = self.nobs - self.solution.rank

    def readable_data(self) -> ModelData:
        if self.data is None:
            raise NotAvailableError.of("needs_rows")
        return self.data

    def map_reduce(self, summarize: Callable[[ModelChunk], T], merge: Callable[[T, T], T]) -> T:
        """Another pass over the rows."""
        return self.readable_data().map_reduce(summarize, merge, self.stats)

    @lazy
    def rare_terms(self) -> list[tuple[int, bool]]:
        """For a Dataset's fit, whose rows are one chunk. A pickle keeps the answer."""
        if self.options.min_n < 2 or self.data is None:
            return []
        return self.map_reduce(
            functools.partial(rare_terms, self.coding, self.options.min_n), list.__add__
        )

    @lazy
    def qr(self) -> QRFactors:
        return QRFactors(self.solution, self.scaled_variance**0.5, self.options.threads)

    def coordinates(self, columns: Sequence[int]) -> Floats:
        """Q'√W times any of the layout's factor columns, one in each row."""
        sums = self.moments.gram(columns, self.coding.slots)
        return _core.in_basis(self.solution, sums, False, self.options.threads)

    @property
    def comparable_r(self) -> Floats:
        """R and the effects, for comparing models that all have the intercept if there is one."""
        return self.qr.centred if self.coding.intercept else self.qr.raw

    @property
    def aliased(self) -> list[str]:
        return [self.coding.names[j] for j in np.flatnonzero(~self.qr.kept)]

    @property
    def scaled_variance(self) -> float:
        """RSS / (n - k)."""
        return self.solution.rss / self.df_resid if self.df_resid else math.nan

    @lazy
    def response_unit(self) -> float:
        """What a scaled value of the response is multiplied by."""
        return self.solution.unscaled(1.0, response=1).item()

    @lazy
    def fitted_form(self) -> tuple[_core.RowForm, float]:
        """For `_core.evaluate`."""
        return _core.RowForm.fitted(self.solution), self.response_unit

    @property
    def residual_form(self) -> tuple[_core.RowForm, float]:
        return _core.RowForm.residual(self.solution), self.response_unit

    @property
    def weight_unit(self) -> float:
        return self.solution.unscaled(1.0, root_weight=2).item()

    @property
    def sigma(self) -> float:
        return self.solution.unscaled(self.scaled_variance**0.5, response=1, root_weight=1).item()

    def sums_of_squares(self, scaled: Any) -> Floats:
        return self.solution.unscaled(scaled, response=2, root_weight=2)

    def xtx_inv_diag(self) -> Floats:
        return self.solution.unscaled(self.solution.inverse_diagonal, column=-2, root_weight=-2)

    def log_likelihood(self, scaled_rss: float) -> float:
        if scaled_rss == 0:
            return math.inf
        log_unit = 2 * math.log(self.response_unit) + math.log(self.weight_unit)
        log_variance = math.log(scaled_rss / self.nobs) + log_unit
        weights = 0 if self.options.frequency else self.moments.log_weights
        return (weights - self.nobs * (math.log(2 * math.pi) + log_variance + 1)) / 2
