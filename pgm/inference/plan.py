"""Plans: which factors and states take part, in what order, and at what cost."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Ints
from pgm.inference.ordering import HOPELESS, Ordering, greedy, improved
from pgm.inference.pruning import possible_states
from pgm.kernels.elimination.flat_graph import KEPT, MAXIMISED, SUMMED, FlatGraph, Scopes, whole
from pgm.kernels.elimination.program import Code, Program, lay_out, pick_cells
from pgm.kernels.elimination.tree import Tree, contraction_tree
from pgm.kernels.elimination.tuning import (
    CELLS_PER_PLANNING_STEP,
    NUMPY_BYTES_PER_CELL,
    NUMPY_CELL_SECONDS,
    NUMPY_FACTOR_SECONDS,
    WORTH_NARROWING,
)
from pgm.memory import memory_limit


class TooWideError(Exception):
    """A plan passes the memory limit. The layer that knows the names words the refusal."""

    def __init__(self, size: float, variables: Ints, at_least: bool = False) -> None:
        self.size = size
        self.variables = variables
        self.at_least = at_least


class Plan(NamedTuple):
    """How to find the product of `scopes` over the variables `kept`, in either tier."""

    graph: FlatGraph
    scopes: Scopes
    stages: Ints
    """Whether each variable is `SUMMED`, `MAXIMISED` or `KEPT`."""
    kept: Ints
    ordering: Ordering

    @property
    def order(self) -> list[int]:
        """The variables to eliminate, in order."""
        return list(self.ordering.order.tolist())

    @property
    def cost(self) -> float:
        """The cells of all the tables that elimination forms."""
        return self.ordering.cost

    @property
    def planning_cost(self) -> float:
        """The time that making such a plan takes, counted in cells visited both ways."""
        return CELLS_PER_PLANNING_STEP * (self.ordering.steps + self.scopes.cells / 2)

    @property
    def root_cells(self) -> float:
        """The cells of the table over the variables that are kept."""
        return prod(self.graph.sizes[self.kept].tolist(), start=1.0)

    @property
    def numpy_seconds(self) -> float:
        """About how long one forward pass takes on NumPy."""
        return NUMPY_CELL_SECONDS * self.cost + NUMPY_FACTOR_SECONDS * len(self.scopes.factors)

    @property
    def roomy_rows(self) -> int:
        """How many rows at once are sure to be within the memory limit, in either tier."""
        cells = self.cost + self.scopes.cells + self.root_cells + len(self.scopes.factors)
        return int(memory_limit() / (NUMPY_BYTES_PER_CELL * cells))

    def improved(self, runs: float = 1) -> "Plan":
        """Return the plan after as long a search as running it so many times repays."""
        ordering = improved(self.scopes, self.stages, self.ordering, runs)
        return self if ordering is self.ordering else self._replace(ordering=ordering)

    def require_memory(self, cells: float) -> None:
        """Raise `TooWideError` if so many numbers pass the limit."""
        if 8 * cells > memory_limit():
            raise TooWideError(8 * cells, self.ordering.widest)

    def program(self, wanted: Flags | None = None, traced: bool = False, lanes: int = 1) -> Program:
        """Return the plan written out for the kernels, with `lanes` rows side by side.

        Its backward pass reaches the factors that are `wanted`. If `traced`, states can be picked.
        """
        graph, scopes, stages, kept, ordering = self
        if self.cost >= HOPELESS:
            widest = prod(scopes.sizes[ordering.widest].tolist(), start=1.0)
            raise TooWideError(8 * widest, ordering.widest, at_least=True)
        if len(kept) > 1 and 24 * self.root_cells > memory_limit():
            raise TooWideError(24 * self.root_cells, kept)
        work = 20 * len(scopes.members) + 40 * len(scopes.factors) + len(stages)
        variables = np.concatenate([ordering.order, kept])
        width = ordering.width + len(kept)
        stage = (MAXIMISED if MAXIMISED in stages else SUMMED) if traced else -1
        grow = contraction_tree(work)
        tree = Tree(
            variables,
            *grow(scopes, stages, variables, len(ordering.order), width, graph.fed, lanes, stage),
        )
        flags = np.zeros(len(graph.offsets), np.bool_) if wanted is None else wanted
        retain = traced or wanted is not None
        tensors, operations, loops, cells, visited = lay_out(work)(
            tree, scopes.factors, flags, retain
        )
        picks = pick_cells(work + scopes.cells)(graph, scopes, tree, tensors, kept)
        fed = int(scopes.factors.searchsorted(graph.fed))
        code = Code(tensors, operations, loops, scopes.factors, picks, fed, lanes)
        return Program(code, tree, cells, visited)


def plan(
    graph: FlatGraph,
    kept: Sequence[int] = (),
    maximised: Sequence[int] | Ints = (),
    *,
    scopes: Scopes | None = None,
    narrow: bool = False,
    runs: float = 1,
) -> Plan:
    """Return the plan that sums out every other variable, for running about `runs` times.

    `scopes` is the part of the graph that matters, by default all of it. With `narrow`, impossible
    states are dropped where that may repay the search, and the plan serves these tables only.
    """
    root = np.array(kept, np.int64)
    stages = np.zeros(len(graph.sizes), np.int64)
    if len(maximised):
        stages[np.asarray(maximised, np.int64)] = MAXIMISED
    stages[root] = KEPT
    scopes = scopes or whole(graph)
    ordering = greedy(scopes, stages)
    if narrow and ordering.cost > WORTH_NARROWING + 2 * scopes.cells:
        narrowed = possible_states(graph, scopes)
        if narrowed is not scopes:
            scopes = narrowed
            ordering = greedy(scopes, stages)
    return Plan(graph, scopes, stages, root, ordering).improved(runs)
