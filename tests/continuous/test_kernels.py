"""The kernels for Gaussian networks and vectors answer as NumPy does, or decline."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pgm
from pgm import Gaussian
from pgm.inference.gaussian import compiled, pieces
from pgm.kernels import multinormal
from pgm.kernels.jit import compilation
from pgm.kernels.learning.tuning import BLOCK, NARROW_VECTORS
from tests.continuous.witness import build, random_nodes


def answers(net, rows):
    fitted = pgm.fit(net, rows, max_iter=2, tol=0)
    numbers = rows.select_dtypes("float").columns
    return [
        net.log_likelihood(rows),
        net.impute(rows)[numbers],
        net.predict(rows, list(numbers[:2])),
        fitted.training.log_likelihoods,
        *[table.values for node in fitted.nodes for table in node.tables.values()],
    ]


@pytest.mark.parametrize(("seed", "discrete"), [(0, 0), (1, 2), (2, 3)])
def test_rows_with_holes_are_the_same_in_either_tier(seed, discrete, monkeypatch):
    rng = np.random.default_rng(seed)
    net = build(random_nodes(rng, discrete))
    rows = net.sample(300, seed=seed)
    holes = rng.random(rows.shape) < 0.2
    holes[:, 0] = False
    rows = rows.mask(holes)
    with compilation("never"):
        expected = answers(net, rows)
    solved = []
    normal = compiled.SparseSystem.normal
    monkeypatch.setattr(
        compiled.SparseSystem, "normal", lambda *a: solved.append(normal(*a)) or solved[-1]
    )
    for ours, theirs in zip(answers(net, rows), expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9)
    assert sum(each is not None for each in solved) > 10


@pytest.mark.parametrize(("std", "is_answered"), [(0.5, True), (1e-3, False), (1e-9, False)])
def test_the_kernel_declines_a_nearly_singular_joint(std, is_answered, monkeypatch):
    net = pgm.BayesNet([Gaussian("A", 1e6, 1), Gaussian("B", 0, std, coefficients={"A": 1})])
    eliminated = []
    buckets = pieces.Piece.buckets
    monkeypatch.setattr(pieces.Piece, "buckets", lambda *a: eliminated.append(1) or buckets(*a))
    peak = net.query(["A", "B"]).pdf([1e6, 1e6])
    assert peak == pytest.approx(1 / (2 * np.pi * std), rel=1e-9)
    assert bool(eliminated) != is_answered


def test_many_rows_with_the_same_holes_share_their_matrices(monkeypatch):
    net = build(random_nodes(np.random.default_rng(0), 0))
    rows = net.sample(20, seed=0).drop(columns="X0")
    expected = net.log_likelihood(rows)
    monkeypatch.setattr(compiled, "CELL_SECONDS", 1)
    monkeypatch.delattr(compiled.SparseSystem, "solve")
    assert_allclose(net.log_likelihood(rows), expected)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("width", [1, 3, NARROW_VECTORS + 1])
def test_moments_and_distances_of_vectors(width):
    rng = np.random.default_rng(width)
    gaps = rng.normal(size=(width, 2 * BLOCK + 5))
    vectors = 1e9 + gaps
    gaps = vectors - 1e9
    weights = rng.random((3, gaps.shape[1])) * [[1], [0], [1e-200]]
    totals, means, scatters = multinormal.vector_moments(vectors, weights)
    assert not any(each[1].any() for each in (totals, means, scatters))
    for group in (0, 2):
        assert_allclose(means[group] - 1e9, np.average(gaps, 1, weights[group]), atol=1e-6)
        cov = np.cov(gaps, aweights=weights[group] / totals[group], ddof=0)
        assert_allclose(scatters[group] / totals[group], cov.reshape(width, -1), atol=1e-11)
    whiteners = np.tril(rng.normal(size=(2, width, width)))
    found = multinormal.squared_distances(vectors, np.full((2, width), 1e9), whiteners)
    assert_allclose(found, ((whiteners @ gaps) ** 2).sum(axis=1), rtol=1e-12)
