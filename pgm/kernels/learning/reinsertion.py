"""The moves of a search over orders of Gaussian variables. Each depends on the last, in a loop.

Given an order, each variable chooses its parents among those before it, by stepwise regression. A
move slides one variable along the order, and few of those that it passes need to choose again.
"""

from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.kernels.jit import kernel, subroutine

EXACT = 1e-12
"""With no more than this share of its variance left, a variable is a function of the others."""
TIE = 1e-10
"""Scores, or logs of variances, that are this close differ by rounding."""


class Problem(NamedTuple):
    """What a search is given. Flags are by child and parent, and a score's unit is cases / 2."""

    correlations: Floats
    required: Flags
    forbidden: Flags
    most: int
    """The most parents that a variable may choose to have."""
    penalty: float
    """What a parent must take off the log of the variance, to be worth its place."""
    patience: float
    """A trial is given up once it has lost so much."""
    slack: float
    """A slide may end so far below the best place that it found."""


class Graph(NamedTuple):
    """An order, and a row for the family of each variable. Two more rows are for trials."""

    order: Ints
    ranks: Ints
    """Twice each variable's place, so that one on the move can stand between two others."""
    parents: Ints
    counts: Ints
    scores: Floats
    matters: Flags
    """The variables that are parents, or that would be if they came earlier."""


class Fit(NamedTuple):
    """A regression in progress, with a row for each parent."""

    basis: Floats
    """The covariance of each variable with what is new in the parent, scaled to variance 1."""
    inverse: Floats
    """What is new in the parent, in terms of the parents so far."""
    variances: Floats
    """What the parents leave of each variable's variance."""
    covs: Floats
    """What they leave of its covariance with the child."""


@kernel(compile_seconds=5.0)
def make_moves(problem: Problem, graph: Graph, fit: Fit, moves: Ints) -> None:
    """Make each move: a variable, and a child or a parent to slide it toward and past.

    If that is the variable itself, it just chooses its parents among all but its descendants.
    """
    for at in range(len(moves)):
        mover = moves[at, 0]
        other = moves[at, 1]
        step = 1 if graph.ranks[other] >= graph.ranks[mover] else -1
        room = _line_up(graph, mover, other, step)
        room = 0 if mover == other else room
        for is_trial in (True, False):
            room = _slide(problem, graph, fit, mover, step, room, is_trial)


@subroutine
def _line_up(graph: Graph, mover: int, other: int, step: int) -> int:
    """Reorder the same graph, and return how many variables then lie ahead of `mover`.

    Those are just its descendants, or for a `step` back its ancestors. The paths to `other` come
    first among them. So there are four groups: the rest, `mover`, those paths, and what is beyond.
    """
    order, ranks, parents, counts, _, _ = graph
    size = len(order)
    groups = parents[size]  # No trial is under way.
    for variable in range(size):
        groups[variable] = 0
    for start, way, old, new in ((mover, step, 0, 3), (other, -step, 3, 2)):
        if groups[start] != old:
            continue
        groups[start] = new
        for place in range(ranks[start] // 2, size if way > 0 else -1, way):
            child = order[place]
            for at in range(counts[child]):
                source = parents[child, at] if way > 0 else child
                target = child if way > 0 else parents[child, at]
                if groups[source] == new and groups[target] == old:
                    groups[target] = new
    groups[mover] = 1
    placed = 0
    room = 0
    for group in range(4):
        for at in range(size):
            variable = order[at if step > 0 else size - 1 - at]
            if groups[variable] == group:
                ranks[variable] = 2 * (placed if step > 0 else size - 1 - placed)
                placed += 1
                room += group > 1
    for variable in range(size):
        order[ranks[variable] // 2] = variable
    return room


@subroutine
def _slide(
    problem: Problem, graph: Graph, fit: Fit, mover: int, step: int, room: int, is_trial: bool
) -> int:
    """Slide `mover` past `room` variables, and return how far was best. A trial changes nothing.

    A variable that stays where it is chooses its parents afresh.
    """
    order, ranks, scores, matters = graph.order, graph.ranks, graph.scores, graph.matters
    if not (room or is_trial):
        _choose_parents(problem, graph, fit, mover, mover, mover)
    start = ranks[mover] // 2
    row = mover
    best = 0
    gain = 0.0
    most = 0.0
    for distance in range(1, room + 1):
        place = start + step * distance
        passed = order[place]
        if problem.required[passed, mover] or problem.required[mover, passed]:
            break
        ranks[mover] = 2 * place + step
        for child, source, parent, spare in ((passed, passed, mover, 0), (mover, row, passed, 1)):
            if matters[source, parent]:
                target = len(order) + spare if is_trial else child
                gain -= scores[source]
                _choose_parents(problem, graph, fit, child, source, target)
                gain += scores[target]
                row = target if child == mover else row
        if gain > most - problem.slack:
            best = distance
            most = max(gain, most)
        if gain < most - problem.patience and is_trial:
            break
        if not is_trial:
            order[place - step] = passed
            order[place] = mover
            ranks[passed] = 2 * (place - step)
    ranks[mover] = 2 * (start if is_trial else start + step * room)
    return best


@subroutine
def _choose_parents(
    problem: Problem, graph: Graph, fit: Fit, child: int, source: int, row: int
) -> None:
    """From the family in the row `source`, add and drop parents while that gains; fill in `row`."""
    ranks, parents, matters = graph.ranks, graph.parents[row], graph.matters[row]
    variances, covs, forbidden = fit.variances, fit.covs, problem.forbidden[child]
    count = 0
    for at in range(graph.counts[source]):
        if ranks[graph.parents[source, at]] < ranks[child]:
            parents[count] = graph.parents[source, at]
            count += 1
    worth = exp(problem.penalty)
    done = 0
    variance = 1.0
    # Rounding could make a parent come and go for ever.
    for turns_left in range(4 * len(ranks), -1, -1):
        _regress(problem.correlations, fit, child, parents, done, count)
        done = count
        variance = max(variances[child], EXACT)
        needed = variance * (1 - 1 / worth + TIE) if variance > worth * EXACT else np.inf
        for other in range(len(ranks)):
            is_useful = covs[other] * covs[other] > needed * variances[other]
            matters[other] = is_useful & (variances[other] > EXACT) & ~forbidden[other]
        best = -1
        most = 0.0
        for other in range(len(ranks) if count < problem.most else 0):
            if matters[other] and ranks[other] < ranks[child]:
                explained = covs[other] ** 2 / variances[other]
                if explained > most * (1 + TIE):
                    best = other
                    most = explained
        if best >= 0 and turns_left:
            parents[count] = best
            count += 1
            continue
        weakest, lost = _weakest(problem, fit, child, parents, count)
        if variances[child] + lost >= variance * (worth - TIE) or not turns_left:
            break
        count -= 1
        parents[weakest] = parents[count]
        done = 0
    for at in range(count):
        matters[parents[at]] = True
    graph.counts[row] = count
    graph.scores[row] = -log(variance) - count * problem.penalty


@subroutine
def _regress(
    correlations: Floats, fit: Fit, child: int, parents: Ints, done: int, count: int
) -> None:
    """Extend `fit` from the first `done` of the `parents` to the first `count`."""
    basis, inverse, variances, covs = fit
    size = len(variances)
    if not done:
        for other in range(size):
            variances[other] = 1.0
            covs[other] = correlations[child, other]
    for at in range(done, count):
        parent = parents[at]
        scale = 1 / sqrt(variances[parent]) if variances[parent] > EXACT else 0.0
        for other in range(size):
            basis[at, other] = scale * correlations[parent, other]
        for column in range(at):
            inverse[at, column] = 0.0
        inverse[at, at] = scale
        for earlier in range(at):
            share = scale * basis[earlier, parent]
            for other in range(size):
                basis[at, other] -= share * basis[earlier, other]
            for column in range(earlier + 1):
                inverse[at, column] -= share * inverse[earlier, column]
        share = basis[at, child]
        for other in range(size):
            variances[other] -= basis[at, other] ** 2
            covs[other] -= share * basis[at, other]


@subroutine
def _weakest(
    problem: Problem, fit: Fit, child: int, parents: Ints, count: int
) -> tuple[int, float]:
    """Return where the parent is that may best be dropped, and what that adds to the variance."""
    weakest = -1
    least = np.inf
    for at in range(count):
        weight = 0.0
        spread = 0.0
        for later in range(at, count):
            weight += fit.inverse[later, at] * fit.basis[later, child]
            spread += fit.inverse[later, at] ** 2
        lost = weight**2 / spread if spread else 0.0
        if lost < least * (1 - TIE) and not problem.required[child, parents[at]]:
            weakest = at
            least = lost
    return weakest, least
