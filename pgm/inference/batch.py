"""Exact answers for many rows of evidence, in bounded memory and on several threads.

A narrow model runs one plan over many rows side by side. A wide one is planned `ByHoles`, or
where each row needs its own total or leaves much to eliminate, `ByRow`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from math import ceil, inf, prod
from typing import TypeVar

import numpy as np

from pgm.arrays import Codes, Floats
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Expectations, Observations
from pgm.inference.by_holes import ByHoles
from pgm.inference.by_row import ByRow
from pgm.inference.plan import plan
from pgm.inference.task import AnyRunner, Task
from pgm.kernels.elimination import tuning
from pgm.kernels.elimination.arrangement import Arrangement, Packed, Pattern
from pgm.kernels.elimination.runner import ELIMINATION
from pgm.kernels.elimination.sweep import SMOOTHED
from pgm.kernels.elimination.trace import Path
from pgm.kernels.semiring import MAX
from pgm.kernels.threads import spans, spread
from pgm.kernels.underflow import linear_or_logs

T = TypeVar("T")


class Batch:
    """A plan for the rows of `seen`, which serves any tables of the same shapes as `model`'s.

    It finds the joint posterior of `kept`; or the best states of `best`; or, if `expecting`, what
    EM needs.
    """

    def __init__(
        self,
        model: FactorGraph,
        seen: Observations,
        kept: Sequence[int] = (),
        *,
        best: Sequence[int] | None = None,
        expecting: bool = False,
    ) -> None:
        self.model, self.seen, self.kept, self.best = model, seen, kept, best or ()
        self._arrangement = Arrangement(model, Pattern.of(seen), [*kept, *self.best])
        self._cells = prod(model.shape(kept))
        self._is_summed = best is not None or expecting or bool(kept)
        self._is_traced = best is not None
        self._task = self._shared_task(expecting)

    def posteriors(self) -> tuple[Floats, Floats]:
        """Return each row's log total (-inf if impossible) and its flat posterior over `kept`.

        Where there are `kept` variables, a total tells only whether the row is possible.
        """
        totals = np.zeros(self.seen.count)
        joints = np.zeros((self.seen.count, self._cells))

        def together(runner: AnyRunner, packed: Packed, rows: slice) -> None:
            totals[rows] = runner.sweep(packed.feeds, np.arange(len(packed.shifts))) + packed.shifts
            roots = packed.roots(packed.feeds.values)
            joints[rows] = np.exp(roots) if runner.logs else roots

        def apart(rows: slice) -> None:
            if self.kept and (found := self._by_holes.posteriors(rows)) is not None:
                joints[rows] = found
            else:
                totals[rows], joints[rows] = self._by_row.posteriors(rows, self.kept)

        list(self._map(self.model, self.seen, together, apart))
        return totals, joints

    def best_states(self) -> tuple[Floats, Codes]:
        """Return which rows are possible, as in `posteriors`, and the best states of `best`."""
        totals = np.empty(self.seen.count)
        states = np.empty((len(self.best), self.seen.count), np.int32)
        width = len(self.model.sizes)

        def together(runner: AnyRunner, packed: Packed, rows: slice) -> None:
            places = np.arange(len(packed.shifts))
            path = Path(
                np.zeros((len(places) * width, 1), np.int32), np.arange(width), width * places
            )
            totals[rows] = runner.trace(packed.feeds, places, path, MAX) + packed.shifts
            states[:, rows] = path.states.reshape(-1, width).T[list(self.best)]

        tables = cache(lambda: self._by_holes.tables(self.model))

        def apart(rows: slice) -> None:
            found = self._by_holes.best_states(tables(), self.seen, rows)
            totals[rows], states[:, rows] = found or self._by_row.best_states(rows, self.best)

        list(self._map(self.model, self.seen, together, apart))
        return totals, states

    def expectations(
        self, model: FactorGraph, seen: Observations, repeats: Floats | None = None
    ) -> Iterator[Expectations]:
        """Yield the E step for each chunk of rows, under the tables and likelihoods given.

        A row with `repeats` counts that many times, in every part of the result. The log totals
        have the right sum, and are -inf for an impossible row.
        """
        times = np.ones(seen.count) if repeats is None else repeats

        def together(runner: AnyRunner, packed: Packed, rows: slice) -> Expectations:
            mass = np.zeros(len(packed.feeds.values))
            counts = np.zeros(runner.table_cells)
            places = np.arange(len(packed.shifts))
            packed.roots(mass)[:, 0] = times[rows]
            totals = runner.sweep(packed.feeds, places, SMOOTHED, mass, counts) + packed.shifts
            expected = self._arrangement.expected(model, packed, mass, counts)
            return Expectations(rows, totals * times[rows], *expected)

        # Views keep identical tables apart, each with its own counts.
        model = replace(model, tables=[None if each is None else each[:] for each in model.tables])
        tables = cache(lambda: self._by_holes.tables(model))
        by_row = cache(lambda: ByRow(model, seen))

        def apart(rows: slice) -> Expectations:
            found = self._by_holes.expectations(tables(), seen, rows, times[rows])
            return found or by_row().expectations(rows, times[rows])

        return self._map(model, seen, together, apart)

    def log_total(self, model: FactorGraph, seen: Observations, repeats: Floats | None) -> float:
        """Return the sum of the log totals that `expectations` would give."""
        times = np.ones(seen.count) if repeats is None else repeats
        tables = cache(lambda: self._by_holes.tables(model))
        by_row = cache(lambda: ByRow(model, seen))

        def together(runner: AnyRunner, packed: Packed, rows: slice) -> float:
            totals = runner.sweep(packed.feeds, np.arange(len(packed.shifts))) + packed.shifts
            return float(totals @ times[rows])

        def apart(rows: slice) -> float:
            total = self._by_holes.log_total(tables(), seen, rows, times[rows])
            return float(by_row().posteriors(rows, ())[0] @ times[rows]) if total is None else total

        return sum(self._map(model, seen, together, apart))

    @cached_property
    def _by_holes(self) -> ByHoles:
        return ByHoles(self.model, self.seen, self.best if self._is_traced else None, self.kept)

    @cached_property
    def _by_row(self) -> ByRow:
        return ByRow(self.model, self.seen)

    def _shared_task(self, expecting: bool) -> Task | None:
        """Return the one plan for all the rows, unless planning for each is quicker."""
        count = self.seen.count
        graph = self._arrangement.graph(self.model)
        shared = plan(graph, self.kept, self.best, runs=0)
        apart = inf if count else tuning.ROW_PLANNING_CELLS
        if self._is_summed and count and shared.cost > tuning.WORTH_SAMPLING:
            apart = self._by_holes.row_cost
        if min(shared.cost, apart) > tuning.ROW_PLANNING_CELLS:
            alone = tuning.SIDE_BY_SIDE * self._by_row.row_cost(self.kept)
            apart = min(apart, tuning.ROW_PLANNING_CELLS + alone)
        if shared.cost < 10 * apart:
            shared = shared.improved(count / tuning.SIDE_BY_SIDE)
        lanes = 1 if self._is_traced or count < 8 else 128
        while lanes > 16 and (lanes * shared.cost > tuning.CACHE_CELLS or lanes > count):
            lanes //= 2
        if shared.cost > apart or shared.roomy_rows < lanes:
            return None
        wanted = np.ones(len(graph.offsets), np.bool_) if expecting else None
        return Task(shared, wanted, self._is_traced, lanes)

    def _map(
        self,
        model: FactorGraph,
        seen: Observations,
        together: Callable[[AnyRunner, Packed, slice], T],
        apart: Callable[[slice], T],
    ) -> Iterator[T]:
        """Yield the answer for each chunk of rows, by whichever method suits the model."""
        task, arrangement = self._task, self._arrangement
        if task is None:
            ELIMINATION.pays(seen.count * len(model.sizes) * tuning.NUMPY_FACTOR_SECONDS)
            if self._is_summed and seen.count:
                return _in_chunks(apart, seen.count, self._by_holes.chunk)
            return _in_chunks(
                apart, seen.count, max(tuning.LOOPED_VARIABLES // len(model.sizes), 1)
            )
        runner_for = cache(task.tier(seen.count, arrangement.graph(model)))
        shared = cache(lambda logs: arrangement.shared(model, logs))

        def attempt(rows: slice, logs: int) -> T:
            count = rows.stop - rows.start
            packed = arrangement.pack(shared(logs), seen, rows, count, logs, (count, self._cells))
            return together(runner_for(logs), packed, rows)

        size = min(
            tuning.CHUNK_CELLS / (arrangement.row_cells + self._cells),
            tuning.CHUNK_WORK / (task.plan.cost + 1),
            max(ceil(seen.count / 8), 1024),
        )
        size = max(int(size) // task.lanes, 1) * task.lanes
        return _in_chunks(
            lambda rows: linear_or_logs(lambda logs: attempt(rows, logs)), seen.count, size
        )


def _in_chunks(answer: Callable[[slice], T], count: int, size: int) -> Iterator[T]:
    chunks = spans(count, size)
    for group in spans(len(chunks), 32):
        yield from spread(answer, chunks[group])
