"""Bucket elimination (Dechter, 1999), written out as a list of products of two tensors.

Tensors are numbered: first the factors, then a constant 1, then the result of each operation.
Inside this module a variable is known by its rank in the elimination order, and a tensor's axes
are in order of rank. What is summed out is then outermost, and the inner loops are contiguous.
"""

from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.kernels.jit import inline, subroutine

RESULT, LEFT, RIGHT, STAGE = range(4)
"""The columns of `Tree.operations`."""

_WINDOW = 6
_LONG_LOOP = 32
_WORTH_WIDENING = 2048


class Tree(NamedTuple):
    """A contraction tree. The last operation's result is over the variables that are kept."""

    sizes: Ints
    """The number of states, by rank."""
    axes: Ints
    """Tensor t is over the ranks `axes[t, : depth[t]]`."""
    depth: Ints
    cells: Floats
    operations: Ints
    """Each multiplies `LEFT` by `RIGHT`, and eliminates the axes that `RESULT` lacks."""
    counts: Ints
    """How many tensors and operations there are."""


@subroutine
def bucket_tree(
    sizes: Ints, stages: Ints, starts: Ints, ranks: Ints, eliminated: int, width: int
) -> Tree:
    """Return the tree for factors over `ranks`, of which the first `eliminated` are not kept."""
    factors = len(starts) - 1
    most = 3 * (factors + eliminated + 1)
    tree = Tree(
        sizes,
        np.empty((factors + most + 1, width), np.int64),
        np.zeros(factors + most + 1, np.int64),
        np.ones(factors + most + 1),
        np.empty((most, 4), np.int64),
        np.zeros(2, np.int64),
    )
    uses, waiting = np.zeros(len(sizes), np.int64), np.empty(factors + most + 1, np.int64)
    head, link = np.zeros(eliminated + 1, np.int64), np.empty(factors + most + 1, np.int64)
    for factor in range(factors):
        for rank in ranks[starts[factor] : starts[factor + 1]]:
            _include(tree, factor, rank)
            uses[rank] += 1
        _file(tree, factor, head, link)
    tree.counts[0] = factors + 1

    for bucket in range(eliminated + 1):
        count, entry = 0, head[bucket]
        while entry:
            waiting[count] = entry - 1
            count, entry = count + 1, link[entry - 1]
        if count == 0 and bucket < eliminated:
            continue
        finished = count == 1 and waiting[0] == tree.counts[0] - 1 and bucket == eliminated
        while count < 2 and not finished:
            waiting[count] = factors
            count += 1
        while count > 1:
            _pair_last(tree, waiting[max(count - _WINDOW, 0) : count])
            stage = stages[bucket] if bucket < eliminated else -1
            left, right = waiting[count - 2], waiting[count - 1]
            waiting[count - 2] = _multiply(tree, left, right, factors, stage, stages, uses)
            count -= 1
        _file(tree, waiting[0], head, link)
    return tree


@inline
def _include(tree: Tree, tensor: int, rank: int) -> None:
    """Give `tensor` an axis for `rank`, in its place, unless it has one."""
    axes, at = tree.axes[tensor], tree.depth[tensor]
    while at > 0 and axes[at - 1] > rank:
        at -= 1
    if at == 0 or axes[at - 1] != rank:
        for axis in range(tree.depth[tensor], at, -1):
            axes[axis] = axes[axis - 1]
        axes[at] = rank
        tree.depth[tensor] += 1
        tree.cells[tensor] *= tree.sizes[rank]


@inline
def _file(tree: Tree, tensor: int, head: Ints, link: Ints) -> None:
    """Put `tensor` in the bucket of its first variable. The last bucket takes what is kept."""
    last = len(head) - 1
    bucket = min(tree.axes[tensor, 0], last) if tree.depth[tensor] else last
    link[tensor], head[bucket] = head[bucket], tensor + 1


@inline
def previous_axis(tree: Tree, a: int, b: int, i: int, j: int) -> tuple[int, bool, bool]:
    """Return the last rank among `a`'s first i axes and `b`'s first j, and which of them has it."""
    in_a = tree.axes[a, i - 1] if i else -1
    in_b = tree.axes[b, j - 1] if j else -1
    return max(in_a, in_b), in_a >= in_b, in_b >= in_a


@inline
def _product_cells(tree: Tree, a: int, b: int) -> float:
    cells, i, j = 1.0, tree.depth[a], tree.depth[b]
    while i or j:
        rank, in_a, in_b = previous_axis(tree, a, b, i, j)
        cells, i, j = cells * tree.sizes[rank], i - in_a, j - in_b
    return cells


@inline
def _pair_last(tree: Tree, tensors: Ints) -> None:
    """Move the two of `tensors` with the smallest product to the end."""
    count = len(tensors)
    if count > 2:
        least, first, second = np.inf, 0, 1
        for j in range(count):
            for i in range(j):
                cells = _product_cells(tree, tensors[i], tensors[j])
                if cells < least:
                    least, first, second = cells, i, j
        tensors[second], tensors[count - 1] = tensors[count - 1], tensors[second]
        tensors[first], tensors[count - 2] = tensors[count - 2], tensors[first]


@inline
def _append(tree: Tree, left: int, right: int, stage: int) -> int:
    """Add an operation and return its result, which has no axes yet."""
    result, row = tree.counts[0], tree.operations[tree.counts[1]]
    row[RESULT], row[LEFT], row[RIGHT], row[STAGE] = result, left, right, stage
    tree.counts[0] += 1
    tree.counts[1] += 1
    return int(result)


@subroutine
def _multiply(tree: Tree, a: int, b: int, one: int, stage: int, stages: Ints, uses: Ints) -> int:
    """Add the product of `a` and `b`, without the variables of `stage` that nothing else uses."""
    left, right = _widened(tree, a, b, one)
    result = _append(tree, left, right, stage)
    i, j = tree.depth[a], tree.depth[b]
    while i or j:
        rank, in_a, in_b = previous_axis(tree, a, b, i, j)
        i, j = i - in_a, j - in_b
        uses[rank] -= in_a and in_b
        if uses[rank] > 1 or stages[rank] != stage:
            _include(tree, result, rank)
    return result


@inline
def _widened(tree: Tree, a: int, b: int, one: int) -> tuple[int, int]:
    """Return `a` and `b`, repeated along the product's last axes where that is cheap.

    Each then has all of those axes or none, so that they merge into one long inner loop.
    """
    cells = _product_cells(tree, a, b)
    if cells < _WORTH_WIDENING:
        return a, b
    tail, tail_a, tail_b, start, i, j = 1.0, 1.0, 1.0, 0, tree.depth[a], tree.depth[b]
    gap_a = gap_b = 1.0
    while tail < _LONG_LOOP:
        rank, in_a, in_b = previous_axis(tree, a, b, i, j)
        size, i, j = tree.sizes[rank], i - in_a, j - in_b
        tail, tail_a, tail_b = tail * size, tail_a * size**in_a, tail_b * size**in_b
        more_a, more_b = tail / tail_a if tail_a > 1 else 1, tail / tail_b if tail_b > 1 else 1
        if (
            4 * max((more_a > 1) * more_a * tree.cells[a], (more_b > 1) * more_b * tree.cells[b])
            > cells
        ):
            break
        start, gap_a, gap_b = rank, more_a, more_b
    left = _repeated(tree, a, b, start, one) if gap_a > 1 else a
    return left, _repeated(tree, b, a, start, one) if gap_b > 1 else b


@subroutine
def _repeated(tree: Tree, tensor: int, other: int, start: int, one: int) -> int:
    result = _append(tree, tensor, one, -1)
    for rank in tree.axes[tensor, : tree.depth[tensor]]:
        _include(tree, result, rank)
    for rank in tree.axes[other, : tree.depth[other]]:
        if rank >= start:
            _include(tree, result, rank)
    return result
