"""The searches of `pgm.graph.separation`, compiled.

A graph is a sparse table of links. Row 2v has the arcs with an arrowhead at node v, and row 2v + 1
those that leave it. Each entry is the *visit* to which its arc leads: 2w + 1 if the arc has an
arrowhead at w, and otherwise 2w. Both arrays are unsigned, which spares a test at each look-up.
"""

import numpy as np

from pgm.arrays import Array, Flags, Ints
from pgm.kernels.jit import Accelerator, inline, kernel

SECONDS_PER_NODE = 1e-6
"""What a search takes without these kernels, for each node (benchmark `d-separation`)."""

# What a search knows of a node. `_VISITED`, and the bit above it, record its two visits.
_OBSERVED, _TARGET, _OPENED, _RELEVANT, _VISITED = (1 << bit for bit in range(5))


@inline
def _spread(
    starts: Array, links: Array, down: int, nodes: Ints, mark: int, marks: Array, stack: Ints
) -> None:
    """Mark `nodes` and their ancestors, or descendants, stopping at any that is marked already."""
    height = 0
    for node in nodes:
        if marks[node] & mark != mark:
            marks[node] |= mark
            stack[height] = node
            height += 1
    while height:
        height -= 1
        row = 2 * stack[height] + down
        for link in range(starts[row], starts[row + 1]):
            node = links[link] >> 1
            if links[link] & 1 == down and marks[node] & mark != mark:
                marks[node] |= mark
                stack[height] = node
                height += 1


@inline
def _bounce(
    starts: Array, links: Array, marks: Array, visits: Ints, before: Ints, queued: int
) -> int:
    """Go on from the first `queued` visits. Return how many precede a target, or else how many."""
    for at in range(queued):
        marks[visits[at] >> 1] |= _VISITED << (visits[at] & 1)
        before[at] = -1
    at = 0
    while at < queued and not marks[visits[at] >> 1] & _TARGET:
        node = visits[at] >> 1
        for down in range(2):
            collider = visits[at] & 1 and not down
            if not marks[node] & _OPENED if collider else marks[node] & _OBSERVED:
                continue
            for link in range(starts[2 * node + down], starts[2 * node + down + 1]):
                visit = links[link]
                visited = _VISITED << (visit & 1)
                if marks[visit >> 1] & (visited | _RELEVANT) == _RELEVANT:
                    marks[visit >> 1] |= visited
                    visits[queued] = visit
                    before[queued] = at
                    queued += 1
        at += 1
    visits[queued] = -1
    return at


@kernel(compile_seconds=1.5)
def open_path(starts: Array, links: Array, asked: Ints, ys_at: int, given_at: int) -> list[int]:
    """Return the visits of a shortest open path. `asked` holds xs, ys and the given in turn."""
    marks = np.zeros(len(starts) // 2, np.uint8)
    visits = np.empty(len(starts) + ys_at, np.int64)
    before = np.empty(len(visits), np.int64)
    _spread(starts, links, 0, asked[given_at:], _OPENED | _RELEVANT, marks, visits)
    _spread(starts, links, 0, asked[:given_at], _RELEVANT, marks, visits)
    for at in range(ys_at, len(asked)):
        marks[asked[at]] |= _TARGET if at < given_at else _OBSERVED
    for at in range(ys_at):
        visits[at] = 2 * asked[at]
    at = _bounce(starts, links, marks, visits, before, ys_at)
    path = []
    while at >= 0 and visits[at] >= 0:
        path.append(visits[at])
        at = before[at]
    path.reverse()
    return path


@kernel(compile_seconds=0.6)
def reach(starts: Array, links: Array, down: int, nodes: Ints, within: Flags) -> None:
    """Leave in `within` just `nodes` and their ancestors, or descendants, by paths inside it."""
    marks = np.empty(len(within), np.uint8)
    for node in range(len(marks)):
        marks[node] = not within[node]
    _spread(starts, links, down, nodes, 1, marks, np.empty(len(marks), np.int64))
    for node in range(len(marks)):
        within[node] &= marks[node] == 1


@kernel(compile_seconds=1.0)
def walls_met(starts: Array, links: Array, first: Ints, inside: Flags, walls: Flags) -> list[int]:
    """Return the visits to `walls` that the `first` lead to, with all colliders `inside` open."""
    marks = np.empty(len(inside), np.uint8)
    for node in range(len(marks)):
        marks[node] = (_OPENED | _RELEVANT) * inside[node] + _OBSERVED * walls[node]
    visits = np.empty(len(starts) + len(first), np.int64)
    for at in range(len(first)):
        visits[at] = first[at]
    count = _bounce(starts, links, marks, visits, np.empty(len(visits), np.int64), len(first))
    return [visit for visit in visits[:count] if walls[visit >> 1]]


BAYES_BALL = Accelerator("d-separation", open_path)
SEPARATORS = Accelerator("the search for separators", reach, walls_met)
