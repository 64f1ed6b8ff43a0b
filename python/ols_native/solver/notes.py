"""The warnings about a solved model. The core decides which concerns a solution raises."""

import math

import numpy as np

from ..errors import Message, message
from ..formula import Node
from .solved import SolvedModel


def model_notes(model: SolvedModel) -> tuple[str, ...]:
    notes = () if model.from_matrix else _column_notes(model)
    for code in model.solution.concerns(model.nobs):
        digits = max(0, math.floor(-math.log10(model.solution.worst_error or 1)))
        notes += (_aliasing(model) if code == "aliased" else message(code, digits=digits),)
    return notes


def _column_notes(model: SolvedModel) -> tuple[str, ...]:
    doubts = model.data.source.notes() if model.data else ()
    notes = [note for name, note in doubts if Node("column", name) in model.stats.resolved.sources]
    if single := [factor.name for factor in model.coding.factors_used if len(factor.codes) == 1]:
        notes.append(message("one_level", names=single))
    return tuple(notes)


def _aliasing(model: SolvedModel) -> Message:
    coding, moments = model.coding, model.moments
    aliased, hint = np.flatnonzero(~model.qr.kept).tolist(), ""
    if cells := [coding.name_of(*place) for place in coding.empty_cells(moments)]:
        hint = message("hint_empty_cells", cells=cells)
    elif model.from_matrix and coding.intercept:
        constant = (moments.standard_deviations(aliased) == 0) & (moments.means(aliased) != 0)
        hint = message("hint_constant_column") if constant.any() else ""
    return message("aliased", names=model.aliased, hint=hint)
