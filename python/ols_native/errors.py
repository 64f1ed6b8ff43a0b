"""Our errors and warnings, and the wording that they share."""

import importlib
import os
import sys
import warnings
from collections.abc import Iterable, Sequence
from typing import Any


class OlsError(ValueError):
    """The base of every error that bad input raises."""

    __module__ = "ols_native"


class DataError(OlsError):
    """The data, or an option that describes them, cannot be used as given."""

    __module__ = "ols_native"


class FormulaError(OlsError):
    """A formula cannot be read, or describes a model past the limits."""

    __module__ = "ols_native"


class NotAvailableError(OlsError):
    """A method does not apply to this fit."""

    __module__ = "ols_native"


class FitWarning(UserWarning):
    """A result was computed, but is doubtful."""

    __module__ = "ols_native"


def changed_between_passes() -> DataError:
    return DataError("The data changed between two passes over them. Fit them again.")


def warn(notes: Iterable[str]) -> None:
    """Raise each note as a warning from the line that called into this package."""
    package = os.path.dirname(__file__) + os.sep
    for note in notes:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_code.co_filename.startswith(package):
            frame, level = frame.f_back, level + 1
        warnings.warn(note, FitWarning, stacklevel=level)


def quoted(value: object) -> str:
    """A user's value within a message: short, and with no control characters."""
    text = repr(getattr(value, "tolist", lambda: value)())
    return text if len(text) <= 80 else f"{text[:76]}...{text[-1]}"


def listing(values: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(map(quoted, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: float, noun: str, plural: str = "") -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def suggestion(name: object, choices: Sequence[object]) -> str:
    """A sentence that offers the nearest choice, or lists some."""
    import difflib

    by_spelling = {str(choice).casefold(): choice for choice in choices[:20_000]}
    nearest = difflib.get_close_matches(str(name)[:200].casefold(), by_spelling, n=1)
    if nearest:
        return f"Did you mean {quoted(by_spelling[nearest[0]])}?"
    return f"Choose from {listing(choices, 12)}." if choices else ""


def choice(option: str, value: object, choices: Sequence[str]) -> str:
    """The choice that `value` spells, in any letter case."""
    for candidate in choices:
        if isinstance(value, str) and value.casefold() == candidate.casefold():
            return candidate
    raise DataError(f"{option} must be one of {listing(choices)}, not {quoted(value)}.")


def require(module: str, extra: str) -> Any:
    """Import a module that belongs to an optional extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}. In the ols_native checkout, run: "
            f'pip install ".[{extra}]"'
        ) from error
