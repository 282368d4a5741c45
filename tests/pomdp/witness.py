"""Random POMDPs, and their values by brute force."""

import numpy as np

import pgm


def random_tables(seed, states=3, actions=2, observations=2, scale=1.0):
    """Return transitions, a sensor, rewards and a belief, with about a third of the entries 0."""
    rng = np.random.default_rng(seed)

    def rows(*shape):
        weights = rng.random(shape) ** 3
        weights[(rng.random(shape) < 0.4) & (weights < weights.max(axis=-1, keepdims=True))] = 0
        return weights / weights.sum(axis=-1, keepdims=True)

    rewards = scale * rng.normal(size=(states, actions))
    return rows(actions, states, states), rows(actions, states, observations), rewards, rows(states)


def model_of(tables, discount):
    moves, sensor, rewards, initial = tables
    return pgm.POMDP(pgm.MDP.from_arrays(moves, rewards, discount), sensor, initial)


def expectimax(tables, discount, steps, belief=None):
    """Return the best value of each action, by searching the whole tree of histories."""
    moves, sensor, rewards, initial = tables
    belief = initial if belief is None else belief
    values = belief @ rewards
    for action in range(len(moves)) if steps > 1 else ():
        for joint in (belief @ moves[action]) * sensor[action].T:
            if joint.any():
                values[action] += discount * expectimax(tables, discount, steps - 1, joint).max()
    return values


def returns(episodes, discount):
    weights = discount ** episodes.index.get_level_values("step").to_numpy()
    return (episodes["reward"] * weights).groupby("episode").sum()
