"""PageRank: the stationary distribution of a surfer who follows links, and sometimes jumps.

Page, Brin, Motwani and Winograd (1999). A step of the surfer shrinks any error by the factor
`damping`, so the total error is at most the change that one more step makes, over 1 - `damping`.
"""

from functools import partial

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
    allowed = TOLERANCE * (1 - damping)
    totals = _outgoing(links, error=allowed / 20)
    if not ((totals == 0) | ((totals > 1e-200) & (totals < 1e200))).all():
        heaviest = np.full(len(jump), np.finfo(float).smallest_subnormal)
        np.maximum.at(heaviest, links.origins, links.weights)
        links = links._replace(weights=links.weights / heaviest[links.origins])
        totals = _outgoing(links, error=0)
    follow = np.divide(damping, totals, out=np.zeros(len(jump)), where=totals > 0)
    jumping = np.where(totals > 0, 1 - damping, 1)
    goal = allowed - allowed / 20 - _ROUNDING
    if goal > _ROUNDING:
        steps = min(tuning.USUAL_STEPS * 0.15 / (1 - damping), tuning.MOST_SWEEPS)
        seconds = steps * (len(links.ends) + len(jump)) * tuning.LINK_SECONDS
        iterate = PAGERANK.choose(power_iteration, gauss_seidel, seconds)
        if (found := iterate(links, follow, jumping, jump, goal)) is not None:
            return found
    return _as_chain(links, follow, jumping, jump, damping)


@np.errstate(over="ignore", invalid="ignore")
def _outgoing(links: Links, error: float) -> Floats:
    """Return the total weight of the links out of each page, within the relative `error`."""
    if not len(links.weights):
        return links.degrees.astype(np.float64)
    total = partial(np.bincount, links.origins, minlength=len(links.degrees))
    rough = total(links.weights)
    if links.degrees.max() * np.finfo(float).eps <= error:
        return np.asarray(rough)
    # Cut to the last digit of twice their total, the weights add up with no rounding.
    large = (2 * rough)[links.origins]
    leading = links.weights + large - large
    return np.asarray(total(leading) + total(links.weights - leading))


def power_iteration(
    links: Links, follow: Floats, jumping: Floats, jump: Floats, goal: float
) -> Floats | None:
    """Return the ranks once a step changes them by at most `goal`, or None if none does.

    From each page, `follow` is the chance of taking a link, for each unit of the link's weight,
    and `jumping` is the chance of taking none.
    """
    # Only `reduceat` sums in pairs, without which a popular page would gather rounding.
    order = links.ends.argsort()
    origins = links.origins[order].astype(np.intp)
    weights = links.weights[order] if len(links.weights) else None
    arriving = np.bincount(links.ends)
    reached = np.flatnonzero(arriving)
    starts = (arriving.cumsum() - arriving)[reached]
    rank = jump
    for _ in range(tuning.MOST_SWEEPS):
        after: Floats = (rank * jumping).sum() * jump
        flows = (rank * follow)[origins]
        if weights is not None:
            flows *= weights
        after[reached] += np.add.reduceat(flows, starts)
        if np.abs(after - rank).sum() <= goal:
            return np.asarray(after / after.sum())
        rank = after
    return None


def _as_chain(
    links: Links, follow: Floats, jumping: Floats, jump: Floats, damping: float
) -> Floats:
    """Return the ranks as visits between jumps, a jump passing through one extra state."""
    from scipy.sparse import block_array, csr_array

    chances = follow[links.origins] * (links.weights if len(links.weights) else 1)
    followed = csr_array((chances, (links.origins, links.ends)), shape=(len(jump), len(jump)))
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
