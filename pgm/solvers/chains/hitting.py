"""How long a chain takes to reach some states, and where it ends."""

import numpy as np

from pgm.arrays import Flags, Floats, Ints, dense
from pgm.memory import require
from pgm.solvers.chains.classes import (
    Classes,
    Matrix,
    as_sparse,
    block,
    only,
    reaches,
    sources,
)
from pgm.solvers.chains.transient import Transient


def _among(matrix: Matrix, inside: Flags) -> Transient:
    """Return the equations of the chain until it leaves the states `inside`."""
    states = np.flatnonzero(inside)
    return Transient(block(matrix, states, states), (matrix @ (1.0 * ~inside))[states])


def _stopped(matrix: Matrix, targets: Flags) -> Matrix:
    """Return the moves that can be made before reaching `targets`."""
    moves = as_sparse(matrix)
    return only(moves, ~targets[sources(moves)])


def _fates(matrix: Matrix, targets: Flags, classes: Classes) -> tuple[Flags, Flags]:
    """Return the states that may reach `targets`, and those that are sure to."""
    if len(classes) == 1:
        return (np.full(len(targets), targets.any()),) * 2
    moves = _stopped(matrix, targets)
    possible = reaches(moves, targets)
    return possible, ~reaches(moves, ~possible)


def hitting_times(matrix: Matrix, targets: Flags, classes: Classes) -> Floats:
    """Return the expected steps from each state to `targets`; inf where they may be missed."""
    on_the_way = _fates(matrix, targets, classes)[1] & ~targets
    times = np.where(targets, 0, np.inf)
    times[on_the_way] = _among(matrix, on_the_way).solve(np.ones(on_the_way.sum()))
    return times


def hitting_probabilities(matrix: Matrix, targets: Flags, classes: Classes) -> Floats:
    """Return the chance, from each state, of ever being in `targets`."""
    possible, sure = _fates(matrix, targets, classes)
    chances, unsure = 1.0 * sure, possible & ~sure
    chances[unsure] = _among(matrix, unsure).solve((matrix @ chances)[unsure])
    return np.asarray(np.minimum(chances, 1))


def absorption(matrix: Matrix, classes: Classes) -> Floats:
    """Return the chance of ending in each closed class, shape (states, closed classes)."""
    size, count = len(classes.label), int(classes.closed.sum())
    what = f"The table of {size:,} states by {count:,} closed classes"
    require(40 * size * count, what, "Ask for stationary(start=) or hitting_probabilities.")
    if count == 1:
        return np.ones((size, 1))
    chances: Floats = 1.0 * (classes.label[:, None] == np.flatnonzero(classes.closed))
    passing = ~classes.recurrent
    found = _among(matrix, passing).solve(dense(matrix[np.flatnonzero(passing)] @ chances))
    chances[passing] = found / found.sum(axis=1, keepdims=True)
    return chances


def endings(matrix: Matrix, classes: Classes, start: Floats) -> Floats:
    """Return the chance of ending in each class, for a chain that begins by `start`."""
    if classes.closed.sum() == 1:
        return classes.closed.astype(np.float64)
    visits = np.where(classes.recurrent, 0, visits_from(matrix, classes, start))
    arrivals = np.bincount(classes.label, (start + matrix.T @ visits) * classes.recurrent)
    return np.asarray(arrivals / arrivals.sum())


def expected_visits(matrix: Matrix, classes: Classes, owners: Ints) -> Floats:
    """Return the expected steps spent in each group of states, shape (states, groups).

    `owners` is the group of each state. A recurrent state that can be reached counts as inf.
    """
    size = len(owners)
    groups = int(owners.max()) + 1
    what = f"The table of visits from {size:,} states"
    require(40 * size * groups, what, "Ask for expected_visits(start=).")
    passing = ~classes.recurrent
    visits = np.zeros((size, groups))
    visits[passing] = _among(matrix, passing).solve(np.eye(groups)[owners[passing]])
    for label in np.flatnonzero(classes.closed).tolist():
        members = classes.members(label)
        visits[np.ix_(reaches(matrix, members), np.unique(owners[members]))] = np.inf
    return visits


def visits_from(matrix: Matrix, classes: Classes, start: Floats) -> Floats:
    """Return the expected steps spent in each state, for a chain that begins by `start`."""
    reached = reaches(matrix.T, start > 0)
    visits = np.where(reached, np.inf, 0)
    if (passing := reached & ~classes.recurrent).any():
        visits[passing] = _among(matrix, passing).visits(start[passing])
    return visits
