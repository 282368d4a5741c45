"""Exact answers for many rows of evidence, in bounded memory and on several threads.

A narrow model runs one plan over many rows side by side. A wide one is planned row by row, because
each row's evidence cuts it down to little.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from math import prod
from typing import TypeVar

import numpy as np

from pgm.arrays import Codes, Floats
from pgm.factors.observations import Expectations, Observations
from pgm.kernels.elimination.arrangement import Arrangement, Packed, Pattern
from pgm.kernels.elimination.assignments import best
from pgm.kernels.elimination.by_row import posteriors_by_row, row_cost, weights_of
from pgm.kernels.elimination.case import Case, Solver
from pgm.kernels.elimination.factor_graph import whole
from pgm.kernels.elimination.model import Model
from pgm.kernels.elimination.ordering import KEPT, first_ordering, improved
from pgm.kernels.elimination.plan import MAXIMISED, Plan, make_plan
from pgm.kernels.elimination.posteriors import expectations
from pgm.kernels.elimination.sweep import SMOOTHED, Runner
from pgm.kernels.elimination.trace import Path, trace
from pgm.kernels.semiring import MAX
from pgm.kernels.threads import spans, spread, thread_count
from pgm.kernels.underflow import linear_or_logs
from pgm.memory import memory_limit

T = TypeVar("T")

_CHUNK_CELLS = 1 << 19
_CHUNK_WORK = 2e8
_CACHE_CELLS = 1 << 17
_SIDE_BY_SIDE = 3
"""How many times quicker a cell is to visit when rows run side by side."""
_ROW_CELLS, _PYTHON_ROW_CELLS = 2e4, 1e6
"""The least that planning one row costs, as a number of cells visited side by side."""


class Batch:
    """A plan for the rows of `seen`, which serves any tables of the same shapes as `model`'s.

    It finds the joint posterior of `kept`; or the best states of `best`; or, if `expecting`, what
    EM needs.
    """

    def __init__(
        self,
        model: Model,
        seen: Observations,
        kept: Sequence[int] = (),
        *,
        best: Sequence[int] = (),
        expecting: bool = False,
    ) -> None:
        self.model, self.seen, self.kept, self.best = model, seen, kept, best
        self._arrangement = Arrangement(model, Pattern.of(seen), [*kept, *best])
        self._cells = prod([model.sizes[variable] for variable in kept])
        self._plan = self._shared_plan(expecting)
        rows = 16 if best or expecting else max(min(_CHUNK_CELLS // sum(model.sizes), 256), 1)
        if self._plan is not None:
            lanes, row_cells = self._plan.program.lanes, self._arrangement.row_cells + self._cells
            rows = int(min(_CHUNK_CELLS / row_cells, _CHUNK_WORK * lanes / self._plan.work))
            rows = max(min(rows, max(-(-seen.count // 8), 1024)) // lanes, 1) * lanes
        self._chunks = spans(seen.count, rows)

    @cached_property
    def _solver(self) -> Solver:
        return Solver(self.model)

    def _shared_plan(self, expecting: bool) -> Plan | None:
        graph, stages = (
            self._arrangement.graph(self.model),
            np.zeros(len(self.model.sizes), np.int64),
        )
        stages[list(self.kept)], stages[list(self.best)] = KEPT, MAXIMISED
        scopes = whole(graph)
        ordering = first_ordering(scopes, stages)
        # Rows that are planned one by one outside a kernel pay for Python as well.
        apart = _PYTHON_ROW_CELLS if self.best or expecting else _ROW_CELLS
        if ordering.cost > apart and self.seen.count:
            apart += _SIDE_BY_SIDE * row_cost(
                self._solver, self.seen, self.kept, bool(self.best or expecting)
            )
        if ordering.cost < 10 * apart:
            ordering = improved(scopes, stages, ordering, self.seen.count / _SIDE_BY_SIDE)
        if ordering.cost > apart:
            return None
        lanes = 1 if self.best or self.seen.count < 8 else 128
        while lanes > 16 and (lanes * ordering.cost > _CACHE_CELLS or lanes > self.seen.count):
            lanes //= 2
        wanted = np.ones(len(graph.offsets), np.bool_) if expecting else None
        plan = make_plan(
            graph,
            scopes,
            stages,
            ordering,
            self.kept,
            wanted=wanted,
            retain=bool(self.best),
            lanes=lanes,
        )
        return plan if 8 * plan.cells * thread_count() <= memory_limit() else None

    def _map(
        self,
        model: Model,
        seen: Observations,
        together: Callable[[Runner, Packed, slice], T],
        apart: Callable[[Solver, Floats, slice], T],
    ) -> Iterator[T]:
        """Yield the answer for each chunk of rows, by whichever method suits the model."""
        plan, arrangement = self._plan, self._arrangement
        solver = None if plan else self._solver if model is self.model else Solver(model)

        @cache
        def loaded(logs: int) -> tuple[Runner, dict[int, Floats]]:
            assert plan is not None
            return Runner(plan, arrangement.graph(model), logs), arrangement.shared(model, logs)

        def attempt(rows: slice, logs: int) -> T:
            (runner, shared), count = loaded(logs), rows.stop - rows.start
            packed = arrangement.pack(shared, seen, rows, count, logs, (count, self._cells))
            return together(runner, packed, rows)

        def answer(rows: slice) -> T:
            if solver is not None:
                return apart(solver, weights_of(solver, seen, rows), rows)
            return linear_or_logs(lambda logs: attempt(rows, logs))

        for group in spans(len(self._chunks), 32):
            yield from spread(answer, self._chunks[group])

    def posteriors(self) -> tuple[Floats, Floats]:
        """Return each row's log total (-inf if impossible) and its flat posterior over `kept`.

        Where there are `kept` variables, a total tells only whether the row is possible.
        """
        totals, joints = np.empty(self.seen.count), np.zeros((self.seen.count, self._cells))

        def together(runner: Runner, packed: Packed, rows: slice) -> None:
            totals[rows] = runner.sweep(packed.feeds, np.arange(len(packed.shifts))) + packed.shifts
            roots = packed.roots(packed.feeds.values)
            joints[rows] = np.exp(roots) if runner.logs else roots

        def apart(solver: Solver, weights: Floats, rows: slice) -> None:
            totals[rows], joints[rows] = posteriors_by_row(solver, weights, self.kept)

        list(self._map(self.model, self.seen, together, apart))
        return totals, joints

    def best_states(self) -> tuple[Floats, Codes]:
        """Return each row's greatest log total, and the states of `best` there, a row for each."""
        totals = np.empty(self.seen.count)
        states = np.empty((len(self.best), self.seen.count), np.int32)

        def together(runner: Runner, packed: Packed, rows: slice) -> None:
            count, width = len(packed.shifts), len(self.model.sizes)
            path = Path(
                np.zeros((count * width, 1), np.int32), np.arange(width), width * np.arange(count)
            )
            totals[rows] = trace(runner, packed.feeds, np.arange(count), path, MAX) + packed.shifts
            states[:, rows] = path.states.reshape(count, width).T[list(self.best)]

        def apart(solver: Solver, weights: Floats, rows: slice) -> None:
            for row, case in enumerate(map(Case, weights), rows.start):
                totals[row], states[:, row] = best(solver, case, self.best)

        list(self._map(self.model, self.seen, together, apart))
        return totals, states

    def expectations(
        self, model: Model, seen: Observations, repeats: Floats | None = None
    ) -> Iterator[Expectations]:
        """Yield the E step for each chunk of rows, under the tables and likelihoods given.

        A row with `repeats` counts that many times. It must have no likelihoods.
        """
        times = np.ones(seen.count) if repeats is None else repeats

        def together(runner: Runner, packed: Packed, rows: slice) -> Expectations:
            mass, counts = np.zeros(len(packed.feeds.values)), np.zeros(runner.table_cells)
            places = np.arange(len(packed.shifts))
            packed.roots(mass)[:, 0] = times[rows]
            totals = runner.sweep(packed.feeds, places, SMOOTHED, mass, counts) + packed.shifts
            return Expectations(
                rows, totals * times[rows], *self._arrangement.expected(model, packed, mass, counts)
            )

        def apart(solver: Solver, weights: Floats, rows: slice) -> Expectations:
            graph, slots, counts = solver.graph, solver.slots, np.zeros(len(solver.graph.tables))

            def add(weights: Floats, repeats: float) -> tuple[float, Floats]:
                own = counts if repeats == 1 else np.zeros(len(counts))
                total, mass = expectations(solver, Case(weights), own)
                if own is not counts:
                    counts[:] += repeats * own
                return repeats * total, mass

            totals, masses = zip(*map(add, weights, times[rows]), strict=True)
            tables = {
                factor: counts[graph.offsets[graph.fed + factor] :][: table.size]
                for factor, table in enumerate(model.tables)
                if table is not None
            }
            mass = np.array(masses)
            parents = {v: mass[:, slots[v] : slots[v + 1]] for v in seen.likelihoods}
            return Expectations(rows, np.array(totals), tables, parents)

        # Views keep identical tables apart, each with its own counts.
        separate = [None if table is None else table[:] for table in model.tables]
        model = Model(model.sizes, model.scopes, separate, model.directed)
        return self._map(model, seen, together, apart)
