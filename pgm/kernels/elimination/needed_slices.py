"""Which factors each row of a table needs, for a posterior and to show that it is possible.

A row's holes fall apart into components, and only that of the question bears on the answer. Any
other matters only if it could make the row impossible, which a short search mostly rules out.
"""

from typing import NamedTuple

import numpy as np

from pgm.arrays import MISSING, Codes, Flags, Ints
from pgm.kernels.jit import inline, kernel, unsigned

BARREN, WAITING, FOUND = range(3)


class Incidence(NamedTuple):
    """Factors and their variables, both ways round. The last factor is the question."""

    sizes: Ints
    starts: Ints
    members: Ints
    strides: Ints
    """Factor f is over `members[starts[f] : starts[f + 1]]`, which have these strides in it."""
    bounds: Ints
    row_steps: Ints
    """In row r, the entries of factor f start at `bounds[f] + r * row_steps[f]`."""
    firsts: Ints
    owners: Ints
    """Variable v is in the factors `owners[firsts[v] : firsts[v + 1]]`."""
    tables: Ints
    """The factor that is each variable's table in a directed model, or else -1."""
    has_zeros: Flags


@kernel(compile_seconds=2)
def needed_slices(
    graph: Incidence, is_positive: Flags, codes: Codes, patience: int, needed: Flags
) -> None:
    """Flag the factors `needed` in each row of `codes`, given which entries are positive.

    The search gives up after `patience` tries for each state in a component.
    """
    sizes, starts, members, strides, bounds, row_steps, firsts, owners, tables, has_zeros = graph
    question = len(has_zeros) - 1
    status = np.empty(len(has_zeros), np.int8)
    factors = np.empty(len(has_zeros), np.int64)
    holes = np.empty(len(sizes), np.int64)
    states = np.empty(len(sizes), np.int64)
    depths = np.empty(len(sizes), np.int64)
    # Linked lists of the factors to check, by the depth of the last of their holes.
    heads = np.empty(len(sizes) + 1, np.int64)
    links = np.empty(len(has_zeros), np.int64)
    for row in range(len(codes)):
        # The table of a hole sums to 1, unless something was seen or is asked below it.
        status[:] = WAITING
        for variable in range(len(sizes)):
            states[variable] = codes[row, variable]
            depths[variable] = 0
            if states[variable] == MISSING and tables[variable] >= 0:
                status[unsigned(tables[variable])] = BARREN
        for seed in range(len(status)):
            factors[0] = seed
            count = int(status[seed] == WAITING)
            while count:
                count -= 1
                for member in _span(starts, factors[count]):
                    table = tables[unsigned(members[member])]
                    if table >= 0 and status[unsigned(table)] == BARREN:
                        status[unsigned(table)] = WAITING
                        factors[count] = table
                        count += 1

        for seed in range(question, -1, -1):
            if status[seed] != WAITING or not (seed == question or has_zeros[seed]):
                continue
            # Breadth first through the holes. Only the question's goes through positive factors.
            factors[0] = seed
            status[seed] = FOUND
            heads[0] = -1
            count = 1
            done = size = tries = 0
            while done < count:
                factor = factors[done]
                done += 1
                deepest = 0
                for member in _span(starts, factor):
                    hole = unsigned(members[member])
                    if states[hole] == MISSING and not depths[hole]:
                        holes[size] = hole
                        size += 1
                        depths[hole] = size
                        heads[size] = -1
                        tries += patience * sizes[hole]
                        for at in _span(firsts, members[member]):
                            other = unsigned(owners[at])
                            if status[other] == WAITING and (seed == question or has_zeros[other]):
                                status[other] = FOUND
                                factors[count] = other
                                count += 1
                    deepest = max(deepest, depths[hole])
                links[factor] = heads[deepest]
                heads[deepest] = factor

            # Backtracking, for states of the holes in which every factor is positive.
            depth = 0
            while seed != question and 0 <= depth <= size and tries >= 0:
                tries -= 1
                factor = heads[depth]
                while factor >= 0:
                    entry = bounds[factor] + row * row_steps[factor]
                    for member in _span(starts, factor):
                        entry += strides[member] * states[unsigned(members[member])]
                    if not is_positive[unsigned(entry)]:
                        break
                    factor = links[factor]
                if factor < 0:
                    depth += 1
                else:
                    while depth and states[holes[depth - 1]] == sizes[holes[depth - 1]] - 1:
                        states[holes[depth - 1]] = MISSING
                        depth -= 1
                    if not depth:
                        break
                if depth <= size:
                    states[holes[depth - 1]] += 1
            if depth <= size:
                for at in range(count):
                    needed[row, factors[at]] = True


@inline
def _span(starts: Ints, at: int) -> range:
    return range(unsigned(starts[unsigned(at)]), unsigned(starts[unsigned(at + 1)]))
