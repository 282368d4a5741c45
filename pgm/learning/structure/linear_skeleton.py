"""PC's skeleton for complete numeric data: the same tests, many thousands at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice
from math import comb, erfc, inf, sqrt
from statistics import NormalDist

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.kernels.learning.tuning import TESTED_CELLS
from pgm.learning.progress import progress
from pgm.learning.structure.covariances import partial_correlations
from pgm.learning.structure.numeric_tests import fisher_z
from pgm.learning.structure.skeleton import Skeleton, refuse_many

_MOST_TESTS = 500_000_000


class LinearSkeleton(Skeleton):
    """A `Skeleton` whose tests are all of partial correlations, from one matrix.

    A test is a column of variables here: those that are given, and then the pair.
    """

    def thin(self, size: int) -> bool:
        ends = [(end, near) for end, near in self._ends(size) if len(near) > size]
        if not ends or not self._has_power(0, 0, [0] * size):
            return False
        total = sum(len(near) * comb(len(near) - 1, size) for _, near in ends)
        refuse_many(total, size, _MOST_TESTS)
        count = len(self.neighbours)
        critical = -NormalDist().inv_cdf(self._alpha / 2)
        least = np.full(count * count, inf)
        weakest = np.full(count * count, inf)
        separators = np.zeros((count * count, size), np.int64)
        room = TESTED_CELLS // (size + 2) ** 2
        done = 0
        with progress(total, f"PC, given {size}") as report:
            for tests in _batched(_all_tests(ends, size, room), room):
                pairs = np.minimum(*tests[-2:]) * count + np.maximum(*tests[-2:])
                # Where what is given fixes either of the pair, that says nothing of the arc.
                deviates, effects = self._measured(tests, inf if size else 0)
                np.minimum.at(least, pairs, deviates)
                np.minimum.at(weakest, pairs, effects)
                is_best = deviates == least[pairs]
                separators[pairs[is_best]] = tests[:-2, is_best].T
                report(done := done + len(pairs))
        self._weakest = np.minimum(self._weakest, weakest.reshape(count, count))
        parted = np.flatnonzero(least < critical)
        for pair, given in zip(parted.tolist(), separators[parted].tolist(), strict=True):
            if self._is_open(*divmod(pair, count)):
                self._separate(*divmod(pair, count), tuple(given))
        return True

    def _test_all(self, tests: Sequence[Sequence[int]]) -> list[tuple[float, float]]:
        by_size = defaultdict(list)
        for at, test in enumerate(tests):
            by_size[len(test)].append(at)
        found = np.zeros((2, len(tests)))
        for places in by_size.values():
            found[:, places] = self._measured(np.array([tests[at] for at in places]).T, 0)
        return [(erfc(deviate / sqrt(2)), effect) for deviate, effect in found.T.tolist()]

    def _measured(self, tests: Ints, void: float) -> tuple[Floats, Floats]:
        """Return each test's normal deviate and effect, or `void` if it has nothing to compare."""
        correlations, ranks = partial_correlations(self._sample.covariances((), tests.T)[1][..., 0])
        spare = self._sample.cases - ranks - 3
        is_void = np.isnan(correlations) | (spare < 1)
        deviates = fisher_z(correlations, spare.clip(1))
        return np.where(is_void, void, deviates), np.where(is_void, void, abs(correlations))


def _all_tests(ends: list[tuple[int, list[int]]], size: int, room: int) -> Iterator[Ints]:
    """Yield the tests of each end against a neighbour given `size` others, about `room` a time."""
    by_degree = defaultdict(list)
    for end, near in ends:
        by_degree[len(near)].append([*near, end])
    for degree, listed in by_degree.items():
        subsets = combinations(range(degree), size)
        while chosen := list(islice(subsets, max(room // degree, 1))):
            given = np.array(chosen, np.int64).reshape(len(chosen), size)
            which, other = (given[:, :, None] != np.arange(degree)).all(axis=1).nonzero()
            places = np.vstack([given[which].T, other, np.full_like(other, degree)])
            step = max(room // len(other), 1)
            for start in range(0, len(listed), step):
                yield np.array(listed[start : start + step]).T[places].reshape(size + 2, -1)


def _batched(parts: Iterable[Ints], room: int) -> Iterator[Ints]:
    """Yield the tests in `parts`, with small ones joined."""
    waiting = []
    count = 0
    for part in parts:
        waiting.append(part)
        count += part.shape[1]
        if count >= room // 2:
            yield np.hstack(waiting)
            waiting = []
            count = 0
    if waiting:
        yield np.hstack(waiting)
