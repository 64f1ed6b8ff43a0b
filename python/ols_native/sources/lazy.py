"""polars lazy frames. Each pass runs the query again."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from .forks import require_polars_threads
from .tables import BATCH_ROWS, TableSource

# The steps of a plan after which polars promises no order of the rows.
_UNORDERED = re.compile(
    r"^\s*(?:(?:AGGREGATE|UNIQUE|SORT|PIVOT|UNPIVOT|TOP_K)\b(?!.*maintain_order: true)|.*\bJOIN\b)"
    r"|\.(?:shuffle|sample|unique|value_counts|mode|top_k|bottom_k)\w*\(",
    re.MULTILINE,
)


class Query(TableSource):
    recomputed = True

    def __init__(self, query: pl.LazyFrame) -> None:
        require_polars_threads()
        self._query = query
        self._names = query.collect_schema().names()

    def is_ordered(self) -> bool:
        plan = re.sub(r'"[^"\n]*"', "", self._query.explain(optimized=False))
        return not _UNORDERED.search(plan)

    def names(self) -> Sequence[str]:
        return self._names

    def frames(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        require_polars_threads()
        query, empty = self._query.select(pl.nth(self._names.index(n)) for n in columns), True
        for frame in query.collect_batches(chunk_size=BATCH_ROWS):
            empty = False
            yield frame
        if empty:
            yield pl.DataFrame(schema=query.collect_schema())
