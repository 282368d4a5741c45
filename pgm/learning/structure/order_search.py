"""The search for a linear-Gaussian graph with a high BIC, by way of the order of its variables.

Sliding a variable along the order turns many arcs at once, and so avoids most of the dead ends of
hill climbing (Andrews and others, 2023). The first sweeps also make slides that lose a little,
which lets the search wander among graphs that are nearly as good.
"""

from itertools import count
from math import log

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.kernels.learning.reinsertion import EXACT, TIE, Fit, Graph, Problem, make_moves
from pgm.kernels.learning.tuning import MOVE_STEPS, SHAKEN_VARIABLES, SHAKES, SLIDE_ARCS
from pgm.learning.progress import progress
from pgm.learning.structure.covariances import most_inputs
from pgm.learning.structure.knowledge import Knowledge


def order_search(
    correlations: Floats, cases: float, known: Knowledge, rng: np.random.Generator
) -> list[set[int]]:
    """Return the parents of each variable, in a graph that no change of one arc improves."""
    size = len(correlations)
    required = _flags(known.required)
    forbidden = _flags(known.forbidden) | np.eye(size, dtype=np.bool_)
    most = min(known.max_parents, most_inputs(cases))
    penalty = log(cases) / cases
    problem = Problem(correlations, required, forbidden, most, penalty, SLIDE_ARCS * penalty, 0.0)
    graph = _start(problem)
    fit = Fit(np.zeros((size, size)), np.zeros((size, size)), np.zeros(size), np.zeros(size))
    alone = np.column_stack([graph.order[::-1]] * 2)
    make_moves(MOVE_STEPS * size**2)(problem, graph, fit, alone)

    def sweep(slack: float) -> float:
        """Make every move once, and return the gain."""
        arcs = _arcs(graph)
        moves = rng.permutation(np.vstack([alone, arcs, arcs[:, ::-1]]))
        before = graph.scores[:size].sum()
        make = make_moves(MOVE_STEPS * size * len(moves))
        make(problem._replace(slack=slack), graph, fit, moves)
        report(next(sweeps))
        return float(graph.scores[:size].sum() - before)

    best, highest = _arcs(graph), -np.inf
    sweeps = count(1)
    with progress(0, "Sweeps") as report:
        for _ in range(2 if size <= SHAKEN_VARIABLES else 1):
            for arcs in SHAKES:
                sweep(arcs * penalty + TIE)
            while sweep(-TIE) > TIE:
                pass
            if (total := graph.scores[:size].sum()) > highest + TIE:
                best, highest = _arcs(graph), total
    return [set(best[best[:, 1] == child, 0].tolist()) for child in range(size)]


def _flags(parents: list[set[int]]) -> Flags:
    flags = np.zeros((len(parents), len(parents)), np.bool_)
    for child, each in enumerate(parents):
        flags[child, list(each)] = True
    return flags


def _arcs(graph: Graph) -> Ints:
    children, places = (np.arange(len(graph.order)) < graph.counts[:-2, None]).nonzero()
    return np.column_stack([graph.parents[children, places], children])


def _start(problem: Problem) -> Graph:
    """Return the required arcs, in an order whose next variable is always the best explained."""
    size = len(problem.correlations)
    order = np.zeros(size, np.int64)
    basis = np.zeros((size, size))
    variances = np.ones(size)
    waiting = problem.required.sum(axis=1)
    for place in range(size):
        order[place] = chosen = np.where(waiting == 0, variances.round(9), np.inf).argmin()
        waiting -= problem.required[:, chosen]
        waiting[chosen] = -1
        if variances[chosen] > EXACT:
            covs = problem.correlations[chosen] - basis[:place, chosen] @ basis[:place]
            basis[place] = covs / np.sqrt(variances[chosen])
            variances -= basis[place] ** 2
    required = np.vstack([problem.required, np.zeros((2, size), np.bool_)])
    parents = np.argsort(~required, axis=1, kind="stable")
    return Graph(order, 2 * order.argsort(), parents, required.sum(1), np.zeros(size + 2), required)
