"""Value iteration and policy iteration, round by round."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import pgm
from pgm import gallery

COLUMNS = ["state", "action", "next_state", "probability", "reward"]


def race(discount=1.0):
    rows = [
        ("cool", "slow", "cool", 1.0, 1),
        ("cool", "fast", "cool", 0.5, 2),
        ("cool", "fast", "warm", 0.5, 2),
        ("warm", "slow", "cool", 0.5, 1),
        ("warm", "slow", "warm", 0.5, 1),
        ("warm", "fast", "broken", 1.0, -10),
    ]
    return pgm.MDP(pd.DataFrame(rows, columns=COLUMNS), discount)


def test_sweeps_start_from_zero_even_where_values_grow_for_ever():
    found = race().value_iteration(sweeps=2, history=True)
    assert found.history.values.to_numpy().tolist() == [[0, 0, 0], [2, 1, 0], [3.5, 2.5, 0]]
    assert found.values.equals(found.history[2].values)
    assert (found.iterations, found.error_bound, found.policy["cool"]) == (2, np.inf, "fast")
    assert repr(found).startswith("Values after 2 sweeps")
    assert race().value_iteration(sweeps=2).history is None


@pytest.mark.parametrize("sweeps", [1, 4, 30])
def test_sweeps_are_a_finite_horizon_and_their_bound_holds(sweeps):
    world = gallery.grid_world(discount=0.9)
    found = world.value_iteration(sweeps=sweeps)
    np.testing.assert_allclose(found.values, world.solve(horizon=sweeps).values.loc[0], rtol=1e-12)
    assert abs(found.values - world.solve().values).max() <= found.error_bound


@pytest.mark.parametrize("discount", [0.9, 1.0])
def test_a_history_runs_until_the_values_are_within_tol(discount):
    world = gallery.grid_world(discount=discount)
    found = world.value_iteration(tol=1e-3, history=True)
    errors = (found.history.values - world.solve().values).abs().max(axis=1)
    assert errors.iloc[-1] <= 1e-3 < errors.iloc[-2]
    assert len(found.history) == found.iterations + 1


@pytest.mark.parametrize("discount", [0.9, 1.0])
@pytest.mark.parametrize("start", [None, "right", "up"])
def test_each_round_evaluates_a_policy_and_the_next_improves_it(start, discount):
    world = gallery.grid_world(discount=discount)
    found = world.policy_iteration(start, history=True)
    assert len(found.history) == found.iterations > 1
    assert start is None or set(found.history[0].policy.dropna()) == {start}
    for values, policy in found.history:
        np.testing.assert_allclose(values, world.evaluate(policy), atol=1e-8)
    for earlier, later in pairwise(found.history):
        assert (later.values >= earlier.values - 1e-12).all()
    assert found.history[-1].policy.equals(world.solve().policy)
    assert found.policy.equals(world.policy_iteration(start).policy)


def test_with_no_discount_a_start_that_never_ends_is_mended():
    world = gallery.grid_world()
    np.testing.assert_allclose(world.policy_iteration("left").values, world.solve().values)


def test_a_round_may_rest_for_ever():
    rows = [("a", "leave", "out", 1.0, -1), ("a", "stay", "a", 1.0, 0)]
    history = (
        pgm.MDP(pd.DataFrame(rows, columns=COLUMNS), 1)
        .policy_iteration("leave", history=True)
        .history
    )
    assert history.policy["a"].tolist() == ["leave", "stay"]
    assert history.values["a"].tolist() == [-1, 0]
    assert "stay" in repr(history)
    assert "stay" in history._repr_html_()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda mdp: mdp.value_iteration(sweeps=-1), "whole number"),
        (lambda mdp: mdp.value_iteration(0.1, sweeps=2), "Give one"),
        (lambda mdp: mdp.value_iteration(history="no"), "True or False"),
        (lambda mdp: mdp.value_iteration(max_iter=2, history=True), "max_iter=2"),
        (lambda mdp: mdp.value_iteration(sweeps=10**12, history=True), "fewer sweeps"),
        (lambda mdp: mdp.policy_iteration("slw"), "Did you mean 'slow'"),
        (lambda mdp: mdp.policy_iteration(lambda _: {"slow": 0.5, "fast": 0.5}), "one action"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(pgm.PGMError, match=message):
        call(race(0.9))
