"""Forward-backward and Viterbi for a chain whose states all fit in one vector.

`matrix` has a padded row for each lane. The other arguments are as in `many_states`.
"""

import math

from pgm.arrays import Array, Codes, Floats, Ints
from pgm.kernels.hmm.rows import fades, likelihood_at, log_densities, shift_at
from pgm.kernels.hmm.transition import LOW, LOW_LOG, TINY, tie_bar
from pgm.kernels.jit import inline, kernel, unsigned
from pgm.kernels.vectors import (
    Lanes,
    Vector,
    full,
    greater,
    greatest,
    if_above,
    lane,
    load,
    load_some,
    store,
    store_some,
    total,
)


@inline
def _join(maximise: bool, a: Vector, b: Vector) -> Vector:
    return greater(a, b) if maximise else a + b


@inline
def _from_pair(lanes: Lanes, maximise: bool, belief: Vector, matrix: Floats, i: int) -> Vector:
    """Return what states i and i + 1 pass on to each state."""
    first = load(lanes, matrix, i * len(lanes))
    second = load(lanes, matrix, (i + 1) * len(lanes))
    if maximise:
        return greater(lane(belief, i) + first, lane(belief, i + 1) + second)
    return lane(belief, i) * first + lane(belief, i + 1) * second


@inline
def _predict(lanes: Lanes, maximise: bool, belief: Vector, matrix: Floats) -> Vector:
    """Return `belief` times `matrix`, as a tree of sums that need not wait for each other."""
    found = _from_pair(lanes, maximise, belief, matrix, 0)
    if len(lanes) > 2:
        found = _join(maximise, found, _from_pair(lanes, maximise, belief, matrix, 2))
    if len(lanes) > 4:
        third = _from_pair(lanes, maximise, belief, matrix, 4)
        fourth = _from_pair(lanes, maximise, belief, matrix, 6)
        found = _join(maximise, found, _join(maximise, third, fourth))
    return found


def forward_backward(
    lanes: Lanes,
    backward: bool,
    fragile: bool,
    matrix: Floats,
    likelihoods: Floats,
    symbols: Codes,
    shifts: Floats,
    bounds: Ints,
    message: Floats,
    kept: Floats,
    totals: Floats,
) -> bool:
    """Run the forward or the `backward` recursion on plain numbers. Return False on underflow."""
    size = len(message)
    prior = load_some(lanes, message, 0, size, 0.0)
    for sequence in range(len(totals)):
        first = bounds[sequence]
        length = bounds[sequence + 1] - first
        prediction = belief = prior
        log_scale = 0.0
        for step in range(length):
            row = first + (length - 1 - step if backward else step)
            at = likelihood_at(symbols, row, size)
            likelihood = load_some(lanes, likelihoods, at, size, 0.0)
            log_scale += shift_at(shifts, row)
            if fragile and fades(prediction, likelihood):
                return False
            belief = prediction * likelihood
            top = greatest(belief)
            if top < LOW:
                if top < TINY:
                    return False
                belief = belief * (1 / top)
                log_scale += math.log(top)
            if len(kept):
                store_some(lanes, prediction if backward else belief, kept, row * size, size)
            prediction = _predict(lanes, False, belief, matrix)
        totals[sequence] = log_scale + math.log(total(belief))
        store_some(lanes, prediction * (1 / total(belief)), message, 0, size)
    return True


def viterbi(
    lanes: Lanes,
    curves: Floats,
    matrix: Floats,
    likelihoods: Floats,
    symbols: Codes,
    shifts: Floats,
    bounds: Ints,
    message: Floats,
    pointers: Array,
    totals: Floats,
) -> None:
    """Run Viterbi's recursion on logarithms. With normal `curves`, `likelihoods` are the readings.

    A row of `pointers` is set to the best source of each lane's state in the next row. After
    those comes one more place, for the best state of a row that ends a sequence.
    """
    size = len(message)
    width = len(lanes) + 1
    prior = load_some(lanes, message, 0, size, -math.inf)
    for sequence in range(len(totals)):
        end = bounds[sequence + 1]
        prediction = belief = prior
        log_scale = top = 0.0
        for row in range(bounds[sequence], end):
            if len(curves):
                logs = log_densities(lanes, likelihoods[unsigned(row)], curves, 0)
                shift = greatest(logs)
                logs = logs - (shift if shift > -math.inf else 0.0)
            else:
                at = likelihood_at(symbols, row, size)
                logs = load_some(lanes, likelihoods, at, size, -math.inf)
                shift = shift_at(shifts, row)
            belief = prediction + logs
            log_scale += shift
            top = greatest(belief)
            if top < LOW_LOG and top > -math.inf:
                belief = belief - top
                log_scale += top
                top = 0.0
            prediction = _predict(lanes, True, belief, matrix)
            bar = tie_bar(prediction)
            sources = full(lanes, len(lanes) - 1.0)
            for i in range(len(lanes) - 2, -1, -1):
                reach = lane(belief, i) + load(lanes, matrix, i * len(lanes))
                sources = if_above(bar, reach, sources, float(i))
            store(sources, pointers, row * width)
        best = 0
        for i in range(len(lanes) - 1, -1, -1):
            best = i if lane(belief, i) >= tie_bar(top) else best
        pointers[unsigned(end * width - 1)] = best
        totals[sequence] = log_scale + top
        store_some(lanes, prediction - (top if top > -math.inf else 0.0), message, 0, size)


@kernel(compile_seconds=0.2)
def backtrack(pointers: Array, bounds: Ints, path: Codes) -> None:
    """Set `path` by following the `pointers` of `viterbi` from the end of each sequence."""
    for sequence in range(len(bounds) - 1):
        last = bounds[sequence + 1] - 1
        state = path[last] = pointers[last, -1]
        for row in range(last - 1, bounds[sequence] - 1, -1):
            state = path[unsigned(row)] = pointers[unsigned(row), unsigned(state)]
