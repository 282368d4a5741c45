"""States chosen by walking a plan backwards: the most likely ones, or a random draw."""

from typing import NamedTuple

import numpy as np

from pgm.arrays import Codes, Flags, Floats, Ints
from pgm.kernels.elimination.buckets import LEFT, RESULT, RIGHT, STAGE, Tree, previous_axis
from pgm.kernels.elimination.contraction import LOST, Workspace
from pgm.kernels.elimination.plan import MAXIMISED
from pgm.kernels.elimination.program import START, Program
from pgm.kernels.elimination.sweep import Feeds, Runner, evaluate
from pgm.kernels.jit import inline, kernel
from pgm.kernels.randomness import uniform
from pgm.kernels.semiring import LOG, MAX, choose, times, to_log
from pgm.kernels.threads import interruptibly
from pgm.kernels.underflow import UnderflowError


class Path(NamedTuple):
    """Where choices go. In row r, variable v's state is `states[slots[v] + places[r], draw]`.

    States are counted among the live ones. Those of the root's variables are given.
    """

    states: Codes
    slots: Ints
    places: Ints


def trace(runner: Runner, feeds: Feeds, rows: Ints, path: Path, ring: int, seed: int = 0) -> Floats:
    """Fill in `path` for `rows` in turn. `MAX` picks the best states, and `SUM` draws them.

    Return the logarithm of the first entry of each row's root, which is its total if it has one.
    """
    plan, totals = runner.plan, np.empty(len(rows))
    work = (plan.work + 10 * len(plan.program.tensors) * path.states.shape[1]) * len(rows)
    by_rank = Path(path.states, path.slots[plan.variables], path.places)

    def run(stop: Flags) -> bool:
        return _trace(work)(
            runner.logs | ring, plan.program, plan.tree, *runner.arena(), feeds, rows, totals,
            by_rank, seed, stop,
        )  # fmt: skip

    if interruptibly(run, work) is LOST:
        raise UnderflowError
    return totals + runner.log_scale


@kernel
def renumber(first: Ints, live: Flags, states: Codes) -> None:
    """Count `states`, shape (variables, draws), among all states and not just the `live` ones."""
    places = np.empty(len(live), np.int32)
    for variable in range(len(states)):
        count = 0
        for state in range(first[variable + 1] - first[variable]):
            places[count] = state
            count += live[first[variable] + state]
        for draw in range(states.shape[1] if places[count - 1] != count - 1 else 0):
            states[variable, draw] = places[states[variable, draw]]


@kernel
def _trace(
    ring: int,
    program: Program,
    tree: Tree,
    arena: Floats,
    bounds: Floats,
    feeds: Feeds,
    rows: Ints,
    totals: Floats,
    path: Path,
    seed: int,
    stop: Flags,
) -> bool:
    space = Workspace(
        arena, bounds, np.empty((len(bounds), 1)), np.zeros(1), np.zeros(64, np.int64), stop
    )
    axes, terms = np.empty((tree.axes.shape[1] + 1, 4), np.int64), np.empty(64)
    for at in range(len(rows)):
        space.log_scale[0] = 0
        if not evaluate(ring & LOG, program, space, feeds, rows[at : at + 1]):
            return LOST
        totals[at] = space.log_scale[0] + to_log(ring, arena[program.tensors[-1, START]])
        for step in range(len(program.operations) - 1, -1, -1):
            operation = program.operations[step]
            if stop[0] or (ring & MAX and operation[STAGE] != MAXIMISED):
                continue
            fixed, depth, choices = _axes(tree, operation, path, rows[at], axes)
            if choices > len(terms):
                terms = np.empty(choices)
            if choices > 1:
                a, b = (
                    program.tensors[operation[LEFT], START],
                    program.tensors[operation[RIGHT], START],
                )
                _decide(ring, arena, a, b, axes[:depth], fixed, terms[:choices], path.states, seed)
    return True


@inline
def _axes(tree: Tree, operation: Ints, path: Path, row: int, axes: Ints) -> tuple[int, int, int]:
    """List the axes that an operation keeps, then those it eliminates: slot, size and strides.

    Return how many are kept, how many there are in all, and the number of choices.
    """
    result, a, b = operation[RESULT], operation[LEFT], operation[RIGHT]
    fixed, depth, choices = 0, 0, 1
    for listing_kept in (True, False):
        i, j, k, stride_a, stride_b = tree.depth[a], tree.depth[b], tree.depth[result], 1, 1
        while i or j:
            rank, in_a, in_b = previous_axis(tree, a, b, i, j)
            while k and tree.axes[result, k - 1] > rank:
                k -= 1
            size = tree.sizes[rank]
            if (k > 0 and tree.axes[result, k - 1] == rank) == listing_kept:
                axes[depth, 0], axes[depth, 1] = path.slots[rank] + path.places[row], size
                axes[depth, 2], axes[depth, 3] = stride_a * in_a, stride_b * in_b
                depth, fixed = depth + 1, fixed + listing_kept
                choices *= 1 if listing_kept else size
            i, j, stride_a, stride_b = (
                i - in_a,
                j - in_b,
                stride_a * size**in_a,
                stride_b * size**in_b,
            )
    return fixed, depth, choices


@inline
def _decide(
    ring: int,
    arena: Floats,
    a: int,
    b: int,
    axes: Ints,
    fixed: int,
    terms: Floats,
    states: Codes,
    seed: int,
) -> None:
    """Choose the states of the axes after the first `fixed`, for each draw."""
    last = len(axes) - 1
    size, step_a, step_b = axes[last, 1], axes[last, 2], axes[last, 3]
    for draw in range(states.shape[1]):
        i, j = a, b
        for axis in range(fixed):
            state = states[axes[axis, 0], draw]
            i, j = i + state * axes[axis, 2], j + state * axes[axis, 3]
        # The first axis listed is the last eliminated, so it changes slowest and wins ties.
        for group in range(len(terms) // size):
            x, y, rest = i, j, group
            for axis in range(last - 1, fixed - 1, -1):
                rest, state = divmod(rest, axes[axis, 1])
                x, y = x + state * axes[axis, 2], y + state * axes[axis, 3]
            for state in range(size):
                term = times(ring, arena[x + state * step_a], arena[y + state * step_b])
                terms[group * size + state] = term
        choice = choose(ring, terms, uniform(seed, axes[last, 0], draw))
        for axis in range(last, fixed, -1):
            choice, states[axes[axis, 0], draw] = divmod(choice, axes[axis, 1])
        states[axes[fixed, 0], draw] = choice
