"""What a reader of one file offers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...basics import Array
from ..roles import Place, Roles
from ..stored import Stored
from .cells import Cells


class Part(NamedTuple):
    rows: int
    fetch: Callable[[str, Place], Stored]
    # The number by which the user knows the first row, or each row.
    numbering: int | Array
    # The share of the file that has been read.
    done: float


class Reader:
    header: Sequence[str]
    # Those of `scan` that it has a use for, besides na_values and case.
    options: tuple[str, ...] = ()

    def __init__(self, path: Path, cells: Cells, mentioned: Sequence[str]) -> None:
        self.path = path
        self.name = repr(path.name)
        self.cells = cells
        self.notes: dict[str, str] = {}
        self.open(mentioned)

    def open(self, mentioned: Sequence[str]) -> None:
        """Finds the header."""
        raise NotImplementedError

    def parts(self, positions: Mapping[str, int], roles: Roles) -> Iterator[Part]:
        raise NotImplementedError
