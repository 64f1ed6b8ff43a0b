"""Fast, accurate ordinary least squares, with survey designs."""

from typing import Any as _Any

from .api.accumulator import Accumulator
from .api.arrays import fit
from .api.compare import compare
from .api.correlation import Correlation, correlation
from .api.dataset import Dataset
from .api.forward import Selection, forward
from .api.tables import lm
from .config import VERSION as __version__
from .config import choose_instruction_set as _choose_instruction_set
from .config import show_config
from .covariance import Design, ReplicateDesign
from .errors import DataError, FitWarning, FormulaError, NotAvailableError, OlsError
from .result import Fit
from .sources import scan
from .storage import redirect_format_1 as _redirect_format_1
from .table import Table

__all__ = [
    "Accumulator",
    "Correlation",
    "DataError",
    "Dataset",
    "Design",
    "Fit",
    "FitWarning",
    "FormulaError",
    "NotAvailableError",
    "OlsError",
    "ReplicateDesign",
    "Selection",
    "Table",
    "__version__",
    "compare",
    "correlation",
    "fit",
    "forward",
    "lm",
    "scan",
    "show_config",
]


def _restore(state: _Any) -> "Fit | Accumulator":
    """The one name of ours that a pickle of a Fit or an Accumulator holds."""
    from .storage.state import restored

    return restored(state)


# Pickles and tracebacks then name these classes as users do, wherever they are defined.
for _public in filter(lambda value: isinstance(value, type), map(globals().get, __all__)):
    _public.__module__ = __name__
_choose_instruction_set()
_redirect_format_1()
