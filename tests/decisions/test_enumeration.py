"""Decision networks against brute force on the joint table."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from pgm import DecisionNetwork, EvidenceError, ModelError
from pgm.inference import policy_search
from pgm.inference.expectation import Expectation
from pgm.kernels.bellman import tuning
from pgm.kernels.jit import compilation
from tests.decisions.witness import Joint, random_nodes

seeds = st.integers(0, 10**6)


def near(value):
    return pytest.approx(value, rel=1e-10, abs=1e-10)


@pytest.fixture(params=["direct", "planned", "shared", "too wide to share"])
def every_route(request, monkeypatch):
    """Send small problems down the routes that large ones take."""
    if request.param != "direct":
        monkeypatch.setattr(tuning, "DIRECT_CELLS", 0)
    if "share" in request.param:
        monkeypatch.setattr(tuning, "MANY_UTILITIES", 1)
    if request.param == "too wide to share":
        monkeypatch.setattr(tuning, "SHARED_CELLS", 0)
    widths = []
    for name in ("_by_buckets", "_by_posteriors"):

        def spy(self, tables, utilities, eliminate=getattr(Expectation, name)):  # noqa: B008
            widths.append(len(utilities))
            return eliminate(self, tables, utilities)

        monkeypatch.setattr(Expectation, name, spy)
    yield
    assert min(max(widths, default=0), 2) == {"direct": 0, "shared": 2}.get(request.param, 1)


def earns(net, best):
    worlds = net.worlds(best.policy)
    assert net.expected_utility(best.policy) == near(best.expected_utility)
    assert worlds.probability.sum() == near(1)
    assert worlds.probability @ worlds.utility == near(best.expected_utility)


@given(seed=seeds)
def test_solve_equals_summing_and_maximising_the_joint(every_route, seed):
    net = DecisionNetwork(random_nodes(seed, chances=5, decisions=3)[::-1])
    best = net.solve()
    assert best.expected_utility == near(Joint(net).with_memory(net.decisions[::-1]))
    earns(net, best)


def test_both_tiers_give_the_same_policy_even_where_it_cannot_be_needed(every_route):
    for seed in range(25):
        found = []
        for mode in ("never", "always"):
            with compilation(mode):
                found.append(DecisionNetwork(random_nodes(seed, chances=5)).solve())
        assert found[0].expected_utility == near(found[1].expected_utility)
        assert str(found[0]).splitlines()[1:] == str(found[1]).splitlines()[1:]


@given(seed=seeds)
def test_limited_memory_equals_the_best_of_all_policies(every_route, seed):
    net = DecisionNetwork(random_nodes(seed, 3, 3, chained=False), memory=False)
    joint = Joint(net)
    assume(joint.policy_count() <= 600)
    best = net.solve()
    assert best.exact
    assert best.expected_utility == near(joint.without_memory())
    earns(net, best)


@given(seed=seeds)
def test_policy_updating_ends_where_no_one_decision_can_do_better(monkeypatch, seed):
    monkeypatch.setattr(policy_search, "MOST_BITS", 0)
    net = DecisionNetwork(random_nodes(seed, 3, 3, chained=False), memory=False)
    joint = Joint(net)
    assume(joint.policy_count() <= 5000)
    best = net.solve()
    earns(net, best)
    nodes = {name: net.follow(best).node(name) for name in net.decisions}
    tables = {name: joint.spread(n.values, [*n.parents, name]) for name, n in nodes.items()}
    for name in net.decisions:
        others = [table for other, table in tables.items() if other != name]
        stakes = np.prod(np.broadcast_arrays(joint.chance * joint.utility, *others), axis=0)
        assert max((stakes * rule).sum() for rule in joint.rules(name)) == near(
            best.expected_utility
        )


@pytest.mark.parametrize("seed", range(80))
def test_an_ambiguous_order_is_refused_just_when_it_matters(seed):
    net = DecisionNetwork(random_nodes(seed, chances=4, decisions=3, chained=False))
    joint = Joint(net)
    optima = [joint.with_memory(order) for order in joint.orders()]
    if np.ptp(optima) > 1e-9:
        with pytest.raises(
            ModelError, match=r"order of the decisions .* ambiguous, and it matters"
        ):
            net.solve()
    else:
        assert net.solve().expected_utility == near(optima[0])
        earns(net, net.solve())


@given(seed=seeds)
def test_value_of_information_equals_the_gain_on_the_joint(seed):
    net = DecisionNetwork(random_nodes(seed))
    joint = Joint(net)
    decision, variable = net.decisions[seed % 2], joint.names[seed // 2 % len(joint.names)]
    if variable == decision or variable in net.dag.descendants(decision):
        with pytest.raises(EvidenceError, match="not known until"):
            net.value_of_information(variable, decision)
    else:
        informed = joint.with_memory(net.decisions, {decision: [variable]})
        gain = net.value_of_information(variable, decision)
        assert gain >= 0
        assert gain == near(informed - joint.with_memory(net.decisions))


@given(seed=seeds)
def test_the_best_options_average_to_the_optimum(seed):
    net = DecisionNetwork(random_nodes(seed))
    best, first = net.solve(), net.decisions[0]
    seen, worlds = list(net.parents(first)), net.worlds(best)
    cases = worlds.groupby(seen, observed=True) if seen else [((), worlds)]
    total = sum(
        rows.probability.sum() * net.options(first, dict(zip(seen, key, strict=True))).max()
        for key, rows in cases
    )
    assert total == near(best.expected_utility)


@given(seed=seeds)
def test_a_randomised_policy_is_worth_its_average_on_the_joint(every_route, seed):
    net, rng = DecisionNetwork(random_nodes(seed)), np.random.default_rng(seed)
    joint, policy = Joint(net), {}
    weights = joint.chance
    for name in net.decisions:
        node = net.node(name)
        levels = [net.states(parent) for parent in node.parents]
        index = pd.MultiIndex.from_product(levels, names=node.parents) if levels else None
        rows = rng.random((1 if index is None else len(index), len(node.actions)))
        rows *= 1 if node.allowed is None else node.allowed.to_numpy()
        rows /= rows.sum(axis=1, keepdims=True)
        policy[name] = pd.DataFrame(rows, index).iloc[::-1, ::-1]
        weights = weights * joint.spread(rows, [*node.parents, name])
    assert net.expected_utility(policy) == near((weights * joint.utility).sum())
