"""A plan run over rows of evidence: one case, a table of cases, or the steps of a sequence."""

import math
from typing import NamedTuple

import numpy as np

from pgm.arrays import Codes, Flags, Floats, Ints
from pgm.kernels.elimination.contraction import LOST, Workspace, backward, bound, forward
from pgm.kernels.elimination.factor_graph import FactorGraph
from pgm.kernels.elimination.plan import Plan
from pgm.kernels.elimination.program import CELLS, GRADIENT, LANES, PICKS, START, UNWANTED, Program
from pgm.kernels.jit import inline, kernel, subroutine, unsigned
from pgm.kernels.semiring import (
    from_probability,
    over,
    plus,
    times,
    to_log,
    to_probability,
    zero,
)
from pgm.kernels.threads import interruptibly
from pgm.kernels.underflow import UnderflowError

FORWARD, POSTERIORS, SMOOTHED = range(3)
"""What a sweep finds: the root alone; posteriors too; posteriors given those of the root."""

NOTHING: Floats = np.zeros(0)
_SMALL_ARENA = 4096


class Feeds(NamedTuple):
    """The values of the fed factors, for each row, and the place for each row's root.

    In row r, the table of fed factor f starts at `values[bases[f] + keys[f, r] * widths[f]]`.
    The last f is the root, which is written there normalised. Rows may share tables, and a row's
    root may be a later row's factor.
    """

    values: Floats
    bases: Ints
    widths: Ints
    keys: Codes


class Runner:
    """A plan with its tables loaded, in linear numbers or (if `logs`) their logarithms."""

    def __init__(self, plan: Plan, graph: FactorGraph, logs: int = 0) -> None:
        self.plan, self.logs, self._offsets = plan, logs, graph.offsets
        program, self.table_cells = plan.program, len(graph.tables)
        self._inputs = np.empty(
            int(plan.cells)
            if plan.cells < _SMALL_ARENA
            else program.tensors[len(program.factors), START] + 1
        )
        self._block_work = plan.work + 10 * len(program.tensors)
        self._bounds = np.ones((len(program.tensors), 3))
        self.log_scale = load_tables(len(program.picks))(
            logs, program, graph, self._inputs, self._bounds
        )
        if math.isnan(self.log_scale):
            raise UnderflowError

    def arena(self) -> tuple[Floats, Floats]:
        """Return a new arena that holds the tables, and the bounds on its tensors."""
        if len(self._inputs) >= self.plan.cells:
            return self._inputs.copy(), self._bounds.copy()
        arena = np.empty(int(self.plan.cells) + 4)
        arena = arena[-arena.ctypes.data // 8 % 4 :]
        arena[: len(self._inputs)] = self._inputs
        return arena, self._bounds.copy()

    def sweep(
        self,
        feeds: Feeds,
        rows: Ints,
        goal: int = FORWARD,
        mass: Floats = NOTHING,
        counts: Floats = NOTHING,
    ) -> Floats:
        """Run `rows` in turn, and return the logarithm of each one's total.

        Posteriors over wanted factors are added to `mass`, laid out like `feeds.values`, or to
        `counts`, laid out like the graph's tables. `SMOOTHED` reads the root's from `mass`.
        """
        program, totals = self.plan.program, np.empty(len(rows))
        work = self._block_work * -(-len(rows) // program.lanes) * (3 if goal else 1)

        def run(stop: Flags) -> bool:
            return sweep_rows(work)(
                self.logs, goal, program, *self.arena(), self.log_scale, feeds, rows, totals,
                mass, self._offsets, counts, stop,
            )  # fmt: skip

        if interruptibly(run, work) is LOST:
            raise UnderflowError
        return totals


@kernel
def load_tables(
    logs: int, program: Program, graph: FactorGraph, arena: Floats, bounds: Floats
) -> float:
    """Copy the tables into `arena`. Return the log of what was divided out, or NaN if `LOST`."""
    space = Workspace(
        arena, bounds, np.empty((len(bounds), 1)), np.zeros(program.lanes), program.picks,
        np.zeros(1, np.bool_),
    )  # fmt: skip
    inputs = len(program.factors)
    arena[program.tensors[inputs, START]] = from_probability(logs, 1.0)
    for tensor in range(program.fed, inputs):
        table = graph.tables[graph.offsets[program.factors[tensor]] :]
        picks = program.picks[program.tensors[tensor, PICKS] :]
        start, least, most = program.tensors[tensor, START], 1.0, 1.0
        for cell in range(program.tensors[tensor, CELLS]):
            entry = table[unsigned(picks[cell])]
            least, most = min(least, entry if entry > 0 else 1.0), max(most, entry)
            arena[unsigned(start + cell)] = from_probability(logs, entry)
        if not logs and not bound(program, space, tensor, least, most):
            return math.nan
    return float(space.log_scale[0])


@inline
def _table_of(feeds: Feeds, feed: int, row: int) -> int:
    return int(feeds.bases[feed] + feeds.keys[feed, row] * feeds.widths[feed])


@subroutine
def evaluate(logs: int, program: Program, space: Workspace, feeds: Feeds, rows: Ints) -> bool:
    """Load a row into each lane, repeating the last if need be, and run forward. May be `LOST`."""
    lanes, arena = program.lanes, space.arena
    for tensor in range(program.fed):
        start, cells = program.tensors[tensor, START], program.tensors[tensor, CELLS]
        picks, least, most = program.picks[program.tensors[tensor, PICKS] :], 1.0, 1.0
        for lane in range(lanes):
            table = _table_of(feeds, program.factors[tensor], rows[min(lane, len(rows) - 1)])
            for cell in range(cells):
                entry = feeds.values[unsigned(table + picks[cell])]
                arena[unsigned(start + cell * lanes + lane)] = entry
                least, most = min(least, entry if entry > 0 else 1.0), max(most, entry)
        if not logs and not bound(program, space, tensor, least, most):
            return LOST
    return forward(logs, program, space)


@kernel
def sweep_rows(
    logs: int,
    goal: int,
    program: Program,
    arena: Floats,
    bounds: Floats,
    log_scale: float,
    feeds: Feeds,
    rows: Ints,
    totals: Floats,
    mass: Floats,
    offsets: Ints,
    counts: Floats,
    stop: Flags,
) -> bool:
    """Do `Runner.sweep` in an arena that holds the tables. May return `LOST`."""
    lanes = program.lanes
    scales, counters = np.empty((len(bounds), lanes)), np.zeros(64, np.int64)
    space = Workspace(arena, bounds, scales, np.empty(lanes), counters, stop)
    for first in range(0, len(rows), lanes):
        block = rows[first : first + lanes]
        for lane in range(lanes):
            space.log_scale[lane] = log_scale
        if not evaluate(logs, program, space, feeds, block):
            return LOST
        _store_root(logs, goal, program, space, feeds, block, totals[first:], mass)
        if goal != FORWARD:
            backward(logs, program, space)
            _collect(logs, program, arena, feeds, block, mass, offsets, counts)
        if stop[0]:
            break
    return True


@inline
def _store_root(
    logs: int,
    goal: int,
    program: Program,
    space: Workspace,
    feeds: Feeds,
    rows: Ints,
    totals: Floats,
    mass: Floats,
) -> None:
    """Write each row's root and total, and start the root's gradient."""
    root, arena = program.tensors[-1], space.arena
    picks, lanes = program.picks[root[PICKS] :], root[LANES]
    for cell in range(root[CELLS] * lanes if goal != FORWARD else 0):
        arena[root[GRADIENT] + cell] = zero(logs)
    for at in range(len(rows)):
        lane, table, total = min(at, lanes - 1), _table_of(feeds, -1, rows[at]), zero(logs)
        for cell in range(root[CELLS]):
            total = plus(logs, total, arena[unsigned(root[START] + cell * lanes + lane)])
        totals[at] = space.log_scale[at] + to_log(logs, total)
        for cell in range(root[CELLS]):
            entry, place = arena[root[START] + cell * lanes + lane], table + picks[cell]
            share = feeds.values[place] = over(logs, entry, total)
            if goal != FORWARD:
                share = from_probability(logs, mass[place]) if goal == SMOOTHED else share
                gradient = root[GRADIENT] + cell * lanes + lane
                arena[gradient] = plus(logs, arena[gradient], over(logs, share, entry))


@inline
def _collect(
    logs: int,
    program: Program,
    arena: Floats,
    feeds: Feeds,
    rows: Ints,
    mass: Floats,
    offsets: Ints,
    counts: Floats,
) -> None:
    """Add each wanted input times its gradient, which is its posterior, to its factor's place."""
    for tensor in range(len(program.factors)):
        row, factor, fed = program.tensors[tensor], program.factors[tensor], tensor < program.fed
        if row[GRADIENT] == UNWANTED:
            continue
        picks, sums = program.picks[row[PICKS] :], mass if fed else counts
        for lane in range(len(rows) if fed else 1):
            table = _table_of(feeds, factor, rows[lane]) if fed else offsets[factor]
            for cell in range(row[CELLS]):
                at = cell * row[LANES] + lane
                entry, gradient = (
                    arena[unsigned(row[START] + at)],
                    arena[unsigned(row[GRADIENT] + at)],
                )
                sums[unsigned(table + picks[cell])] += to_probability(
                    logs, times(logs, entry, gradient)
                )
