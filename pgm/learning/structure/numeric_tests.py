"""Tests of independence in which some variable is a number.

Each is made within every stratum, or joint state of the discrete variables that are given. The
chi-squared statistics of the strata then add up.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.learning.structure.covariances import partial_correlations, standardised, strata_rows
from pgm.learning.structure.jumps import with_jumps
from pgm.learning.structure.residuals import (
    indicators,
    linear_residuals,
    logistic_residuals,
    orthonormal,
    smooth_basis,
    with_logistic_curves,
)
from pgm.learning.structure.sample import Sample
from pgm.memory import require

_AMPLE = 50
"""With so many spare cases, Fisher's z is normal far into its tail."""
_CASES_PER_DEGREE = 10


class Stratum(NamedTuple):
    """What one stratum says against an independence."""

    cases: float
    statistic: float = 0.0
    degrees: int = 0
    squared_effect: float = 0.0


class Side(NamedTuple):
    """One side of a claim, with a row for each of its numbers and a row of flags for each state."""

    values: Floats
    flags: Floats


def strata_of(
    sample: Sample, xs: Sequence[int], ys: Sequence[int], given: Sequence[int]
) -> list[Stratum]:
    """Return the findings of each stratum, in a `sample` with no holes."""
    switches, inputs = sample.split(given)
    if len(xs) == len(ys) == 1 and xs[0] in sample.numbers and ys[0] in sample.numbers:
        return list(_correlated(sample, switches, [*inputs, *xs, *ys]))
    weights = np.ones(sample.rows) if sample.weights is None else sample.weights
    columns = sample.standard(inputs)
    sides = [
        (sample.standard(numbers), sample.joint_states(states))
        for states, numbers in map(sample.split, (xs, ys))
    ]

    def within(rows: Ints) -> Stratum:
        own = weights[rows]
        first, second = (
            Side(standardised(values[:, rows], own), indicators(states[rows], own))
            for values, states in sides
        )
        return _covarying(first, second, standardised(columns[:, rows], own), own)

    return list(map(within, strata_rows(sample.joint_states(switches))))


def is_thin(strata: Sequence[Stratum]) -> bool:
    """Return whether over a fifth of the cases are in strata that have too few of them."""
    thin = [each.cases for each in strata if each.cases < _CASES_PER_DEGREE * max(each.degrees, 1)]
    return sum(thin) > 0.2 * sum(each.cases for each in strata)


def fisher_z(correlations: Floats, spare: Floats) -> Floats:
    """Return the sizes of partial correlations as standard normal deviates, with `spare` cases.

    With few of those Fisher's z runs too large, so it is held to what the exact t test gives.
    """
    sizes = np.minimum(abs(correlations), 1 - np.finfo(float).eps)
    deviates = np.arctanh(sizes) * np.sqrt(spare)
    if np.min(spare) >= _AMPLE:
        return np.asarray(deviates)
    from scipy.special import ndtri, stdtr

    exact = -ndtri(stdtr(spare + 1, -sizes * np.sqrt((spare + 1) / (1 - sizes**2))))
    return np.where(spare < _AMPLE, np.minimum(deviates, exact), deviates)


def _correlated(sample: Sample, switches: Sequence[int], family: list[int]) -> Iterator[Stratum]:
    """Yield Fisher's test of the last two in `family`, given the others."""
    cases, covs = sample.covariances(switches, [family])
    correlations, ranks = partial_correlations(covs[:, :, 0])
    spare = cases - ranks - 3
    deviates = fisher_z(correlations, spare.clip(1))
    for size, left, deviate, correlation in zip(cases, spare, deviates, correlations, strict=True):
        is_void = left < 1 or np.isnan(correlation)
        yield Stratum(size) if is_void else Stratum(size, deviate**2, 1, correlation**2)


def _covarying(xs: Side, ys: Side, columns: Floats, weights: Floats) -> Stratum:
    """Return the test of whether `xs` and `ys` still covary once `columns` have predicted both.

    This is the generalised covariance measure (Shah and Peters, 2020). It holds its level if either
    side is predicted well, or both fairly well. Its variance can be had from the two sides apart,
    which fails if their spreads move together, or from their products, which fails for skewed
    values in a rare state. So the smaller statistic counts.
    """
    basis = smooth_basis(columns, weights)
    basis = with_logistic_curves(basis, columns, np.vstack([xs.flags, ys.flags]), weights)
    basis, is_clear = with_jumps(basis, columns, np.vstack([*xs, *ys]), weights)
    if not is_clear.all():
        xs, ys = (Side(*(rows[:, is_clear] for rows in side)) for side in (xs, ys))
        columns = columns[:, is_clear]
        weights = weights[is_clear]
        basis = orthonormal(basis[:, is_clear], weights)
    cases = float(weights.sum())
    spare = cases - len(basis)

    def residuals(values: Floats, flags: Floats) -> Floats:
        left = linear_residuals(values, basis, weights)
        if spare >= 2 * _CASES_PER_DEGREE * (2 + len(columns)):
            # A state may change a number's spread or slopes, and leave its mean alone.
            others = np.vstack([abs(left), *(left * column for column in columns)])
            left = np.vstack([left, linear_residuals(others, basis, weights)])
        return orthonormal(np.vstack([left, logistic_residuals(flags, basis, weights)]), weights)

    first, second = residuals(*xs), residuals(*ys)
    degrees = len(first) * len(second)
    if not degrees or spare < 2:
        return Stratum(cases)
    apart = spare * np.sum(((first * weights) @ second.T / cases) ** 2)
    effect = max(apart - degrees, 0) / (spare * min(len(first), len(second)))
    require(24.0 * degrees * max(len(weights), degrees), "This test", "Merge some states.")
    products = orthonormal((first[:, None] * second).reshape(degrees, -1), weights)
    together = spare * np.sum((products @ weights / cases) ** 2)
    return Stratum(cases, min(apart, together), degrees, min(effect, 1))
