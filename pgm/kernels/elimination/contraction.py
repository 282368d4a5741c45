"""The one product of tensors, run for each operation of a program.

Numbers stay linear while that is safe. Each tensor carries bounds on its least positive entry and
its greatest, and is rescaled when they drift. If its entries lie too far apart for any scale, the
run reports `LOST` before anything underflows, and the caller starts again in logarithms.
"""

import math
from typing import NamedTuple

from pgm.arrays import Flags, Floats, Ints
from pgm.kernels.elimination.flat_graph import MAXIMISED
from pgm.kernels.elimination.program import (
    CELLS,
    FIRST_LOOP,
    LANES,
    LAST_LOOP,
    RESULT,
    START,
    TERMS,
    Code,
)
from pgm.kernels.elimination.tree import LEFT, RIGHT, STAGE
from pgm.kernels.jit import inline, subroutine, unsigned
from pgm.kernels.semiring import LOG, MAX, SUM, plus, times, zero
from pgm.kernels.underflow import FAINT

LOST = False
FLOOR, CEILING, RESCALED, IDLE, BOUNDS = range(5)
"""The columns of `Workspace.bounds`, and their number."""

# A product of two entries cannot underflow, and a gradient, at most 1 / entry, cannot overflow.
_LEAST, _MOST = 1e-120, 1e20


class Workspace(NamedTuple):
    """The memory of one run."""

    arena: Floats
    bounds: Floats
    """For each tensor: a floor under its positive entries, a ceiling, 1 if it was rescaled, and 1
    if this run has no use for its gradient."""
    scales: Floats
    """What each lane of a rescaled tensor was multiplied by."""
    log_scale: Floats
    """For each lane, the logarithm of all that has been divided out."""


@subroutine
def execute(
    logs: int, code: Code, space: Workspace, first: int, last: int, counters: Ints, stop: Flags
) -> bool:
    """Run the operations from `first` up to `last`. `logs` is `LOG` or 0. May return `LOST`."""
    tensors, operations, loops = code.tensors, code.operations, code.loops
    arena, bounds, scales = space.arena, space.bounds, space.scales
    count = len(bounds)
    for step in range(first, last):
        result, a, b = operations[step, RESULT], operations[step, LEFT], operations[step, RIGHT]
        if result >= count and bounds[result - count, IDLE]:
            continue
        i, j, k = tensors[result, START], tensors[a, START], tensors[b, START]
        if a >= count and bounds[a - count, RESCALED]:
            bounds[a - count, RESCALED] = False
            lanes = tensors[a, LANES]
            for cell in range(0, tensors[a, CELLS] * lanes, lanes):
                for lane in range(lanes):
                    gradient = times(logs, arena[j + cell + lane], scales[a - count, lane])
                    # The gradient of a zero could overflow, and adds to no posterior.
                    is_kept = logs or arena[tensors[a - count, START] + cell + lane] > 0
                    arena[j + cell + lane] = gradient if is_kept else 0.0
        for cell in range(tensors[result, CELLS] * tensors[result, LANES]):
            arena[unsigned(i + cell)] = zero(logs)

        # The columns of `loops` that hold the operands' strides. Only the second may stand still.
        loop = operations[step, FIRST_LOOP]
        x, y = 2, 3
        if loops[loop, x] == 0:
            x, y, j, k = y, x, k, j
        inner = loops[loop, 0], loops[loop, 1], loops[loop, x], loops[loop, y]
        outer = loops[loop + 1, 0], loops[loop + 1, 1], loops[loop + 1, x], loops[loop + 1, y]
        ring = MAX if operations[step, STAGE] == MAXIMISED else SUM
        depth = operations[step, LAST_LOOP] - loop
        level = 0
        while level < depth and not stop[0]:
            if logs:
                _plane(ring | LOG, arena, inner, outer, i, j, k)
            elif ring == MAX:
                _plane(MAX, arena, inner, outer, i, j, k)
            else:
                _plane(SUM, arena, inner, outer, i, j, k)
            level = 2
            while level < depth:
                is_done = counters[level] == loops[loop + level, 0] - 1
                move = -counters[level] if is_done else 1
                counters[level] += move
                i += move * loops[loop + level, 1]
                j += move * loops[loop + level, x]
                k += move * loops[loop + level, y]
                if not is_done:
                    break
                level += 1

        if result < count:
            least = bounds[a, FLOOR] * bounds[b, FLOOR]
            most = bounds[a, CEILING] * bounds[b, CEILING] * operations[step, TERMS]
            has_drifted = set_bounds(logs, bounds, result, least, most)
            if has_drifted and not rescale(logs, tensors, space, result):
                return LOST
    return True


@inline
def _plane(
    ring: int, arena: Floats, inner: tuple[int, ...], outer: tuple[int, ...], i: int, j: int, k: int
) -> None:
    """Run the two innermost loops, the last of them in a form that vectorises where it can."""
    length, step_result, step_a, step_b = inner
    for _ in range(outer[0]):
        if step_result == 0:
            total = arena[unsigned(i)]
            if step_a == 1 and step_b == 1:
                for n in range(length):
                    term = times(ring, arena[unsigned(j + n)], arena[unsigned(k + n)])
                    total = plus(ring, total, term)
            else:
                for n in range(length):
                    x, y = arena[unsigned(j + n * step_a)], arena[unsigned(k + n * step_b)]
                    total = plus(ring, total, times(ring, x, y))
            arena[unsigned(i)] = total
        elif step_result == 1 and step_a == 1 and step_b == 1:
            for n in range(length):
                term = times(ring, arena[unsigned(j + n)], arena[unsigned(k + n)])
                arena[unsigned(i + n)] = plus(ring, arena[unsigned(i + n)], term)
        elif step_b == 0 and arena[unsigned(k)] == zero(ring):
            pass
        elif step_result == 1 and step_a == 1 and step_b == 0:
            y = arena[unsigned(k)]
            for n in range(length):
                term = times(ring, arena[unsigned(j + n)], y)
                arena[unsigned(i + n)] = plus(ring, arena[unsigned(i + n)], term)
        else:
            for n in range(length):
                x, y = arena[unsigned(j + n * step_a)], arena[unsigned(k + n * step_b)]
                cell = unsigned(i + n * step_result)
                arena[cell] = plus(ring, arena[cell], times(ring, x, y))
        i += outer[1]
        j += outer[2]
        k += outer[3]


@inline
def set_bounds(logs: int, bounds: Floats, tensor: int, least: float, most: float) -> bool:
    """Record bounds on the positive entries of `tensor`, and return whether to rescale it.

    Logarithms are always rescaled, since large ones would swallow the digits of small ones.
    """
    bounds[tensor, FLOOR] = least
    bounds[tensor, CEILING] = most
    bounds[tensor, RESCALED] = False
    return logs != 0 or least < _LEAST or most > _MOST


@subroutine
def rescale(logs: int, tensors: Ints, space: Workspace, tensor: int) -> bool:
    """Scale each lane of `tensor` to a greatest entry of 1. Return `LOST` if that is not enough."""
    arena, bounds, log_scale = space.arena, space.bounds, space.log_scale
    lanes = tensors[tensor, LANES]
    start = tensors[tensor, START]
    end = start + tensors[tensor, CELLS] * lanes
    least = 1.0
    for lane in range(lanes):
        top = zero(logs)
        bottom = math.inf
        for cell in range(start + lane, end, lanes):
            entry = arena[unsigned(cell)]
            top = max(top, entry)
            bottom = min(bottom, entry if entry > 0 else math.inf)
        if top == zero(logs):
            top = 0.0 if logs else 1.0
        if not logs:
            least = min(least, bottom / top if bottom > FAINT else 0.0)
        scale = space.scales[tensor, lane] = -top if logs else 1 / top
        for cell in range(start + lane, end, lanes):
            arena[unsigned(cell)] = times(logs, arena[unsigned(cell)], scale)
        for each in range(lane, len(log_scale), lanes):
            log_scale[each] += top if logs else math.log(top)
    bounds[tensor, FLOOR] = least
    bounds[tensor, CEILING] = 1
    bounds[tensor, RESCALED] = True
    return least >= _LEAST
