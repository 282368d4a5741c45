"""Upper bounds on the best assignment that has each state, so that most need not be tried.

Weight is shifted between the factors and their variables without changing the product, until the
sum of their separate maxima is nearly the true maximum (MPLP; Globerson and Jaakkola, 2007).
"""

import math
from typing import NamedTuple

import numpy as np

from pgm.arrays import Codes, Flags, Floats, Ints
from pgm.kernels.elimination.flat_graph import FlatGraph
from pgm.kernels.elimination.tuning import MPLP_BEHIND
from pgm.kernels.jit import inline, kernel, unsigned
from pgm.kernels.semiring import MAX, plus


class Dual(NamedTuple):
    """How far the weight has been shifted, in logarithms. Further sweeps go on from here."""

    bounds: Floats
    """For each state, a bound on the best product that has it."""
    beliefs: Floats
    """The weight that each state holds, or -inf if it is ruled out."""
    sent: Floats
    """What each factor has given to each state of each of its variables."""


@kernel(compile_seconds=0.8)
def positive_entries(graph: FlatGraph, factors: Ints, live: Flags) -> tuple[Ints, Codes, Floats]:
    """List the positive entries over live states: where each factor's start, states and logs."""
    sizes, first, members = graph.sizes, graph.first, graph.members
    cells = np.ones(len(factors), np.int64)
    total = width = 0
    for at, factor in enumerate(factors):
        for member in range(graph.starts[factor], graph.starts[factor + 1]):
            cells[at] *= sizes[members[member]]
        total += cells[at]
        width = max(width, graph.starts[factor + 1] - graph.starts[factor])
    starts = np.zeros(len(factors) + 1, np.int64)
    states = np.empty((total, width), np.int32)
    logs = np.empty(total)
    end = 0
    for at, factor in enumerate(factors):
        outer = graph.starts[factor]
        for cell in range(cells[at]):
            entry = graph.tables[graph.offsets[factor] + cell]
            possible = entry > 0
            rest = cell
            member = graph.starts[factor + 1]
            while possible and member > outer:
                member -= 1
                rest, state = divmod(rest, sizes[members[member]])
                states[end, member - outer] = first[members[member]] + state
                possible = live[first[members[member]] + state]
            if possible:
                logs[end] = math.log(entry)
                end += 1
        starts[at + 1] = end
    return starts, states[:end], logs[:end]


@kernel(compile_seconds=1.5)
def tighten(
    graph: FlatGraph, factors: Ints, entries: tuple[Ints, Codes, Floats], sweeps: int, dual: Dual
) -> float:
    """Lower each state's bound on the log product of `factors`, and return a bound for them all."""
    first, members = graph.first, graph.members
    starts, states, logs = entries
    bounds, beliefs, sent = dual
    best = np.zeros(len(bounds))
    ahead = np.zeros(len(graph.sizes), np.int64)
    sent_starts = np.zeros(len(members) + 1, np.int64)
    for member, variable in enumerate(members):
        sent_starts[member + 1] = sent_starts[member] + graph.sizes[variable]
    total = 0.0
    for variable in range(len(ahead)):
        total += _greatest(beliefs, first[variable], first[variable + 1])
    if total == -math.inf:
        return total
    for sweep in range(sweeps):
        for factor in factors:
            for member in range(graph.starts[factor], graph.starts[factor + 1]):
                ahead[members[member]] += 1
        for step in range(len(factors)):
            at = step if sweep % 2 else len(factors) - 1 - step
            scope = range(graph.starts[factors[at]], graph.starts[factors[at] + 1])
            width = len(scope)

            # Take the factor's weight back from its variables.
            parts = 0.0
            for member in scope:
                variable = members[member]
                total -= _greatest(beliefs, first[variable], first[variable + 1])
                for state in range(first[variable], first[variable + 1]):
                    beliefs[state] -= sent[sent_starts[member] + state - first[variable]]
                    best[state] = -math.inf
                ahead[variable] -= 1
                parts += 1.0 if ahead[variable] else MPLP_BEHIND

            top = -math.inf
            for entry in range(starts[at], starts[at + 1]):
                term = logs[entry]
                for axis in range(width):
                    term += beliefs[unsigned(states[entry, axis])]
                if term == -math.inf:
                    continue
                for axis in range(width):
                    cell = unsigned(states[entry, axis])
                    best[cell] = plus(MAX, best[cell], term)
                top = plus(MAX, top, term)
            if top == -math.inf:
                return top

            # Share it out again, mostly to the variables that the sweep has yet to finish with.
            for member in scope:
                variable = members[member]
                part = (1.0 if ahead[variable] else MPLP_BEHIND) / parts
                for state in range(first[variable], first[variable + 1]):
                    share = best[state] * part
                    message = share - beliefs[state] if share > -math.inf else 0.0
                    sent[sent_starts[member] + state - first[variable]] = message
                    beliefs[state] = share
                    if sweep > 0:
                        bounds[state] = min(bounds[state], total + best[state])
            if width or sweep == 0:
                total += top
    return total


@inline
def _greatest(values: Floats, start: int, end: int) -> float:
    top = -math.inf
    for at in range(start, end):
        top = plus(MAX, top, values[unsigned(at)])
    return top
