"""The stages of every fit, in order. docs/architecture.md follows one through them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .covariance import CovarianceSpec, checked_covariance
from .errors import message, warn
from .model import ModelSpec, SufficientStats, choose_coding, model_data
from .result import Fit
from .solver import SolvedModel, model_notes, refit, solve
from .sources import Source


def fit_model(
    spec: ModelSpec,
    source: Source | SufficientStats,
    vcov: CovarianceSpec,
    choose_terms: Callable[[SolvedModel], Sequence[int]] | None = None,
) -> Fit:
    if isinstance(source, SufficientStats):
        data, stats = None, source  # An Accumulator has made the first pass already.
    else:
        data = model_data(spec, source, vcov)  # Each column's role is declared here, once.
        stats = data.summarize()  # The first pass.
        spec, data = data.spec, None if data.source.one_shot else data
    model = solve(spec, data, stats, choose_coding(stats, spec))  # Rereads only for accuracy.
    if choose_terms is None:
        return add_covariance(model, vcov)  # The second pass.
    return add_covariance(refit(model, choose_terms(model)), vcov, (message("terms_were_chosen"),))


def add_covariance(model: SolvedModel, vcov: CovarianceSpec, remarks: tuple[str, ...] = ()) -> Fit:
    """Raises the warnings too. `remarks` are shown with them, but not raised."""
    model, covariance = checked_covariance(model, vcov)
    notes = model_notes(model) + covariance.notes
    fit = Fit(model, covariance, notes + remarks)
    if covariance.meat is not None and math.isnan(sum(fit.bse.tolist())):
        lost = np.flatnonzero(np.isnan(fit.bse) & model.qr.kept)
        if lost.size and covariance.unknown is None and model.scaled_variance > 0:
            notes += (message("variance_lost", names=[fit.names[j] for j in lost]),)
            fit = Fit(model, covariance, notes + remarks)
    if notes:
        warn(notes)
    return fit
