"""An MDP as a dynamic network, and a dynamic network as an MDP."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import pgm
from pgm import CPT, END, MDP, Decision, DynamicBayesNet, ModelError, Utility
from pgm.gallery.decisions import grid_world
from pgm.nodes import decision
from tests.decisions.witness import random_mdp, table

CLAIM = "Reward[0] ⊥ State[1] | State[0], Action[0]"


def betting(*outcomes):
    return MDP(table(*[("in", "bet", to, 0.5, *rest) for to, *rest in outcomes]), 0.5)


@pytest.mark.parametrize(
    ("mdp", "independent"),
    [
        (betting(("in", 1), ("out", -1)), False),
        (betting(("in", 1, False), ("in", -1, True)), False),
        (betting(("in", 1), ("out", 1)), True),
        (betting(("out", 1), ("out", -1)), True),
        (grid_world(), False),
        (grid_world(edition=3), True),
        (MDP.from_arrays([np.full((2, 2), 0.5)], [[1], [2]], 0.5), True),
    ],
)
def test_a_reward_is_independent_of_the_next_state_only_if_it_ignores_it(mdp, independent):
    unrolled = mdp.unroll(2, mdp.states[0])
    for model in (mdp, mdp.network, unrolled):
        assert bool(model.check(CLAIM)) == independent
        assert model.check_all([CLAIM])["holds"].tolist() == [independent]
        assert model.d_separated("Reward[0]", "State[1]", ["State[0]", "Action[0]"]) == independent
        assert model.d_separated("Reward[0]", "Reward[1]", ["State[1]"])
    assert ("State[t+1]" in mdp.dag.parents("Reward")) != independent
    assert ("State[2]" in unrolled.parents("Reward[1]")) != independent
    for options in ({"show": "template"}, {"steps": 2}):
        arcs = mdp.draw(**options).source.count("->")
        usual = grid_world(edition=3).draw(**options).source.count("->")
        assert (arcs == usual) == independent


def test_the_unrolled_reward_is_that_of_the_state_arrived_in():
    net = betting(("in", 1), ("out", -1)).unroll(2, "in")
    worlds = net.worlds(dict.fromkeys(net.decisions, "bet"))
    assert worlds[["State[1]", "State[2]", "probability", "utility"]].values.tolist() == [
        ["in", "in", 0.25, 1.5],
        ["in", "out", 0.25, 0.5],
        ["out", "out", 0.5, -1],
    ]
    assert net.options("Action[1]", {"State[1]": "out"}).tolist() == [-1]


@pytest.mark.parametrize("always_dense", [0, 4096])
@given(seed=st.integers(0, 10**6))
def test_the_network_is_the_same_process(monkeypatch, always_dense, seed):
    monkeypatch.setattr(decision, "_ALWAYS_DENSE", always_dense)
    rows = random_mdp(seed, 4, 1).table
    rows["reward"] += np.random.default_rng(seed).integers(2, size=len(rows))
    mdp = MDP(rows, 1, states=range(4))
    network, values = mdp.network, mdp.solve(horizon=3).values.loc[0]
    assert network.variables == ("State", "Action", "Reward")
    if len(network.parents("Reward")) == 3:
        assert sparse.issparse(network.node("Reward")._table.values) == (not always_dense)
    mean = values.sum() / len(network.states("State"))
    assert network.unroll(3).solve().expected_utility == pytest.approx(mean, abs=1e-12)
    again = MDP(network, 0.9).solve().values.iloc[:4].to_numpy()
    assert_allclose(again, mdp.with_discount(0.9).solve().values, rtol=0, atol=1e-12)


def test_a_large_network_stays_sparse(limit_memory, tmp_path):
    mdp = grid_world(["." * 59 + "+"] + ["." * 60] * 59, discount=0.9)
    limit_memory("50 MB")
    network = mdp.network
    assert network.states("State") == mdp.states
    assert network.cpt("State[0]").to_numpy() == pytest.approx(1 / 3600)
    assert list(network.cpt("State")) == ["State[t-1]", "Action[t-1]", "State", "probability"]
    assert "more rows" in network.draw(show="tables").source
    pgm.save(network, tmp_path / "world.json")
    assert pgm.load(tmp_path / "world.json") == network
    found = mdp.unroll(3, start=(59, 60)).solve().expected_utility
    assert found == pytest.approx(mdp.solve(horizon=3).values.loc[0][(59, 60)])
    assert_allclose(MDP(network, 0.9).solve().values, mdp.solve().values, rtol=0, atol=2e-8)


def machine(**changes):
    wear = {
        ("run", "good"): {"good": 0.7, "worn": 0.3},
        ("run", "worn"): {"worn": 1},
        ("fix", "good"): {"good": 1},
        ("fix", "worn"): {"good": 0.9, "worn": 0.1},
    }
    nodes = {
        "Output": Utility("Output", {"good": 4, "worn": 1}, "Machine[t+1]"),
        "Job": Decision("Job", ["run", "fix"], "Machine", allowed={"good": ["run"]}),
        "Machine": CPT("Machine", wear, ["Job[t-1]", "Machine[t-1]"]),
        "Bill": Utility("Bill", {"run": 0, "fix": -3}, "Job"),
    }
    first = CPT("Machine", {"good": 1, "worn": 0})
    return DynamicBayesNet([first], (nodes | changes).values())


def test_a_network_built_by_hand_is_recognised_under_any_names():
    rows = table(
        ("good", "run", "good", 0.7, 4),
        ("good", "run", "worn", 0.3, 1),
        ("worn", "run", "worn", 1.0, 1),
        ("worn", "fix", "good", 0.9, 1),
        ("worn", "fix", "worn", 0.1, -2),
    )
    assert MDP(machine(), 0.9) == MDP(rows, 0.9)
    best = MDP(machine(), 1).solve(horizon=5)
    assert machine().unroll(5).solve().expected_utility == pytest.approx(best.values.iloc[0, 0])


def test_a_large_network_built_from_a_long_table_stays_sparse(limit_memory):
    size = 4000
    at, step = np.divmod(np.arange(2 * size), 2)
    moves = pd.DataFrame({"X[t-1]": at, "A[t-1]": step, "X": (at + step) % size, "probability": 1})
    limit_memory("50 MB")
    nodes = [
        CPT("X", moves, states=range(size)),
        Decision("A", [0, 1], "X"),
        Utility("R", 1.0 * (np.arange(size) == 2), "X"),
    ]
    network = DynamicBayesNet([CPT("X", np.full(size, 1 / size))], nodes)
    assert MDP(network, 0.5).solve().values[:3].tolist() == pytest.approx([0.5, 1, 2])


@pytest.mark.parametrize(
    "changes",
    [
        {"Job": Decision("Job", ["run", "fix"])},
        {"Noise": CPT("Noise", 0.5)},
        {"Other": Decision("Other", [0, 1], "Machine")},
        {"Bill": Utility("Bill", {"run": 0, "fix": -3}, "Job[t+1]")},
    ],
)
def test_another_shape_is_refused_with_a_way_that_works(changes):
    network = machine(**changes)
    with pytest.raises(ModelError, match=r"one decision, which observes.*unroll\(steps\).solve"):
        MDP(network, 0.9)
    assert network.unroll(2).solve().expected_utility > 0


def test_the_end_of_an_episode_is_terminal_again():
    mdp = betting(("in", 1, False), ("in", 1, True))
    assert MDP(mdp.network, 0.5).terminal == (END,)


def test_a_history_too_long_to_remember_is_refused_with_advice_that_works():
    seen = CPT("Seen", {"good": [0.9, 0.1], "worn": [0.2, 0.8]}, "Machine")
    network = machine(Seen=seen, Job=Decision("Job", ["run", "fix"], "Seen"))
    with pytest.raises(pgm.TooLargeError, match="memory=False"):
        network.unroll(30).solve()
    net = network.unroll(30, memory=False)
    best = net.solve()
    assert best.expected_utility == pytest.approx(net.expected_utility(best))
    assert best.expected_utility > net.expected_utility(dict.fromkeys(net.decisions, "run"))
    forgetful = grid_world().unroll(30, (1, 1), memory=False)
    optimum = grid_world().solve(horizon=30).values.iloc[0, 0]
    assert (forgetful.memory, forgetful.solve().expected_utility) == (False, pytest.approx(optimum))
