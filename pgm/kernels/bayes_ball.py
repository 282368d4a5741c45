"""The Bayes-ball of `pgm.graph.separation`, compiled.

A graph is a sparse table of links: row 2v lists the parents of v, and row 2v + 1 its children.
"""

import numpy as np

from pgm.arrays import Array, Ints
from pgm.kernels.jit import Accelerator, inline, kernel

SECONDS_PER_NODE = 1e-6
"""What the search takes without this kernel, for each node (benchmark `d-separation`)."""

# What the search knows of a node. The last two record the ways by which it has been entered.
_OBSERVED, _TARGET, _OPENED, _RELEVANT, _FROM_CHILD, _FROM_PARENT = (1 << bit for bit in range(6))


@inline
def _mark_ancestors(
    starts: Ints, links: Ints, nodes: Ints, mark: int, marks: Array, stack: Ints
) -> None:
    """Put `mark` on `nodes` and their ancestors, stopping at any that has it already."""
    height = 0
    for node in nodes:
        if marks[node] & mark != mark:
            marks[node] |= mark
            stack[height] = node
            height += 1
    while height:
        height -= 1
        node = stack[height]
        for link in range(starts[2 * node], starts[2 * node + 1]):
            if marks[links[link]] & mark != mark:
                marks[links[link]] |= mark
                stack[height] = links[link]
                height += 1


@kernel(compile_seconds=1.2)
def open_path(starts: Ints, links: Ints, asked: Ints, ys_at: int, given_at: int) -> list[int]:
    """Return a shortest open path. `asked` holds xs, ys and the given in turn."""
    marks = np.zeros(len(starts) // 2, np.uint8)
    visits = np.empty(len(starts), np.int64)
    before = np.empty(len(starts), np.int64)
    _mark_ancestors(starts, links, asked[given_at:], _OPENED | _RELEVANT, marks, visits)
    _mark_ancestors(starts, links, asked[:given_at], _RELEVANT, marks, visits)
    for at in range(ys_at, len(asked)):
        marks[asked[at]] |= _TARGET if at < given_at else _OBSERVED
    for at in range(ys_at):
        marks[asked[at]] |= _FROM_CHILD
        visits[at] = 2 * asked[at]
        before[at] = -1

    at = 0
    queued = ys_at
    while at < queued and not marks[visits[at] >> 1] & _TARGET:
        node = visits[at] >> 1
        for down in range(2):
            collider = visits[at] & 1 and not down
            if not marks[node] & _OPENED if collider else marks[node] & _OBSERVED:
                continue
            entry = _FROM_PARENT if down else _FROM_CHILD
            for link in range(starts[2 * node + down], starts[2 * node + down + 1]):
                if marks[links[link]] & (entry | _RELEVANT) == _RELEVANT:
                    marks[links[link]] |= entry
                    visits[queued] = 2 * links[link] + down
                    before[queued] = at
                    queued += 1
        at += 1

    path = []
    while 0 <= at < queued:
        path.append(visits[at] >> 1)
        at = before[at]
    path.reverse()
    return path


BAYES_BALL = Accelerator("d-separation", open_path)
