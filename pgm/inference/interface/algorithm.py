"""The answers for any model over time."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints, log_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Expectations, indicators
from pgm.factors.sequences import Sequences
from pgm.inference.interface.passes import Pass
from pgm.inference.interface.slices import Phase, Question, TimeSlice
from pgm.inference.over_time import Method
from pgm.inference.plan import TooWideError
from pgm.kernels.elimination.arrangement import Pattern
from pgm.kernels.elimination.sweep import POSTERIORS, SMOOTHED
from pgm.kernels.elimination.trace import Path
from pgm.kernels.randomness import uniforms
from pgm.kernels.semiring import MAX, SUM, draw_by_weight, first_greatest
from pgm.kernels.threads import spans, spread
from pgm.kernels.underflow import linear_or_logs
from pgm.memory import require_cells

T = TypeVar("T")


class InterfaceAlgorithm(Method):
    """Answers by variable elimination, one step at a time."""

    def __init__(self, graph: FactorGraph) -> None:
        self.graph = graph
        self._discrete = [v for v in range(len(graph.sizes)) if not graph.is_continuous(v)]
        self._plans = lru_cache(maxsize=16)(self._plan)

    def _plan(self, question: Question) -> tuple[TimeSlice, list[Phase]]:
        time_slice = TimeSlice(self.graph, question)
        phases = range(len(self.graph.phases))
        try:
            return time_slice, [Phase(self.graph, question, time_slice, phase) for phase in phases]
        except TooWideError as error:
            error.variables = np.array([variable for variable, _ in time_slice.number])[
                error.variables
            ]
            raise

    def _pattern(self, data: Sequences) -> Pattern:
        """A static variable can pick slices of the tables only if it keeps to one state."""
        found = Pattern.of(data.seen)
        changing = set()
        for variable in found.complete.intersection(range(self.graph.static)):
            codes = data.seen.codes[variable]
            if (codes != np.repeat(codes[data.bounds[:-1]], np.diff(data.bounds))).any():
                changing.add(variable)
        return Pattern(found.complete - changing, found.holed | changing, found.likelihoods)

    def _passes(self, question: Question, data: Sequences, use: Callable[[Pass], T]) -> Iterator[T]:
        """Yield what `use` makes of a new pass over each group of sequences."""
        time_slice, phases = self._plans(question)

        def job(group: slice) -> T:
            return linear_or_logs(lambda logs: use(Pass(time_slice, phases, data, group, logs)))

        groups = data.groups(phases[-1].segment_rows)
        for some in spans(len(groups), 32):
            yield from spread(job, groups[some])

    def log_totals(self, sequences: Sequences) -> Floats:
        question = Question(self._pattern(sequences))
        parts = self._passes(question, sequences, lambda each: each.run(strict=False).totals)
        return np.concatenate([np.zeros(0), *parts])

    def update(self, window: Sequences, asked: Sequence[int]) -> tuple[list[Floats], Floats]:
        # Later steps may observe any variable, so each has a hole, and the belief one layout.
        seen = window.seen
        holes = np.full(seen.count, MISSING, np.int32)
        codes = {variable: seen.codes.get(variable, holes) for variable in self._discrete}
        pattern = Pattern(frozenset(), frozenset(codes), frozenset(seen.likelihoods))
        question = Question(pattern, tuple(asked), SMOOTHED if seen.count > 1 else POSTERIORS)

        def first_step(each: Pass) -> tuple[list[Floats], Floats]:
            *_, first = each.smooth() if seen.count > 1 else each.forward(POSTERIORS)
            belief = first.packed.roots(first.packed.feeds.values)[0]
            found = [first.beliefs(variable)[0] for variable in asked]
            return found, belief.copy() if each.logs else log_of(belief)

        data = replace(window, seen=replace(seen, codes=codes))
        return next(self._passes(question, data, first_step))

    def posteriors(
        self, sequences: Sequences, asked: Sequence[int], smooth: bool
    ) -> dict[int, Floats]:
        return self._posteriors(sequences, asked, smooth, None)

    def latest(self, sequences: Sequences, asked: Sequence[int], steps: int) -> dict[int, Floats]:
        return self._posteriors(sequences, asked, False, sequences.last_rows(steps))

    def _posteriors(
        self, data: Sequences, asked: Sequence[int], smooth: bool, rows: Ints | None
    ) -> dict[int, Floats]:
        """Return the posteriors of some `rows`, in rising order, or with None of them all."""
        pattern = self._pattern(data)
        sizes = self.graph.sizes
        count = data.seen.count if rows is None else len(rows)
        require_cells(count * sum(self.graph.shape(asked)), "The posteriors")
        unknown = tuple(variable for variable in asked if variable not in pattern.complete)
        found = {variable: np.empty((count, sizes[variable])) for variable in unknown}

        def fill(each: Pass) -> None:
            for result in each.smooth() if smooth else each.forward(POSTERIORS):
                own = result.segment.rows
                wanted = slice(None) if rows is None else np.isin(own, rows, kind="table")
                places = own if rows is None else rows.searchsorted(own[wanted])
                for variable in unknown:
                    found[variable][places] = result.beliefs(variable)[wanted]

        list(
            self._passes(Question(pattern, unknown, SMOOTHED if smooth else POSTERIORS), data, fill)
        )
        for variable in pattern.complete.intersection(asked):
            codes = data.seen.codes[variable][slice(None) if rows is None else rows]
            found[variable] = indicators(codes, count, sizes[variable])
        return {variable: found[variable] for variable in asked}

    def expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        def parts(each: Pass) -> list[Expectations]:
            found: list[Expectations] = []
            for segment, packed, mass, counts in each.smooth():
                model = segment.phase.model
                factors = segment.phase.factors
                tables, parents = segment.phase.arrangement.expected(model, packed, mass, counts)
                tables = {factors[v]: x for v, x in tables.items() if model.scopes[v]}
                parents = {factors[v]: x for v, x in parents.items() if model.is_continuous(v)}
                totals = np.zeros(0) if found else each.totals * each.weights
                found.append(Expectations(segment.rows, totals, tables, parents))
            return found

        question = Question(self._pattern(sequences), goal=SMOOTHED, expecting=True)
        return (part for group in self._passes(question, sequences, parts) for part in group)

    def best(
        self, sequences: Sequences, asked: Sequence[int]
    ) -> tuple[Floats, Mapping[int, Codes]]:
        return self._backtrack(sequences, asked, MAX, 0)

    def draw(self, sequences: Sequences, seed: int) -> Mapping[int, Codes]:
        return self._backtrack(sequences, self._discrete, SUM, seed)[1]

    def _backtrack(
        self, data: Sequences, asked: Collection[int], ring: int, seed: int
    ) -> tuple[Floats, dict[int, Codes]]:
        """Pick the states of the last interface, and then those of each step before."""
        pattern = self._pattern(data)
        unknown = tuple(variable for variable in asked if variable not in pattern.complete)
        question = Question(pattern, unknown, trace=ring)
        time_slice, _ = self._plans(question)
        width = len(self.graph.sizes)
        lengths = np.diff(data.bounds)
        # Each sequence is padded in front, for the steps that its first ones look back to.
        padding = self.graph.order * np.repeat(np.arange(data.count) + 1, lengths)
        places = width * (np.arange(data.seen.count) + padding)
        states = np.zeros((places.max(initial=0) + width, 1), np.int32)
        slots = np.array([variable - width * lag for variable, lag in time_slice.number], np.int64)

        def trace(each: Pass) -> Floats:
            beliefs = each.run(keep=True).probabilities()
            chances = uniforms(seed + 1, 0, each.group.start, len(beliefs))
            cells = first_greatest(beliefs) if ring == MAX else draw_by_weight(beliefs, chances)
            totals = each.totals + np.log(beliefs[np.arange(len(cells)), cells])
            for variable in reversed(time_slice.outgoing):
                cells, chosen = np.divmod(cells, time_slice.sizes[variable])
                if variable in time_slice.static:
                    rows = places[each.bounds[0] : each.bounds[-1]]
                    states[rows + variable, 0] = np.repeat(chosen, lengths[each.group])
                else:
                    states[places[each.bounds[1:] - 1] + slots[variable], 0] = chosen
            for segment, packed, rows in each.backward():
                path = Path(states, slots, places[segment.rows])
                each.runner(segment).trace(packed.feeds, rows, path, ring, seed)
            return np.asarray(totals)

        totals = np.concatenate([np.zeros(0), *self._passes(question, data, trace)])
        return totals, {**data.seen.codes, **{v: states[places + v, 0] for v in unknown}}
