"""Treatment contrasts: which of the layout's columns are coefficients, and what they are called.

A term's cells are told apart by which of its factors are away from their base level. A term takes
the cells whose set of such factors no earlier term has spanned. That is R's coding wherever R's
has full rank.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .. import _core
from ..basics import Array, lazy
from ..errors import DataError, counted, message, suggestion
from ..formula import Variables, label
from ..sources import objects
from .levels import refuse_numbers_as_text, refuse_two_kinds_of_truth
from .resolved import Cell, ModelTerm, ResolvedFormula, subsets
from .spec import ModelSpec
from .stats import SufficientStats

# Below this, a factor is no cheaper to eliminate first than to factorize with the rest.
_LARGE_FACTOR = 32


class Factor(NamedTuple):
    name: str
    column: str
    # These three cover the levels that have rows, the base level first.
    codes: list[int]
    labels: list[str]
    counts: list[int]


class CellIndex(NamedTuple):
    """From a term's cells to the layout's columns."""

    # The first column of each of the layout's terms, then the number of columns.
    starts: tuple[int, ...]
    # For each factor: its levels in the layout, and `Factor.codes`.
    sizes: tuple[int, ...]
    codes: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, stats: SufficientStats, factors: Sequence[Factor]) -> "CellIndex":
        starts = stats.moments.layout.term_starts()
        sizes = (len(each) or 1 for each in stats.levels)
        return cls(tuple(starts), tuple(sizes), tuple(tuple(factor.codes) for factor in factors))

    def all_cells(self, term: ModelTerm) -> list[Cell]:
        """In R's order: the first variable changes fastest."""
        ranges = [
            range(len(self.codes[factor] if factor >= 0 else labels))
            for factor, labels in zip(term.factors, term.labels, strict=True)
        ]
        return [cell[::-1] for cell in itertools.product(*reversed(ranges))]

    def columns_of(self, term: ModelTerm, cells: Sequence[Cell]) -> list[int]:
        own = term.own_factors
        if not own:
            return [term.targets[cell] for cell in cells]
        numeric = [at for at, factor in enumerate(term.factors) if factor < 0]
        columns = (
            [self.starts[term.targets[tuple(c[at] for at in numeric)]] for c in cells]
            if numeric
            else [self.starts[term.targets[()]]] * len(cells)
        )
        for factor in own:
            at, codes = term.factors.index(factor), self.codes[factor]
            stride = math.prod(self.sizes[other] for other in own if other < factor)
            columns = [to + codes[c[at]] * stride for to, c in zip(columns, cells, strict=True)]
        return columns


@dataclass
class Coding:
    response: str
    intercept: bool
    factors: list[Factor]
    index: CellIndex
    terms: list[ModelTerm]
    # The layout's column for each coefficient.
    columns: list[int]
    # Which of the formula's terms these are, if not all.
    chosen: Sequence[int] | None = None

    def parts_of(self, term: ModelTerm, cell: Cell) -> list[str]:
        return [
            labels[at] if f < 0 else f"{self.factors[f].name}[{self.factors[f].labels[at]}]"
            for f, labels, at in zip(term.factors, term.labels, cell, strict=True)
        ]

    def name_of(self, term: ModelTerm, cell: Cell) -> str:
        return ":".join(self.parts_of(term, cell))

    def levels_of(self, term: ModelTerm, cell: Cell) -> dict[str, str]:
        pairs = zip(term.factors, cell, strict=True)
        return {self.factors[f].column: self.factors[f].labels[at] for f, at in pairs if f >= 0}

    @lazy
    def interactions(self) -> list[ModelTerm]:
        return [term for term in self.terms if len(term.variables) > 1]

    def containing(self, term: ModelTerm) -> list[ModelTerm]:
        """The interactions of which the term is a margin."""
        return [other for other in self.interactions if other.contains(term)]

    def terms_named(self, names: Sequence[str] | None) -> list[ModelTerm]:
        known = {term.name: term for term in self.terms}
        wanted = list(known) if names is None else [names] if isinstance(names, str) else names
        for name in wanted:
            if name not in known:
                raise DataError.of("no_term", name=name, hint=suggestion(name, list(known)))
        return [known[name] for name in wanted]

    @lazy
    def names(self) -> tuple[str, ...]:
        names = (self.name_of(term, cell) for term in self.terms for cell in term.cells)
        return ("Intercept", *names) if self.intercept else tuple(names)

    @lazy
    def factors_used(self) -> list[Factor]:
        used = {f for term in self.terms for f in term.own_factors} if self.factors else ()
        return [self.factors[at] for at in sorted(used)]

    @lazy
    def level_columns(self) -> dict[int, list[int]]:
        """The columns of all the levels of each factor that is a term on its own."""
        main = (term for term in self.terms if term.is_main_factor) if self.factors else ()
        return {t.factors[0]: self.index.columns_of(t, self.index.all_cells(t)) for t in main}

    @lazy
    def slots(self) -> Sequence[int]:
        """The columns that later passes keep sums for. Taking all of them saves a lookup."""
        dense, total = self.index.starts[0], self.index.starts[-1]
        if total <= 1.5 * len(self.columns) + dense + 16:
            return range(total)
        return sorted({*range(dense), *self.columns}.union(*self.level_columns.values()))

    def slots_of(self, columns: Sequence[int]) -> Sequence[int]:
        if isinstance(self.slots, range):
            return columns
        found: list[int] = np.searchsorted(self.slots, columns).tolist()
        return found

    def factor_to_eliminate(self) -> list[int]:
        """The columns of the factor that the solver had best eliminate first, if any."""
        candidates = list(self.level_columns.values()) or [[]]
        largest = max(candidates, key=len)
        worthwhile = largest if len(largest) >= _LARGE_FACTOR else []
        return worthwhile if self.intercept else candidates[0]

    def with_bases_last(self, kept: Array, moments: _core.CrossMoments) -> "Coding | None":
        """None unless a term has lost a column with rows, and kept one nearer to its base."""
        terms, columns = list(self.terms), list(self.columns)
        for at, term in enumerate(self.terms):
            if kept[term.span].all() or not term.own_factors:
                continue
            bases = ((np.array(term.cells) == 0) & (np.array(term.factors) >= 0)).sum(axis=1)
            own = columns[term.span]
            has_rows = (moments.means(own) != 0) | (moments.standard_deviations(own) != 0)
            lost = np.flatnonzero(~kept[term.span] & has_rows)
            if lost.size and (bases[: lost[-1]] > bases[lost[-1]]).any():
                order = np.argsort(bases, kind="stable").tolist()
                terms[at] = term._replace(cells=[term.cells[j] for j in order])
                columns[term.span] = [own[j] for j in order]
        return None if columns == self.columns else replace(self, terms=terms, columns=columns)

    def cells_with_rows(
        self, moments: _core.CrossMoments, below: float = math.inf
    ) -> Iterator[tuple[ModelTerm, Cell, int]]:
        """Coded or not, each with its column. Only those with fewer rows than `below`."""
        for term in (term for term in self.terms if term.own_factors):
            wanted = set()
            for target in term.targets.values():
                counts = moments.cell_counts(target)
                wanted.update(
                    (
                        self.index.starts[target] + np.flatnonzero((counts > 0) & (counts < below))
                    ).tolist()
                )
            cells = self.index.all_cells(term) if wanted else []
            pairs = zip(cells, self.index.columns_of(term, cells), strict=True)
            yield from ((term, cell, column) for cell, column in pairs if column in wanted)

    def empty_cells(self, moments: _core.CrossMoments) -> Iterator[tuple[ModelTerm, Cell]]:
        for term in self.terms:
            if len(term.own_factors) > 1 and not term.numeric_part:
                target, cells = term.targets[()], self.index.all_cells(term)
                counts, start = moments.cell_counts(target), self.index.starts[target]
                pairs = zip(cells, self.index.columns_of(term, cells), strict=True)
                yield from ((term, cell) for cell, column in pairs if not counts[column - start])


def choose_coding(
    stats: SufficientStats, spec: ModelSpec, chosen: Sequence[int] | None = None
) -> Coding:
    """`chosen` picks some of the formula's terms."""
    resolved, options, reference = stats.resolved, spec.options, spec.options.reference or {}
    if not stats.moments.used:
        raise _too_few_rows(spec, stats, spec.formula.intercept + len(spec.formula.terms))
    names = resolved.factor_columns()
    for name in reference.keys() - {*names, *map(label, resolved.factors)}:
        raise DataError.of("reference_not_a_factor", name=name, hint=suggestion(name, names))
    factors = settle_factors(stats, reference)
    for node, levels, factor in zip(resolved.factors, stats.levels, factors, strict=True):
        refuse_two_kinds_of_truth(factor.column, factor.labels)
        if factor.column not in options.categorical and not levels.declared:
            refuse_numbers_as_text(node, levels.only(sorted(factor.codes)))
    coding = treatment_coding(stats, factors, chosen)
    if options.observations(stats.moments) < len(coding.columns) and not options.allow_few_rows:
        raise _too_few_rows(spec, stats, len(coding.columns))
    return coding


def _too_few_rows(spec: ModelSpec, stats: SufficientStats, needed: int) -> DataError:
    moments = stats.moments
    left_out = {
        "outside the subset": moments.rows - moments.in_subset,
        "with a weight of zero": moments.zero_weight,
        **{f"missing {name!r}": count for name, count in stats.dropped().items()},
    }
    reasons = [f"{counted(count, 'row')} {why}" for why, count in left_out.items() if count]
    why = f"Left out: {'; '.join(reasons[:8])}. " if reasons else ""
    hint = message("hint_subset" if moments.rows and not moments.in_subset else "hint_more_rows")
    n = spec.options.observations(moments)
    return DataError.of("too_few_rows", n=n, k=needed, left_out=why, hint=hint)


def settle_factors(stats: SufficientStats, reference: Mapping[str, object]) -> list[Factor]:
    """Each factor's levels that have rows, in order, but with any reference level first."""
    # For each factor, a term whose cells count its rows.
    resolved, factors, counted_in = stats.resolved, [], dict[int, int]()
    for at, (crossed, variable) in enumerate(resolved.factor_terms):
        counted_in.update(
            (f, at) for f in crossed if f not in counted_in or (len(crossed), variable) == (1, 0)
        )
    for at, name in enumerate(resolved.factor_columns()):
        levels, crossed = stats.levels[at], resolved.factor_terms[counted_in[at]][0]
        counts = stats.moments.cell_counts(counted_in[at])
        if len(crossed) > 1:
            counts = counts.reshape([len(stats.levels[f]) or 1 for f in crossed], order="F")
            counts = counts.sum(axis=tuple(i for i, f in enumerate(crossed) if f != at))
        codes, labels = levels.in_order(np.flatnonzero(counts).tolist()), levels.labels()
        title = label(resolved.factors[at])
        if (base := reference.get(title, reference.get(name))) is not None:
            if (code := levels.find(objects([base])).item()) not in codes:
                hint = suggestion(base, [labels[c] for c in codes])
                raise DataError.of("reference_absent", value=base, name=name, hint=hint)
            codes.insert(0, codes.pop(codes.index(code)))
        sizes = [round(count) for count in counts[codes].tolist()]
        factors.append(Factor(title, name, codes, [labels[code] for code in codes], sizes))
    return factors


def treatment_coding(
    stats: SufficientStats, factors: list[Factor], chosen: Sequence[int] | None
) -> Coding:
    formula, index = stats.resolved.formula, CellIndex.of(stats, factors)
    coded = _coded_terms(stats.resolved, index, None if chosen is None else tuple(sorted(chosen)))
    return Coding(label(formula.responses[0]), formula.intercept, factors, index, *coded, chosen)


# On a few hundred rows, this takes longer than the fit.
@functools.lru_cache(maxsize=32)
def _coded_terms(
    resolved: ResolvedFormula, index: CellIndex, chosen: tuple[int, ...] | None
) -> tuple[list[ModelTerm], list[int]]:
    intercept = resolved.formula.intercept
    terms, columns = [], [0] * intercept
    spans: dict[Variables, set[frozenset[int]]] = {(): {frozenset()} if intercept else set()}
    for term in resolved.terms if chosen is None else (resolved.terms[at] for at in chosen):
        cells, spanned = index.all_cells(term), spans.setdefault(term.numeric_part, set())
        if term.is_main_factor:
            cells = cells[frozenset() in spanned :]
        elif spanned:
            places = [(at, factor) for at, factor in enumerate(term.factors) if factor >= 0]
            cells = [c for c in cells if frozenset(f for at, f in places if c[at]) not in spanned]
        spanned.update(subsets(term.own_factors))
        terms.append(term._replace(start=len(columns), cells=cells))
        columns += index.columns_of(term, cells)
    return terms, columns
