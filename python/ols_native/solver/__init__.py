"""From sufficient statistics to a solved model.

The core rescales columns and weights whose products could overflow. This package alone undoes
that. What it hands on is in the user's units, or is marked as scaled and used only in ratios.
"""

from .normal_equations import (
    escalate_precision,
    factorize,
    in_extended_precision,
    moments_to_accumulate,
    refit,
    solve,
    turned,
    without_term,
)
from .notes import model_notes
from .qr import Hypothesis, unit_columns
from .solved import SolvedModel
