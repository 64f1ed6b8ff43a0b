"""Comparing nested models: what a term adds, as a hypothesis on the whole model's coefficients."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..basics import Array, Floats
from ..model import ModelTerm
from ..solver import Hypothesis, SolvedModel

# What is left of a weight in a dependency after elimination is rounding, below this share of it.
_CANCELLED = 1e-9


def kept_in(model: SolvedModel, term: ModelTerm) -> Array:
    return term.start + np.flatnonzero(model.qr.kept[term.span])


def added_in_order(model: SolvedModel) -> list[Hypothesis]:
    """What each term adds to the earlier ones: it is tested once all the later ones are zero."""
    positions = [kept_in(model, term) for term in reversed(model.coding.terms)]
    whole = model.qr.hypothesis(np.concatenate([np.empty(0, int), *positions]))
    ends = np.cumsum([len(each) for each in positions])
    parts = [slice(end - len(own), end) for own, end in zip(positions, ends, strict=True)]
    return [whole.part(each) for each in reversed(parts)]


def added_by(
    model: SolvedModel, term: ModelTerm, absent: Sequence[ModelTerm], keeps_constant: bool = False
) -> Hypothesis:
    """What a term adds to the model without it and the absent terms.

    With `keeps_constant`, a constant that a factor's columns supply does not leave with them.
    """
    going = {id(each) for each in (*absent, term)}
    staying = [each for each in model.coding.terms if id(each) not in going]
    parts = [_recoding(each, [*staying, term], False) for each in absent]
    parts.append(_recoding(term, staying, keeps_constant and not model.coding.intercept))
    positions = np.array([j for t in (*absent, term) for j in range(t.start, t.span.stop)], int)
    qr, tested = model.qr, int(parts[-1][1].sum())
    is_aliased = not model.solution.is_full_rank and qr.null_space[positions].any()
    if not is_aliased and all(change is None for change, _ in parts):
        return qr.hypothesis(positions).part(slice(len(positions) - tested, None))
    from scipy.linalg import block_diag

    inverses = (np.eye(len(own)) if c is None else np.linalg.inv(c)[own] for c, own in parts)
    weights = block_diag(*inverses)
    estimable = _eliminate(weights, qr.null_space[positions])
    kept, untested = qr.kept[positions], int(estimable[: len(weights) - tested].sum())
    return qr.hypothesis(positions[kept], weights[estimable][:, kept]).part(slice(untested, None))


def _eliminate(weights: Floats, null: Floats) -> Array:
    """Makes restrictions estimable by Gaussian elimination, in place, and flags those that remain.

    A column that is aliased in the whole model may not be once a term is removed. The first
    restriction that involves a dependency then only breaks it, and costs no degree of freedom.
    """
    involved, sizes = weights @ null, np.abs(weights) @ np.abs(null)
    estimable = np.ones(len(weights), bool)
    for at, row in enumerate(involved):
        row[np.abs(row) <= _CANCELLED * sizes[at]] = 0
        if row.any():
            pivot = np.abs(row).argmax()
            later = at + 1 + np.flatnonzero(involved[at + 1 :, pivot])
            multiples = involved[later, pivot, None] / row[pivot]
            involved[later] -= multiples * row
            sizes[later] += np.abs(multiples) * sizes[at]
            weights[later] -= multiples * weights[at]
            estimable[at] = False
    return estimable


def _recoding(
    term: ModelTerm, staying: Sequence[ModelTerm], keeps_constant: bool
) -> tuple[Floats | None, Array]:
    """A change of the term's columns, if one is needed, and which new columns leave with the term.

    In `0 + a + b`, the columns of `a` supply the constant, which `0 + b` still spans. So they are
    changed to the constant and contrasts with the base level, and only the contrasts leave.
    """
    if not term.own_factors or (term.is_main_factor and (0,) not in term.cells):
        return None, np.ones(len(term.cells), bool)
    factors = np.array(term.factors)
    cells = np.array(term.cells, dtype=int).reshape(len(term.cells), len(factors))
    away = (cells > 0) & (factors >= 0)
    leaving: Any = away.any(axis=1) | (not keeps_constant or bool(term.numeric_part))
    for other in staying:
        if other.start > term.start and other.numeric_part == term.numeric_part:
            lacking = [factor not in other.factors for factor in term.factors]
            leaving &= away[:, lacking].any(axis=1)
    if leaving.all():
        return None, leaving
    # Each new column adds up the cells that agree with its own, apart from base levels.
    agree = (cells[:, None] == cells) | ~(away | (factors < 0))
    return agree.all(axis=2).astype(float), leaving
