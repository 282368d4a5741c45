"""Paths through a plain chain, read from the end of a forward pass."""

import numpy as np

from pgm.arrays import Array, Codes, Floats, Ints
from pgm.kernels.jit import kernel, unsigned
from pgm.kernels.randomness import uniform
from pgm.kernels.semiring import LOG, MAX, choose, times
from pgm.kernels.sequences.moves import Moves
from pgm.kernels.vectors import Constant


@kernel
def follow(bounds: Ints, sources: Array, closings: Floats, path: Codes) -> None:
    """Set `path` to the best states, from each sequence's last belief and the best `sources`."""
    for sequence in range(len(bounds) - 1):
        last = bounds[sequence + 1] - 1
        state = path[last] = choose(LOG | MAX, closings[sequence], 0.0)
        for row in range(last - 1, bounds[sequence] - 1, -1):
            state = path[unsigned(row)] = sources[unsigned(row), unsigned(state)]


@kernel
def retrace(
    semiring: Constant,
    moves: Moves,
    bounds: Ints,
    past: Floats,
    seed: int,
    offset: int,
    path: Codes,
) -> None:
    """Set `path` from the end: to the best states under `MAX`, and otherwise to a random draw."""
    ring, terms = len(semiring), np.empty(past.shape[1])
    for sequence in range(len(bounds) - 1):
        last = bounds[sequence + 1] - 1
        for j in range(len(terms)):
            terms[j] = past[last, j]
        state = path[last] = choose(ring, terms, uniform(seed, 0, offset + last))
        for row in range(last - 1, bounds[sequence] - 1, -1):
            first, count = moves.starts[unsigned(state)], moves.starts[unsigned(state + 1)]
            count -= first
            for at in range(count):
                move = unsigned(first + at)
                source = unsigned(moves.sources[move])
                terms[at] = times(ring, past[unsigned(row), source], moves.weights[move])
            chance = 0.0 if ring & MAX else uniform(seed, 0, offset + row)
            state = moves.sources[unsigned(first + choose(ring, terms[:count], chance))]
            path[unsigned(row)] = state
