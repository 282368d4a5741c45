"""Stationary distributions, accurate in each entry.

Between two returns to one state, the *pin*, the chain visits every state of its class in
proportion to that state's stationary probability. Counting those visits is a transient problem,
and needs no aperiodicity.
"""

from contextlib import suppress

import numpy as np

from pgm.arrays import Array, Floats, Ints, Sparse, is_sparse
from pgm.kernels.chains.loops import balance
from pgm.solvers.chains.classes import Classes, Matrix, block, sources, without_loops
from pgm.solvers.chains.transient import OutOfRangeError, Transient

_WIDE_RANGE = 1e100
_SCOUTING_STEPS = 12
_SCOUTING_LEAK = 1e-9


def stationary(matrix: Matrix, classes: Classes | None = None) -> Floats:
    """Return each state's probability under the stationary distribution of its own closed class.

    Transient states get 0. With one closed class, this is the stationary distribution.

    >>> stationary(np.array([[0.9, 0.1], [0.3, 0.7]]))
    array([0.75, 0.25])
    """
    classes = classes or Classes(matrix)
    shares = np.zeros(len(classes.label))
    states = np.flatnonzero(classes.recurrent)
    label = classes.label[states]
    if len(states) < len(shares):
        matrix = block(matrix, states, states)
    weights = None
    if not is_sparse(matrix) and classes.closed.sum() == 1:
        with suppress(OutOfRangeError):
            weights = np.append(_visits(matrix[:-1, :-1], matrix[:-1, -1], matrix[-1, :-1]), 1)
    if weights is None:
        moves = without_loops(matrix)
        weights = _by_detailed_balance(moves, label)
        weights = _by_pinning(moves, label) if weights is None else weights
    weights = weights / _greatest(weights, label)
    shares[states] = weights / np.bincount(label, weights)[label]
    return shares


def heaviest(weights: Floats, label: Ints) -> Ints:
    """Return, for each label in order, the first of its states that has the greatest weight."""
    found = np.flatnonzero(weights == _greatest(weights, label))
    return found[np.unique(label[found], return_index=True)[1]]


def _greatest(values: Array, label: Ints) -> Array:
    """Return for each state the greatest of 0 and the values that share its label."""
    top = np.zeros(label.max() + 1, dtype=values.dtype)
    np.maximum.at(top, label, values)
    return top[label]


def _visits(moves: Matrix, to_pins: Floats, from_pins: Floats) -> Floats:
    """Return the expected visits to the other states between two visits to a pin."""
    others = Transient(moves, to_pins)
    visits = others.visits(from_pins)
    if visits.min(initial=1) * _WIDE_RANGE < visits.max(initial=1):
        # A flow lost to underflow matters only if it leads where the chain stays for 1e308 steps,
        # and then this raises.
        others.solve(np.full(len(visits), 1e10))
    return visits


def _by_pinning(moves: Sparse, label: Ints) -> Floats:
    """Return stationary weights, pinning a likely state of each class so that they fit a float."""
    size = len(label)
    outflow = moves.sum(axis=1)
    outflow[outflow == 0] = 1
    # Without its waits, the chain shows sooner where it gathers.
    jumps = moves.copy()
    jumps.data /= outflow[sources(moves)]

    def pinned(guess: Floats) -> Floats:
        pins = heaviest(guess, label)
        others = np.delete(np.arange(size), pins)
        leaving = jumps[others]
        weights = np.ones(size)
        weights[others] = _visits(
            leaving[:, others], leaving[:, pins].sum(axis=1), jumps[pins].sum(axis=0)[others]
        )
        return np.asarray(weights / _greatest(weights, label) / outflow)

    guess = np.ones(size)
    for _ in range(_SCOUTING_STEPS):
        guess += jumps.T @ guess
    try:
        return pinned(guess)
    except OutOfRangeError:
        return pinned(Transient(jumps, np.full(size, _SCOUTING_LEAK)).visits(np.ones(size)))


def _by_detailed_balance(moves: Sparse, label: Ints) -> Floats | None:
    """Return stationary weights if each move's flow equals that of its reverse, or else None."""
    back = moves.T.tocsr()
    if not (np.array_equal(moves.indptr, back.indptr) and (moves.indices == back.indices).all()):
        return None
    # Exponents are kept apart, so that a valley deeper than the smallest float can be crossed.
    digits, powers = np.zeros(len(label)), np.zeros(len(label), dtype=np.int64)
    starts, ends = moves.indptr.astype(np.int64), moves.indices.astype(np.int64)
    if not balance(work=5 * moves.nnz)(starts, ends, moves.data, back.data, digits, powers):
        return None
    below = np.maximum(powers - _greatest(powers, label), -2000)
    return np.asarray(np.ldexp(digits, below.astype(np.int32)))
