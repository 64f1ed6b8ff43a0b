import enum
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]
_Floats = NDArray[np.float64]

COMPILER: str
ERROR_LIMIT: float
DOUBTFUL_ERROR: float

class Fault(enum.Enum):
    MISSING = 0
    INFINITE = 1
    BAD_WEIGHT = 2

class Adjustment(enum.Enum):
    NONE = 0
    LEVERAGE = 1
    SQUARED_LEVERAGE = 2
    SATURATED = 3

class BadValue(ValueError):
    args: tuple[Fault, int, int]

class Batch:
    def __init__(
        self,
        rows: int,
        numbers: Sequence[_Array],
        codes: Sequence[_Array],
        weights: _Array | None,
        subset: _Array | None,
        frequency: bool,
        drop_missing: bool,
        /,
    ) -> None: ...

class Layout:
    def __init__(
        self,
        direct: int,
        raw: int,
        products: Sequence[Sequence[int]],
        dense_products: int,
        terms: Sequence[tuple[Sequence[int], int]],
        levels: Sequence[int],
        /,
    ) -> None: ...
    def term_starts(self) -> list[int]: ...

class Moments:
    layout: Layout
    exact: bool
    rows: int
    in_subset: int
    zero_weight: int
    used: int
    missing: list[int]
    weight_sum: float
    log_weights: float
    exponents: list[int]
    def headcounts(self, term: int, /) -> _Floats: ...
    def means(self, columns: Sequence[int], /) -> _Floats: ...
    def dense_products(self) -> _Floats: ...
    def spreads(self, columns: Sequence[int], /) -> _Floats: ...
    def centred(self) -> _Floats: ...
    def same_as(self, other: Moments, /) -> bool: ...
    def relabelled(
        self, levels: Sequence[int], recoding: Sequence[Sequence[int]], /
    ) -> Moments: ...
    def __add__(self, other: Moments, /) -> Moments: ...

class Solution:
    rank: int
    weight: float
    rss: float
    ess: float
    spans_constant: bool
    constant_response: bool
    error: float
    rss_error: float
    needs_exact: bool
    needs_refining: bool
    sensitive: bool
    transforms_regressors: bool
    response_shift: float
    slots: int
    is_full_rank: bool
    response_exponent: int
    weight_exponent: int
    exponents: NDArray[np.intc]
    scaled_params: _Floats
    inverse_diagonal: _Floats
    def params(self) -> _Floats: ...
    def classical_errors(self, df: float, /) -> _Floats: ...
    def in_units(self, scaled: _Floats, /) -> _Floats: ...
    def refine(self, products: _Floats, /) -> None: ...
    def inverse_root(self) -> _Floats: ...
    def root(self) -> _Floats: ...
    def root_shifts(self) -> _Floats: ...
    def coordinates(self) -> NDArray[np.intp]: ...

class Coefficients:
    def by_slot(self) -> _Floats: ...
    @staticmethod
    def residual(solution: Solution, /) -> Coefficients: ...
    @staticmethod
    def fitted(solution: Solution, /) -> Coefficients: ...
    @staticmethod
    def departure(solution: Solution, /) -> Coefficients: ...
    @staticmethod
    def form(solution: Solution, middle: _Floats | None, threads: int, /) -> Coefficients: ...

def instruction_sets() -> list[str]: ...
def instruction_set() -> str: ...
def use_instruction_set(name: str, /) -> None: ...
def default_threads() -> int: ...
def encode_text(stream: object, /) -> tuple[_Array, list[str]]: ...
def encode_items(items: _Array, /) -> tuple[_Array, NDArray[np.intp]]: ...
def regular_records(text: bytes, separator: str, fields: int, /) -> int: ...
def accumulate(layout: Layout, batch: Batch, exact: bool, threads: int, /) -> Moments: ...
def accumulate_sparse(
    columns: int, starts: _Array, indices: _Array, values: _Array, batch: Batch, threads: int, /
) -> Moments | None: ...
def solve(
    moments: Moments,
    slots: Sequence[int],
    coefficients: Sequence[int],
    partition: Sequence[int],
    threads: int,
    /,
) -> Solution: ...
def fit_arrays(
    x: _Array,
    y: _Array,
    weights: _Array | None,
    frequency: bool,
    drop_missing: bool,
    intercept: bool,
    threads: int,
    most_columns: int,
    /,
) -> tuple[Moments, Solution, int, bool] | None: ...
def evaluate(
    solution: Solution, batch: Batch, wanted: Sequence[tuple[Coefficients, float]], threads: int, /
) -> list[_Floats]: ...
def evaluate_array(
    solution: Solution, x: _Array, coefficients: Coefficients, factor: float, threads: int, /
) -> _Floats | None: ...
def direction_products(solution: Solution, batch: Batch, threads: int, /) -> _Floats: ...
def influence(solution: Solution, batch: Batch, df_resid: float, threads: int, /) -> _Floats: ...
def row_products(
    solution: Solution,
    batch: Batch,
    adjustment: Adjustment,
    codes_and_factors: tuple[_Array, _Floats] | None,
    threads: int,
    /,
) -> tuple[_Floats, int, list[int]]: ...
def group_totals(
    solution: Solution, batch: Batch, groups: _Array, count: int, threads: int, /
) -> _Floats: ...
def replicate_products(
    solution: Solution, batch: Batch, weights: Sequence[_Array], threads: int, /
) -> _Floats: ...
def replicate_shifts(
    solution: Solution, products: _Floats, threads: int, /
) -> tuple[_Floats, list[int]]: ...
def whiten(solution: Solution, sums: _Floats, both_sides: bool, threads: int, /) -> _Floats: ...
def product(a: _Floats, b: _Floats, threads: int, /) -> _Floats: ...
def standard_errors(rows: _Floats, middle: _Floats, least: float, threads: int, /) -> _Floats: ...
def pivots(symmetric: _Floats, tolerance: float, threads: int, /) -> _Floats: ...
def add_wide(a: _Floats, b: _Floats, /) -> _Floats: ...
