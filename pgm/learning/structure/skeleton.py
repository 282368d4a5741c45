"""The first half of the PC algorithm: which pairs of variables no test can separate."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb, inf, prod
from typing import TypeAlias

import numpy as np

from pgm.errors import TooLargeError
from pgm.learning.progress import with_progress
from pgm.learning.structure.dependence import dependence
from pgm.learning.structure.knowledge import Knowledge
from pgm.learning.structure.sample import Sample

Pair: TypeAlias = tuple[int, int]

_ROWS_PER_DEGREE = 5
"""With fewer rows for each degree of freedom, a test finds nothing, and would remove true arcs."""
_MOST_TESTS = 5_000_000


def refuse_many(tests: int, size: int, most: int) -> None:
    """Raise `TooLargeError` if a round of PC, given `size` variables, has over `most` tests."""
    if size and tests > most:
        raise TooLargeError(
            f"PC needs {tests:,} tests given {size} variables each, and the limit is "
            f'{most:,}. Pass max_parents={size - 1}, or use method="search".'
        )


class Skeleton:
    """The pairs of variables that no test has yet separated."""

    def __init__(self, sample: Sample, known: Knowledge, alpha: float) -> None:
        self._sample = sample
        self._known = known
        self._alpha = alpha
        variables = set(range(len(sample.sizes)))
        self.neighbours = [variables - {variable} for variable in range(len(variables))]
        self._separators: dict[Pair, tuple[int, ...]] = {}
        self._weakest = np.full((len(variables),) * 2, inf)

    def thin(self, size: int) -> bool:
        """Remove the pairs that `size` neighbours separate. Return whether any could be tested."""
        # Every pair gets its candidates before any is removed, which is what makes this stable.
        pools = {
            pair: near
            for pair, near in self._pools(size).items()
            if self._testable(pair, near, size)
        }
        tests = sum(comb(len(pool), size) for near in pools.values() for pool in near)
        refuse_many(tests, size, _MOST_TESTS)
        for (x, y), near in with_progress(pools.items(), f"PC, given {size}"):
            best: tuple[float, tuple[int, ...]] = (0.0, ())
            for given in dict.fromkeys(each for pool in near for each in combinations(pool, size)):
                if self._has_power(x, y, given):
                    test = dependence(self._sample, [x], [y], given)
                    # Where `given` fixes x or y, nothing varies, and that says nothing of the arc.
                    if test.degrees or not given:
                        best = max(best, (test.p_value, given))
                        self._weakest[x, y] = min(self._weakest[x, y], test.effect)
            if best[0] > self._alpha:
                self._separate(x, y, best[1])
        return bool(pools)

    def colliders(self) -> list[tuple[int, int, int]]:
        """Return each x -> middle <- y in which `middle`, observed, joins them; clearest first."""
        tests = [
            (*given, middle, x, y)
            for (x, y), given in self._separators.items()
            for middle in self.neighbours[x] & self.neighbours[y]
            if middle not in given
        ]
        found = [
            (p_value, -effect, (x, middle, y))
            for (*_, middle, x, y), (p_value, effect) in zip(
                tests, self._test_all(tests), strict=True
            )
            if p_value <= self._alpha
        ]
        return [collider for _, _, collider in sorted(found)]

    def strongest(self, child: int, parents: set[int]) -> set[int]:
        """Return as many `parents` as are allowed: the required, then those hardest to separate."""
        strengths = {
            parent: self._weakest[min(parent, child), max(parent, child)]
            for parent in sorted(parents)
        }
        return set(sorted(strengths, key=lambda v: -strengths[v])[: self._known.max_parents])

    def _test_all(self, tests: Sequence[Sequence[int]]) -> list[tuple[float, float]]:
        """Return the p-value and effect of each test: of its last two variables given the rest."""
        found = [dependence(self._sample, [x], [y], given) for *given, x, y in tests]
        return [(test.p_value, test.effect) for test in found]

    def _separate(self, x: int, y: int, given: tuple[int, ...]) -> None:
        self._separators[x, y] = given
        self.neighbours[x].remove(y)
        self.neighbours[y].remove(x)

    def _is_open(self, x: int, y: int) -> bool:
        return x not in self._known.required[y] and y not in self._known.required[x]

    def _ends(self, size: int) -> Iterator[tuple[int, list[int]]]:
        """Yield each variable with its neighbours, apart where no other path joins those.

        Only a variable on some path between two others can help to separate them.
        """
        if not size:
            yield from enumerate(map(sorted, self.neighbours))
            return
        if max(map(len, self.neighbours)) <= size:
            return
        import networkx as nx

        graph = nx.Graph((x, y) for x, near in enumerate(self.neighbours) for y in near if x < y)
        for block in nx.biconnected_components(graph):
            yield from ((end, sorted(self.neighbours[end] & block)) for end in sorted(block))

    def _pools(self, size: int) -> dict[Pair, list[list[int]]]:
        """Return for each pair the neighbours, of either end, from which to draw a separator."""
        pools: dict[Pair, list[list[int]]] = {}
        for end, near in self._ends(size):
            for other in near:
                if self._is_open(end, other):
                    pool = [each for each in near if each != other] if size else []
                    pools.setdefault((min(end, other), max(end, other)), []).append(pool)
        return pools

    def _testable(self, pair: Pair, pools: list[list[int]], size: int) -> bool:
        smallest = (sorted(pool, key=self._sample.sizes.__getitem__)[:size] for pool in pools)
        return any(len(given) == size and self._has_power(*pair, given) for given in smallest)

    def _has_power(self, x: int, y: int, given: Sequence[int]) -> bool:
        sizes = self._sample.sizes
        numbers = self._sample.numbers
        degrees = prod([1 if end in numbers else sizes[end] - 1 for end in (x, y)])
        needed = degrees * _ROWS_PER_DEGREE + sum(variable in numbers for variable in given)
        return not given or needed * prod([sizes[each] for each in given]) <= self._sample.cases
