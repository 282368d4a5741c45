"""Building a POMDP, its beliefs, its episodes, its pictures and its refusals."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pgm
from pgm import POMDP, gallery
from tests.pickles.test_pickles import modules_named
from tests.pomdp.witness import model_of, random_tables, returns
from tests.test_immutable import spoil

DOORS = gallery.tiger().mdp
HEARD = {"left": {"a": 0.75, "b": 0.25}, "right": {"b": 1}}
MATRIX = np.array([[0.75, 0.25], [0, 1]])
COLUMNS = ["state", "action", "next_state", "probability", "reward", "terminated"]


def gamble():
    """Episodes that end, both in a terminal state and on a transition."""
    rows = [
        ("rich", "ask", "rich", 1.0, -0.5, False),
        ("poor", "ask", "poor", 1.0, -0.5, False),
        ("rich", "bet", None, 1.0, 4.0, True),
        ("poor", "bet", "ruin", 0.5, -8.0, False),
        ("poor", "bet", "rich", 0.5, -1.0, False),
    ]
    sensor = {"rich": {"yes": 0.8, "no": 0.2}, "poor": {"yes": 0.3, "no": 0.7}, "ruin": {"no": 1}}
    return POMDP(pgm.MDP(pd.DataFrame(rows, columns=COLUMNS), 0.9), sensor, [0.5, 0.5, 0])


@pytest.mark.parametrize(
    "sensor",
    [
        MATRIX,
        MATRIX.tolist(),
        sparse.csr_array(MATRIX),
        pd.DataFrame(MATRIX, pd.Index(DOORS.states, name="state"), ["a", "b"]).iloc[::-1, ::-1],
        {"right": 0, "left": 0.75},
        np.array([MATRIX] * 3),
        [sparse.csr_array(MATRIX)] * 3,
        {"open-right": MATRIX, "listen": HEARD, "open-left": {"left": 0.75, "right": 0}},
        {action: {"left": 0.75, "right": 0} for action in DOORS.actions},
    ],
)
def test_every_form_of_sensor(sensor):
    assert POMDP(DOORS, sensor, observations=["a", "b"]) == POMDP(DOORS, HEARD)


def test_actions_may_show_different_things():
    silent = {state: {"nothing": 1} for state in DOORS.states}
    model = POMDP(DOORS, {"listen": HEARD, "open-left": silent, "open-right": silent})
    assert model.observations == ("a", "b", "nothing")
    assert model.sensor["open-left"].loc["left"].tolist() == [0, 0, 1]
    assert POMDP(model.mdp, model.sensor, model.initial) == model != POMDP(DOORS, HEARD)


def test_numbered_states_and_actions_are_told_apart_by_depth():
    mdp = pgm.MDP.from_arrays([np.eye(2)] * 2, [0, 1], 0.5)
    assert POMDP(mdp, dict(enumerate(MATRIX))) == POMDP(mdp, MATRIX)
    by_action = POMDP(mdp, {1: MATRIX, 0: MATRIX[::-1]})
    assert by_action.sensor[0].to_numpy().tolist() == MATRIX[::-1].tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: POMDP(DOORS.table, HEARD), "built on a pgm.MDP"),
        (lambda: POMDP(DOORS, {"listen": HEARD}), "no table for 'open-left'"),
        (lambda: POMDP(DOORS, {"lisen": HEARD}), "Did you mean 'listen'"),
        (lambda: POMDP(DOORS, {"left": HEARD["left"]}), "right"),
        (lambda: POMDP(DOORS, [MATRIX] * 2), "3 actions, but 2"),
        (lambda: POMDP(DOORS, [MATRIX, MATRIX.T, MATRIX]), "'open-left'.*transposed"),
        (lambda: POMDP(DOORS, [MATRIX, MATRIX, np.full((2, 4), 0.25)]), "'open-right'"),
        (lambda: POMDP(DOORS, np.eye(3)), "The sensor"),
        (lambda: POMDP(DOORS, None), "The sensor"),
        (lambda: POMDP(DOORS, HEARD, [0.5, 0.6]), "sums to 1.1"),
        (lambda: POMDP(DOORS, HEARD, "lefft"), "Did you mean 'left'"),
        (lambda: POMDP(gamble().mdp, gamble().sensor, pgm.END), "cannot start"),
        (lambda: POMDP(gallery.grid_world(edition=3), np.eye(11)), "not available"),
        (lambda: gallery.tiger(1).solve(), "horizon="),
        (lambda: gallery.tiger().solve(tol=0), "tol must"),
        (lambda: gallery.tiger().solve(timeout="1"), "timeout must"),
        (lambda: gallery.tiger().solve(horizon=2.5), "horizon must"),
        (lambda: gallery.tiger().solve(horizon=10**12), "needs"),
        (lambda: gallery.tiger().solve(horizon=2).action(step=2), "steps 0 to 1"),
        (lambda: gallery.tiger().update(None, "look", None), "no action 'look'"),
        (lambda: gallery.tiger().update(None, "listen", "roar"), "no state 'roar'"),
        (lambda: POMDP(DOORS, HEARD).update("right", "listen", "a"), "probability zero"),
        (lambda: gallery.tiger().simulate(DOORS.solve(), 3), "cannot depend on the state"),
        (lambda: gallery.tiger().simulate({"left": "listen"}, 3), "cannot depend on the state"),
        (lambda: gallery.tiger().simulate(gamble().solve(), 3), "other states"),
        (lambda: gallery.tiger().simulate(gallery.tiger().solve(horizon=2), 3), "covers 2"),
        (lambda: gallery.tiger().unroll(40).solve(), r"pgm\.POMDP"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(pgm.PGMError, match=message):
        call()


@pytest.mark.parametrize("seed", range(4))
def test_an_update_is_bayes_rule_and_the_filter_of_the_network(seed):
    tables = moves, sensor, _, expected = random_tables(seed, 5, 3, 3)
    model = model_of(tables, 0.9)
    run = model.simulate(lambda belief: int(belief.argmax() % 3), 8, seed)
    rows = pd.DataFrame(
        {"Action": [*run["action"], None], "Observation": [None, *run["observation"]]}
    )
    filtered = model.network.filter(rows, "State")
    belief = model.initial
    for step, row in run.iterrows():
        assert row["action"] == belief.argmax() % 3
        belief = model.update(belief, row["action"], row["observation"])
        expected = (expected @ moves[row["action"]]) * sensor[row["action"], :, row["observation"]]
        assert np.allclose(belief, expected / expected.sum(), rtol=1e-12, atol=0)
        assert np.allclose(belief, filtered.iloc[step + 1], rtol=1e-12, atol=0)
    assert np.allclose(model.update(belief, 0, None), belief @ moves[0], rtol=1e-12)


def test_an_update_does_not_underflow():
    model = POMDP(DOORS, [[1, 1e-300], [1, 0]])
    assert model.update([1e-300, 1], "listen", 1).tolist() == [1, 0]


def test_episodes_that_end():
    model = gamble()
    assert (model.states[-1], model.observations[-1]) == (pgm.END, pgm.END)
    assert model.update([0.5, 0.5, 0], "bet", pgm.END)[pgm.END] == 1
    limited = model.solve(1e-9, horizon=3)
    assert model.unroll(3).solve().expected_utility == pytest.approx(limited.lower)
    best = model.solve()
    episodes = model.simulate(best, 80, seed=0, episodes=3000)
    ends = episodes.groupby("episode")["terminated"]
    assert ends.last().all()
    assert ends.sum().eq(1).all()
    found = returns(episodes, 0.9)
    assert found.mean() == pytest.approx(best.lower, abs=4 * found.sem())


def test_a_seed_gives_one_episode(either_way):
    run = gallery.tiger().simulate("listen", 40, seed=3)
    assert run.equals(gallery.tiger().simulate("listen", 40, seed=3))
    assert run["observation"].nunique() == 2
    assert gallery.tiger().simulate("listen", 0).columns.equals(run.columns)


@pytest.mark.parametrize("build", [gallery.tiger, gamble])
def test_pickles_and_immutability(build):
    model = build()
    best = model.solve()
    model.update(None, model.actions[0], None)
    shown = repr(best)
    spoil(model)
    spoil(best)
    assert pickle.loads(pickle.dumps(model)) == build() == model
    assert modules_named(pickle.dumps(model)) == {"pgm.pickles"}
    assert hash(model) == hash(build())
    assert repr(pickle.loads(pickle.dumps(best))) == repr(model.solve()) == shown


def boxes(source):
    """Return the action in each node of a policy graph."""
    nodes = [line for line in source.splitlines() if "->" not in line and "label=" in line]
    return sorted(found[0] for line in nodes if (found := re.search(r"listen|open-\w+", line)))


def test_the_policy_graph_of_the_tiger():
    source = gallery.tiger().solve().draw().source
    assert boxes(source) == ["listen"] * 3 + ["open-left", "open-right"]
    assert source == gallery.tiger().draw(show="policy").source
    assert boxes(gallery.tiger().solve(horizon=3).draw().source).count("listen") == 4


def test_the_action_of_the_step_before_is_drawn_as_a_decision():
    lines = gallery.tiger().draw().source.splitlines()
    shapes = [
        re.search(r"shape=\w+", line) for line in lines if "Action" in line and "->" not in line
    ]
    assert [shape and shape[0] for shape in shapes] == ["shape=box"] * 2


def test_a_policy_graph_leaves_out_what_cannot_happen_and_what_cannot_be_read(monkeypatch):
    source = gamble().solve().draw().source
    assert "END" not in source
    monkeypatch.setattr("pgm.templates.pomdps.solution.MOST_PLANS", 4)
    with pytest.raises(pgm.TooLargeError, match="over 4 nodes"):
        gallery.tiger().solve().draw()
