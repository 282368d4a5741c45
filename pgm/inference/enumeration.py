"""Every combination of states that a Bayes net makes possible."""

from collections.abc import Callable, Iterable

import numpy as np

from pgm.arrays import Codes, Floats, Sparse, is_sparse, row_numbers
from pgm.factors.factor_graph import FactorGraph


def possible_worlds(
    graph: FactorGraph, order: Iterable[int], admit: Callable[[int], None]
) -> tuple[Codes, Floats]:
    """Return the state of each variable of `order` in each world, and the worlds' probabilities.

    The states have shape (variables, worlds). Parents come first in `order`. `admit` is told the
    number of worlds before they are made, and may refuse them.
    """
    codes = np.zeros((len(graph.sizes), 1), np.int32)
    probability = np.ones(1)
    for variable in order:
        table: Sparse = graph.tables[variable]
        table = table if is_sparse(table) else table.reshape(-1, graph.sizes[variable])
        parents = [(codes[each], graph.sizes[each]) for each in graph.scopes[variable][:-1]]
        rows = row_numbers(parents, len(probability))
        possible = table > 0
        admit(int(possible.sum(axis=1)[rows].sum()))
        worlds, states = possible[rows].nonzero()
        if len(worlds) > len(rows):
            codes = codes.take(worlds, axis=1)
        codes[variable] = states
        probability = probability[worlds] * table[rows[worlds], states]
    return codes, probability
