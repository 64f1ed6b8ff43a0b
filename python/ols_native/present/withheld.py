"""Leaves out of the JSON every number that needs a cell of very few respondents."""

from typing import Any

import numpy as np

from ..basics import Floats
from ..inference.means import AverageRows
from ..model import RESPONSE
from ..solver import SolvedModel

_OF_ESTIMATE = "estimate", "se", "t", "p", "ci_low", "ci_high"
_OF_TEST = "f", "p"
# A share below this is rounding.
_NOTHING = 1e-9


def _dependence(model: SolvedModel, least: int) -> tuple[Floats, list[str]]:
    """How the scaled coefficients move if each small cell's answers shift by an amount of its own.

    A number needs a small cell just if it moves with them.
    """
    coding, kept = model.coding, model.qr.kept
    small = list(coding.cells_with_rows(model.moments, least))
    moves, others = np.zeros(len(coding.columns)), []
    position = {column: j for j, column in enumerate(coding.columns) if kept[j]}
    amounts = iter(1 + np.sqrt(np.arange(2, len(small) + 2)) * np.pi % 1)
    for term, _, column in small:
        if column in position:
            moves[position[column]] += next(amounts)
        elif term.is_main_factor and coding.intercept and kept[term.span].all():
            moves[0] += (amount := next(amounts))
            moves[term.span] -= amount
        else:
            others.append(column)
    flags = [(coding.terms[at], is_zero) for at, is_zero in model.rare_terms if at != RESPONSE]
    for term, is_zero in flags:
        # Unless the other rows hold 0, the term's margins tell of the few rows too.
        is_alone = is_zero and not term.own_factors
        margins = [t for t in coding.terms if term.contains(t) or not coding.intercept]
        for span in [term.span] if is_alone else [term.span, slice(1), *(t.span for t in margins)]:
            moves[span] += np.pi * (1 + np.arange(len(moves[span])))

    if others:
        effects = np.fromiter(amounts, float, len(others)) @ model.coordinates(others)
        more = model.qr.sparse_inverse @ effects
        sizes = np.sqrt(model.solution.inverse_diagonal) * np.linalg.norm(effects)
        moves += np.where(np.abs(more) > _NOTHING * sizes, more, 0)
    names = [coding.name_of(term, cell) for term, cell, _ in small]
    return moves, names + [term.name for term, _ in flags]


def _withhold(entry: dict[str, Any], keys: tuple[str, ...]) -> None:
    entry.update(dict.fromkeys(entry.keys() & keys), withheld=True)


def withhold_small_cells(result: dict[str, Any], model: SolvedModel) -> None:
    coding, least = model.coding, model.options.min_n
    moves, cells = _dependence(model, least)
    everything = model.moments.used < least or RESPONSE in dict(model.rare_terms)
    if not cells and not everything:
        return
    needs = (moves != 0) | everything
    # The response's spread, with the other numbers, would give a small cell's mean away.
    _withhold(result, ("r2", "adj_r2", *("sigma", "rss", "log_lik", "aic", "bic") * everything))
    _withhold(result["wald_model"], _OF_TEST)
    result["withheld"] = {"min_n": least, "cells": cells}
    result["constants"] = {call: dict.fromkeys(own) for call, own in result["constants"].items()}
    for entry, is_needed in zip(result["coefficients"], needs, strict=True):
        entry["standardized"] = None
        if is_needed:
            _withhold(entry, _OF_ESTIMATE)
    # Without the interactions, a term is estimated from all the cells.
    pooled = any(needs[term.span].any() for term in coding.interactions)
    for entry, term in zip(result["wald_terms"], coding.terms, strict=True):
        if needs[term.span].any() or (pooled and coding.containing(term)):
            _withhold(entry, _OF_TEST)
    moves = np.nan_to_num(model.qr.in_coefficient_units(moves))
    for described, factor in zip(result["factors"], coding.factors_used, strict=True):
        rows = AverageRows(model, coding.factors.index(factor)).sparse()
        moved = np.abs(rows @ moves) > _NOTHING * (abs(rows) @ np.abs(moves))
        for entry, count, is_moved in zip(described["levels"], factor.counts, moved, strict=True):
            if is_moved or everything or count < least:
                _withhold(entry, (*_OF_ESTIMATE, *["n"] * (count < least)))
    if model.moments.used < least:
        _withhold_levels(result)


def _withhold_levels(result: dict[str, Any]) -> None:
    """Among so few respondents, the levels that occur are their answers."""
    result["coefficients"] = [entry for entry in result["coefficients"] if not entry["levels"]]
    result["withheld"]["cells"], result["warnings"], result["codings"] = [], [], {}
    for factor in result["factors"]:
        factor.update(base=None, levels=[], withheld=True)
