"""The search for a graph with a high score: hill climbing, with a way out of its dead ends.

A climb adds, removes and reverses single arcs while that raises the score. It tends to stop with
some arcs the wrong way round, and extra ones that make up for them. So each arc in turn is then
forced the other way, or the arcs at each variable are cut, and those affected climb again. The
change is kept unless the score fell, which also lets the search wander among equivalent graphs.
"""

from collections.abc import Iterable, Iterator
from heapq import heappop, heappush
from itertools import count
from math import inf

import numpy as np

from pgm.learning.progress import progress
from pgm.learning.structure.families import TIE, Families, as_bits, members
from pgm.learning.structure.knowledge import Knowledge
from pgm.learning.structure.mixed_families import MixedFamilies
from pgm.learning.structure.order_search import order_search
from pgm.learning.structure.scores import Score

_FEW_VARIABLES = 20
_STARTS = 8
"""A graph of few variables is quick to search, so it is searched from this many starts."""


def search(
    score: Score, known: Knowledge, rng: np.random.Generator, earlier: list[set[int]] | None = None
) -> list[set[int]]:
    """Return the parents of each variable, in a graph that no change of one arc improves.

    An `earlier` graph is the first start, and then one more is enough.
    """
    sample = score.sample
    size = len(known.required)
    families = (MixedFamilies if sample.numbers else Families)(score, known)
    if sample.is_linear:
        correlations = sample.covariances((), [range(size)])[1].reshape(size, size)
        graph = _Climber(families, known, order_search(correlations, sample.cases, known, rng))
        graph.straighten()
        return [set(members(parents)) for parents in graph.parents]
    best, highest = [], -inf
    with progress(0, "Changes tried") as report:
        tried = count(1)
        starts = [known.required] * (_STARTS if size <= _FEW_VARIABLES else 1)
        for start, parents in enumerate(starts if earlier is None else [earlier, starts[0]]):
            graph = _Climber(families, known, parents)
            for variable in rng.permutation(size).tolist() if start else ():
                graph.climb([variable])
            for _ in _improve(graph, rng):
                report(next(tried))
            graph.straighten()
            if (total := sum(map(families.score, range(size), graph.parents))) > highest + TIE:
                best, highest = graph.parents, total
    return [set(members(parents)) for parents in best]


def _improve(graph: "_Climber", rng: np.random.Generator) -> Iterator[None]:
    """Climb, and upset the graph in rounds of four kinds until each in turn has gained nothing.

    This yields after each upset.
    """
    variables = range(len(graph.parents))
    graph.climb(variables)
    graph.settle()
    idle = 0
    while idle < 4:
        if idle % 2:
            upset = graph.uproot if idle == 1 else graph.regrow
            gains = (upset(variable) for variable in rng.permutation(variables).tolist())
        else:
            arcs = [(up, child) for child in variables for up in members(graph.parents[child])]
            rng.shuffle(arcs)
            gains = (graph.turn(parent, child, afresh=idle == 2) for parent, child in arcs)
        gained = False
        for gain in gains:
            gained |= gain
            yield
        graph.climb(variables)
        idle = 0 if graph.settle() or gained else idle + 1


def _reach(links: list[int], start: int) -> int:
    """Return the set `start` and all that `links` lead to from it."""
    reached = 0
    while start:
        lowest = start & -start
        reached |= lowest
        start = (start | links[lowest.bit_length() - 1]) & ~reached
    return reached


class _Climber:
    """A graph under change, which remembers how to get back to where it last settled."""

    def __init__(self, families: Families, known: Knowledge, start: list[set[int]]) -> None:
        self._families = families
        self._required = [as_bits(parents) for parents in known.required]
        self.parents = [0] * len(self._required)
        self._children = [0] * len(self._required)
        self._settled: dict[int, int] = {}
        self._lost: set[object] = set()
        for child, parents in enumerate(start):
            self._toggle(child, as_bits(parents))
        self._settled.clear()

    def climb(self, variables: Iterable[int], banned: int = -1) -> None:
        """Make the best change to the parents of `variables` while one gains.

        The variable `banned` gets no new child.
        """
        # Gains are known only as of each variable's last turn, so the best is checked afresh.
        waiting = [(-inf, child) for child in sorted(variables)]
        while waiting:
            _, child = heappop(waiting)
            gain, other, reverses = self._best_change(child, banned)
            if other is None:
                continue
            # An arc gains as much either way round, and rounding must not pick the way.
            gain = round(gain, 3)
            if waiting and -waiting[0][0] > gain:
                heappush(waiting, (-gain, child))
                continue
            self._toggle(child, 1 << other)
            heappush(waiting, (-inf, child))
            if reverses:
                self._toggle(other, 1 << child)
                heappush(waiting, (-inf, other))

    def turn(self, parent: int, child: int, afresh: bool) -> bool:
        """Force an arc the other way, climb, and return whether that gained. A loss is undone.

        If `afresh`, the variable that was the parent also chooses its own parents anew.
        """
        if not self.parents[child] >> parent & 1:
            return False
        # Every directed path between the two is cut, or the turned arc would close a cycle.
        cut = members(self._children[parent] & _reach(self.parents, 1 << child))
        if any(self._required[each] >> parent & 1 for each in cut):
            return False
        trial = (parent, afresh, self.parents[parent], *((v, self.parents[v]) for v in cut))
        if trial in self._lost:
            return False
        for each in cut:
            self._toggle(each, 1 << parent)
        if afresh or not self._families.allows(parent, self.parents[parent], child):
            self._toggle(parent, self.parents[parent] & ~self._required[parent])
        if self._families.allows(parent, self.parents[parent], child):
            self._toggle(parent, 1 << child)
        self.climb(self._settled, banned=parent)
        if self._gain() < -TIE:
            self._lost.add(trial)
        return self.settle()

    def uproot(self, child: int) -> bool:
        """Cut `child` off from its parents, let them climb first, and say if that gained."""
        cut = self.parents[child] & ~self._required[child]
        self._toggle(child, cut)
        self.climb(members(cut))
        self.climb(self._settled)
        return self.settle()

    def regrow(self, variable: int) -> bool:
        """Let `variable` and its neighbours choose all their parents anew, and say if it gained."""
        for child in members(self.parents[variable] | self._children[variable] | 1 << variable):
            self._toggle(child, self.parents[child] & ~self._required[child])
        self.climb(self._settled)
        return self.settle()

    def straighten(self) -> None:
        """Point arcs from earlier variables to later ones, wherever the graph stays equivalent."""
        waiting = list(range(len(self.parents)))
        for child in waiting:
            for parent in members(self.parents[child] & ~self._required[child]):
                theirs = self.parents[parent]
                covered = self.parents[child] == theirs | 1 << parent
                if parent > child and covered and self._families.allows(parent, theirs, child):
                    self._toggle(child, 1 << parent)
                    self._toggle(parent, 1 << child)
                    waiting += [child, *members(self._children[child] | self._children[parent])]

    def settle(self) -> bool:
        """Keep the latest changes unless they lowered the score, and return whether it rose."""
        if (gain := self._gain()) < -TIE:
            for child, old in list(self._settled.items()):
                self._toggle(child, self.parents[child] ^ old)
        self._settled.clear()
        return gain > TIE

    def _gain(self) -> float:
        score, now = self._families.score, self.parents
        return sum(
            score(child, now[child]) - score(child, old) for child, old in self._settled.items()
        )

    def _toggle(self, child: int, parents: int) -> None:
        """Add those of `parents` that `child` lacks, and remove those that it has."""
        self._settled.setdefault(child, self.parents[child])
        self.parents[child] ^= parents
        for parent in members(parents):
            self._children[parent] ^= 1 << child

    def _best_change(self, child: int, banned: int) -> tuple[float, int | None, bool]:
        """Return the best gain, the parent to add or remove, and whether its arc is reversed."""
        families, parents = self._families, self.parents[child]
        best: tuple[float, int | None, bool] = (0.0, None, False)
        if additions := families.additions(child, parents):
            below = _reach(self._children, self._children[child])
            for other, gain in additions.items():
                if other != banned and not below >> other & 1:
                    best = (gain, other, False)
                    break
        for other, gain in families.removals(child, parents).items():
            if gain > best[0] + TIE:
                best = (gain, other, False)
            theirs = self.parents[other]
            gain += families.score(other, theirs | 1 << child) - families.score(other, theirs)
            if (
                gain > best[0] + TIE
                and child != banned
                and families.allows(other, theirs, child)
                and not _reach(self.parents, parents ^ 1 << other) >> other & 1
            ):
                best = (gain, other, True)
        return best
