"""A Markov chain of high order that stores only the histories that occurred.

Their prefixes form a trie. The future depends only on the longest end of the past that is in the
trie, so its nodes are the states of an equivalent first-order chain (Aho and Corasick, 1975).
Before the first step the past is filled with one extra symbol, so a start is a history too.
"""

from functools import cached_property

import numpy as np

from pgm.arrays import MISSING, Array, Flags, Floats, Ints, log_of

_ROOT = 0


def windows(codes: Array, bounds: Ints, order: int, size: int) -> Ints:
    """Return each step's `order` earlier states and then its own, with `size` before the start."""
    rows = np.arange(len(codes))
    steps = rows - bounds[:-1].repeat(np.diff(bounds))
    found = np.full((len(codes), order + 1), size)
    for lag in range(order + 1):
        found[steps >= lag, order - lag] = codes[rows[steps >= lag] - lag]
    return found


class SuffixChain:
    """The chain over `size` states in which the `windows` have these `counts`.

    A history that occurred has its shares, after the pseudocount of its step. One that ends in a
    state that `stays` keeps to it. Any other has the uniform row.
    """

    def __init__(
        self, size: int, windows: Ints, counts: Floats, pseudocounts: Floats, stays: Flags
    ) -> None:
        self.size = size
        self.order = windows.shape[1] - 1
        self.pseudocounts = pseudocounts
        self.stays = stays
        self._base = size + 1
        histories = self._grow(windows[:, :-1])
        keys, firsts, places = np.unique(
            histories * self._base + windows[:, -1], return_index=True, return_inverse=True
        )
        self.windows = windows[firsts]
        self.counts = _sums(places, counts, len(keys))
        """These two have each move that occurred once, in order."""
        self._moves = keys
        self._sources = keys // self._base
        self._last = np.append(size, self._keys % self._base)
        self._is_held = np.append(stays, False)[self._last]
        totals = _sums(self._sources, self.counts, len(self._last))
        added = np.zeros(len(totals))
        added[self._sources] = pseudocounts[(self.windows[:, :-1] < size).sum(axis=1)]
        added[totals == 0] = 1
        added[self._is_held] = 0
        totals = totals + added * size
        self._floors = added / np.where(totals > 0, totals, 1)
        """By node, the chance that each state has beside its share of the counts."""
        self._shares = np.where(
            self._is_held[self._sources], 0, self.counts / totals[self._sources]
        )

    def _grow(self, histories: Ints) -> Ints:
        """Build the trie, which has every single state, and return the node of each history.

        Node n has the key `_keys[n - 1]`, which is its parent's number and then its last state.
        """
        levels = [np.arange(self._base)]
        nodes = 1 + histories[:, 0]
        self._bounds = [1, 1 + self._base]
        for states in histories.T[1:]:
            keys, places = np.unique(nodes * self._base + states, return_inverse=True)
            nodes = self._bounds[-1] + places
            levels.append(keys)
            self._bounds.append(self._bounds[-1] + len(keys))
        self._keys = np.concatenate(levels)
        return nodes

    @cached_property
    def _levels(self) -> list[slice]:
        """The nodes of each length above one, the shortest first."""
        return list(map(slice, self._bounds[1:], self._bounds[2:]))

    @cached_property
    def _parents(self) -> Ints:
        return np.append(_ROOT, self._keys // self._base)

    @cached_property
    def _suffixes(self) -> Ints:
        """For each node, the longest other one that it ends in."""
        found = np.zeros(len(self._last), np.int64)
        for level in self._levels:
            found[level] = self._after(found[self._parents[level]], self._last[level], found)
        return found

    def _after(self, nodes: Ints, states: Ints, suffixes: Ints) -> Ints:
        """Return the node that each of `nodes` leads to, if its one of `states` comes next."""
        found, is_there = _find(self._keys, nodes * self._base + states)
        found += 1
        if not is_there.all():
            found[~is_there] = self._after(suffixes[nodes[~is_there]], states[~is_there], suffixes)
        return found

    @cached_property
    def _targets(self) -> Ints:
        return self._after(self._sources, self.windows[:, -1], self._suffixes)

    def nodes_of(self, histories: Ints) -> Ints:
        """Return the node of each history."""
        nodes = np.full(len(histories), _ROOT)
        for states in histories.T:
            nodes = self._after(nodes, states, self._suffixes)
        return nodes

    def chances(self, windows: Ints) -> Floats:
        """Return P(the last state of each window | the others)."""
        return self._chances(self.nodes_of(windows[:, :-1]), windows[:, -1])

    def _chances(self, nodes: Ints, states: Ints) -> Floats:
        places, is_there = _find(self._moves, nodes * self._base + states)
        stayed = self._is_held[nodes] & (self._last[nodes] == states)
        shares = np.where(is_there, self._shares[places], 0)
        return np.asarray(self._floors[nodes] + shares + stayed)

    def advance(self, belief: Floats) -> Floats:
        """Return the belief over the nodes, one step on."""
        count = len(belief)
        moved = _sums(self._targets, belief[self._sources] * self._shares, count)
        if len(held := np.flatnonzero(belief * self._is_held)):
            stayed = self._after(held, self._last[held], self._suffixes)
            moved += _sums(stayed, belief[held], count)
        if (even := belief * self._floors).any():
            # Counting the contributions tells a true zero from what a subtraction leaves.
            is_reached = self._spread(np.sign(even)) > 0
            moved += np.where(is_reached, self._spread(even).clip(np.finfo(float).tiny), 0)
        return moved

    def _spread(self, masses: Floats) -> Floats:
        """Return what arrives at each node, if each sends its mass by every state."""
        count = len(masses)
        ending = masses.copy()
        for level in reversed(self._levels):
            ending += _sums(self._suffixes[level], ending[level], count)
        ending[_ROOT] = masses.sum()
        arriving = np.where(self._last < self.size, ending[self._parents], 0)
        longer = _sums(self._suffixes, arriving, count)
        longer[_ROOT] = 0
        return np.asarray(arriving - longer)

    def marginal(self, belief: Floats) -> Floats:
        """Return the distribution of the latest state."""
        return _sums(self._last, belief, self._base)[:-1]

    def follow(self, history: Ints, codes: Ints, logs: Floats | None) -> tuple[Floats, float]:
        """Return the belief after some steps that follow a known `history`, and their log chance.

        `logs` has the log weight of each state in each step, if any step is uncertain.
        """
        belief = np.zeros(len(self._last))
        belief[self.nodes_of(history[None])] = 1
        total = 0.0
        for step, code in enumerate(codes):
            weights = np.ones(self.size)
            if code == MISSING and logs is not None:
                if (peak := logs[step].max()) == -np.inf:
                    return belief, -np.inf
                weights = np.exp(logs[step] - peak)
                total += peak
            states = np.flatnonzero(weights > 0) if code == MISSING else np.array([code])
            belief = self._weighed(belief, states, weights)
            if not (chance := belief.sum()):
                return belief, -np.inf
            belief /= chance
            total += np.log(chance)
        return belief, total

    def _weighed(self, belief: Floats, states: Ints, weights: Floats) -> Floats:
        """Return the belief one step on, given that the next is one of `states`, by `weights`."""
        nodes = np.flatnonzero(belief > 0)
        if len(states) > 1 and len(nodes) * len(states) > len(belief):
            return np.asarray(self.advance(belief) * np.append(weights, 0)[self._last])
        sources = nodes.repeat(len(states))
        states = np.tile(states, len(nodes))
        chances = belief[sources] * self._chances(sources, states) * weights[states]
        return _sums(self._after(sources, states, self._suffixes), chances, len(belief))

    def log_chances(self, steps: Ints, logs: Floats | None) -> Floats:
        """Return terms that add up, over each sequence of `windows`, to its log probability."""
        is_whole = (steps != MISSING).all(axis=1)
        terms = np.zeros(len(steps))
        terms[is_whole] = log_of(self.chances(steps[is_whole]))
        for run in open_runs(steps):
            is_told = steps[run, -1] != MISSING if logs is None else logs[run].any(axis=1)
            # Holes at the end of a sequence say nothing.
            rows = slice(run.start, run.start + np.flatnonzero(is_told).max(initial=-1) + 1)
            own = None if logs is None else logs[rows]
            terms[run.start] = self.follow(steps[run.start, :-1], steps[rows, -1], own)[1]
        return terms

    def draw(self, history: Ints, uniforms: Floats) -> list[int]:
        """Return a state for each of `uniforms`, going on from `history`."""
        states = []
        node = int(self.nodes_of(history[None])[0])
        firsts, sums = self._rows
        for uniform in uniforms.tolist():
            floor = self._floors[node]
            if self._is_held[node]:
                state = self._last[node]
            elif uniform < floor * self.size or firsts[node] == firsts[node + 1]:
                state = min(int(uniform / floor), self.size - 1)
            else:
                mark = sums[firsts[node]] + uniform - floor * self.size
                move = min(sums.searchsorted(mark, "right"), firsts[node + 1]) - 1
                states.append(int(self.windows[move, -1]))
                node = self._targets[move]
                continue
            states.append(int(state))
            node = self._after(np.array([node]), np.array([state]), self._suffixes)[0]
        return states

    @cached_property
    def _rows(self) -> tuple[Ints, Floats]:
        """Where the moves of each node begin, and the sum of the shares before each move."""
        firsts = self._sources.searchsorted(np.arange(len(self._last) + 1))
        return firsts, np.append(0, self._shares.cumsum())


def open_runs(steps: Ints) -> list[slice]:
    """Return each run of `windows` from a hole to where the history is known again, or ends."""
    is_open = (steps[:, :-1] == MISSING).any(axis=1)
    starts = np.flatnonzero(~is_open & (steps[:, -1] == MISSING))
    closed = np.append(np.flatnonzero(~is_open), len(steps))
    return list(map(slice, starts.tolist(), closed[closed.searchsorted(starts, "right")].tolist()))


def _sums(groups: Ints, amounts: Floats, count: int) -> Floats:
    return np.asarray(np.bincount(groups, amounts, count), np.float64)


def _find(keys: Ints, wanted: Ints) -> tuple[Ints, Flags]:
    """Return where each of `wanted` is among the sorted `keys`, and whether it is there."""
    places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    return places, keys[places] == wanted
