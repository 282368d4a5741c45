import json
import random
from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given as for_any

import pgm
from pgm import DAG
from pgm.graph import separation
from pgm.graph.claims import Claim
from pgm.graph.paths import all_paths
from pgm.kernels.jit import compilation
from tests.graph.witness import blockers, colliders, questions, random_dag, seeds, simple_paths

PIPES = DAG("Frost -> Crack <- Truck; Crack -> Drip -> Bill; Frost -> Ice; Owl")


@pytest.mark.parametrize(
    ("x", "y", "given", "separated"),
    [
        ("Frost", "Truck", [], True),
        ("Frost", "Truck", None, True),
        ("Frost", "Truck", "Bill", False),
        ("Ice", "Truck", ["Bill"], False),
        ("Ice", "Truck", {"Bill", "Frost"}, True),
        ("Ice", "Bill", {"Drip": True}, True),
        ("Ice", "Bill", {"Drip": None}, False),
        ("Ice", "Bill", {"Drip": float("nan")}, False),
        ("Ice", "Bill", {"Drip": np.ma.masked}, False),
        ("Ice", "Bill", pd.Series(["Drip"]), True),
        ("Frost", "Crack", ("Truck", "Ice"), False),
        ("Owl", "Bill", (), True),
        (["Owl", "Ice", "Ice"], {"Truck"}, (), True),
        ([], "Truck", (), True),
    ],
)
def test_an_observed_descendant_opens_a_collider(x, y, given, separated):
    assert PIPES.d_separated(x, y, given=given) is separated


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        (("Ice", "Bill", {"Drip": [True, False]}), "uncertain"),
        (("Ice", "Bill", {"Drip": pgm.Likelihood({True: 0.8, False: 0.2})}), "uncertain"),
        (("Ice", "Bill", pd.Series({"Drip": "Owl"})), "labels or its values"),
        ((None, "Bill"), "x is None"),
        (("Ice", "Bill", "Drip, Owl"), "no variable"),
        (("ice", "Bill"), "Did you mean 'Ice'"),
    ],
)
def test_sets_with_no_sure_reading_are_refused(sets, message):
    with pytest.raises(pgm.EvidenceError, match=message):
        PIPES.d_separated(*sets)


@pytest.mark.parametrize("name", [True, 1.0, b"\x01"])
def test_only_an_integer_names_a_numbered_variable(name):
    with pytest.raises(pgm.EvidenceError, match="no variable"):
        DAG([(0, 1), (1, 2)]).d_separated(0, 2, name)


@for_any(seeds)
def test_both_tiers_find_the_same_path(seed):
    for dag, xs, ys, given in questions(seed, most=25, confounded=True):
        sets = dag._structure.disjoint(x=xs, y=ys, given=given)
        with compilation("always"):
            compiled = separation.open_path(dag._structure, *sets)
        assert "table" in vars(dag._structure)
        with compilation("never"):
            assert compiled == separation.open_path(dag._structure, *sets)


def test_a_misspelt_variable_is_never_separated():
    with pytest.raises(pgm.EvidenceError, match=r"'Truk'.*Did you mean 'Truck'"):
        PIPES.d_separated("Frost", "Truk")


@pytest.mark.parametrize(
    "sets", [("Frost", "Crack", ["Frost"]), ("Crack", "Frost", "Frost"), ("Frost", "Frost")]
)
def test_a_variable_in_two_sets_is_refused(sets):
    with pytest.raises(pgm.ModelError, match=r"'Frost'.*two sets"):
        PIPES.d_separated(*sets)


@for_any(seeds)
def test_d_separation_equals_networkx(either_way, seed):
    for dag, xs, ys, given in questions(seed, most=25):
        assert dag.d_separated(xs, ys, given) == nx.is_d_separator(
            dag.graph, set(xs), set(ys), set(given)
        )
        assert dag.d_separated(xs[0], ys[0], given) == nx.is_d_separator(
            dag.graph, xs[0], ys[0], set(given)
        )


@for_any(seeds)
def test_the_path_is_a_shortest_open_one(either_way, seed):
    for dag, xs, ys, given in questions(seed):
        verdict = dag.check(Claim(tuple(xs), tuple(ys), tuple(given)))
        opened = [path for path in simple_paths(dag, xs, ys) if not blockers(dag, path, given)]
        assert verdict.holds == (not opened) == (verdict.path is None)
        if opened:
            assert verdict.path in opened
            assert len(verdict.path) == min(map(len, opened))
            assert list(verdict.openers) == colliders(dag, verdict.path)
        for collider, descent in verdict.openers.items():
            assert descent[0] == collider
            assert [node for node in descent if node in given] == descent[-1:]
            assert set(pairwise(descent)) <= set(dag.edges)


@for_any(seeds)
def test_blocked_paths_come_with_all_their_blockers(seed):
    for dag, xs, ys, given in questions(seed, count=20):
        verdict = dag.check(Claim(tuple(xs), tuple(ys), tuple(given)))
        paths = simple_paths(dag, xs, ys) if verdict else []
        assert len(verdict.blocked) == min(len(paths), 5)
        assert verdict.more_blocked == (len(paths) > 5)
        for blocked in verdict.blocked:
            assert blocked.path in paths
            assert blocked.blockers == blockers(dag, blocked.path, given)


@for_any(seeds)
def test_every_path_is_listed_once_and_shortest_first(seed):
    for dag, xs, ys, _ in questions(seed, most=7):
        graph = dag._structure
        links = [a + b for a, b in zip(graph.parents, graph.children, strict=True)]
        listed = [list(graph.named(path)) for path in all_paths(links, *graph.disjoint(x=xs, y=ys))]
        assert sorted(listed) == sorted(simple_paths(dag, xs, ys))
        assert listed == sorted(listed, key=len)


def test_a_dense_dead_end_is_not_searched_path_by_path():
    maze = [(a, b) for a in range(60) for b in range(a + 1, 60)]
    verdict = DAG([("X", "M"), ("M", "Y"), *[("M", a) for a in range(60)], *maze]).check(
        "X ⊥ Y | M"
    )
    assert [blocked.path for blocked in verdict.blocked] == [["X", "M", "Y"]]


def test_a_long_ladder_meets_no_recursion_limit():
    rungs = 3_000
    arcs = [(f"{a}{t}", f"{b}{t + 1}") for t in range(rungs) for a, b in ("AA", "BB", "AB")]
    dag = DAG(reversed(arcs))
    assert len(dag.check(f"A0 ⊥ B{rungs}").path) == rungs + 1
    verdict = dag.check(f"A0 ⊥ B{rungs} | A7, B7")
    assert verdict
    assert len(str(verdict)) < 5_000
    assert dag.separator("A0", f"B{rungs}") == ("A1", "B1")


@for_any(seeds)
def test_the_markov_blanket_is_the_least_shield(seed):
    dag = random_dag(random.Random(seed))
    for name in dag.variables:
        assert set(dag.markov_blanket(name)) == set(nx.moral_graph(dag.graph)[name])


def test_the_standard_networks_separate_as_expected(corpus):
    for expected in sorted((corpus / "networks").glob("*.expected.json")):
        net = pgm.load(expected.with_name(expected.name.replace("expected.json", "bif.gz")))
        for x, y, given, separated in json.loads(expected.read_text())["d_separation"]:
            assert net.d_separated(x, y, given=given) == separated
            assert net.dag.check(str(Claim((x,), (y,), tuple(given)))).holds == separated
