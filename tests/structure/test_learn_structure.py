import random
from itertools import permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given as for_any
from hypothesis import settings

import pgm
from pgm.learning.structure import skeleton
from pgm.learning.structure.dependence import Dependence
from pgm.learning.structure.sample import read_sample
from pgm.learning.structure.scores import Score
from pgm.learning.structure.tree import _best_arborescence
from tests.graph.witness import random_dag, seeds, subsets
from tests.structure.simulate import simulate

METHODS = ["search", "pc", "tree"]
TRUTH = pgm.DAG("A -> C <- B; C -> D -> E; B -> F -> E; G")
DATA = simulate(TRUTH, 20_000)


@pytest.mark.parametrize("options", [{}, {"kind": "bdeu"}, {"method": "pc"}], ids=str)
def test_the_true_graph_is_recovered_in_any_column_order(options):
    for data in (DATA, DATA.iloc[:, ::-1]):
        found = pgm.learn_structure(data, **options)
        assert found.equivalent(TRUTH)
        assert found.variables == tuple(data.columns)


@pytest.mark.parametrize("method", METHODS)
def test_arcs_that_could_go_either_way_follow_the_columns(method):
    data = simulate("A -> B -> C -> D", 5000)
    assert pgm.learn_structure(data, method) == pgm.DAG("A -> B -> C -> D")
    assert pgm.learn_structure(data.iloc[:, ::-1], method) == pgm.DAG("A <- B <- C <- D")


@pytest.mark.parametrize("method", METHODS)
def test_compiled_or_not_a_chain_is_found(either_way, method):
    data = simulate("A -> B -> C", 400, seed=1, evenness=0.5)
    assert pgm.learn_structure(data, method).equivalent("A -> B -> C")


@for_any(seeds)
def test_no_further_parent_passes_the_ceiling_at_which_the_search_stops_looking(seed):
    rng = random.Random(seed)
    data = simulate("A -> C <- B; D", rng.choice([5, 50, 500]), seed, rng.randint(2, 6), 0.2)
    data["D"] = data["C"] % 2
    score = Score(read_sample(data, kinds="categorical"), "bic", 10)
    if min(score.sample.sizes) > 1:
        for parents in [], [0], [0, 1]:
            assert score.family(3, [*parents, 2]) <= score.ceiling(3, parents) + 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_the_ceiling_does_not_change_the_graph(seed, monkeypatch):
    data = simulate("A -> C <- B; C -> D <- A; D -> E", 600, seed, [3, 6, 5, 2, 4], 0.05)
    found = pgm.learn_structure(data)
    monkeypatch.setattr(Score, "ceiling", lambda *_: np.inf)
    assert pgm.learn_structure(data) == found


@settings(max_examples=15)
@for_any(seeds)
def test_no_single_change_improves_on_the_search(seed):
    rng = random.Random(seed)
    data, kind = simulate(random_dag(rng, most=5), 500, seed), rng.choice(["bic", "bdeu"])
    found = pgm.learn_structure(data, kind=kind)
    reached = pgm.score(found, data, kind)
    for arc in permutations(found.variables, 2):
        edges = (set(found.edges) ^ {arc}) - {arc[::-1]}
        if nx.is_directed_acyclic_graph(nx.DiGraph(list(edges))):
            assert pgm.score(pgm.DAG(edges, found.variables), data, kind) <= reached + 1e-5


@pytest.mark.parametrize("method", METHODS)
@for_any(seeds)
def test_constraints_are_always_met(method, seed):
    rng = random.Random(seed)
    dag = random_dag(rng, most=7)
    most = 1 if method == "tree" else rng.randint(0, 3)
    order = rng.sample(dag.variables, len(dag.variables))
    required = [
        (parent, child)
        for at, child in enumerate(order)
        for parent in [each for each in order[:at] if rng.random() < 0.15][:most]
    ]
    forbidden = [
        arc for arc in permutations(order, 2) if arc not in required and rng.random() < 0.3
    ]
    found = pgm.learn_structure(simulate(dag, 600, seed), method, required, forbidden, most)
    assert set(required) <= set(found.edges)
    assert not set(forbidden) & set(found.edges)
    assert max(map(len, found._structure.parents)) <= most


@pytest.mark.parametrize("method", METHODS)
def test_forbidding_one_direction_gives_the_other(method):
    found = pgm.learn_structure(DATA[["C", "D"]], method, forbidden="C -> D")
    assert found.edges == [("D", "C")]


@for_any(seeds)
def test_pc_is_exact_when_its_tests_are(monkeypatch, seed):
    dag = random_dag(random.Random(seed), most=9)

    def oracle(sample, *sets):
        return Dependence(
            0.0, float(dag.d_separated(*map(dag._structure.named, sets))), False, 0.0, 1, 0
        )

    monkeypatch.setattr(skeleton, "dependence", oracle)
    assert pgm.learn_structure(pd.DataFrame(0, [0], dag.variables), "pc").equivalent(dag)


@settings(max_examples=10)
@for_any(seeds)
def test_the_skeleton_of_pc_ignores_the_order_of_columns(seed):
    data = simulate(random_dag(random.Random(seed), 8, 10), 400, seed)
    one, other = (pgm.learn_structure(each, "pc") for each in (data, data.iloc[:, ::-1]))
    assert set(map(frozenset, one.edges)) == set(map(frozenset, other.edges))


def test_pc_refuses_work_that_would_not_end(monkeypatch):
    monkeypatch.setattr(skeleton, "_MOST_TESTS", 5)
    with pytest.raises(pgm.TooLargeError, match="max_parents=0"):
        pgm.learn_structure(DATA, "pc")


@for_any(seeds)
def test_the_tree_is_the_heaviest_of_all(seed):
    weights = np.random.default_rng(seed).random((5, 4))
    weights[4] -= 1
    np.fill_diagonal(weights, -np.inf)

    def is_tree(parents):
        return all({parents[at] for at in some} - set(some) for some in subsets(range(4)) if some)

    trees = filter(is_tree, product(range(5), repeat=4))
    best = max(trees, key=lambda parents: weights[parents, range(4)].sum())
    assert _best_arborescence(weights) == list(best)


@pytest.mark.parametrize("method", METHODS)
def test_odd_but_valid_data(method):
    assert pgm.learn_structure(DATA[["A"]].head(1), method) == pgm.DAG("A")
    copies = pd.DataFrame({0: DATA.A, 1: DATA.A.astype(str), "Fixed": True})
    assert (0, 1) in map(tuple, map(sorted, pgm.learn_structure(copies[[0, 1]], method).edges))
    assert pgm.learn_structure(copies, method).variables == (0, 1, "Fixed")


def test_pc_refuses_holes_unless_it_is_told_to_skip_them():
    holed = DATA.mask(np.random.default_rng(0).random(DATA.shape) < 0.1)
    with pytest.raises(pgm.EvidenceError, match="skip_missing=True"):
        pgm.learn_structure(holed, "pc")
    assert pgm.learn_structure(holed, "pc", skip_missing=True).equivalent(TRUTH)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "serch"}, "Did you mean 'search'"),
        ({"kind": "aic"}, "'bic', 'bdeu'"),
        ({"equivalent_sample_size": 0}, "positive"),
        ({"alpha": 5}, "between 0 and 1"),
        ({"max_parents": -1}, "max_parents"),
        ({"skip_missing": True}, 'method="pc"'),
        ({"required": "A -> Z"}, "no variable 'Z'"),
        ({"forbidden": [("a", "B")]}, "Did you mean 'A'"),
        ({"required": "A -> B -> A"}, "cycle"),
        ({"required": "A -> B", "forbidden": "A -> B"}, "A -> B is both"),
        ({"required": "A -> C <- B", "max_parents": 1}, "C is required to have 2"),
        ({"required": "A -> C <- B", "method": "tree"}, "C is required to have 2"),
    ],
)
def test_a_bad_request_is_refused(options, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.learn_structure(DATA, **options)


def test_a_column_of_identifiers_is_refused():
    with pytest.raises(pgm.EvidenceError, match=r"'index' has 20,000 different.*drop"):
        pgm.learn_structure(DATA.reset_index())
