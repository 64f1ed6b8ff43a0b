"""What a kind of covariance must be able to do, and what it gives."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ..basics import Floats
from ..model import Needs
from ..solver import SolvedModel


class Covariance(NamedTuple):
    """V = R⁻¹ meat R⁻ᵀ, with R'R = X'WX. This meat stays well conditioned when V is not."""

    # What `Fit.cov_type` shows.
    kind: str
    description: str
    # The covariance of the effects, scaled as they are. None stands for σ² times the identity.
    meat: Floats | None = None
    # None stands for the residual degrees of freedom.
    df: float | None = None
    # Whether F tests are adjusted for the few degrees of freedom of a design.
    adjusted: bool = False
    # Counts for the summary and the JSON. A design gives "df_design".
    facts: Mapping[str, float] = {}
    # Like the meat, but nonzero in the directions whose variance cannot be estimated.
    unknown: Floats | None = None
    notes: tuple[str, ...] = ()
    # If given, the meat is that of the effects along these orthonormal columns.
    axes: Floats | None = None
    # Whether it must be worked out again in double-double, whatever the meat looks like.
    fragile: bool = False

    @property
    def most_rank(self) -> float:
        """The meat's rank cannot exceed what its clusters allow."""
        facts = self.facts
        return facts.get("df_design", facts.get("n_clusters", math.inf) - 1)

    @property
    def from_design(self) -> bool:
        return "df_design" in self.facts


class CovarianceSpec(Needs):
    """Applied after the solve. scores.py has the sums over rows that most kinds are made of."""

    def estimate(self, model: SolvedModel) -> Covariance:
        raise NotImplementedError

    def hides_unknown(self, model: SolvedModel) -> bool:
        """Whether the meat can be strong in a direction whose variance cannot be estimated."""
        return False

    def with_unknown(self, model: SolvedModel, covariance: Covariance) -> Covariance:
        """Finds the directions whose variance cannot be estimated. Asked if the meat is weak."""
        return covariance


class _Classical(CovarianceSpec):
    reads_rows = False
    _result = Covariance("classical", "classical, for independent rows with one variance")

    def estimate(self, model: SolvedModel) -> Covariance:
        return self._result


CLASSICAL = _Classical()
