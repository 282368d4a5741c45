"""The mean of the G statistic among tables with given margins."""

from math import ceil, log, sqrt

from pgm.arrays import Floats
from pgm.kernels.jit import kernel, subroutine

_NEARLY_NORMAL = 25
"""From this variance on, two terms of a series give a cell's share to three digits."""


@kernel(compile_seconds=0.5)
def mean_g(across: Floats, down: Floats) -> float:
    """Return the mean of G under independence, for strata with these totals of rows and columns."""
    mean = 0.0
    for stratum in range(len(across)):
        total = across[stratum].sum()
        for row in across[stratum]:
            for column in down[stratum]:
                if row > 0 and column > 0:
                    mean += 2 * _mean_share(row, column, total)
    return mean


@subroutine
def _mean_share(across: float, down: float, total: float) -> float:
    """Return the mean of n ln(n / expected), for the hypergeometric count n with these margins."""
    expected = across * down / total
    variance = expected * (1 - across / total) * (total - down) / (total - 1)
    if variance > _NEARLY_NORMAL:
        return variance / (2 * expected) * (1 + 1 / (6 * expected))
    reach = 6 + 6 * sqrt(variance)
    lowest = max(0, int(across + down - total), int(expected - reach))
    weight = 1.0
    weights = share = 0.0
    for n in range(lowest, min(int(across), int(down), ceil(expected + reach)) + 1):
        weights += weight
        share += weight * n * log(max(n, 1) / expected)
        weight *= (across - n) * (down - n) / ((n + 1) * (total - across - down + n + 1))
    return share / weights
