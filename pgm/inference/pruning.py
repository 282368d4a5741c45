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
    domains = np.split(live, graph.first[1:-1])
    sizes, starts, members = graph.sizes.tolist(), graph.starts.tolist(), graph.members.tolist()
    left = np.add.reduceat(live, graph.first[:-1], dtype=np.int64).tolist()
    scopes = {
        f: [v for v in members[starts[f] : starts[f + 1]] if sizes[v] > 1] for f in factors.tolist()
    }
    changed = [0] * len(sizes)
    checked = dict.fromkeys(scopes, -1)
    clock = 0
    for sweep in range(NARROWING_PASSES):
        for factor, scope in reversed(scopes.items()) if sweep % 2 else scopes.items():
            if max([changed[v] for v in scope], default=-1) <= checked[factor]:
                continue
            clock += 1
            checked[factor] = clock
            shape = [sizes[v] for v in scope]
            holds = graph.tables[graph.offsets[factor] :][: math.prod(shape)].reshape(shape) > 0
            for axis, variable in enumerate(scope):
                if left[variable] < sizes[variable]:
                    holds.swapaxes(0, axis)[~domains[variable]] = False
            entries = np.unravel_index(holds.ravel().nonzero()[0], shape)
            for variable, states in zip(scope, entries, strict=True):
                supported = np.bincount(states, minlength=sizes[variable])
                if 0 < (count := np.count_nonzero(supported)) < left[variable]:
                    domains[variable][:] = supported
                    left[variable] = count
                    changed[variable] = clock
