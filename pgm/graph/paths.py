"""Listing the paths between two sets of nodes, of which there may be exponentially many."""

from collections.abc import Container, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count

from pgm.traversal import Links, backtrack, breadth_first


def all_paths(neighbours: Links, xs: Sequence[int], ys: Sequence[int]) -> Iterator[list[int]]:
    """Yield once each path from `xs` to `ys` that repeats no node and has neither set inside it.

    A shortest comes first, and short ones tend to follow. Each takes time linear in the graph.

    As in Yen's method, the paths not yet seen fall into families that share a prefix and then
    avoid some next steps. Taking a path out of its family leaves one family for each of its nodes.
    """
    age = count()
    distances = _Distances(neighbours, ys, closed=set(xs))
    # A family is: a bound on its least length, its age, a path, the length shared, the bans.
    families = sorted(
        (1 + steps, next(age), [x], 1, frozenset[int]())
        for x in xs
        if (steps := distances.beyond(x, ())) is not None
    )
    while families:
        _, _, older, shared, banned = heappop(families)
        prefix = older[:shared]
        before = breadth_first(neighbours, ys, avoid={*xs, *prefix})
        onward = set(neighbours[prefix[-1]]) - banned
        path = prefix + backtrack(before, next(node for node in before if node in onward))
        yield path
        # Opening the path from its far end, node by node, finds every family that is not empty.
        distances = _Distances(neighbours, ys, closed={*xs, *path[:-1]})
        for length in range(len(path) - 1, shared - 1, -1):
            bans = frozenset([path[length]]) | (banned if length == shared else frozenset())
            if (steps := distances.beyond(path[length - 1], bans)) is not None:
                heappush(families, (length + steps, next(age), path, length, bans))
            if length > shared:
                distances.reopen(path[length - 1], len(path) - length)


class _Distances:
    """Upper bounds on the steps to `targets`, in a graph whose closed nodes open one by one."""

    def __init__(self, neighbours: Links, targets: Sequence[int], closed: set[int]) -> None:
        self._neighbours, self._closed = neighbours, closed
        self._steps = dict.fromkeys(targets, 0)
        self._spread(list(targets))

    def reopen(self, node: int, steps: int) -> None:
        self._steps[node] = steps
        self._spread([node])

    def beyond(self, node: int, banned: Container[int]) -> int | None:
        """Return the least bound, from `node`, by a first step that is not `banned`."""
        steps = self._steps
        onward = (other for other in self._neighbours[node] if other not in banned)
        return min((steps[other] + 1 for other in onward if other in steps), default=None)

    def _spread(self, queue: list[int]) -> None:
        # A bound is never lowered, which keeps the work of all the openings linear.
        for node in queue:
            for other in self._neighbours[node]:
                if other not in self._steps and other not in self._closed:
                    self._steps[other] = self._steps[node] + 1
                    queue.append(other)
