"""The arguments of `fit` as a source: a matrix, and vectors named after their roles."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..basics import Array, lazy
from ..errors import DataError
from .columns import is_masked, library_of, read_column, readable
from .keys import Keys
from .roles import Chunk, Place, Roles
from .source import Source
from .stored import Readings, Stored, rows_in
from .tables import is_table, require_same_index, table_source

# Matrices that need converting are read in slices of about this many values.
_SLICE = 1 << 19


class MatrixChunk(Chunk):
    def __init__(
        self, regressors: list[Array], vectors: Mapping[str, Stored], place: Place
    ) -> None:
        super().__init__(regressors[0].shape[0], vectors.__getitem__, place)
        self.regressors = regressors


class Matrix:
    """Any real array-like with one or two axes."""

    def __init__(self, values: Any, role: str = "X") -> None:
        self.role = role
        self.names: list[str] | None = None
        # Arrays that the core reads in place, or else something to slice and convert.
        self.parts: list[Array] | None = None
        self.unconverted: Any = None
        if is_table(values):
            self._from_table(values)
        elif library_of(values) == "dask":
            raise TypeError(f"{role} cannot be a Dask collection here; only ols.fit takes one.")
        elif library_of(values) == "scipy":
            self.unconverted = (values.reshape(-1, 1) if values.ndim == 1 else values).tocsr()
            self.rows, self.width = self.unconverted.shape
        elif library_of(values) in ("pandas", "polars", "pyarrow"):
            self._from_table({name_of(values) or "x1": values})
            self.names = self.names if name_of(values) else None
        else:
            self._from_array(as_array(values, role))

    def _from_table(self, table: Any) -> None:
        self.table = source = table_source(table)
        self.names = list(source.names())
        source.require(self.names)
        self.rows, self.width = source.chunk.rows, len(self.names)
        for name in self.names:
            column = source.chunk.column(name)
            if isinstance(column, Keys) and column.levels.values.dtype != bool:
                raise DataError.of("text_in_matrix", name=name, role=self.role)
        self.parts = [source.chunk.numbers(name) for name in self.names]
        self.parts.append(np.empty((self.rows, 0)))

    def _from_array(self, array: Array) -> None:
        if array.ndim not in (1, 2):
            raise DataError.of("matrix_axes", role=self.role, shape=array.shape)
        array = array[:, None] if array.ndim == 1 else array
        self.rows, self.width = array.shape
        if array.dtype.kind in "OUST":
            self._from_table({f"x{j + 1}": array[:, j] for j in range(self.width)})
            self.names = None
        elif readable(array[:0], self.role).dtype == array.dtype and not is_masked(array):
            self.parts = [np.asarray(array)]
        else:
            self.unconverted = array

    def select(self, names: Sequence[str]) -> None:
        self.parts = [self.table.chunk.numbers(name) for name in names]

    def slices(self) -> Iterator[tuple[slice, list[Array]]]:
        if self.parts is not None:
            yield slice(0, self.rows), self.parts
            return
        step = max(_SLICE // max(self.width, 1), 2 * self.width)
        for start in range(0, max(self.rows, 1), step):
            part = self.unconverted[start : start + step]
            dense = part if isinstance(part, np.ndarray) else part.toarray()
            yield slice(start, start + step), [readable(dense, self.role)]


def as_array(values: Any, role: str) -> Array:
    if values is None or isinstance(values, str | bytes | set) or np.isscalar(values):
        hint = " For a formula or column names, use ols.lm." if isinstance(values, str) else ""
        raise TypeError(f"{role} must be an array, not {type(values).__name__}.{hint}")
    try:
        array: Array = np.asanyarray(values)
    except ValueError:
        raise DataError.of("ragged_matrix", role=role) from None
    return array


def name_of(values: object) -> str | None:
    name = getattr(values, "name", None) if library_of(values) in ("pandas", "polars") else None
    return None if name is None or name == "" else str(name)


def read_vector(values: Any, role: str) -> Stored:
    """A vector, or a matrix or table with one column."""
    if is_table(values):
        source = table_source(values)
        if len(source.names()) != 1:
            raise DataError.of("not_one_column", role=role, count=len(source.names()))
        return source.chunk.stored(source.names()[0])
    if library_of(values) == "scipy":
        values = values.toarray()
    if not library_of(values):
        array = as_array(values, role)
        if array.ndim != 1 or not isinstance(values, list | tuple):
            values = array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array
    return read_column(values, role)


def _sliced(whole: Chunk, name: str, rows: slice) -> Stored:
    def keys() -> Keys:
        return Keys(whole.keys(name).codes[rows], whole.keys(name).levels)

    if not isinstance(column := whole.stored(name), Readings):
        return keys() if isinstance(column, Keys) else column[rows]
    numbers = column.numbers if isinstance(column.numbers, str) else column.numbers[rows]
    return Readings(len(range(column.rows)[rows]), numbers, keys)


class ArraySource(Source):
    def __init__(self, X: Any, vectors: Mapping[str, Any], place: Place = Place()) -> None:
        self.given = (X, vectors)
        self.place = place
        self._whole: Chunk | None = None

    @lazy
    def matrix(self) -> Matrix:
        """Reads and checks the arguments on first use, which a plain fit may never need."""
        X, vectors = self.given
        require_same_index([("X", X), *vectors.items()])
        matrix = Matrix(X)
        self._vectors = {role: read_vector(values, role) for role, values in vectors.items()}
        for role, column in self._vectors.items():
            if (rows := rows_in(column)) != matrix.rows:
                raise DataError.of("rows_differ", x=matrix.rows, role=role, rows=rows)
        self.in_memory = matrix.parts is not None
        return matrix

    def known_rows(self) -> int:
        rows: int = self.matrix.rows
        return rows

    def vectors_alone(self) -> Chunk:
        rows = self.matrix.rows
        return Chunk(rows, self._vectors.__getitem__, self.place)

    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        if self._whole is not None:
            yield self._whole
            return
        whole = self.vectors_alone()
        for rows, parts in self.matrix.slices():
            vectors = (
                self._vectors
                if self.in_memory
                else {role: _sliced(whole, role, rows) for role in self._vectors}
            )
            place = Place(rows.start, rows.start, self.place.suffix)
            chunk = MatrixChunk(parts, vectors, place)
            self._whole = chunk if self.in_memory else None
            yield chunk


def matrix_like(names: list[str], are_given: bool, new: Any) -> Source:
    """New rows for a fit of these columns, matched by name where both sides have names."""
    if isinstance(new, list | tuple | np.ndarray) and not is_table(new) and len(names) > 1:
        new = np.atleast_2d(as_array(new, "X"))
    source = ArraySource([new] if np.isscalar(new) else new, {})
    matrix = source.matrix
    if matrix.names is not None and are_given:
        matrix.table.require(names)
        matrix.select(names)
    elif matrix.names is not None and sorted(matrix.names) == sorted(names):
        matrix.select(names)
    elif matrix.width != len(names):
        raise DataError.of("prediction_width", width=matrix.width, needed=len(names))
    return source
