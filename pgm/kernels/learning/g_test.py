"""The statistics of a test of independence. G's exact mean is a recurrence with no NumPy form."""

from math import ceil, inf, log, sqrt

import numpy as np

from pgm.arrays import Floats
from pgm.kernels.jit import kernel, subroutine

_NEARLY_NORMAL = 25
"""From this variance on, two terms of a series give a cell's share to three digits."""
_THIN = 5
"""A cell that expects fewer rows than this is thin."""


@kernel(compile_seconds=2.2)
def measure(table: Floats) -> tuple[float, float, float, float, int, float, float]:
    """Return the statistics of a table of counts whose first axis is the strata.

    They are G and its mean; Pearson's statistic, plain and scaled so that its mean is exact; the
    degrees of freedom; the share of thin cells; and the least count that a cell expects.
    """
    g = mean = pearson = scaled = 0.0
    degrees = cells = thin = 0
    least = inf
    across = np.zeros(table.shape[1])
    down = np.zeros(table.shape[2])
    for stratum in table:
        across[:] = down[:] = total = 0.0
        for x in range(len(across)):
            for y in range(len(down)):
                across[x] += stratum[x, y]
                down[y] += stratum[x, y]
                total += stratum[x, y]
        height = int(np.count_nonzero(across))
        width = int(np.count_nonzero(down))
        if height < 2 or width < 2:
            continue
        degrees += (height - 1) * (width - 1)
        cells += height * width
        for x in range(len(across)):
            for y in range(len(down)):
                seen = stratum[x, y]
                expected = across[x] * down[y] / total
                if expected > 0:
                    g += 2 * seen * log(max(seen, 1.0) / expected)
                    mean += 2 * _mean_share(across[x], down[y], total)
                    term = (seen - expected) ** 2 / expected
                    pearson += term
                    scaled += term * (1 - 1 / total)
                    thin += int(expected < _THIN)
                    least = min(least, expected)
    return max(g, 0.0), mean, pearson, scaled, degrees, thin / max(cells, 1), least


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
