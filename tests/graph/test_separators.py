import random
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given as for_any

import pgm
from pgm import DAG
from tests.graph.witness import questions, random_dag, seeds, subsets


def assert_minimal_or_none(found, candidates, works):
    if found is None:
        assert not any(map(works, subsets(candidates)))
    else:
        assert set(found) <= set(candidates)
        assert [subset for subset in subsets(found) if works(subset)] == [found]


@for_any(seeds)
def test_a_separator_is_minimal_and_found_whenever_one_exists(seed):
    for dag, xs, ys, hidden in questions(seed):

        def separates(given, dag=dag, xs=xs, ys=ys):
            return nx.is_d_separator(dag.graph, set(xs), set(ys), set(given))

        candidates = [name for name in dag.variables if name not in xs + ys + hidden]
        assert_minimal_or_none(dag.separator(xs, ys, hidden), candidates, separates)


def adjusts_in_a_linear_model(dag, treatments, outcomes):
    """Return a test of whether regressing on a set recovers the true effect, for random weights."""
    rng, size = np.random.default_rng(0), len(dag.variables)
    weights = nx.to_numpy_array(dag.graph) * rng.uniform(0.5, 1.5, (size, size))
    reach = np.linalg.inv(np.eye(size) - weights)
    covariance = reach.T @ np.diag(rng.uniform(0.5, 1.5, size)) @ reach
    xs, ys = dag._structure.disjoint(x=treatments, y=outcomes)
    weights[:, xs] = 0
    effect = np.linalg.inv(np.eye(size) - weights)[np.ix_(xs, ys)]

    def works(given):
        known = xs + dag._structure.names.select(given)
        slopes = np.linalg.solve(covariance[np.ix_(known, known)], covariance[np.ix_(known, ys)])
        return np.allclose(slopes[: len(xs)], effect, rtol=0, atol=1e-9)

    return works


@for_any(seeds)
def test_an_adjustment_set_gives_the_true_effect_and_is_found_whenever_one_exists(seed):
    for dag, xs, ys, hidden in questions(seed, count=20):
        candidates = [name for name in dag.variables if name not in xs + ys + hidden]
        works = adjusts_in_a_linear_model(dag, xs, ys)
        assert_minimal_or_none(dag.adjustment_set(xs, ys, hidden), candidates, works)


@pytest.mark.parametrize(
    ("text", "hidden", "expected"),
    [
        ("X <- Z -> Y <- X", (), ("Z",)),
        ("X <- Z -> Y <- X", "Z", None),
        ("X <- U -> W -> Y <- X", "U", ("W",)),
        ("X <- A -> M <- B -> Y <- X", ["A", "B"], ()),
        ("X -> M -> Y <- U -> X", "U", None),
        ("Y -> X", (), None),
    ],
    ids=["confounder", "hidden confounder", "proxy", "M-bias", "front door only", "reversed"],
)
def test_classic_adjustments(text, hidden, expected):
    assert DAG(text).adjustment_set("X", "Y", hidden=hidden) == expected


def test_a_hidden_treatment_is_refused():
    with pytest.raises(pgm.ModelError, match="treatment and hidden"):
        DAG("X -> Y").adjustment_set("X", "Y", hidden="X")


def separations(dag):
    return [
        dag.d_separated(x, y, given)
        for x, y in combinations(dag.variables, 2)
        for given in subsets([name for name in dag.variables if name not in (x, y)])
    ]


@for_any(seeds)
def test_graphs_are_equivalent_just_when_they_separate_alike(seed):
    rng = random.Random(seed)
    dag = random_dag(rng, most=5)
    for _ in range(8):
        order = rng.sample(dag.variables, len(dag.variables))
        other = DAG([sorted(edge, key=order.index) for edge in dag.edges], dag.variables)
        assert dag.equivalent(other) == (separations(dag) == separations(other))


def test_equivalence_needs_the_same_variables_and_pairs():
    chain = DAG("A -> B -> C")
    assert chain.equivalent("C -> B -> A")
    assert not chain.equivalent("A -> B -> C; D")
    assert not chain.equivalent("A -> C -> B")


@for_any(seeds)
def test_the_listed_independences_hold_and_cover_every_missing_arc(seed):
    dag = random_dag(random.Random(seed))
    verdicts = [dag.check(claim) for claim in dag.independencies()]
    assert all(verdicts)
    covered = {frozenset([*each.x, y]) for each in verdicts for y in each.y}
    assert covered == set(map(frozenset, nx.non_edges(dag.graph.to_undirected())))


def test_listing_too_many_independences_is_refused(limit_memory):
    limit_memory("1 MB")
    with pytest.raises(pgm.TooLargeError, match="markov_blanket"):
        DAG(variables=range(1000)).independencies()
