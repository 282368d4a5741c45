"""PageRank: the stationary distribution of a surfer who follows links, and sometimes jumps.

The ranks are kept with their residual, the change that one step of the surfer would make. A sweep
moves each page's residual into its rank and on along its links: Gauss-Seidel, with no need to
transpose the links. The total error is at most the total residual over 1 - damping.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from pgm.arrays import Array, Floats, Ints, Sparse
from pgm.errors import ModelError
from pgm.kernels.jit import kernel
from pgm.solvers.chains.classes import Classes
from pgm.solvers.chains.links import Links
from pgm.solvers.chains.stationary import stationary
from pgm.solvers.chains.transient import Transient

TOLERANCE = 1e-10
"""The most that the errors of all the ranks add up to."""

_ROUNDING = 1e-15
_MOST_SWEEPS = 3000
_REMEMBERED = 6
_SLOW = 0.3


def ranks(links: Links, damping: float, jump: Floats) -> Floats:
    """Return the share of time on each page. A page with no outgoing weight always jumps."""
    totals = links.by_origin(np.add)
    if not ((totals == 0) | ((totals > 1e-200) & (totals < 1e200))).all():
        heaviest = np.repeat(links.by_origin(np.maximum), np.diff(links.starts))
        links = replace(links, weights=links.weights / np.where(heaviest > 0, heaviest, 1))
        totals = links.by_origin(np.add)
    follow = np.divide(damping, totals, out=np.zeros(len(jump)), where=totals > 0)
    found = _by_sweeps(links, follow, jump, 1 - damping)
    return _as_chain(links, follow, jump, 1 - damping) if found is None else found


def _by_sweeps(links: Links, follow: Floats, jump: Floats, restart: float) -> Floats | None:
    """Return the ranks, or None if the bound on their error does not come under `TOLERANCE`."""
    goal = TOLERANCE * restart - _ROUNDING
    push = partial(
        _push(work=30 * (len(links.ends) + len(jump))),
        links.starts,
        links.ends,
        links.weights,
        follow,
        jump,
    )
    # Row 0 holds the ranks and row 1 the residual, so that mixing two of these keeps them a pair.
    state = np.stack([np.zeros(len(jump)), jump])
    history, held, previous = np.empty((_REMEMBERED, *state.shape)), 0, np.inf
    for _ in range(_MOST_SWEEPS if goal > _ROUNDING else 0):
        residual = push(state[1], state[0], state[1])
        if residual <= goal:
            # The running residual has gathered rounding, so the bound rests on a fresh one.
            found: Floats = np.maximum(state[0], 0)
            found /= found.sum()
            state[0], state[1], held = 0, -found, 0
            if push(found.copy(), state[0], state[1]) <= goal:
                return found
        if held or residual > _SLOW * previous:
            history[held] = state
            held += 1
        if held == _REMEMBERED:
            # Reduced rank extrapolation: closed groups of pages leave a few slow modes to cancel.
            np.einsum("i,ijk->jk", _best_mix(history[:, 1]), history, out=state)
            history[0], held = state, 1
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


def _as_chain(links: Links, follow: Floats, jump: Floats, restart: float) -> Floats:
    """Return the ranks as visits between jumps, a jump passing through one extra state."""
    from scipy.sparse import block_array, csr_array

    chances = np.repeat(follow, np.diff(links.starts)) * (
        links.weights if len(links.weights) else 1
    )
    followed = csr_array((chances, links.ends.astype(np.int64), links.starts), (len(jump),) * 2)
    jumping = np.where(follow > 0, restart, 1)
    if restart:
        visits = Transient(followed, jumping).visits(jump)
        return np.asarray(visits / visits.sum())
    leaving = csr_array(jumping[:, None])
    chain: Sparse = block_array([[followed, leaving], [csr_array(jump[None]), None]], format="csr")
    classes = Classes(chain)
    if classes.closed.sum() > 1:
        raise ModelError(
            f"With damping=1 the surfer can be caught in any of {classes.closed.sum():,} groups of "
            "pages that no link leaves, so the ranks are not unique. Use a damping below 1."
        )
    shares = stationary(chain, classes)[:-1]
    return np.asarray(shares / shares.sum())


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
        first, last = np.uint64(starts[page]), np.uint64(starts[page + 1])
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
