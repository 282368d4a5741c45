"""Densities and moments of normally distributed numbers. NaN is a hole."""

import math
from typing import Any

import numpy as np

from pgm.arrays import Array, Codes, Floats
from pgm.kernels.jit import inline, kernel, unsigned

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_NARROW = 8
"""With fewer groups than this, the long loop over cases goes innermost."""
_BLOCK = 1024
_GUESS = 256
_CANCELLATION = 1000
"""The factor by which a sum of squares may shrink when it is moved to the mean."""


class Densities:
    """The log density of some `values` under each of several normal curves, given by rows."""

    def __init__(self, values: Floats, means: Floats, stds: Floats) -> None:
        self.values = values
        self.curves = np.array([means, math.sqrt(0.5) / stds, -np.log(stds) - LOG_ROOT_TWO_PI])
        """The means, scales and peaks that `log_density` takes."""

    def __call__(self, rows: Any, scores: Floats | None = None) -> Floats:
        """Return the log densities of `values[rows]`, added in place to any `scores`."""
        values = np.ascontiguousarray(self.values[rows])
        scores = np.zeros((len(values), self.curves.shape[1])) if scores is None else scores
        means, scales, peaks = self.curves
        _add_densities(scores.size)(values, means, scales, peaks, scores)
        return scores


def add_densities(values: Floats, means: Floats, stds: Floats, scores: Floats) -> None:
    """Add ln N(values[i]; means[g], stds[g]) to `scores[i, g]`."""
    Densities(values, means, stds)(slice(None), scores)


@inline
def log_density(value: float, mean: Any, scale: Any, peak: Any) -> Any:
    """Return the log density of `value` under one curve, or under a vector of them."""
    distance = (value - mean) * scale
    return peak - distance * distance


@kernel
def _add_densities(
    values: Floats, means: Floats, scales: Floats, peaks: Floats, scores: Floats
) -> None:
    if len(means) >= _NARROW:
        for case, value in enumerate(values):
            for group in range(len(means) if value == value else 0):
                scores[case, group] += log_density(value, means[group], scales[group], peaks[group])
        return
    for start in range(0, len(values), _BLOCK):
        block, sums = values[start : start + _BLOCK], scores[start : start + _BLOCK]
        for group in range(len(means)):
            mean, scale, peak = means[group], scales[group], peaks[group]
            for case in range(len(block)):
                density = log_density(block[case], mean, scale, peak)
                sums[case, group] += density if block[case] == block[case] else 0.0


def moments(values: Floats, shares: Array, groups: int) -> tuple[Floats, Floats, Floats]:
    """Return each group's weight, mean, and sum of squared distances from that mean.

    `shares` is each case's group (negative for none), or its weight in every group. Distances are
    measured from a guess at the mean, and again if that was far off, so an offset costs nothing.
    """
    values, shares = np.ascontiguousarray(values), np.ascontiguousarray(shares)
    add_powers = _powers_by_group if shares.ndim == 1 else _powers_by_weight
    means = np.zeros(groups)
    for turn, cases in enumerate([slice(_GUESS), slice(None), slice(None)]):
        powers = np.zeros((3, groups))
        add_powers(shares[cases].size)(values[cases], shares[cases], means, powers)
        weights, firsts, seconds = powers
        shifts = firsts / np.where(weights > 0, weights, 1)
        with np.errstate(all="ignore"):
            means, scatters = means + shifts, seconds - firsts * shifts
        if (turn or len(values) <= _GUESS) and (seconds <= _CANCELLATION * scatters).all():
            break
    return weights, means, np.maximum(scatters, 0)


@inline
def _add_power(powers: Floats, group: int, weight: float, distance: float) -> None:
    powers[0, group] += weight
    powers[1, group] += weight * distance
    powers[2, group] += weight * distance * distance


@kernel
def _powers_by_group(values: Floats, groups: Codes, centres: Floats, powers: Floats) -> None:
    for case, value in enumerate(values):
        if groups[case] >= 0 and value == value:
            _add_power(powers, unsigned(groups[case]), 1.0, value - centres[unsigned(groups[case])])  # type: ignore[arg-type]


@kernel
def _powers_by_weight(values: Floats, weights: Floats, centres: Floats, powers: Floats) -> None:
    if len(centres) >= _NARROW:
        for case, value in enumerate(values):
            for group in range(len(centres) if value == value else 0):
                _add_power(powers, group, weights[case, group], value - centres[group])
        return
    for start in range(0, len(values), _BLOCK):
        block, shares = values[start : start + _BLOCK], weights[start : start + _BLOCK]
        for group, centre in enumerate(centres):
            total = first = second = 0.0
            for case in range(len(block)):
                seen = block[case] == block[case]
                weight = shares[case, group] if seen else 0.0
                distance = block[case] - centre if seen else 0.0
                total += weight
                first += weight * distance
                second += weight * distance * distance
            powers[0, group] += total
            powers[1, group] += first
            powers[2, group] += second
