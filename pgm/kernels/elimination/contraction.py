"""The one product of tensors, and a program's forward and backward passes over it.

The backward pass is reverse-mode differentiation: an entry times its gradient is the posterior
probability of that entry (Darwiche, 2003). It gives every marginal for two more products each.

Numbers stay linear while that is safe. Each tensor carries bounds on its least positive entry and
its greatest, and is rescaled when they drift. If its entries lie too far apart for any scale, the
pass reports `LOST` before anything underflows, and the caller runs it again in logarithms.
"""

import math
from typing import NamedTuple

from pgm.arrays import Flags, Floats, Ints
from pgm.kernels.elimination.buckets import LEFT, RESULT, RIGHT, STAGE
from pgm.kernels.elimination.plan import MAXIMISED
from pgm.kernels.elimination.program import (
    CELLS,
    FIRST_LOOP,
    GRADIENT,
    LANES,
    LAST_LOOP,
    START,
    UNWANTED,
    Program,
)
from pgm.kernels.jit import inline, subroutine, unsigned
from pgm.kernels.semiring import LOG, MAX, SUM, plus, times, zero

# A product of two entries cannot underflow, and a gradient, at most 1 / entry, cannot overflow.
LEAST, MOST = 1e-120, 1e20
LOST = False


class Workspace(NamedTuple):
    """The memory of one run."""

    arena: Floats
    bounds: Floats
    """For each tensor: a floor under its positive entries, a ceiling, and 1 if it was rescaled."""
    scales: Floats
    """What each lane of a rescaled tensor was multiplied by."""
    log_scale: Floats
    """For each lane, the logarithm of all that has been divided out."""
    counters: Ints
    stop: Flags


@inline
def _plane(
    ring: int, arena: Floats, loops: Ints, roles: tuple[int, int, int], at: tuple[int, int, int]
) -> None:
    """Run the two innermost loops, the last of them in a form that vectorises where it can."""
    (result, a, b), (i, j, k) = roles, at
    length, step_result, step_a, step_b = loops[0, 0], loops[0, result], loops[0, a], loops[0, b]
    for _ in range(loops[1, 0]):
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
        i, j, k = i + loops[1, result], j + loops[1, a], k + loops[1, b]


@subroutine
def _contract(
    ring: int,
    arena: Floats,
    loops: Ints,
    roles: tuple[int, int, int],
    at: tuple[int, int, int],
    cells: int,
    counters: Ints,
    stop: Flags,
) -> None:
    """Set the tensor at `at[0]` to the product of the other two, summed over what it lacks.

    `roles` says which column of `loops` holds the strides of each of the three.
    """
    (result, a, b), (i, j, k) = roles, at
    if loops[0, a] == 0:
        a, b, j, k = b, a, k, j
    for cell in range(cells):
        arena[unsigned(i + cell)] = zero(ring)
    while not stop[0]:
        if ring == SUM:
            _plane(SUM, arena, loops, (result, a, b), (i, j, k))
        elif ring == MAX:
            _plane(MAX, arena, loops, (result, a, b), (i, j, k))
        else:
            _plane(ring | LOG, arena, loops, (result, a, b), (i, j, k))
        level = 2
        while level < len(loops) and counters[level] == loops[level, 0] - 1:
            back, counters[level] = counters[level], 0
            i, j = i - back * loops[level, result], j - back * loops[level, a]
            k -= back * loops[level, b]
            level += 1
        if level == len(loops):
            return
        counters[level] += 1
        i, j, k = i + loops[level, result], j + loops[level, a], k + loops[level, b]


@subroutine
def rescale(program: Program, space: Workspace, tensor: int) -> bool:
    """Scale each lane of `tensor` to a greatest entry of 1. Return `LOST` if that is not enough."""
    start, cells = program.tensors[tensor, START], program.tensors[tensor, CELLS]
    lanes, arena, scales = program.tensors[tensor, LANES], space.arena, space.scales[tensor]
    least = 1.0
    for lane in range(lanes):
        top, bottom = 0.0, math.inf
        for cell in range(cells):
            entry = arena[unsigned(start + cell * lanes + lane)]
            top, bottom = max(top, entry), min(bottom, entry if entry > 0 else math.inf)
        if 0 < top < 1e-300:
            return LOST
        top = top if top > 0 else 1.0
        scales[lane], least = 1 / top, min(least, bottom / top)
        for cell in range(cells):
            arena[unsigned(start + cell * lanes + lane)] *= scales[lane]
        for each in range(lane, program.lanes, lanes):
            space.log_scale[each] += math.log(top)
    space.bounds[tensor, 0], space.bounds[tensor, 1], space.bounds[tensor, 2] = least, 1, 1
    return least >= LEAST


@inline
def bound(program: Program, space: Workspace, tensor: int, least: float, most: float) -> bool:
    """Record bounds on the positive entries of `tensor`, and rescale it if they have drifted."""
    space.bounds[tensor, 0], space.bounds[tensor, 1], space.bounds[tensor, 2] = least, most, 0
    return (least >= LEAST and most <= MOST) or rescale(program, space, tensor)


@inline
def forward(logs: int, program: Program, space: Workspace) -> bool:
    """Compute every tensor from the inputs. `logs` is `LOG` or 0. May return `LOST`."""
    tensors, bounds = program.tensors, space.bounds
    for step in range(len(program.operations)):
        operation = program.operations[step]
        result, a, b = operation[RESULT], operation[LEFT], operation[RIGHT]
        loops = program.loops[operation[FIRST_LOOP] : operation[LAST_LOOP]]
        ring = logs | (MAX if operation[STAGE] == MAXIMISED else SUM)
        at = tensors[result, START], tensors[a, START], tensors[b, START]
        cells = tensors[result, CELLS] * tensors[result, LANES]
        _contract(ring, space.arena, loops, (1, 2, 3), at, cells, space.counters, space.stop)
        if not logs:
            most = bounds[a, 1] * bounds[b, 1]
            for level in range(len(loops)):
                most *= loops[level, 0] if loops[level, 1] == 0 else 1
            if not bound(program, space, result, bounds[a, 0] * bounds[b, 0], most):
                return LOST
    return True


@inline
def backward(logs: int, program: Program, space: Workspace) -> None:
    """Compute the gradient of each wanted input from that of the root."""
    tensors, arena = program.tensors, space.arena
    for step in range(len(program.operations) - 1, -1, -1):
        operation = program.operations[step]
        result = operation[RESULT]
        gradient, lanes = tensors[result, GRADIENT], tensors[result, LANES]
        if gradient == UNWANTED:
            continue
        if not logs and space.bounds[result, 2]:
            # The gradient of a zero matters to nothing, and could grow without limit.
            for cell in range(0, tensors[result, CELLS] * lanes, lanes):
                for lane in range(lanes):
                    positive = arena[unsigned(tensors[result, START] + cell + lane)] > 0
                    arena[unsigned(gradient + cell + lane)] *= positive * space.scales[result, lane]
        loops = program.loops[operation[FIRST_LOOP] : operation[LAST_LOOP]]
        for side in range(2):
            own, other = operation[LEFT + side], operation[RIGHT - side]
            if tensors[own, GRADIENT] != UNWANTED:
                at = tensors[own, GRADIENT], gradient, tensors[other, START]
                cells, roles = tensors[own, CELLS] * tensors[own, LANES], (2 + side, 1, 3 - side)
                _contract(logs, arena, loops, roles, at, cells, space.counters, space.stop)
