"""The sawtooth interpolation (Hauskrecht, 2000): a belief as a mixture of known points.

The first points are the corners, which are each sure of one state. Any belief is a mixture of
those. Taking as much as possible of another point out of it gives a better mixture, and the same
can be done again with what is left.
"""

from collections.abc import Callable

import numpy as np

from pgm.arrays import Floats, Ints, Sparse
from pgm.kernels.pomdp import tuning
from pgm.kernels.pomdp.sawtooth import SAWTOOTH, compiled_best_points
from pgm.kernels.threads import spans
from pgm.solvers.bellman.process import EPSILON
from pgm.solvers.chains.classes import sources


def interpolate(
    beliefs: Sparse, points: Sparse, values: Floats, tick: Callable[[], None]
) -> Sparse:
    """Return weights such that `weights @ points` is `beliefs`, and `weights @ values` is low."""
    from scipy.sparse import csr_array

    count, size = beliefs.shape
    gains = points @ values[:size] - values
    useful = np.flatnonzero(gains > 0)
    useful = useful[np.argsort(-gains[useful], kind="stable")]
    candidates = points[useful]
    left = beliefs.copy()
    owners = sources(left)
    cells = owners * size + left.indices
    entries = [(left.data, owners, left.indices)]
    for _ in range(tuning.PIECES if len(useful) else 0):
        tick()
        seconds = tuning.RATIO_SECONDS * count * candidates.nnz
        search = SAWTOOTH.choose(best_points, compiled_best_points, seconds)
        chosen, shares = search(left, candidates, gains[useful])
        rows = np.flatnonzero(shares)
        entries.append((shares[rows], rows, useful[chosen[rows]]))
        taken = candidates[chosen[rows]]
        takers = rows[sources(taken)]
        places = cells.searchsorted(takers * size + taken.indices)
        rest = left.data[places] - shares[takers] * taken.data
        left.data[places] = np.where(rest > 4 * EPSILON * left.data[places], rest, 0)
    weights, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    kept = np.flatnonzero(weights)
    return csr_array((weights[kept], (rows[kept], columns[kept])), shape=(count, len(values)))


def best_points(beliefs: Sparse, points: Sparse, gains: Floats) -> tuple[Ints, Floats]:
    """Return the point that gains most for each belief, and how much of it fits in the belief."""
    chosen = np.empty(beliefs.shape[0], np.int64)
    shares = np.empty(beliefs.shape[0])
    for rows in spans(len(chosen), tuning.BLOCK_CELLS // max(points.nnz, points.shape[1]) + 1):
        with np.errstate(over="ignore"):
            ratios = beliefs[rows].toarray().take(points.indices, axis=1) / points.data
        fitting = np.minimum.reduceat(ratios, points.indptr[:-1], axis=1)
        scores = fitting * gains
        chosen[rows] = scores.argmax(axis=1)
        best = np.arange(len(scores)), chosen[rows]
        shares[rows] = np.where(scores[best] > 0, fitting[best], 0)
    return chosen, shares
