"""A file, with the options for reading it."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from ...errors import DataError, choice


class Scan(NamedTuple):
    path: str | os.PathLike[str]
    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"
    na_values: tuple[str, ...] | None = None
    sheet: str | int | None = None
    case: str | None = None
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
) -> Scan:
    """A file or glob to pass as data. Nothing is read until then.

    `sep` and `decimal` are worked out unless given. `na_values` lists the cells that mean
    "missing" besides empty ones; pass [] to keep a text "NA" as an answer. `sheet` is a name, or a
    position from 0. `case` is "merge" or "keep", for levels that differ only in letter case.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a file's name, not {type(path).__name__}.")
    if sep is not None and (not isinstance(sep, str) or len(sep.encode()) != 1 or sep in '"\r\n'):
        raise DataError.of("bad_separator", sep=sep)
    try:
        b"a".decode(encoding, "ignore")
    except LookupError:
        raise DataError.of("no_encoding", encoding=encoding) from None
    if na_values is not None and (
        isinstance(na_values, str) or not isinstance(na_values, Iterable)
    ):
        na_values = [na_values]
    decimal = None if decimal is None else choice("decimal", decimal, (".", ","))
    case = None if case is None else choice("case", case, ("merge", "keep"))
    missing = None if na_values is None else tuple(str(value).strip() for value in na_values)
    return Scan(path, sep, decimal, encoding, missing, sheet, case)
