"""Which factors and states one question needs."""

import math

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.kernels.elimination.factor_graph import FactorGraph
from pgm.kernels.jit import inline, kernel


@kernel
def relevant(
    graph: FactorGraph, directed: bool, slots: Ints, weights: Floats, targets: Ints, cut: Ints
) -> tuple[Flags, Flags]:
    """Return the factors that matter to `targets` and the evidence, and the states left possible.

    Factor v is the evidence on variable v, whose logarithms are `weights[slots[v] : slots[v + 1]]`.
    If `directed`, factor n + v is its table, which is left out if v is `cut` by an intervention.
    """
    n = len(graph.sizes)
    active, live = np.zeros(len(graph.offsets), np.bool_), np.ones(graph.first[n], np.bool_)
    found, waiting, count = np.zeros(n, np.bool_), np.empty(n, np.int64), 0
    for variable in cut:
        found[variable] = True
    for variable in targets:
        active[variable] = True
    for variable in range(n):
        own = weights[slots[variable] : slots[variable + 1]]
        informative = possible = soft = False
        for weight in own:
            informative |= weight != 0
            possible |= weight > -math.inf
            soft |= weight != 0 and weight > -math.inf
        start, end = graph.starts[variable], graph.starts[variable + 1]
        if possible and end == start + 1 and graph.members[start] == variable:
            for state in range(len(own)):
                live[graph.first[variable] + state] = own[state] > -math.inf
            active[variable] |= soft
        else:
            active[variable] |= informative
        if (informative or active[variable]) and not found[variable]:
            found[variable], waiting[count] = True, variable
            count += 1
    for factor in range(n, len(active)):
        active[factor] = not directed
    while directed and count:
        count -= 1
        factor = n + waiting[count]
        active[factor] = True
        for each in (factor, factor - n):
            for parent in graph.members[graph.starts[each] : graph.starts[each + 1]]:
                if not found[parent]:
                    found[parent], waiting[count] = True, parent
                    count += 1
    return active, live


@kernel
def drop_detached(
    graph: FactorGraph, positive: Flags, targets: Ints, active: Flags, live: Flags
) -> None:
    """Clear `active` for the pieces that the evidence separates from `targets`.

    A piece with a zero in it may be what makes the evidence impossible. It stays, unless one
    greedy try finds states for which all its factors are positive.
    """
    n = len(graph.sizes)
    piece, choices, chosen = (
        np.arange(n + len(active)),
        np.zeros(n, np.int64),
        np.zeros(n, np.int64),
    )
    for variable in range(n):
        for state in range(graph.sizes[variable]):
            if live[graph.first[variable] + state]:
                choices[variable], chosen[variable] = choices[variable] + 1, state
    # Each factor with a zero is listed under the last of its variables that has a choice.
    head, link = np.full(n + 1, -1), np.empty(len(active), np.int64)
    for factor in range(len(active)):
        if active[factor]:
            last = -1
            for variable in graph.members[graph.starts[factor] : graph.starts[factor + 1]]:
                if choices[variable] > 1:
                    piece[_root(piece, n + factor)], last = (
                        _root(piece, variable),
                        max(last, variable),
                    )
            if not positive[factor]:
                link[factor], head[last] = head[last], factor
    needed = np.zeros(len(piece), np.bool_)
    for variable in targets:
        needed[_root(piece, variable)] = True
    for variable in range(n):
        if head[variable] >= 0 and not needed[_root(piece, variable)]:
            met = False
            for state in range(graph.sizes[variable]):
                if not met and live[graph.first[variable] + state]:
                    chosen[variable] = state
                    met = _first_unmet(graph, head[variable], link, chosen) < 0
            needed[_root(piece, variable)] = not met
    unmet = _first_unmet(graph, head[-1], link, chosen)
    while unmet >= 0:
        needed[n + unmet], unmet = True, _first_unmet(graph, link[unmet], link, chosen)
    for factor in range(len(active)):
        active[factor] = active[factor] and needed[_root(piece, n + factor)]


@inline
def _first_unmet(graph: FactorGraph, factor: int, link: Ints, chosen: Ints) -> int:
    """Return the first of a list of factors not known to be positive at `chosen`, or -1."""
    while factor >= graph.fed:
        cell = 0
        for variable in graph.members[graph.starts[factor] : graph.starts[factor + 1]]:
            cell = cell * graph.sizes[variable] + chosen[variable]
        if graph.tables[graph.offsets[factor] + cell] == 0:
            break
        factor = link[factor]
    return factor


@inline
def _root(piece: Ints, at: int) -> int:
    while piece[at] != at:
        piece[at] = piece[piece[at]]
        at = piece[at]
    return at
