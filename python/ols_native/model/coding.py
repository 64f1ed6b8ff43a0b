"""Full-rank coding: which of the layout's columns are coefficients, and what they are called.

A term's cells are told apart by which of its factors are away from their base level. A term takes
the cells whose set of such factors no earlier term has spanned. That is R's coding wherever R's
has full rank.
"""

import functools
import itertools
import math
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..basics import lazy
from ..errors import DataError, listing, quoted, suggestion
from ..formula.expressions import Node, label
from ..formula.terms import Term
from .blueprint import TermPlan, column_of, subsets
from .options import Options
from .recipe import refuse_numbers_as_text, unknown_level
from .totals import Totals

# For each variable of a term: a factor's level, counted from its base, or a number's column.
Cell = tuple[int, ...]


class Factor(NamedTuple):
    name: str
    column: str
    # These three cover the levels that have rows, the base level first.
    codes: list[int]
    labels: list[str]
    counts: list[int]


class CodedTerm(NamedTuple):
    plan: TermPlan
    start: int
    cells: list[Cell]

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + len(self.cells))

    def contains(self, other: "CodedTerm") -> bool:
        return {*other.plan.variables} < {*self.plan.variables}


@functools.lru_cache(maxsize=32)
def _memo(key: Hashable) -> list[tuple[list[CodedTerm], list[int]]]:
    """A place to keep a coding. On a few hundred rows, it takes longer to work out than the fit."""
    return []


class Coding:
    def __init__(self, totals: Totals, options: Options, chosen: Sequence[int] | None) -> None:
        """`chosen` picks some of the formula's terms."""
        self._totals = totals
        blueprint = totals.blueprint
        self.response = label(blueprint.formula.response)
        self.intercept = blueprint.formula.intercept
        self._starts = totals.moments.layout.term_starts()
        self._sizes = [max(len(levels.values), 1) for levels in totals.levels]
        self.factors = self._settle_factors(options)
        # `columns` holds the layout's column for each coefficient.
        self.terms, self.columns = self._coded_terms(chosen)

    def _coded_terms(self, chosen: Sequence[int] | None) -> tuple[list[CodedTerm], list[int]]:
        blueprint = self._totals.blueprint
        key = (
            blueprint.formula,
            blueprint.factors,
            None if chosen is None else tuple(chosen),
            tuple(self._sizes),
            tuple(tuple(factor.codes) for factor in self.factors),
        )
        if known := _memo(key):
            return known[0]
        terms, columns = [], [0] if self.intercept else []
        spanned: dict[Term, set[frozenset[int]]] = {(): {frozenset()} if self.intercept else set()}
        for at in range(len(blueprint.terms)) if chosen is None else sorted(chosen):
            plan = blueprint.terms[at]
            cells = self._new_cells(plan, spanned.setdefault(plan.numeric_part, set()))
            terms.append(CodedTerm(plan, len(columns), cells))
            columns += self.columns_of(plan, cells)
        _memo(key).append((terms, columns))
        return terms, columns

    def _settle_factors(self, options: Options) -> list[Factor]:
        blueprint = self._totals.blueprint
        reference = dict(options.reference or {})
        names = blueprint.factor_columns()
        for name in reference.keys() - {*names, *map(label, blueprint.factors)}:
            raise DataError(
                f"reference names {quoted(name)}, which is not a category in this model. "
                f"Numeric codes need C(). {suggestion(name, names)}"
            )
        homes: dict[int, int] = {}
        for at, (factors, variable) in enumerate(blueprint.layout_terms):
            homes.update(
                (f, at) for f in factors if f not in homes or (len(factors), variable) == (1, 0)
            )
        return [
            self._settle(
                at, node, homes[at], reference.get(label(node), reference.get(name)), options
            )
            for at, (node, name) in enumerate(zip(blueprint.factors, names, strict=True))
        ]

    def _settle(self, at: int, node: Node, home: int, base: object, options: Options) -> Factor:
        levels, name = self._totals.levels[at], column_of(node)
        factors = self._totals.blueprint.layout_terms[home][0]
        shape = [self._sizes[f] for f in factors]
        counts = self._totals.moments.headcounts(home).reshape(shape, order="F")
        if len(factors) > 1:
            counts = counts.sum(axis=tuple(i for i, f in enumerate(factors) if f != at))
        codes = np.flatnonzero(counts).tolist()
        if name not in options.categorical:
            refuse_numbers_as_text(node, levels._replace(values=levels.values[codes]))
        codes = levels.in_order(codes)
        labels = levels.labels()
        if base is not None:
            (code,) = levels.find([base])
            if code not in codes:
                raise unknown_level(name, base, [labels[c] for c in codes], "reference asks for")
            codes.insert(0, codes.pop(codes.index(code)))
        sizes = [round(count) for count in counts[codes].tolist()]
        return Factor(label(node), name, codes, [labels[code] for code in codes], sizes)

    def all_cells(self, plan: TermPlan) -> Iterator[Cell]:
        """In R's order: the first variable changes fastest."""
        ranges = [
            range(len(self.factors[factor].codes if factor >= 0 else labels))
            for factor, labels in zip(plan.factors, plan.labels, strict=True)
        ]
        return (cell[::-1] for cell in itertools.product(*reversed(ranges)))

    def _new_cells(self, plan: TermPlan, spanned: set[frozenset[int]]) -> list[Cell]:
        cells = list(self.all_cells(plan))
        if len(plan.factors) == 1 and plan.own_factors:
            cells = cells[frozenset() in spanned :]
        elif spanned:
            places = [(at, factor) for at, factor in enumerate(plan.factors) if factor >= 0]
            cells = [c for c in cells if frozenset(f for at, f in places if c[at]) not in spanned]
        spanned.update(subsets(plan.own_factors))
        return cells

    def columns_of(self, plan: TermPlan, cells: Sequence[Cell]) -> list[int]:
        own = plan.own_factors
        if not own:
            return [plan.targets[cell] for cell in cells]
        numeric = [at for at, factor in enumerate(plan.factors) if factor < 0]
        columns = (
            [self._starts[plan.targets[tuple(c[at] for at in numeric)]] for c in cells]
            if numeric
            else [self._starts[plan.targets[()]]] * len(cells)
        )
        for factor in own:
            at, codes = plan.factors.index(factor), self.factors[factor].codes
            stride = math.prod(self._sizes[other] for other in own if other < factor)
            columns = [to + codes[c[at]] * stride for to, c in zip(columns, cells, strict=True)]
        return columns

    def parts_of(self, plan: TermPlan, cell: Cell) -> list[str]:
        return [
            labels[at] if f < 0 else f"{self.factors[f].name}[{self.factors[f].labels[at]}]"
            for f, labels, at in zip(plan.factors, plan.labels, cell, strict=True)
        ]

    def name_of(self, plan: TermPlan, cell: Cell) -> str:
        return ":".join(self.parts_of(plan, cell))

    def levels_of(self, plan: TermPlan, cell: Cell) -> dict[str, str]:
        pairs = zip(plan.factors, cell, strict=True)
        return {self.factors[f].column: self.factors[f].labels[at] for f, at in pairs if f >= 0}

    def terms_named(self, names: Sequence[str] | None) -> list[CodedTerm]:
        known = {term.plan.name: term for term in self.terms}
        wanted = list(known) if names is None else [names] if isinstance(names, str) else names
        for name in wanted:
            if name not in known:
                raise DataError(f"There is no term {quoted(name)}. {suggestion(name, list(known))}")
        return [known[name] for name in wanted]

    @lazy
    def names(self) -> tuple[str, ...]:
        names = (self.name_of(term.plan, cell) for term in self.terms for cell in term.cells)
        return ("Intercept", *names) if self.intercept else tuple(names)

    @lazy
    def factors_used(self) -> list[Factor]:
        used = {factor for term in self.terms for factor in term.plan.own_factors}
        return [self.factors[at] for at in sorted(used)]

    @lazy
    def level_columns(self) -> dict[int, list[int]]:
        """The columns of all the levels of each factor that is a term on its own."""
        return {
            plan.factors[0]: self.columns_of(plan, list(self.all_cells(plan)))
            for plan, _, _ in self.terms
            if len(plan.factors) == 1 and plan.own_factors
        }

    @lazy
    def slots(self) -> Sequence[int]:
        """The columns that later passes keep sums for. Taking all of them saves a lookup."""
        dense, total = self._starts[0], self._starts[-1]
        if total <= 1.5 * len(self.columns) + dense + 16:
            return range(total)
        return sorted({*range(dense), *self.columns}.union(*self.level_columns.values()))

    def slots_of(self, columns: Sequence[int]) -> Sequence[int]:
        if isinstance(self.slots, range):
            return columns
        found: list[int] = np.searchsorted(self.slots, columns).tolist()
        return found

    def partition(self) -> Sequence[int]:
        """The slots of the factor that the solver had best eliminate first."""
        candidates = list(self.level_columns.values()) or [[]]
        return self.slots_of(max(candidates, key=len) if self.intercept else candidates[0])

    def empty_cells(self, term: CodedTerm) -> list[Cell]:
        plan = term.plan
        if len(plan.own_factors) < 2 or plan.numeric_part:
            return []
        target, cells = plan.targets[()], list(self.all_cells(plan))
        counts = self._totals.moments.headcounts(target)
        pairs = zip(cells, self.columns_of(plan, cells), strict=True)
        return [cell for cell, column in pairs if not counts[column - self._starts[target]]]

    def notes(self) -> Iterator[str]:
        if single := [factor.name for factor in self.factors_used if len(factor.codes) == 1]:
            yield f"Only one level has rows in {listing(single)}, so there is nothing to compare."
