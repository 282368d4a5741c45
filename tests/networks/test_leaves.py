import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import pgm
from pgm import CPT, BayesNet, Gaussian, Multinomial, Poisson

KIND = CPT("Kind", {"a": 0.3, "b": 0.7})
COV = np.array([[2, 0.5], [0.5, 1]])


def densities(leaf, column):
    bound = BayesNet([KIND, leaf]).node(leaf.name)
    return bound.log_density(bound._read(column))


def test_gaussian_parameters_are_matched_by_label():
    leaf = Gaussian("X", {"b": 5, "a": 1}, pd.Series({"a": 2, "b": 3}), "Kind")
    expected = [stats.norm.logpdf(0.5, [1, 5], [2, 3]), [0, 0]]
    np.testing.assert_allclose(densities(leaf, [0.5, None]), expected, rtol=1e-12)
    bound = BayesNet([KIND, leaf]).node("X")
    assert bound.mean.to_dict() == {"a": 1, "b": 5}
    assert Gaussian("X", bound.mean, bound.std) == bound


def test_a_vector_with_holes_uses_the_entries_that_were_seen():
    leaf = Gaussian("X", {"a": [0, 1], "b": [2, 3]}, cov=COV, parents="Kind")
    expected = [
        [stats.multivariate_normal.logpdf([1, 2], mean, COV) for mean in ([0, 1], [2, 3])],
        stats.norm.logpdf(2, [1, 3], 1),
        [0, 0],
    ]
    np.testing.assert_allclose(densities(leaf, [[1, 2], [None, 2], None]), expected, rtol=1e-12)
    bound = BayesNet([KIND, leaf]).node("X")
    assert Gaussian("X", bound.mean, cov=bound.cov) == bound


def test_counts_match_scipy():
    found = densities(Poisson("N", [0, 2.5], "Kind"), [0, 3])
    np.testing.assert_allclose(found, stats.poisson.logpmf([[0], [3]], [0, 2.5]), rtol=1e-12)
    chances = [[0.5, 0.5, 0], [0.2, 0.3, 0.5]]
    counts = np.array([[2, 1, 0], [0, 1, 4]])
    expected = [stats.multinomial.logpmf(row, row.sum(), chances) for row in counts]
    for column in (counts, sparse.csr_array(counts)):
        np.testing.assert_allclose(densities(Multinomial("W", chances, "Kind"), column), expected)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Gaussian("X", [0, 1], {"a": 1, "b": -1}, "Kind"), "Kind = b must be positive"),
        (lambda: Gaussian("X", [0, np.nan], 1, "Kind"), "finite"),
        (lambda: Gaussian("X", [0, 0], cov=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: Gaussian("X", [0, 0], cov=[[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: Gaussian("X", {"a": 0, "b": 1}, 1), "parents="),
        (lambda: Poisson("N", -1), "zero or more"),
    ],
)
def test_bad_parameters_are_refused(make, message):
    with pytest.raises(pgm.ModelError, match=message):
        BayesNet([KIND, make()])


@pytest.mark.parametrize("value", [np.inf, -1e200])
def test_a_number_that_would_overflow_is_not_called_impossible(value):
    with pytest.raises(pgm.EvidenceError, match="too large to square"):
        densities(Gaussian("X", 0, 1), [value])


@pytest.mark.parametrize("value", [1.5, -1, "many", np.inf])
def test_a_bad_observation_is_named_by_its_row(value):
    with pytest.raises(pgm.EvidenceError, match="row 'second'"):
        densities(Poisson("N", 1), pd.Series({"first": 1, "second": value}))
