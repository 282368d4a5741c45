"""PageRank: the stationary distribution of a surfer who follows links, and sometimes jumps.

Page, Brin, Motwani and Winograd (1999). A step of the surfer shrinks any error by the factor
`damping`, so the total error is at most the change that one more step makes, over 1 - `damping`.
"""

from dataclasses import replace

import numpy as np

from pgm.arrays import Floats, Sparse
from pgm.errors import ModelError
from pgm.kernels.chains import tuning
from pgm.kernels.chains.links import Links
from pgm.kernels.chains.pagerank import PAGERANK, gauss_seidel
from pgm.solvers.chains.classes import Classes
from pgm.solvers.chains.stationary import stationary
from pgm.solvers.chains.transient import Transient

TOLERANCE = 1e-10
"""The most that the errors of all the ranks add up to."""
_ROUNDING = 1e-15


def ranks(links: Links, damping: float, jump: Floats) -> Floats:
    """Return the share of time on each page. A page with no outgoing weight always jumps."""
    totals = links.by_origin(np.add)
    if not ((totals == 0) | ((totals > 1e-200) & (totals < 1e200))).all():
        heaviest = np.repeat(links.by_origin(np.maximum), np.diff(links.starts))
        links = replace(links, weights=links.weights / np.where(heaviest > 0, heaviest, 1))
        totals = links.by_origin(np.add)
    follow = np.divide(damping, totals, out=np.zeros(len(jump)), where=totals > 0)
    goal = TOLERANCE * (1 - damping) - _ROUNDING
    if goal > _ROUNDING:
        steps = min(tuning.USUAL_STEPS * 0.15 / (1 - damping), tuning.MOST_SWEEPS)
        seconds = steps * (len(links.ends) + len(jump)) * tuning.LINK_SECONDS
        iterate = PAGERANK.choose(power_iteration, gauss_seidel, seconds)
        if (found := iterate(links, follow, jump, goal)) is not None:
            return found
    return _as_chain(links, follow, jump, damping)


def power_iteration(links: Links, follow: Floats, jump: Floats, goal: float) -> Floats | None:
    """Return the ranks once a step changes them by at most `goal`, or None if none does.

    `follow` is the chance of taking a link from each page, for each unit of the link's weight.
    """
    ends = links.ends.astype(np.intp)
    rank = jump
    for _ in range(tuning.MOST_SWEEPS):
        followed = np.bincount(ends, links.flows(rank * follow), minlength=len(rank))
        after: Floats = followed + max(1 - followed.sum(), 0) * jump
        if np.abs(after - rank).sum() <= goal:
            return after
        rank = after
    return None


def _as_chain(links: Links, follow: Floats, jump: Floats, damping: float) -> Floats:
    """Return the ranks as visits between jumps, a jump passing through one extra state."""
    from scipy.sparse import block_array, csr_array

    rows = links.flows(follow), links.ends.astype(np.int64), links.starts
    followed = csr_array(rows, shape=(len(jump), len(jump)))
    jumping = np.where(follow > 0, 1 - damping, 1)
    if damping < 1:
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
