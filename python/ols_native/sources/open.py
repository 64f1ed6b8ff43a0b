"""The source for whatever a user passes as data. A new kind is a `Source`, and a line below."""

import importlib
import os
from collections.abc import Callable, Mapping
from typing import Any

from .arrays import ArraySource
from .columns import library_of
from .files.scan import Scan
from .missing import NO_CODES, MissingCodes, WithoutCodes
from .source import Source
from .tables import is_table, table_source

# A test of the data, then the module and the function that open them. Modules load on first use.
_SOURCES: list[tuple[Callable[[Any], bool], str, str]] = [
    (lambda data: isinstance(data, str | os.PathLike | Scan), ".files.source", "FileSource"),
    (lambda data: library_of(data) == "dask" and hasattr(data, "columns"), ".dask", "DaskFrame"),
    (lambda data: hasattr(data, "collect_batches"), ".lazy", "Query"),
    (lambda data: hasattr(data, "__arrow_c_stream__"), ".streams", "Stream"),
]


def open_source(data: Any, missing: MissingCodes = NO_CODES) -> Source:
    if missing != NO_CODES:
        if isinstance(data, str | os.PathLike | Scan):
            # In a file they decide how the text is read.
            scan = data if isinstance(data, Scan) else Scan(data)
            return open_source(scan._replace(na_values=scan.na_values.plus(missing)))
        (plain := open_source(data)).require(missing.columns)
        return WithoutCodes(plain, missing)
    if isinstance(data, Source):
        return data
    if library_of(data) == "pandas" and getattr(data, "ndim", None) == 1:
        data = data.to_dict()
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names}
    if is_table(data):
        return table_source(data)
    for accepts, module, opener in _SOURCES:
        if accepts(data):
            source: Source = getattr(importlib.import_module(module, __package__), opener)(data)
            return source
    raise TypeError(
        "data must be a pandas, polars or pyarrow table, a dict of arrays, a lazy frame, an Arrow "
        f"stream, a file path or a Dask frame, not {type(data).__name__}."
    )


def open_arrays(X: Any, vectors: Mapping[str, Any]) -> tuple[Source, int, list[str] | None]:
    """The source, the number of columns, and their names if they have any."""
    if library_of(X) == "dask":
        from .dask import DaskArrays

        remote = DaskArrays(X, vectors)
        return remote, remote.width, remote.columns
    source = ArraySource(X, vectors)
    return source, source.matrix.width, source.matrix.names
