"""Counting the joint states of some rows of a matrix of codes."""

from collections.abc import Sequence

import numpy as np

from pgm.arrays import Codes, Floats
from pgm.kernels import counting


def count(codes: Codes, columns: Sequence[int], sizes: Sequence[int]) -> Floats:
    """Return how many rows hold each joint state of `columns`, with an axis for each of them."""
    if not len(columns):
        return np.array(float(codes.shape[1]))
    return counting.count([codes[at] for at in columns], [sizes[at] for at in columns])
