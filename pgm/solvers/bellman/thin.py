"""Evaluating a policy outright, where LU is cheap. A backup checks what it proposes."""

import numpy as np

from pgm.arrays import Array, Floats
from pgm.solvers.bellman.process import Places, Rows

_NEARBY = 40
_NARROW = 12


def _jumps(bounds: Places, targets: Places) -> Array:
    """Return how far on each of `targets` is from its state, whose entries lie within `bounds`."""
    owners = np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))
    return np.asarray(targets.view(np.int32) - owners)


def is_thin(first: Places, rows: Rows) -> bool:
    """Return whether each move is sure, or nearly all are to a state nearby, as in a queue."""
    starts, targets, _ = rows
    if len(targets) < len(starts) and np.diff(starts).max() <= 1:
        return True
    some = starts.take(first[: len(first) // 20 + 2])
    for bounds in (some, starts.take(first)):
        if (np.abs(_jumps(bounds, targets[: bounds[-1]])) > _NEARBY).sum() > _NEARBY:
            return False
    return True


def eliminate(rows: Rows, rewards: Floats, values: Floats) -> bool:
    """Solve `values` = `rewards` + `rows` @ `values`, and return whether that could be done."""
    from scipy.linalg import solve_banded
    from scipy.sparse import csc_array, eye_array
    from scipy.sparse.linalg import splu

    starts, targets, weights = rows
    size, jumps = len(values), _jumps(starts, targets)
    width = int(np.abs(jumps).max(initial=1))
    try:
        if width <= _NARROW:
            cells = (width - jumps.astype(np.int64)) * size + targets
            bands = np.bincount(cells, -weights, (2 * width + 1) * size).reshape(-1, size)
            bands[width] += 1
            values[:] = solve_banded((width, width), bands, rewards, True, check_finite=False)
        else:
            turned = csc_array(
                (weights, targets.view(np.int32), starts.view(np.int32)), (size, size)
            )
            factors = splu(eye_array(size, format="csc") - turned, relax=1, panel_size=1)
            values[:] = factors.solve(rewards, trans="T")
    except (RuntimeError, np.linalg.LinAlgError):
        # The discount is lost in rounding, and the policy never ends.
        return False
    return True
