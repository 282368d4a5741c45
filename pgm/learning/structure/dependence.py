"""The test of whether two sets of columns are independent given a third."""

from collections.abc import Sequence
from math import sqrt
from numbers import Real
from typing import NamedTuple

import numpy as np

from pgm.errors import ModelError
from pgm.kernels.learning.g_test import measure
from pgm.learning.structure.numeric_tests import is_thin, strata_of
from pgm.learning.structure.sample import Sample

_AMPLE = 25
"""Where every cell expects this many rows, G is chi-squared far into its tail."""


class Dependence(NamedTuple):
    """What the data says against an independence.

    Attributes
    ----------
    effect
        Cramér's V over the strata, less what chance alone would give: from 0 to 1. Between two
        numbers, the size of their partial correlation.
    p_value
        The chance of a `statistic` this large if the independence holds.
    too_sparse
        Whether over a fifth of the cells expect under five rows, or there is nothing to compare.
    statistic, degrees
        A chi-squared statistic, which for states is G, and its degrees of freedom.
    """

    effect: float
    p_value: float
    too_sparse: bool
    statistic: float
    degrees: int
    rows: int


def check_options(alpha: object, skip_missing: object) -> None:
    """Raise unless `alpha` is a significance level, and `skip_missing` a flag."""
    if skip_missing not in (True, False):
        raise ModelError(f"skip_missing is True or False, not {skip_missing!r}.")
    if not isinstance(alpha, Real) or not 0 < float(alpha) < 1:
        raise ModelError(f"alpha is a probability between 0 and 1, such as 0.05, not {alpha!r}.")


def dependence(
    sample: Sample, xs: Sequence[int], ys: Sequence[int], given: Sequence[int]
) -> Dependence:
    """Return the test of `xs` against `ys`, given `given`, on the rows that have them all."""
    from scipy.special import chdtrc

    variables = [*xs, *ys, *given]
    if sample.numbers.keys().isdisjoint(variables):
        return _g_test(sample, xs, ys, given)
    if not sample.is_complete:
        sample = sample.complete(variables)
        xs, ys, given = ([variables.index(v) for v in group] for group in (xs, ys, given))
    strata = strata_of(sample, xs, ys, given) if sample.rows else []
    rows = round(sample.cases)
    if not (used := [stratum for stratum in strata if stratum.degrees]):
        return Dependence(0.0, 1.0, True, 0.0, 0, rows)
    cases, statistics, degrees, squares = np.array(used).T
    p_value = float(chdtrc(degrees.sum(), statistics.sum()))
    effect = sqrt(cases @ squares / cases.sum())
    return Dependence(
        effect, p_value, is_thin(strata), float(statistics.sum()), int(degrees.sum()), rows
    )


def _g_test(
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
    g, mean, pearson, scaled, degrees, thin, least = measure(work=20 * table.size)(table)
    joint = table.sum(axis=0)
    rows = round(joint.sum())
    if not degrees:
        return Dependence(0.0, 1.0, True, 0.0, 0, rows)
    statistic = g * degrees / max(mean, degrees)
    if least < _AMPLE:
        statistic = min(statistic, scaled)
    states = min(np.count_nonzero(joint.sum(axis=0)), np.count_nonzero(joint.sum(axis=1)))
    effect = sqrt(max(pearson - degrees, 0) / (rows * (states - 1)))
    p_value = float(chdtrc(degrees, statistic))
    return Dependence(effect, p_value, bool(thin > 0.2), float(g), int(degrees), rows)
