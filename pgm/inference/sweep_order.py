"""An order of elimination that sweeps along the chains of all noisy nodes at once.

It holds one link of each chain at a time, where a greedy order ends up with about two.
"""

from itertools import pairwise
from math import prod

import numpy as np

from pgm.arrays import Ints
from pgm.factors.factor_graph import FactorGraph
from pgm.inference.ordering import HOPELESS, Ordering
from pgm.inference.plan import Plan
from pgm.kernels.elimination.flat_graph import KEPT, Scopes


def sweep_ranks(model: FactorGraph) -> list[float]:
    """Return each variable's turn: what is below the chains, the sweep, then what is above them."""
    ranks = [-1.0] * len(model.sizes)
    for variable in model.ancestors(model.chains):
        ranks[variable] = len(ranks)
    for chain in model.chains.values():
        causes = [chain.causes[at] for at in chain.order]
        for link, following in zip(chain.links, [*causes[1:], causes[-1] + 1], strict=True):
            ranks[link] = following - 0.5
    for chain in model.chains.values():
        for cause in chain.causes:
            ranks[cause] = cause
    return ranks


def swept(plan: Plan, ranks: list[float]) -> Plan:
    """Return `plan`, or the same in the order of `ranks` if that is cheaper."""
    stages = plan.stages.tolist()
    members = dict.fromkeys([*plan.order, *plan.scopes.members.tolist()])
    order = sorted((v for v in members if stages[v] != KEPT), key=lambda v: (stages[v], ranks[v]))
    found = _measured(plan.scopes, order, min(plan.cost, HOPELESS))
    if found is None:
        return plan
    return plan._replace(ordering=Ordering(np.array(order, np.int64), *found, plan.ordering.steps))


def _measured(scopes: Scopes, order: list[int], ceiling: float) -> tuple[float, Ints, int] | None:
    """Return the cost, the widest table and the width of `order`, unless it reaches `ceiling`."""
    sizes, members = scopes.sizes.tolist(), scopes.members.tolist()
    turns = {variable: turn for turn, variable in enumerate(order)}
    buckets: list[set[int]] = [set() for _ in range(len(order) + 1)]

    def place(scope: set[int]) -> None:
        buckets[min([turns.get(v, len(order)) for v in scope], default=len(order))] |= scope

    for start, end in pairwise(scopes.starts.tolist()):
        place(set(members[start:end]))
    cost = largest = 0.0
    widest: set[int] = set()
    for variable, bucket in zip(order, buckets, strict=False):
        cells = prod([sizes[v] for v in bucket], start=1.0)
        cost += cells
        if cost >= ceiling:
            return None
        if cells > largest:
            largest = cells
            widest = bucket
        place(bucket - {variable})
    return cost, np.array(sorted(widest), np.int64), max(map(len, buckets))
