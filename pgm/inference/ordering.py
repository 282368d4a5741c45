"""Elimination orders, chosen from scopes and sizes alone.

The search is greedy: next goes the variable whose removal adds the least weight of new edges among
its neighbours (weighted min-fill). Other scores, and seeded noise, are tried in proportion to the
work at stake.
"""

from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import combinations, pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from pgm.arrays import Ints
from pgm.kernels.elimination.flat_graph import KEPT, Scopes
from pgm.kernels.elimination.min_fill import (
    compiled_min_fill,
    min_fill_in,
    next_seed,
    priority,
    weight_and_bits,
)
from pgm.kernels.elimination.tuning import (
    CELLS_PER_SEARCH_STEP,
    FULL_SEARCH_CELLS,
    FULL_SEARCH_RUNS,
    MOST_STEPS,
    MOST_TRIES,
    PYTHON_STEP_SECONDS,
)
from pgm.kernels.jit import Accelerator

HOPELESS = 2.0**50
"""No machine does this much work, so the search gives up on reaching it."""

ORDERING = Accelerator("the search for elimination orders", min_fill_in)


class Ordering(NamedTuple):
    """An elimination order, and what it costs."""

    order: Ints
    cost: float
    """The cells of all the tables that it forms. Past the search's ceiling, `order` is partial."""
    widest: Ints
    """The variables of the largest table."""
    width: int
    """The most variables in one table."""
    steps: int
    """The work that finding it took."""
    tries: int = 1


def greedy(
    scopes: Scopes, stages: Ints, attempt: int = 0, ceiling: float = HOPELESS, planned: float = 0
) -> Ordering:
    """Return one greedy order, in which lower `stages` go first, with `planned` steps to follow."""
    seconds = PYTHON_STEP_SECONDS * (planned + 10 * len(scopes.members))
    search = ORDERING.choose(min_fill, compiled_min_fill, seconds)
    order, cost, widest, width, steps = search(scopes, stages, attempt, ceiling)
    return Ordering(order, cost, widest, width, steps + 4 * len(stages) + 2000)


def improved(scopes: Scopes, stages: Ints, best: Ordering, runs: float) -> Ordering:
    """Return the cheapest of `best` and as many other orders as `runs` passes over it repay."""
    steps, tries = best.steps, best.tries
    while tries < (MOST_TRIES if best.cost < HOPELESS else 3):
        # A plan that NumPy runs once or twice does not repay much searching in Python.
        share = min(max(best.cost / FULL_SEARCH_CELLS, runs / FULL_SEARCH_RUNS), 1) ** 3
        left = min(share * runs * best.cost / CELLS_PER_SEARCH_STEP, MOST_STEPS) - steps
        if left <= 0:
            break
        ceiling = min(best.cost, HOPELESS)
        other = greedy(scopes, stages, tries, ceiling, min(left, steps))
        steps += other.steps
        tries += 1
        if other.cost < ceiling:
            best = other
    return best if tries == best.tries else best._replace(steps=steps, tries=tries)


def min_fill(
    scopes: Scopes, stages: Ints, attempt: int, ceiling: float
) -> tuple[Ints, float, Ints, int, int]:
    """Return the fields of an `Ordering`. In a tie, the variable declared first goes last."""
    sizes, members = scopes.sizes.tolist(), scopes.members.tolist()
    graph = _InteractionGraph({v: weight_and_bits(sizes[v], attempt) for v in set(members)})
    for start, end in pairwise(scopes.starts.tolist()):
        if end > start + 1:
            graph.connect(members[start:end])
    stage = stages.tolist()
    seed = attempt
    seeds = [seed := next_seed(seed) for _ in sizes]

    queue: list[tuple[int, int]] = []
    keys: dict[int, int] = {}
    order: list[int] = []
    widest: list[int] = []
    cost = largest = 0.0
    width = steps = 0
    while True:
        for v in graph.changed:
            if stage[v] != KEPT:
                keys[v] = priority(stage[v], graph.fill[v], graph.volume[v], attempt, seeds[v])
                heappush(queue, (keys[v], -v))
        graph.changed.clear()
        while queue and keys.get(-queue[0][1]) != queue[0][0]:
            heappop(queue)
        if not queue:
            break
        chosen = -heappop(queue)[1]
        del keys[chosen]
        order.append(chosen)

        neighbours = graph.neighbours[chosen]
        cells = prod([sizes[v] for v in neighbours], start=float(sizes[chosen]))
        cost += cells
        width = max(width, len(neighbours) + 1)
        if cells > largest:
            largest = cells
            widest = [chosen, *neighbours]
        if cost >= ceiling:
            break
        if graph.fill[chosen]:
            graph.connect(neighbours)
            steps += len(neighbours) * (len(neighbours) - 1) // 2
        graph.remove(chosen)
        steps += len(neighbours) + 8 * (len(graph.changed) + 1)
    return np.array(order, np.int64), cost, np.array(widest, np.int64), width, steps


class _InteractionGraph:
    """The graph that joins variables that share a factor, with each one's scores kept current."""

    def __init__(self, measures: dict[int, tuple[int, int]]) -> None:
        self.neighbours: dict[int, set[int]] = {v: set() for v in measures}
        self.weight = {v: weight for v, (weight, _) in measures.items()}
        self.bits = {v: bits for v, (_, bits) in measures.items()}
        self.volume = dict(self.bits)
        """The logarithm of the size of the table over a variable and its neighbours."""
        self.around = dict.fromkeys(measures, 0)
        """The total weight of a variable's neighbours."""
        self.fill = dict.fromkeys(measures, 0)
        """The weight of the missing edges among its neighbours, each the product of its ends'."""
        self.changed = set(measures)

    def connect(self, clique: Iterable[int]) -> None:
        """Join every pair in `clique`."""
        neighbours, weight, fill = self.neighbours, self.weight, self.fill
        for a, b in combinations(clique, 2):
            if b in neighbours[a]:
                continue
            common = neighbours[a] & neighbours[b]
            self.changed |= common
            shared = 0
            for v in common:
                shared += weight[v]
                fill[v] -= weight[a] * weight[b]
            for v, other in ((a, b), (b, a)):
                fill[v] += weight[other] * (self.around[v] - shared)
                self.around[v] += weight[other]
                self.volume[v] += self.bits[other]
                neighbours[v].add(other)

    def remove(self, vertex: int) -> None:
        """Remove a vertex whose neighbours are all joined to one another."""
        weight, around = self.weight, self.around
        for v in self.neighbours[vertex]:
            self.neighbours[v].remove(vertex)
            around[v] -= weight[vertex]
            self.volume[v] -= self.bits[vertex]
            self.fill[v] -= weight[vertex] * (around[v] - around[vertex] + weight[v])
        self.changed |= self.neighbours[vertex]
        self.changed.discard(vertex)
