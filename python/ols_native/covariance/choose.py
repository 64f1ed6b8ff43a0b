"""Which covariance a fit gets. A new one is a `CovarianceSpec`, and a line in this table."""

from typing import Any

from ..errors import DataError, choice
from .clustered import Clustered
from .design import Design, ReplicateDesign, column_name
from .heteroskedastic import Heteroskedastic
from .linearized import Linearized
from .replicates import Replicated
from .spec import CLASSICAL, CovarianceSpec

COVARIANCES: dict[str, CovarianceSpec] = {
    "classical": CLASSICAL,
    **{kind: Heteroskedastic(kind) for kind in ("HC0", "HC1", "HC2", "HC3")},
}


def choose_covariance(cov: Any, cluster: Any, design: Any, weighted: bool) -> CovarianceSpec:
    if isinstance(design, Design | ReplicateDesign):
        return Linearized(design) if isinstance(design, Design) else Replicated(design)
    if design is not None:
        kind = type(design).__name__
        raise TypeError(f"design must be a Design or a ReplicateDesign, not {kind}.")
    if cluster is not None:
        names = cluster if isinstance(cluster, list | tuple) else [cluster]
        if len(names) not in (1, 2):
            raise DataError.of("cluster_count", count=len(names))
        return Clustered(tuple(column_name("cluster", name) for name in names))
    default = "HC1" if weighted else "classical"
    return COVARIANCES[default if cov is None else choice("cov", cov, list(COVARIANCES))]
