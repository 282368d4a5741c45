"""Listing the paths between two sets of nodes, of which there may be exponentially many."""

from collections.abc import Container, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count
from math import inf

from pgm.traversal import Links, backtrack, breadth_first


def all_paths(neighbours: Links, xs: Sequence[int], ys: Sequence[int]) -> Iterator[list[int]]:
    """Yield, shortest first, each path from `xs` to `ys` that has neither set inside it.

    As in Yen's method, the paths not yet seen fall into families that share a prefix and then
    avoid some next steps. Taking a path out of its family leaves one family for each of its nodes.
    networkx searches afresh for each of those, which is quadratic in the length of a path.
    """
    age = count()
    distances = _Distances(neighbours, ys, closed=set(xs))
    # A family is: its least length, its age, a path, the length that it shares, and the bans.
    families = sorted((1 + distances.beyond(x), next(age), [x], 1, frozenset[int]()) for x in xs)
    while families and families[0][0] < inf:
        _, _, older, shared, banned = heappop(families)
        prefix = older[:shared]
        before = breadth_first(neighbours, ys, avoid={*xs, *prefix})
        onward = set(neighbours[prefix[-1]]) - banned
        path = prefix + backtrack(before, next(node for node in before if node in onward))
        yield path
        # Martins and Pascoal: opening the path from its far end gives each family's least length.
        distances = _Distances(neighbours, ys, closed={*xs, *path[:-1]})
        for length in range(len(path) - 1, shared - 1, -1):
            bans = frozenset([path[length], *(banned if length == shared else ())])
            least = length + distances.beyond(path[length - 1], bans)
            heappush(families, (least, next(age), path, length, bans))
            if length > shared:
                distances.reopen(path[length - 1])


class _Distances:
    """The steps from each node to `targets`, in a graph whose closed nodes open one by one."""

    def __init__(self, neighbours: Links, targets: Sequence[int], closed: set[int]) -> None:
        self._neighbours = neighbours
        self._closed = closed
        self._steps: dict[int, float] = dict.fromkeys(targets, 0)
        self._spread(list(targets))

    def reopen(self, node: int) -> None:
        self._closed.remove(node)
        self._steps[node] = self.beyond(node)
        self._spread([node])

    def beyond(self, node: int, banned: Container[int] = ()) -> float:
        """Return the distance from `node`, by a first step that is not `banned`."""
        onward = (other for other in self._neighbours[node] if other not in banned)
        return 1 + min((self._steps.get(other, inf) for other in onward), default=inf)

    def _spread(self, queue: list[int]) -> None:
        for node in queue:
            steps = self._steps[node] + 1
            for other in self._neighbours[node]:
                if steps < self._steps.get(other, inf) and other not in self._closed:
                    self._steps[other] = steps
                    queue.append(other)
