"""A product of factors in flat arrays, and the part of it that a question needs."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.kernels.jit import inline, kernel

_NARROWING_PASSES = 6


class FactorGraph(NamedTuple):
    """Factors over numbered variables, each table with its last variable fastest.

    The first `fed` factors have no table here: their values are fed in with each row of evidence.
    """

    sizes: Ints
    """The number of states of each variable."""
    first: Ints
    """Where each variable's states start, in arrays over the states of all variables."""
    starts: Ints
    members: Ints
    """Factor f is over the variables `members[starts[f] : starts[f + 1]]`."""
    fed: int
    offsets: Ints
    """Where each factor's table starts in `tables`."""
    tables: Floats


class Scopes(NamedTuple):
    """The factors that take part in a question, over the variables with a choice of states left."""

    sizes: Ints
    starts: Ints
    members: Ints
    factors: Ints
    """The number that each has in its `FactorGraph`."""
    cells: float
    """The live entries in their tables."""
    live: Flags
    """Which states are still possible, over the states of all variables."""


def bounds_of(lengths: Sequence[int]) -> Ints:
    """Return where consecutive runs of these lengths start, and last where they end."""
    return np.fromiter(accumulate(lengths, initial=0), np.int64, len(lengths) + 1)


def factor_graph(
    sizes: Sequence[int], scopes: Sequence[Sequence[int]], tables: Sequence[Floats]
) -> FactorGraph:
    """Return the graph in which the last of `scopes` have `tables`, and those before are fed."""
    # An unrolled network repeats the same few tables, and they are stored once.
    distinct = {id(table): table for table in tables}
    starts = dict(
        zip(distinct, accumulate((t.size for t in distinct.values()), initial=0), strict=False)
    )
    fed = len(scopes) - len(tables)
    return FactorGraph(
        sizes=np.array(sizes, dtype=np.int64),
        first=bounds_of(sizes),
        starts=bounds_of(list(map(len, scopes))),
        members=np.fromiter(chain.from_iterable(scopes), np.int64),
        fed=fed,
        offsets=np.array([0] * fed + [starts[id(table)] for table in tables], dtype=np.int64),
        tables=np.concatenate([np.zeros(0), *distinct.values()], axis=None),
    )


def whole(graph: FactorGraph) -> Scopes:
    """Return the scopes of every factor, with every state possible."""
    active, live = np.ones(len(graph.offsets), np.bool_), np.ones(graph.first[-1], np.bool_)
    return restrict(graph, active, live)


def restrict(graph: FactorGraph, active: Flags, live: Flags) -> Scopes:
    """Return the scopes of the `active` factors. A variable with one `live` state drops out."""
    return Scopes(*restricted(len(graph.members) + len(live))(graph, active, live), live)


@kernel
def restricted(
    graph: FactorGraph, active: Flags, live: Flags
) -> tuple[Ints, Ints, Ints, Ints, float]:
    """Return the fields of `restrict`'s scopes, but the last."""
    sizes = np.zeros(len(graph.sizes), np.int64)
    for variable in range(len(sizes)):
        for state in range(graph.first[variable], graph.first[variable + 1]):
            sizes[variable] += live[state]
    factors, starts = np.empty(len(active), np.int64), np.zeros(len(active) + 1, np.int64)
    members = np.empty(len(graph.members), np.int64)
    count, end, total = 0, 0, 0.0
    for factor in range(len(active)):
        if active[factor]:
            cells = 1.0
            for variable in graph.members[graph.starts[factor] : graph.starts[factor + 1]]:
                members[end] = variable
                end, cells = end + (sizes[variable] > 1), cells * sizes[variable]
            factors[count] = factor
            count, total = count + 1, total + cells
            starts[count] = end
    return sizes, starts[: count + 1], members[:end], factors[:count], total


def narrow(graph: FactorGraph, scopes: Scopes) -> Scopes:
    """Return `scopes` without the states that the zeros of some one table rule out.

    This is arc consistency. If the product is zero everywhere, some state is still left to show it.
    """
    live, active = scopes.live.copy(), np.zeros(len(graph.offsets), np.bool_)
    active[scopes.factors] = True
    _narrow(4 * len(graph.tables))(graph, scopes.factors[scopes.factors >= graph.fed], live)
    return restrict(graph, active, live)


@kernel
def _narrow(graph: FactorGraph, factors: Ints, live: Flags) -> None:
    changed, checked = np.ones(len(graph.sizes), np.int64), np.zeros(len(factors), np.int64)
    supported, states = np.zeros(len(live), np.bool_), np.zeros(len(graph.sizes), np.int64)
    clock = 1
    for sweep in range(_NARROWING_PASSES):
        for step in range(len(factors)):
            at = len(factors) - 1 - step if sweep % 2 else step
            scope = graph.members[graph.starts[factors[at]] : graph.starts[factors[at] + 1]]
            stale = False
            for variable in scope:
                stale |= changed[variable] > checked[at]
            if stale and _support(
                graph, graph.offsets[factors[at]], scope, live, supported, states
            ):
                clock += 1
                checked[at] = clock
                for variable in scope:
                    for state in range(graph.first[variable], graph.first[variable + 1]):
                        if live[state] and not supported[state]:
                            live[state], changed[variable] = False, clock
                        supported[state] = False


@inline
def _support(
    graph: FactorGraph, cell: int, scope: Ints, live: Flags, supported: Flags, states: Ints
) -> bool:
    """Mark the states that occur in a positive entry of live states. Return whether any do."""
    first, last = graph.first, len(scope) - 1
    start, size = first[scope[last]], graph.sizes[scope[last]]
    found = False
    while True:
        possible, positive = True, False
        for axis in range(last):
            possible &= live[first[scope[axis]] + states[axis]]
        if possible:
            for state in range(size):
                holds = live[start + state] & (graph.tables[cell + state] > 0)
                supported[start + state] |= holds
                positive |= holds
        if positive:
            found = True
            for axis in range(last):
                supported[first[scope[axis]] + states[axis]] = True
        cell += size
        axis = last - 1
        while axis >= 0 and states[axis] == graph.sizes[scope[axis]] - 1:
            states[axis] = 0
            axis -= 1
        if axis < 0:
            return found
        states[axis] += 1
