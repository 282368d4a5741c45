"""The test of whether two sets of columns are independent given a third."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log, sqrt
from numbers import Real

import numpy as np

from pgm.arrays import Floats
from pgm.errors import ModelError
from pgm.kernels.jit import kernel, subroutine
from pgm.learning.structure.sample import Sample


@dataclass(frozen=True)
class Dependence:
    """What the data says against an independence.

    Attributes
    ----------
    effect
        Cramér's V over the strata, less what chance alone would give: from 0 to 1.
    p_value
        The chance of a `statistic` this large if the independence holds.
    too_sparse
        Whether over a fifth of the cells expect under five rows, or there is nothing to compare.
    statistic, degrees
        The likelihood-ratio statistic G, and its degrees of freedom.
    """

    effect: float
    p_value: float
    too_sparse: bool
    statistic: float
    degrees: int
    rows: int


def check_alpha(alpha: object) -> None:
    """Raise unless `alpha` is a significance level."""
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise ModelError(f"alpha is a probability between 0 and 1, such as 0.05, not {alpha!r}.")


def dependence(
    sample: Sample, xs: Sequence[int], ys: Sequence[int], given: Sequence[int]
) -> Dependence:
    """Return the G test of `xs` against `ys` within each joint state, or stratum, of `given`.

    Where cells expect only a row or two, G runs larger than the chi-squared distribution allows,
    and the plain test raises false alarms. So G is first scaled down, if its exact mean under
    independence is above its degrees of freedom.
    """
    from scipy.special import chdtrc

    table = sample.table(given, xs, ys)
    g, mean, pearson, degrees, thin = _measure(work=20 * table.size)(table)
    rows = int(table.sum())
    if not degrees:
        return Dependence(0.0, 1.0, True, 0.0, 0, rows)
    effect = sqrt(max(pearson - degrees, 0) / (rows * (min(table.shape[1:]) - 1)))
    p_value = float(chdtrc(degrees, g * degrees / max(mean, degrees)))
    return Dependence(effect, p_value, bool(thin > 0.2), float(g), int(degrees), rows)


@kernel
def _measure(table: Floats) -> tuple[float, float, float, int, float]:
    """Return G, its mean, Pearson's statistic, their degrees, and the share of thin cells."""
    g = mean = pearson = 0.0
    degrees = cells = thin = 0
    across, down = np.zeros(table.shape[1]), np.zeros(table.shape[2])
    for stratum in table:
        across[:] = down[:] = total = 0.0
        for x in range(len(across)):
            for y in range(len(down)):
                across[x] += stratum[x, y]
                down[y] += stratum[x, y]
                total += stratum[x, y]
        height, width = int(np.count_nonzero(across)), int(np.count_nonzero(down))
        if height < 2 or width < 2:
            continue
        degrees += (height - 1) * (width - 1)
        cells += height * width
        for x in range(len(across)):
            for y in range(len(down)):
                seen, expected = stratum[x, y], across[x] * down[y] / total
                if expected > 0:
                    g += 2 * seen * log(max(seen, 1.0) / expected)
                    mean += 2 * _mean_share(across[x], down[y], total)
                    pearson += (seen - expected) ** 2 / expected
                    thin += int(expected < 5)
    return max(g, 0.0), mean, pearson, degrees, thin / max(cells, 1)


@subroutine
def _mean_share(across: float, down: float, total: float) -> float:
    """Return the mean of n ln(n / expected), for the hypergeometric count n with these margins."""
    expected = across * down / total
    variance = expected * (1 - across / total) * (total - down) / (total - 1)
    if variance > 25:
        return variance / (2 * expected) * (1 + 1 / (6 * expected))
    reach = 6 + 6 * sqrt(variance)
    lowest = max(0, int(across + down - total), int(expected - reach))
    weight, weights, share = 1.0, 0.0, 0.0
    for n in range(lowest, min(int(across), int(down), ceil(expected + reach)) + 1):
        weights += weight
        share += weight * n * log(max(n, 1) / expected)
        weight *= (across - n) * (down - n) / ((n + 1) * (total - across - down + n + 1))
    return share / weights
