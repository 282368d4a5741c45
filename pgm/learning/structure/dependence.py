"""The test of whether two sets of columns are independent given a third."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from numbers import Real

import numpy as np

from pgm.errors import ModelError
from pgm.kernels.learning.hypergeometric import mean_g
from pgm.learning.structure.sample import Sample

_THIN = 5
"""A cell that expects fewer rows than this is thin."""
_AMPLE = 25
"""Where every cell expects this many rows, G is chi-squared far into its tail."""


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
    independence is above its degrees of freedom. Its tail is still too heavy for small tables
    with even margins, where that of Pearson's statistic is too light, so there both must reject.
    """
    from scipy.special import chdtrc

    table = sample.table(given, xs, ys)
    across, down = table.sum(axis=2), table.sum(axis=1)
    rows = round(across.sum())
    states = min(np.count_nonzero(across.any(axis=0)), np.count_nonzero(down.any(axis=0)))
    freedom = ((across > 0).sum(axis=1) - 1).clip(0) * ((down > 0).sum(axis=1) - 1)
    if not (degrees := int(freedom.sum())):
        return Dependence(0.0, 1.0, True, 0.0, 0, rows)
    table, across, down = (counts[freedom > 0] for counts in (table, across, down))
    totals = across.sum(axis=1)
    expected = across[:, :, None] * down[:, None, :] / totals[:, None, None]
    cells = expected.nonzero()
    seen, expected = table[cells], expected[cells]

    g = max(2 * float(seen @ np.log(np.maximum(seen, 1) / expected)), 0.0)
    pearson = (seen - expected) ** 2 / expected
    statistic = g * degrees / max(mean_g(work=20 * len(seen))(across, down), degrees)
    if expected.min() < _AMPLE:
        # The factor gives Pearson's statistic an exact mean of its degrees of freedom.
        statistic = min(statistic, pearson @ (1 - 1 / totals[cells[0]]))
    effect = sqrt(max(pearson.sum() - degrees, 0) / (rows * (states - 1)))
    too_sparse = 5 * np.count_nonzero(expected < _THIN) > len(expected)
    return Dependence(effect, float(chdtrc(degrees, statistic)), bool(too_sparse), g, degrees, rows)
