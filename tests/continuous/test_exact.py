"""Networks with exact nodes, vague priors and wild units, against conditioning in fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pgm


def conditioned(weights, stds, given):
    """Return the means, the variances and the log density, taking the observations in order."""
    count = len(stds)
    spread = np.full((count, count), Fraction(0))
    for at in range(count):
        spread[at] = np.array(list(map(Fraction, weights[at]))) @ spread
        spread[at, at] = Fraction(stds[at])
    mean, cov, log = np.full(count, Fraction(0)), spread @ spread.T, 0
    for at, value in given.items():
        gap, variance = Fraction(value) - mean[at], cov[at, at]
        assert variance or not gap
        if variance:
            log -= (math.log(2 * math.pi * variance) + gap * gap / variance) / 2
            mean = mean + cov[at] * gap / variance
            cov = cov - np.outer(cov[at], cov[at]) / variance
    return mean.astype(float), cov.diagonal().astype(float), log


@pytest.mark.parametrize("seed", range(30))
def test_any_variable_may_be_exact_and_observed(seed, either_way):
    rng = np.random.default_rng(seed)
    count = 9
    weights = np.tril(rng.integers(-3, 4, (count, count)) * (rng.random((count, count)) < 0.4), -1)
    stds = rng.choice([0, 0, 1, 2, 1e-4], count)
    stds[0] = rng.choice([1, 1e9])
    values = np.zeros(count)
    for at in range(count):
        values[at] = weights[at] @ values + (stds[at] >= 1) * rng.integers(-2, 3)
    given = {at: values[at] for at in range(count) if rng.random() < 0.4}
    mean, variance, log = conditioned(weights.tolist(), stds.tolist(), given)
    units = 10 ** rng.uniform(-20, 20, count)
    slopes = weights * units[:, None] / units
    net = pgm.BayesNet(
        pgm.Gaussian(
            at,
            0,
            stds[at] * units[at],
            coefficients={up: w for up, w in enumerate(slopes[at]) if w},
        )
        for at in range(count)
    )
    seen = {at: value * units[at] for at, value in given.items()}
    joint = net.query(list(range(count)), seen)
    found = net.marginals(seen).numeric
    scale = np.sqrt(variance) + 1
    for means, spreads in ((joint.mean, joint.std), (found["mean"], found["std"])):
        assert_allclose((means / units - mean) / scale, 0, atol=1e-6)
        assert_allclose(spreads / units, np.sqrt(variance), rtol=1e-6, atol=1e-9)
    holed = net.log_likelihood([seen, {0: 0.0}])[0]
    assert holed == pytest.approx(net.log_probability(seen), abs=1e-6)
    # Where an observation is implied by others, the density depends on which are counted first.
    noises = np.linalg.inv(np.eye(count) - weights)[list(given)] * (stds > 0)
    if given and np.linalg.matrix_rank(noises, tol=1e-9) == len(given):
        assert holed + np.log(units[list(given)]).sum() == pytest.approx(log, abs=1e-6)
