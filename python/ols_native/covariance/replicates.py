"""The covariance from replicate weights."""

import dataclasses
import fnmatch
import functools
import re
from collections.abc import Sequence
from typing import Self

import numpy as np

from .. import _core
from ..basics import Floats
from ..errors import DataError, message
from ..model import ModelChunk, Uses
from ..solver import SolvedModel, unit_columns
from ..sources import Source
from .design import METHODS, ReplicateDesign, with_design_df
from .scores import add_sums
from .spec import Covariance, CovarianceSpec

# The most sums held at once. More replicates than fit take further passes.
_MOST_SUMS = 1 << 23
# R's tolerance for the rank of the replicate weights, squared.
_DEPENDENT = 1e-10

# Each replicate's X'WX and X'We; and in the first pass, the moments of the weights themselves.
_Sums = tuple[Floats, _core.CrossMoments | None]


def _weight_moments(names: Sequence[str], rows: ModelChunk) -> _core.CrossMoments:
    """This is also where bad replicate weights are found."""
    chunk = rows.chunk

    def accumulate() -> _core.CrossMoments:
        numbers = [chunk.numbers(name) for name in names]
        batch = _core.Batch(chunk.rows, numbers, [], None, rows.subset, False, False)
        try:
            return _core.accumulate(
                _core.ColumnLayout(len(names)), batch, False, rows.options.threads
            )
        except _core.BadValue as bad:
            fault, column, row = bad.args
            found = {"fault": fault.name.lower(), "where": chunk.place.describe(row)}
            raise DataError.of("bad_replicate", name=names[column], **found) from None

    if rows.subset is not None:
        return accumulate()
    return chunk.remembered(("replicates", tuple(names)), accumulate)


def _sums(solution: _core.Solution, names: Sequence[str], share: slice, rows: ModelChunk) -> _Sums:
    moments = _weight_moments(names, rows) if share.start == 0 else None
    weights = [rows.chunk.numbers(name) for name in names[share]]
    return _core.replicate_products(solution, rows.batch(), weights, rows.options.threads), moments


def _add(a: _Sums, b: _Sums) -> _Sums:
    return add_sums(a[0], b[0]), a[1] and b[1] and a[1] + b[1]


def _refuse_multipliers(
    main: _core.CrossMoments, replicates: _core.CrossMoments, count: int
) -> None:
    usual = main.weight_sum / (main.used + main.zero_weight)
    mean = replicates.means(range(1, count + 1)).mean()
    if 0.7 < mean < 1.4 and not 1 / 3 < mean / usual < 3:
        raise DataError.of("replicates_are_multipliers", mean=mean, usual=usual)


def _refuse_strays(replicates: _core.CrossMoments, names: Sequence[str]) -> None:
    """In the whole sample, all replicate weights have about the same mean."""
    means = replicates.means(range(1, len(names) + 1))
    usual = np.median(means)
    for at in np.flatnonzero((means < usual / 20) | (means > usual * 20)).tolist():
        raise DataError.of("stray_replicate", name=names[at], mean=means[at], usual=usual)


def _refuse_the_main_weight(names: Sequence[str], shifts: Floats) -> None:
    """Some surveys number the main weight 0, beside replicates from 1."""
    sizes = np.abs(shifts).sum(axis=1)
    for name, size in zip(names, sizes, strict=True):
        if re.search("(?<![0-9])0+$", name) and size < 1e-9 * np.median(sizes):
            raise DataError.of("replicate_is_main", name=name)


def _matching(pattern: str, columns: Sequence[str]) -> list[str]:
    names = [name for name in columns if fnmatch.fnmatchcase(name.casefold(), pattern.casefold())]
    families = [re.sub("[0-9]+", "#", name.casefold()) for name in names]
    usual = max(families, key=families.count, default="")
    odd = [name for name, family in zip(names, families, strict=True) if family != usual]
    if odd and "#" in usual:
        raise DataError.of(
            "mixed_replicates", pattern=pattern, odd=odd, better=usual.replace("#", "[0-9]*")
        )
    return names


def _with_lost(
    covariance: Covariance, names: Sequence[str], lost: list[list[list[float]]]
) -> Covariance:
    failed = [name for name, directions in zip(names, lost, strict=True) if directions]
    if not failed:
        return covariance
    directions = unit_columns(np.concatenate([each for each in lost if each]).T)
    vectors, sizes, _ = np.linalg.svd(directions, full_matrices=False)
    vectors = vectors[:, sizes > 1e-6]
    note = message("replicates_failed", failed=failed, count=len(failed), total=len(names))
    return covariance._replace(unknown=vectors @ vectors.T, notes=(note,))


class Replicated(CovarianceSpec):
    def __init__(self, design: ReplicateDesign) -> None:
        self._design = design

    def for_columns(self, source: Source, mentioned: Sequence[str]) -> Self:
        design = self._design
        if not isinstance(design.replicates, str):
            return self
        source.require([*mentioned, design.weights])
        names = _matching(design.replicates, source.others([design.weights]))
        return type(self)(dataclasses.replace(design, replicates=names))

    def uses(self) -> Uses:
        return tuple((name, "weight") for name in self._design.replicates)

    def estimate(self, model: SolvedModel) -> Covariance:
        design, solution, threads = self._design, model.solution, model.options.threads
        names, step = design.replicates, max(_MOST_SUMS // solution.slots**2, 1)
        parts, lost, rank = [], [], 0
        for start in range(0, len(names), step):
            summarize = functools.partial(_sums, solution, names, slice(start, start + step))
            sums, moments = model.map_reduce(summarize, _add)
            if moments is not None:
                _refuse_multipliers(model.moments, moments, len(names))
                if model.moments.in_subset == model.moments.rows:
                    _refuse_strays(moments, names)
                rank = moments.rank(_DEPENDENT, threads)
            shifts, directions = _core.replicate_shifts(solution, sums, threads)
            parts.append(shifts)
            lost += directions
        factors = np.array(design.factors())
        if (usable := factors > 0).sum() < 2:
            raise DataError.of("too_few_replicates")
        shifts = np.concatenate(parts)[usable]
        _refuse_the_main_weight(names, np.concatenate(parts))
        if not design.mse:
            shifts -= shifts.mean(axis=0)
        meat = _core.product(shifts.T * factors[usable], shifts, threads)
        counts = {"n_replicates": int(usable.sum()), "df_design": rank - 1}
        facts = {**counts, "sum_weights": model.moments.weight_sum}
        description = f"design-based (replicate weights, {METHODS[design.method]})"
        lost = [
            directions if counts else [] for directions, counts in zip(lost, usable, strict=True)
        ]
        result = _with_lost(Covariance("replicate", description, meat, facts=facts), names, lost)
        return with_design_df(result, design.df, solution.rank)
