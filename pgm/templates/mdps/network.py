"""An MDP as the dynamic network that it stands for, and the MDP in a network of that shape."""

import numpy as np

from pgm.arrays import MISSING, Floats, Ints, Sparse, row_numbers
from pgm.errors import ModelError
from pgm.memory import require
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.roles import Link
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Decision, Utility
from pgm.solvers.bellman.process import compact, compressed
from pgm.solvers.chains.classes import as_sparse, sources
from pgm.templates.end import END
from pgm.templates.mdps.outcomes import Dynamics, Outcomes, varies


def to_network(closed: Dynamics) -> DynamicBayesNet:
    """Return the network of dynamics that never end, with a uniform first state."""
    process = closed.process
    states = closed.states.renamed("State")
    actions = closed.actions.renamed("Action")
    pairs = closed.by_state_and_action(np.arange(len(process.rewards)), MISSING)
    allowed = (pairs != MISSING) | closed.terminal[:, None]
    # Where an action is not available any row serves, since the decision never takes it.
    pairs = np.where(pairs == MISSING, process.first[:-1, None], pairs).ravel()
    before = [states.renamed("State[t-1]"), actions.renamed("Action[t-1]")]

    parents = [states, actions]
    rewards = rewards_by_next_state(closed)
    if rewards is None:
        rewards = process.rewards
    else:
        parents.append(states.renamed("State[t+1]"))
    return DynamicBayesNet(
        initial=[CPT._uniform(states)],
        transition=[
            CPT._from_rows(states, before, compact(process.transitions[pairs])),
            Decision("Action", actions.labels, "State", allowed),
            Utility._from_rows("Reward", parents, rewards[pairs]),
        ],
    )


def rewards_by_next_state(closed: Dynamics) -> Sparse | None:
    """Return E[reward | pair, next state] as a sparse matrix, unless the next state has no say."""
    if closed.listed is None:
        return None
    _, _, arrivals, chances, rewards, _ = closed.listed
    pairs = closed.pairs(closed.listed.state, closed.listed.action)
    if not (varies(rewards, pairs) & varies(arrivals, pairs)).any():
        return None
    _, cells = np.unique(pairs * len(closed.states) + arrivals, return_inverse=True)
    terms = chances / np.bincount(cells, chances)[cells] * rewards
    return as_sparse(compressed(terms, arrivals, closed.starts, len(closed.states)))


def unrolled(
    network: DynamicBayesNet, start: Floats, steps: int, discount: float, memory: bool
) -> DecisionNetwork:
    """Return so many `steps` of an MDP's network from `start`, with the rewards discounted."""
    reward = network.node("Reward")
    size = 8 * steps * reward.tables["utility"].values.size
    require(size, f"Unrolling {steps:,} steps", "Use solve(horizon=).")
    first = CPT._from_rows(network.node("State")._domain.renamed("State[0]"), [], start[None])
    weights = (discount**step for step in range(steps))
    nodes = [
        node._times(next(weights)) if isinstance(node, Utility) else node
        for node in network.replace(first)._unrolled_nodes(steps)
    ]
    return DecisionNetwork(nodes, memory)


def from_network(network: DynamicBayesNet, discount: float) -> Dynamics:
    """Return the dynamics of a network that has the shape of an MDP, under any names."""
    moving, deciding, paying = _recognise(network)
    state = network.nodes[moving]
    action = network.nodes[deciding]
    assert isinstance(state, CPT)
    assert isinstance(action, Decision)
    allowed = np.ones((len(state._domain), len(action._domain)), np.bool_)
    if limits := action.tables.get("allowed"):
        allowed &= limits.values > 0
    if END in state._domain.labels:
        allowed[state._domain.position(END)] = False
    owners, actions = np.nonzero(allowed)

    def rows(variable: int, lag: int, *codes: Ints) -> Ints:
        """Return the rows of a table for these states, actions and next states."""
        links = [Link(moving, lag), Link(deciding, lag), Link(moving, lag - 1)]
        columns = dict(zip(links, zip(codes, allowed.shape * 2, strict=False), strict=False))
        return row_numbers(
            [columns[link] for link in network._roles[variable].links], len(codes[0])
        )

    moves = as_sparse(state.values)[rows(moving, 1, owners, actions)]
    pairs = sources(moves)
    cells = owners[pairs], actions[pairs], moves.indices.astype(np.int64)
    rewards = np.sum([node._at(rows(at, 0, *cells)) for at, node in paying.items()], axis=0)
    outcomes = Outcomes(*cells, moves.data, rewards, np.zeros(len(pairs), np.bool_))
    states = state._domain.renamed("state")
    return Dynamics.of(states, action._domain.renamed("action"), outcomes, discount)


def _recognise(network: DynamicBayesNet) -> tuple[int, int, dict[int, Utility]]:
    """Return the positions of the state and the decision, and the utilities by position."""
    nodes = network.nodes[: len(network.variables)]
    paying = {at: node for at, node in enumerate(nodes) if isinstance(node, Utility)}
    moving = [at for at, node in enumerate(nodes) if isinstance(node, CPT)]
    deciding = [at for at, node in enumerate(nodes) if isinstance(node, Decision)]
    if paying and len(moving) == len(deciding) == 1 and len(nodes) == len(paying) + 2:
        [state], [action] = moving, deciding
        links = [set(role.links) for role in network._roles]
        if (
            not network.static
            and links[state] <= {(state, 1), (action, 1)}
            and links[action] == {(state, 0)}
            and all(links[at] <= {(state, 0), (action, 0), (state, -1)} for at in paying)
            and all(
                (role.variable, role.step) == (state, 0) for role in network._roles[len(nodes) :]
            )
        ):
            return state, action, paying
    raise ModelError(
        "The network of an MDP has one state, which depends on the state and the action before; "
        "one decision, which observes the state; and utilities of those two and the next state. "
        "Only the state has an initial node. For any other shape, use unroll(steps).solve()."
    )
