"""Random decision problems, and their optima by enumeration."""

from itertools import permutations, product

import numpy as np
import pandas as pd

from pgm import CPT, MDP, Decision, Utility

COLUMNS = ["state", "action", "next_state", "probability", "reward", "terminated"]


def table(*rows):
    return pd.DataFrame(rows, columns=COLUMNS[: len(rows[0])])


def random_mdp(seed, size, discount, actions=3, rewards=(-2, -1, 0, 0, 1, 3), ending=0.15):
    """Few distinct rewards and chances, so that ties, loops and terminal states are common."""
    rng, rows = np.random.default_rng(seed), []
    for state in range(size):
        for action in np.flatnonzero(rng.random(actions) < (0.75 if state else 1)):
            chances = [[1.0], [0.5, 0.5], [0.25, 0.25, 0.5]][rng.integers(3)]
            reward = rng.choice(rewards)
            for chance in chances:
                ends = rng.random() < ending
                rows.append((state, action, rng.integers(size), chance, reward, ends))
    return MDP(table(*rows), discount, states=range(size), actions=range(actions))


def arrays(mdp):
    """Return P by action, state and next state, and rewards by state and action (NaN if none)."""
    size, rows = len(mdp.states), mdp.table
    moves = np.zeros((len(mdp.actions), size, size))
    rewards = np.full((size, len(mdp.actions)), np.nan)
    rewards[rows.state, rows.action] = 0
    np.add.at(rewards, (rows.state, rows.action), rows.probability * rows.reward)
    np.add.at(
        moves, (rows.action, rows.state, rows.next_state), rows.probability * ~rows.terminated
    )
    return moves, rewards


def every_value(mdp, discount):
    """Yield the values of every deterministic policy."""
    moves, rewards = arrays(mdp)
    states = np.arange(len(rewards))
    for policy in product(*[np.flatnonzero(~np.isnan(row)).tolist() or [0] for row in rewards]):
        system = np.eye(len(states)) - discount * moves[policy, states]
        yield np.linalg.solve(system, np.nan_to_num(rewards[states, policy]))


def random_nodes(seed, chances=4, decisions=2, chained=True, most_seen=2):
    """Nodes in topological order, with zeros, limits on actions, and variables of one state."""
    rng, nodes, sizes, last = np.random.default_rng(seed), [], {}, None

    def some(most):
        return list(map(str, rng.permutation(list(sizes))[: rng.integers(most + 1)]))

    for at, decides in enumerate(rng.permutation([True] * decisions + [False] * chances)):
        name, size = f"{'CD'[int(decides)]}{at}", int(rng.choice([1, 2, 2, 2, 2, 2, 2, 3]))
        parents = some(most_seen if decides else 3)
        if decides and chained and last and last not in parents:
            parents.append(last)
        shape = (*[sizes[parent] for parent in parents], size)
        flags = rng.random(shape) < 0.8
        flags[..., 0] |= ~flags.any(axis=-1)
        if decides:
            nodes.append(
                Decision(name, range(size), parents, flags if rng.random() < 0.3 else None)
            )
            last = name
        else:
            weights = flags * (0.05 + rng.random(shape))
            nodes.append(CPT(name, weights / weights.sum(axis=-1, keepdims=True), parents))
        sizes[name] = size
    for at in range(rng.integers(1, 4)):
        parents = some(2) + ([] if at else [name])
        parents = list(dict.fromkeys(parents))
        nodes.append(Utility(f"U{at}", rng.integers(-9, 10, [sizes[p] for p in parents]), parents))
    return nodes


class Joint:
    """A decision network as arrays with an axis for every variable."""

    def __init__(self, net):
        self.net, self.names = net, [node.name for node in net.nodes if node._domain]
        self.shape = [len(net.states(name)) for name in self.names]
        self.chance, self.utility = np.ones(self.shape), np.zeros(self.shape)
        self.allowed = {}
        for node in net.nodes:
            if isinstance(node, CPT):
                self.chance = self.chance * self.spread(node.values, [*node.parents, node.name])
            elif isinstance(node, Utility):
                self.utility = self.utility + self.spread(node.values, node.parents)
            elif node.allowed is not None:
                flags = node.allowed.to_numpy()
                self.allowed[node.name] = self.spread(flags, [*node.parents, node.name])

    def spread(self, values, scope):
        axes = [self.names.index(name) for name in scope]
        values = np.reshape(values, [self.shape[axis] for axis in axes]).transpose(np.argsort(axes))
        return values.reshape([size if at in axes else 1 for at, size in enumerate(self.shape)])

    def with_memory(self, order, extra=None):
        """Sum and maximise in the reverse of the order in which things become known."""
        known, layers = set(), []
        for decision in order:
            seen = [*self.net.parents(decision), *(extra or {}).get(decision, ())]
            layers.append((decision, set(known) | set(seen)))
            known |= {*seen, decision}
        total, left = self.chance * self.utility, set(self.names)
        for decision, seen in reversed(layers):
            hidden = tuple(self.names.index(name) for name in left - seen - {decision})
            total = total.sum(axis=hidden, keepdims=True)
            total = np.where(self.allowed.get(decision, True), total, -np.inf)
            total, left = total.max(axis=self.names.index(decision), keepdims=True), seen
        return total.sum()

    def orders(self):
        import networkx as nx

        for order in permutations(self.net.decisions):
            pairs = [(a, b) for at, a in enumerate(order) for b in order[at + 1 :]]
            if not any(nx.has_path(self.net.graph, b, a) for a, b in pairs):
                yield order

    def rules(self, decision):
        """Return the table of every allowed rule over what `decision` observes."""
        node = self.net.node(decision)
        rows = int(np.prod([len(self.net.states(parent)) for parent in node.parents]))
        size = len(node.actions)
        allowed = np.ones((rows, size)) if node.allowed is None else node.allowed.to_numpy()
        picks = product(*map(np.flatnonzero, allowed))
        return [self.spread(np.eye(size)[list(pick)], [*node.parents, decision]) for pick in picks]

    def without_memory(self):
        stakes = self.chance * self.utility
        policies = product(*map(self.rules, self.net.decisions))
        return max(np.prod(np.broadcast_arrays(stakes, *rules), axis=0).sum() for rules in policies)

    def policy_count(self):
        sizes = dict(zip(self.names, self.shape, strict=True))
        count = 1
        for name in self.net.decisions:
            count *= sizes[name] ** int(
                np.prod([sizes[parent] for parent in self.net.parents(name)])
            )
        return count
