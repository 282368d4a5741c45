"""Ancestral sampling over time. Variable v at step t has the slot v + t × the variables."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np

from pgm.arrays import Codes
from pgm.factors.factor_graph import FactorGraph
from pgm.inference.sampling import Draw, Sampler
from pgm.traversal import topological_sort


class Simulator:
    """Draws steps of a dynamic model."""

    def __init__(self, graph: FactorGraph) -> None:
        self.graph = graph
        self.sampler = Sampler(graph.tables)
        self.order = lru_cache(maxsize=256)(self._order)

    def _order(self, phase: int, besides: Collection[int] = ()) -> list[Draw]:
        """Return the draws of one step. A static variable is drawn only in the first."""
        graph = self.graph
        factors = graph.phases[phase]
        within = [[of for of, lag in graph.links(factor) if not lag] for factor in factors]
        order = []
        for variable in topological_sort(within)[0]:
            is_known = variable in besides or (phase > 0 and variable < graph.static)
            if not (is_known or graph.is_continuous(variable)):
                links = graph.links(factors[variable])
                parents = [(of - lag * len(factors), graph.sizes[of]) for of, lag in links]
                order.append(Draw(variable, factors[variable], parents))
        return order

    def sequences(self, steps: int, count: int, seed: int) -> Codes:
        """Return `count` independent sequences, shape (steps, variables, count)."""
        width = len(self.graph.sizes)
        last = len(self.graph.phases) - 1
        states = np.zeros((steps, width, count), np.int32)
        for phase in range(min(last + 1, steps)):
            end = steps if phase == last else phase + 1
            shifts = range(phase * width, end * width, width)
            self.sampler.fill(states.reshape(-1, count), self.order(phase), seed, shifts)
            if phase == 0:
                states[1:, : self.graph.static] = states[0, : self.graph.static]
        return states
