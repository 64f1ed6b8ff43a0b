"""From a formula's text to terms. Nothing is ever evaluated as Python."""

from .arithmetic import evaluate
from .expansion import Formula, Variables, checked, mentioned_columns, possible_names, read_formula
from .syntax import Node, columns_in, compared_text, inputs_of, label, spelled, walk
from .transforms import TRANSFORMS
