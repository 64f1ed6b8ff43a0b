"""From a chunk of the user's columns to a block that the core can read."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from ..basics import MOST_COEFFICIENTS, Array
from ..errors import DataError, FormulaError, listing, quoted, suggestion
from ..formula.expressions import Node, columns_in, evaluate
from ..formula.terms import Formula
from ..sources.arrays import MatrixChunk
from ..sources.categories import Categories, Levels, number_in
from ..sources.source import Chunk, Needs
from .blueprint import Blueprint, blueprint_of, column_of
from .options import Options
from .subset import Matches, subset_of

_AMOUNT = re.compile(r"\s*[-+−]?[$€£]?\s?[.,]?\d[\d,.]*([eE][-+]?\d+)?\s?[%€]?\s*")
_DATE = re.compile(r"\s*\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3})\1\d{1,4}")


def batch_of(
    numbers: Sequence[Array],
    codes: Sequence[Array],
    weights: Array | None,
    subset: Array | None,
    options: Options,
) -> _core.Batch:
    return _core.Batch(
        len(numbers[0]), numbers, codes, weights, subset, options.frequency, options.drop_missing
    )


class Block:
    def __init__(self, chunk: Chunk, blueprint: Blueprint, options: Options) -> None:
        self.chunk = chunk
        self.blueprint = blueprint
        self.options = options
        self.numbers: list[Array] = []
        self.factors: list[Categories] = []
        self.weights = None if options.weights is None else chunk.numbers(options.weights)
        self.subset: Array | None
        self.matches: Matches
        self.subset, self.matches = subset_of(chunk, options)
        # Rows in which a calculation has no finite value.
        self.undefined: Counter[Node] = Counter()
        # For the use of later passes.
        self.memo: dict[object, Any] = {}

    def sizes(self) -> list[int]:
        return [len(factor.levels.values) for factor in self.factors]

    def batch(self, rows: slice | Array | None = None) -> _core.Batch:
        def pick(array: Any) -> Any:
            return array if rows is None or array is None else array[rows]

        return batch_of(
            [pick(array) for array in self.numbers],
            [pick(factor.codes) for factor in self.factors],
            pick(self.weights),
            pick(self.subset),
            self.options,
        )

    def complete_rows(self) -> Array:
        complete = np.ones(self.chunk.rows, bool) if self.subset is None else self.subset.copy()
        for factor in self.factors:
            complete &= factor.codes >= 0
        for array in self.numbers:
            complete &= ~np.isnan(array) if array.ndim == 1 else ~np.isnan(array).any(axis=1)
        return complete if self.weights is None else complete & (self.weights != 0)

    def explain(self, bad: _core.BadValue) -> DataError:
        fault, column, row = bad.args
        where = self.chunk.place.describe(row)
        if fault == _core.Fault.BAD_WEIGHT and self.weights is not None:
            value = self.weights[row]
            rule = (
                "a whole number from 0 to 1e15" if self.options.frequency else "a number, 0 or more"
            )
            fractional = self.options.frequency and 0 < value < 1e15
            return DataError(
                f"Column {quoted(self.options.weights)} is "
                f"{'missing' if value != value else value} in {where}. Each weight must be {rule}; "
                "a weight of 0 leaves the row out."
                + (" For sampling weights, use weights= instead of freq=." if fractional else "")
            )
        name = quoted(", ".join(columns_in(self.blueprint.sources[column])))
        if fault == _core.Fault.MISSING:
            return DataError(
                f"Column {name} is missing (NaN) in {where}. Fill it in, or pass missing='drop'."
            )
        return DataError(f"Column {name} is infinite in {where}. Correct it, or set it to NaN.")


def _needs_of(
    nodes: Sequence[Node], categories: frozenset[str], grouping: Sequence[str] = ()
) -> Needs:
    numeric: set[str] = set()
    columns, categorical = [], {*categories, *grouping}
    for node in nodes:
        columns += columns_in(node)
        if node.kind != "column":
            (categorical if node.text == "C" else numeric).update(columns_in(node))
        elif node.text not in categories:
            categorical.discard(node.text)
    return Needs(tuple(dict.fromkeys(columns)), frozenset(numeric), frozenset(categorical))


@functools.lru_cache(maxsize=128)
def _needs_to_fit(formula: Formula, categories: frozenset[str], grouping: tuple[str, ...]) -> Needs:
    needs = _needs_of([formula.response, *formula.variables()], categories, grouping)
    return needs._replace(numeric=needs.numeric.union(columns_in(formula.response)))


class Recipe(NamedTuple):
    formula: Formula
    options: Options
    # The mean and standard deviation of each argument of center() and scale().
    spreads: Mapping[Node, tuple[float, float]]
    # Whether the regressors are the columns of a matrix, in order.
    from_matrix: bool = False

    def needs(self, variables: Sequence[Node] | None = None) -> Needs:
        """For fitting, or else for predicting from these variables."""
        options, formula = self.options, self.formula
        if variables is not None:
            return _needs_of(variables, options.categorical)
        grouping = options.grouping.columns if options.grouping else ()
        needs = _needs_to_fit(formula, options.categorical, grouping)
        if not (extra := options.columns()):
            return needs
        columns = tuple(dict.fromkeys([*needs.columns, *extra]))
        return Needs(columns, needs.numeric.union(options.numeric_columns()), needs.categorical)

    def block(self, chunk: Chunk) -> Block:
        """For a first pass: the factors and their levels are as this chunk has them."""
        factors: tuple[Node, ...] = ()
        if not self.from_matrix:
            chunk.load(self.needs().columns, self.options.threads)
            factors = tuple(v for v in self.formula.variables() if self._is_factor(v, chunk))
        block = self._fill(Block(chunk, blueprint_of(self.formula, factors), self.options))
        block.factors = [chunk.categories(column_of(factor)) for factor in factors]
        _settle_sizes(block)
        return block

    def block_like(
        self,
        chunk: Chunk,
        blueprint: Blueprint,
        levels: Sequence[Levels],
        only: Collection[str] | None = None,
    ) -> Block:
        """With the codes of an earlier pass. To predict, name the columns that matter."""
        block = Block(chunk, blueprint, self.options if only is None else Options())
        if not self.from_matrix:
            chunk.load(self.needs().columns if only is None else only, self.options.threads)
        self._fill(block, only)
        for name, known in zip(blueprint.factor_columns(), levels, strict=True):
            if only is not None and name not in only:
                block.factors.append(Categories(np.broadcast_to(np.int8(0), chunk.rows), known))
                continue
            column = chunk.categories(name)
            if not column.levels.same_as(known):
                column = column.recoded(known.codes_of(column.levels), known)
            block.factors.append(column)
        return block

    def _is_factor(self, variable: Node, chunk: Chunk) -> bool:
        if variable.kind != "column":
            return variable.text == "C"
        name = variable.text
        return name in self.options.categorical or isinstance(chunk.column(name), Categories)

    def _fill(self, block: Block, only: Collection[str] | None = None) -> Block:
        chunk = block.chunk
        if isinstance(chunk, MatrixChunk):
            response = chunk.numbers("y") if only is None else np.broadcast_to(0.0, chunk.rows)
            block.numbers = [*chunk.regressors, response]
            return block
        values: dict[Node, Array] = {}
        for at, node in enumerate(block.blueprint.sources):
            if only is not None and (
                at == block.blueprint.direct or not all(name in only for name in columns_in(node))
            ):
                block.numbers.append(np.broadcast_to(0.0, chunk.rows))
                continue
            if node not in values:
                plain = node.kind == "column"
                values[node] = chunk.numbers(node.text) if plain else self._calculate(node, block)
            block.numbers.append(values[node])
        return block

    def _calculate(self, node: Node, block: Block) -> Array:
        with np.errstate(all="ignore"):
            values: Array = evaluate(node, block.chunk.numbers, self.spreads)
        bad = ~np.isfinite(values)
        if not bad.any():
            return values
        values = np.where(bad, np.nan, values)
        for name in columns_in(node):
            bad &= np.isfinite(block.chunk.numbers(name))
        if count := np.count_nonzero(bad if block.subset is None else bad & block.subset):
            block.undefined[node] = int(count)
        return values


@functools.lru_cache(maxsize=32)
def _formula(response: str, names: tuple[str, ...] | int, intercept: bool) -> Formula:
    columns = [f"x{j + 1}" for j in range(names)] if isinstance(names, int) else names
    if repeated := [name for name, count in Counter(columns).items() if count > 1]:
        raise DataError(f"Each column needs its own name, but {listing(repeated)} is repeated.")
    return Formula.of_columns(response, columns, intercept)


def matrix_recipe(
    width: int, names: Sequence[str] | None, response: str | None, intercept: bool, options: Options
) -> Recipe:
    if names is not None and len(names) != width:
        raise DataError(f"names has {len(names):,} entries, but X has {width:,} columns.")
    if not 0 < width + intercept <= MOST_COEFFICIENTS:
        raise DataError(
            f"A model needs from 1 to {MOST_COEFFICIENTS:,} coefficients, and this one has "
            f"{width + intercept:,}. X must have a row for each observation."
        )
    formula = _formula(response or "y", width if names is None else tuple(names), intercept)
    return Recipe(formula, options, {}, from_matrix=True)


def _settle_sizes(block: Block) -> None:
    """Drops levels without rows where they would be costly, and refuses a model past the limit."""
    roomy = max(64, block.chunk.rows // 16)
    block.factors = [
        factor.compacted()
        if factor.levels.declared and len(factor.levels.values) > roomy
        else factor
        for factor in block.factors
    ]
    if block.blueprint.excess(block.sizes()):
        complete = block.complete_rows()
        block.factors = [factor.compacted(complete) for factor in block.factors]
        require_size(block.blueprint, [factor.levels for factor in block.factors])


def require_size(blueprint: Blueprint, levels: Sequence[Levels]) -> None:
    if reason := blueprint.excess([len(each.values) for each in levels]):
        for factor, each in zip(blueprint.factors, levels, strict=True):
            refuse_numbers_as_text(factor, each._replace(values=each.values[:1000]))
        raise FormulaError(reason)


def refuse_numbers_as_text(factor: Node, levels: Levels) -> None:
    """Text that spells numbers may be amounts or codes, and only the user knows which."""
    if factor.kind != "column" or levels.declared or levels.titles or levels.values.dtype != object:
        return
    texts = [value for value in levels.values.tolist() if type(value) is str]
    dates = [text for text in texts if _DATE.match(text)]
    words = [text for text in texts if not _AMOUNT.fullmatch(text)]
    as_category = "to use it as a category, wrap it in C(), or list it in a Dataset's categorical=."
    if 2 * len(dates) > len(texts):
        raise DataError(
            f"Column {quoted(factor.text)} holds dates, such as {quoted(dates[0])}. To use it as a "
            f"number, convert it to days since a start date; {as_category}"
        )
    if 2 * len(words) < len(texts):
        odd = [text for text in texts if np.isnan(number_in(text))]
        problem = f"looks numeric, but has {listing(odd, 3)}" if odd else "holds numbers as text"
        remedy = "correct those cells" if odd else "convert it, or wrap it in I()"
        raise DataError(
            f"Column {quoted(factor.text)} {problem}. To use it as a number, {remedy}; "
            f"{as_category}"
        )


def unknown_level(name: str, value: object, labels: Sequence[str], use: str) -> DataError:
    return DataError(
        f"{use} {quoted(value)}, but no row of {quoted(name)} that the fit uses has that value. "
        f"{suggestion(value, labels)}"
    )
