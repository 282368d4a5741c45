"""States that need no place in a plan: the impossible, and those of no best assignment."""

import math
from collections.abc import Iterator

import numpy as np

from pgm.arrays import Flags, Ints
from pgm.kernels.elimination.arc_consistency import compiled_arc_consistency
from pgm.kernels.elimination.flat_graph import FlatGraph, Scopes, restrict
from pgm.kernels.elimination.mplp import positive_entries, tighten
from pgm.kernels.elimination.tuning import (
    MPLP_CELLS_PER_ENTRY,
    MPLP_SLACKS,
    NARROWING_PASSES,
    NUMPY_FACTOR_SECONDS,
)
from pgm.kernels.jit import Accelerator

ARC_CONSISTENCY = Accelerator("arc consistency", compiled_arc_consistency)

_ROUNDING = 1e-7
"""More than rounding can add to a bound. It keeps states in, and never puts one out."""


def possible_states(graph: FlatGraph, scopes: Scopes) -> Scopes:
    """Return `scopes` without the states that the zeros of some one table rule out."""
    factors = scopes.factors[scopes.factors >= graph.fed]
    factors = factors[~graph.positive[factors]]
    live = scopes.live.copy()
    seconds = 2 * NUMPY_FACTOR_SECONDS * len(factors)
    narrow = ARC_CONSISTENCY.choose(arc_consistency, compiled_arc_consistency.compiled, seconds)
    narrow(graph, factors, live)
    return scopes if np.array_equal(live, scopes.live) else restrict(graph, scopes.factors, live)


def arc_consistency(graph: FlatGraph, factors: Ints, live: Flags) -> None:
    """Clear `live` for each state that has no positive entry of live states in one of `factors`.

    If the product is zero everywhere, some state is still left to show it.
    """
    first = graph.first.tolist()
    scopes = {f: graph.members[graph.starts[f] : graph.starts[f + 1]].tolist() for f in factors}
    changed = [0] * len(graph.sizes)
    checked = dict.fromkeys(scopes, -1)
    clock = 0
    for sweep in range(NARROWING_PASSES):
        for factor in reversed(scopes) if sweep % 2 else scopes:
            scope = [v for v in scopes[factor] if first[v + 1] - first[v] > 1]
            if max([changed[v] for v in scope], default=0) <= checked[factor]:
                continue
            clock += 1
            checked[factor] = clock
            domains = [live[first[v] : first[v + 1]] for v in scope]
            shape = list(map(len, domains))
            table = graph.tables[graph.offsets[factor] :][: math.prod(shape)]
            entries = np.unravel_index(np.flatnonzero(table > 0), shape) if scope else ()
            holds = np.logical_and.reduce(list(map(np.take, domains, entries)))
            if not holds.any():
                continue
            for variable, domain, states in zip(scope, domains, entries, strict=True):
                supported = np.bincount(states[holds], minlength=len(domain))
                if np.count_nonzero(supported) < np.count_nonzero(domain):
                    domain[:] = supported
                    changed[variable] = clock


def promising_states(
    graph: FlatGraph, scopes: Scopes, sweeps: int
) -> Iterator[tuple[Scopes, float]]:
    """Yield ever larger parts of `scopes`, each with a bar, from so many `sweeps` of MPLP.

    If the best log product within a part reaches its bar, no assignment outside it does as well.
    The fed factors must be 1 for every live state.
    """
    factors = scopes.factors[scopes.factors >= graph.fed]
    entries = positive_entries(4 * scopes.cells)(graph, factors, scopes.live)
    bounds = np.where(scopes.live, math.inf, -math.inf)
    work = MPLP_CELLS_PER_ENTRY * sweeps * len(entries[2])
    bounds = np.minimum(bounds, tighten(work)(graph, factors, entries, sweeps, bounds))
    top = np.maximum.reduceat(bounds, graph.first[:-1]).min()
    if top > -math.inf:
        for slack in MPLP_SLACKS:
            live = bounds >= top - slack - 2 * _ROUNDING
            yield restrict(graph, scopes.factors, live), top - slack - _ROUNDING
