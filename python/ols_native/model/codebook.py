"""Labelled columns that a model uses as numbers, and codes among them that are no amounts."""

import itertools
import math
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from ..basics import Array
from ..errors import DataError
from ..formula import Formula, Node, spelled
from ..sources import KEEP_OTHERS, Chunk, Titles, label_of, merged_titles, titles_of

_NO_ANSWER = (
    r"(?i)do(n.?t| not) know|refus|declined|no (answer|response)|inapplicable|missing|skipped"
    r"|not (applicable|answered|asked|stated|ascertained|reported|in universe|available)"
    r"|prefer not|can.?t (say|choose)|^(na|n/a|dk|iap|niu|unknown)$"
)
# Codes that surveys put beside amounts: 77, 88, 99, 996 to 999 and so on.
_SENTINEL = r"77+|88+|9+[6-9]"


class Codebook(NamedTuple):
    titles: Titles
    # The labelled codes that occur in any row, and in the subset.
    anywhere: frozenset[float]
    present: frozenset[float] = frozenset()
    # The least and the greatest value without a label; NaN if there is none.
    low: float = math.nan
    high: float = math.nan

    def coding(self) -> dict[str, str]:
        return {label_of(code): self.titles[code].strip() for code in sorted(self.anywhere)}


Codebooks = dict[str, Codebook]


def codebooks_of(chunk: Chunk, names: Collection[str], subset: Array | None) -> Codebooks:
    books = {}
    for name in names:
        titles = titles_of(chunk.stored(name))
        if titles and not isinstance(next(iter(titles)), str):
            keys = chunk.keys(name)
            anywhere = set(keys.compacted().levels.values.tolist())
            present = anywhere if subset is None else keys.compacted(subset).levels.values.tolist()
            rest = anywhere - titles.keys() or [math.nan]
            found = frozenset(anywhere & titles.keys()), frozenset(titles.keys() & present)
            books[name] = Codebook(titles, *found, min(rest), max(rest))
    return books


def add_codebooks(a: Codebooks, b: Codebooks) -> Codebooks:
    books = a | b
    for name in a.keys() & b.keys():
        one, other = a[name], b[name]
        if (titles := merged_titles([one.titles, other.titles])) is None:
            raise DataError.of("labels_differ", name=name)
        found = one.anywhere | other.anywhere, one.present | other.present
        books[name] = Codebook(
            titles, *found, np.fmin(one.low, other.low), np.fmax(one.high, other.high)
        )
    return books


def _scale(book: Codebook, codes: list[float]) -> tuple[float, float]:
    """The ends of the run of evenly spaced values that the answers form."""
    if math.isnan(book.low):
        step = min((b - a for a, b in itertools.pairwise(codes)), default=1)
        low = high = min(codes, key=lambda code: (code <= 0, abs(code)))
        reach = 1.5 * step
    else:
        low, high, reach = book.low, book.high, max(1.5, (book.high - book.low) / 10)
        below, above = [c for c in codes if 0 <= c < low], [c for c in codes if c > high]
        # The ends of a scale that is labelled at both, and a zero, may lie further out.
        far = max(2, (high - low) / 2)
        if below and above and low - below[-1] <= far and above[0] - high <= far:
            low, high, reach = below[-1], above[0], 1.5
        elif below == [0] and low <= far and high - low > 10:
            low = 0
    for code in codes:
        high = code if high < code <= high + reach else high
    for code in reversed(codes):
        low = code if low - reach <= code < low else low
    return low, high


def _describes(title: str, code: float) -> bool:
    """Whether a label such as "90 or older" or "50-100" makes its code an amount."""
    numbers = [float(n.replace(",", "")) for n in re.findall(r"\d[\d,]*(?:\.\d+)?", title)]
    if len(numbers) == 1 and re.search(r"\d\s*(\+|or |and |years|$)", title):
        return numbers[0] <= code <= 2 * numbers[0]
    return len(numbers) == 2 and numbers[0] < code < numbers[1]


def _non_answers(book: Codebook) -> set[float]:
    return {code for code in book.present if re.search(_NO_ANSWER, book.titles[code].strip())}


def _doubt(name: str, book: Codebook, codes: set[float], named: tuple[str, ...]) -> DataError:
    labels = [book.titles[code].strip() for code in sorted(codes)]
    coding = [f"{code} {title}" for code, title in book.coding().items()]
    return DataError.of(
        "codes_for_no_answer", name=name, labels=labels, coding=coding, advice=[*named, *labels]
    )


def refuse_new_non_answers(chunk: Chunk, names: Collection[str], fitted: Codebooks) -> None:
    """For rows to predict, which may be too few to show a scale."""
    for name, book in codebooks_of(chunk, names, None).items():
        if codes := _non_answers(book) - (fitted[name].anywhere if name in fitted else set()):
            raise _doubt(name, book, codes, ())


def _stand_apart(book: Codebook) -> set[float]:
    codes = sorted(code for code in book.titles if not isinstance(code, str))
    low, high = _scale(book, codes)
    has_amounts = not math.isnan(book.low)
    # Negative codes belong to a scale that is symmetric, or that has negative amounts too.
    is_signed = low == -high or book.low < 0

    def is_apart(code: float) -> bool:
        if _describes(book.titles[code], code):
            return False
        is_sentinel = has_amounts and re.fullmatch(_SENTINEL, label_of(code))
        return bool(is_sentinel) or not low <= code <= high or (code < 0 and not is_signed)

    return set(filter(is_apart, book.present))


def check_codebooks(
    books: Codebooks,
    amounts: Collection[str],
    formula: Formula,
    named: Callable[[str], tuple[str, ...]],
) -> None:
    """`amounts` are the columns used as numbers; the others are compared with a label."""
    for name, book in books.items():
        doubtful = _non_answers(book) | (_stand_apart(book) if name in amounts else set())
        if doubtful and KEEP_OTHERS not in named(name):
            raise _doubt(name, book, doubtful, named(name))
        is_pair = len(book.anywhere) == 2 and math.isnan(book.low) and book.anywhere != {0, 1}
        if is_pair and (column := Node("column", name)) in formula.responses:
            (first, yes), (second, no) = book.coding().items()
            test = spelled(Node("compare", "==", (column, Node("text", yes))))
            coding = [f"{first} {yes}", f"{second} {no}"]
            raise DataError.of(
                "two_labels", name=name, coding=coding, test=test, column=spelled(column)
            )
