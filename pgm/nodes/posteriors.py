"""Conjugate priors and posteriors: parameters as imaginary cases, and draws of parameters."""

import numpy as np

from pgm.arrays import Floats, log_of
from pgm.factors.gaussian import LinearGaussian
from pgm.nodes.experience import Experience
from pgm.nodes.root_moments import RootMoments, triangular
from pgm.nodes.statistics import ratio


def _seen_shares(experience: Experience) -> Floats:
    """Return, by row, the share of the cases that were observed and not filled in by EM."""
    return ratio(experience.seen_weights, experience.statistics.weights, 0.0)


def concentrations(counts: Floats, experience: Experience) -> Floats:
    """Return the Dirichlet posterior for `counts`, whose axes run from rows to states.

    With no prior and no pseudocount, one case is shared among the states (Perks, 1947).
    """
    vague = 0 if experience.has_prior else 1 / counts.shape[-1]
    return np.asarray((counts.T * _seen_shares(experience)).T + (experience.pseudocount or vague))


def dirichlet(shapes: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return `count` draws of a distribution along the last axis of `shapes`."""
    size = (count, *shapes.shape)
    # A gamma variate of a small shape underflows, so its logarithm is drawn.
    logs = log_of(rng.standard_gamma(shapes + 1, size))
    logs -= rng.standard_exponential(size) / shapes.clip(1e-300)
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    weights = np.where(shapes > 0, weights.clip(np.finfo(float).tiny), 0)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def as_cases(line: LinearGaussian, inputs: RootMoments, weight: float) -> RootMoments:
    """Return `weight` cases a row that `line` fits best, with parents that vary as in `inputs`."""
    count = line.weights.shape[-1]
    means = inputs.means[:, :count]
    roots = inputs.unit_roots[:, :, :count]
    explained = np.concatenate([roots, roots @ line.weights.mT], axis=2)
    noise = np.pad(line.root.mT, [(0, 0), (0, 0), (count, 0)])
    return RootMoments(
        np.full(len(means), weight),
        np.hstack([means, line.mean(means)]),
        np.sqrt(weight) * triangular(np.concatenate([explained, noise], axis=1)),
    )


def normal_inverse_wishart(
    found: RootMoments, cases: Floats, rng: np.random.Generator
) -> RootMoments:
    """Return a mean and a covariance for each row, from the posterior after so many `cases`.

    A row with too few to have a posterior counts as having just enough.
    """
    rows, width = found.means.shape
    cases = cases.clip(width + 1)
    # Bartlett's decomposition of a Wishart matrix.
    bartlett = np.tril(rng.standard_normal((rows, width, width)), -1)
    degrees = cases[:, None] - 1 - np.arange(width)
    bartlett += np.sqrt(rng.chisquare(degrees))[:, None, :] * np.eye(width)
    errors = np.linalg.solve(bartlett, found.unit_roots)
    shifts = np.einsum("ri,rij->rj", rng.standard_normal((rows, width)), errors)
    return RootMoments(np.ones(rows), found.means + shifts, errors * np.sqrt(cases)[:, None, None])
