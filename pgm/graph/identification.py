"""Whether an effect follows from the observed distribution, and by what formula.

This is the ID algorithm in the form of Tian and Pearl (2002), and IDC (Shpitser and Pearl, 2006).
Both are complete. A *district* is a set of nodes that hidden causes join, and Q[S] is the
distribution of the nodes S when all the others are set by intervention.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags
from pgm.graph.adjustment import Adjustment
from pgm.graph.formula import Formula, Nodes, Sum, Term, normalized, sum_out, terms_in
from pgm.graph.separation import open_path, reach, walls_met
from pgm.graph.structure import Structure
from pgm.traversal import breadth_first


class Hedge(NamedTuple):
    """A district that holds a treatment, and in which all lead to the `roots`, which hold none."""

    nodes: Nodes
    roots: Nodes


class Projection:
    """The graph over the `seen` nodes, with the `unseen`, by default all others, as hidden."""

    def __init__(
        self, graph: Structure, seen: Collection[int], unseen: Nodes | None = None
    ) -> None:
        self.graph = graph
        self.seen = frozenset(seen)
        self._unseen = ~graph.flags(seen) if unseen is None else graph.flags(unseen)
        self._walls = ~self._unseen

    def behind(self, nodes: Collection[int], within: Nodes) -> Flags:
        """Flag `nodes` and their ancestors, hidden or not, by paths that stay `within` if seen."""
        return reach(self.graph, list(nodes), within=self._unseen | self.graph.flags(within))

    def ancestors(self, nodes: Collection[int], within: Nodes) -> Nodes:
        """Return `nodes` and their ancestors in the graph over `within`."""
        return frozenset(filter(self.behind(nodes, within).item, within))

    def districts(self, starts: Iterable[int], within: Nodes) -> Iterator[Nodes]:
        """Yield the districts that hold `starts`, in the graph over the nodes `within`.

        Those are what Bayes-ball meets at arrowheads, from an arrowhead, if all seen are observed.
        """
        inside = self.behind(within, within)
        met: set[int] = set()
        for node in starts:
            if node not in met:
                visits = walls_met(self.graph, np.array([2 * node + 1]), inside, self._walls)
                district = frozenset(visit // 2 for visit in visits if visit % 2)
                met |= district
                yield district

    def narrowings(self, roots: Nodes, district: Nodes) -> list[Nodes]:
        """Return ever smaller sets from `district`, in turn ancestral and districts, with `roots`.

        Q of each follows from Q of the one before. Unless the last is `roots`, it is a hedge.
        """
        sets = [district]
        while sets[-1] != roots and (ancestors := self.ancestors(roots, sets[-1])) != sets[-1]:
            sets += [ancestors, *self.districts([min(roots)], ancestors)]
        return sets

    def routes(
        self, outcomes: Nodes, do: Nodes, starts: Iterable[int]
    ) -> Iterator[tuple[Nodes, list[Nodes]]]:
        """Yield each district whose Q the effect needs, and the narrowings that lead toward it.

        Only those that lie in the same district of the whole graph as one of `starts` are sought.
        """
        needed = self.ancestors(outcomes, self.seen - do)
        relevant = self.ancestors(outcomes, self.seen)
        for district in self.districts(filter(relevant.__contains__, starts), relevant):
            for roots in self.districts(sorted(district & needed), district & needed):
                yield roots, self.narrowings(roots, district)

    def hedge(self, outcomes: Nodes, do: Nodes) -> Hedge | None:
        """Return what keeps P(outcomes | do) from being identified, if anything does."""
        routes = self.routes(outcomes, do, sorted(do))
        return next((Hedge(sets[-1], roots) for roots, sets in routes if sets[-1] != roots), None)

    def formula(self, outcomes: Nodes, do: Nodes) -> Formula:
        """Return P(outcomes | do), which must be identified."""
        relevant = self.ancestors(outcomes, self.seen)
        order = sorted(relevant, key=self.graph.ranks.__getitem__)
        terms = dict(zip(order, self._chain_rule(order), strict=True))
        product: Formula = ()
        summed: set[int] = set()
        for roots, sets in self.routes(outcomes, do, order):
            factor: Formula = tuple(terms[node] for node in order if node in sets[0])
            for larger, ancestral, district in zip(sets[::2], sets[1::2], sets[2::2], strict=False):
                factor = sum_out(factor, larger - ancestral)
                factor = _district_factor(factor, [v for v in order if v in ancestral], district)
            product += factor
            summed |= roots
        return sum_out(product, summed - outcomes)

    def _chain_rule(self, order: list[int]) -> Iterator[Term]:
        """Yield each node given those before it, less any that d-separation makes idle."""
        walls = self.graph.flags(order)
        for at, node in enumerate(order):
            walls[node] = False
            earlier = reach(self.graph, order[: at + 1])
            visits = walls_met(self.graph, np.array([2 * node]), earlier, walls)
            walls[node] = True
            yield Term(frozenset([node]), frozenset(visit // 2 for visit in visits))


def _district_factor(factor: Formula, order: list[int], district: Nodes) -> Formula:
    """Return Q[district] from Q[order]: the product of its runs, each given what precedes it."""
    product: Formula = ()
    end = 0
    for is_inside, group in groupby(order, district.__contains__):
        run = list(group)
        end += len(run)
        if is_inside:
            product += normalized(sum_out(factor, order[end:]), run)
    return product


class Identification:
    """The `hedge` that defeats P(outcomes | do, given), or else its `formula`.

    Where the data is `selected` on some nodes, the formula serves only if it `survives_selection`.
    """

    def __init__(
        self,
        graph: Structure,
        outcomes: list[int],
        do: list[int],
        given: list[int],
        selected: Sequence[int] = (),
    ) -> None:
        self.graph = graph
        self._selected = list(selected)
        self._outcomes = outcomes
        do, self._given = _exchanged(graph, outcomes, do, given)
        self._joint = frozenset(outcomes + self._given)
        # An intervention with no way to what is asked changes nothing.
        leading = reach(graph, list(self._joint), within=~graph.flags(do))
        self._do = frozenset(node for node in do if leading[list(graph.children[node])].any())
        self._asked = self._joint | self._do
        self._selected_set = self._set_despite_selection()
        self.adjustment = self._selected_set or self._adjustment_set()
        self.hedge: Hedge | None = None
        self._enough: list[int] = []
        if self.adjustment is None:
            # What lies around the treatments is most often enough, and quicker to go through.
            for candidates in (self._around_treatments, self._observed_ancestors):
                self._enough = candidates()
                self.hedge = self._hedge(self._asked.union(self._enough))
                if self.hedge is None:
                    break

    @cached_property
    def formula(self) -> Formula:
        """The effect, by adjustment if that is valid, and in terms of no variable to spare."""
        if self.adjustment is not None:
            return adjustment_formula(self._outcomes, self._do, self.adjustment, self._given)
        needed = _minimal(self._asked, self._enough, lambda seen: self._hedge(seen) is None)
        joint = Projection(self.graph, self._asked.union(needed)).formula(self._joint, self._do)
        return normalized(joint, self._outcomes) if self._given else joint

    def survives_selection(self) -> bool:
        """Return whether `formula` is known to have the same value among the selected cases.

        It has if it is an adjustment that allows for them, or if selection changes no term.
        """
        if not self._selected or self._selected_set is not None:
            return True
        return all(
            term.free.isdisjoint(self._selected)
            and not open_path(self.graph, list(term.targets), self._selected, list(term.given))
            for term in terms_in(self.formula)
        )

    @cached_property
    def culprit(self) -> Hedge | None:
        """A part of `hedge` that is still one, with no node to spare, and with its hidden nodes."""
        if (whole := self.hedge) is None:
            return None
        graph = self.graph

        def hedge_among(nodes: Nodes) -> Hedge | None:
            part = Projection(graph, nodes - graph.hidden, unseen=nodes & graph.hidden)
            return part.hedge(whole.roots & nodes, self._do & nodes)

        observed = np.flatnonzero(graph.observed).tolist()
        members = np.flatnonzero(Projection(graph, observed).behind(whole.nodes, whole.nodes))
        nodes = frozenset(
            _minimal(frozenset(), members.tolist(), lambda some: bool(hedge_among(some)))
        )
        found = hedge_among(nodes)
        return found and Hedge(nodes, found.roots)

    def _around_treatments(self) -> list[int]:
        graph = self.graph
        walls = graph.observed & ~graph.flags(self._do)
        first = 2 * np.array(sorted(self._do))
        visits = walls_met(graph, first, reach(graph, list(self._joint)), walls)
        return sorted({visit // 2 for visit in visits} - self._asked)

    def _observed_ancestors(self) -> list[int]:
        """Return them with the nearest first."""
        ancestors = breadth_first(self.graph.parents, sorted(self._joint))
        return [node for node in ancestors if self.graph.observed[node] and node not in self._asked]

    def _hedge(self, seen: Collection[int]) -> Hedge | None:
        return Projection(self.graph, seen).hedge(self._joint, self._do)

    def _set_despite_selection(self) -> set[int] | None:
        """Return a set that is valid both among the selected cases and among all."""
        is_plain = self._do and not self._given and self._asked.isdisjoint(self._selected)
        if not (self._selected and is_plain):
            return None
        study = Adjustment(self.graph, sorted(self._do), self._outcomes, selected=self._selected)
        sets = study.separators()
        if (found := sets.minimal() if sets else None) is None:
            return None
        is_biased = open_path(study.back_door_graph, study.treatments, study.outcomes, list(found))
        return None if is_biased else found

    def _adjustment_set(self) -> set[int] | None:
        if not self._do:
            return set()
        study = Adjustment(self.graph, sorted(self._do), self._outcomes)
        if study.affected[self._given].any():
            return None
        sets = study.separators(self._given, study.affected if self._given else None)
        return sets.minimal() if sets else None


def _minimal(
    kept: Nodes, others: list[int], suffices: Callable[[Nodes], bool], is_short: bool = False
) -> list[int]:
    """Return a minimal part of `others` that `suffices` along with `kept`, the earlier by choice.

    All of them must suffice, and more must never harm. This is Junker's QuickXplain, a bisection.
    If `is_short`, `kept` is already known not to be enough.
    """
    if not others or (not is_short and suffices(kept)):
        return []
    if len(others) == 1:
        return others
    first = others[: len(others) // 2]
    later = _minimal(kept.union(first), others[len(first) :], suffices)
    return _minimal(kept.union(later), first, suffices, is_short=not later) + later


def adjustment_formula(
    outcomes: Collection[int],
    do: Collection[int],
    adjusted: Collection[int],
    given: Collection[int] = (),
) -> Formula:
    """Return the sum over `adjusted` of P(outcomes | do, adjusted, given) P(adjusted | given)."""
    response = Term(frozenset(outcomes), frozenset([*do, *adjusted, *given]))
    weights = Term(frozenset(adjusted), frozenset(given))
    return (Sum(frozenset(adjusted), (response, weights)),) if adjusted else (response,)


def _exchanged(
    graph: Structure, outcomes: list[int], do: list[int], given: list[int]
) -> tuple[list[int], list[int]]:
    """Return `do` and `given`, with each observation that acts as an intervention moved over.

    That is rule 2 of the do-calculus.
    """
    for node in list(given):
        others = [other for other in given if other != node]
        cut = graph.without([(node, child) for child in graph.children[node]], set(do))
        if not open_path(cut, outcomes, [node], do + others):
            do = [*do, node]
            given = others
    return do, given
