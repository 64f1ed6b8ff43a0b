"""Directions of the model that lie within one cluster, whose variance therefore cannot be seen.

Least squares makes the residuals orthogonal to every column, so the scores of a column that is
nonzero in a single cluster add up to exactly zero there.
"""

import numpy as np

from .. import _core
from ..basics import Array, Floats
from ..errors import message
from ..model import Partition
from ..solver import SolvedModel
from .scores import as_meat, row_products
from .spec import Covariance

_GOLDEN = (5**0.5 - 1) / 2
_SAMPLE_ROWS = 4000


def _gram(model: SolvedModel, multipliers: Floats, step: int = 1) -> Floats:
    return as_meat(model, row_products(model, _core.Adjustment.GRAM, multipliers, step).sums)


def _ruled_out_by_a_sample(model: SolvedModel, multipliers: Floats) -> bool:
    """What lies within one group does so in any sample too. This saves most fits two passes."""
    step = model.moments.rows // max(_SAMPLE_ROWS, 50 * model.solution.rank) | 1
    if step < 8 or not model.readable_data().source.in_memory:
        return False
    plain, once, twice = (_gram(model, multipliers**power, step) * step for power in range(3))
    joint = np.block([[plain, once], [once, twice]])
    return _core.rank_of_meat(model.solution, joint, model.options.threads)[0] == len(joint)


def within_one_group(
    model: SolvedModel, groups: Partition | None, exempt: Array | None = None
) -> Floats | None:
    """The projector on those directions of the effects. Groups that are `exempt` do not count.

    With a different number for each group in the diagonal D, D Q v stays in the span of Q only if v
    is made of such directions. So they are the null space of Q'D²Q - (Q'DQ)².
    """
    numbers = np.arange(len(model.stats.groups[0])) if groups is None else groups.codes
    multipliers = 2 * (numbers * _GOLDEN % 1) - 1
    if _ruled_out_by_a_sample(model, multipliers):
        return None
    once, twice = (
        _gram(model, multipliers),
        _gram(model, multipliers**2 + (0 if exempt is None else exempt[numbers])),
    )
    rounding = max(1e-12, 100 * model.solution.worst_error)
    # The levels of a large factor are axes already, which leaves few for the decomposition.
    is_axis = twice.diagonal() - np.vecdot(once, once) < rounding
    rest = np.flatnonzero(~is_axis)
    sizes, vectors = np.linalg.eigh(
        twice[np.ix_(rest, rest)] - model.qr.product(once[rest], once[rest].T)
    )
    vectors = vectors[:, sizes < rounding]
    if not is_axis.any() and not vectors.size:
        return None
    projector: Floats = np.diag(is_axis.astype(float))
    projector[np.ix_(rest, rest)] = vectors @ vectors.T
    return projector


def within_one_row(model: SolvedModel) -> tuple[Floats | None, list[str]]:
    """The same for rows, and where those rows of leverage 1 are."""
    products = row_products(model, _core.Adjustment.SATURATED)
    return (as_meat(model, products.sums) if products.saturated else None), products.saturated


def _confined_cells(model: SolvedModel, unknown: Floats) -> list[str]:
    found = list(model.coding.cells_with_rows(model.moments))
    coordinates = model.coordinates([column for *_, column in found]) if found else unknown[:0]
    inside = np.vecdot(model.qr.product(coordinates, unknown), coordinates)
    flags = inside > (1 - 1e-9) * np.vecdot(coordinates, coordinates)
    return [
        model.coding.name_of(t, cell)
        for (t, cell, _), flag in zip(found, flags, strict=True)
        if flag
    ]


def with_confined(
    model: SolvedModel, covariance: Covariance, unknown: Floats | None, unit: str
) -> Covariance:
    if unknown is None:
        return covariance
    names = _confined_cells(model, unknown)
    note = message("confined_levels" if names else "confined_columns", unit=unit, names=names)
    total = unknown if covariance.unknown is None else covariance.unknown + unknown
    return covariance._replace(unknown=total, notes=(*covariance.notes, note))
