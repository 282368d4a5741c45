"""The compiled form of `pgm.inference.backtracking`."""

from typing import NamedTuple

import numpy as np

from pgm.arrays import Codes, Flags, Floats, Ints
from pgm.kernels.elimination.flat_graph import MAXIMISED, SUMMED
from pgm.kernels.elimination.program import START
from pgm.kernels.elimination.tree import END, LEFT, RIGHT, STAGE, Tree
from pgm.kernels.elimination.tuning import MOST_CHOICES
from pgm.kernels.jit import kernel
from pgm.kernels.randomness import uniform
from pgm.kernels.semiring import MAX, choose, times

_SLOT, _SIZE, _STRIDE_A, _STRIDE_B = range(4)


class Path(NamedTuple):
    """Where choices go. In row r, variable v's state is `states[slots[v] + places[r], draw]`.

    States are counted among the live ones. Those of the root's variables are given.
    """

    states: Codes
    slots: Ints
    places: Ints


@kernel(compile_seconds=1.5)
def trace_rows(
    ring: int,
    tree: Tree,
    tensors: Ints,
    history: Floats,
    rows: Ints,
    path: Path,
    seed: int,
    stop: Flags,
) -> None:
    """Fill in `path` for `rows` in turn, from the arena that each left in `history`."""
    axes, sizes, operations, states = tree.axes, tree.sizes, tree.operations, path.states
    nest = np.zeros((axes.shape[1], 4), np.int64)
    most = MOST_CHOICES
    for size in sizes:
        most = max(most, size)
    room = np.zeros(most)
    for at, row in enumerate(rows):
        arena = at * (len(history) // len(rows))
        for step in range(len(operations) - 1, -1, -1):
            if stop[0] or operations[step, STAGE] != (MAXIMISED if ring & MAX else SUMMED):
                continue
            a, b = operations[step, LEFT], operations[step, RIGHT]
            result = len(axes) - len(operations) + step

            # List the product's axes. Those that the result keeps, and so have states, come first.
            i = j = fixed = depth = 0
            choices = stride_a = stride_b = 1
            while max(axes[a, i], axes[b, j]) != END:
                rank = max(axes[a, i], axes[b, j])
                nest[depth, _SLOT] = path.slots[tree.variables[rank]] + path.places[row]
                nest[depth, _SIZE] = sizes[rank]
                nest[depth, _STRIDE_A] = nest[depth, _STRIDE_B] = 0
                if axes[a, i] == rank:
                    nest[depth, _STRIDE_A] = stride_a
                    stride_a *= sizes[rank]
                    i += 1
                if axes[b, j] == rank:
                    nest[depth, _STRIDE_B] = stride_b
                    stride_b *= sizes[rank]
                    j += 1
                if axes[result, fixed] == rank:
                    fixed += 1
                else:
                    choices *= sizes[rank]
                depth += 1
            if choices == 1:
                continue

            terms = room[:choices]
            slot, size = nest[depth - 1, _SLOT], nest[depth - 1, _SIZE]
            step_a, step_b = nest[depth - 1, _STRIDE_A], nest[depth - 1, _STRIDE_B]
            for draw in range(states.shape[1]):
                # The variable eliminated last changes slowest, and so wins ties.
                for group in range(0, choices, size):
                    i = arena + tensors[a, START]
                    j = arena + tensors[b, START]
                    rest = group // size if group else 0
                    for axis in range(depth - 2, -1, -1):
                        state = int(states[nest[axis, _SLOT], draw])
                        if axis >= fixed:
                            rest, state = divmod(rest, nest[axis, _SIZE])
                        i += state * nest[axis, _STRIDE_A]
                        j += state * nest[axis, _STRIDE_B]
                    for state in range(size):
                        x, y = history[i + state * step_a], history[j + state * step_b]
                        terms[group + state] = times(ring, x, y)
                choice = choose(ring, terms, uniform(seed, slot, draw))
                for axis in range(depth - 1, fixed, -1):
                    choice, states[nest[axis, _SLOT], draw] = divmod(choice, nest[axis, _SIZE])
                states[nest[fixed, _SLOT], draw] = choice
