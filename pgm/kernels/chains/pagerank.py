"""PageRank by Gauss-Seidel sweeps, with extrapolation.

A sweep gathers each page's rank from the links into it. One more step of the surfer would then
change the ranks by no more in total than the sweep did.
"""

import numpy as np

from pgm.arrays import Array, Floats
from pgm.kernels.chains.links import Links, renumber
from pgm.kernels.chains.tuning import MOST_SWEEPS, REMEMBERED_SWEEPS, SLOW_SWEEP
from pgm.kernels.jit import Accelerator, kernel, unsigned

_GROUP = 4
"""Links are taken in groups, since the end of a short loop costs more than several links."""
_RUN = 256
"""The groups in one partial sum. A single sum would gather rounding on a popular page."""


def gauss_seidel(
    links: Links, follow: Floats, jumping: Floats, jump: Floats, goal: float
) -> Floats | None:
    """Return the ranks once a sweep changes them by at most `goal`, or None if none does."""
    size = len(jump)
    # Groups are filled up with links from an added page, which has no rank.
    groups = (len(links.ends) + (_GROUP - 1) * size) // _GROUP
    starts = np.zeros(size + 1, np.uint64)
    origins = np.full(groups * _GROUP, size, np.uint32)
    weights = np.zeros(len(origins) if len(links.weights) else 0)
    _sort_by_end.compiled(links, starts, origins, weights)

    rank = jump.copy()
    shares = np.append(rank * follow, 0)
    changes = np.empty((REMEMBERED_SWEEPS, size))
    held = 0
    previous = np.inf
    for _ in range(MOST_SWEEPS):
        surfer = follow, jump, (rank * jumping).sum()
        change = _sweep.compiled(starts, origins, weights, surfer, rank, shares, changes[held])
        if change <= goal:
            return np.asarray(rank / rank.sum())
        if held or change > SLOW_SWEEP * previous:
            held += 1
        if held == REMEMBERED_SWEEPS:
            # Reduced rank extrapolation: closed groups of pages leave a few slow modes to cancel.
            rank -= np.einsum("i,ij", _best_mix(changes).cumsum()[:-1], changes[1:])
            np.maximum(rank, 0, out=rank)
            np.multiply(rank, follow, out=shares[:-1])
            held = 0
        previous = change
    return None


def _best_mix(changes: Floats) -> Floats:
    """Return the weights, summing to 1, that leave the least change."""
    gram = np.empty((len(changes), len(changes)))
    for i, change in enumerate(changes):
        gram[i, i:] = gram[i:, i] = np.einsum("jk,k", changes[i:], change)
    lengths = np.sqrt(gram.diagonal())
    angles = gram / np.outer(lengths, lengths) + 1e-10 * np.eye(len(gram))
    weights = np.linalg.solve(angles, 1 / lengths) / lengths
    return np.asarray(weights / weights.sum())


@kernel
def _sort_by_end(links: Links, starts: Array, origins: Array, weights: Floats) -> None:
    """List the links into each page from `starts[page]` on, in whole groups, by counting."""
    ends = links.ends
    places = np.zeros(len(starts), np.uint32)
    for end in ends:
        places[end] += 1
    for page in range(len(starts) - 1):
        starts[page + 1] = starts[page] + unsigned((places[page] + _GROUP - 1) // _GROUP * _GROUP)
        places[page] = starts[page]
    for link in range(len(ends)):
        place = places[ends[link]]
        places[ends[link]] = place + 1
        origins[place] = links.origins[link]
        if len(weights):
            weights[place] = links.weights[link]


@kernel
def _sweep(
    starts: Array,
    origins: Array,
    weights: Floats,
    surfer: tuple[Floats, Floats, float],
    rank: Floats,
    shares: Floats,
    changes: Floats,
) -> float:
    """Update `rank`, and `shares` = `rank` × `follow`. Return the change, for a total rank of 1."""
    follow, jump, jumped = surfer
    for page in range(len(rank)):
        total = jumped * jump[page]
        link = starts[page]
        last = starts[page + 1]
        while link < last:
            stop = min(last, link + unsigned(_RUN * _GROUP))
            part = 0.0
            while link < stop:
                for member in range(_GROUP):
                    at = link + unsigned(member)
                    part += shares[origins[at]] * (weights[at] if len(weights) else 1.0)
                link += unsigned(_GROUP)
            total += part
        changes[page] = total - rank[page]
        rank[page] = total
        shares[page] = total * follow[page]
    change = whole = 0.0
    for page in range(len(rank)):
        change += abs(changes[page])
        whole += rank[page]
    return change / whole


PAGERANK = Accelerator("PageRank", renumber, _sort_by_end, _sweep)
