"""The table factor, and the textbook algorithms over it, against sums of logarithms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from pgm.factors.factor_graph import FactorGraph, Kind
from pgm.factors.table import TableFactor
from pgm.inference.backtracking import draw_states, most_likely_states
from pgm.inference.backward_pass import posteriors
from pgm.inference.variable_elimination import buckets, eliminate

SIZES = (2, 3, 1, 2, 3)
ALL = tuple(range(len(SIZES)))
ROWS = 4


def problem(seed):
    """Factors with zeros, some with rows, whose entries may lie very far apart, and their joint."""
    rng = np.random.default_rng(seed)
    factors, joint = [], np.zeros((ROWS, *SIZES))
    spread = rng.choice([1, 200, 5000])
    grid = np.indices(SIZES)
    for number in range(8):
        scope = tuple(rng.permutation(5)[: rng.integers(4)].tolist()) if number > 4 else (number,)
        rows = (ROWS,) if number == 0 or rng.random() < 0.3 else ()
        logs = spread * rng.uniform(-3, 3, rows + tuple(SIZES[v] for v in scope))
        logs = np.where(rng.random(logs.shape) < 0.05, -np.inf, logs)
        if spread < 1000:
            factors.append(TableFactor(scope, np.exp(logs)))
        else:
            factors.append(TableFactor.from_logs(scope, logs))
        entries = logs[(..., *(grid[v] for v in scope))]
        joint += entries if scope else entries.reshape(-1, 1, 1, 1, 1, 1)
    return rng, factors, joint


def summed_to(joint, scope):
    moved = np.moveaxis(joint, [v + 1 for v in scope], range(1, len(scope) + 1))
    return logsumexp(moved.reshape(*moved.shape[: len(scope) + 1], -1), axis=-1)


@given(st.integers(0, 2**32))
def test_elimination_and_its_backward_pass(seed):
    rng, factors, joint = problem(seed)
    order = rng.permutation(5).tolist()
    cut = rng.integers(6)
    found = eliminate(factors, order[:cut])
    np.testing.assert_allclose(found.logs(order[cut:]), summed_to(joint, order[cut:]), atol=1e-9)
    totals = summed_to(joint, ())
    np.testing.assert_allclose(found.log_total(), totals, atol=1e-9)
    totals[totals == -np.inf] = 0
    steps = list(buckets(factors, order[:cut]))
    for factor, posterior in zip(factors, posteriors(steps, factors), strict=True):
        expected = np.exp(summed_to(joint, factor.scope).T - totals).T
        np.testing.assert_allclose(posterior.array(factor.scope), expected, atol=1e-9)
        np.testing.assert_allclose(posterior.probabilities(factor.scope), expected, atol=1e-9)


@given(st.integers(0, 2**32))
def test_backtracking(seed):
    rng, factors, joint = problem(seed)
    order = rng.permutation(5).tolist()
    maximised = order[rng.integers(5) :]
    steps = list(buckets(factors, order, maximised))
    states = most_likely_states(steps, maximised)
    table = summed_to(joint, maximised)
    best = table.reshape(ROWS, -1).max(axis=1)
    np.testing.assert_allclose(steps[-1].result.logs(), best, atol=1e-9)
    np.testing.assert_allclose(table[(range(ROWS), *map(states.get, maximised))], best, atol=1e-9)
    drawn = draw_states(list(buckets(factors, order)), lambda _: rng.random(ROWS))
    assert ((joint[(range(ROWS), *map(drawn.get, ALL))] > -np.inf) == (best > -np.inf)).all()


def test_entries_that_drift_apart_and_back_are_not_lost():
    weights = [[0.3, 0.7], *[[0.001, 0.9]] * 120, *[[0.9, 0.001]] * 120, [0.6, 0.2]]
    product = eliminate([TableFactor((0,), np.array(each)) for each in weights], [])
    assert product.probabilities()[0] == pytest.approx(0.5625, rel=1e-10)
    assert product.log_total() == pytest.approx(-842.7133296400, rel=1e-12)


def test_a_graph_over_time_knows_its_initial_factors():
    table = np.full((2, 2), 0.5)
    graph = FactorGraph(
        sizes=[2, 2, 1],
        scopes=[(0,), (1, 1), (1,), (0, 1)],
        tables=[table[0], table, None, table],
        lags=[(0,), (1, 0), (0,), (0, 0)],
        phases=[(0, 3, 2), (0, 1, 2)],
        static=1,
    )
    assert graph.owners == [0, 1, 2, 1]
    assert graph.ancestors([2]) == {0, 1, 2}
    assert graph.ancestors([0]) == {0}
    assert (graph.order, graph.kind(2), graph.kind(1)) == (1, Kind.CONTINUOUS, Kind.DISCRETE)
