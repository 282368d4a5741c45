"""The moves in some sequences, for a chain with too many histories to give each a row."""

from dataclasses import dataclass

import numpy as np

from pgm.arrays import MISSING, Floats, Ints
from pgm.data.series import SeriesData
from pgm.errors import TooLargeError
from pgm.learning.cases import Cases
from pgm.memory import require
from pgm.solvers.chains.suffixes import windows


@dataclass(frozen=True)
class Windows:
    """Each step with the states before it, and the number of cases that it stands for."""

    steps: Ints
    counts: Floats

    def __add__(self, other: "Windows") -> "Windows":
        return Windows(np.vstack([self.steps, other.steps]), np.append(self.counts, other.counts))


def count_windows(cases: Cases, shape: tuple[int, int]) -> Windows:
    """Return the windows of a chain whose `shape` is its order and its number of states."""
    order, size = shape
    data = cases.data
    assert isinstance(data, SeriesData)
    require(64 * data.count * (order + 1), f"A chain of order {order:,}", "Lower the order.")
    codes = data.codes.get(0, np.full(data.count, MISSING))
    steps = windows(codes, data.grouping.bounds, order, size)
    counts = np.ones(data.count) if cases.weights is None else cases.weights
    is_seen = codes != MISSING
    if data.uncertain or (steps[is_seen] == MISSING).any():
        raise TooLargeError(
            f"Filling in holes takes a row for every history, and order {order} over {size:,} "
            "states has too many. Cut the sequences at their holes, or make the hole a state."
        )
    is_counted = is_seen & (counts > 0)
    return Windows(steps[is_counted], counts[is_counted])
