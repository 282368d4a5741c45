"""Densities and moments of normally distributed numbers. NaN is a missing value."""

import math
from typing import NamedTuple

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints
from pgm.kernels.counting import read_only, sum_by_group
from pgm.kernels.jit import Accelerator, inline, kernel
from pgm.kernels.learning.tuning import BLOCK, DENSITY_SECONDS, NARROW, SUM_SECONDS

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_CANCELLATION = 1000
"""The factor by which a sum of squares may shrink when it is moved to the mean."""
_ONES = np.empty(0)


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


def grouped_moments(values: Floats, groups: Codes, size: int, weights: Floats | None) -> Floats:
    """Return the rows: each group's weight, mean, and sum of squared distances from that mean.

    Distances are measured from a guess at the mean, and again if that was far off, so an offset
    costs no precision.
    """
    powers = MOMENTS.choose(_powers, _compiled_powers, 5 * SUM_SECONDS * len(values))
    guesses = np.zeros(size)
    guesses[groups[:BLOCK]] = np.nan_to_num(values[:BLOCK])
    for _ in range(3):
        found, lost = _centred(guesses, powers(values, groups, weights, guesses))
        if not lost.any():
            break
        guesses = found[1]
    return found


def shared_moments(values: Floats, shares: Floats) -> Floats:
    """Like `grouped_moments`, where case i has the weight `shares[i, g]` in group g."""
    if (missing := np.isnan(values)).any():
        values = values[~missing]
        shares = shares[~missing]

    def about(centre: float, shares: Floats) -> tuple[Floats, Floats]:
        powers = np.ones((3, len(values)))
        np.subtract(values, centre, out=powers[1])
        np.square(powers[1], out=powers[2])
        return _centred(centre, powers @ shares)

    found, lost = about(values[0] if len(values) else 0.0, shares)
    for group in np.flatnonzero(lost):
        found[:, group] = about(found[1, group], shares[:, group])[0]
    return found


def _centred(centres: Floats | float, powers: Floats) -> tuple[Floats, Floats]:
    """Return the moments for sums of powers about `centres`, and which of them lost precision."""
    weights, firsts, seconds = powers
    shifts = firsts / np.where(weights > 0, weights, 1)
    scatters = seconds - firsts * shifts
    means = np.where(weights > 0, centres + shifts, 0)
    return np.array([weights, means, np.maximum(scatters, 0)]), seconds > _CANCELLATION * scatters


def _powers(values: Floats, groups: Codes, weights: Floats | None, centres: Floats) -> Floats:
    """Return by group the sums of the distances from its centre, to the powers 0, 1 and 2."""
    distances = values - centres[groups]
    terms = np.array([np.ones(len(values)), distances, distances**2])
    if weights is not None:
        terms *= weights
    return sum_by_group(np.where(np.isnan(values), MISSING, groups), terms.T, len(centres)).T


def _compiled_powers(
    values: Floats, groups: Codes, weights: Floats | None, centres: Floats
) -> Floats:
    weights = read_only(_ONES if weights is None else weights)
    powers = np.zeros((3, len(centres)))
    _add_powers.compiled(read_only(values), read_only(groups, np.int32), weights, centres, powers)
    return powers


@kernel(compile_seconds=0.3)
def _add_powers(
    values: Floats, groups: Codes, weights: Floats, centres: Floats, powers: Floats
) -> None:
    for case, value in enumerate(values):
        if groups[case] != MISSING and not math.isnan(value):
            group = np.uint32(groups[case])
            weight = weights[case] if len(weights) else 1.0
            distance = value - centres[group]
            powers[0, group] += weight
            powers[1, group] += weight * distance
            powers[2, group] += weight * distance * distance


DENSITIES = Accelerator("normal densities", _add_densities)
MOMENTS = Accelerator("means and variances", _add_powers)
