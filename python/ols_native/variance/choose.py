"""Which covariance a fit gets."""

from ..model.estimate import Estimate
from .covariance import CLASSICAL, Covariance
from .design import Design, ReplicateDesign
from .linearized import linearized
from .replicates import replicated
from .robust import clustered, heteroskedastic

# A design, "cluster", "classical", or "HC0" to "HC3".
Errors = Design | ReplicateDesign | str


def covariance_of(estimate: Estimate, errors: Errors) -> Covariance:
    if isinstance(errors, Design):
        return linearized(estimate, errors)
    if isinstance(errors, ReplicateDesign):
        return replicated(estimate, errors)
    if errors == "cluster":
        return clustered(estimate)
    return CLASSICAL if errors == "classical" else heteroskedastic(estimate, errors)
