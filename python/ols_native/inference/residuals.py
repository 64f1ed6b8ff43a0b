"""Values for each row that was fitted."""

import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import _core
from ..basics import Array, Floats
from ..model import ModelChunk
from ..solver import SolvedModel
from ..table import Table
from .prediction import Wanted, joined, require_local

_MEASURES = ["fitted", "residual", "leverage", "cooks_d"]
_MEASURES += ["studentized_internal", "studentized_external"]


class RowValues(NamedTuple):
    values: list[Floats]
    # The positions of the rows used, if some were not.
    positions: Array | None


def by_row(model: SolvedModel, compute: Callable[[ModelChunk], list[Floats]]) -> RowValues:
    """The first array that `compute` gives must be NaN just in the rows that were not used."""
    data, moments = model.readable_data(), model.moments
    require_local(data.source)
    data.require_unchanged(model.stats)
    values = joined(model.map_reduce(lambda rows: [compute(rows)], operator.iadd))
    if moments.used == moments.rows:
        return RowValues(values, None)
    positions = np.flatnonzero(~np.isnan(values[0]))
    return RowValues([each.take(positions) for each in values], positions)


def on_fitted_rows(model: SolvedModel, wanted: Wanted, with_weights: bool = False) -> list[Floats]:
    """Any weights come last, scaled as the effects are."""

    def compute(rows: ModelChunk) -> list[Floats]:
        values = _core.evaluate(model.solution, rows.batch(), wanted, model.options.threads)
        if with_weights and rows.weights is not None:
            values.append(np.divide(rows.weights, model.weight_unit, dtype=float))
        return values

    return by_row(model, compute).values


def influence(model: SolvedModel) -> Table:
    def compute(rows: ModelChunk) -> list[Floats]:
        return list(
            _core.influence(model.solution, rows.batch(), model.df_resid, model.options.threads)
        )

    values, positions = by_row(model, compute)
    rows = np.arange(len(values[0])) if positions is None else positions
    return Table(
        {"row": rows, **dict(zip(_MEASURES, values, strict=True))}, title="Influence of each row"
    )
