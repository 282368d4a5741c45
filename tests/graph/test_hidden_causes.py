"""Every question of independence, on graphs with hidden variables and bidirected arcs."""

import pickle
import random
from itertools import combinations, islice, pairwise, permutations, product

import networkx as nx
import pytest
from hypothesis import given as for_any

import pgm
from pgm import DAG
from pgm.graph.claims import Claim
from tests.graph.witness import (
    blockers,
    minimal_sets,
    observed,
    questions,
    random_dag,
    seeds,
    spelt_out,
    subsets,
)


def separates(dag, xs, ys):
    graph = spelt_out(dag)
    return lambda given: nx.is_d_separator(graph, set(xs), set(ys), set(given))


def written_out(path):
    """Return the nodes of `path` in `spelt_out`, whose causes are named in declared order."""
    nodes = [path.nodes[0]]
    for (a, b), arrow in zip(pairwise(path.nodes), path.arrows, strict=True):
        nodes += [f"U{min(a, b)}{max(a, b)}", b] if arrow == "<->" else [b]
    return nodes


@for_any(seeds)
def test_paths_equal_those_with_the_causes_spelt_out(either_way, seed):
    for dag, xs, ys, given in questions(seed, count=4, most=6, confounded=True):
        full = DAG(spelt_out(dag))
        expected = list(full.paths(xs, ys))
        paths = list(dag.paths(xs, ys, given))
        assert sorted(map(written_out, paths)) == sorted(path.path for path in expected)
        assert paths == sorted(paths, key=lambda path: len(path.nodes))
        for path in paths:
            assert path.blockers == blockers(full, written_out(path), given)
            assert path.causal == (set(pairwise(written_out(path))) <= set(dag.edges))
        opened = [path for path in paths if path.open]
        verdict = dag.check(Claim(tuple(xs), tuple(ys), tuple(given)))
        assert verdict.holds == separates(dag, xs, ys)(given) == (not opened)
        if opened:
            assert len(verdict.path) == len(opened[0].nodes)
            assert any(f": {path._written()} is open" in str(verdict) for path in opened)


@for_any(seeds)
def test_pairwise_claims_are_every_minimal_separator(either_way, seed):
    dag = random_dag(random.Random(seed), 4, 7, confounded=True)
    expected = [
        (x, y, sorted(given))
        for x, y in combinations(observed(dag), 2)
        for given in minimal_sets(set(observed(dag)) - {x, y}, separates(dag, [x], [y]))
    ]
    claims = list(dag.independencies(pairwise=True))
    assert sorted((*c.x, *c.y, sorted(c.given)) for c in claims) == sorted(expected)

    local = dag.independencies()
    assert all(map(dag.check, local))
    assert all(set(claim.names) <= set(observed(dag)) for claim in local)
    covered = {frozenset([*claim.x, y]) for claim in local for y in claim.y}
    assert covered == {frozenset([x, y]) for x, y, _ in expected}


@for_any(seeds)
def test_a_blanket_is_the_least_observed_shield(seed):
    dag = random_dag(random.Random(seed), confounded=True)
    for name in dag.variables:
        others = set(observed(dag)) - {name}
        expected = {
            other for other in others if not separates(dag, [name], [other])(others - {other})
        }
        assert set(dag.markov_blanket(name)) == expected


def separations(dag):
    names = observed(dag)
    return [
        dag.d_separated(x, y, given)
        for x, y in combinations(names, 2)
        for given in subsets([name for name in names if name not in (x, y)])
    ]


@for_any(seeds)
def test_graphs_are_equivalent_just_when_the_observed_separate_alike(seed):
    rng = random.Random(seed)
    dag = random_dag(rng, 4, 5, confounded=True)
    for _ in range(6):
        order = rng.sample(dag.variables, len(dag.variables))
        pairs = [sorted(pair, key=order.index) for pair in dag.edges + dag.bidirected]
        bidirected = rng.sample(pairs, rng.randint(0, len(pairs) // 2))
        arcs = [pair for pair in pairs if pair not in bidirected]
        other = DAG(arcs, dag.variables, bidirected=bidirected, hidden=dag.hidden)
        assert dag.equivalent(other) == (separations(dag) == separations(other))


def test_a_discriminating_path_tells_two_graphs_apart():
    common = "X -> Q <-> B; Q -> Y; "
    assert not DAG(common + "B -> Y").equivalent(common + "B <-> Y")
    assert DAG("A <-> B").equivalent(DAG("A <- U -> B", hidden="U"))


@for_any(seeds)
def test_the_class_directs_just_what_every_equivalent_graph_does(seed):
    dag = random_dag(random.Random(seed), most=5)
    members = {
        DAG([sorted(edge, key=order.index) for edge in dag.edges], dag.variables)
        for order in permutations(dag.variables)
    }
    expected = separations(dag)
    arcs = [set(member.edges) for member in members if separations(member) == expected]
    found = dag.equivalence_class()
    assert set(found.directed) == set.intersection(*arcs)
    assert len(found.directed) + len(found.undirected) == len(dag.edges)


def test_a_class_is_refused_for_bidirected_arcs():
    with pytest.raises(pgm.ModelError, match="hidden='U'"):
        DAG("A <-> B").equivalence_class()


def test_explanations_name_hidden_causes():
    assert str(DAG("A <-> B").check("A ⊥ B")).splitlines() == [
        "Not independent: A <-> B is open.",
        "  A shares a hidden cause with B, and nothing can block an arc.",
    ]
    assert str(DAG("A <-> B <- U -> C", hidden="U").check("A ⊥ C | B")).splitlines() == [
        "Not independent: A <-> B <- U -> C is open.",
        "  B is a collider, opened because it is observed.",
        "  U is a fork, and is hidden.",
    ]


def test_listing_is_lazy():
    rungs = [[f"{side}{at}" for side in "AB"] for at in range(60)]
    layers = [["X"], *rungs, ["Y"]]
    dag = DAG([arc for upper, lower in pairwise(layers) for arc in product(upper, lower)])
    assert {len(path.nodes) for path in islice(dag.paths("X", "Y"), 20)} == {62}
    forks = DAG("X -> Y;" + ";".join(f"X <- A{at} <- B{at} -> Y" for at in range(60)))
    assert len(set(islice(forks.adjustment_sets("X", "Y"), 50))) == 50
    assert len(set(islice(forks.independencies(pairwise=True), 50))) == 50


def test_what_is_hidden_counts_in_equality_and_the_other_marks_do_not():
    dag = DAG("A -> B <-> C", hidden="A", exposures="B", positions={"A": (1, 2)})
    assert dag == DAG("C <-> B <- A", hidden=["A"])
    assert dag not in (DAG("A -> B <-> C"), DAG("A -> B; C", hidden="A"))
    for twin in (pickle.loads(pickle.dumps(dag)), DAG(dag), DAG(str(dag)), eval(repr(dag))):
        assert (twin, twin.exposures, twin.positions) == (dag, ("B",), {"A": (1, 2)})
    assert DAG(dag.graph) == dag == DAG([("A", "B")], bidirected=[("C", "B")], hidden="A")
    assert DAG(dag, hidden="C", exposures=()).hidden == ("A", "C")
    assert DAG(dag, exposures=()).exposures == ()
    numbered = DAG([(1, 2)], bidirected=[(1, 2)], outcomes=2)
    assert (eval(repr(numbered)), eval(repr(numbered)).outcomes) == (numbered, (2,))


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ({"hidden": "a"}, "Did you mean 'A'"),
        ({"bidirected": ("A", "B")}, "pair"),
        ({"bidirected": [("A", "B ")]}, "Spell them alike"),
        ({"positions": {"A": (1, float("nan"))}}, "two numbers"),
        ({"positions": [(1, 2)]}, "name: .x, y"),
    ],
)
def test_bad_marks_are_refused(marks, message):
    with pytest.raises(pgm.PGMError, match=message):
        DAG("A -> B", **marks)


def test_a_claim_is_text_that_knows_its_sets():
    [claim] = DAG([(1, 2), (2, 3)]).independencies(pairwise=True)
    for each in (claim, pickle.loads(pickle.dumps(claim))):
        assert (each, each.x, each.y, each.given) == ("1 ⊥ 3 | 2", (1,), (3,), (2,))
