"""A contraction tree laid out as flat loops over one arena of numbers.

The backward pass is reverse-mode differentiation, and is made of the same kind of operation: an
entry times its gradient is the posterior probability of that entry (Darwiche, 2003).
"""

from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Ints
from pgm.kernels.elimination.flat_graph import KEPT, FlatGraph, Scopes
from pgm.kernels.elimination.tree import END, LEFT, RIGHT, STAGE, Tree
from pgm.kernels.elimination.tuning import LONG_LOOP, SHORT_LOOP
from pgm.kernels.jit import inline, kernel, subroutine, unsigned

START, CELLS, LANES, PICKS, _LAST_USE, _NEXT_FREE = range(6)
"""The columns of `Code.tensors`. A tensor holds CELLS times LANES numbers, lanes innermost."""
RESULT, TERMS, FIRST_LOOP, LAST_LOOP = range(3, 7)
"""The columns that `Code.operations` adds to those of a tree. A result's cell sums TERMS terms."""
UNWANTED = -1

_ARENA_END = 64


class Code(NamedTuple):
    """What a kernel needs to run a plan."""

    tensors: Ints
    """The tree's tensors, inputs first, and then the gradient of each, which may be `UNWANTED`."""
    operations: Ints
    """The tree's operations, and then those of the backward pass."""
    loops: Ints
    """Each loop's length, then its stride in the result, left and right of its operation."""
    factors: Ints
    """The factor behind each input. Those that are fed come first."""
    picks: Ints
    """For each cell of the inputs, and then of the root, its place in the factor's own table."""
    fed: int
    lanes: int


class Program(NamedTuple):
    """Code, with the tree behind it and its costs."""

    code: Code
    tree: Tree
    cells: float
    """The numbers in its arena."""
    work: float
    """The multiplications in one forward pass."""


@kernel(compile_seconds=2.5)
def lay_out(
    tree: Tree, factors: Ints, wanted: Flags, retain: bool
) -> tuple[Ints, Ints, Ints, float, float]:
    """Return the tensors, operations and loops of a program, its arena's size and its work.

    The backward pass reaches the factors that are `wanted`. `retain` keeps every tensor.
    """
    axes, sizes = tree.axes, tree.sizes
    count = len(axes)
    one = len(factors)
    forward = len(tree.operations)
    tensors = np.zeros((2 * count, 6), np.int64)
    operations = np.zeros((3 * forward, 7), np.int64)
    needed = np.zeros(count, np.bool_)
    for tensor in range(count):
        lanes = sizes[-1] if axes[tensor, 0] == len(sizes) - 1 else 1
        tensors[tensor, LANES] = tensors[count + tensor, LANES] = lanes
        tensors[tensor, CELLS] = tensors[count + tensor, CELLS] = int(tree.cells[tensor] / lanes)
        tensors[count + tensor, START] = UNWANTED
        if tensor < one:
            needed[tensor] = wanted[factors[tensor]]
        elif tensor > one:
            step = tensor - one - 1
            for column in (LEFT, RIGHT, STAGE):
                operations[step, column] = tree.operations[step, column]
            operations[step, RESULT] = tensor
            needed[tensor] = needed[operations[step, LEFT]] or needed[operations[step, RIGHT]]
            if not retain:
                tensors[operations[step, LEFT], _LAST_USE] = step
                tensors[operations[step, RIGHT], _LAST_USE] = step
    steps = forward
    for step in range(forward - 1, -1, -1):
        for own, other in ((LEFT, RIGHT), (RIGHT, LEFT)):
            if needed[operations[step, own]]:
                operations[steps, RESULT] = count + operations[step, own]
                operations[steps, LEFT] = count + operations[step, RESULT]
                operations[steps, RIGHT] = operations[step, other]
                operations[steps, STAGE] = KEPT
                tensors[operations[steps, LEFT], _LAST_USE] = steps
                steps += 1

    free = np.zeros(_ARENA_END + 1, np.int64)
    for tensor in range(one + 1):
        tensors[tensor, _LAST_USE] = 0
        _claim(tensors, free, tensor)
    tensors[-1, _LAST_USE] = 0
    loops = np.empty((steps * (axes.shape[1] + 1), 4), np.int64)
    work = 0.0
    end = 0
    for step in range(steps):
        result, a, b = operations[step, RESULT], operations[step, LEFT], operations[step, RIGHT]
        _claim(tensors, free, result)
        if step == forward - 1:
            _claim(tensors, free, 2 * count - 1)
        for operand in (a, b):
            if tensors[operand, _LAST_USE] == step and step > 0:
                size_class = _size_class(tensors[operand, CELLS] * tensors[operand, LANES])
                tensors[operand, _NEXT_FREE] = free[size_class]
                free[size_class] = operand
        operations[step, FIRST_LOOP] = end
        end, visited = _nest(axes, sizes, result % count, a % count, b % count, loops, end)
        operations[step, LAST_LOOP] = end
        if step < forward:
            operations[step, TERMS] = int(visited / tree.cells[result]) + 1
            work += visited
    return tensors, operations[:steps], loops[:end], float(free[_ARENA_END]), work


@inline
def _size_class(cells: int) -> int:
    exponent = 0
    while 1 << exponent < cells:
        exponent += 1
    return exponent


@inline
def _claim(tensors: Ints, free: Ints, tensor: int) -> None:
    """Give `tensor` its place. One with a last use takes a block of a size that others can reuse.

    `free` heads a list, for each class of size, of the tensors whose blocks are free again.
    """
    cells = tensors[tensor, CELLS] * tensors[tensor, LANES]
    spent = 0
    if tensors[tensor, _LAST_USE]:
        size_class = _size_class(cells)
        cells = 1 << size_class
        spent = free[size_class]
        free[size_class] = tensors[spent, _NEXT_FREE]
    if spent:
        tensors[tensor, START] = tensors[spent, START]
    else:
        # Whole vectors of four numbers start on a boundary, where they load fastest.
        end = free[_ARENA_END]
        tensors[tensor, START] = (end + 3) // 4 * 4 if cells % 4 == 0 else end
        free[_ARENA_END] = tensors[tensor, START] + cells


@subroutine
def _nest(
    axes: Ints, sizes: Ints, result: int, a: int, b: int, loops: Ints, start: int
) -> tuple[int, float]:
    """Write an operation's loops from `start`, innermost first. Return their end and its cells."""
    end = start
    cells = 1.0
    i = j = k = last = 0
    stride_result = stride_a = stride_b = 1
    while max(axes[result, k], axes[a, i], axes[b, j]) != END or end < start + 2:
        rank = max(axes[result, k], axes[a, i], axes[b, j])
        size = sizes[rank] if rank != END else 1
        in_result = axes[result, k] == rank != END
        in_a = axes[a, i] == rank != END
        in_b = axes[b, j] == rank != END
        pattern = in_a + 2 * in_b + 4 * in_result
        if pattern == last != 0:
            loops[end - 1, 0] *= size
        else:
            loops[end, 0] = size
            loops[end, 1] = stride_result if in_result else 0
            loops[end, 2] = stride_a if in_a else 0
            loops[end, 3] = stride_b if in_b else 0
            end += 1
        stride_result *= size if in_result else 1
        stride_a *= size if in_a else 1
        stride_b *= size if in_b else 1
        k += in_result
        i += in_a
        j += in_b
        cells *= size
        last = pattern
    for place in (start, start + 1):
        source = place
        if place > start and loops[start, 0] >= LONG_LOOP and loops[end - 1, 1] == 0:
            # Summing while the result's row is still in the cache saves a pass for each state.
            source = end - 1
        elif loops[place, 0] < SHORT_LOOP:
            for at in range(place + 1, min(place + 3, end)):
                if loops[at, 0] > loops[source, 0]:
                    source = at
        for at in range(source, place, -1):
            for column in range(4):
                loops[at, column], loops[at - 1, column] = loops[at - 1, column], loops[at, column]
    return end, cells


@kernel(compile_seconds=1)
def pick_cells(graph: FlatGraph, scopes: Scopes, tree: Tree, tensors: Ints, kept: Ints) -> Ints:
    """Return `Code.picks`, and note in `tensors` where those of each input and the root start."""
    first, live, axes = graph.first, scopes.live, tree.axes
    inputs = len(scopes.factors)
    root = len(axes) - 1
    total = tensors[root, CELLS]
    for tensor in range(inputs):
        total += tensors[tensor, CELLS]
    picks = np.empty(total, np.int64)
    strides = np.zeros(len(graph.sizes), np.int64)
    start = 0
    for at in range(inputs + 1):
        tensor, members, outer, inner = root, kept, 0, len(kept)
        if at < inputs:
            factor = scopes.factors[at]
            tensor, members = at, graph.members
            outer, inner = graph.starts[factor], graph.starts[factor + 1]
        tensors[tensor, PICKS] = start
        picks[start] = 0
        stride = 1
        for member in range(inner - 1, outer - 1, -1):
            variable = members[member]
            strides[variable] = stride
            picks[start] += stride * _next_live(live, first[variable], 0)
            stride *= graph.sizes[variable]
        done = 1
        axis = 1 if tensors[tensor, LANES] > 1 else 0
        while axes[tensor, axis] != END:
            variable = tree.variables[axes[tensor, axis]]
            lowest = state = _next_live(live, first[variable], 0)
            for copy in range(1, scopes.sizes[variable]):
                state = _next_live(live, first[variable], state + 1)
                shift = (state - lowest) * strides[variable]
                for cell in range(start, start + done):
                    picks[unsigned(cell + copy * done)] = picks[unsigned(cell)] + shift
            done *= scopes.sizes[variable]
            axis += 1
        start += done
    return picks


@inline
def _next_live(live: Flags, first: int, state: int) -> int:
    while not live[first + state]:
        state += 1
    return state
