"""The covariance of the coefficients, as V = Q M Q' with Q Q' the inverse of X'WX."""

from collections.abc import Mapping
from typing import NamedTuple

from ..basics import Floats


class Covariance(NamedTuple):
    # "classical", "HC0" to "HC3", "cluster", "linearized" or "replicate".
    kind: str
    description: str
    # M, which stays well conditioned when V is not. None stands for σ² times the identity.
    middle: Floats | None = None
    # None stands for the residual degrees of freedom.
    df: float | None = None
    # Whether F tests are adjusted for the few degrees of freedom of a design.
    adjusted: bool = False
    facts: Mapping[str, float] | None = None
    # Like M, but nonzero in the directions whose variance cannot be estimated.
    blind: Floats | None = None
    notes: tuple[str, ...] = ()

    @property
    def from_design(self) -> bool:
        return self.kind in ("linearized", "replicate")


CLASSICAL = Covariance("classical", "classical, for independent rows with one variance")


def design_covariance(
    kind: str,
    description: str,
    middle: Floats,
    rule: str | float,
    rank: int,
    facts: dict[str, float],
    notes: list[str],
) -> Covariance:
    """Applies a design's rule for degrees of freedom."""
    design_df = facts["df_design"]
    df = (
        {"design": design_df, "residual": design_df + 1 - rank}[rule]
        if isinstance(rule, str)
        else rule
    )
    if df <= 0:
        notes.append(
            f"The design leaves {df:g} degrees of freedom, so there are no tests or intervals. "
            "Fit fewer coefficients or more of the sample, or set df in the design."
        )
    return Covariance(kind, description, middle, df, rule != "residual", facts, None, tuple(notes))
