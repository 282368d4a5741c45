"""The linear-Gaussian distribution of greatest likelihood: least squares for each row."""

from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Flags, Floats
from pgm.factors.equations import LOG_ROOT_TWO_PI, ROUNDING
from pgm.factors.gaussian import LinearGaussian, decorrelated, times
from pgm.nodes.chance import Prior
from pgm.nodes.root_moments import RootMoments
from pgm.nodes.statistics import Moments, ratio
from pgm.nodes.variances import STD_FLOOR, raised_covs

_LAST_DIGIT = 1e-15
"""What storing a number, and a little arithmetic on it, may change it by."""
_MARGIN = 100


class Regression(NamedTuple):
    """The parameters of each row, and whether its covariance is on a floor."""

    intercepts: Floats
    weights: Floats
    covs: Floats
    floored: Flags


def regression(
    statistics: Moments | RootMoments, prior: Prior[Any], old: LinearGaussian
) -> Regression:
    """Return the parameters that best explain `statistics`, but for those in `prior.held`.

    What the data leaves open stays as in `old`: a row with no cases, or the way that collinear
    parents share their effect.
    """
    found = RootMoments.of_moments(statistics)
    seen = found.weights > 0
    inputs = old.weights.shape[-1]
    weights = old.weights
    if "coefficients" not in prior.held:
        weights = weights + _changes(found, old, through_intercept="mean" in prior.held)
    intercepts = old.intercepts
    if "mean" not in prior.held:
        best = found.means[:, inputs:] - times(weights, found.means[:, :inputs])
        intercepts = np.where(seen[:, None], best, intercepts)
    old_covs = old.root @ old.root.mT
    if "cov" in prior.held:
        return Regression(intercepts, weights, old_covs, np.zeros_like(seen))
    errors = _errors(found, old._replace(intercepts=intercepts, weights=weights))
    covs = errors.mT @ errors
    floored = np.zeros_like(seen)
    if not is_roomy(covs, found, inputs):
        covs, floored = raised_covs(covs, floors(found, prior, old))
    if "determinant" in prior.held:
        covs[0] *= _determinant_ratio(covs[0], old)
    return Regression(
        intercepts,
        weights,
        np.where(seen[:, None, None], covs, old_covs),
        floored & seen & ~old.is_flat.any(axis=1),
    )


def _determinant_ratio(cov: Floats, old: LinearGaussian) -> float:
    """Return the factor that gives `cov` the determinant of `old`, over the errors that it has."""
    is_noisy = old.stds[0] > 0
    whitening = np.linalg.inv(old.mixing[0])[is_noisy] / old.stds[0, is_noisy, None]
    stds = decorrelated((whitening @ cov @ whitening.T)[None])[1]
    return float(np.exp(-2 * np.log(stds[stds > 0]).mean())) if stds.any() else 1.0


def floors(found: RootMoments, prior: Prior[Any], old: LinearGaussian) -> Floats:
    """Return the least std of each entry in each row, for rows that a line may fit exactly.

    It is a share of what one line through all the rows leaves, or failing that, of the spread of
    the values. A row that was given a variance of zero has no floor.
    """
    inputs = old.weights.shape[-1]
    counted = RootMoments.of_moments(prior.counted or found)
    is_safe = (least_errors(counted, inputs) > 0) | (old.stds == 0).any(axis=1, keepdims=True)
    if is_safe.all():
        return np.zeros(is_safe.shape)
    # Cases that needed no inference give the same floors at every update of EM.
    whole = (counted if counted.weights.sum() > 2 * counted.means.shape[1] else found).pooled(1)
    whole = RootMoments(whole.weights[:1], whole.means[:1], whole.roots[:1])
    spreads = _norms(whole.roots)[:, inputs:]
    left = least_errors(whole, inputs)
    least = STD_FLOOR * np.where(left > 0, left, spreads)
    # A column that never varies has no scale of its own.
    least = np.where(spreads > _rounding(whole)[:, inputs:], least, _norms(old.root.mT))
    return np.where(is_safe, 0, least)


def log_likelihood(statistics: Moments | RootMoments, line: LinearGaussian) -> float:
    """Return the log density, given their parents, of the cases that were counted.

    An exact equation has the probability 1 if it holds.
    """
    found = RootMoments.of_moments(statistics)
    unmixing = np.linalg.inv(line.mixing)
    errors = _norms(_errors(found, line) @ unmixing.mT)
    slack = times(np.abs(unmixing), _slack(found, line))
    if ((line.stds == 0) & (errors > slack))[found.weights > 0].any():
        return -np.inf
    stds = np.where((line.stds > 0) & (line.stds < np.inf), line.stds, 1)
    distances = np.where(line.stds < np.inf, errors / stds, 0)
    logs = np.where(line.stds > 0, -(distances**2) / 2 - np.log(stds) - LOG_ROOT_TWO_PI, 0)
    return float(found.weights @ logs.sum(axis=1))


def is_roomy(covs: Floats, found: RootMoments, inputs: int) -> bool:
    """Return whether `covs` are far above any floor, which is quicker to see than the floors."""
    seen = found.weights > 0
    means = found.means[seen]
    if not len(means):
        return True
    spreads = (_norms(found.unit_roots).max(axis=0) + np.ptp(means, axis=0))[inputs:]
    shares = ratio(covs[seen], np.outer(spreads, spreads), 0.0)
    return bool(np.linalg.eigvalsh(shares).min() > (_MARGIN * STD_FLOOR) ** 2)


def _changes(found: RootMoments, old: LinearGaussian, through_intercept: bool) -> Floats:
    """Return the least change of the weights, in the parents' stds, that gives least squares."""
    inputs = old.weights.shape[-1]
    if not inputs:
        return np.zeros_like(old.weights)
    design = _with_means(found)[:, :, :inputs]
    # An exact line that holds must keep its zeros: rounding there would be a new exact relation.
    errors = _errors(found, old)
    if not through_intercept:
        design = design[:, :-1]
        errors = errors[:, :-1]
    rounding = _rounding(found)[:, None, :inputs]
    scales = _norms(design)[:, None, :]
    scales = np.where(scales > rounding, scales, np.inf)
    left, spreads, axes = np.linalg.svd(design / scales, full_matrices=False)
    noise = np.maximum((abs(axes) * rounding / scales).sum(axis=2), ROUNDING)
    along = left.mT @ errors / np.where(spreads > noise, spreads, np.inf)[:, :, None]
    return np.asarray(along.mT @ axes / scales)


def _errors(found: RootMoments, line: LinearGaussian, is_cleaned: bool = True) -> Floats:
    """Return roots of the mean squared errors of `line`. The last row is the mean error.

    If `is_cleaned`, errors that are nothing but rounding are zero.
    """
    inputs = line.weights.shape[-1]
    vectors = _with_means(found)
    errors = vectors[:, :, inputs:] - vectors[:, :, :inputs] @ line.weights.mT
    errors[:, -1] -= line.intercepts * (found.weights > 0)[:, None]
    if is_cleaned:
        errors *= (_norms(errors) > _slack(found, line))[:, None, :]
    return np.asarray(errors)


def least_errors(found: RootMoments, inputs: int) -> Floats:
    """Return the std of each entry about its best line."""
    size, width = found.means[:, inputs:].shape
    zeros = np.zeros((size, width))
    line = LinearGaussian(zeros, np.zeros((size, width, inputs)), np.eye(width), zeros)
    line = line._replace(weights=_changes(found, line, through_intercept=False))
    errors = _norms(_errors(found, line, is_cleaned=False)[:, :-1])
    return np.where(errors > _slack(found, line), errors, 0)


def _with_means(found: RootMoments) -> Floats:
    """Return roots of the mean products about zero: those about the mean, and then the mean."""
    means = found.means * (found.weights > 0)[:, None]
    return np.concatenate([found.unit_roots, means[:, None]], axis=1)


def _rounding(found: RootMoments) -> Floats:
    """Return the std that rounding alone may give each entry."""
    return ROUNDING * _norms(found.unit_roots) + _LAST_DIGIT * abs(found.means)


def _slack(found: RootMoments, line: LinearGaussian) -> Floats:
    """Return the std that rounding alone may give each error of `line`."""
    inputs = line.weights.shape[-1]
    rounding = _rounding(found)
    return rounding[:, inputs:] + times(abs(line.weights), rounding[:, :inputs])


def _norms(matrices: Floats) -> Floats:
    """Return the length of each column."""
    return np.asarray(np.sqrt(np.einsum("rij,rij->rj", matrices, matrices)))
