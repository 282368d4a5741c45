"""Parameters drawn from their conjugate posteriors, given a node's experience."""

import numpy as np

from pgm.arrays import Floats, log_of
from pgm.nodes.experience import Experience
from pgm.nodes.root_moments import RootMoments, triangular
from pgm.nodes.statistics import ratio


def seen_shares(experience: Experience) -> Floats:
    """Return, by row, the share of the cases that were observed and not filled in by EM."""
    return ratio(experience.seen_weights, experience.statistics.weights, 0.0)


def concentrations(counts: Floats, experience: Experience) -> Floats:
    """Return the Dirichlet posterior for `counts`, whose axes run from rows to states.

    With no prior and no pseudocount, one case is shared among the states (Perks, 1947).
    """
    vague = 0 if experience.has_prior else 1 / counts.shape[-1]
    return np.asarray((counts.T * seen_shares(experience)).T + (experience.pseudocount or vague))


def dirichlet(shapes: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return `count` draws of a distribution along the last axis of `shapes`."""
    size = (count, *shapes.shape)
    # A gamma variate of a small shape underflows, so its logarithm is drawn.
    logs = log_of(rng.standard_gamma(shapes + 1, size))
    logs -= rng.standard_exponential(size) / shapes.clip(1e-300)
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    weights = np.where(shapes > 0, weights.clip(np.finfo(float).tiny), 0)
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def normal_inverse_wishart(experience: Experience, rng: np.random.Generator) -> RootMoments:
    """Return a mean and a covariance for each row, as the statistics of one case.

    Each row needs more cases than its vectors have entries.
    """
    found = RootMoments.of_moments(experience.statistics)
    cases = experience.seen_weights
    rows, width = found.means.shape
    # Bartlett's decomposition of a Wishart matrix.
    bartlett = np.tril(rng.standard_normal((rows, width, width)), -1)
    degrees = cases[:, None] - 1 - np.arange(width)
    bartlett += np.sqrt(rng.chisquare(degrees))[:, None, :] * np.eye(width)
    unit_roots = np.linalg.solve(bartlett, found.unit_roots)
    shifts = np.einsum("ri,rij->rj", rng.standard_normal((rows, width)), unit_roots)
    roots = triangular(unit_roots * np.sqrt(cases)[:, None, None])
    return RootMoments(np.ones(rows), found.means + shifts, roots)
