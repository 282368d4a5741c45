"""Deciding d-separation: a search that is linear in the graph, and a shortcut for small ones."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain

import numpy as np

from pgm.arrays import Array, Ints
from pgm.graph.variables import Name
from pgm.kernels.jit import inline, kernel
from pgm.traversal import Links

# What the search knows of a node. The last two record the ways by which it has been entered.
_OBSERVED, _TARGET, _OPENED, _RELEVANT, _FROM_CHILD, _FROM_PARENT = 1, 2, 4, 8, 16, 32


class PathSearch:
    """Finds open paths, in time linear in the graph."""

    def __init__(self, parents: Links, children: Links) -> None:
        # Row 2v of this sparse table lists the parents of v, and row 2v + 1 its children.
        rows = list(chain.from_iterable(zip(parents, children, strict=True)))
        self._starts = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        self._others = np.fromiter(chain.from_iterable(rows), dtype=np.int64)

    def open_path(self, xs: Sequence[int], ys: Sequence[int], given: Sequence[int]) -> Ints:
        """Return a shortest path from `xs` to `ys` that `given` leaves open; empty if none."""
        asked = np.array([*xs, *ys, *given], dtype=np.int64)
        search = _open_path(work=len(self._starts) + len(self._others))
        return search(self._starts, self._others, asked, len(xs), len(xs) + len(ys))


@inline
def _mark_ancestors(
    starts: Ints, others: Ints, nodes: Ints, mark: int, marks: Array, stack: Ints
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
        for at in range(starts[2 * node], starts[2 * node + 1]):
            if marks[others[at]] & mark != mark:
                marks[others[at]] |= mark
                stack[height] = others[at]
                height += 1


@kernel
def _open_path(starts: Ints, others: Ints, asked: Ints, ys_at: int, given_at: int) -> Ints:
    """Search breadth first over visits: 2v enters v from a child, and 2v + 1 from a parent.

    The search passes through a collider that has an observed descendant, where Bayes-ball would
    go down to that descendant and back. Cutting a loop out of such a walk leaves it open, so the
    shortest one repeats no node.
    """
    marks = np.zeros(len(starts) // 2, dtype=np.uint8)
    visits = np.empty(len(starts), dtype=np.int64)
    earlier = np.empty(len(starts), dtype=np.int64)
    # Every node of an open path is an ancestor of one of its ends or of an observed node.
    _mark_ancestors(starts, others, asked[given_at:], _OPENED | _RELEVANT, marks, visits)
    _mark_ancestors(starts, others, asked[:given_at], _RELEVANT, marks, visits)
    for at in range(ys_at, len(asked)):
        marks[asked[at]] |= _TARGET if at < given_at else _OBSERVED
    for at in range(ys_at):
        marks[asked[at]] |= _FROM_CHILD
        visits[at], earlier[at] = 2 * asked[at], -1

    at, queued = 0, ys_at
    while at < queued and not marks[visits[at] >> 1] & _TARGET:
        node, from_parent = visits[at] >> 1, visits[at] & 1
        for down in range(2):
            collider = from_parent and not down
            if not marks[node] & _OPENED if collider else marks[node] & _OBSERVED:
                continue
            entry = _FROM_PARENT if down else _FROM_CHILD
            for link in range(starts[2 * node + down], starts[2 * node + down + 1]):
                other = others[link]
                if marks[other] & (entry | _RELEVANT) == _RELEVANT:
                    marks[other] |= entry
                    visits[queued], earlier[queued] = 2 * other + down, at
                    queued += 1
        at += 1

    path = []
    while 0 <= at < queued:
        path.append(visits[at] >> 1)
        at = earlier[at]
    return np.array(path[::-1], dtype=np.int64)


class AncestorBits:
    """Decides d-separation in a few operations on sets of ancestors, held as the bits of integers.

    Call the *causes* of a node those that reach it by a directed path with no observed node before
    its end. An open walk goes up to a cause and down again, and turns back up only at an observed
    node. So x and y are connected just when a series of observed nodes leads from one to the
    other, in which each shares a cause with the next.
    """

    # The memory is quadratic in the nodes and the time in those given, so both have a bound.
    MOST_NODES = 4096
    MOST_GIVEN = 8

    def __init__(self, parents: Mapping[Name, Sequence[Name]]) -> None:
        """Take the parents of each node, with every node listed after its parents."""
        self._parents = parents
        self._bits = {node: 1 << at for at, node in enumerate(parents)}
        self._ancestors = dict(self._bits)
        for node, listed in parents.items():
            for parent in listed:
                self._ancestors[node] |= self._ancestors[parent]

    def separated(
        self, xs: Collection[Name], ys: Collection[Name], given: Collection[Name]
    ) -> bool | None:
        """Return whether `given` blocks every path between `xs` and `ys`.

        The answer is None if too many are given, or unless the sets are of nodes and disjoint.
        """
        bits, ancestors = self._bits, self._ancestors
        observed = starts = ends = near = far = 0
        if len(given) > self.MOST_GIVEN:
            return None
        try:
            for node in given:
                observed |= bits[node]
            for x in xs:
                starts |= bits[x]
                near |= self._causes(x, observed) if ancestors[x] & observed else ancestors[x]
            for y in ys:
                ends |= bits[y]
                far |= self._causes(y, observed) if ancestors[y] & observed else ancestors[y]
        except (KeyError, TypeError):
            return None
        if starts & ends or (starts | ends) & observed:
            return None
        while not near & far:
            before = near
            for node in given:
                if (causes := ancestors[node]) & near and not bits[node] & near:
                    if causes & observed != bits[node]:
                        causes = self._causes(node, observed)
                    if causes & near:
                        if causes & far:
                            return False
                        near |= causes
            if near == before:
                return True
        return False

    def _causes(self, node: Name, observed: int) -> int:
        bits, ancestors = self._bits, self._ancestors
        causes, queue = bits[node], [node]
        for child in queue:
            for parent in self._parents[child]:
                if not ancestors[parent] & observed:
                    causes |= ancestors[parent]
                elif not bits[parent] & (observed | causes):
                    causes |= bits[parent]
                    queue.append(parent)
        return causes
