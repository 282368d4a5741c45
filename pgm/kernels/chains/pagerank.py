"""PageRank by Gauss-Seidel sweeps, with extrapolation.

The ranks are kept with their residual, the change that one step of the surfer would make. A sweep
moves each page's residual into its rank and on along its links, so the links need no transposing.
"""

from functools import partial

import numpy as np

from pgm.arrays import Array, Floats, Ints
from pgm.kernels.chains.links import Links
from pgm.kernels.chains.tuning import MOST_SWEEPS, REMEMBERED_SWEEPS, SLOW_SWEEP
from pgm.kernels.jit import Accelerator, kernel, unsigned


def gauss_seidel(links: Links, follow: Floats, jump: Floats, goal: float) -> Floats | None:
    """Return the ranks once their total residual is at most `goal`, or None if it never is."""
    push = partial(_push.compiled, links.starts, links.ends, links.weights, follow, jump)
    # Row 0 holds the ranks and row 1 the residual, so that mixing two of these keeps them a pair.
    state = np.stack([np.zeros(len(jump)), jump])
    history = np.empty((REMEMBERED_SWEEPS, *state.shape))
    held = 0
    previous = np.inf
    for _ in range(MOST_SWEEPS):
        residual = push(state[1], state[0], state[1])
        if residual <= goal:
            # The running residual has gathered rounding, so the bound rests on a fresh one.
            found: Floats = np.maximum(state[0], 0)
            found /= found.sum()
            state[0] = 0
            state[1] = -found
            held = 0
            if push(found.copy(), state[0], state[1]) <= goal:
                return found
        if held or residual > SLOW_SWEEP * previous:
            history[held] = state
            held += 1
        if held == REMEMBERED_SWEEPS:
            # Reduced rank extrapolation: closed groups of pages leave a few slow modes to cancel.
            np.einsum("i,ijk->jk", _best_mix(history[:, 1]), history, out=state)
            history[0] = state
            held = 1
        previous = residual
    return None


def _best_mix(residuals: Floats) -> Floats:
    """Return the weights, summing to 1, that leave the least residual."""
    gram = np.empty((len(residuals), len(residuals)))
    for i, residual in enumerate(residuals):
        gram[i, i:] = gram[i:, i] = np.einsum("jk,k", residuals[i:], residual)
    lengths = np.sqrt(gram.diagonal())
    angles = gram / np.outer(lengths, lengths) + 1e-10 * np.eye(len(gram))
    weights = np.linalg.solve(angles, 1 / lengths) / lengths
    return np.asarray(weights / weights.sum())


@kernel
def _push(
    starts: Ints,
    ends: Array,
    weights: Floats,
    follow: Floats,
    jump: Floats,
    source: Floats,
    rank: Floats,
    residual: Floats,
) -> float:
    """Empty `source` into `rank`, and add what the surfer carries on from there to `residual`.

    Return the total residual for a total rank of 1. In a sweep, `source` is `residual` itself.
    """
    for page in range(len(rank)):
        share = source[page] * follow[page]
        rank[page] += source[page]
        source[page] = 0.0
        first = unsigned(starts[page])
        last = unsigned(starts[page + 1])
        if len(weights):
            for link in range(first, last):
                residual[ends[link]] += share * weights[link]
        else:
            for link in range(first, last):
                residual[ends[link]] += share
    # Whatever was not passed along a link jumps, so a residual sums to 0.
    surplus = total = left = 0.0
    for page in range(len(rank)):
        surplus += residual[page]
        total += rank[page]
    for page in range(len(rank)):
        residual[page] -= surplus * jump[page]
        left += abs(residual[page])
    return left / abs(total)


PAGERANK = Accelerator("PageRank", _push)
