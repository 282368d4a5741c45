"""A factor graph in flat arrays, and the part of it that a question needs."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Floats, Ints, bounds_of
from pgm.kernels.jit import Accelerator, kernel

SUMMED, MAXIMISED, KEPT = range(3)
"""The stages of elimination, in order. Each variable is in one."""


class FlatGraph(NamedTuple):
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
    positive: Flags
    """Which factors are known to have no zeros."""


class Scopes(NamedTuple):
    """The factors that take part in a question, over the variables with a choice of states left."""

    sizes: Ints
    starts: Ints
    members: Ints
    factors: Ints
    """The number that each has in its `FlatGraph`."""
    cells: float
    """The live entries in their tables."""
    live: Flags
    """Which states are still possible, over the states of all variables."""


def flatten(
    sizes: Sequence[int], scopes: Sequence[Sequence[int]], tables: Sequence[Floats] = ()
) -> FlatGraph:
    """Return the graph in which the last of `scopes` have `tables`, and those before are fed."""
    # An unrolled network repeats the same few tables, and they are stored once.
    distinct = {id(table): table for table in tables}
    numbers = {key: number for number, key in enumerate(distinct)}
    starts = bounds_of([table.size for table in distinct.values()])[:-1]
    entries = np.concatenate([np.zeros(0), *distinct.values()], axis=None)
    fed = len(scopes) - len(tables)
    stored = [numbers[id(table)] for table in tables]
    offsets = np.zeros(len(scopes), np.int64)
    offsets[fed:] = starts[stored]
    positive = np.zeros(len(scopes), np.bool_)
    positive[fed:] = np.minimum.reduceat(entries, starts)[stored] > 0
    return FlatGraph(
        sizes=np.array(sizes, dtype=np.int64),
        first=bounds_of(sizes),
        starts=bounds_of(list(map(len, scopes))),
        members=np.fromiter(chain.from_iterable(scopes), np.int64),
        fed=fed,
        offsets=offsets,
        tables=entries,
        positive=positive,
    )


def whole(graph: FlatGraph) -> Scopes:
    """Return the scopes of every factor, with every state possible."""
    return restrict(graph, np.arange(len(graph.offsets)), np.ones(graph.first[-1], np.bool_))


def restrict(graph: FlatGraph, factors: Ints, live: Flags) -> Scopes:
    """Return the scopes of some `factors`, in order. A variable with one `live` state drops out."""
    run = _RESTRICTING.choose(_restricted, _compiled_restricted.compiled, 2e-8 * len(live))
    sizes, starts, members, cells = run(graph, factors, live)
    return Scopes(sizes, starts, members, factors, cells, live)


def _restricted(graph: FlatGraph, factors: Ints, live: Flags) -> tuple[Ints, Ints, Ints, float]:
    """Return the sizes, starts, members and cells of `restrict`'s scopes."""
    sizes = np.add.reduceat(live, graph.first[:-1], dtype=np.int64)
    places = np.full(len(graph.offsets), -1)
    places[factors] = np.arange(len(factors))
    owners = places.repeat(np.diff(graph.starts))
    stays = (owners >= 0) & (sizes[graph.members] > 1)
    members = graph.members[stays]
    cells = np.ones(len(factors))
    np.multiply.at(cells, owners[stays], sizes[members])
    starts = owners[stays].searchsorted(np.arange(len(factors) + 1))
    return sizes, starts, members, float(cells.sum())


@kernel(compile_seconds=0.5)
def _compiled_restricted(
    graph: FlatGraph, factors: Ints, live: Flags
) -> tuple[Ints, Ints, Ints, float]:
    sizes = np.zeros(len(graph.sizes), np.int64)
    for variable in range(len(sizes)):
        for state in range(graph.first[variable], graph.first[variable + 1]):
            sizes[variable] += live[state]
    starts = np.zeros(len(factors) + 1, np.int64)
    members = np.zeros(len(graph.members), np.int64)
    end = 0
    total = 0.0
    for at, factor in enumerate(factors):
        cells = 1.0
        for member in range(graph.starts[factor], graph.starts[factor + 1]):
            variable = graph.members[member]
            if sizes[variable] > 1:
                members[end] = variable
                end += 1
                cells *= sizes[variable]
        starts[at + 1] = end
        total += cells
    return sizes, starts, members[:end], total


_RESTRICTING = Accelerator("planning", _compiled_restricted)
