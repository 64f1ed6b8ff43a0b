"""What a term, or a set of contrasts, explains: the basis of its tests and sums of squares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..basics import Array, Floats
from ..model.coding import CodedTerm
from .geometry import lower_solved, span_of, unit_columns
from .statistics import Statistics


class Effect(NamedTuple):
    """Orthonormal directions, and the whitened response's coordinates along them."""

    basis: Floats
    coordinates: Floats

    def test(self, fit: Statistics) -> tuple[float, int, float]:
        return fit._f_statistic(self.basis, self.coordinates)


def effect_along(fit: Statistics, basis: Floats) -> Effect:
    return Effect(basis, fit._geometry.effects @ basis)


def effect_of(rows: Floats, estimates: Floats) -> Effect:
    """Of some combinations of coefficients, given as whitened rows.

    Projecting the fitted values would lose a small effect in the rounding of large ones.
    """
    if len(rows) == 1:
        length = np.linalg.norm(rows)
        return Effect(rows.T / length, estimates / length)
    basis, triangle = np.linalg.qr(rows.T)
    return Effect(basis, lower_solved(triangle.T, estimates))


def _recoding(term: CodedTerm, staying: Sequence[CodedTerm]) -> tuple[Floats | None, Array]:
    """A change of the term's columns, if one is needed, and which new columns leave with the term.

    Its columns may stand in for a margin, as those of `a` do for the constant in `0 + a + b`. If a
    later term would then supply that margin, it must stay.
    """
    factors = np.array(term.plan.factors)
    cells = np.array(term.cells, dtype=int).reshape(len(term.cells), len(factors))
    away = (cells > 0) & (factors >= 0)
    leaving = np.ones(len(cells), bool)
    for other in staying if term.plan.own_factors else ():
        if other.start > term.start and other.plan.numeric_part == term.plan.numeric_part:
            lacking = [factor not in other.plan.factors for factor in term.plan.factors]
            leaving &= away[:, lacking].any(axis=1)
    if leaving.all():
        return None, leaving
    # Each new column adds up the cells that agree with its own, apart from base levels.
    agree = (cells[:, None] == cells) | ~(away | (factors < 0))
    return agree.all(axis=2).astype(float), leaving


def added_by(fit: Statistics, term: CodedTerm, absent: Sequence[CodedTerm]) -> Effect:
    """What a term adds to the model without it and the absent terms."""
    coding, geometry = fit._estimate.coding, fit._geometry
    going = {id(each) for each in (*absent, term)}
    staying = [each for each in coding.terms if id(each) not in going]
    parts = [(each, *_recoding(each, [*staying, term])) for each in absent]
    parts.append((term, *_recoding(term, staying)))
    tested = int(parts[-1][2].sum())
    if fit._estimate.solution.is_full_rank:

        def picked(values: Floats) -> Floats:
            recoded = []
            for each, change, own in parts:
                part = values[each.span]
                recoded.append((part if change is None else lower_solved(change, part))[own])
            return np.concatenate(recoded)

        basis, coordinates = effect_of(
            picked(geometry.inverse_root), picked(fit._estimate.solution.scaled_params)
        )
        first = len(coordinates) - tested
        return Effect(basis[:, first:], coordinates[first:])
    # A column that is aliased in the whole model may not be once a term is removed.
    columns, leaving = geometry.columns[:, :-1].copy(), [0] * coding.intercept
    for each, change, own in parts:
        if change is not None:
            columns[:, each.span] = columns[:, each.span] @ change
        leaving += (each.start + np.flatnonzero(own)).tolist()
    columns = unit_columns(columns)
    others = span_of(np.delete(columns, leaving, 1))
    mine = columns[:, leaving[len(leaving) - tested :]]
    return effect_along(fit, span_of(mine - others @ (others.T @ mine)))
