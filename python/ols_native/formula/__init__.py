"""From a formula's text to terms. Nothing is ever evaluated as Python."""

from .arithmetic import evaluate
from .expansion import Formula, Variables, checked, mentioned_columns, read_formula
from .syntax import Node, columns_in, label, walk
from .transforms import TRANSFORMS
