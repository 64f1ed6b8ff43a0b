"""White's heteroskedasticity-consistent sandwich, with MacKinnon and White's corrections."""

import math

from .. import _core
from ..errors import message
from ..solver import SolvedModel
from .confined import within_one_row
from .scores import as_meat, row_products
from .spec import Covariance, CovarianceSpec

_ADJUSTMENTS = {"HC2": _core.Adjustment.LEVERAGE, "HC3": _core.Adjustment.SQUARED_LEVERAGE}


class Heteroskedastic(CovarianceSpec):
    def __init__(self, kind: str) -> None:
        self._kind, self._adjustment = kind, _ADJUSTMENTS.get(kind, _core.Adjustment.NONE)
        self._description = f"robust to unequal variances ({kind})"

    def estimate(self, model: SolvedModel) -> Covariance:
        sums, fragile = None, False
        if model.sparse and self._kind not in _ADJUSTMENTS:
            sums = model.sparse.score_products(model.solution)
        if sums is None:
            sums, _, _, fragile = row_products(model, self._adjustment)
        meat = as_meat(model, sums)
        if self._kind == "HC1":
            meat *= model.nobs / (model.df_resid or math.nan)
        return Covariance(
            self._kind, self._description, meat, None, False, {}, None, (), None, fragile
        )

    def with_unknown(self, model: SolvedModel, covariance: Covariance) -> Covariance:
        unknown, rows = within_one_row(model)
        if unknown is None:
            return covariance
        shown = "; ".join(rows[:5]) + (f"; and {len(rows) - 5:,} more" if len(rows) > 5 else "")
        note = message("leverage_one", count=len(rows), rows=shown, kind=self._kind)
        return covariance._replace(unknown=unknown, notes=(note,))
