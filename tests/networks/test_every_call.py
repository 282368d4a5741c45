"""One question, asked through every call, against enumeration in logarithms.

Readings lie hundreds of deviations out, where the states that explain them may be ruled out.
"""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import pgm
from pgm import CPT, BayesNet, Gaussian
from pgm.inference import marginals
from pgm.inference.by_holes import ByHoles
from tests import witness
from tests.networks.routes import spy

pytestmark = pytest.mark.usefixtures("either_way")

ROOTS = [f"R{number}" for number in range(6)]
PAIRS = {f"{a}{b}": [a, b] for a, b in itertools.combinations(ROOTS, 2)}
NEIGHBOUR = [
    *(CPT(root, np.full(16, 1 / 16)) for root in ROOTS),
    *(CPT(name, np.full((16, 16, 2), 0.5), parents) for name, parents in PAIRS.items()),
]
"""Joined to nothing, and so wide that no plan serves all evidence. Its evidence tells nothing."""


def far_out(seed):
    """Return nodes, evidence, and the log joint of the discrete variables with that evidence."""
    rng = np.random.default_rng(seed)
    net = witness.random_network(rng, size=int(rng.integers(2, 5)))
    names, nodes = list(net.variables), list(net.nodes)
    evidence = (
        net.sample(1, seed=rng).astype(object).iloc[0][rng.random(len(names)) < 0.4].to_dict()
    )
    evidence.pop(names[0], None)
    with np.errstate(divide="ignore"):
        logs = np.log(witness.enumerate_joint(net, evidence))
    grid = dict(zip(names, np.indices(logs.shape), strict=True))
    for number in range(rng.integers(1, 4)):
        parents = rng.permutation(names)[: rng.integers(1, 3)].tolist()
        shape = [len(net.states(parent)) for parent in parents]
        means = rng.choice([0, 37.2, 46, 400], shape) + rng.normal(size=shape) / rng.choice(
            [1, 400]
        )
        nodes.append(Gaussian(f"G{number}", means, 1, parents))
        reading = evidence[f"G{number}"] = float(rng.choice([0, 46, 400]))
        logs = logs + stats.norm.logpdf(reading, means)[tuple(grid[v] for v in parents)]
    return nodes, evidence, names, logs


def close(found, expected):
    np.testing.assert_allclose(np.ravel(found), np.ravel(expected), rtol=1e-8, atol=1e-290)


def check_one_case(net, evidence, names, logs, offset):
    target, states = names[0], net.states(names[0])
    by_state = special.logsumexp(logs.reshape(len(logs), -1), axis=1)
    total = special.logsumexp(by_state)
    expected = np.exp(by_state - total)
    close(net.query(target, evidence), expected)
    close(net.query(names, evidence), np.exp(logs - total))
    close(net.marginals(evidence)[target], expected)
    close([net.probability({target: state}, evidence) for state in states], expected)
    close(net.log_probability(evidence), total + offset)
    close(
        net.estimate(target, evidence, 20, seed=0)["probability"][expected < 1e-30] + 1,
        1 + expected[expected < 1e-30],
    )
    best = net.most_likely(target, evidence)
    close(by_state[states.index(best.states[target])], by_state.max())
    close(best.log_probability, by_state.max() + offset)
    close(net.most_likely(given=evidence).log_probability, logs.max() + offset)
    for row in net.sample(5, evidence, seed=0)[names].itertuples(index=False):
        assert logs[position(net, names, row)] > total - 25


def check_rows(net, rows, names, logs, offset):
    total = special.logsumexp(logs)
    close(net.log_likelihood(rows), np.full(len(rows), total + offset))
    expected = np.exp(logs - total).reshape(len(logs), -1).sum(axis=1)
    close(net.predict_proba(rows, names[0]), np.tile(expected, len(rows)))
    filled = net.impute(rows)
    for row in filled[names].itertuples(index=False):
        close(logs[position(net, names, row)], logs.max())
    pd.testing.assert_frame_equal(net.impute(filled), filled)
    assert net.impute(filled.assign(G0=np.nan))["G0"].notna().all()


def position(net, names, row):
    return tuple(net.states(name).index(state) for name, state in zip(names, row, strict=True))


@given(st.integers(0, 2**32))
@settings(max_examples=25)
def test_alone(seed):
    nodes, evidence, names, logs = far_out(seed)
    net = BayesNet(nodes)
    check_one_case(net, evidence, names, logs, 0)
    rows = pd.DataFrame([dict.fromkeys(names) | evidence] * (20 if seed % 2 else 1), dtype=object)
    check_rows(net, rows, names, logs, 0)


@pytest.mark.parametrize("seed", range(4))
def test_beside_a_wide_network(monkeypatch, seed):
    nodes, evidence, names, logs = far_out(seed)
    net = BayesNet([*nodes, *NEIGHBOUR])
    evidence |= dict.fromkeys([*ROOTS, *PAIRS], 1)
    offset = len(ROOTS) * math.log(1 / 16) + len(PAIRS) * math.log(0.5)
    pieces = spy(monkeypatch, marginals, "_pieces")
    by_holes = spy(monkeypatch, ByHoles, "posteriors")
    check_one_case(net, evidence, names, logs, offset)
    rows = pd.DataFrame([dict.fromkeys(names) | evidence | {v: None} for v in ROOTS], dtype=object)
    check_rows(net, rows, names, logs, offset + math.log(16))
    assert pieces
    assert by_holes[0][0] is not None


@given(st.integers(0, 2**32))
@settings(max_examples=15)
def test_over_time(seed):
    nodes, evidence, names, logs = far_out(seed)
    clock = CPT("Clock", [[0.5, 0.5], [0.1, 0.9]], "Clock[t-1]")
    model = pgm.DynamicBayesNet([CPT("Clock", [0.5, 0.5])], [*nodes, clock])
    steps, total = [evidence] * 3, special.logsumexp(logs)
    expected = np.tile(np.exp(logs - total).reshape(len(logs), -1).sum(axis=1), 3)
    close(model.filter(steps, names[0]), expected)
    close(model.smooth(steps, names[0]), expected)
    close(model.log_likelihood(steps), 3 * total)
    close(model.most_likely(steps, names).log_probability, 3 * logs.max())


PUMP = [
    CPT("Pump", {"off": 0.5, "on": 0.5}),
    CPT("Leak", 0.01),
    Gaussian("Flow", np.array([[4, 0], [46, 50]]), 1, ["Pump", "Leak"]),
]


def test_a_reading_that_only_a_state_ruled_out_would_explain():
    net, seen = BayesNet(PUMP), {"Pump": "off", "Flow": 50}
    assert net.log_probability(seen) == pytest.approx(-1064.2172559, abs=1e-7)
    assert net.probability({"Leak": True}, seen) == 1
    assert net.query("Leak", {"Flow": 50}, do={"Pump": "off"})[True] == 1
    assert net.sample(50, seen, seed=0)["Leak"].all()
    assert BayesNet([*PUMP, *NEIGHBOUR]).query("Leak", seen)[True] == 1


def test_a_reading_far_out_costs_other_variables_no_digits():
    net = BayesNet([*PUMP, CPT("Rain", 0.3)])
    for seen in ({"Flow": 1e8}, {"Flow": 1e8, "Pump": "off"}):
        assert net.marginals(seen)["Rain"][True] == pytest.approx(0.3, rel=1e-12)
        assert net.predict_proba([seen], "Rain")[True][0] == pytest.approx(0.3, rel=1e-12)


def test_impute_leaves_complete_rows_of_a_large_network(corpus):
    net = pgm.load(corpus / "networks" / "pigs.bif.gz")
    rows = net.sample(100, seed=0)
    pd.testing.assert_frame_equal(net.impute(rows), rows)
