"""Fast, accurate ordinary least squares, with survey designs."""

from .api.accumulator import Accumulator
from .api.arrays import fit
from .api.correlation import Correlation, correlation
from .api.dataset import Dataset
from .api.forward import Selection, forward
from .api.result import Fit
from .api.tables import lm
from .config import VERSION as __version__
from .config import choose_instruction_set as _choose_instruction_set
from .config import show_config
from .errors import DataError, FitWarning, FormulaError, NotAvailableError, OlsError
from .present.compare import compare
from .sources.files.scan import scan
from .table import Table
from .variance.design import Design, ReplicateDesign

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

_choose_instruction_set()
