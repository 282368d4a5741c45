"""A contraction tree laid out as flat loops over one arena of numbers."""

from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Ints
from pgm.kernels.elimination.buckets import LEFT, RESULT, RIGHT, STAGE, Tree, previous_axis
from pgm.kernels.jit import inline, subroutine

START, GRADIENT, CELLS, LANES, PICKS = range(5)
"""The columns of `Program.tensors`. A tensor holds CELLS times LANES numbers, lanes innermost."""
FIRST_LOOP, LAST_LOOP = 4, 5
"""The columns that `Program.operations` adds to those of a tree."""
UNWANTED = -1

_SHORT_LOOP = 8


class Program(NamedTuple):
    """What a kernel needs to run a plan."""

    tensors: Ints
    """Where each tensor and its gradient are in the arena. The inputs come first."""
    operations: Ints
    loops: Ints
    """Each loop's length, then its stride in the result, left and right of its operation."""
    factors: Ints
    """The factor behind each input. Those that are fed come first."""
    picks: Ints
    """For each cell of the inputs, and then of the root, its place in the factor's own table."""
    fed: int
    lanes: int


@subroutine
def lay_out(
    tree: Tree, factors: Ints, wanted: Flags, retain: bool, lanes: int
) -> tuple[Ints, Ints, Ints, float, float]:
    """Return the tensors, operations and loops of a program, its arena's size and its work."""
    count, steps, inputs = tree.counts[0], tree.counts[1], len(factors)
    tensors, operations = np.zeros((count, 5), np.int64), np.empty((steps, 6), np.int64)
    loops = np.empty((steps * (tree.axes.shape[1] + 2), 4), np.int64)
    needed = np.zeros(count, np.bool_)
    # Free blocks are listed by size class. The last entry of `spare` is the arena's end.
    spare, link = np.zeros(65, np.int64), np.zeros((2 * count, 2), np.int64)
    for tensor in range(count):
        depth, row = tree.depth[tensor], tensors[tensor]
        laned = depth > 0 and tree.axes[tensor, depth - 1] == len(tree.sizes) - 1
        row[LANES] = lanes if laned else 1
        row[CELLS], row[GRADIENT] = int(tree.cells[tensor]) // row[LANES], UNWANTED
        if tensor <= inputs:
            row[START] = _claim(spare, link, int(tree.cells[tensor]), True)
            row[PICKS] = tensors[tensor - 1, PICKS] + tensors[tensor - 1, CELLS] if tensor else 0
            needed[tensor] = tensor < inputs and wanted[factors[tensor]]
    tensors[count - 1, PICKS] = tensors[inputs, PICKS]

    work, end = 0.0, 0
    for step in range(steps):
        row = operations[step]
        for column in range(STAGE + 1):
            row[column] = tree.operations[step, column]
        result = row[RESULT]
        needed[result] = needed[row[LEFT]] or needed[row[RIGHT]]
        tensors[result, START] = _claim(spare, link, int(tree.cells[result]), retain)
        for operand in row[LEFT : RIGHT + 1]:
            if operand > inputs and not retain:
                _release(spare, link, operand, tensors[operand, START], int(tree.cells[operand]))
        depth, cells = _nest(tree, row, loops[end:])
        row[FIRST_LOOP], row[LAST_LOOP] = end, end + depth
        work, end = work + cells, end + depth

    tensors[count - 1, GRADIENT] = _claim(spare, link, int(tree.cells[count - 1]), not retain)
    for step in range(steps - 1, -1, -1):
        row = operations[step]
        result = row[RESULT]
        if needed[result]:
            for operand in row[LEFT : RIGHT + 1]:
                if needed[operand]:
                    tensors[operand, GRADIENT] = _claim(
                        spare, link, int(tree.cells[operand]), False
                    )
            _release(spare, link, result, tensors[result, GRADIENT], int(tree.cells[result]))
    return tensors, operations, loops[:end], float(spare[64]), work


@inline
def _size_class(cells: int) -> int:
    exponent = 0
    while 1 << exponent < cells:
        exponent += 1
    return exponent


@inline
def _claim(spare: Ints, link: Ints, cells: int, for_good: bool) -> int:
    """Return the start of a free block of at least `cells`."""
    if not for_good:
        kind = _size_class(cells)
        entry = spare[kind]
        if entry:
            spare[kind] = link[entry, 0]
            return int(link[entry, 1])
        cells = 1 << kind
    # Whole vectors of four numbers start on a boundary, where they load fastest.
    start = (spare[64] + 3) // 4 * 4 if cells % 4 == 0 else spare[64]
    spare[64] = start + cells
    return int(start)


@inline
def _release(spare: Ints, link: Ints, tensor: int, start: int, cells: int) -> None:
    kind = _size_class(cells)
    link[tensor, 0], link[tensor, 1], spare[kind] = spare[kind], start, tensor


@inline
def _nest(tree: Tree, operation: Ints, loops: Ints) -> tuple[int, float]:
    """Write an operation's loops, innermost first. Return their number and the cells visited."""
    result, a, b = operation[RESULT], operation[LEFT], operation[RIGHT]
    i, j, k = tree.depth[a], tree.depth[b], tree.depth[result]
    depth, cells, last = 0, 1.0, -1
    stride_result = stride_a = stride_b = 1
    while i or j or k:
        rank, in_a, in_b = previous_axis(tree, a, b, i, j)
        own = tree.axes[result, k - 1] if k else -1
        if own > rank:
            rank, in_a, in_b = own, False, False
        size, in_result = tree.sizes[rank], own == rank
        pattern = in_a + 2 * in_b + 4 * in_result
        if pattern == last:
            loops[depth - 1, 0] *= size
        else:
            loops[depth, 0], loops[depth, 1] = size, stride_result * in_result
            loops[depth, 2], loops[depth, 3] = stride_a * in_a, stride_b * in_b
            depth += 1
        stride_a, stride_b = stride_a * size**in_a, stride_b * size**in_b
        stride_result *= size**in_result
        i, j, k, cells, last = i - in_a, j - in_b, k - in_result, cells * size, pattern
    while depth < 2:
        loops[depth, 0], loops[depth, 1], loops[depth, 2], loops[depth, 3] = 1, 0, 0, 0
        depth += 1
    if loops[0, 0] < _SHORT_LOOP:
        _move(loops, _longest(loops, 0, min(depth, 3)), 0)
    if loops[0, 0] >= 4 * _SHORT_LOOP and loops[depth - 1, 1] == 0:
        # Summing while the result's row is still in the cache saves a pass for each state.
        _move(loops, depth - 1, 1)
    elif loops[1, 0] < _SHORT_LOOP:
        _move(loops, _longest(loops, 1, min(depth, 4)), 1)
    return depth, cells


@inline
def _longest(loops: Ints, start: int, stop: int) -> int:
    best = start
    for at in range(start + 1, stop):
        if loops[at, 0] > loops[best, 0]:
            best = at
    return best


@inline
def _move(loops: Ints, source: int, place: int) -> None:
    for at in range(source, place, -1):
        for column in range(4):
            loops[at, column], loops[at - 1, column] = loops[at - 1, column], loops[at, column]
