"""The Gaussian factor under variable elimination, against worked cases and dense algebra."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from pgm.factors.gaussian import GaussianFactor, LinearGaussian, decorrelated
from pgm.factors.protocol import multiply
from pgm.inference.variable_elimination import eliminate


def node(own, mean, std, weights=None, rank=0):
    weights = weights or {}
    line = LinearGaussian(
        np.array([mean], float),
        np.array([list(weights.values())], float),
        np.ones((1, 1)),
        np.array([std], float),
    )
    return line.factor(tuple(weights), (own,), rank)


def given(factors, values, *asked):
    posterior, total = multiply(factors).condition(values).split(*asked)
    return posterior.intercepts, posterior.root @ posterior.root.mT, total


@pytest.mark.parametrize("prior", [1e9, 1e100, math.inf])
def test_a_vague_prior_leaves_the_data(prior):
    factors = [node(0, 0, prior), node(1, 0, 1, {0: 1}), node(2, 0, 1, {0: 1})]
    mean, cov, total = given(factors, {1: 3, 2: 5}, 0)
    assert_allclose([mean[0], cov[0, 0]], [4, 0.5], rtol=1e-14)
    spread = 0 if prior == math.inf else math.log(prior)
    assert total.log_scale + spread == pytest.approx(-1 - math.log(2 * math.pi * 2**0.5))


def test_what_the_evidence_leaves_flat_is_marked():
    factors = [node(0, 0, math.inf), node(1, 0, math.inf), node(2, 0, 2, {0: 0.1, 1: 0.3})]
    factors.append(node(3, 0, 1, {0: 0.1, 1: 0.3}))
    posterior, _ = multiply(factors).condition({3: 7}).split(0, 1, 2)
    assert posterior.is_flat.tolist() == [True, True, False]
    assert posterior.intercepts[2] == pytest.approx(7)
    assert (posterior.root[2] ** 2).sum() == pytest.approx(5)


def test_exact_equations_may_repeat_but_not_disagree():
    factors = [node(0, 0, 1), node(1, 0, 2), node(2, 0, 0, {0: 1, 1: 1}, 1)]
    factors.append(node(3, 0, 0, {0: 2, 1: 2}, 2))
    mean, cov, total = given(factors, {2: 5, 3: np.array([10, 11])}, 0, 1)
    assert_allclose(mean[0], [1, 4])
    assert_allclose(cov, [[0.8, -0.8], [-0.8, 0.8]])
    assert total.masses == 1
    assert_allclose(total.log_scale, [-2.5 - math.log(10 * math.pi) / 2, -math.inf])


def test_nearly_equal_readings_keep_their_difference():
    d = 2.0**-30
    factors = [node(0, 0, 1), node(1, 0, 1), node(2, 0, d, {0: 1, 1: 1})]
    factors.append(node(3, 0, d, {0: 1, 1: 1 + d}))
    mean, cov, _ = given(factors, {2: 2, 3: 2 + d}, 0, 1)
    assert_allclose(mean, [0.9999999998137, 1.000000000186], rtol=1e-8)
    assert_allclose(cov[0], [0.4000000002235, -0.4000000000373], rtol=1e-8)


def test_the_maximum_is_the_density_at_the_mode():
    joint = node(0, 1, 2).product(node(1, 0, 3, {0: 2}))
    assert joint.max_out(0, 1).log_scale == pytest.approx(-math.log(2 * math.pi * 6))


@pytest.mark.parametrize("seed", range(20))
def test_elimination_equals_dense_conditioning_in_every_row(seed):
    rng = np.random.default_rng(seed)
    rows, count = 3, 7
    weights = np.tril(rng.normal(size=(rows, count, count)), -1) * (
        rng.random((count, count)) < 0.6
    )
    stds = rng.uniform(0.5, 2, (rows, count))
    stds[:, 1:4] *= rng.random((rows, 3)) < 0.6
    units = 10.0 ** rng.integers(-30, 30, count)
    intercepts = rng.normal(size=(rows, count))
    values = rng.normal(size=(2, rows))
    values[1, 0] = np.nan
    factors = [GaussianFactor.observation(5 + v, values[v] * units[5 + v]) for v in range(2)]
    for v, unit in enumerate(units):
        slopes = weights[:, v, None, :v] * unit / units[:v]
        parts = intercepts[:, v, None] * unit, slopes, np.ones((1, 1)), stds[:, v, None] * unit
        factors.append(LinearGaussian(*parts).factor(tuple(range(v)), (v,)))
    order = rng.permutation([0, 2, 4, 5, 6]).tolist()
    posterior, total = eliminate(factors, order).split(3, 1)
    for row in range(rows):
        spread = np.linalg.inv(np.eye(count) - weights[row])
        mean = spread @ intercepts[row]
        cov = spread * stds[row] ** 2 @ spread.T
        seen = [5, 6] if row else [5]
        value = values[: len(seen), row]
        gain = cov[:, seen] @ np.linalg.inv(cov[np.ix_(seen, seen)])
        root = posterior.root[row] / units[[3, 1], None]
        wanted = (mean + gain @ (value - mean[seen]))[[3, 1]]
        assert_allclose(posterior.intercepts[row] / units[[3, 1]], wanted, atol=1e-9)
        assert_allclose(root @ root.T, (cov - gain @ cov[seen])[[3, 1]][:, [3, 1]], atol=1e-9)
        density = multivariate_normal(mean[seen], cov[np.ix_(seen, seen)]).logpdf(value)
        assert total.log_scale[row] + np.log(units[seen]).sum() == pytest.approx(density)


@pytest.mark.parametrize("rank", range(5))
def test_covariances_of_any_rank_and_units_are_decorrelated(rank):
    units = np.array([1e-20, 1, 1e9, 3])
    roots = np.random.default_rng(rank).normal(size=(50, 4, rank)) * units[:, None]
    mixing, stds, is_valid = decorrelated(roots @ roots.mT)
    assert is_valid.all()
    assert ((stds > 0).sum(axis=1) == rank).all()
    found = mixing * stds[:, None, :] ** 2 @ mixing.mT
    assert_allclose((found - roots @ roots.mT) / np.outer(units, units), 0, atol=1e-12)


def test_a_matrix_that_is_no_covariance_is_told():
    wrong = [[[1, 2], [2, 1]], [[0, 1e-9], [1e-9, 1]], [[-1e-30, 0], [0, 1]], [[np.inf, 1], [1, 1]]]
    assert not decorrelated(np.array(wrong))[2].any()
