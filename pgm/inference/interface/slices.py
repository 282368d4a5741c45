"""Variable elimination one step at a time, for models with several variables to a step.

What passes from step to step is the joint belief over the interface: the variables that later
steps look back to (Murphy, 2002). One plan takes a belief to the next, and its backward pass
smooths. No transition matrix over the interface is ever formed.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints, log_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Expectations, Observations, indicators
from pgm.factors.sequences import Sequences
from pgm.inference.interface.slice_plans import Layout, Phase, Question
from pgm.inference.interface.slice_walks import Walk
from pgm.inference.over_time import Method
from pgm.inference.plan import TooWideError
from pgm.kernels.elimination.arrangement import (
    Pattern,
)
from pgm.kernels.elimination.sweep import POSTERIORS, SMOOTHED
from pgm.kernels.elimination.trace import Path
from pgm.kernels.randomness import uniforms
from pgm.kernels.semiring import MAX, SUM, first_greatest
from pgm.kernels.threads import spans, spread
from pgm.kernels.underflow import linear_or_logs
from pgm.memory import require_cells

T = TypeVar("T")

_GROUP_ROWS = 1 << 12


class Slices(Method):
    """Answers for any process."""

    def __init__(self, process: FactorGraph) -> None:
        self.process = process
        self._plans = lru_cache(maxsize=16)(self._plan)

    def _plan(self, question: Question) -> tuple[Layout, list[Phase]]:
        layout = Layout(self.process, question)
        phases = range(len(self.process.phases))
        try:
            return layout, [Phase(self.process, question, layout, phase) for phase in phases]
        except TooWideError as error:
            error.variables = np.array([variable for variable, _ in layout.number])[error.variables]
            raise

    def _pattern(self, data: Sequences) -> Pattern:
        """A static variable can pick slices of the tables only if it keeps to one state."""
        found = Pattern.of(data.seen)
        lengths, complete = np.diff(data.bounds), set(found.complete)
        for variable in found.complete & set(range(self.process.static)):
            codes = data.seen.codes[variable]
            if (codes != np.repeat(codes[data.bounds[:-1]], lengths)).any():
                complete.remove(variable)
        return Pattern(
            frozenset(complete), found.holed | (found.complete - complete), found.likelihoods
        )

    def _walks(
        self, question: Question, data: Sequences, use: Callable[[Walk, slice], T]
    ) -> Iterator[T]:
        """Yield what `use` makes of a new walk over each group of sequences."""
        layout, phases = self._plans(question)

        def job(group: slice) -> T:
            return linear_or_logs(lambda logs: use(Walk(layout, phases, data, group, logs), group))

        groups = data.groups(min(_GROUP_ROWS, phases[-1].leg_rows))
        for some in spans(len(groups), 32):
            yield from spread(job, groups[some])

    def log_totals(self, sequences: Sequences) -> Floats:
        question = Question(self._pattern(sequences))
        parts = self._walks(question, sequences, lambda walk, _: walk.run(strict=False).totals)
        return np.concatenate([np.zeros(0), *parts])

    def update(self, window: Sequences, asked: Sequence[int]) -> tuple[list[Floats], Floats]:
        # Later steps may observe any variable, so each has a hole, and the belief one layout.
        process, seen, smooth = self.process, window.seen, window.seen.count > 1
        holes = np.full(seen.count, MISSING, np.int32)
        discrete = [v for v in range(len(process.sizes)) if not process.is_continuous(v)]
        codes = {variable: seen.codes.get(variable, holes) for variable in discrete}
        data = replace(window, seen=Observations(seen.count, codes, seen.likelihoods))
        pattern = Pattern(frozenset(), frozenset(codes), frozenset(seen.likelihoods))
        layout, phases = self._plans(
            Question(pattern, tuple(asked), SMOOTHED if smooth else POSTERIORS)
        )

        def first_step(logs: int) -> tuple[list[Floats], Floats]:
            *_, (leg, packed, mass) = Walk(layout, phases, data, slice(0, 1), logs).posteriors(
                smooth
            )
            found = [packed.region(mass, leg.phase.feed_of[variable])[0] for variable in asked]
            belief = packed.roots(packed.feeds.values)[0]
            return [each / each.sum() for each in found], belief.copy() if logs else log_of(belief)

        return linear_or_logs(first_step)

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
        pattern, sizes = self._pattern(data), self.process.sizes
        count = data.seen.count if rows is None else len(rows)
        require_cells(count * sum(sizes[variable] for variable in asked), "The posteriors")
        unknown = tuple(variable for variable in asked if variable not in pattern.complete)
        found = {variable: np.empty((count, sizes[variable])) for variable in unknown}

        def fill(walk: Walk, _: slice) -> None:
            for leg, packed, mass in walk.posteriors(smooth):
                wanted = slice(None) if rows is None else np.isin(leg.rows, rows, kind="table")
                places = leg.rows if rows is None else rows.searchsorted(leg.rows[wanted])
                for v in unknown:
                    found[v][places] = packed.region(mass, leg.phase.feed_of[v])[wanted]

        question = Question(pattern, unknown, SMOOTHED if smooth else POSTERIORS)
        list(self._walks(question, data, fill))
        for each in found.values():
            each /= np.einsum("ij->i", each)[:, None]
        for variable in pattern.complete.intersection(asked):
            codes = data.seen.codes[variable][slice(None) if rows is None else rows]
            found[variable] = indicators(codes, count, sizes[variable])
        return {variable: found[variable] for variable in asked}

    def expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        def parts(walk: Walk, _: slice) -> list[Expectations]:
            found: list[Expectations] = []
            for leg, packed, mass, counts in walk.smooth():
                phase = leg.phase
                tables, parents = phase.arrangement.expected(phase.model, packed, mass, counts)
                tables = {phase.families[v]: x for v, x in tables.items() if phase.model.scopes[v]}
                parents = {
                    phase.families[v]: x for v, x in parents.items() if phase.model.is_continuous(v)
                }
                totals = np.zeros(0) if found else walk.totals * walk.weights
                found.append(Expectations(leg.rows, totals, tables, parents))
            return found

        question = Question(self._pattern(sequences), goal=SMOOTHED, expecting=True)
        return (part for group in self._walks(question, sequences, parts) for part in group)

    def best(
        self, sequences: Sequences, asked: Sequence[int]
    ) -> tuple[Floats, Mapping[int, Codes]]:
        return self._trace(sequences, asked, MAX, 0)

    def draw(self, sequences: Sequences, seed: int) -> Mapping[int, Codes]:
        asked = [v for v in range(len(self.process.sizes)) if not self.process.is_continuous(v)]
        return self._trace(sequences, asked, SUM, seed)[1]

    def _trace(
        self, data: Sequences, asked: Collection[int], ring: int, seed: int
    ) -> tuple[Floats, dict[int, Codes]]:
        pattern, width, order = self._pattern(data), len(self.process.sizes), self.process.order
        question = Question(
            pattern, tuple(v for v in asked if v not in pattern.complete), trace=ring
        )
        layout, lengths = self._plans(question)[0], np.diff(data.bounds)
        # Each sequence is padded in front, for the steps that its first ones look back to.
        places = width * (
            np.arange(data.seen.count) + order * np.repeat(np.arange(data.count) + 1, lengths)
        )
        states = np.zeros((width * (data.seen.count + order * data.count), 1), np.int32)
        slots = np.array([variable - width * lag for variable, lag in layout.number], np.int64)

        def retrace(walk: Walk, group: slice) -> Floats:
            beliefs, ends = walk.run(keep=True).probabilities(), places[walk.bounds[1:] - 1]
            if ring == MAX:
                cells = first_greatest(beliefs)
            else:
                bars = uniforms(seed + 1, 0, group.start, len(beliefs))[:, None]
                sums = beliefs.cumsum(axis=1)
                cells = (sums[:, :-1] <= bars * sums[:, -1:]).sum(axis=1)
            totals = walk.totals + np.log(beliefs[np.arange(len(cells)), cells])
            for variable in reversed(layout.kept):
                cells, chosen = np.divmod(cells, layout.sizes[variable])
                if variable in layout.static:
                    rows = places[walk.bounds[0] : walk.bounds[-1]]
                    states[rows + variable, 0] = np.repeat(chosen, lengths[group])
                else:
                    states[ends + slots[variable], 0] = chosen
            for leg, packed, rows in walk.backward():
                path = Path(states, slots, places[leg.rows])
                walk.runner(leg).trace(packed.feeds, rows, path, ring, seed)
            return np.asarray(totals)

        totals = np.concatenate([np.zeros(0), *self._walks(question, data, retrace)])
        codes = {
            v: data.seen.codes[v] if v in pattern.complete else states[places + v, 0] for v in asked
        }
        return totals, codes
