"""Elimination orders, chosen from scopes and sizes alone.

The search is greedy: next goes the variable whose removal adds the least weight of new edges
(weighted min-fill). Other scores and seeded noise are tried in proportion to the work at stake.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.kernels.elimination.factor_graph import Scopes
from pgm.kernels.jit import inline, kernel

KEPT = 1 << 40
"""The stage of a variable that is never eliminated."""
HOPELESS = 2.0**50
"""No machine does this much work, so the search gives up on reaching it."""

FULL = -1
"""The cost of a search that ran out of room for its edges."""
_MOST_TRIES = 200
_MOST_STEPS = 4e7
_CELLS_PER_STEP = 20
"""The search may take one of its steps for this many table cells that the best order visits."""


@dataclass(frozen=True)
class Ordering:
    """An elimination order, and what it costs."""

    order: Ints
    cost: float
    """The cells of all the tables that it forms. Past the search's ceiling, `order` is partial."""
    widest: Ints
    """The variables of the largest table."""
    width: int
    """The most variables in one table."""
    steps: float
    """The work that finding it took."""
    tries: int = 1


class _Graph(NamedTuple):
    """An undirected graph that keeps each vertex's fill-in up to date as edges are added."""

    head: Ints
    link: Ints
    other: Ints
    """Adjacency as linked lists: `head[v]` is an entry, `other` its vertex and `link` the next."""
    edges: Ints
    """A hash set of the edges."""
    gone: Flags
    degree: Ints
    weight: Ints
    around: Ints
    """The total weight of each vertex's neighbours."""
    fill: Ints
    bits: Ints
    volume: Ints
    """The logarithm of each size, and its sum over a vertex and its neighbours, in fixed point."""
    stale: Flags
    changed: Ints
    """The vertices whose scores are stale."""
    shared: Ints
    counts: Ints
    """Entries used, vertices changed, and steps taken."""


def first_ordering(scopes: Scopes, stages: Ints, ceiling: float = HOPELESS) -> Ordering:
    """Return the weighted min-fill order in which lower `stages` go first."""
    return _attempt(scopes, stages, 0, ceiling)


def improved(scopes: Scopes, stages: Ints, best: Ordering, runs: float = 1) -> Ordering:
    """Return the cheapest of `best` and as many other orders as `runs` passes over it repay."""
    steps, tries = best.steps, best.tries
    while tries < _MOST_TRIES and steps < min(runs * best.cost / _CELLS_PER_STEP, _MOST_STEPS):
        if best.cost >= HOPELESS and tries >= 3:
            break
        other = _attempt(scopes, stages, tries, min(best.cost, HOPELESS))
        steps, tries = steps + other.steps, tries + 1
        if other.cost < min(best.cost, HOPELESS):
            best = other
    if tries == best.tries:
        return best
    return Ordering(best.order, best.cost, best.widest, best.width, steps, tries)


def _attempt(scopes: Scopes, stages: Ints, attempt: int, ceiling: float) -> Ordering:
    room = 8 * len(scopes.members) + 64
    while True:
        order, cost, widest, width, steps = greedy_order(20 * len(scopes.members) + len(stages))(
            scopes, stages, attempt, ceiling, room
        )
        if cost != FULL:
            return Ordering(order, cost, widest, width, steps)
        room *= 4


@kernel
def greedy_order(
    scopes: Scopes, stages: Ints, attempt: int, ceiling: float, room: int
) -> tuple[Ints, float, Ints, int, float]:
    """Return the fields of an `Ordering`, with the cost `FULL` if it needs over `room` entries."""
    n, slots = len(scopes.sizes), 64
    while slots < room:
        slots *= 2
    ints, flags = np.zeros((14, n + 3), np.int64), np.zeros((2, n), np.bool_)
    lists, scores = np.empty((2, room), np.int64), np.zeros((2, n))
    graph = _Graph(
        ints[0], lists[0], lists[1], np.zeros(slots, np.int64), flags[0], ints[1], ints[2],
        ints[3], ints[4], ints[5], ints[6], flags[1], ints[7], ints[8], ints[9],
    )  # fmt: skip
    order, clique, widest, stage = ints[10], ints[11], ints[12], ints[13]
    score, noise, tree = scores[0], scores[1], np.zeros(2 * n + 2, np.int64)
    _start(graph, scopes, stages, attempt, stage, noise)
    for factor in range(len(scopes.factors)):
        if not _connect(graph, scopes.members[scopes.starts[factor] : scopes.starts[factor + 1]]):
            return order[:0], float(FULL), widest[:0], 0, 0.0
    for variable in range(n):
        tree[n + variable] = variable
        score[variable] = _score(graph, variable, attempt, noise)
    for node in range(n - 1, 0, -1):
        tree[node] = _sooner(graph, stage, score, tree[2 * node], tree[2 * node + 1])

    cost = largest = 0.0
    done = span = width = 0
    while n > 0 and stage[tree[1]] != KEPT and cost < ceiling:
        chosen = order[done] = tree[1]
        done += 1
        count = _neighbours(graph, chosen, clique)
        clique[count] = chosen
        cells = 1.0
        for variable in clique[: count + 1]:
            cells *= scopes.sizes[variable]
        cost, width = cost + cells, max(width, count + 1)
        if cells > largest:
            largest, span = cells, count + 1
            for at in range(span):
                widest[at] = clique[at]
        if cost < ceiling and graph.fill[chosen] > 0 and not _connect(graph, clique[:count]):
            return order[:0], float(FULL), widest[:0], 0, 0.0
        _remove(graph, chosen, clique[:count])
        stage[chosen] = KEPT
        for variable in graph.changed[: graph.counts[1]]:
            score[variable], graph.stale[variable] = _score(graph, variable, attempt, noise), False
            node = (n + variable) // 2
            while node > 0:
                tree[node] = _sooner(graph, stage, score, tree[2 * node], tree[2 * node + 1])
                node //= 2
        graph.counts[2] += 8 * graph.counts[1]
        graph.counts[1] = 0
    return order[:done], cost, widest[:span], width, float(graph.counts[2] + 4 * n + 2000)


@inline
def _start(
    graph: _Graph, scopes: Scopes, stages: Ints, attempt: int, stage: Ints, noise: Floats
) -> None:
    seed = attempt
    for variable in range(len(scopes.sizes)):
        size = scopes.sizes[variable]
        graph.head[variable], stage[variable] = -1, KEPT
        graph.weight[variable] = 1 if attempt % 3 == 1 else min(size, 1000)
        graph.bits[variable] = graph.volume[variable] = int(1024 * math.log2(size) + 0.5)
        seed = (seed * 1103515245 + 12345) % 2**31
        noise[variable] = 1024 + (attempt > 2) * (seed >> (20 + attempt % 4))
    for variable in scopes.members:
        stage[variable] = stages[variable]


@inline
def _score(graph: _Graph, variable: int, attempt: int, noise: Floats) -> float:
    if attempt % 3 < 2 or graph.fill[variable] == 0:
        return float(graph.fill[variable] * noise[variable])
    return float(graph.volume[variable] * (noise[variable] + 8192))


@inline
def _sooner(graph: _Graph, stage: Ints, score: Floats, a: int, b: int) -> int:
    """Return which to eliminate first. In a tie the first declared waits, so is decided first."""
    if stage[a] != stage[b]:
        return a if stage[a] < stage[b] else b
    if score[a] != score[b]:
        return a if score[a] < score[b] else b
    if graph.volume[a] != graph.volume[b]:
        return a if graph.volume[a] < graph.volume[b] else b
    return max(a, b)


@inline
def _slot(graph: _Graph, a: int, b: int) -> tuple[int, int]:
    """Return the place of an edge in the hash set, which holds 0 if it is absent, and its key."""
    key, mask = min(a, b) * len(graph.head) + max(a, b), len(graph.edges) - 1
    slot = (min(a, b) * 2654435761 + max(a, b) * 40503 * 65537) >> 11 & mask
    while graph.edges[slot] != 0 and graph.edges[slot] != key:
        slot = (slot + 1) & mask
    return slot, key


@inline
def _neighbours(graph: _Graph, vertex: int, found: Ints) -> int:
    """Put the neighbours of `vertex` in `found` and count them, unlinking any that are gone."""
    count, entry = 0, graph.head[vertex]
    graph.head[vertex] = -1
    while entry >= 0:
        following = graph.link[entry]
        if not graph.gone[graph.other[entry]]:
            found[count] = graph.other[entry]
            count += 1
            graph.link[entry], graph.head[vertex] = graph.head[vertex], entry
        entry = following
    graph.counts[2] += count
    return count


@inline
def _touch(graph: _Graph, vertex: int) -> None:
    if not graph.stale[vertex]:
        graph.stale[vertex], graph.changed[graph.counts[1]] = True, vertex
        graph.counts[1] += 1


@inline
def _connect(graph: _Graph, clique: Ints) -> bool:
    """Join every pair in `clique`. Return False if there is no room for the edges."""
    for at in range(len(clique)):
        graph.counts[2] += at
        for b in clique[:at]:
            a = clique[at]
            slot, key = _slot(graph, a, b)
            if graph.edges[slot] == 0:
                if graph.counts[0] + 2 > len(graph.link):
                    return False
                common = _close_triangles(graph, a, b)
                graph.edges[slot] = key
                _attach(graph, a, b, common)
                _attach(graph, b, a, common)
    return True


@inline
def _close_triangles(graph: _Graph, a: int, b: int) -> int:
    """Take the edge from the fill of each neighbour of both ends, and return their weight."""
    fewer, more = (a, b) if graph.degree[a] < graph.degree[b] else (b, a)
    common = 0
    for vertex in graph.shared[: _neighbours(graph, fewer, graph.shared)]:
        if graph.edges[_slot(graph, vertex, more)[0]] != 0:
            common += graph.weight[vertex]
            graph.fill[vertex] -= graph.weight[a] * graph.weight[b]
            _touch(graph, vertex)
    return common


@inline
def _attach(graph: _Graph, vertex: int, neighbour: int, common: int) -> None:
    entry = graph.counts[0]
    graph.counts[0] += 1
    graph.other[entry], graph.link[entry] = neighbour, graph.head[vertex]
    graph.head[vertex] = entry
    graph.fill[vertex] += graph.weight[neighbour] * (graph.around[vertex] - common)
    graph.degree[vertex] += 1
    graph.around[vertex] += graph.weight[neighbour]
    graph.volume[vertex] += graph.bits[neighbour]


@inline
def _remove(graph: _Graph, vertex: int, neighbours: Ints) -> None:
    """Remove a vertex whose neighbours are all joined to one another."""
    graph.gone[vertex] = True
    _touch(graph, vertex)
    for other in neighbours:
        graph.degree[other] -= 1
        graph.around[other] -= graph.weight[vertex]
        graph.volume[other] -= graph.bits[vertex]
        strangers = graph.around[other] - (graph.around[vertex] - graph.weight[other])
        graph.fill[other] -= graph.weight[vertex] * strangers
        _touch(graph, other)
