"""The adjustment criterion (Shpitser, VanderWeele and Robins, 2010), and instruments."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from pgm.arrays import Flags
from pgm.errors import ModelError, repair
from pgm.graph.separation import open_path, reach
from pgm.graph.separators import Separators
from pgm.graph.structure import Structure

Effect: TypeAlias = Literal["total", "direct"]


class Adjustment:
    """What it takes to adjust for the `effect` of some nodes on others, among the `selected`.

    A set is valid just when it holds nothing `forbidden`, and it separates the treatments from the
    outcomes once the first arc of each causal path is cut. For a direct effect only an arc straight
    to an outcome is a causal path. Nor may selection then bear on an outcome (Correa, Tian and
    Bareinboim, 2018).
    """

    def __init__(
        self,
        graph: Structure,
        treatments: list[int],
        outcomes: list[int],
        effect: Effect = "total",
        selected: Sequence[int] = (),
    ) -> None:
        if not isinstance(effect, str) or effect not in ("total", "direct"):
            raise ModelError(
                f"There is no effect={effect!r}. {repair(effect, ['total', 'direct'])}"
            )
        self.graph = graph
        self.treatments = treatments
        self.outcomes = outcomes
        self.effect = effect
        self.selected = list(selected)
        self.affected = reach(graph, treatments, down=True)
        """The descendants of the treatments, but for those themselves."""
        self.affected.put(treatments, False)
        if effect == "direct":
            self.carriers = self.affected & graph.flags(outcomes)
        else:
            self.carriers = reach(graph, outcomes, within=self.affected)
        """The nodes that carry the effect: those on causal paths, but for the treatments."""
        children = (child for node in treatments for child in graph.children[node])
        self._cut = set(filter(self.carriers.item, children))
        firsts = [*self._cut, *filter(self.carriers.item, outcomes)]
        self.forbidden = reach(graph, firsts, down=True)

    @cached_property
    def back_door_graph(self) -> Structure:
        """The graph less the first arc of each causal path."""
        children = self.graph.children
        arcs = [(node, child) for node in self.treatments for child in children[node]]
        return self.graph.without(arc for arc in arcs if arc[1] in self._cut)

    @cached_property
    def selection_path(self) -> list[int]:
        """The visits of an open path from an outcome to a selected node, if there is one."""
        return self.selected and open_path(self.back_door_graph, self.outcomes, self.selected, [])

    def separators(
        self, included: Sequence[int] = (), excluded: Flags | None = None
    ) -> Separators | None:
        """Return the sets that are valid along with the `included`, or None if none can be."""
        allowed = self.graph.observed & ~self.forbidden
        if self.selection_path or not all(map(allowed.item, included)):
            return None
        if excluded is not None:
            allowed &= ~excluded
        given = [*included, *self.selected]
        # Of two sets, the one nearer the outcome gives the more precise estimate.
        return Separators(self.graph, self.outcomes, self.treatments, allowed, given, self._cut)

    def instruments(self) -> Iterator[tuple[int, list[int]]]:
        """Yield each instrument, and ancestors that make it one (van der Zander et al., 2015).

        Given those and the `selected`, it bears on the treatment, and on the outcome only along
        the causal paths.
        """
        if self.forbidden[self.selected].any():
            return
        graph = self.back_door_graph
        allowed = graph.observed & ~self.forbidden & ~graph.flags(self.treatments + self.outcomes)
        for node in np.flatnonzero(allowed).tolist():
            selected = [other for other in self.selected if other != node]
            found = Separators(graph, self.outcomes, [node], allowed, selected).minimal()
            if found is not None and open_path(graph, [node], self.treatments, [*found, *selected]):
                yield node, sorted(found)
