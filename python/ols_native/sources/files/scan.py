"""A file, with the options for reading it."""

import operator
import os
from collections.abc import Iterable
from typing import NamedTuple

from ...errors import DataError, choice
from ..missing import NO_CODES, MissingCodes


class Scan(NamedTuple):
    path: str | os.PathLike[str]
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    na_values: MissingCodes = NO_CODES
    sheet: str | int | None = None
    case: str | None = None
    skip_rows: int = 0
    progress: bool = False


def scan(
    path: str | os.PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    na_values: Iterable[object] | str | None = None,
    sheet: str | int | None = None,
    case: str | None = None,
    skip_rows: int = 0,
) -> Scan:
    """A file or glob to pass as data. Nothing is read until then.

    `sep` and `decimal` are worked out unless given. `na_values` lists the cells that mean
    "missing" besides empty ones, or maps columns to such lists; [] keeps a text "NA" as an answer.
    `sheet` is a name, or a position from 0. `case` is "merge" or "keep", for levels that differ
    only in letter case or a closing mark. `skip_rows` counts further rows of the header.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a file's name, not {type(path).__name__}.")
    if sep is not None and (not isinstance(sep, str) or len(sep.encode()) != 1 or sep in '"\r\n'):
        raise DataError.of("bad_separator", sep=sep)
    try:
        b"a".decode(encoding, "ignore")
    except LookupError:
        raise DataError.of("no_encoding", encoding=encoding) from None
    if type(skip_rows) is bool or operator.index(skip_rows) < 0:
        raise DataError.of("bad_skip_rows", value=skip_rows)

    decimal = None if decimal is None else choice("decimal", decimal, (".", ","))
    case = None if case is None else choice("case", case, ("merge", "keep"))
    return Scan(path, sep, decimal, encoding, MissingCodes.given(na_values), sheet, case, skip_rows)
