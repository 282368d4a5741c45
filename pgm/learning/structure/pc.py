"""The PC algorithm, in the stable form whose skeleton does not depend on the order of columns."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb, inf, prod
from typing import TypeAlias

from pgm.errors import TooLargeError
from pgm.learning.progress import with_progress
from pgm.learning.structure.dependence import dependence
from pgm.learning.structure.knowledge import Knowledge
from pgm.learning.structure.orientation import Pattern
from pgm.learning.structure.sample import Sample

Pair: TypeAlias = tuple[int, int]

_ROWS_PER_DEGREE = 5
"""With fewer rows for each degree of freedom, a test finds nothing, and would remove true arcs."""
_MOST_TESTS = 5_000_000


def pc(sample: Sample, known: Knowledge, alpha: float) -> list[set[int]]:
    """Return the parents in a graph whose missing arcs are the independences that tests find."""
    skeleton = _Skeleton(sample, known, alpha)
    # Some set of parents separates any two variables that are not adjacent.
    for size in range(known.max_parents + 1):
        if not skeleton.thin(size):
            break
    pattern = Pattern(skeleton.neighbours, known)
    for x, middle, y in skeleton.colliders():
        pattern.direct([(x, middle), (y, middle)])
    parents = pattern.extend()
    return [skeleton.strongest(child, each) for child, each in enumerate(parents)]


class _Skeleton:
    """The pairs of variables that no test has yet separated."""

    def __init__(self, sample: Sample, known: Knowledge, alpha: float) -> None:
        self._sample = sample
        self._known = known
        self._alpha = alpha
        variables = set(range(len(sample.sizes)))
        self.neighbours = [variables - {variable} for variable in range(len(variables))]
        self._separators: dict[Pair, tuple[int, ...]] = {}
        self._weakest: dict[Pair, float] = {}

    def thin(self, size: int) -> bool:
        """Remove the pairs that `size` neighbours separate. Return whether any could be tested."""
        # Every pair gets its candidates before any is removed, which is what makes this stable.
        pools = {pair: near for pair, near in self._pools(size) if self._testable(pair, near, size)}
        tests = sum(comb(len(pool), size) for near in pools.values() for pool in near)
        if size and tests > _MOST_TESTS:
            raise TooLargeError(
                f"PC needs {tests:,} tests given {size} variables each, and the limit is "
                f'{_MOST_TESTS:,}. Pass max_parents={size - 1}, or use method="search".'
            )
        for (x, y), near in with_progress(pools.items(), f"PC, given {size}"):
            best: tuple[float, tuple[int, ...]] = (0.0, ())
            for given in dict.fromkeys(each for pool in near for each in combinations(pool, size)):
                if self._has_power(x, y, given):
                    test = dependence(self._sample, [x], [y], given)
                    # Where `given` fixes x or y, nothing varies, and that says nothing of the arc.
                    if test.degrees or not given:
                        best = max(best, (test.p_value, given))
                        self._weakest[x, y] = min(self._weakest.get((x, y), inf), test.effect)
            if best[0] > self._alpha:
                self._separators[x, y] = best[1]
                self.neighbours[x].remove(y)
                self.neighbours[y].remove(x)
        return bool(pools)

    def colliders(self) -> list[tuple[int, int, int]]:
        """Return each x -> middle <- y in which `middle`, observed, joins them; clearest first."""
        found = []
        for (x, y), given in self._separators.items():
            for middle in sorted((self.neighbours[x] & self.neighbours[y]).difference(given)):
                test = dependence(self._sample, [x], [y], [*given, middle])
                if test.p_value <= self._alpha:
                    found.append((test.p_value, -test.effect, (x, middle, y)))
        return [collider for _, _, collider in sorted(found)]

    def strongest(self, child: int, parents: set[int]) -> set[int]:
        """Return as many `parents` as are allowed: the required, then those hardest to separate."""
        strengths = {
            parent: self._weakest.get((min(parent, child), max(parent, child)), inf)
            for parent in sorted(parents)
        }
        return set(sorted(strengths, key=lambda v: -strengths[v])[: self._known.max_parents])

    def _pools(self, size: int) -> Iterator[tuple[Pair, list[list[int]]]]:
        """Yield each pair, with the neighbours of either end that lie on some path between them."""
        import networkx as nx

        required = self._known.required
        graph = nx.from_dict_of_lists(dict(enumerate(map(sorted, self.neighbours))))
        for block in nx.biconnected_components(graph):
            near = {end: self.neighbours[end] & block for end in block}
            for x, y in combinations(sorted(block), 2):
                if y in near[x] and x not in required[y] and y not in required[x]:
                    yield (x, y), [sorted(near[x] - {y}), sorted(near[y] - {x})] if size else [[]]

    def _testable(self, pair: Pair, pools: list[list[int]], size: int) -> bool:
        smallest = (sorted(pool, key=self._sample.sizes.__getitem__)[:size] for pool in pools)
        return any(len(given) == size and self._has_power(*pair, given) for given in smallest)

    def _has_power(self, x: int, y: int, given: Sequence[int]) -> bool:
        sizes = self._sample.sizes
        degrees = (sizes[x] - 1) * (sizes[y] - 1) * prod([sizes[variable] for variable in given])
        return not given or degrees * _ROWS_PER_DEGREE <= self._sample.cases
