"""MDPs as their users meet them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from pgm import END, MDP, ModelError, PGMError, TooLargeError
from pgm.gallery.decisions import grid_world
from tests.decisions.witness import table

THIRD = [
    0.705308,
    0.655308,
    0.611416,
    0.387925,
    0.761558,
    0.660274,
    -1,
    0.811558,
    0.867808,
    0.917808,
    1,
]
DISCOUNTED = [
    0.296467,
    0.253961,
    0.344788,
    0.129942,
    0.398511,
    0.48644,
    -1,
    0.509416,
    0.649586,
    0.795362,
    1,
]
MOVES = np.array([[[0.5, 0.5], [0.0, 1.0]], [[1.0, 0.0], [0.2, 0.8]]])
REWARDS = np.array([[5.0, 1.0], [-1.0, 0.0]])
GAME = table(
    ("in", "play", "in", 0.25, 2, False),
    ("in", "play", "in", 0.25, 6, False),
    ("in", "play", "in", 0.5, 4, True),
    ("in", "quit", "home", 1.0, 5, False),
)


def test_the_grid_world_of_both_editions():
    third, fourth = grid_world(edition=3).solve(), grid_world().solve()
    assert_allclose(third.values, THIRD, rtol=0, atol=1e-6)
    assert_allclose(
        fourth.values, np.where(np.abs(THIRD) == 1, 0, np.add(THIRD, 0.04)), rtol=0, atol=1e-6
    )
    assert " ".join(third.policy) == "up left left left up up exit right right right exit"
    assert fourth.policy.fillna("exit").tolist() == third.policy.tolist()
    discounted = grid_world(edition=3, discount=0.9).solve()
    assert_allclose(discounted.values, DISCOUNTED, rtol=0, atol=1e-6)
    assert discounted.policy.iloc[:4].tolist() == ["up", "right", "up", "left"]


def test_a_fixed_plan_reaches_the_goal_a_third_of_the_time():
    net = grid_world().unroll(6, start=(1, 1))
    plan = dict(zip(net.decisions, ["up", "up", "right", "right", "right", "up"], strict=True))
    assert net.follow(plan).probability({"State[5]": (4, 3)}) == pytest.approx(0.32776)


def test_a_long_unrolled_process_has_a_small_policy_at_each_step():
    mdp = grid_world(discount=0.99)
    net, best = mdp.unroll(600, start=(1, 1)), mdp.solve(horizon=600)
    unrolled = net.solve()
    assert unrolled.expected_utility == pytest.approx(best.values.iloc[0, 0], rel=1e-12)
    assert net.expected_utility(unrolled) == pytest.approx(unrolled.expected_utility, rel=1e-12)
    assert unrolled.policy["Action[597]"].index.names == ["State[597]"]
    assert unrolled.policy["Action[300]"].tolist() == best.policy.loc[300].fillna("up").tolist()


def test_a_large_process_stays_sparse_when_unrolled(limit_memory):
    mdp = grid_world(["." * 59 + "+"] + ["." * 60] * 59, edition=3)
    limit_memory("50 MB")
    found = mdp.unroll(5, start=(58, 60)).solve().expected_utility
    assert found == pytest.approx(mdp.solve(horizon=5).values.loc[0][(58, 60)])
    assert len(mdp.chain(mdp.solve().policy).states()) == 3601


def test_repeated_rows_add_and_terminated_ends_only_its_own_transition():
    mdp = MDP(GAME, 1)
    best = mdp.solve()
    assert best.values.to_dict() == {"in": 8, "home": 0}
    assert best.policy.to_dict() == {"in": "play", "home": None}
    assert best.q_values.loc["in"].tolist() == [8, 5]
    assert best.q_values.loc["home"].isna().all()
    assert mdp.terminal == ("home",)
    chain = mdp.chain(best.policy, start="in")
    assert chain.states() == mdp.unroll(2, "in").states("State[1]") == ("in", "home", END)
    assert chain.distribution(2).tolist() == [0.25, 0, 0.75]


def test_a_horizon_changes_the_policy_as_time_runs_out():
    best = MDP(GAME, 1).solve(horizon=3)
    assert best.values["in"].tolist() == [7.25, 6.5, 5]
    assert best.policy["in"].tolist() == ["play", "play", "quit"]
    assert best.q_values.loc[(2, "in")].tolist() == [4, 5]


def test_simulation_draws_each_outcome_with_its_own_reward(either_way):
    mdp = MDP(GAME, 1)
    episodes = [mdp.simulate("play", "in", 100, seed=seed) for seed in range(120)]
    steps = pd.concat(episodes)
    assert all(
        episode.terminated.tolist() == [False] * (len(episode) - 1) + [True] for episode in episodes
    )
    assert set(steps.reward[~steps.terminated]) == {2, 6}
    assert steps.reward.sum() / 120 == pytest.approx(8, abs=1.6)
    assert mdp.simulate("play", "in", 100, seed=3).equals(episodes[3])
    assert mdp.simulate("quit", "in", 9).values.tolist() == [["in", "quit", "home", 5, True]]
    assert mdp.simulate("quit", "home", 9).empty


def test_simulation_follows_the_policy_of_each_step():
    mdp = MDP(
        table(("a", "save", "b", 1, 0), ("a", "spend", "a", 1, 1), ("b", "spend", "a", 1, 5)), 1
    )
    episode = mdp.simulate(mdp.solve(horizon=2), "a", 2)
    assert episode.action.tolist() == ["save", "spend"]


@pytest.mark.parametrize(
    "moves",
    [
        MOVES.tolist(),
        [sparse.coo_matrix(each) for each in MOVES],
        [sparse.csr_array(MOVES[0]), MOVES[1]],
        {1: pd.DataFrame(MOVES[1]).iloc[::-1], 0: pd.DataFrame(MOVES[0]).iloc[:, ::-1]},
    ],
)
def test_every_form_of_arrays_is_the_same_process(moves):
    mdp = MDP.from_arrays(moves, REWARDS, 0.9, states=[0, 1], actions=[0, 1])
    assert mdp == MDP.from_arrays(MOVES, REWARDS, 0.9) == MDP(mdp.table, 0.9)
    assert mdp != mdp.with_discount(0.8)


def test_a_reward_of_minus_infinity_marks_an_action_as_not_available():
    mdp = MDP.from_arrays(MOVES, [[-np.inf, 1], [-np.inf, -np.inf]], 0.5)
    assert mdp.solve().values.tolist() == [2, 0]
    assert mdp.terminal == (1,)


def test_a_model_is_a_value_that_its_inputs_and_outputs_cannot_change():
    moves, rows = MOVES.copy(), GAME.copy()
    models = [MDP.from_arrays(moves, REWARDS, 0.9), MDP(rows, 0.9), grid_world(edition=3)]
    before = [model.solve().values.tolist() for model in models]
    moves[:], rows["reward"] = 0, 0
    for model, values in zip(models, before, strict=True):
        returned = model.table
        returned.loc[:, "probability"] = 0.0
        copy = pickle.loads(pickle.dumps(model))
        assert copy == model == MDP(model.table, model.discount, model.states, model.actions)
        assert hash(copy) == hash(model)
        assert copy.solve().values.tolist() == model.solve().values.tolist() == values
    assert pickle.loads(pickle.dumps(END)) is END
    assert str(models[1]).splitlines()[::3] == ["MDP with discount 0.9", "  terminal: 'home'"]


def test_labels_keep_their_types_and_text_meets_them():
    rows = table((True, 2, "False", 1, 1, "False"), (False, 0, None, 1, 3, "true"))
    best = MDP(rows, 1).solve()
    assert best.values.to_dict() == {True: 4, False: 3}
    assert (best.policy.index.dtype, best.policy.dtype) == (bool, np.int64)


def test_rounding_in_the_probabilities_is_scaled_away():
    rows = table(*[("a", "x", to, 0.3333, 1) for to in "aab"])
    assert MDP(rows, 1).solve().values["a"] == pytest.approx(3, rel=1e-14)


def test_the_next_state_screens_off_the_past():
    mdp = MDP(GAME, 1)
    assert mdp.d_separated("Action[0]", "Reward[2]", given="State[1]")
    assert not mdp.check("State[0] ⊥ State[2] | Action[1]")


@pytest.mark.parametrize(
    "policy",
    [
        "play",
        {"in": "play"},
        {"in": {"play": 1}},
        ["play", None],
        lambda state: "play",
        pd.DataFrame({"quit": [0.0], "play": [1.0]}, ["in"]),
    ],
)
def test_each_form_of_a_policy_is_followed(policy):
    assert MDP(GAME, 1).evaluate(policy).tolist() == [8, 0]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: MDP(GAME, 1.01), "discount must be a number from 0 to 1"),
        (lambda: MDP(GAME, float("nan")), "discount"),
        (lambda: MDP(GAME.iloc[:0], 1), "no rows"),
        (lambda: MDP(MOVES, 1), "from_arrays"),
        (lambda: MDP(GAME.iloc[1:], 1), "action 'play' in state 'in' sum to 0.75"),
        (lambda: MDP(GAME.assign(probability=[-0.5, 1, 0.5, 1]), 1), "'play'.*probability -0.5"),
        (lambda: MDP(GAME.assign(probability=[0.25, 0.25, 0.5, 0]), 1), "'quit'.*sum to 0"),
        (lambda: MDP(GAME.assign(reward=[1, None, 1, 1]), 1), "Row 1 .*reward nan"),
        (lambda: MDP(GAME.assign(next_state=None), 1), "Row 0 .*next_state"),
        (lambda: MDP(GAME.assign(terminated="maybe"), 1), "True or False"),
        (lambda: MDP(GAME.rename(columns={"reward": "rewards"}), 1), "Rename 'rewards'"),
        (lambda: MDP(GAME.rename(columns={"terminated": "terminal"}), 1), "Rename 'terminal'"),
        (lambda: MDP(GAME, 1, states=["in", "hoem"]), "Did you mean 'hoem'"),
        (lambda: MDP.from_arrays(MOVES.transpose(0, 2, 1), REWARDS, 0.9), "transposed"),
        (lambda: MDP.from_arrays(MOVES[:1], REWARDS[:1], 0.9), r"shape \(2, 1\).*transposed"),
        (lambda: MDP.from_arrays(MOVES * np.nan, REWARDS, 0.9), "probability nan"),
        (lambda: MDP.from_arrays(MOVES, REWARDS * np.nan, 0.9), "reward of action 0 in state 0"),
        (lambda: MDP.from_arrays(MOVES[0], REWARDS, 0.9), "actions, states, states"),
        (lambda: MDP(GAME, 1).solve(tol=0), "positive"),
        (lambda: MDP(GAME, 1).solve(horizon=1.5), "whole number"),
        (lambda: MDP(GAME, 1).evaluate({}), "no action for the state 'in'"),
        (lambda: MDP(GAME, 1).evaluate({"in": "pley"}), "no action 'pley'.*Did you mean 'play'"),
        (lambda: MDP(GAME, 1).evaluate({"inn": "play"}), "no state 'inn'"),
        (lambda: MDP(GAME, 1).evaluate({"in": {"play": 0.5}}), "sum to 0.5"),
        (
            lambda: grid_world(edition=3).evaluate("up"),
            r"unavailable action 'up'.*\(4, 2\).*'exit'",
        ),
        (lambda: MDP(GAME, 1).simulate("play", "out", 5), "'out'"),
    ],
)
def test_a_mistake_is_explained(mistake, message):
    with pytest.raises(ModelError, match=message):
        mistake()


def test_a_horizon_too_long_to_hold_is_refused():
    with pytest.raises(TooLargeError, match="horizon"):
        grid_world().solve(horizon=10**12)
    with pytest.raises(PGMError, match="Unrolling"):
        grid_world().unroll(10**12, (1, 1))


def knife_rows(arrival):
    return table(
        ("sharp", "cut", "sharp", 0.7, 4),
        ("sharp", "cut", arrival, 0.3, 4),
        ("blunt", "cut", "blunt", 1.0, 1),
    )


@pytest.mark.parametrize("slip", ["Blunt", "BLUNT", "blunt ", "blnut", "blnt", "bluntt"])
@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_misspelt_next_state_is_asked_about(slip, dtype):
    rows = knife_rows(slip).astype({"state": dtype, "next_state": dtype})
    with pytest.raises(ModelError, match=f"'{slip}' and 'blunt'.*states="):
        MDP(rows, 0.9)
    assert MDP(rows, 0.9, states=["sharp", "blunt", slip]).terminal == (slip,)


def test_a_misspelt_state_that_is_only_left_is_asked_about():
    rows = pd.concat([knife_rows("blunt"), table(("Blunt", "hone", "sharp", 1.0, -2))])
    with pytest.raises(ModelError, match="'Blunt' and 'blunt'"):
        MDP(rows, 0.9)


@pytest.mark.parametrize(
    ("left", "terminal"),
    [("HHTH", "HHTTH"), ("s10", "s100"), ("room a", "room b"), ("active", "inactive"), (10, 11)],
)
def test_states_that_differ_on_purpose_are_not_asked_about(left, terminal):
    assert MDP(table((left, "go", terminal, 1, 1)), 1).terminal == (terminal,)


def test_states_that_differ_in_case_are_two_if_both_are_entered_and_left():
    assert MDP(table(("a", "go", "A", 1, 1), ("A", "go", "a", 1, 0)), 0.5).states == ("a", "A")


MASKED = np.ma.masked_array(MOVES, MOVES == 1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        *[
            (
                lambda name=name: MDP(GAME.rename(columns={"terminated": name}), 1),
                f"Rename '{name}'",
            )
            for name in ("Done", "is_terminal", "end", "Terminated")
        ],
        (lambda: MDP(GAME.assign(reward=pd.to_timedelta(GAME.reward, "h")), 1), "real number"),
        (lambda: MDP(GAME.assign(next_state=[{"in", "home"}] * 4), 1), "cannot be read"),
        (lambda: MDP.from_arrays(MASKED, REWARDS, 0.9), "probability nan"),
        (lambda: MDP.from_arrays(MOVES, np.ma.masked_less(REWARDS, 0), 0.9), "-inf"),
        (lambda: MDP(GAME, 1).solve(tol=True), "positive"),
        (lambda: MDP(GAME, 1).evaluate({"in": {"play", "quit"}}), "no action"),
        (lambda: MDP(GAME, 1).evaluate({"in": ["play", "quit"]}), "numbers"),
        (lambda: MDP(GAME, 1).evaluate("Play"), "Did you mean 'play'"),
        (lambda: MDP(GAME, 1).evaluate(pd.Series(["play", "quit"], ["in", "in"])), "'in' twice"),
        (lambda: MDP(GAME, 1).evaluate(np.ma.masked_all((2, 2))), "no action for the state"),
        (lambda: MDP(GAME, 1).evaluate(np.ma.masked_equal(["play", "quit"], "play")), "no action"),
        (lambda: MDP(GAME, 1).unroll(2, "in", memory="no"), "True or False"),
        (lambda: MDP(MDP(GAME, 1).network, 1, states=["home", "in"]), "leave those out"),
    ],
)
def test_input_that_could_be_misread_is_refused(mistake, message):
    with pytest.raises(ModelError, match=message):
        mistake()


def test_an_outcome_with_no_next_state_is_drawn():
    assert "END" in MDP(table(("a", "go", None, 1, 3, True)), 1).draw().source


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_process_from_arrays_is_pickled_with_its_gaps(form):
    mdp = MDP.from_arrays(map(form, MOVES), [[-np.inf, 1], [-np.inf, -np.inf]], 0.5, ["a", "b"])
    assert pickle.loads(pickle.dumps(mdp)) == mdp
