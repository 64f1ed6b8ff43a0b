"""Forward selection among the terms of a solved model, on its rows.

Candidates are scored by modified Gram-Schmidt on R's columns. Comparing each pair of nested models
afresh would take far longer than the fit.
"""

import math
from typing import NamedTuple

import numpy as np

from ..basics import Floats, ratio
from ..covariance import CLASSICAL, CovarianceSpec, checked_covariance
from ..solver import SolvedModel, refit, unit_columns
from .distributions import f_p
from .estimates import Estimates
from .nested import added_by

CRITERIA = ("aic", "bic", "adj_r2", "p_value", "r2")
# In an exact fit, an unexplained share below this is rounding.
_ROUNDING = 1e-24
# What is left of a unit column after projection is rounding if it is shorter than this.
_NOTHING_LEFT = 1e-11


class Step(NamedTuple):
    """The model that adding a term would give."""

    term: int
    df: int
    r2: float
    adj_r2: float
    aic: float
    bic: float
    f: float
    df_den: float
    p: float = math.nan

    def merit(self, criterion: str) -> tuple[float, float]:
        """Smaller is better."""
        if criterion == "p_value":
            # Where p underflows, its logarithm is still ordered by this.
            return self.p, self.df * (math.log(min(max(self.f, 1), 1e300)) + 1 - self.f)
        value: float = getattr(self, criterion)
        return value if criterion in ("aic", "bic") else -value, 0


class Search:
    def __init__(self, full: SolvedModel, vcov: CovarianceSpec) -> None:
        self.full, self.vcov, self.terms = full, vcov, full.coding.terms
        interactions = [(at, term) for at, term in enumerate(self.terms) if len(term.variables) > 1]
        self.margins = {
            at: {other for other, margin in enumerate(self.terms) if term.contains(margin)}
            for at, term in interactions
        }
        self.chosen: list[int] = []
        self.rank = int(full.coding.intercept)
        # What the chosen terms leave of each unit column, and of the fitted values.
        self.columns = unit_columns(full.comparable_r[:, :-1])
        self.spans = [term.span for term in self.terms]
        for at, term in interactions:
            # Without all its margins, its coded columns span it only together with other terms'.
            if term.own_factors and len(self.margins[at]) < 2 ** len(term.variables) - 2:
                self._add_all_cells(at)
        self.effects = full.comparable_r[:, -1].copy()
        self.total = full.solution.rss + float(self.effects @ self.effects)
        self.current = self._step(-1, np.empty((len(self.effects), 0)))

    def _add_all_cells(self, term: int) -> None:
        index, constant = self.full.coding.index, unit_columns(self.full.qr.constant)
        columns = self.full.coordinates(
            index.columns_of(self.terms[term], index.all_cells(self.terms[term]))
        ).T
        columns = unit_columns(columns)
        columns -= np.outer(constant, constant @ columns)
        self.spans[term] = slice(self.columns.shape[1], self.columns.shape[1] + columns.shape[1])
        self.columns = np.hstack([self.columns, columns])

    def _rss(self, effects: Floats) -> float:
        rest, unfitted = self.full.solution.rss, float(effects @ effects)
        return rest + unfitted if rest or unfitted > _ROUNDING * self.total else 0

    def _step(self, term: int, basis: Floats) -> Step:
        full, df = self.full, basis.shape[1]
        gained = self.effects @ basis
        rss, rank, n = self._rss(self.effects - basis @ gained), self.rank + df, full.nobs
        unexplained = rss / self.total if self.total else math.nan
        df_resid = n - rank or math.nan
        deviance = -2 * full.log_likelihood(rss)
        adj_r2 = 1 - unexplained * (n - full.coding.intercept) / df_resid
        aic, bic = deviance + 2 * rank, deviance + math.log(n) * rank
        f = float(ratio(gained @ gained * df_resid, rss * df)) if rss or not df else math.inf
        return Step(term, df, 1 - unexplained, adj_r2, aic, bic, f, df_resid)

    def _basis(self, term: int) -> Floats:
        """An orthonormal basis for what the chosen terms leave of its columns."""
        left = self.columns[:, self.spans[term]]
        if left.shape[1] == 1:
            length = np.linalg.norm(left)
            return left / length if length > _NOTHING_LEFT else left[:, :0]
        vectors, sizes, _ = np.linalg.svd(left, full_matrices=False)
        return vectors[:, sizes > _NOTHING_LEFT]

    def _tested(self, step: Step) -> Step:
        if self.vcov is CLASSICAL or not step.df or step.f == math.inf:
            return step
        chosen = sorted([*self.chosen, step.term])
        model, covariance = checked_covariance(refit(self.full, chosen), self.vcov)
        added = added_by(model, model.coding.terms[chosen.index(step.term)], [])
        f, _, df_den = Estimates(model, covariance).test(added)
        return step._replace(f=f, df_den=df_den)

    def candidates(self, tested: bool) -> list[Step]:
        """A step for each term whose margins are all in the model."""
        taken = set(self.chosen)
        left = [term for term in range(len(self.terms)) if term not in taken]
        ready = [term for term in left if self.margins.get(term, set()) <= taken]
        steps = [self._step(term, self._basis(term)) for term in ready]
        if not tested:
            return steps
        steps = [self._tested(step) for step in steps]
        p = f_p(*np.array([(s.f, s.df, s.df_den) for s in steps], dtype=float).reshape(-1, 3).T)
        return [step._replace(p=value) for step, value in zip(steps, p.tolist(), strict=True)]

    def take(self, step: Step) -> None:
        basis, product = self._basis(step.term), self.full.qr.product
        self.columns -= product(basis, product(basis.T, self.columns))
        self.effects -= basis @ (self.effects @ basis)
        self.chosen.append(step.term)
        self.rank += step.df
        self.current = step


def select(search: Search, criterion: str, threshold: float) -> tuple[list[Step], list[Step]]:
    """The start and the steps taken, and those that were still open at the end."""
    taken = [search.current]
    by_test = criterion == "p_value"
    while True:
        steps = search.candidates(tested=by_test)
        usable = [step for step in steps if step.df and not math.isnan(step.merit(criterion)[0])]
        best = min(usable, key=lambda step: step.merit(criterion), default=None)
        bar = threshold if by_test else search.current.merit(criterion)[0] - threshold
        if best is None or search.current.f == math.inf or not best.merit(criterion)[0] < bar:
            return taken, steps
        search.take(best)
        taken.append(best)
