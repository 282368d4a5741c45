"""Plans: from scopes and an ordering to a program, and the table entries that it reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from pgm.arrays import Flags, Ints
from pgm.kernels.elimination.buckets import (
    Tree,
    bucket_tree,
)
from pgm.kernels.elimination.factor_graph import FactorGraph, Scopes
from pgm.kernels.elimination.ordering import HOPELESS, KEPT, Ordering
from pgm.kernels.elimination.program import CELLS, LANES, PICKS, Program, lay_out
from pgm.kernels.jit import inline, kernel, subroutine
from pgm.memory import memory_limit

MAXIMISED = 1
"""The stage of variables that are maximised over, after those of stage 0 are summed out."""


class TooWideError(Exception):
    """A plan passes the memory limit. The layer that knows the names words the refusal."""

    def __init__(self, size: float, variables: Ints, at_least: bool = False) -> None:
        self.size, self.variables, self.at_least = size, variables, at_least


@dataclass(frozen=True)
class Plan:
    """A program, with the tree behind it and its costs."""

    program: Program
    tree: Tree
    variables: Ints
    """The variable at each rank."""
    scopes: Scopes
    ordering: Ordering
    cells: float
    """The numbers in its arena."""
    work: float
    """The multiplications in one forward pass."""

    def require_memory(self, besides: float = 0) -> "Plan":
        """Return this plan, or raise `TooWideError` if it and `besides` numbers pass the limit."""
        if (size := 8 * (self.cells + besides)) > memory_limit():
            raise TooWideError(size, self.ordering.widest)
        return self


def make_plan(
    graph: FactorGraph,
    scopes: Scopes,
    stages: Ints,
    ordering: Ordering,
    kept: Sequence[int] = (),
    *,
    wanted: Flags | None = None,
    retain: bool = False,
    lanes: int = 1,
) -> Plan:
    """Return the plan whose root is the product of `scopes`, over `kept` in that order.

    A backward pass can give the posterior over the factors that are `wanted`. `retain` keeps
    every tensor for a trace. Fed factors hold `lanes` rows of evidence side by side.
    """
    if ordering.cost >= HOPELESS:
        widest = prod(map(float, scopes.sizes[ordering.widest]))
        raise TooWideError(8 * widest, ordering.widest, at_least=True)
    root = np.array(kept, dtype=np.int64)
    if len(kept) > 1 and (size := 24 * prod(map(float, graph.sizes[root]))) > memory_limit():
        raise TooWideError(size, root)
    flags = np.zeros(len(graph.offsets), np.bool_) if wanted is None else wanted
    work = 20 * len(scopes.members) + 40 * len(scopes.factors) + len(stages) + 2 * scopes.cells
    program, tree, variables, cells, steps = write_program(work)(
        graph,
        scopes,
        stages,
        ordering.order,
        ordering.width,
        root,
        flags,
        retain or wanted is not None,
        lanes,
    )
    return Plan(program, tree, variables, scopes, ordering, cells, steps)


@kernel
def write_program(
    graph: FactorGraph,
    scopes: Scopes,
    stages: Ints,
    order: Ints,
    width: int,
    kept: Ints,
    wanted: Flags,
    retain: bool,
    lanes: int,
) -> tuple[Program, Tree, Ints, float, float]:
    """Return a plan's program, tree, variables, cells and work."""
    variables, sizes, by_rank, starts, ranks, fed = _ranked(
        scopes, stages, order, kept, graph.fed, lanes
    )
    tree = bucket_tree(sizes, by_rank, starts, ranks, len(order), width + len(kept) + 1)
    tensors, operations, loops, cells, work = lay_out(tree, scopes.factors, wanted, retain, lanes)
    picks = _picks(graph, scopes, tree, variables, tensors, kept)
    program = Program(tensors, operations, loops, scopes.factors, picks, fed, lanes)
    return program, tree, variables, cells, work


@subroutine
def _ranked(
    scopes: Scopes, stages: Ints, order: Ints, kept: Ints, fed: int, lanes: int
) -> tuple[Ints, Ints, Ints, Ints, Ints, int]:
    """Renumber variables by rank. The lanes are one more variable, the last, of each fed factor."""
    count = len(order) + len(kept)
    variables, rank = np.zeros(count, np.int64), np.zeros(len(stages), np.int64)
    sizes, by_rank = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    for at in range(count):
        variable = variables[at] = order[at] if at < len(order) else kept[at - len(order)]
        rank[variable], sizes[at], by_rank[at] = at, scopes.sizes[variable], stages[variable]
    sizes[count], by_rank[count] = lanes, KEPT
    starts = np.zeros(len(scopes.starts), np.int64)
    ranks = np.empty(len(scopes.members) + len(starts), np.int64)
    end = inputs_fed = 0
    for factor in range(len(scopes.factors)):
        for variable in scopes.members[scopes.starts[factor] : scopes.starts[factor + 1]]:
            ranks[end] = rank[variable]
            end += 1
        if scopes.factors[factor] < fed:
            ranks[end] = count
            end, inputs_fed = end + (lanes > 1), inputs_fed + 1
        starts[factor + 1] = end
    return variables, sizes, by_rank, starts, ranks, inputs_fed


@subroutine
def _picks(
    graph: FactorGraph, scopes: Scopes, tree: Tree, variables: Ints, tensors: Ints, kept: Ints
) -> Ints:
    """Return the place in its factor's own table of each cell of the inputs and the root."""
    inputs, root = len(scopes.factors), len(tensors) - 1
    picks = np.empty(tensors[root, PICKS] + tensors[root, CELLS], np.int64)
    strides = np.zeros(len(graph.sizes), np.int64)
    for at in range(inputs + 1):
        tensor, scope = root, kept
        if at < inputs:
            factor = scopes.factors[at]
            tensor, scope = at, graph.members[graph.starts[factor] : graph.starts[factor + 1]]
        found = picks[tensors[tensor, PICKS] :]
        found[0], stride, done = 0, 1, 1
        for axis in range(len(scope) - 1, -1, -1):
            variable = scope[axis]
            strides[variable] = stride
            if scopes.sizes[variable] == 1:
                found[0] += stride * _next_live(scopes.live, graph.first[variable], 0)
            stride *= graph.sizes[variable]
        for axis in range(tree.depth[tensor] - 1 - (tensors[tensor, LANES] > 1), -1, -1):
            variable = variables[tree.axes[tensor, axis]]
            first, size = graph.first[variable], scopes.sizes[variable]
            lowest = state = _next_live(scopes.live, first, 0)
            for cell in range(done if lowest else 0):
                found[cell] += lowest * strides[variable]
            for copy in range(1, size):
                state = _next_live(scopes.live, first, state + 1)
                step, block = (state - lowest) * strides[variable], found[copy * done :]
                for cell in range(done):
                    block[cell] = found[cell] + step
            done *= size
    return picks


@inline
def _next_live(live: Flags, first: int, state: int) -> int:
    while not live[first + state]:
        state += 1
    return state
