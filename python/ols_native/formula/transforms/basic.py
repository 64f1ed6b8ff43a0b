"""The transforms that take only a few lines each."""

import math
from collections.abc import Callable
from typing import Any

from ... import _core
from ...errors import DataError, FormulaError
from ..syntax import MOST_DEGREE, Node, columns_in, label, spelled
from .base import Transform


class Elementwise(Transform):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def apply(self, values: Any, learnt: None) -> Any:
        return self._function(values)


class AsFactor(Transform):
    """C(x)."""

    is_factor = whole_term = True

    def check(self, call: Node) -> None:
        if len(call.parts) != 1 or call.parts[0].kind != "column":
            raise FormulaError.of("factor_arguments")


class Powers(Transform):
    """powers(x, d): a raw polynomial, which the core multiplies out in double-double."""

    whole_term = True

    def check(self, call: Node) -> None:
        degrees = [str(degree) for degree in range(1, MOST_DEGREE + 1)]
        if len(call.parts) != 2 or spelled(call.parts[1]) not in degrees or not columns_in(call):
            raise FormulaError.of("powers_arguments", most=MOST_DEGREE)

    def columns(self, call: Node) -> dict[str, tuple[Node, ...]]:
        base, degree = call.parts
        text = spelled(base) if base.kind in ("column", "call") else f"({spelled(base)})"
        return {
            label(base) if power == 1 else f"I({text}^{power})": (base,) * power
            for power in range(1, int(degree.text) + 1)
        }


class Standardize(Transform):
    """center(x) and scale(x)."""

    learns = True

    def __init__(self, divides: bool) -> None:
        self._divides = divides

    def check(self, call: Node) -> None:
        super().check(call)
        if not columns_in(call):
            raise FormulaError.of("mean_of_no_column", text=spelled(call))

    def learn(self, call: Node, moments: _core.CrossMoments) -> tuple[float, float]:
        if (n := moments.weight_sum) < 2:
            raise DataError.of("too_few_to_scale", name=label(call.parts[0]))
        deviation = moments.standard_deviations([1]).item() * math.sqrt(n / (n - 1))
        return moments.means([1]).item(), deviation

    def describe(self, learnt: tuple[float, float]) -> dict[str, float]:
        return dict(zip(("mean", "sd")[: 1 + self._divides], learnt, strict=False))

    def apply(self, values: Any, learnt: tuple[float, float]) -> Any:
        mean, deviation = learnt
        return (values - mean) / deviation if self._divides else values - mean
