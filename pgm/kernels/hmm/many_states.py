"""Forward-backward and Viterbi for a chain of any size, dense or sparse, in any semiring.

The backward recursion is the forward one on the transposed matrix, run from the end, and
Viterbi's is the forward one under `MAX`. Beliefs are held in rows padded to whole vectors.
"""

import math

import numpy as np

from pgm.arrays import Codes, Floats, Ints
from pgm.kernels.hmm.products import multiply, multiply_abreast
from pgm.kernels.hmm.rows import fades, likelihood_at, shift_at
from pgm.kernels.hmm.transition import LOW, LOW_LOG, TINY, Arrivals, tie_bar
from pgm.kernels.hmm.tuning import ABREAST, FEW_STATES
from pgm.kernels.jit import inline, kernel, unsigned
from pgm.kernels.semiring import LOG, MAX, SUM, choose, fast_exp, plus, times, to_log, zero
from pgm.kernels.vectors import full, greater, greatest, load, load_some, store, store_some

STEP = FEW_STATES
LANES = (0,) * STEP


def forward_backward(
    ring: int,
    backward: bool,
    fragile: bool,
    strips: Floats,
    arrivals: Arrivals,
    likelihoods: Floats,
    symbols: Codes,
    shifts: Floats,
    bounds: Ints,
    message: Floats,
    kept: Floats,
    totals: Floats,
) -> bool:
    """Run the recursion over each sequence between `bounds`. Return False on underflow.

    Each starts from `message`, which is then set to what follows a lone sequence. `totals` are set
    to the log-likelihoods, and `kept`, unless empty, to each row's message, up to a factor.
    `strips` is empty if the matrix is sparse, and `arrivals` may be if it is not and `ring` is not
    `LOG`.
    """
    size = len(message)
    width = size + -size % STEP
    abreast = ABREAST if len(strips) and ring != LOG else 1
    beliefs = np.zeros(abreast * width)
    predictions = np.zeros(abreast * width)
    logs = np.zeros(size)
    starts, sources, _, weights, log_weights = arrivals
    whole = zero(ring)
    for leader in range(0, len(totals), abreast):
        slots = min(abreast, len(totals) - leader)
        shortest = bounds[-1]
        longest = 0
        for slot in range(slots):
            length = bounds[leader + slot + 1] - bounds[leader + slot]
            shortest = min(shortest, length)
            longest = max(longest, length)
            for j in range(size):
                predictions[unsigned(slot * width + j)] = message[j]
        for step in range(longest):
            together = slots == ABREAST and step + 1 < shortest
            for slot in range(slots):
                sequence = unsigned(leader + slot)
                first = bounds[sequence]
                end = bounds[unsigned(leader + slot + 1)]
                if step >= end - first:
                    continue
                row = end - 1 - step if backward else first + step
                at = slot * width

                # Update.
                cell = likelihood_at(symbols, row, size)
                totals[sequence] += shift_at(shifts, row)
                tops = full(LANES, zero(ring))
                for j in range(0, size, STEP):
                    prediction = load(LANES, predictions, at + j)
                    if j + STEP <= size:
                        likelihood = load(LANES, likelihoods, cell + j)
                    else:
                        likelihood = load_some(LANES, likelihoods, cell + j, size - j, zero(ring))
                    if fragile and fades(prediction, likelihood):
                        return False
                    belief = times(ring, prediction, likelihood)
                    tops = greater(belief, tops)
                    store(belief, beliefs, at + j)
                    if len(kept):
                        own = prediction if backward else belief
                        store_some(LANES, own, kept, row * size + j, size - j)
                top = greatest(tops)
                if ring == SUM and top < TINY:
                    return False
                if zero(ring) < top < (LOW if ring == SUM else LOW_LOG):
                    totals[sequence] += to_log(ring, top)
                    inverse = 1 / top if ring == SUM else -top
                    for j in range(at, at + size, STEP):
                        store(times(ring, load(LANES, beliefs, j), inverse), beliefs, j)

                # Predict. In logarithms too, the plain product is exact for all but faint states.
                is_last = step + 1 == end - first
                if together or (is_last and len(totals) > 1):
                    continue
                if ring == LOG:
                    for j in range(size):
                        logs[j] = beliefs[j]
                        beliefs[j] = fast_exp(logs[j])
                if not len(strips):
                    for j in range(size):
                        if ring & MAX:
                            found = _gather(LOG | MAX, starts, sources, log_weights, beliefs, j)
                        else:
                            found = _gather(SUM, starts, sources, weights, beliefs, j)
                        predictions[j] = found
                elif ring & MAX:
                    multiply(LANES, True, strips, width, beliefs, at, predictions)
                else:
                    multiply(LANES, False, strips, width, beliefs, at, predictions)
                if ring == LOG:
                    for j in range(size):
                        beliefs[j] = logs[j]
                        if predictions[j] > TINY:
                            predictions[j] = math.log(predictions[j])
                        else:
                            predictions[j] = _gather(LOG, starts, sources, log_weights, logs, j)
            if together and ring == SUM:
                multiply_abreast(LANES, False, strips, width, beliefs, 0, predictions)
            elif together:
                multiply_abreast(LANES, True, strips, width, beliefs, 0, predictions)
        for slot in range(slots):
            whole = zero(ring)
            for j in range(size):
                whole = plus(ring, whole, beliefs[unsigned(slot * width + j)])
            totals[leader + slot] += to_log(ring, whole)
    if whole > zero(ring):
        for j in range(size):
            message[j] = times(ring, predictions[j], 1 / whole if ring == SUM else -whole)
    return True


@inline
def _gather(
    ring: int, starts: Ints, sources: Codes, weights: Floats, belief: Floats, state: int
) -> float:
    """Return what `belief` passes on to one `state`, through the list of moves."""
    found = zero(ring)
    move = starts[unsigned(state)]
    while move < starts[unsigned(state + 1)]:
        source = unsigned(sources[unsigned(move)])
        found = plus(ring, found, times(ring, belief[source], weights[unsigned(move)]))
        move += 1
    return found


@kernel(compile_seconds=1.0)
def backtrack(
    ring: int, arrivals: Arrivals, beliefs: Floats, bounds: Ints, uniforms: Floats, path: Codes
) -> None:
    """Set `path` from the end: under `MAX` to the best states, and else to a draw by `uniforms`."""
    terms = np.empty(beliefs.shape[1])
    starts, sources, _, weights, log_weights = arrivals
    for sequence in range(len(bounds) - 1):
        last = bounds[sequence + 1] - 1
        for row in range(last, bounds[sequence] - 1, -1):
            first = 0 if row == last else starts[path[row + 1]]
            count = len(terms) if row == last else starts[path[row + 1] + 1] - first
            best = -math.inf
            for at in range(count):
                move = unsigned(first + at)
                if row == last:
                    term = beliefs[row, at]
                elif ring & LOG:
                    term = beliefs[unsigned(row), unsigned(sources[move])] + log_weights[move]
                else:
                    term = beliefs[unsigned(row), unsigned(sources[move])] * weights[move]
                terms[at] = term
                best = term if term > best else best
            chosen = 0
            if ring & MAX:
                while terms[unsigned(chosen)] < tie_bar(best):
                    chosen += 1
            else:
                chosen = choose(ring, terms[:count], uniforms[row])
            path[row] = chosen if row == last else sources[first + chosen]
