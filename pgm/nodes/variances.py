"""Fitted covariances: those of greatest likelihood, wherever the data can determine them."""

import math
from typing import Literal, TypeAlias

import numpy as np

from pgm.arrays import Flags, Floats
from pgm.nodes.chance import Prior
from pgm.nodes.statistics import Moments

Covariance: TypeAlias = Literal["full", "diagonal", "tied"]
"""What a fit may give each row: any matrix, one with no correlations, or the same as all others."""

NEGLIGIBLE = 1e-14
"""A spread or gap this small beside the size of the numbers is no difference at all."""
STD_FLOOR = 1e-6
"""The least std of values that may all be the same, as a share of that of their whole column."""
_LEAST_EIGENVALUE = 1e-10
"""Keeps a fitted correlation matrix invertible."""
_STEPS_PER_STD = math.sqrt(12)
"""Rounding to a step adds an error whose variance is step² / 12."""
_CASES_PER_ENTRY = 4


def shared_scatters(statistics: Moments, kind: Covariance) -> Moments:
    """Return statistics whose covariances are the likeliest of this `kind`."""
    weights, scatters = statistics.weights, statistics.scatters
    if kind == "diagonal":
        return Moments(weights, statistics.means, scatters * np.eye(scatters.shape[1]))
    if kind == "tied":
        totals = np.where(weights > 0, weights.sum(), 0)
        return Moments(totals, statistics.means, (weights > 0)[:, None, None] * scatters.sum(0))
    return statistics


def constrained(covs: Floats, weights: Floats, kind: Covariance) -> Floats:
    """Return the likeliest covariances of this `kind`, for `weights` cases with each of `covs`."""
    if kind == "diagonal":
        return np.where(np.eye(covs.shape[1]), covs, 0)
    if kind == "tied" and weights.any():
        return np.tile(np.average(covs, axis=0, weights=weights), (len(covs), 1, 1))
    return covs


def fitted_covs(statistics: Moments, prior: Prior[Moments], old: Floats) -> tuple[Floats, Flags]:
    """Return each row's covariance, and whether it is on a floor.

    A row with too few vectors is topped up with imaginary ones whose entries are uncorrelated. It
    keeps its `old` covariance if that fits better, so that no update of EM loses.
    """
    width = old.shape[1]
    enough = min(width * (width + 1) / 2, _CASES_PER_ENTRY * width)
    trust = np.minimum(statistics.weights / enough, 1)[:, None, None]
    found = statistics.covs
    if width == 1 or (trust == 1).all():
        return floored_covs(found, statistics, prior, old)
    shrunk = found * np.where(np.eye(width), 1, trust)
    covs, floored = floored_covs(shrunk, statistics, prior, old)
    kept, _ = floored_covs(old, statistics, prior, old)
    better = (trust < 1) & (_misfit(kept, found) < _misfit(covs, found))[:, None, None]
    return np.where(better, kept, covs), floored


def _misfit(covs: Floats, found: Floats) -> Floats:
    """Return -2 × the mean log density, less a constant, of cases with the covariance `found`."""
    scales = _outer(stds_of(covs))
    correlations = covs / scales
    distances = np.einsum("rii->r", np.linalg.solve(correlations, found / scales))
    return np.asarray(np.linalg.slogdet(covs).logabsdet + distances)


def floored_covs(
    covs: Floats, statistics: Moments, prior: Prior[Moments], old: Floats
) -> tuple[Floats, Flags]:
    """Return `covs` raised to their floors, and which were. A row with no data keeps the `old`."""
    seen = statistics.weights > 0
    covs = np.where(seen[:, None, None], covs, old)
    stds = stds_of(covs)
    overall = _spreads(statistics.pooled(1))[0]
    varied = _spreads(prior.counted or statistics, overall) > 0
    floors = np.where(varied, 0, STD_FLOOR * overall)
    narrowest = np.maximum(stds * _thinness(covs)[:, None], floors).min(axis=0)
    steps = prior.resolution(_STEPS_PER_STD * narrowest)
    # A column that never varies has no scale of its own.
    constant = (overall == 0) | np.isinf(steps)
    floors = np.where(constant, stds_of(old), np.maximum(floors, steps / _STEPS_PER_STD))
    floors[~seen] = 0
    floored = ((stds < floors) & ~constant).any(axis=1)
    if covs.shape[1] == 1:
        return np.maximum(covs, _outer(floors)), floored
    scales = np.maximum(stds, floors)
    raised = _at_least(covs / _outer(scales), floors / scales) * _outer(scales)
    gains = np.where(constant, 0, 1 - (stds / stds_of(raised)) ** 2).max(axis=1)
    floored |= seen & (gains > _LEAST_EIGENVALUE / covs.shape[1] / 2)
    return np.where(seen[:, None, None], raised, old), floored


def raised_covs(covs: Floats, floors: Floats) -> tuple[Floats, Flags]:
    """Return `covs` with, in every direction, the spread of the `floors`; and which lacked it."""
    if covs.shape[1] == 1:
        return np.maximum(covs, _outer(floors)), (stds_of(covs) < floors)[:, 0]
    floored = np.asarray(floors.any(axis=1))
    raised = covs.copy()
    scales = np.maximum(stds_of(covs), floors)[floored]
    units = _outer(scales)
    lifted = _at_least(covs[floored] / units, floors[floored] / scales)
    raised[floored] = lifted * units
    gains = abs(lifted - covs[floored] / units).max(axis=(1, 2), initial=0)
    floored[floored] = gains > NEGLIGIBLE * covs.shape[1]
    return raised, floored


def stds_of(covs: Floats) -> Floats:
    """Return the square roots of the diagonals of some matrices."""
    return np.asarray(np.sqrt(covs.diagonal(axis1=1, axis2=2)))


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]


def _spreads(statistics: Moments, scale: Floats | float = 0.0) -> Floats:
    """Return each row's stds, with zero for any that is nothing but rounding."""
    stds = stds_of(statistics.covs)
    return np.where(stds > NEGLIGIBLE * (abs(statistics.means) + scale), stds, 0)


def _thinness(covs: Floats) -> Floats:
    """Return the least std in any direction, once each entry is scaled to a std of 1."""
    if covs.shape[1] == 1:
        return np.ones(len(covs))
    stds = stds_of(covs)
    least = np.linalg.eigvalsh(covs / _outer(np.where(stds > 0, stds, 1)))[:, 0]
    return np.asarray(np.sqrt(least.clip(0)))


def _at_least(covs: Floats, floors: Floats) -> Floats:
    """Return the likeliest covariances with, in every direction, the spread of the `floors`.

    The entries have been scaled to stds of at most 1.
    """
    spreads, axes = np.linalg.eigh(covs)
    roots = axes * np.sqrt(spreads.clip(_LEAST_EIGENVALUE))[:, None, :]
    # Where the covariance is the identity, the floor's own axes show what is lacking.
    whitened = np.linalg.inv(roots) * floors[:, None, :]
    turns, needs, _ = np.linalg.svd(whitened)
    roots = roots @ turns * needs.clip(1)[:, None, :]
    raised = roots @ roots.mT
    return np.asarray((raised + raised.mT) / 2)
