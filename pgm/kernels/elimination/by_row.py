"""Posteriors for a table of evidence on a wide model, with a new plan for each row.

Most rows leave little to eliminate, and one kernel plans and runs all of those. The rest, and any
that would underflow, go to the `Solver`, which searches harder for an ordering.
"""

import math
from collections.abc import Sequence

import numpy as np

from pgm.arrays import Codes, Flags, Floats, Ints
from pgm.factors.observations import Observations, Rows
from pgm.kernels.elimination.case import Case, Solver
from pgm.kernels.elimination.factor_graph import FactorGraph, Scopes, restricted
from pgm.kernels.elimination.model import rough_ordering
from pgm.kernels.elimination.ordering import FULL, KEPT, greedy_order
from pgm.kernels.elimination.plan import write_program
from pgm.kernels.elimination.relevance import drop_detached, relevant
from pgm.kernels.elimination.sweep import FORWARD, Feeds, load_tables, sweep_rows
from pgm.kernels.jit import kernel, within_kernels
from pgm.kernels.underflow import FAINT, exponentiate
from pgm.memory import memory_limit

_LIGHT = 1e6
_CELLS_PER_FACTOR = 300
"""Planning for a factor takes as long as visiting this many cells."""

_relevant, _drop_detached = within_kernels(relevant), within_kernels(drop_detached)
_restricted, _greedy_order = within_kernels(restricted), within_kernels(greedy_order)
_write_program, _load_tables = within_kernels(write_program), within_kernels(load_tables)
_exponentiate, _sweep_rows = within_kernels(exponentiate), within_kernels(sweep_rows)


def weights_of(solver: Solver, seen: Observations, rows: Rows) -> Floats:
    """Return the weights of a `Case` for each of `rows`."""
    count = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
    weights, slots = np.zeros((count, solver.slots[-1])), solver.slots
    for variable, likelihood in seen.likelihoods.items():
        weights[:, slots[variable] : slots[variable + 1]] = likelihood(rows)
    if seen.codes:
        variables, codes = (
            np.fromiter(seen.codes, np.int64),
            [each[rows] for each in seen.codes.values()],
        )
        _rule_out(weights.size)(variables, np.array(codes), slots, weights)
    return weights


@kernel
def _rule_out(variables: Ints, codes: Codes, slots: Ints, weights: Floats) -> None:
    for row in range(len(weights)):
        for at in range(len(variables)):
            first = slots[variables[at]]
            for state in range(slots[variables[at] + 1] - first if codes[at, row] >= 0 else 0):
                weights[row, first + state] += 0.0 if state == codes[at, row] else -math.inf


def row_cost(solver: Solver, seen: Observations, kept: Sequence[int], everything: bool) -> float:
    """Return about how many cells planning and running one row visits, from a few of the rows."""
    costs = []
    for weights in weights_of(solver, seen, np.linspace(0, seen.count - 1, 5).astype(np.int64)):
        scopes, stages = solver.question(Case(weights), kept, prune=bool(kept) and not everything)
        ordering = rough_ordering(solver.graph, scopes, stages)[1]
        costs.append(ordering.cost + _CELLS_PER_FACTOR * len(scopes.factors) + 10 * len(weights))
    return sum(costs) / len(costs)


def posteriors_by_row(
    solver: Solver, weights: Floats, kept: Sequence[int]
) -> tuple[Floats, Floats]:
    """Return each row's log total and its flat posterior over `kept`.

    Where there are `kept` variables, a total tells only whether the row is possible.
    """
    cells = math.prod(solver.model.sizes[variable] for variable in kept)
    totals, joints = np.full(len(weights), math.nan), np.zeros((len(weights), cells))
    _light_rows(100 * len(weights) * len(solver.graph.members))(
        solver.graph, solver.model.directed, solver.slots, solver.positive, weights,
        np.array(kept, np.int64), min(_LIGHT, memory_limit() / 100), totals, joints,
    )  # fmt: skip
    for row in np.flatnonzero(np.isnan(totals)):
        totals[row], joints[row] = solver.eliminate(Case(weights[row]), kept)
    return totals, joints


@kernel
def _light_rows(
    graph: FactorGraph,
    directed: bool,
    slots: Ints,
    positive: Flags,
    weights: Floats,
    kept: Ints,
    ceiling: float,
    totals: Floats,
    joints: Floats,
) -> None:
    """Fill in the rows that cost under `ceiling` and do not underflow."""
    count, size, none, nothing = len(graph.sizes), weights.shape[1], kept[:0], totals[:0]
    stages, shifts, total = np.zeros(count, np.int64), np.empty(count), np.empty(1)
    for variable in kept:
        stages[variable] = KEPT
    unwanted, one_row = np.zeros(len(graph.offsets), np.bool_), np.zeros(1, np.int64)
    feeds = Feeds(
        np.empty(size + joints.shape[1]), slots, slots, np.zeros((count + 1, 1), np.int32)
    )
    for row in range(len(weights)):
        active, live = _relevant(graph, directed, slots, weights[row], kept, none)
        if len(kept):
            _drop_detached(graph, positive, kept, active, live)
        sizes, starts, members, factors, cells = _restricted(graph, active, live)
        scopes = Scopes(sizes, starts, members, factors, cells, live)
        order, cost, _, width, _ = _greedy_order(scopes, stages, 0, ceiling, 16 * len(members) + 64)
        if cost == FULL or cost >= ceiling:
            continue
        program, _, _, cells, _ = _write_program(
            graph, scopes, stages, order, width, kept, unwanted, False, 1
        )
        arena, bounds = np.empty(int(cells)), np.ones((len(program.tensors), 3))
        log_scale = _load_tables(0, program, graph, arena, bounds)
        _exponentiate(weights[row], slots, FAINT, feeds.values, shifts)
        feeds.values[size:] = 0
        if not math.isnan(log_scale) and _sweep_rows(
            0, FORWARD, program, arena, bounds, log_scale, feeds, one_row, total, nothing,
            graph.offsets, nothing, unwanted,
        ):  # fmt: skip
            totals[row] = total[0] + shifts.sum()
            for cell in range(joints.shape[1]):
                joints[row, cell] = feeds.values[size + cell]
