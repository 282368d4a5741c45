"""A program's derivative by each of its inputs, kept also where an input or the total is zero.

A posterior is an entry times its gradient, so a sweep may let the gradient of a zero go. Here every
gradient counts, and one that drifts out of range sends the work to logarithms.
"""

import math

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.kernels.elimination.contraction import (
    BOUNDS,
    RESCALED,
    Workspace,
    execute,
    rescale,
    set_bounds,
)
from pgm.kernels.elimination.program import CELLS, PICKS, RESULT, START, UNWANTED, Code
from pgm.kernels.jit import Accelerator, inline, kernel, unsigned
from pgm.kernels.semiring import from_probability, times, to_log

# Times an entry, or a sum of many, a gradient between these is still far from 0 and infinity.
_LEAST, _MOST = 1e-150, 1e150


@kernel(compile_seconds=5)
def differentiate(
    logs: int,
    code: Code,
    arena: Floats,
    evidence: Floats,
    tables: Floats,
    sources: Ints,
    places: Ints,
    gradients: Floats,
    stop: Flags,
) -> tuple[float, float]:
    """Fill in `gradients`. Return the log total and their log scale, or NaN if a number is lost.

    Factor f is read from `sources[f]` in `evidence` if it is fed, and else in `tables`. Its
    gradient starts at `places[f]`. With `logs`, `evidence` and `gradients` hold logarithms.
    """
    tensors, picks, operations = code.tensors, code.picks, code.operations
    count = len(tensors) // 2
    bounds = np.zeros((count, BOUNDS))
    scales = np.empty((count, 1))
    space = Workspace(arena, bounds, scales, np.zeros(1))
    counters = np.zeros(64, np.int64)
    inputs = len(code.factors)
    arena[tensors[inputs, START]] = from_probability(logs, 1.0)
    set_bounds(logs, bounds, inputs, 1.0, 1.0)
    for tensor in range(inputs):
        source, start = sources[code.factors[tensor]], tensors[tensor, START]
        least = 1.0
        for cell in range(tensors[tensor, CELLS]):
            at = unsigned(source + picks[unsigned(tensors[tensor, PICKS] + cell)])
            entry = evidence[at] if tensor < code.fed else from_probability(logs, tables[at])
            arena[unsigned(start + cell)] = entry
            least = min(least, entry if entry > 0 else 1.0)
        has_drifted = set_bounds(logs, bounds, tensor, least, 1.0)
        if has_drifted and not rescale(logs, tensors, space, tensor):
            return math.nan, math.nan
    forward = count - inputs - 1
    if not execute(logs, code, space, 0, forward, counters, stop):
        return math.nan, math.nan

    arena[tensors[-1, START]] = from_probability(logs, 1.0)
    is_safe = _unscale(logs, tensors, arena, bounds, scales, count - 1)
    for step in range(forward, len(operations)):
        execute(logs, code, space, step, step + 1, counters, stop)
        is_safe &= _unscale(logs, tensors, arena, bounds, scales, operations[step, RESULT] - count)
    if not is_safe:
        return math.nan, math.nan

    for tensor in range(inputs):
        start = tensors[count + tensor, START]
        if start != UNWANTED:
            place = places[code.factors[tensor]]
            for cell in range(tensors[tensor, CELLS]):
                at = unsigned(place + picks[unsigned(tensors[tensor, PICKS] + cell)])
                gradients[at] = arena[unsigned(start + cell)]
    log_scale = float(space.log_scale[0])
    return log_scale + to_log(logs, arena[tensors[count - 1, START]]), log_scale


@inline
def _unscale(
    logs: int, tensors: Ints, arena: Floats, bounds: Floats, scales: Floats, tensor: int
) -> bool:
    """Undo any rescaling of `tensor` in its gradient, and return whether that is in range."""
    start = tensors[len(bounds) + tensor, START]
    scale = scales[tensor, 0] if bounds[tensor, RESCALED] else from_probability(logs, 1.0)
    bounds[tensor, RESCALED] = False
    strays = 0
    for cell in range(start, start + tensors[tensor, CELLS]):
        gradient = times(logs, arena[unsigned(cell)], scale)
        arena[unsigned(cell)] = gradient
        strays += (gradient != 0) & ((gradient < _LEAST) | (gradient > _MOST))
    return logs != 0 or strays == 0


GRADIENTS = Accelerator("derivatives", differentiate)
