"""Evaluating a sparse policy outright, where LU is cheap. A backup checks what it proposes."""

import numpy as np

from pgm.arrays import Floats, Sparse
from pgm.kernels.bellman.tuning import BAND, NEARBY
from pgm.solvers.bellman.process import Process
from pgm.solvers.chains.classes import sources


def is_local(process: Process) -> bool:
    """Return whether nearly every move is to a state nearby, as in a queue."""
    moves = process.successors()
    origins = np.arange(process.size, dtype=np.int32).repeat(np.diff(moves.indptr))
    return bool(np.count_nonzero(np.abs(moves.indices - origins) > NEARBY) <= NEARBY)


def is_deterministic(process: Process) -> bool:
    """Return whether each pair has at most one next state."""
    rows: Sparse = process.transitions
    return bool(np.diff(rows.indptr).max() <= 1)


def eliminate(chain: Process) -> Floats | None:
    """Return the values of a sparse process with one pair a state, or None if LU breaks down."""
    from scipy.linalg import solve_banded
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    moves: Sparse = chain.transitions
    size = chain.size
    jumps = moves.indices - sources(moves)
    width = int(np.abs(jumps).max(initial=1))
    try:
        if width > BAND:
            system = eye_array(size, format="csc") - chain.discount * moves.T
            return np.asarray(splu(system, relax=1, panel_size=1).solve(chain.rewards, trans="T"))
        cells = (width - jumps) * size + moves.indices
        entries = np.bincount(cells, moves.data, (2 * width + 1) * size)
        bands = -chain.discount * entries.reshape(-1, size)
        bands[width] += 1
        return np.asarray(solve_banded((width, width), bands, chain.rewards, check_finite=False))
    except (RuntimeError, np.linalg.LinAlgError):
        # The discount is lost in rounding, and the policy never ends.
        return None
