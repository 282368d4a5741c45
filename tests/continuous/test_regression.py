"""The statistics and the least squares of a Gaussian node, against the textbook's formulas."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pgm.factors.gaussian import LinearGaussian
from pgm.nodes.chance import Prior
from pgm.nodes.regression import log_likelihood, regression
from pgm.nodes.root_moments import RootMoments
from pgm.nodes.statistics import Moments

U = np.array([1.0, 2, 3, 4])
Y = np.array([1.0, 3, 4, 8])


def line(inputs, width=1, rows=1, std=1.0):
    zeros = np.zeros((rows, width))
    mixing = np.tile(np.eye(width), (rows, 1, 1))
    return LinearGaussian(zeros, np.zeros((rows, width, inputs)), mixing, zeros + std)


def as_line(found):
    roots = np.linalg.cholesky(found.covs)
    stds = roots.diagonal(axis1=1, axis2=2)
    return LinearGaussian(found.intercepts, found.weights, roots / stds[:, None, :], stds)


def of_columns(*columns):
    return RootMoments.of_cases(np.column_stack(columns))


@pytest.mark.parametrize("cut", [1, 2, 4])
def test_a_large_offset_changes_only_the_intercept(cut):
    statistics = of_columns(1e9 + U[:cut], Y[:cut]) + of_columns(1e9 + U[cut:], Y[cut:])
    found = regression(statistics, Prior(), line(1))
    assert_allclose(found.weights, 11 / 5, rtol=1e-12)
    assert_allclose(found.intercepts, -2200000001.5, rtol=1e-12)
    assert_allclose(found.covs, 9 / 20, rtol=1e-11)
    assert_allclose(log_likelihood(statistics, as_line(found)), -4.0787387404, rtol=1e-10)


@pytest.mark.parametrize("offset", [0, 32.1, 1e9 + 0.1])
def test_collinear_parents_share_one_effect(offset):
    found = regression(of_columns(U / 10, U / 5 + offset, Y), Prior(), line(2))
    assert_allclose(found.weights.ravel(), [11, 5.5], rtol=1e-5)
    assert_allclose(found.covs, 9 / 20, rtol=1e-5)
    assert not found.floored.any()


def test_an_exact_line_is_on_a_floor_that_scales_with_the_data():
    small, large = (regression(of_columns(U, unit * U), Prior(), line(1)) for unit in (2, 2e9))
    assert small.floored.all()
    assert_allclose(small.covs, 5e-12, rtol=1e-12)
    assert_allclose(large.covs, 1e18 * small.covs, rtol=1e-12)


def test_a_variance_of_zero_stays_while_the_data_allows_it():
    statistics = of_columns(U / 10, 0.3 * U + 0.7)
    found = regression(statistics, Prior(), line(1, std=0))
    assert found.covs == 0
    exact = line(1, std=0)._replace(intercepts=found.intercepts, weights=found.weights)
    assert log_likelihood(statistics, exact) == 0
    assert log_likelihood(of_columns(U, Y), exact) == -np.inf


def test_the_noise_on_a_long_trend_is_kept():
    steps = 1e3 + 1e-3 * np.random.default_rng(0).standard_normal(20_000)
    path = steps.cumsum()
    found = regression(of_columns(path[:-1], path[1:]), Prior(), line(1))
    assert_allclose(np.sqrt(found.covs), steps.std(), rtol=1e-3)


@pytest.mark.parametrize("held", [(), ("mean",), ("coefficients",), ("mean", "cov")])
@pytest.mark.parametrize("as_squares", [False, True])
def test_weighted_and_uncertain_vectors_give_the_normal_equations(held, as_squares):
    rng = np.random.default_rng(1)
    vectors = rng.normal(3, 1, (60, 5))
    roots = rng.normal(0, 0.3, (60, 5, 2))
    weights = rng.random(60)
    rows = rng.integers(-1, 2, 60).astype(np.int32)
    old = line(3, width=2, rows=3)
    old = old._replace(intercepts=rng.random((3, 2)), weights=rng.random((3, 2, 3)))
    statistics = RootMoments.of_groups(vectors, rows, 3, weights, roots)
    if as_squares:
        scatters = statistics.roots.mT @ statistics.roots
        statistics = Moments(statistics.weights, statistics.means, scatters)
    found = regression(statistics, Prior(held=frozenset(held)), old)

    for row in range(2):
        shares = weights * (rows == row) / weights[rows == row].sum()
        padded = np.column_stack([np.ones(60), vectors])
        products = (padded.T * shares) @ padded
        products[1:, 1:] += np.einsum("n,nik,njk->ij", shares, roots, roots)
        errors = np.column_stack([-old.intercepts[row], -old.weights[row], np.eye(2)])
        free = [0] * ("mean" not in held) + [1, 2, 3] * ("coefficients" not in held)
        errors[:, free] -= np.linalg.solve(products[free][:, free], products[free] @ errors.T).T
        assert_allclose(found.intercepts[row], -errors[:, 0], rtol=1e-9)
        assert_allclose(found.weights[row], -errors[:, 1:4], rtol=1e-9)
        expected = np.eye(2) if "cov" in held else errors @ products @ errors.T
        assert_allclose(found.covs[row], expected, rtol=1e-9)
    assert_allclose(found.weights[2], old.weights[2], rtol=0)
    assert_allclose(found.intercepts[2], old.intercepts[2], rtol=0)
