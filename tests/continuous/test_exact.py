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


@pytest.mark.parametrize("holes", [[], [0], [1], [2], [0, 1, 2]])
def test_singular_covariances_on_one_plane_have_densities_that_compare(holes):
    covs = np.array([[[1, 0.9], [0.9, 1]], [[1, -0.2], [-0.2, 4]]])
    plane = np.array([[1, 0], [0, 1], [3, -2]])
    coin = pgm.CPT("S", {"a": 0.5, "b": 0.5})
    flat, tilted = (
        [coin, pgm.Gaussian("V", np.zeros((2, len(axes))), parents="S", cov=axes @ covs @ axes.T)]
        for axes in (np.eye(2), plane)
    )
    point = np.array([0.5, 0.25])
    expected = pgm.BayesNet(flat).query("S", {"V": point}).to_numpy()
    density = pgm.BayesNet(flat).log_probability({"V": point})
    net = pgm.BayesNet(tilted)
    seen = {"V": plane @ point}
    rows = [seen, {"V": np.where(np.isin(range(3), holes), np.nan, seen["V"])}]
    assert net.query("S", seen).to_numpy() == pytest.approx(expected)
    assert net.predict_proba(rows, "S").to_numpy()[0] == pytest.approx(expected)
    assert net.log_probability(seen) == pytest.approx(density)
    assert net.log_likelihood(rows)[0] == pytest.approx(density)
    over_time = pgm.DynamicBayesNet(initial=[], transition=tilted)
    assert over_time.filter(rows, "S").to_numpy()[0] == pytest.approx(expected)


@pytest.mark.parametrize("holes", [[], [0], [1], [0, 1]])
def test_the_later_entry_of_a_vector_is_the_one_that_is_implied(holes):
    net = pgm.BayesNet([pgm.Gaussian("V", [0, 0], cov=[[1, -0.4], [-0.4, 0.16]])])
    rows = [{"V": [0.5, -0.2]}, {"V": np.where(np.isin(range(2), holes), np.nan, [0.5, -0.2])}]
    first = pgm.BayesNet([pgm.Gaussian("V", 0, 1)]).log_probability({"V": 0.5})
    assert net.log_likelihood(rows)[0] == pytest.approx(first)
