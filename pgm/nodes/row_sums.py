"""How close to 1 a row of probabilities must sum, in every table that users write."""

import numpy as np

from pgm.arrays import Flags, Floats

EXACT_SUM = 1e-12
"""A row whose sum is this close to 1 is left untouched."""
SUM_TOLERANCE = 0.001 + EXACT_SUM
"""A row whose sum is this close to 1 is rescaled. Any other is an error."""


def is_one(sums: Floats) -> Flags:
    """Return which `sums` are 1 but for rounding."""
    return np.asarray(abs(sums - 1) <= SUM_TOLERANCE)


def divisors(sums: Floats) -> Floats:
    """Return what to divide each row by: its sum, or 1 if that is exact enough."""
    return np.where(abs(sums - 1) > EXACT_SUM, sums, 1)
