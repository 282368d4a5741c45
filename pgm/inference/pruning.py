"""States that need no place in a plan, because the zeros in the tables rule them out."""

import math

import numpy as np

from pgm.arrays import Flags, Ints
from pgm.kernels.elimination.arc_consistency import compiled_arc_consistency
from pgm.kernels.elimination.flat_graph import FlatGraph, Scopes, restrict
from pgm.kernels.elimination.tuning import NARROWING_PASSES, NUMPY_FACTOR_SECONDS
from pgm.kernels.jit import Accelerator

ARC_CONSISTENCY = Accelerator("arc consistency", compiled_arc_consistency)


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
