"""Densities and moments of normally distributed numbers. NaN is a missing value."""

import math
from typing import NamedTuple

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints
from pgm.kernels.buffers import read_only
from pgm.kernels.jit import Accelerator, inline, kernel, unsigned
from pgm.kernels.learning.tuning import BLOCK, DENSITY_SECONDS, NARROW, SUM_SECONDS

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_CANCELLATION = 1000
"""The factor by which a sum of squares may shrink when it is moved to the mean."""
_ONES = np.empty((0, 1))
_GUESS = 256


class Densities(NamedTuple):
    """Gives the log densities of some rows of `values`. An HMM's kernel reads its parts instead."""

    values: Floats
    curves: Floats

    def __call__(self, rows: slice | Ints) -> Floats:
        scores = np.zeros((len(self.values[rows]), self.curves.shape[1]))
        add_densities(self.values[rows], self.curves, scores)
        return scores


def normal_curves(means: Floats, stds: Floats) -> Floats:
    """Return three rows: the means, scales and peaks that `log_density` takes."""
    return np.array([means, math.sqrt(0.5) / stds, -np.log(stds) - LOG_ROOT_TWO_PI])


def add_densities(values: Floats, curves: Floats, scores: Floats) -> None:
    """Add the log density of `values[i]` under curve g to `scores[i, g]`."""
    if DENSITIES.pays(DENSITY_SECONDS * scores.size):
        _add_densities.compiled(read_only(values), curves, scores)
        return
    with DENSITIES.doing_without(), np.errstate(over="ignore"):
        densities = log_density(values, *curves[:, :, None])
        densities[:, np.isnan(values)] = 0
        scores += densities.T


@inline
def log_density(value: Floats, mean: Floats, scale: Floats, peak: Floats) -> Floats:
    """Return the log density of a normal curve whose `scale` is 1 / (std √2)."""
    distance = (value - mean) * scale
    return peak - distance * distance


@kernel(compile_seconds=0.7)
def _add_densities(values: Floats, curves: Floats, scores: Floats) -> None:
    means, scales, peaks = curves[0], curves[1], curves[2]
    if len(means) >= NARROW:
        for case, value in enumerate(values):
            if math.isnan(value):
                continue
            for group in range(len(means)):
                scores[case, group] += log_density(value, means[group], scales[group], peaks[group])
        return
    for start in range(0, len(values), BLOCK):
        block = values[start : start + BLOCK]
        sums = scores[start : start + BLOCK]
        for group in range(len(means)):
            mean, scale, peak = means[group], scales[group], peaks[group]
            for case in range(len(block)):
                density = log_density(block[case], mean, scale, peak)
                sums[case, group] += 0.0 if math.isnan(block[case]) else density


def moments(values: Floats, groups: Codes, weights: Floats | None, size: int) -> Floats:
    """Return three rows: each group's weight, mean, and sum of squared distances from that mean.

    Case i has its weight, by default 1, in the group `groups[i]`. If `weights` has a column for
    each group instead, the `groups` are all 0. Distances are measured from a guess at the mean,
    and again if that was far off, so an offset costs nothing.
    """
    work = len(values) if weights is None else weights.size
    powers = MOMENTS.choose(_powers, _compiled_powers, 5 * SUM_SECONDS * work)
    means = np.zeros(size)
    for turn, cases in enumerate([slice(_GUESS), slice(None), slice(None)]):
        own = None if weights is None else weights[cases]
        totals, firsts, seconds = powers(values[cases], groups[cases], own, means)
        shifts = firsts / np.where(totals > 0, totals, 1)
        with np.errstate(all="ignore"):
            means = means + shifts
            scatters = seconds - firsts * shifts
        if (turn or len(values) <= _GUESS) and (seconds <= _CANCELLATION * scatters).all():
            break
    return np.array([totals, means, np.maximum(scatters, 0)])


def _powers(values: Floats, groups: Codes, weights: Floats | None, centres: Floats) -> Floats:
    """Return by group the sums of the distances from its centre, to the powers 0, 1 and 2."""
    seen = (groups != MISSING) & ~np.isnan(values)
    terms = np.ones((1, seen.sum())) if weights is None else weights.T.compress(seen, axis=1)
    members = groups[seen] + np.arange(len(terms))[:, None]
    distances = values[seen] - centres[members]
    powers = terms, terms * distances, terms * distances**2
    return np.array(
        [np.bincount(members.ravel(), each.ravel(), len(centres)) for each in powers], float
    )


def _compiled_powers(
    values: Floats, groups: Codes, weights: Floats | None, centres: Floats
) -> Floats:
    weights = read_only(_ONES if weights is None else weights)
    powers = np.zeros((3, len(centres)))
    _add_powers.compiled(read_only(values), read_only(groups, np.int32), weights, centres, powers)
    return powers


@kernel(compile_seconds=0.4)
def _add_powers(
    values: Floats, groups: Codes, weights: Floats, centres: Floats, powers: Floats
) -> None:
    if weights.shape[1] > 1:
        for start in range(0, len(values), BLOCK):
            block = slice(start, start + BLOCK)
            _add_shared_powers(values[block], weights[block], centres, powers)
        return
    for case, value in enumerate(values):
        if groups[case] != MISSING and not math.isnan(value):
            group = unsigned(groups[case])
            weight = weights[case, 0] if len(weights) else 1.0
            distance = value - centres[group]
            powers[0, group] += weight
            powers[1, group] += weight * distance
            powers[2, group] += weight * distance * distance


@inline
def _add_shared_powers(values: Floats, weights: Floats, centres: Floats, powers: Floats) -> None:
    """Add those of cases that every group has a share in. One group's sums stay in registers."""
    for group, centre in enumerate(centres):
        total = first = second = 0.0
        for case in range(len(values)):
            if not math.isnan(values[case]):
                weight = weights[case, group]
                distance = values[case] - centre
                total += weight
                first += weight * distance
                second += weight * distance * distance
        powers[0, group] += total
        powers[1, group] += first
        powers[2, group] += second


DENSITIES = Accelerator("normal densities", _add_densities)
MOMENTS = Accelerator("means and variances", _add_powers)
