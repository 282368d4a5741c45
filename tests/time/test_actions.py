"""Dynamic networks with decisions, once the actions are given as evidence."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pgm
from pgm import CPT, Decision, Utility, gallery
from pgm.data.states import States
from pgm.inference.hmm.controlled import ControlledChain

STEPS = 4
ALLOWED = np.array([[True, True], [True, False], [True, True]])


class World:
    """A hidden X, an action A that moves it and sways the sensor Y, and brute force."""

    def __init__(self, seed, is_sparse, is_limited):
        rng = np.random.default_rng(seed)
        self.first = rng.dirichlet(np.ones(3))
        self.moves = rng.dirichlet(np.ones(3), (3, 2))
        self.moves[0, 0] = [0.5, 0, 0.5]
        self.sensor = rng.dirichlet(np.ones(2), (2, 3))
        self.early = rng.dirichlet(np.ones(2), 3)
        self.allowed = ALLOWED if is_limited else np.ones((3, 2), bool)
        rows = self.moves.reshape(6, 3)
        parents = [States("X[t-1]", range(3)), States("A[t-1]", range(2))]
        self.net = pgm.DynamicBayesNet(
            initial=[CPT("X", self.first), CPT("Y", self.early, "X")],
            transition=[
                CPT._from_rows(
                    States("X", range(3)), parents, sparse.csr_array(rows) if is_sparse else rows
                ),
                CPT("Y", self.sensor, ["A[t-1]", "X"]),
                Decision("A", [0, 1], "X", ALLOWED) if is_limited else Decision("A", [0, 1], "Y"),
                Utility("U", lambda x, a: x - a, ["X[t+1]", "A"]),
            ],
        )
        self.rows = [{"A": int(rng.integers(2)), "Y": int(rng.integers(2))} for _ in range(STEPS)]
        self.rows[1]["Y"] = [None, {0, 1}, pgm.Likelihood({0: 0.25, 1: 1})][seed % 3]
        self.weights = [np.ones(2), np.ones(2), np.array([0.25, 1])][seed % 3]
        if seed % 2:
            self.rows[-1]["A"] = None

    def joint(self, steps):
        """Return P(X at each step, Y at step 1, the other evidence), with the actions set."""
        found = np.zeros((3,) * steps + (2,))
        for *path, doubtful in itertools.product(*map(range, found.shape)):
            chance = self.weights[doubtful] if steps > 1 else 0.5
            for step, (state, row) in enumerate(zip(path, self.rows, strict=False)):
                seen = doubtful if step == 1 else row["Y"]
                if step:
                    action = self.rows[step - 1]["A"]
                    chance *= self.moves[path[step - 1], action, state]
                    chance *= self.sensor[action, state, seen]
                else:
                    chance *= self.first[state] * self.early[state, seen]
                chance *= row["A"] is None or self.allowed[state, row["A"]]
            found[(*path, doubtful)] = chance
        return found

    def belief(self, axis, steps):
        joint = self.joint(steps)
        return np.moveaxis(joint, axis, 0).reshape(joint.shape[axis], -1).sum(1) / joint.sum()


@pytest.fixture(params=itertools.product(range(6), [False, True], [False, True]), ids=str)
def world(request):
    found = World(*request.param)
    assert isinstance(found.net._method._method, ControlledChain) == request.param[1]
    return found


def test_every_call_equals_brute_force(world):
    net, rows = world.net, world.rows
    filtered = [world.belief(step, step + 1) for step in range(STEPS)]
    smoothed = net.smooth(rows)
    assert list(smoothed) == ["X", "Y"]
    assert np.allclose(net.filter(rows, "X"), filtered, rtol=1e-12)
    assert np.allclose(smoothed["X"], [world.belief(t, STEPS) for t in range(STEPS)], rtol=1e-12)
    assert np.allclose(smoothed["Y"].iloc[1], world.belief(-1, STEPS), rtol=1e-12)
    paths = world.joint(STEPS).sum(axis=-1)
    assert net.log_likelihood(rows) == pytest.approx(np.log(paths.sum()), rel=1e-12)
    best = net.most_likely(rows)
    assert tuple(best.states["X"]) == np.unravel_index(paths.argmax(), paths.shape)
    assert best.log_probability == pytest.approx(np.log(paths.max()), rel=1e-12)
    both = net.smooth([rows[:2], rows], "X")
    assert np.allclose(both.iloc[2:], smoothed["X"], rtol=1e-12)
    assert np.allclose(both.iloc[0], world.belief(0, 2), rtol=1e-12)


@pytest.mark.parametrize("lag", [0, 2])
def test_a_stream_takes_an_action_with_its_step_or_the_next(world, lag):
    prompt, late = (world.net.stream("X", lag) for _ in range(2))
    for step, row in enumerate(world.rows):
        earlier = {"A[t-1]": world.rows[step - 1]["A"]} if step else {}
        found = prompt.update(row), late.update({"Y": row["Y"], **earlier})
        late = pickle.loads(pickle.dumps(late))
        if step >= lag:
            assert np.allclose(found[0], world.belief(step - lag, step + 1), rtol=1e-12)
            action, row["A"] = row["A"], None
            assert np.allclose(found[1], world.belief(step - lag, step + 1), rtol=1e-12)
            row["A"] = action


def test_an_action_that_matters_must_be_given():
    net = gallery.tiger().network
    rows = [{"Action": "listen"}, {"Observation": "roar-left"}, {"Observation": "roar-left"}]
    assert net.filter(rows[:2], "State").iloc[1].tolist() == pytest.approx([0.85, 0.15])
    assert net.predict(rows[:1], "State").iloc[0].tolist() == pytest.approx([0.5, 0.5])
    for call in (net.filter, net.smooth, net.most_likely, net.log_likelihood):
        with pytest.raises(pgm.EvidenceError, match=r"Action is a decision.* at step 1 "):
            call(rows)
    with pytest.raises(pgm.EvidenceError, match="at step 1 "):
        net.predict(rows[:2])
    with pytest.raises(pgm.EvidenceError, match="at step 1 "):
        net.filter(rows[:2], "Action")
    with pytest.raises(pgm.EvidenceError, match="not a set"):
        net.filter([{"Action": {"listen", "open-left"}}, {}])
    with pytest.raises(pgm.EvidenceError, match="Reward is a utility"):
        net.filter([{"Action": "listen", "Reward": -1.0}])
    for given in (None, rows[:1]):
        with pytest.raises(pgm.ModelError, match="unroll"):
            net.sample(1, given)
    with pytest.raises(pgm.ModelError):
        pgm.fit(net, pd.DataFrame(rows[:2]))


def test_a_refused_observation_leaves_the_stream_as_it_was():
    stream = gallery.tiger(accuracy=1).network.stream("State")
    with pytest.raises(pgm.EvidenceError, match="no step before"):
        stream.update({"Action[t-1]": "listen"})
    stream.update()
    with pytest.raises(pgm.EvidenceError, match=r'"Action\[t-1\]"'):
        stream.update({"Observation": "roar-left"})
    stream.update({"Action[t-1]": "listen", "Observation": "roar-left", "Action": "listen"})
    with pytest.raises(pgm.EvidenceError, match="a step ago"):
        stream.update({"Action[t-1]": "open-left"})
    with pytest.raises(pgm.ImpossibleEvidenceError):
        stream.update({"Observation": "roar-right"})
    with pytest.raises(pgm.EvidenceError, match="Only an action"):
        stream.update({"Observation[t-1]": "roar-right"})
    with pytest.raises(pgm.EvidenceError, match="is a utility"):
        stream.update({"Reward": 1})
    assert stream.update().tolist() == [1, 0]
    assert stream.steps == 3


def test_static_and_immediate_decisions_with_a_numeric_sensor():
    def network(plan, push):
        rows = np.random.default_rng(0).dirichlet(np.ones(2), (2, 2, 2))
        return pgm.DynamicBayesNet(
            static=[plan],
            initial=[CPT("X", [0.3, 0.7])],
            transition=[
                push,
                CPT("X", rows, ["X[t-1]", "Push", "Plan"]),
                pgm.Gaussian("Y", [0.0, 1.0], 1.0, "X"),
            ],
        )

    acting = network(Decision("Plan", [0, 1]), Decision("Push", [0, 1]))
    random = network(CPT("Plan", [0.5, 0.5]), CPT("Push", [0.5, 0.5]))
    rows = [{"Plan": 1, "Push": 0, "Y": 0.2}, {"Push": 1, "Y": 300.0}, {"Push": 0, "Y": -1.0}]
    assert np.allclose(acting.smooth(rows, "X"), random.smooth(rows, "X"), rtol=1e-12)
    assert acting.log_likelihood(rows) == pytest.approx(random.log_likelihood(rows) + np.log(16))
    stream = acting.stream("X")
    assert np.allclose(list(map(stream.update, rows)), random.filter(rows, "X"), rtol=1e-12)
    with pytest.raises(pgm.EvidenceError, match=r"Push .* at step 2 "):
        acting.filter([*rows[:2], {"Y": 0.0}])
    with pytest.raises(pgm.EvidenceError, match=r"Plan .* at step 0 "):
        acting.filter(rows[1:])


def test_a_sparse_table_stays_sparse(limit_memory):
    size = 20_000
    ring = [sparse.eye_array(size, format="csr")[np.arange(size) - shift] for shift in (0, 1)]
    mdp = pgm.MDP.from_arrays(ring, np.zeros(size), 0.9)
    model = pgm.POMDP(mdp, np.eye(2)[np.arange(size) % 2], initial={5: 0.5, 8: 0.5})
    limit_memory("50 MB")
    rows = [{"Action": 1}, {"Action": 1, "Observation": 1}, {}]
    assert model.network.smooth(rows, "State").idxmax(axis=1).tolist() == [8, 7, 6]
    assert model.network.filter(rows)["Observation"].iloc[2].tolist() == [1, 0]
    assert model.network.most_likely(rows).states["State"].tolist() == [8, 7, 6]
    assert model.update(model.initial, 1, 0)[4] == 1


def steered(action):
    """A number that the action moves, and a hidden state that it sways, with a numeric sensor."""
    shift = {"left": -1.0, "right": 1.0}
    return pgm.DynamicBayesNet(
        initial=[pgm.Gaussian("X", 0.0, 1.0), CPT("Hot", 0.5)],
        transition=[
            action,
            pgm.Gaussian("X", shift, 0.5, "A[t-1]", coefficients={"X[t-1]": 1.0}),
            pgm.Gaussian("Y", 0.0, 1.0, coefficients={"X": 1.0}),
            CPT("Hot", {"left": 0.9, "right": 0.2}, "A[t-1]"),
            pgm.Gaussian("Z", [[0.0, 1.0], [2.0, 4.0]], 1.0, ["Hot", "Wet"]),
            CPT("Wet", 0.5),
        ],
    )


@pytest.mark.parametrize("variable", ["X", "Z", "Hot"])
def test_decisions_among_numbers(variable):
    acting = steered(Decision("A", ["left", "right"]))
    random = steered(CPT("A", {"left": 0.5, "right": 0.5}))
    rows = [{"A": "left", "Y": 0.2}, {"A": "right", "Y": -1.0, "Z": 1.0}, {"Y": 0.3}]
    expected = random.filter(rows, variable)
    assert np.allclose(acting.filter(rows, variable), expected, rtol=1e-12)
    assert acting.log_likelihood(rows) == pytest.approx(random.log_likelihood(rows) + np.log(4))
    with pytest.raises(pgm.EvidenceError, match=r"A is a decision.* at step 0 "):
        acting.filter([{}, {"A": "left"}], variable)
    stream = acting.stream(variable)
    late = [{"Y": 0.2}, {"A[t-1]": "left", "Y": -1.0, "Z": 1.0}, {"A[t-1]": "right", "Y": 0.3}]
    assert np.allclose(list(map(stream.update, late)), expected, rtol=1e-12)
    assert pickle.loads(pickle.dumps(stream)).steps == 3
