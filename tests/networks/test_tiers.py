"""NumPy and the kernels follow the same plans, and give the same states in ties and draws."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgm
from pgm.inference import ordering, pruning
from pgm.inference.plan import plan
from pgm.inference.table_runner import TableRunner
from pgm.inference.task import Task
from pgm.kernels.elimination.flat_graph import flatten, restrict, whole
from pgm.kernels.elimination.runner import Runner
from pgm.kernels.jit import compilation
from tests import witness
from tests.networks.routes import spy

seeds = st.integers(0, 2**32)


def in_both_tiers(call):
    found = []
    for mode in ("never", "always"):
        with compilation(mode):
            found.append(call())
    return found


def full_of_ties(rng):
    """A network whose entries are the same few fractions."""
    nodes = []
    for node in witness.random_network(rng, size=14, most_parents=4).nodes:
        rows = rng.choice([0, 1, 1, 2], node.table.shape) + 0.0
        rows[rows.sum(axis=1) == 0] = 1
        table = pd.DataFrame(rows / rows.sum(axis=1)[:, None], node.table.index, node.table.columns)
        nodes.append(pgm.CPT(node.name, table if node.parents else table.iloc[0], node.parents))
    return nodes


@given(seeds)
def test_ties_and_draws(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    nodes = full_of_ties(rng)
    rows = pgm.BayesNet(nodes).sample(12, seed=rng).astype(object)
    rows = rows.mask(rng.random(rows.shape) < 0.7, None)
    evidence, some = rows.iloc[0].to_dict(), list(rows)[:5]

    def answers():
        net = pgm.BayesNet(nodes)
        return [
            net.most_likely(given=evidence).states,
            net.most_likely(some, evidence).states,
            net.sample(30, evidence, seed=1),
            net.impute(rows),
            net.predict(rows, some[0]),
        ]

    with monkeypatch.context() as patch:
        traces = [spy(patch, tier, "trace") for tier in (TableRunner, Runner)]
        for plain, compiled in zip(*in_both_tiers(answers), strict=True):
            assert plain.equals(compiled)
    assert min(map(len, traces)) >= 3


@given(seeds)
def test_orderings(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(1, 40))
    scopes = [rng.permutation(count)[: rng.integers(5)].tolist() for _ in range(2 * count)]
    graph = flatten(rng.integers(1, 5, count).tolist(), scopes)
    stages, attempt = rng.choice(3, count, p=[0.7, 0.2, 0.1]), int(rng.integers(9))
    plain, compiled = in_both_tiers(lambda: ordering.greedy(whole(graph), stages, attempt))
    assert plain.order.tolist() == compiled.order.tolist()
    assert (plain.cost, plain.width, plain.steps) == (compiled.cost, compiled.width, compiled.steps)
    assert (np.diff(stages[plain.order]) >= 0).all()


@given(seeds)
def test_arc_consistency_keeps_every_possible_state(seed):
    rng = np.random.default_rng(seed)
    net = witness.random_network(rng, size=7, zeros=0.8)
    model, joint = net._engine_model, witness.enumerate_joint(net)
    graph = flatten(model.sizes, model.scopes, model.tables)
    plain, compiled = in_both_tiers(lambda: pruning.possible_states(graph, whole(graph)).live)
    assert plain.tolist() == compiled.tolist()
    assert plain[
        np.concatenate([witness.marginal(net, joint, [v]) > 0 for v in net.variables])
    ].all()


@pytest.mark.parametrize(
    ("rows", "columns", "width"), [(1, 50, 1), (2, 30, 2), (5, 5, 5), (7, 7, 8)]
)
def test_grids_are_ordered_at_or_near_their_treewidth(either_way, rows, columns, width):
    grid = np.arange(rows * columns).reshape(rows, columns)
    edges = [(a, b) for line in (*grid, *grid.T) for a, b in pairwise(line)]
    found = plan(flatten([2] * grid.size, edges), runs=1000)
    assert min(rows, columns) <= found.ordering.width - 1 <= width


KNOWN_OPERATIONS = {
    "Grids_11": 24.0,
    "Grids_15": 28.7,
    "Pedigree_11": 18.6,
    "Promedus_17": 24.0,
    "DBN_11": 26.0,
    "linkage_16": 26.2,
    "linkage_14": 29.3,
    "Alchemy_11": 21.6,
    "ObjectDetection_74": 25.3,
    "2bitcomp_5.cnf": 31.8,
}
"""log2 of the multiplications in a good plan, for instances of the UAI 2014 competition."""


@pytest.mark.parametrize("name", KNOWN_OPERATIONS)
def test_wide_networks_get_good_plans(corpus, name):
    net = pgm.load(corpus / "wide" / f"{name}.uai.gz")
    _, *numbers = map(int, (corpus / "wide" / f"{name}.uai.evid").read_text().split())
    seen = {net.variables[v]: state for v, state in zip(numbers[::2], numbers[1::2], strict=True)}
    with compilation("always"):
        found = net.plan(next(v for v in net.variables if v not in seen), seen)
    assert round(math.log2(found.operations), 1) <= KNOWN_OPERATIONS[name]


@given(seeds)
def test_a_backward_pass_to_one_variable_finds_its_marginal_alone(either_way, seed):
    rng = np.random.default_rng(seed)
    net = witness.random_network(rng, size=10)
    engine, case = net._engine, net._case(witness.random_evidence(rng, net))
    task = Task(plan(engine.graph), engine.evidence_factors)
    variable = int(rng.integers(len(net.variables)))
    log_total, every = engine.both_ways(task, case)
    same_total, one = engine.both_ways(task, case, only=variable)
    assert same_total == log_total
    np.testing.assert_allclose(one, np.where(engine.owners == variable, every, 0), rtol=1e-12)


@given(seeds)
def test_both_tiers_restrict_alike(seed):
    rng = np.random.default_rng(seed)
    graph = witness.random_network(rng, size=10)._engine.graph
    factors = np.flatnonzero(rng.random(len(graph.offsets)) < rng.random())
    live = rng.random(graph.first[-1]) < 0.7
    plain, compiled = in_both_tiers(lambda: restrict(graph, factors, live))
    np.testing.assert_equal(tuple(plain), tuple(compiled))


@pytest.mark.parametrize("seed", range(5))
def test_informative_is_the_same_over_threads(either_way, monkeypatch, seed):
    net = witness.random_network(np.random.default_rng(seed), size=8, most_states=5)
    target = max(net.variables, key=lambda name: len(net.states(name)))
    expected = net.informative(target)
    monkeypatch.setattr("pgm.inference.case.THREAD_CELLS", 1)
    shared = spy(monkeypatch, pgm.inference.case, "spread")
    found = net.informative(target)
    assert len(shared[0][0]) == len(net.states(target))
    np.testing.assert_allclose(found[expected.index], expected, rtol=0, atol=1e-14)


def test_answers_about_one_variable_share_nothing():
    net = pgm.gallery.sprinkler()
    first = net.query("Rain", {"WetGrass": True})
    expected = first.to_dict()
    second = net.query("Rain")
    second.iloc[0] = 7
    second.index.name = second.name = "changed"
    second.attrs["note"] = "changed"
    third = net.query("Rain", {"Cloudy": True})
    assert first.to_dict() == expected
    assert third.tolist() == pytest.approx([0.8, 0.2])
    assert (third.name, third.index.name, third.attrs) == ("probability", "Rain", {})
