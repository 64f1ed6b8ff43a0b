"""What a kind of covariance must be able to do, and what it gives."""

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

    @property
    def from_design(self) -> bool:
        return "df_design" in self.facts


class CovarianceSpec(Needs):
    """Applied after the solve. scores.py has the sums over rows that most kinds are made of."""

    def estimate(self, model: SolvedModel) -> Covariance:
        raise NotImplementedError


class _Classical(CovarianceSpec):
    reads_rows = False
    _result = Covariance("classical", "classical, for independent rows with one variance")

    def estimate(self, model: SolvedModel) -> Covariance:
        return self._result


CLASSICAL = _Classical()
