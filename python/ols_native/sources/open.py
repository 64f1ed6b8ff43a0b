"""The source for whatever a user passes as data."""

import os
from collections.abc import Mapping
from typing import Any

from ..errors import require
from .arrays import ArraySource
from .columns import library_of
from .files.scan import Scan
from .source import Source
from .tables import is_table, table_source


def open_source(data: Any) -> Source:
    if library_of(data) == "pandas" and getattr(data, "ndim", None) == 1:
        data = data.to_dict()
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        data = {name: [row.get(name) for row in data] for name in names}
    if is_table(data):
        return table_source(data)
    if isinstance(data, str | os.PathLike | Scan):
        require("polars", "files")
        from .files.source import FileSource

        return FileSource(data if isinstance(data, Scan) else Scan(data))
    if library_of(data) == "dask" and hasattr(data, "columns"):
        from .dask import DaskFrame

        return DaskFrame(data)
    if hasattr(data, "collect_batches") or hasattr(data, "__arrow_c_stream__"):
        require("polars", "files")
        from .streams import stream_source

        return stream_source(data)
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
