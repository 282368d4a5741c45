"""A program run over rows of evidence: one case, a table of cases, or the steps of a sequence."""

import math
from typing import NamedTuple

import numpy as np

from pgm.arrays import Codes, Flags, Floats, Ints
from pgm.kernels.elimination.contraction import IDLE, LOST, Workspace, execute, rescale, set_bounds
from pgm.kernels.elimination.program import CELLS, LANES, PICKS, RESULT, START, UNWANTED, Code
from pgm.kernels.elimination.tree import LEFT, RIGHT
from pgm.kernels.jit import kernel, subroutine, unsigned
from pgm.kernels.semiring import from_probability, over, plus, times, to_log, to_probability, zero

FORWARD, POSTERIORS, SMOOTHED = range(3)
"""What a sweep finds: the root alone; posteriors too; posteriors given those of the root."""
EVERY = -1
"""Stands for all the factors that a program was made to find posteriors for."""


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


@kernel(compile_seconds=1.5)
def load_tables(
    logs: int, code: Code, offsets: Ints, tables: Floats, arena: Floats, bounds: Floats
) -> float:
    """Copy the tables into `arena`. Return the log of what was divided out, or NaN if `LOST`."""
    tensors, picks = code.tensors, code.picks
    space = Workspace(arena, bounds, np.empty((len(bounds), 1)), np.zeros(1))
    inputs = len(code.factors)
    arena[tensors[inputs, START]] = from_probability(logs, 1.0)
    set_bounds(logs, bounds, inputs, 1.0, 1.0)
    for tensor in range(code.fed, inputs):
        table = offsets[code.factors[tensor]]
        start, first_pick = tensors[tensor, START], tensors[tensor, PICKS]
        least = most = 1.0
        for cell in range(tensors[tensor, CELLS]):
            entry = tables[unsigned(table + picks[unsigned(first_pick + cell)])]
            arena[unsigned(start + cell)] = from_probability(logs, entry)
            least = min(least, entry if entry > 0 else 1.0)
            most = max(most, entry)
        has_drifted = set_bounds(logs, bounds, tensor, least, most)
        if has_drifted and not rescale(logs, tensors, space, tensor):
            return math.nan
    return float(space.log_scale[0])


@kernel(compile_seconds=6.5)
def sweep_rows(
    logs: int,
    goal: int,
    only: int,
    code: Code,
    arena: Floats,
    bounds: Floats,
    log_scale: float,
    feeds: Feeds,
    rows: Ints,
    totals: Floats,
    mass: Floats,
    offsets: Ints,
    counts: Floats,
    history: Floats,
    stop: Flags,
) -> bool:
    """Do `Runner.sweep` in an arena that holds the tables, with a row in each lane. May be `LOST`.

    If there is room in `history`, the arena is copied there after each forward pass.
    """
    tensors, operations, picks, lanes = code.tensors, code.operations, code.picks, code.lanes
    values, bases, widths, keys = feeds
    space = Workspace(arena, bounds, np.empty((len(bounds), lanes)), np.zeros(lanes))
    counters = np.zeros(64, np.int64)
    forward = len(bounds) - len(code.factors) - 1
    if only != EVERY:
        for tensor, factor in enumerate(code.factors):
            bounds[tensor, IDLE] = factor != only
        bounds[len(code.factors), IDLE] = True
        for step in range(forward):
            a, b = operations[step, LEFT], operations[step, RIGHT]
            bounds[operations[step, RESULT], IDLE] = bounds[a, IDLE] * bounds[b, IDLE]
    for first in range(0, len(rows), lanes):
        block = rows[first : first + lanes]
        space.log_scale[:] = log_scale
        for tensor in range(code.fed):
            feed = code.factors[tensor]
            start, first_pick = tensors[tensor, START], tensors[tensor, PICKS]
            least = most = 1.0
            for lane in range(lanes):
                table = bases[feed] + keys[feed, block[min(lane, len(block) - 1)]] * widths[feed]
                for cell in range(tensors[tensor, CELLS]):
                    entry = values[unsigned(table + picks[unsigned(first_pick + cell)])]
                    arena[unsigned(start + cell * lanes + lane)] = entry
                    least = min(least, entry if entry > 0 else 1.0)
                    most = max(most, entry)
            has_drifted = set_bounds(logs, bounds, tensor, least, most)
            if has_drifted and not rescale(logs, tensors, space, tensor):
                return LOST
        if not execute(logs, code, space, 0, forward, counters, stop):
            return LOST
        _store_root(logs, goal, code, space, feeds, block, totals[first:], mass)
        if len(history):
            for cell in range(len(arena)):
                history[unsigned(first * len(arena) + cell)] = arena[cell]
        if goal != FORWARD:
            execute(logs, code, space, forward, len(operations), counters, stop)
            _collect(logs, goal, only, code, arena, feeds, block, mass, offsets, counts)
        if stop[0]:
            break
    return True


@subroutine
def _store_root(
    logs: int,
    goal: int,
    code: Code,
    space: Workspace,
    feeds: Feeds,
    rows: Ints,
    totals: Floats,
    mass: Floats,
) -> None:
    """Write each row's root and total, and start the root's gradient."""
    tensors, picks, arena, values = code.tensors, code.picks, space.arena, feeds.values
    root = len(space.bounds) - 1
    start, cells, lanes = tensors[root, START], tensors[root, CELLS], tensors[root, LANES]
    gradient = tensors[-1, START]
    if goal != FORWARD:
        for cell in range(cells * lanes):
            arena[unsigned(gradient + cell)] = zero(logs)
    for at in range(len(rows)):
        lane = min(at, lanes - 1)
        table = feeds.bases[-1] + feeds.keys[-1, rows[at]] * feeds.widths[-1]
        total = zero(logs)
        for cell in range(cells):
            total = plus(logs, total, arena[unsigned(start + cell * lanes + lane)])
        totals[at] = space.log_scale[at] + to_log(logs, total)
        for cell in range(cells):
            entry = arena[unsigned(start + cell * lanes + lane)]
            place = unsigned(table + picks[tensors[root, PICKS] + cell])
            share = values[place] = over(logs, entry, total)
            if goal == SMOOTHED:
                share = from_probability(logs, mass[place])
            if goal != FORWARD:
                own = unsigned(gradient + cell * lanes + lane)
                arena[own] = plus(logs, arena[own], over(logs, share, entry))


@subroutine
def _collect(
    logs: int,
    goal: int,
    only: int,
    code: Code,
    arena: Floats,
    feeds: Feeds,
    rows: Ints,
    mass: Floats,
    offsets: Ints,
    counts: Floats,
) -> None:
    """Add each wanted input times its gradient, which is its posterior, to its factor's place."""
    tensors, picks = code.tensors, code.picks
    _, bases, widths, keys = feeds
    for tensor, factor in enumerate(code.factors):
        start, lanes = tensors[tensor, START], tensors[tensor, LANES]
        gradient = tensors[len(tensors) // 2 + tensor, START]
        if gradient == UNWANTED or (only != EVERY and factor != only):
            continue
        is_fed = tensor < code.fed
        for lane in range(min(len(rows), lanes)):
            table = offsets[factor]
            if is_fed:
                table = bases[factor] + keys[factor, rows[lane]] * widths[factor]
            total = 0.0
            for cell in range(tensors[tensor, CELLS]):
                at = unsigned(gradient + cell * lanes + lane)
                entry = arena[unsigned(start + cell * lanes + lane)]
                arena[at] = to_probability(logs, times(logs, entry, arena[at]))
                total += arena[at]
            # Rounding must not leave an observed state with a probability other than 1.
            divisor = total if is_fed and goal == POSTERIORS and total > 0 else 1.0
            sums = mass if is_fed else counts
            for cell in range(tensors[tensor, CELLS]):
                place = unsigned(table + picks[unsigned(tensors[tensor, PICKS] + cell)])
                sums[place] += arena[unsigned(gradient + cell * lanes + lane)] / divisor
