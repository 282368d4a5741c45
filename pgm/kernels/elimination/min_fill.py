"""The compiled form of `pgm.inference.ordering.min_fill`, and the scores that both use."""

import math

import numpy as np

from pgm.arrays import Ints
from pgm.kernels.elimination.flat_graph import KEPT, Scopes
from pgm.kernels.jit import inline, kernel, subroutine

_DEGREE, _WEIGHT, _AROUND, _FILL, _BITS, _VOLUME, _STAGE, _SEED, _STALE = range(9)
"""The columns of the table of vertices."""
_OTHER, _NEXT, _PREVIOUS = range(3)
"""The columns of circular lists of neighbours. Row v heads that of v, and an edge is two rows."""
_NEVER = KEPT << 60
_FULL = -1


@inline
def weight_and_bits(size: int, attempt: int) -> tuple[int, int]:
    """Return a variable's weight in the fill, and the logarithm of its size in fixed point."""
    return 1 if attempt % 3 == 1 else min(size, 1000), int(1024 * math.log2(size) + 0.5)


@inline
def next_seed(seed: int) -> int:
    """Return the next variable's noise, in integers that Python and compiled code agree on."""
    return (seed * 1103515245 + 12345) % 2**31


@inline
def priority(stage: int, fill: int, volume: int, attempt: int, seed: int) -> int:
    """Return a key that orders variables by stage, then by score, and then by `volume`.

    Attempts score in turn by weighted fill, plain fill and volume, with noise after the third.
    """
    noise = 1024 + (seed >> (20 + attempt % 4) if attempt > 2 else 0)
    score = fill * noise if attempt % 3 < 2 or fill == 0 else volume * (noise + 8192)
    return stage << 60 | min(score, 2**38 - 1) << 22 | min(volume, 2**22 - 1)


def compiled_min_fill(
    scopes: Scopes, stages: Ints, attempt: int, ceiling: float
) -> tuple[Ints, float, Ints, int, int]:
    """Return the fields of an `Ordering`."""
    room = 1 << (4 * len(scopes.members) + 64).bit_length()
    while (found := min_fill_in.compiled(scopes, stages, attempt, ceiling, room))[1] == _FULL:
        room *= 4
    return found


@kernel(compile_seconds=3)
def min_fill_in(
    scopes: Scopes, stages: Ints, attempt: int, ceiling: float, room: int
) -> tuple[Ints, float, Ints, int, int]:
    """Find an ordering, with the cost `_FULL` if its edges need over `room`, a power of two."""
    sizes, starts, members = scopes.sizes, scopes.starts, scopes.members
    n = len(sizes)
    vertices = np.zeros((n, 9), np.int64)
    links = np.empty((n + 1 + room, 3), np.int64)
    edges = np.zeros(room, np.int64)
    stale = np.zeros(n + 1, np.int64)
    order = np.zeros(n, np.int64)
    clique = np.zeros(n, np.int64)
    widest = np.zeros(n, np.int64)
    leaves = 1
    while leaves < n:
        leaves *= 2
    tournament = np.full(2 * leaves, _NEVER)
    seed = attempt
    for v in range(n):
        seed = vertices[v, _SEED] = next_seed(seed)
        links[v, _NEXT] = links[v, _PREVIOUS] = v
    changed = 0
    for v in members:
        if not vertices[v, _STALE]:
            vertices[v, _WEIGHT], vertices[v, _BITS] = weight_and_bits(sizes[v], attempt)
            vertices[v, _VOLUME] = vertices[v, _BITS]
            vertices[v, _STAGE] = stages[v]
            changed = _touch(vertices, stale, changed, v)
    used = n + n % 2
    for factor in range(len(starts) - 1):
        if used != _FULL and starts[factor + 1] - starts[factor] > 1:
            scope = members[starts[factor] : starts[factor + 1]]
            used, changed = _connect(vertices, links, edges, stale, scope, used, changed)

    cost = largest = 0.0
    done = span = width = steps = 0
    while used != _FULL and cost < ceiling:
        for at in range(changed):
            v = stale[at]
            vertices[v, _STALE] = False
            fill, volume = vertices[v, _FILL], vertices[v, _VOLUME]
            key = priority(vertices[v, _STAGE], fill, volume, attempt, vertices[v, _SEED])
            _enter(tournament, leaves + v, key)
        changed = 0
        if tournament[1] >= _NEVER:
            break
        node = 1
        while node < leaves:
            node = 2 * node + (tournament[2 * node + 1] == tournament[node])
        chosen = order[done] = node - leaves
        done += 1

        count = 0
        cells = float(sizes[chosen])
        entry = links[chosen, _NEXT]
        while entry != chosen:
            clique[count] = links[entry, _OTHER]
            cells *= sizes[clique[count]]
            count += 1
            entry = links[entry, _NEXT]
        clique[count] = chosen
        cost += cells
        width = max(width, count + 1)
        if cells > largest:
            largest = cells
            span = count + 1
            for at in range(span):
                widest[at] = clique[at]
        if cost >= ceiling:
            break
        if vertices[chosen, _FILL] > 0:
            used, changed = _connect(vertices, links, edges, stale, clique[:count], used, changed)
            steps += count * (count - 1) // 2

        entry = links[chosen, _NEXT]
        while entry != chosen:
            v = links[entry, _OTHER]
            links[links[entry ^ 1, _PREVIOUS], _NEXT] = links[entry ^ 1, _NEXT]
            links[links[entry ^ 1, _NEXT], _PREVIOUS] = links[entry ^ 1, _PREVIOUS]
            vertices[v, _DEGREE] -= 1
            vertices[v, _AROUND] -= vertices[chosen, _WEIGHT]
            vertices[v, _VOLUME] -= vertices[chosen, _BITS]
            strangers = vertices[v, _AROUND] - vertices[chosen, _AROUND] + vertices[v, _WEIGHT]
            vertices[v, _FILL] -= vertices[chosen, _WEIGHT] * strangers
            changed = _touch(vertices, stale, changed, v)
            entry = links[entry, _NEXT]
        vertices[chosen, _STAGE] = KEPT
        changed = _touch(vertices, stale, changed, chosen)
        steps += count + 8 * changed
    return order[:done], float(_FULL) if used == _FULL else cost, widest[:span], width, steps


@subroutine
def _connect(
    vertices: Ints, links: Ints, edges: Ints, stale: Ints, clique: Ints, used: int, changed: int
) -> tuple[int, int]:
    """Join every pair in `clique`. Return the rows `used`, or `_FULL`, and the vertices changed."""
    n = len(vertices)
    for i in range(len(clique)):
        for j in range(i):
            a, b = clique[i], clique[j]
            slot = _slot(edges, a, b)
            if edges[slot]:
                continue
            if used + 2 > n + len(edges):
                return _FULL, changed
            edges[slot] = min(a, b) << 32 | max(a, b)
            if vertices[a, _DEGREE] > vertices[b, _DEGREE]:
                a, b = b, a
            common = 0
            entry = links[a, _NEXT]
            while entry != a:
                v = links[entry, _OTHER]
                if edges[_slot(edges, v, b)]:
                    common += vertices[v, _WEIGHT]
                    vertices[v, _FILL] -= vertices[a, _WEIGHT] * vertices[b, _WEIGHT]
                    changed = _touch(vertices, stale, changed, v)
                entry = links[entry, _NEXT]
            for _ in range(2):
                links[used, _OTHER] = b
                links[used, _NEXT] = links[a, _NEXT]
                links[used, _PREVIOUS] = a
                links[links[a, _NEXT], _PREVIOUS] = used
                links[a, _NEXT] = used
                used += 1
                vertices[a, _FILL] += vertices[b, _WEIGHT] * (vertices[a, _AROUND] - common)
                vertices[a, _DEGREE] += 1
                vertices[a, _AROUND] += vertices[b, _WEIGHT]
                vertices[a, _VOLUME] += vertices[b, _BITS]
                a, b = b, a
    return used, changed


@inline
def _slot(edges: Ints, a: int, b: int) -> int:
    """Return the place of an edge in the hash set, which holds 0 if the edge is absent."""
    low, high = min(a, b), max(a, b)
    slot = (low * 2654435761 + high * 40503 * 65537) >> 11 & len(edges) - 1
    while edges[slot] != 0 and edges[slot] != low << 32 | high:
        slot = (slot + 1) & len(edges) - 1
    return slot


@inline
def _touch(vertices: Ints, stale: Ints, changed: int, vertex: int) -> int:
    """List `vertex` among those whose priority is out of date, and return how many there are."""
    is_new = 1 - vertices[vertex, _STALE]
    vertices[vertex, _STALE] = True
    stale[changed] = vertex
    return int(changed + is_new)


@inline
def _enter(tournament: Ints, node: int, key: int) -> None:
    """Set a leaf of a binary tree in which each node holds the least key below it."""
    while node > 0 and tournament[node] != key:
        tournament[node] = key
        key = min(key, tournament[node ^ 1])
        node >>= 1
