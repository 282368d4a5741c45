"""The compiled form of `pgm.inference.pruning.arc_consistency`."""

import numpy as np

from pgm.arrays import Flags, Ints
from pgm.kernels.elimination.flat_graph import FlatGraph
from pgm.kernels.elimination.tuning import NARROWING_PASSES
from pgm.kernels.jit import inline, kernel


@kernel(compile_seconds=1)
def compiled_arc_consistency(graph: FlatGraph, factors: Ints, live: Flags) -> None:
    """Clear `live` for each state that has no positive entry of live states in one of `factors`."""
    first, members = graph.first, graph.members
    changed = np.ones(len(graph.sizes), np.int64)
    checked = np.zeros(len(factors), np.int64)
    supported = np.zeros(len(live), np.bool_)
    states = np.zeros(len(members), np.int64)
    clock = 1
    for sweep in range(NARROWING_PASSES):
        for step in range(len(factors)):
            at = len(factors) - 1 - step if sweep % 2 else step
            scope = range(graph.starts[factors[at]], graph.starts[factors[at] + 1])
            is_stale = False
            for member in scope:
                is_stale |= changed[members[member]] > checked[at]
            if is_stale and _mark_supported(graph, factors[at], live, supported, states):
                clock += 1
                checked[at] = clock
                for member in scope:
                    for state in range(first[members[member]], first[members[member] + 1]):
                        if live[state] and not supported[state]:
                            live[state] = False
                            changed[members[member]] = clock
                        supported[state] = False


@inline
def _mark_supported(
    graph: FlatGraph, factor: int, live: Flags, supported: Flags, states: Ints
) -> bool:
    """Mark the states that occur in a positive entry of live states. Return whether any do."""
    first, members, tables = graph.first, graph.members, graph.tables
    outer = graph.starts[factor]
    inner = graph.starts[factor + 1] - 1
    start = first[members[inner]]
    size = graph.sizes[members[inner]]
    cell = graph.offsets[factor]
    found = False
    axis = inner
    while axis >= outer:
        possible = True
        for axis in range(outer, inner):
            possible &= live[first[members[axis]] + states[axis]]
        if possible:
            positive = False
            for state in range(size):
                holds = live[start + state] & (tables[cell + state] > 0)
                supported[start + state] |= holds
                positive |= holds
            for axis in range(outer, inner):
                supported[first[members[axis]] + states[axis]] |= positive
            found |= positive
        cell += size
        axis = inner - 1
        while axis >= outer and states[axis] == graph.sizes[members[axis]] - 1:
            states[axis] = 0
            axis -= 1
        if axis >= outer:
            states[axis] += 1
    return found
