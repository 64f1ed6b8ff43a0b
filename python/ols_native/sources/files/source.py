"""A file, or a glob of files, as a source."""

import contextlib
import errno
import glob
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from ...basics import T
from ...errors import DataError, Option, require
from ..forks import require_polars_threads
from ..roles import Chunk, Place, Roles
from ..source import Source
from .header import positions_of, tidied
from .scan import Scan

require("polars", "files")
from .cells import Cells, Reread  # noqa: E402
from .delimited import Delimited  # noqa: E402
from .excel import Workbook  # noqa: E402
from .labelled import READERS, Labelled  # noqa: E402
from .parquet import Parquet  # noqa: E402
from .reader import Part, Reader  # noqa: E402

# By ending. A new format is a `Reader`, and a line here.
_READERS: dict[str, type[Reader]] = {
    **dict.fromkeys(READERS, Labelled),
    **dict.fromkeys([".parquet", ".pq", ".parq"], Parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], Workbook),
}
_UNREAD: tuple[str, ...] = (
    ".zip",
    ".bz2",
    ".xz",
    ".zst",
    ".7z",
    ".tar",
    ".feather",
    ".arrow",
    ".rds",
    ".rdata",
)
_UNREAD += (".rda", ".pkl", ".json", ".jsonl", ".sqlite", ".duckdb", ".dbf", ".sas7bcat", ".cpt")


def _reader_of(path: Path) -> type[Reader]:
    ending = path.suffix.lower()
    packed = Path(path.stem).suffix.lower() if ending == ".gz" else ""
    if ending in _UNREAD or packed in (*_READERS, *_UNREAD):
        raise DataError.of("unread_format", file=path.name, ending=packed + ending)
    return _READERS.get(ending, Delimited)


def _paths(pattern: str) -> list[Path]:
    pattern = os.path.expanduser(pattern)
    if os.path.isdir(pattern):
        raise DataError.of("is_a_folder", path=pattern)
    if os.path.exists(pattern) and not os.path.isfile(pattern):
        raise DataError.of("not_a_file", path=pattern)
    names = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))
    if paths := [Path(name).absolute() for name in names if os.path.isfile(name)]:
        return paths
    swapped = " (is it the formula, in the wrong place?)" if "~" in pattern[1:] else ""
    raise FileNotFoundError(errno.ENOENT, f"No such file{swapped}", pattern)


def _signature(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def _one_ahead(items: Iterator[T]) -> Iterator[T]:
    """Reads the next item on another thread while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(next, items, None)
        while (item := following.result()) is not None:
            following = pool.submit(next, items, None)
            yield item


@contextlib.contextmanager
def _progress(shown: bool) -> Iterator[Callable[[float], object]]:
    if not shown:
        yield lambda done: None
        return
    form = "reading {percentage:3.0f}% |{bar}| {elapsed}<{remaining}"
    with require("tqdm", "files").tqdm(
        total=1, file=sys.stderr, delay=1, leave=False, bar_format=form
    ) as bar:
        yield lambda done: bar.update(min(done, 1) - bar.n)


class FileSource(Source):
    guarded = True

    def __init__(self, data: Any) -> None:
        scan = data if isinstance(data, Scan) else Scan(data)
        require_polars_threads()
        self._cells = Cells(scan)
        self._paths = _paths(os.fspath(scan.path))
        self._signatures = [_signature(path) for path in self._paths]
        self._mentioned = scan.na_values.columns
        self._readers: dict[Path, Reader] = {}
        taken = {option for path in self._paths for option in _reader_of(path).options}
        for option in {"sep", "decimal", "encoding", "sheet", "skip_rows"} - taken:
            if getattr(scan, option) != getattr(Scan(scan.path), option):
                raise DataError.of("option_unused", option=Option(option), file=self._paths[0].name)

    def _reader(self, path: Path) -> Reader:
        if path not in self._readers:
            self._readers[path] = _reader_of(path)(path, self._cells, self._mentioned)

        return self._readers[path]

    def require(self, mentioned: Sequence[str]) -> None:
        self._mentioned = list(dict.fromkeys([*self._mentioned, *mentioned]))
        self.names()

    def names(self) -> Sequence[str]:
        """As the first file has them, but in the user's spelling where there is one."""
        reader = self._reader(self._paths[0])
        positions = positions_of(self._mentioned, reader.header, reader.name)
        spelled = {at: name for name, at in positions.items()}
        return [
            spelled.get(at, tidied(cell)) for at, cell in enumerate(reader.header) if tidied(cell)
        ]

    def _require_unchanged(self, at: int) -> None:
        if _signature(self._paths[at]) != self._signatures[at]:
            raise DataError.of("file_changed", file=self._paths[at].name)

    def _parts(self, roles: Roles) -> Iterator[tuple[Reader, Part]]:
        require_polars_threads()
        for at, path in enumerate(self._paths):
            self._require_unchanged(at)
            reader = self._reader(path)
            # A model without columns still needs the number of rows.
            names = roles.columns or self.names()[:1]
            positions = positions_of(names, reader.header, reader.name)
            if not at:
                named = positions_of(self._cells.scan.na_values.columns, reader.header, reader.name)
                self._cells.match_codes(positions, named)
            try:
                for part in reader.parts(positions, roles):
                    yield reader, part._replace(done=(at + part.done) / len(self._paths))
            finally:
                self._require_unchanged(at)

    def chunks(self, roles: Roles) -> Iterator[Chunk]:
        first = 0
        with _progress(self._cells.scan.progress) as report:
            for reader, part in _one_ahead(self._parts(roles)):
                if part.rows:
                    yield _chunk(reader, part, first)
                first += part.rows
                report(part.done)
        if not first:
            yield Chunk(0, lambda name: np.empty(0))

    def map_reduce(
        self, roles: Roles, summarize: Callable[[Chunk], T], merge: Callable[[T, T], T]
    ) -> T:
        while True:
            with contextlib.suppress(Reread):
                return super().map_reduce(roles, summarize, merge)

    def missing_codes(self, name: str) -> tuple[str, ...]:
        return self._cells.missing.of(name)

    def notes(self) -> Iterable[tuple[str, str]]:
        return {k: v for reader in self._readers.values() for k, v in reader.notes.items()}.items()


def _chunk(reader: Reader, part: Part, first: int) -> Chunk:
    place = Place(first, part.numbering, f" of {reader.name}")
    chunk = Chunk(part.rows, lambda name: part.fetch(name, place), place)
    chunk.is_spelt = True
    return chunk
