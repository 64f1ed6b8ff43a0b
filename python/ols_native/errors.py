"""Errors and warnings as values: a code, and the facts that messages.toml puts into words."""

import functools
import importlib
import os
import re
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

# In a template: an option, words for Python alone, or a field.
_MARKUP = r"<<(\w+)(=.*?)?>>|\[\[(.*?)\]\]|\{(\w+)(!r)?:?(.*?)\}"


class Option(NamedTuple):
    """An option within a message, with the value to give it, if any."""

    name: str
    values: tuple[Any, ...] = ()
    suffix: str = ""

    def spelled(self, as_flag: bool) -> str:
        if not as_flag:
            return self.name + self.suffix + "".join(map(repr, self.values))
        flag = "--" + self.name.replace("_", "-")
        values = [v for each in self.values for v in (each if type(each) is list else [each])]
        return " ".join(f"{flag} {v!r}" for v in values or [""] * len(self.values)) or flag


class Message(str):
    """Its text, for a Python user. `code` names its entry in messages.toml."""

    code: str
    fields: Mapping[str, Any] | None

    def __new__(cls, text: str, code: str = "", fields: Mapping[str, Any] | None = None) -> Self:
        self = super().__new__(cls, text)
        self.code, self.fields = code, fields
        return self

    @property
    def options(self) -> list[str]:
        """The options that it names."""
        return list(dict.fromkeys(each.name for each in self.parts() if type(each) is Option))

    def parts(self, for_python: bool = True) -> list[str | Option]:
        return [self] if self.fields is None else _parts(self.code, self.fields, for_python)


class _Coded(Exception):
    @classmethod
    def of(cls, code: str, /, **fields: Any) -> Self:
        return cls(message(code, **fields))

    @property
    def message(self) -> Message:
        first = self.args[0] if self.args else ""
        return first if isinstance(first, Message) else Message(str(self))


class OlsError(_Coded, ValueError):
    """The base of every error that bad input raises."""


class DataError(OlsError):
    """The data, or an option that describes them, cannot be used as given."""


class FormulaError(OlsError):
    """A formula cannot be read, or describes a model past the limits."""


class NotAvailableError(OlsError):
    """A method does not apply to this fit."""


class FitWarning(_Coded, UserWarning):
    """A result was computed, but is doubtful."""


def message(code: str, /, **fields: Any) -> Message:
    return Message(_joined(_parts(code, fields, True), as_flags=False), code, fields)


def with_flags(text: str) -> str:
    """The same message for the command line."""
    return _joined(text.parts(False), as_flags=True) if isinstance(text, Message) else text


def _joined(parts: Sequence[str | Option], as_flags: bool) -> str:
    return "".join(p.spelled(as_flags) if isinstance(p, Option) else p for p in parts).rstrip()


@functools.cache
def templates() -> dict[str, str]:
    import pkgutil
    import tomllib

    entries = tomllib.loads((pkgutil.get_data(__name__, "messages.toml") or b"").decode())
    return {code: " ".join(text.split()) for code, text in entries.items()}


def _parts(code: str, fields: Mapping[str, Any], for_python: bool) -> list[str | Option]:
    import ast

    template, end, parts = templates()[code], 0, list[str | Option]()
    for match in re.finditer(_MARKUP, template):
        option, setting, python_only, name, quote, form = match.groups()
        parts.append(template[end : match.start()])
        end = match.end()
        if option and setting in (None, "="):
            parts.append(Option(option, (), setting or ""))
        elif option:
            value = fields[setting[2:-1]] if setting[1] == "{" else ast.literal_eval(setting[1:])
            parts.append(Option(option, (value,), "="))
        elif python_only:
            parts.append(python_only * for_python)
        elif isinstance(value := fields[name], Message):
            parts += value.parts(for_python)
        else:
            parts.append(value if isinstance(value, Option) else _formatted(value, quote, form))
    return [*parts, template[end:]]


def _formatted(value: Any, quote: str | None, form: str) -> str:
    kind, _, detail = form.partition(" ")
    if kind == "list":
        return listing(value, int(detail or 8))
    if kind == "count":
        return counted(value, *detail.split("/"))
    return quoted(value) if quote else format(value, form)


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


def warn(notes: Iterable[str]) -> None:
    """Raise each note as a warning from the line that called into this package."""
    package = os.path.dirname(__file__) + os.sep
    for note in notes:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_code.co_filename.startswith(package):
            frame, level = frame.f_back, level + 1
        warnings.warn(FitWarning(note), stacklevel=level)


def choice(option: str, value: object, choices: Sequence[str]) -> str:
    """The choice that `value` spells, in any letter case."""
    for candidate in choices:
        if isinstance(value, str) and value.casefold() == candidate.casefold():
            return candidate
    raise DataError.of("not_a_choice", option=Option(option), choices=choices, value=value)


def require(module: str, extra: str) -> Any:
    """Import a module that belongs to an optional extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        text = message("needs_extra", library=module.partition(".")[0], extra=f"[{extra}]")
        raise ImportError(text) from error
