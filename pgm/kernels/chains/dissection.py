"""An order of elimination that keeps a sparse chain sparse: George's nested dissection.

A level of a breadth-first search separates the states before it from those after. It is
eliminated last, and each part is ordered in the same way.
"""

import numpy as np

from pgm.arrays import Ints, Sparse
from pgm.kernels.jit import inline, kernel

_SMALL_PART = 4
_MOST_PASSES = 100
_UNSEEN, _PLACED = -1, -2


def dissect(links: Sparse, budget: float) -> Ints | None:
    """Return an order for the symmetric `links`, or None if one separator costs over `budget`."""
    order = np.arange(links.shape[0])
    starts, ends = links.indptr.astype(np.int64), links.indices.astype(np.int32)
    found = nested_dissection(work=30 * links.nnz)(starts, ends, order, (3 * budget) ** (1 / 3))
    return order if found else None


@inline
def _search(starts: Ints, ends: Ints, root: int, level: Ints, queue: Ints, head: int) -> int:
    """Queue the unseen states that `root` leads to, from `head` on, and return where they end."""
    queue[head] = root
    level[root] = 0
    tail = head + 1
    while head < tail:
        state = queue[head]
        head += 1
        for link in range(starts[state], starts[state + 1]):
            if level[ends[link]] == _UNSEEN:
                level[ends[link]] = level[state] + 1
                queue[tail] = ends[link]
                tail += 1
    return tail


@inline
def _narrowest(level: Ints, queue: Ints, low: int, high: int) -> int:
    """Return the level that is smallest for the parts it leaves, among those near the middle."""
    best = min(level[queue[(low + high) // 2]], level[queue[high - 1]] - 1)
    least, begin = np.inf, low
    for at in range(low + 1, high):
        if level[queue[at]] != level[queue[begin]]:
            before, after = begin - low, high - at
            if 5 * min(before, after) >= high - low and (at - begin) / (before * after) < least:
                best, least = level[queue[begin]], (at - begin) / (before * after)
            begin = at
    return int(best)


@kernel(compile_seconds=1)
def nested_dissection(starts: Ints, ends: Ints, order: Ints, widest: float) -> bool:
    """Rearrange `order`, and return whether every separator has at most `widest` states."""
    size = len(order)
    level = np.full(size, _UNSEEN)
    queue = np.empty(size, dtype=np.int64)
    # The parts still to dissect, each a connected stretch of `order` that ends far from its start.
    lows, highs = np.empty(size, dtype=np.int64), np.empty(size, dtype=np.int64)
    low, high, waiting, effort = 0, size, 0, 0
    while True:
        head = low
        for at in range(low, high):
            if level[order[at]] == _UNSEEN:
                tail = _search(starts, ends, order[at], level, queue, head)
                if tail - head > _SMALL_PART:
                    lows[waiting], highs[waiting] = head, tail
                    waiting += 1
                head = tail
        for at in range(low, high):
            order[at] = queue[at]
            level[order[at]] = _UNSEEN
        effort += high - low
        if waiting == 0 or effort > _MOST_PASSES * size:
            return True

        waiting -= 1
        low, end = lows[waiting], highs[waiting]
        _search(starts, ends, order[end - 1], level, queue, low)
        cut = _narrowest(level, queue, low, end)
        head, high = low, end
        for at in range(low, end):
            state = queue[at]
            separates = False
            if level[state] == cut:
                for link in range(starts[state], starts[state + 1]):
                    separates |= level[ends[link]] == cut + 1
            if separates:
                high -= 1
                order[high] = state
            else:
                order[head] = state
                head += 1
        if end - high > widest:
            return False
        for at in range(low, end):
            level[order[at]] = _UNSEEN if at < high else _PLACED
