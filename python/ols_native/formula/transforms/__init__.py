"""The functions that a formula may call. A new one is a `Transform`, and a line in this table."""

import numpy as np

from .base import Transform
from .basic import AsFactor, Elementwise, Powers, Standardize

TRANSFORMS: dict[str, Transform] = {
    "I": Elementwise(np.asarray),
    "log": Elementwise(np.log),
    "log1p": Elementwise(np.log1p),
    "exp": Elementwise(np.exp),
    "sqrt": Elementwise(np.sqrt),
    "abs": Elementwise(np.abs),
    "center": Standardize(divides=False),
    "scale": Standardize(divides=True),
    "powers": Powers(),
    "C": AsFactor(),
}
