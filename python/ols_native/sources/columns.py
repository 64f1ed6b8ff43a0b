"""One column of any library, as numbers that the core can read or as categories."""

import datetime
import functools
import itertools
import numbers
from typing import Any, TypeGuard

import numpy as np

from .. import _core
from ..basics import Array
from ..errors import DataError, message
from .keys import Keys, booleans, concatenated, encoded_text, pooled
from .spelling import as_days, is_missing, objects
from .stored import EXACT_BELOW, Readings, Stored, dates, decimals, exact_keys, with_gaps


def library_of(value: object) -> str:
    """Tells frame libraries apart without importing any, subclasses included."""
    return _library_of_type(type(value))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=64)
def _library_of_type(kind: type) -> str:
    for cls in kind.__mro__:
        library = cls.__module__.partition(".")[0]
        if library in ("pandas", "polars", "pyarrow", "dask", "scipy"):
            return library
    return ""


def read_column(values: Any, name: str) -> Stored:
    reader = None if type(values) is np.ndarray else _READERS.get(library_of(values))
    return (reader or _from_numpy)(values, name)


def is_masked(array: Array) -> TypeGuard["np.ma.MaskedArray[Any, Any]"]:
    # Merely naming np.ma imports it, which is slow.
    return type(array) is not np.ndarray and np.ma.is_masked(array)


def readable(array: Array, name: str) -> Array:
    """A numeric array in a dtype that the core reads, with NaN where it was masked."""
    dtype = array.dtype
    if dtype.kind not in "fiub":
        raise _unusable(name, "complex numbers" if dtype.kind == "c" else dtype, dtype.kind in "mM")
    if is_masked(array):
        return np.where(array.mask, np.nan, readable(array.data, name))
    array = np.asarray(array)
    if dtype.itemsize > 8 or dtype.char == "e":
        return array.astype(np.float32 if dtype.itemsize < 8 else np.float64)
    return array if dtype.isnative else array.astype(dtype.newbyteorder("="))


def _unusable(name: str, what: object, is_time: bool) -> DataError:
    return DataError.of("time_column" if is_time else "unusable_column", name=name, what=str(what))


def _from_numpy(values: Any, name: str) -> Stored:
    array = np.asanyarray(values) if hasattr(values, "__array__") else _from_sequence(values, name)
    if array.ndim != 1:
        raise DataError.of("column_axes", name=name, shape=array.shape)
    kind = array.dtype.kind
    if kind == "M":
        return dates(array.filled(np.datetime64("NaT")) if is_masked(array) else array, name)
    if kind in "iu" and is_masked(array):
        return with_gaps(readable(array.data, name), np.ma.getmaskarray(array))
    if kind not in "bOUST":
        return readable(array, name)
    if is_masked(array):
        return _from_objects(np.where(array.mask, np.array(None), array.data.astype(object)), name)
    if kind == "b":
        return booleans(array.view(np.int8))
    if kind in "OT":
        return _from_objects(array.astype(object, copy=False), name)
    codes, first_rows = _core.encode_items(array)
    values = array[first_rows]
    return pooled(codes, (np.char.decode(values) if kind == "S" else values).tolist())


def _from_sequence(values: Any, name: str) -> Array:
    if isinstance(values, str | bytes | set | dict) or not hasattr(values, "__len__"):
        raise TypeError(f"Column {name!r} must be an array, not {type(values).__name__}.")
    array = np.asarray(values, dtype=object if any(type(v) is str for v in values[:1]) else None)
    # NumPy would turn a NaN among text into the text 'nan', and round long integers beside it.
    is_rounded = array.dtype.kind == "f" and (np.abs(array) >= EXACT_BELOW).any()
    return np.asarray(values, dtype=object) if array.dtype.kind == "U" or is_rounded else array


def _from_objects(array: Array, name: str) -> Stored:
    codes, first_rows = _core.encode_items(array)
    values = [
        v if type(v) is str or not is_missing(v) else None for v in array[first_rows].tolist()
    ]
    types = set(map(type, values)) - {type(None)}
    if types and all(issubclass(cls, bool | np.bool_) for cls in types):
        return booleans(np.array([-1 if v is None else v for v in values], np.int8)[codes])
    if all(issubclass(cls, numbers.Number | np.bool_) for cls in types):
        if any(issubclass(cls, complex | np.complexfloating) for cls in types):
            raise _unusable(name, "complex numbers", False)
        floats = np.array(values, dtype=np.float64)[codes]
        if all(issubclass(cls, float | np.floating) for cls in types):
            return floats
        return Readings(len(codes), floats, functools.partial(exact_keys, codes, values))
    if all(issubclass(cls, datetime.date | np.datetime64) for cls in types):
        return dates(as_days(values)[codes], name)
    for cls in types:
        if not issubclass(cls, str | numbers.Real):
            is_time = issubclass(cls, datetime.date | datetime.time | datetime.timedelta)
            raise _unusable(name, f"{cls.__name__} objects", is_time)
    return pooled(codes, values if types == {str} else [v if v is None else str(v) for v in values])


def _from_pandas(series: Any, name: str) -> Stored:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_numpy(series.to_numpy(), name)
    array = getattr(series, "array", series)
    if dtype.name == "category":
        return pooled(array.codes, dtype.categories.tolist(), declared=True)
    if getattr(dtype, "storage", None) == "pyarrow":
        return _from_arrow(array.__arrow_array__(), name)
    if dtype.kind == "b":
        return booleans(array.to_numpy(dtype=np.int8, na_value=-1))
    if dtype.kind in "fiu" and hasattr(dtype, "numpy_dtype"):
        return with_gaps(array.to_numpy(dtype=dtype.numpy_dtype, na_value=0), array.isna())
    if dtype.kind == "M":
        return dates(array.tz_convert(None).to_numpy(), name)
    if dtype.name.startswith("period"):
        codes, periods = array.factorize()
        keys = functools.partial(pooled, codes, [str(period) for period in periods])
        return Readings(len(codes), message("date_column", name=name), keys)

    return _from_numpy(np.asarray(array), name)


def _polars_codes(series: Any, count: int) -> Array:
    import polars as pl

    codes = series.to_physical()
    if codes.null_count() or codes.dtype == pl.UInt32:
        narrow = pl.Int8 if count < 1 << 7 else pl.Int16 if count < 1 << 15 else pl.Int32
        codes = codes.cast(narrow, wrap_numerical=True).fill_null(-1)
    array: Array = codes.to_numpy()
    return array


def _from_polars(series: Any, name: str) -> Stored:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return readable(series.to_numpy(), name)
    if dtype == pl.String:
        return encoded_text(series)
    if dtype == pl.Boolean:
        return booleans(series.cast(pl.Int8).fill_null(-1).to_numpy())
    if dtype == pl.Enum:
        codes = _polars_codes(series, len(dtype.categories))
        return pooled(codes, dtype.categories.to_list(), declared=True)
    if isinstance(dtype, pl.Categorical):
        # Its codes are shared with every other such column in the process, so they may be large.
        top = series.to_physical().max() or 0
        codes, first_rows = _core.encode_items(_polars_codes(series, top + 1))
        return pooled(codes, series.gather(first_rows).to_list())
    if dtype == pl.Object:
        return _from_objects(objects(series.to_list()), name)
    if dtype in (pl.Date, pl.Datetime):
        return dates(series.to_numpy(), name)
    if dtype in (pl.Decimal, pl.Int128, pl.UInt128, pl.Null):

        def spelled() -> tuple[Any, Array]:
            return (text := series.cast(pl.String)), text.cast(pl.Float64).to_numpy()

        unscaled = series.to_physical().cast(pl.Float64).to_numpy()
        return decimals(unscaled, getattr(dtype, "scale", 0), spelled)
    if not dtype.is_numeric():
        raise _unusable(name, dtype, dtype.is_temporal())
    if series.null_count():
        return with_gaps(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    return readable(series.to_numpy(), name)


def _arrow_values(column: Any, dtype: Any = None) -> tuple[Array, Array]:
    """The values, and flags for the missing ones. `to_numpy` would import pandas, and round."""
    array = column.chunk(0) if getattr(column, "num_chunks", 0) == 1 else column
    array = array.combine_chunks() if hasattr(array, "chunks") else array
    (valid, data), end = array.buffers(), array.offset + len(array)
    values = np.frombuffer(data or b"", dtype or array.type.to_pandas_dtype(), end)[array.offset :]
    if not array.null_count:
        return values, np.zeros(1, bool)
    bits = np.unpackbits(np.frombuffer(valid, np.uint8), count=end, bitorder="little")
    return values, bits[array.offset :] == 0


def _arrow_numbers(column: Any) -> Array:
    values, missing = _arrow_values(column.cast("float64"))
    return np.where(missing, np.nan, values)


def _arrow_codes(array: Any) -> Array:
    codes, missing = _arrow_values(array)
    codes = codes if codes.dtype.kind == "i" else codes.astype(np.int32)
    return np.where(missing, -1, codes) if missing.any() else codes


def _from_dictionary(column: Any) -> Keys:
    import pyarrow as pa

    parts = []
    chunks = column.chunks or [pa.nulls(0, column.type)]
    for dictionary, alike in itertools.groupby(chunks, lambda chunk: chunk.dictionary):
        codes = _arrow_codes(pa.chunked_array([chunk.indices for chunk in alike]))
        parts.append(pooled(codes, dictionary.to_pylist(), declared=column.type.ordered))
    return concatenated(parts) if parts[1:] else parts[0]


def _from_arrow(column: Any, name: str) -> Stored:
    import pyarrow as pa

    kind = column.type
    if isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return encoded_text(column)
    if pa.types.is_dictionary(kind):
        return _from_dictionary(column)
    if pa.types.is_boolean(kind):
        return booleans(_arrow_codes(column.cast(pa.int8())))
    if pa.types.is_null(kind):
        return np.full(len(column), np.nan)
    if pa.types.is_decimal(kind):

        def spelled() -> tuple[Any, Array]:
            return (text := column.cast(pa.string())), _arrow_numbers(text)

        whole = getattr(pa, f"decimal{kind.bit_width}")(kind.precision, 0)
        unscaled = pa.chunked_array([chunk.view(whole) for chunk in column.chunks], whole)
        return decimals(_arrow_numbers(unscaled), kind.scale, spelled)
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        unit = getattr(kind, "unit", "ms")
        days, missing = _arrow_values(column.cast(pa.timestamp(unit)), f"datetime64[{unit}]")
        return dates(np.where(missing, np.datetime64("NaT"), days), name)
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        raise _unusable(name, kind, pa.types.is_temporal(kind))
    values, missing = _arrow_values(column)
    return with_gaps(readable(values, name), missing)


_READERS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
