"""Bucket elimination, written out as a list of products of two tensors.

Tensors are numbered: first the factors, then a constant 1, then the result of each operation.
Here a variable is known by its rank in the elimination order, and a tensor's axes are laid out by
rank. What is summed out is then outermost, and the inner loops are contiguous.
"""

from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.kernels.elimination.flat_graph import KEPT, MAXIMISED, Scopes
from pgm.kernels.elimination.tuning import LONG_LOOP, MOST_CHOICES, PAIRING_WINDOW, WORTH_WIDENING
from pgm.kernels.jit import inline, kernel

LEFT, RIGHT, STAGE = range(3)
"""The columns of `Tree.operations`."""
END = -1


class Tree(NamedTuple):
    """A contraction tree. Its last tensor, the root, is over the variables that are kept."""

    variables: Ints
    """The variable at each rank. One more rank, the last, is for rows side by side, the *lanes*."""
    sizes: Ints
    """The number of states, by rank."""
    axes: Ints
    """The ranks of each tensor, from the highest, which is innermost, and then `END`."""
    cells: Floats
    operations: Ints
    """Each multiplies `LEFT` by `RIGHT`, and eliminates the axes that its result lacks."""


@kernel(compile_seconds=2.5)
def contraction_tree(
    scopes: Scopes,
    stages: Ints,
    variables: Ints,
    eliminated: int,
    width: int,
    fed: int,
    lanes: int,
    traced: int,
) -> tuple[Ints, Ints, Floats, Ints]:
    """Return the fields of the tree that eliminates so many of `variables`, but the first field.

    A variable goes as soon as no other tensor has it, unless its stage is the one to be `traced`.
    Those go strictly in order, so that going back picks the states that the NumPy tier does.
    """
    one = len(scopes.factors)
    most = one + 1 + 3 * (one + eliminated + 1)
    sizes = np.zeros(len(variables) + 1, np.int64)
    ranks = np.zeros(len(stages), np.int64)
    for rank, variable in enumerate(variables):
        ranks[variable] = rank
        sizes[rank] = scopes.sizes[variable]
    sizes[-1] = lanes
    axes = np.empty((most, width + 2), np.int64)
    cells = np.empty(most)
    operations = np.empty((most, 3), np.int64)
    uses = np.zeros(len(sizes), np.int64)
    head = np.full(eliminated + 1, END)
    link = np.zeros(most, np.int64)
    waiting = np.zeros(most, np.int64)
    for tensor in range(one + 1):
        depth = 0
        if tensor < one:
            if lanes > 1 and scopes.factors[tensor] < fed:
                axes[tensor, 0] = len(variables)
                depth = 1
            for member in range(scopes.starts[tensor], scopes.starts[tensor + 1]):
                rank = ranks[scopes.members[member]]
                at = depth
                while at > 0 and axes[tensor, at - 1] < rank:
                    axes[tensor, at] = axes[tensor, at - 1]
                    at -= 1
                axes[tensor, at] = rank
                depth += 1
                uses[rank] += 1
        axes[tensor, depth] = END
        cells[tensor], lowest = _union(axes, sizes, tensor, tensor)
        if tensor < one:
            link[tensor] = head[min(lowest, eliminated)]
            head[min(lowest, eliminated)] = tensor

    result = one + 1
    for bucket in range(eliminated + 1):
        count = 0
        tensor = head[bucket]
        while tensor != END:
            waiting[count] = tensor
            count += 1
            tensor = link[tensor]
        stage = stages[variables[bucket]] if bucket < eliminated else KEPT
        if count == 0 and stage != KEPT:
            continue
        if count == 1 and stage == KEPT and waiting[0] == result - 1:
            break
        while count < 2:
            waiting[count] = one
            count += 1
        lowest = 0
        while count > 1:
            _pair_last(axes, sizes, waiting, count)
            count -= 1
            a, b = waiting[count - 1], waiting[count]
            start, widen_a, widen_b = _widening(axes, sizes, cells, a, b)
            for widen in (widen_a, widen_b):
                if widen:
                    _merge(axes, uses, a, b, start, result)
                    cells[result] = _union(axes, sizes, result, result)[0]
                    _record(operations, result - one - 1, a, one, KEPT)
                    a = result
                    result += 1
                a, b = b, a
            depth = _merge(axes, uses, a, b, 0, result)
            at = 0
            while axes[b, at] != END:
                uses[axes[b, at]] -= 1
                at += 1

            # Drop the axes that no other tensor has, from the outermost.
            choices = 1
            for at in range(depth - 1, END, -1):
                rank = axes[result, at]
                goes = rank < eliminated and uses[rank] == 1 and stages[variables[rank]] == stage
                if stage == traced:
                    choices *= sizes[rank]
                    has_room = stage == MAXIMISED and choices <= MOST_CHOICES
                    if not (goes and (rank == bucket or has_room)):
                        break
                if goes:
                    for later in range(at, depth):
                        axes[result, later] = axes[result, later + 1]
            cells[result], lowest = _union(axes, sizes, result, result)
            _record(operations, result - one - 1, a, b, stage)
            waiting[count - 1] = result
            result += 1
        link[result - 1] = head[min(lowest, eliminated)]
        head[min(lowest, eliminated)] = result - 1
    return sizes, axes[:result], cells[:result], operations[: result - one - 1]


@inline
def _record(operations: Ints, step: int, left: int, right: int, stage: int) -> None:
    operations[step, LEFT] = left
    operations[step, RIGHT] = right
    operations[step, STAGE] = stage


@inline
def _union(axes: Ints, sizes: Ints, a: int, b: int) -> tuple[float, int]:
    """Return the cells in the product of two tensors, and its lowest rank if it has any."""
    cells = 1.0
    lowest = len(sizes)
    i = j = 0
    while max(axes[a, i], axes[b, j]) != END:
        rank = max(axes[a, i], axes[b, j])
        cells *= sizes[rank]
        lowest = rank
        i += axes[a, i] == rank
        j += axes[b, j] == rank
    return cells, lowest


@inline
def _merge(axes: Ints, uses: Ints, a: int, b: int, start: int, result: int) -> int:
    """Give `result` the axes of `a`, and those of `b` from the rank `start` up, and count them.

    The result takes the place of `a`, in the count of the tensors that `uses` each axis.
    """
    i = j = depth = 0
    while max(axes[a, i], axes[b, j]) != END:
        rank = max(axes[a, i], axes[b, j])
        in_a = axes[a, i] == rank
        if in_a or rank >= start:
            axes[result, depth] = rank
            depth += 1
            uses[rank] += not in_a
        i += in_a
        j += axes[b, j] == rank
    axes[result, depth] = END
    return depth


@inline
def _pair_last(axes: Ints, sizes: Ints, waiting: Ints, count: int) -> None:
    """Move to the end the two of the last few `waiting` tensors whose product is smallest."""
    least = np.inf
    first, second = 0, 1
    start = max(count - PAIRING_WINDOW, 0) if count > 2 else count
    for j in range(start, count):
        for i in range(start, j):
            cells = _union(axes, sizes, waiting[i], waiting[j])[0]
            if cells < least:
                least = cells
                first, second = i, j
    waiting[second], waiting[count - 1] = waiting[count - 1], waiting[second]
    waiting[first], waiting[count - 2] = waiting[count - 2], waiting[first]


@inline
def _widening(axes: Ints, sizes: Ints, cells: Floats, a: int, b: int) -> tuple[int, bool, bool]:
    """Return a rank, and which of `a` and `b` to repeat along the product's axes from there up.

    Each then has all of those axes or none, so that they merge into one long inner loop.
    """
    product = _union(axes, sizes, a, b)[0]
    tail = tail_a = tail_b = 1.0
    widen_a = widen_b = False
    start = i = j = 0
    while product >= WORTH_WIDENING and tail < LONG_LOOP:
        rank = max(axes[a, i], axes[b, j])
        tail *= sizes[rank]
        if axes[a, i] == rank:
            tail_a *= sizes[rank]
            i += 1
        if axes[b, j] == rank:
            tail_b *= sizes[rank]
            j += 1
        wider_a = cells[a] * tail / tail_a if 1 < tail_a < tail else 0.0
        wider_b = cells[b] * tail / tail_b if 1 < tail_b < tail else 0.0
        if 4 * max(wider_a, wider_b) > product:
            break
        start = rank
        widen_a = wider_a > 0
        widen_b = wider_b > 0
    return start, widen_a, widen_b
