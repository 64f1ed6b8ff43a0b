"""What a function in a formula must be able to do."""

from typing import Any

from ... import _core
from ...errors import FormulaError
from ..syntax import Node, label, multiplicands


class Transform:
    # Whether it makes a factor of its column; whether it cannot be part of a calculation; and
    # whether it needs a pass over its argument before the fit.
    is_factor = whole_term = learns = False

    def check(self, call: Node) -> None:
        """Refuses wrong arguments."""
        if len(call.parts) != 1:
            raise FormulaError.of("one_argument", name=call.text, count=len(call.parts))

    def learn(self, call: Node, moments: _core.CrossMoments) -> Any:
        """Constants for `apply`, as built-ins, from the moments of the first argument (column 1).

        Predictions and pickles keep them.
        """
        raise NotImplementedError

    def describe(self, learnt: Any) -> dict[str, float]:
        """The constants by name, for the summary and the JSON."""
        return {}

    def apply(self, values: Any, learnt: Any) -> Any:
        raise NotImplementedError

    def columns(self, call: Node) -> dict[str, tuple[Node, ...]]:
        """The columns of the model matrix that it gives: each one's name, and its multiplicands."""
        return {label(call): tuple(multiplicands(call))}
