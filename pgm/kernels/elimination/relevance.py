"""Which factors and states one question needs."""

import math

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.kernels.elimination.flat_graph import FlatGraph
from pgm.kernels.jit import inline, kernel


@kernel(compile_seconds=0.7)
def relevant(
    graph: FlatGraph, directed: bool, slots: Ints, weights: Floats, targets: Ints, cut: Ints
) -> tuple[Flags, Flags]:
    """Return the factors that matter to `targets` and the evidence, and the states left possible.

    Factor v is the evidence on variable v, whose logarithms are `weights[slots[v] : slots[v + 1]]`.
    If `directed`, factor n + v is its table, which is left out if v is `cut` by an intervention.
    Only the ancestors of the targets and the evidence then matter: other tables sum to 1.
    """
    starts, members = graph.starts, graph.members
    n = len(graph.sizes)
    active = np.zeros(len(graph.offsets), np.bool_)
    live = np.ones(graph.first[n], np.bool_)
    found = np.zeros(n, np.bool_)
    waiting = np.zeros(n, np.int64)
    count = 0
    for variable in cut:
        found[variable] = True
    is_target = np.zeros(n, np.bool_)
    for variable in targets:
        is_target[variable] = True
    for variable in range(n):
        zeros = ones = 0
        size = slots[variable + 1] - slots[variable]
        for cell in range(slots[variable], slots[variable + 1]):
            if weights[cell] == 0:
                ones += 1
            elif weights[cell] == -math.inf:
                zeros += 1
        scope = starts[variable]
        if 0 < zeros < size and starts[variable + 1] == scope + 1 and members[scope] == variable:
            for state in range(size):
                live[graph.first[variable] + state] = weights[slots[variable] + state] > -math.inf
            active[variable] = zeros + ones < size
        else:
            active[variable] = ones < size
        if (ones < size or is_target[variable]) and not found[variable]:
            found[variable] = True
            waiting[count] = variable
            count += 1
    if not directed:
        active[n:] = True
    while directed and count:
        count -= 1
        variable = waiting[count]
        active[n + variable] = True
        # A continuous variable's parents are in the scope of its evidence.
        for factor in (variable, n + variable):
            for member in range(starts[factor], starts[factor + 1]):
                if not found[members[member]]:
                    found[members[member]] = True
                    waiting[count] = members[member]
                    count += 1
    return active, live


@kernel(compile_seconds=1.2)
def drop_detached(graph: FlatGraph, targets: Ints, active: Flags, live: Flags) -> None:
    """Clear `active` for the components that the evidence separates from `targets`.

    A component with a zero in it may be what makes the evidence impossible. It stays, unless one
    greedy try finds states for which all its factors are positive.
    """
    sizes, first, starts, members = graph.sizes, graph.first, graph.starts, graph.members
    n = len(sizes)
    choices = np.zeros(n, np.int64)
    chosen = np.zeros(n, np.int64)
    for variable in range(n):
        for state in range(sizes[variable] - 1, -1, -1):
            if live[first[variable] + state]:
                choices[variable] += 1
                chosen[variable] = state

    # Union-find over variables and then factors. A factor with a zero is also listed under the last
    # of its variables that has a choice, or else under itself.
    component = np.arange(n + len(active))
    head = np.full(len(component), -1)
    link = np.zeros(len(active), np.int64)
    for factor in range(len(active)):
        if active[factor]:
            last = -1
            for member in range(starts[factor], starts[factor + 1]):
                if choices[members[member]] > 1:
                    component[_root(component, n + factor)] = _root(component, members[member])
                    last = max(last, members[member])
            if not graph.positive[factor]:
                last = last if last >= 0 else n + factor
                link[factor] = head[last]
                head[last] = factor

    needed = np.zeros(len(component), np.bool_)
    for variable in targets:
        needed[_root(component, variable)] = True
    for node in range(len(component)):
        if head[node] < 0 or needed[_root(component, node)]:
            continue
        factor = head[node]
        for state in range(sizes[node] if node < n else 1):
            if node < n:
                if not live[first[node] + state]:
                    continue
                chosen[node] = state
            factor = head[node]
            while factor >= graph.fed:
                cell = 0
                for member in range(starts[factor], starts[factor + 1]):
                    cell = cell * sizes[members[member]] + chosen[members[member]]
                if graph.tables[graph.offsets[factor] + cell] == 0:
                    break
                factor = link[factor]
            if factor < 0:
                break
        needed[_root(component, node)] = factor >= 0
    for factor in range(len(active)):
        active[factor] = active[factor] and needed[_root(component, n + factor)]


@inline
def _root(component: Ints, node: int) -> int:
    while component[node] != node:
        component[node] = component[component[node]]
        node = component[node]
    return node
