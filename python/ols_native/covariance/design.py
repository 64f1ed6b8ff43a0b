"""Descriptions of how a survey was sampled."""

import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..errors import DataError, Option, choice, message, quoted
from .spec import Covariance

LONELY_RULES = ("fail", "remove", "certainty", "adjust", "average")
METHODS = {
    "brr": "balanced repeated replication",
    "fay": "Fay's method",
    "jk1": "jackknife",
    "jk2": "paired jackknife",
    "jkn": "stratified jackknife",
    "sdr": "successive difference replication",
    "bootstrap": "bootstrap",
}


def column_name(option: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{option} must be the name of a column, not {type(value).__name__}.")
    return value


def is_pattern(replicates: object) -> bool:
    return isinstance(replicates, str) and not {*"*?["}.isdisjoint(replicates)


def _number(option: str, value: object, zero_allowed: bool = False) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{option} must be a number, not {quoted(value)}.")
    number = float(value)
    if not (0 < number < math.inf or (zero_allowed and number == 0)):
        raise DataError.of("not_positive", option=Option(option), value=value)
    return number


def _df(df: object) -> str | float:
    return choice("df", df, ("design", "residual")) if isinstance(df, str) else _number("df", df)


@dataclass(frozen=True)
class Design:
    """A stratified, clustered sample. Errors come from Taylor linearization.

    All arguments but the last two are column names. `fpc` holds the number of PSUs in each
    stratum's population, or the sampling fraction; `ssu` and `fpc2` describe a second stage.
    Without `weights`, they follow from those two.
    `lonely_psu` says what to do with a stratum that has one PSU. `df` is "design" (PSUs less
    strata), "residual" (R's rule) or a number.
    """

    weights: str | None
    _: KW_ONLY
    strata: str | None = None
    psu: str | None = None
    fpc: str | None = None
    ssu: str | None = None
    fpc2: str | None = None
    lonely_psu: str = "fail"
    df: str | float = "design"

    def __post_init__(self) -> None:
        for option in ("weights", "strata", "psu", "fpc", "ssu", "fpc2"):
            if getattr(self, option) is not None:
                column_name(option, getattr(self, option))
        for option, needed in (("ssu", "psu"), ("fpc2", "ssu"), ("fpc2", "fpc")):
            if getattr(self, option) is not None and getattr(self, needed) is None:
                raise DataError.of(
                    "second_stage_needs", option=Option(option), needed=Option(needed)
                )
        object.__setattr__(self, "lonely_psu", choice("lonely_psu", self.lonely_psu, LONELY_RULES))
        object.__setattr__(self, "df", _df(self.df))


@dataclass(frozen=True)
class ReplicateDesign:
    """A sample published with replicate weights, each a full weight and not a multiplier.

    `replicates` lists their columns, or is a pattern such as "repwt*".
    The variance is scale * sum(rscales * (b_r - centre)²). `method` sets the default `scale`;
    "fay" needs `rho`, and "jkn" needs `rscales`. The centre is the full-sample estimate if `mse`,
    else the mean of the replicates. `df` is as in `Design`.
    """

    weights: str
    replicates: Sequence[str]
    method: str
    _: KW_ONLY
    rho: float | None = None
    scale: float | None = None
    rscales: Sequence[float] | None = None
    mse: bool = True
    df: str | float = "design"

    def __post_init__(self) -> None:
        column_name("weights", self.weights)
        by_pattern = is_pattern(self.replicates)
        if not isinstance(self.replicates, Iterable) or (
            isinstance(self.replicates, str) and not by_pattern
        ):
            raise TypeError(
                "replicates must be a list of column names, or a pattern such as 'rep*'."
            )
        names = (
            self.replicates
            if by_pattern
            else tuple(column_name("Each replicate", name) for name in self.replicates)
        )
        if not by_pattern and len(set(names)) < max(len(names), 2):
            raise DataError.of("too_few_replicate_names")
        method = choice("method", self.method, list(METHODS))
        if (method == "fay") != (self.rho is not None):
            raise DataError.of("rho_is_for_fay")
        if self.rho is not None and _number("rho", self.rho, zero_allowed=True) >= 1:
            raise DataError.of("rho_too_large", value=self.rho)
        if self.scale is not None:
            _number("scale", self.scale)
        if self.rscales is None and method == "jkn":
            raise DataError.of("jkn_needs_rscales")
        if self.rscales is not None and not by_pattern:
            several = isinstance(self.rscales, Iterable)
            given: Any = self.rscales if several else [self.rscales] * len(names)
            rscales = tuple(_number("rscales", value, zero_allowed=True) for value in given)
            if len(rscales) != len(names):
                raise DataError.of("rscales_length", replicates=len(names), rscales=len(rscales))
            object.__setattr__(self, "rscales", rscales)
        object.__setattr__(self, "replicates", names)
        object.__setattr__(self, "method", method)
        object.__setattr__(self, "df", _df(self.df))

    def factors(self) -> list[float]:
        """What multiplies each replicate's squared deviation."""
        count = len(self.replicates)
        usual = {
            "brr": 1 / count,
            "fay": 1 / (count * (1 - (self.rho or 0)) ** 2),
            "jk1": (count - 1) / count,
            "jk2": 1,
            "jkn": 1,
            "sdr": 4 / count,
            "bootstrap": 1 / (count - 1),
        }
        return [(self.scale or usual[self.method]) * each for each in self.rscales or [1.0] * count]


def with_design_df(covariance: Covariance, rule: str | float, rank: int) -> Covariance:
    design_df = covariance.facts["df_design"]
    rules = {"design": design_df, "residual": design_df + 1 - rank}
    df = rules[rule] if isinstance(rule, str) else rule
    notes = covariance.notes + ((message("no_design_df", df=df),) if df <= 0 else ())
    return covariance._replace(df=df, adjusted=rule != "residual", notes=notes)
