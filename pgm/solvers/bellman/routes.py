"""Searches backwards through a sparse decision process: who can get where, and by which pair."""

from functools import cached_property

import numpy as np

from pgm.arrays import Flags
from pgm.kernels.jit import kernel
from pgm.solvers.bellman.process import ONE, Places, Process, Rows


@kernel
def _reverse(rows: Rows, heads: Places, sources: Places) -> None:
    starts, targets, _ = rows
    for target in targets:
        heads[target] += ONE
    for state in range(1, len(heads)):
        heads[state] += heads[state - 1]
    for pair in range(len(starts) - 2, -1, -1):
        for entry in range(starts[pair], starts[pair + 1]):
            heads[targets[entry]] -= ONE
            sources[heads[targets[entry]]] = pair


@kernel
def _search(
    heads: Places,
    sources: Places,
    owners: Places,
    seeds: Places,
    together: int,
    order: Places,
    via: Places,
) -> int:
    seen = np.zeros(len(order), np.bool_)
    done = found = 0
    for at in range(len(seeds)):
        if not seen[seeds[at]]:
            seen[seeds[at]], order[found] = True, seeds[at]
            found += 1
        while done < found and at + 1 >= together:
            state = order[done]
            done += 1
            for pair in sources[heads[state] : heads[state + ONE]]:
                owner = owners[pair]
                if not seen[owner]:
                    seen[owner], order[found], via[owner] = True, owner, pair
                    found += 1
    return found


@kernel
def _prune(heads: Places, sources: Places, owners: Places, kept: Flags) -> None:
    size = len(heads) - 1
    left = np.zeros(size, np.int64)
    for pair in range(len(kept)):
        left[owners[pair]] += int(kept[pair])
    lost = np.empty(size, np.uint32)
    count = 0
    for state in range(size):
        lost[count] = state
        count += int(left[state] == 0)
    while count:
        count -= 1
        gone = lost[count]
        for pair in sources[heads[gone] : heads[gone + ONE]]:
            if kept[pair]:
                kept[pair] = False
                left[owners[pair]] -= 1
                if left[owners[pair]] == 0:
                    lost[count] = owners[pair]
                    count += 1


class Routes:
    """The pairs that lead into each state."""

    def __init__(self, process: Process) -> None:
        self._process = process.as_sparse()
        self._work = self._process.entries + process.size

    @cached_property
    def _graph(self) -> tuple[Places, Places, Places]:
        process = self._process
        heads, sources = np.zeros(process.size + 1, np.uint32), np.empty_like(process.rows[1])
        _reverse(work=self._work)(process.rows, heads, sources)
        return heads, sources, process.owners

    def towards(self, seeds: Places, together: int) -> tuple[Places, Places]:
        """Return the states that can reach `seeds`, nearest first, and a pair that leads nearer.

        The search starts from the first `together` seeds at once, and whenever it runs dry
        takes up the next. Seeds and states not found are given their first pair.
        """
        order, via = np.empty(self._process.size, np.uint32), self._process.first[:-1].copy()
        found = _search(work=self._work)(*self._graph, seeds, together, order, via)
        return order[:found], via

    def reaching(self, goals: Flags) -> Flags:
        """Return which states have some chance of reaching one of `goals`."""
        seeds = np.flatnonzero(goals).astype(np.uint32)
        found = np.zeros(len(goals), np.bool_)
        found[self.towards(seeds, len(seeds))[0]] = True
        return found

    def lasting(self, allowed: Flags) -> Flags:
        """Return the `allowed` pairs after which one can keep to allowed pairs for good."""
        kept = allowed.copy()
        _prune(work=self._work)(*self._graph, kept)
        return kept
