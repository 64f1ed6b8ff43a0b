"""Keeps the accuracy promise for a sandwich, as docs/error-model.md describes."""

import math

import numpy as np

from .. import _core
from ..errors import message
from ..solver import SolvedModel, in_extended_precision, turned
from .spec import Covariance, CovarianceSpec


def checked_covariance(model: SolvedModel, vcov: CovarianceSpec) -> tuple[SolvedModel, Covariance]:
    """The model comes back too, because it may have been solved again."""
    covariance = vcov.estimate(model)
    if covariance.meat is None or not model.df_resid:
        return model, covariance
    if not model.solution.rss > 0:
        return model, vcov.with_unknown(model, covariance) if covariance.fragile else covariance
    rank = model.solution.rank
    strong, zero = _core.rank_of_meat(model.solution, covariance.meat, model.options.threads)
    if strong == rank and not covariance.fragile and not vcov.hides_unknown(model):
        return model, covariance
    covariance = vcov.with_unknown(model, covariance)
    unknown = 0 if covariance.unknown is None else round(np.trace(covariance.unknown))
    expected = min(rank - unknown, covariance.most_rank)
    if strong + max(zero - unknown, 0) >= expected and not covariance.fragile:
        return model, covariance
    return _along_its_axes(model, vcov, covariance)


def _along_its_axes(
    rough: SolvedModel, vcov: CovarianceSpec, first: Covariance
) -> tuple[SolvedModel, Covariance]:
    model = in_extended_precision(rough)
    if model.solution.rank != rough.solution.rank or first.meat is None:
        return rough, first
    axes = np.linalg.eigh(first.meat)[1].astype(float)
    along = turned(model, axes)
    covariance = vcov.with_unknown(along, vcov.estimate(along))
    if covariance.unknown is not None:
        covariance = covariance._replace(unknown=axes @ covariance.unknown @ axes.T)
    return model, covariance._replace(axes=axes, notes=covariance.notes + _digits_lost(covariance))


def _digits_lost(covariance: Covariance) -> tuple[str, ...]:
    """Loadings are rounded to float64, which lets a little of a large error into a small one."""
    if (meat := covariance.meat) is None:
        return ()
    variances = meat.diagonal()[meat.diagonal() > _core.variance_floor(meat, True)]
    spread = math.sqrt(variances.max() / variances.min()) if variances.size else 1
    return (message("unequal_errors", digits=int(16 - math.log10(spread))),) if spread > 1e7 else ()
