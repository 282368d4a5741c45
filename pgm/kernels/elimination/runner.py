"""The compiled tier of variable elimination, as its callers see it."""

import math
from functools import partial

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.kernels.buffers import aligned
from pgm.kernels.elimination.contraction import BOUNDS, LOST
from pgm.kernels.elimination.flat_graph import FlatGraph
from pgm.kernels.elimination.program import START, Program
from pgm.kernels.elimination.sweep import EVERY, FORWARD, Feeds, load_tables, sweep_rows
from pgm.kernels.elimination.trace import Path, trace_rows
from pgm.kernels.elimination.tuning import CACHE_CELLS, SMALL_ARENA
from pgm.kernels.jit import Accelerator
from pgm.kernels.threads import interruptibly, spans
from pgm.kernels.underflow import UnderflowError

ELIMINATION = Accelerator("variable elimination", sweep_rows)
"""The kernels that plan, load and trace are their own first tiers, and each pays for itself."""

NOTHING: Floats = np.zeros(0)


class Runner:
    """A program with its tables loaded, in linear numbers or (if `logs`) their logarithms."""

    def __init__(self, program: Program, graph: FlatGraph, logs: int = 0) -> None:
        self.program = program
        self.logs = logs
        self.table_cells = len(graph.tables)
        self._offsets = graph.offsets
        code = program.code
        inputs = code.tensors[len(code.factors), START] + 1
        self._inputs = np.empty(int(program.cells) if program.cells < SMALL_ARENA else inputs)
        self._bounds = np.zeros((len(program.tree.cells), BOUNDS))
        self._work = program.work + 10 * len(self._bounds)
        load = load_tables(len(code.picks))
        self._log_scale = load(logs, code, graph.offsets, graph.tables, self._inputs, self._bounds)
        if math.isnan(self._log_scale):
            raise UnderflowError

    def sweep(
        self,
        feeds: Feeds,
        rows: Ints,
        goal: int = FORWARD,
        mass: Floats = NOTHING,
        counts: Floats = NOTHING,
        only: int = EVERY,
    ) -> Floats:
        """Run `rows` in turn, and return the logarithm of each one's total.

        Posteriors over wanted factors are added to `mass`, laid out like `feeds.values`, or to
        `counts`, laid out like the graph's tables. `SMOOTHED` reads the root's from `mass`.
        If `only` one factor is named, the backward pass goes to it alone.
        """
        return self._sweep(self._arena(), feeds, rows, goal, mass, counts, only, NOTHING)

    def trace(self, feeds: Feeds, rows: Ints, path: Path, ring: int, seed: int = 0) -> Floats:
        """Sweep `rows`, and fill in `path`: `MAX` picks the best states, and `SUM` draws them."""
        code, tree = self.program.code, self.program.tree
        assert code.lanes == 1
        arena = self._arena()
        size = max(min(CACHE_CELLS // len(arena), len(rows)), 1)
        history = np.empty(size * len(arena)) if size > 1 else NOTHING
        work = 20 * len(tree.cells) * path.states.shape[1] * size

        def block(some: Ints) -> Floats:
            totals = self._sweep(arena, feeds, some, FORWARD, NOTHING, NOTHING, EVERY, history)
            arenas = history[: len(some) * len(arena)] if size > 1 else arena
            arguments = self.logs | ring, tree, code.tensors, arenas, some, path, seed
            interruptibly(partial(trace_rows(work), *arguments), work)
            return totals

        if len(rows) <= size:
            return block(rows)
        return np.concatenate([block(rows[span]) for span in spans(len(rows), size)])

    def _arena(self) -> Floats:
        """Return a new arena that holds the tables."""
        if len(self._inputs) >= self.program.cells:
            return self._inputs.copy()
        arena = aligned(int(self.program.cells))
        arena[: len(self._inputs)] = self._inputs
        return arena

    def _sweep(
        self,
        arena: Floats,
        feeds: Feeds,
        rows: Ints,
        goal: int,
        mass: Floats,
        counts: Floats,
        only: int,
        history: Floats,
    ) -> Floats:
        code = self.program.code
        totals = np.empty(len(rows))
        work = self._work * math.ceil(len(rows) / code.lanes) * (1 if goal == FORWARD else 3)
        run = partial(
            sweep_rows(work), self.logs, goal, only, code, arena, self._bounds.copy(),
            self._log_scale, feeds, rows, totals, mass, self._offsets, counts, history,
        )  # fmt: skip
        if interruptibly(run, work) is LOST:
            raise UnderflowError
        return totals
