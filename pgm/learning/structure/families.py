"""The scores of the families that a search meets, each computed once.

A set of variables is an integer here, in which variable v is the bit `1 << v`.
"""

from collections.abc import Iterable
from functools import lru_cache
from math import prod

import numpy as np

from pgm.arrays import Array, Floats
from pgm.kernels.learning.crossing import Crossings
from pgm.kernels.learning.tuning import KEPT_BYTES
from pgm.learning.structure.knowledge import Knowledge
from pgm.learning.structure.scores import Score

TIE = 1e-6
"""Scores closer than this differ by rounding, once they are scaled to at most a million cases."""


def scale_of(cases: float) -> float:
    """Return the factor on the scores of so many cases that keeps their rounding under `TIE`."""
    return min(1e6 / cases, 1.0)


def as_bits(variables: Iterable[int]) -> int:
    """Return the set of some distinct variables."""
    return sum(1 << variable for variable in variables)


@lru_cache(maxsize=1 << 14)
def members(bits: int) -> tuple[int, ...]:
    """Return the variables in a set, in order."""
    found = []
    while bits:
        lowest = bits & -bits
        found.append(lowest.bit_length() - 1)
        bits ^= lowest
    return tuple(found)


class _Terms(dict[int, float]):
    """The term of each set that is looked up, by the cheapest way to it."""

    def __init__(self, score: Score) -> None:
        sample = score.sample
        self._score = score
        self._scale = scale_of(sample.cases)
        self._crossings = Crossings(sample.codes, sample.sizes, sample.weights)
        self._sizes = np.array(score.sample.sizes, dtype=np.float64)
        self._widened: dict[int, Floats] = {}
        # For a set, the crossing of one with a further member, whose axis is the middle of three.
        self._wider: dict[int, Array] = {}
        self._bytes_kept = 0

    def __missing__(self, variables: int) -> float:
        listed = members(variables)
        for last in listed:
            if (rest := variables ^ 1 << last) in self._widened or rest in self._wider:
                return self.setdefault(variables, float(self.widened(rest)[last]))
        return self.setdefault(variables, self._scale * self._score.term(listed))

    def widened(self, variables: int) -> Floats:
        """Return, for each variable outside a set, the term of the set with that one added."""
        if variables not in self._widened:
            table = self._cross(variables)
            cells = len(table) * self._sizes
            terms = self._score.terms(table, self._crossings.owners, cells)
            self._widened[variables] = self._scale * terms
        return self._widened[variables]

    def _cross(self, variables: int) -> Array:
        """Return the crossing of a set, summed from a wider one if that saves reading the rows."""
        listed, width = members(variables), len(self._crossings.owners)
        if (wider := self._wider.pop(variables, None)) is not None:
            table: Array = np.add.reduce(wider, axis=1, dtype=wider.dtype).reshape(-1, width)
        else:
            table = self._crossings.cross(listed)
        self._bytes_kept += table.nbytes
        if self._bytes_kept > KEPT_BYTES:
            self._wider.clear()
            self._bytes_kept = table.nbytes
        before = 1
        for member in listed:
            size = self._score.sample.sizes[member]
            if variables ^ 1 << member not in self._widened:
                self._wider[variables ^ 1 << member] = table.reshape(before, size, -1)
            before *= size
        return table


class Families:
    """The score of a variable with given parents, and the changes to them that are allowed."""

    def __init__(self, score: Score, known: Knowledge) -> None:
        self._score = score
        self._known = known
        # Past this, BIC would never add a parent, and BDeu would have nothing left to count.
        self._most_cells = max(score.sample.cases, 1024)
        self._terms = _Terms(score)
        self._additions: dict[tuple[int, int], dict[int, float]] = {}
        self._removals: dict[tuple[int, int], dict[int, float]] = {}

    def score(self, child: int, parents: int) -> float:
        """Return what `child` adds to the score of a graph in which it has these `parents`."""
        return self._terms[parents | 1 << child] - self._terms[parents]

    def allows(self, child: int, parents: int, parent: int) -> bool:
        """Return whether `child` may take `parent` besides `parents`."""
        return parent not in self._known.forbidden[child] and self._has_room(child, parents)

    def additions(self, child: int, parents: int) -> dict[int, float]:
        """Return each allowed parent that would raise the score, with its gain, best first."""
        gains = self._additions.get((child, parents))
        if gains is None:
            gains = self._additions[child, parents] = self._find_additions(child, parents)
        return gains

    def removals(self, child: int, parents: int) -> dict[int, float]:
        """Return each parent that is not required, with the gain or loss from removing it."""
        gains = self._removals.get((child, parents))
        if gains is None:
            gains = self._removals[child, parents] = {
                parent: self.score(child, parents ^ 1 << parent) - self.score(child, parents)
                for parent in members(parents)
                if parent not in self._known.required[child]
            }
        return gains

    def _has_room(self, child: int, parents: int) -> bool:
        sizes = self._score.sample.sizes
        cells = prod([sizes[parent] for parent in members(parents)], start=sizes[child])
        return parents.bit_count() < self._known.max_parents and cells <= self._most_cells

    def _gains(self, child: int, parents: int) -> Floats:
        """Return what each variable would gain as one more parent, or zeros if none could."""
        sample = self._score.sample
        ceiling = scale_of(sample.cases) * self._score.ceiling(child, members(parents))
        if self.score(child, parents) > ceiling:
            return np.zeros(len(sample.sizes))
        wider = self._terms.widened(parents | 1 << child) - self._terms.widened(parents)
        return wider - self.score(child, parents)

    def _find_additions(self, child: int, parents: int) -> dict[int, float]:
        if not self._has_room(child, parents):
            return {}
        family = parents | 1 << child
        gains = self._gains(child, parents)
        useful = (gains > TIE).nonzero()[0]
        ranked = sorted(zip(useful.tolist(), gains[useful].tolist(), strict=True), key=_rank)
        barred = self._known.forbidden[child]
        return {v: gain for v, gain in ranked if not family >> v & 1 and v not in barred}


def _rank(addition: tuple[int, float]) -> int:
    """Put the best first, and leave ties in declared order whatever their rounding."""
    return -round(addition[1] / TIE)
