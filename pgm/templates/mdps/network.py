"""An MDP as the dynamic network that it is: one state, one action and a reward."""

from functools import cache

import numpy as np

from pgm.arrays import MISSING, Floats
from pgm.data.states import States
from pgm.memory import require
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.timeline import Timeline
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Decision, Utility
from pgm.solvers.bellman.process import places
from pgm.templates.mdps.dynamics import Dynamics


def _timeline(
    states: States, actions: States, start: Floats, moves: object, rewards: Floats, allowed: object
) -> Timeline:
    states = states.renamed("State")
    before = [states.renamed("State[t-1]"), actions.renamed("Action[t-1]")]
    return Timeline(
        initial=[CPT.from_rows(states, [], start[None])],
        transition=[
            CPT.from_rows(states, before, moves),
            Decision("Action", actions.labels, "State", allowed),
            Utility("Reward", rewards, ["State", "Action"]),
        ],
    )


@cache
def skeleton() -> Timeline:
    """Return the smallest dynamic network that has the graph of every MDP."""
    one = States("one", [0])
    return _timeline(one, one, np.ones(1), np.ones((1, 1)), np.zeros((1, 1)), None)


def unrolled(closed: Dynamics, start: Floats, steps: int) -> DecisionNetwork:
    """Return the network of so many `steps` of dynamics that never end, with rewards discounted."""
    process = closed.process
    # Where an action is not available any row serves, since the decision never takes it.
    allowed = closed.pair_grid != MISSING
    pairs = np.where(allowed, closed.pair_grid, process.first[:-1, None])
    allowed[closed.terminal] = True
    rewards = np.where(allowed, process.rewards[pairs], 0)
    require(8 * steps * rewards.size, f"Unrolling {steps:,} steps", "Use solve(horizon=).")
    moves = process.only(places(pairs.ravel())).compact()
    timeline = _timeline(closed.states, closed.actions, start, moves, rewards, allowed)
    return DecisionNetwork(
        Utility(node.name, rewards * process.discount ** (at // 3), node.parents)
        if isinstance(node, Utility)
        else node
        for at, node in enumerate(timeline.unrolled_nodes(steps))
    )
