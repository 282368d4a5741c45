"""An MDP's rewards as an array of (action, state, next state)."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import pgm

RNG = np.random.default_rng(0)
MOVES = RNG.dirichlet(np.ones(4), (3, 4))
REWARDS = RNG.normal(size=(3, 4, 4))
FORMS = [
    np.array,
    np.ndarray.tolist,
    lambda each: list(map(sparse.csr_array, each)),
    lambda each: list(map(sparse.coo_matrix, each)),
    lambda each: {action: pd.DataFrame(each[action]).iloc[::-1, ::-1] for action in (2, 0, 1)},
]


@pytest.mark.parametrize("form", FORMS)
def test_they_are_worth_their_expectation(form):
    rewards = REWARDS.copy()
    rewards[1, 2] = -np.inf
    mdp = pgm.MDP.from_arrays(MOVES, form(rewards), 0.9)
    averaged = pgm.MDP.from_arrays(MOVES, (MOVES * rewards).sum(axis=2).T, 0.9)
    assert_allclose(mdp.solve().q_values, averaged.solve().q_values, atol=1e-7)
    listed = mdp.table.set_index(["action", "state", "next_state"])["reward"]
    assert listed[2, 3, 1] == rewards[2, 3, 1]


@pytest.mark.parametrize(
    ("rewards", "message"),
    [
        (REWARDS.transpose(1, 0, 2), r"\(actions, states, next states\)"),
        (np.where(np.eye(4), np.nan, REWARDS), "action 0 from state 0 to 0 is nan"),
    ],
)
def test_mistakes_are_named(rewards, message):
    with pytest.raises(pgm.ModelError, match=message):
        pgm.MDP.from_arrays(MOVES, rewards, 0.9)
