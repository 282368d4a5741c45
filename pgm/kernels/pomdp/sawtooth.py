"""The search for the best point in the sawtooth interpolation, which can skip most ratios."""

import numpy as np

from pgm.arrays import Floats, Ints, Sparse
from pgm.kernels.jit import Accelerator, kernel, unsigned


@kernel(compile_seconds=0.8)
def _search(
    beliefs: tuple[Ints, Ints, Floats],
    points: tuple[Ints, Ints, Floats],
    gains: Floats,
    row: Floats,
    chosen: Ints,
    shares: Floats,
) -> None:
    starts, states, chances = beliefs
    point_starts, point_states, point_chances = points
    first_states = point_states[point_starts[:-1]]
    for belief in range(len(chosen)):
        for at in range(starts[belief], starts[belief + 1]):
            row[states[at]] = chances[at]
        best = 0.0
        for point in range(len(gains)):
            if row[unsigned(first_states[point])] == 0:
                continue
            share = np.inf
            for at in range(point_starts[point], point_starts[point + 1]):
                entry = unsigned(at)
                share = min(share, row[unsigned(point_states[entry])] / point_chances[entry])
                if share * gains[point] <= best:
                    break
            if share * gains[point] > best:
                best = share * gains[point]
                chosen[belief] = point
                shares[belief] = share
        for at in range(starts[belief], starts[belief + 1]):
            row[states[at]] = 0


def compiled_best_points(beliefs: Sparse, points: Sparse, gains: Floats) -> tuple[Ints, Floats]:
    """Return exactly what `best_points` does."""
    chosen = np.zeros(beliefs.shape[0], np.int64)
    shares = np.zeros(beliefs.shape[0])
    row = np.zeros(beliefs.shape[1])
    _search.compiled(_parts(beliefs), _parts(points), gains, row, chosen, shares)
    return chosen, shares


def _parts(rows: Sparse) -> tuple[Ints, Ints, Floats]:
    return rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data


SAWTOOTH = Accelerator("the POMDP solver", _search)
