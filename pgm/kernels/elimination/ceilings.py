"""Upper bounds on the best assignment that has each state, so that most need not be tried.

Weight is shifted between the factors and their variables without changing the product, until the
sum of their separate maxima is nearly the true maximum (MPLP; Globerson and Jaakkola, 2007).
"""

import math
from collections.abc import Iterator

import numpy as np

from pgm.arrays import Codes, Flags, Floats, Ints
from pgm.kernels.elimination.factor_graph import FactorGraph, Scopes, restrict
from pgm.kernels.elimination.model import rough_ordering
from pgm.kernels.elimination.ordering import Ordering
from pgm.kernels.jit import inline, kernel, subroutine, unsigned

_SWEEPS = (6, 60, 500)
_CELLS_PER_ENTRY = 12
"""One sweep over a table entry takes as long as elimination takes over this many cells."""
_SLACKS = (0, 0.25, 0.5, 1, 2, 4, 8, 16)
_ROUNDING = 1e-7
_MOST_WORK = 2e9
_BEHIND = 0.001
"""Weight goes to the variables that a sweep has yet to finish with, and hardly any to the rest."""


def shortlists(
    graph: FactorGraph, scopes: Scopes, stages: Ints, cost: float
) -> Iterator[tuple[Scopes, Ordering, float]]:
    """Yield parts of `scopes` that are far cheaper than its `cost`, each with a bar.

    If the best log product within a part reaches its bar, no assignment outside it does as well.
    The fed factors must be 1 for every live state.
    """
    active = np.zeros(len(graph.offsets), np.bool_)
    active[scopes.factors] = True
    factors = scopes.factors[scopes.factors >= graph.fed]
    for sweeps in _SWEEPS:
        work = _CELLS_PER_ENTRY * (sweeps + 30) * scopes.cells
        if work > min(cost, _MOST_WORK):
            return
        bounds = _ceilings(work)(graph, factors, scopes.live, sweeps)
        top = np.maximum.reduceat(bounds, graph.first[:-1]).min()
        for slack in _SLACKS if top > -math.inf else ():
            live = bounds >= top - slack - 2 * _ROUNDING
            part, ordering = rough_ordering(graph, restrict(graph, active, live), stages)
            if ordering.cost > min(cost / 20, _MOST_WORK / 20):
                break
            yield part, ordering, top - slack - _ROUNDING


@kernel
def _ceilings(graph: FactorGraph, factors: Ints, live: Flags, sweeps: int) -> Floats:
    """Return, for each state, a bound on the log product of `factors` where it is taken."""
    starts, cells, logs = _entries(graph, factors, live)
    beliefs, bounds = np.where(live, 0.0, -math.inf), np.where(live, math.inf, -math.inf)
    best, sent_starts = np.empty(len(live)), np.zeros(len(factors) + 1, np.int64)
    total = 0.0
    for at in range(len(factors)):
        scope = graph.members[graph.starts[factors[at]] : graph.starts[factors[at] + 1]]
        sent_starts[at + 1] = sent_starts[at] + graph.sizes[scope].sum()
    sent = np.zeros(sent_starts[-1])
    ahead = np.zeros(len(graph.sizes), np.int64)
    for sweep in range(sweeps):
        for factor in factors:
            for variable in graph.members[graph.starts[factor] : graph.starts[factor + 1]]:
                ahead[variable] += 1
        for step in range(len(factors)):
            at = len(factors) - 1 - step if sweep % 2 == 0 else step
            scope = graph.members[graph.starts[factors[at]] : graph.starts[factors[at] + 1]]
            own = sent[sent_starts[at] :]
            total -= _withdraw(graph, scope, own, beliefs, best)
            top = -math.inf
            for entry in range(starts[at], starts[at + 1]):
                term = logs[entry]
                for axis in range(len(scope)):
                    term += beliefs[unsigned(cells[entry, axis])]
                for axis in range(len(scope)):
                    best[unsigned(cells[entry, axis])] = max(
                        best[unsigned(cells[entry, axis])], term
                    )
                top = max(top, term)
            place, parts = 0, 0.0
            for variable in scope:
                ahead[variable] -= 1
                parts += 1.0 if ahead[variable] else _BEHIND
            for variable in scope:
                for state in range(graph.first[variable], graph.first[variable + 1]):
                    share = best[state] * ((1.0 if ahead[variable] else _BEHIND) / parts)
                    own[place] = share - beliefs[state] if share > -math.inf else 0.0
                    beliefs[state], place = share, place + 1
                    if sweep > 0:
                        bounds[state] = min(bounds[state], total + best[state])
            total += top if len(scope) or sweep == 0 else 0.0
            if top == -math.inf:
                return np.full(len(live), -math.inf)
    return np.minimum(bounds, total)


@inline
def _withdraw(
    graph: FactorGraph, scope: Ints, sent: Floats, beliefs: Floats, best: Floats
) -> float:
    """Take a factor's weight back from its variables. Return the sum of their maxima before."""
    place, total = 0, 0.0
    for variable in scope:
        top = -math.inf
        for state in range(graph.first[variable], graph.first[variable + 1]):
            top = max(top, beliefs[state])
            beliefs[state] -= sent[place]
            best[state], place = -math.inf, place + 1
        total += top
    return total


@subroutine
def _entries(graph: FactorGraph, factors: Ints, live: Flags) -> tuple[Ints, Codes, Floats]:
    """List the positive entries over live states: where each factor's start, states and logs."""
    count = width = 0
    for factor in factors:
        scope = graph.members[graph.starts[factor] : graph.starts[factor + 1]]
        count, width = count + int(graph.sizes[scope].prod()), max(width, len(scope))
    starts, cells, logs = (
        np.zeros(len(factors) + 1, np.int64),
        np.empty((count, width), np.int32),
        np.empty(count),
    )
    end = 0
    for at, factor in enumerate(factors):
        scope = graph.members[graph.starts[factor] : graph.starts[factor + 1]]
        for cell in range(graph.sizes[scope].prod()):
            entry, rest = graph.tables[graph.offsets[factor] + cell], cell
            possible = entry > 0
            for axis in range(len(scope) - 1, -1 if possible else len(scope), -1):
                rest, state = divmod(rest, graph.sizes[scope[axis]])
                cells[end, axis] = graph.first[scope[axis]] + state
                possible &= live[cells[end, axis]]
            if possible:
                logs[end] = math.log(entry)
                end += 1
        starts[at + 1] = end
    return starts, cells, logs
