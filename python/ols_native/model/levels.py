"""Which levels a factor may have: how many, and whether its text is really numbers."""

import re
from collections.abc import Sequence

import numpy as np

from ..basics import MOST_COEFFICIENTS
from ..errors import DataError
from ..formula import Node
from ..sources import Levels, number_in
from .resolved import ResolvedFormula

_AMOUNT = re.compile(r"\s*[-+−]?[$€£]?\s?[.,]?\d[\d,.]*([eE][-+]?\d+)?\s?[%€]?\s*")
_DATE = re.compile(r"\s*\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3})\1\d{1,4}")


def require_size(
    resolved: ResolvedFormula, levels: Sequence[Levels], most: int = MOST_COEFFICIENTS
) -> None:
    if error := resolved.excess([len(each) for each in levels], most):
        for factor, each in zip(resolved.factors, levels, strict=True):
            refuse_numbers_as_text(factor, each.only(slice(1000)))
        raise error


def refuse_numbers_as_text(factor: Node, levels: Levels) -> None:
    """Text that spells numbers may be amounts or codes, and only the user knows which."""
    if factor.kind != "column" or levels.declared or levels.titles or levels.values.dtype != object:
        return
    texts = [value for value in levels.values.tolist() if type(value) is str]
    dates = [text for text in texts if _DATE.match(text)]
    words = [text for text in texts if not _AMOUNT.fullmatch(text)]
    if 2 * len(dates) > len(texts):
        raise DataError.of("dates_as_text", name=factor.text, example=dates[0])
    if 2 * len(words) < len(texts):
        odd = [text for text in texts if np.isnan(number_in(text))]
        raise DataError.of(
            "nearly_numeric" if odd else "numbers_as_text", name=factor.text, odd=odd
        )


def refuse_two_kinds_of_truth(name: str, labels: Sequence[str]) -> None:
    spelt = {label.lower() for label in labels} if 2 < len(labels) <= 4 else set()
    if len(spelt) > 2 and spelt <= {"0", "1", "false", "true"}:
        raise DataError.of("two_kinds_of_truth", name=name)
