"""The equations (I - Q) x = b, where Q moves among states that the chain leaves in the end.

Hitting times, absorption, stationary distributions and the values of a policy all come to this.
"""

from collections.abc import Callable

import numpy as np

from pgm.arrays import Floats, Ints, Sparse, is_sparse
from pgm.errors import ConvergenceError
from pgm.kernels.chains import tuning
from pgm.kernels.chains.sparse_lu import SPARSE_ELIMINATION, factorize
from pgm.memory import memory_limit, require
from pgm.solvers.chains.censoring import Censored, Solver, Unlinked, cheap_states, unlinked_states
from pgm.solvers.chains.classes import Classes, Matrix, distances, only, sources, without_loops
from pgm.solvers.chains.dense_lu import DenseFactors
from pgm.solvers.chains.iteration import Iteration

_DENSE_BYTES = 24


class OutOfRangeError(ConvergenceError):
    """An answer, or a number on the way to it, does not fit a float."""


class Transient:
    """I - Q, prepared once for any number of right-hand sides.

    Where `b` has one sign, each entry of an answer is accurate in relative terms. Elimination
    is exact to rounding. A sparse system that it would fill in is iterated to a proved bound.

    Parameters
    ----------
    moves
        Q, dense or sparse. Its diagonal is implied by the rest, and is not read.
    leak
        What each row of Q lacks of summing to 1. It is given, since subtraction would lose it
        when it is small. Every state must have a path to one whose leak is positive.

    Examples
    --------
    >>> moves = np.array([[0.5, 0.5], [0.0, 0.75]])
    >>> Transient(moves, leak=np.array([0, 0.25])).solve(np.ones(2))
    array([6., 4.])
    """

    def __init__(self, moves: Matrix, leak: Floats) -> None:
        method = _sparse if is_sparse(moves) else _dense
        with np.errstate(all="ignore"):
            self._solver = method(moves, np.asarray(leak, dtype=np.float64))

    def solve(self, b: Floats) -> Floats:
        """Return x = b + Q x: from each state, the expected total of `b` along the way."""
        return _in_range(self._solver.solve, b)

    def visits(self, start: Floats) -> Floats:
        """Return x = start + x Q: the expected number of steps spent in each state."""
        return _in_range(self._solver.solve_left, start)


def _in_range(solve: Callable[[Floats], Floats], b: Floats) -> Floats:
    with np.errstate(all="ignore"):
        x = solve(np.asarray(b, dtype=np.float64))
    if not np.isfinite(x).all():
        raise OutOfRangeError(
            "The chain stays among some of its states for more than 1e308 steps on average, "
            "which is beyond the range of a float. Merge or leave out the least likely states."
        )
    return x


def _dense(moves: Matrix, leak: Floats) -> Solver:
    what = f"Solving a dense chain of {len(leak):,} states"
    require(_DENSE_BYTES * len(leak) ** 2, what, "Give a sparse matrix if most moves are 0.")
    return DenseFactors(moves, leak)


def _fits_dense(size: int) -> bool:
    return size <= tuning.MOST_DENSE and _DENSE_BYTES * size**2 <= memory_limit()


def _sparse(moves: Sparse, leak: Floats) -> Solver:
    """Return the solver that suits the pattern of `moves`."""
    size = len(leak)
    if size <= tuning.ALWAYS_DENSE or (moves.nnz > size**2 / 8 and _fits_dense(size)):
        return DenseFactors(moves, leak)
    moves = without_loops(moves)
    cheap = cheap_states(moves)
    # Even a few corridors are worth removing, since iteration crosses them only by diffusion.
    corridors = (
        cheap & (np.diff(moves.indptr) == 2) & (np.bincount(moves.indices, minlength=size) == 2)
    )
    if cheap.mean() > 0.1 or corridors.sum() > 30 + size / 20_000:
        return Censored(moves, leak, cheap, (Unlinked, _sparse))
    seconds = tuning.CENSORING_SECONDS * moves.nnz**2
    return SPARSE_ELIMINATION.choose(_by_censoring, _by_factors, seconds)(moves, leak)


def _by_factors(moves: Sparse, leak: Floats) -> Solver:
    return factorize(moves, leak, tuning.WORK_PER_MOVE * moves.nnz) or _Interlinked(moves, leak)


def _by_censoring(moves: Sparse, leak: Floats) -> Solver:
    """Eliminate on SciPy, unless a breadth-first search finds no small separator."""
    links = moves + moves.T
    depths = distances(links, Classes(links).first).astype(np.int64)
    separator = float(np.bincount(depths).max())
    if separator**3 / 3 > tuning.WORK_PER_MOVE * moves.nnz:
        return _Interlinked(moves, leak)
    return _least_linked_first(moves, leak)


def _least_linked_first(moves: Sparse, leak: Floats) -> Solver:
    """Remove the states with the fewest links, round by round, until a dense chain is left."""
    size = len(leak)
    moves = without_loops(moves)
    removed = unlinked_states(moves, np.ones(size, np.bool_))
    saved = 3 * removed.sum() * size**2
    if size > tuning.ALWAYS_DENSE and saved > tuning.ROUND_WORK * moves.nnz:
        return Censored(moves, leak, removed, (Unlinked, _least_linked_first))
    return DenseFactors(moves, leak) if _fits_dense(size) else _by_factors(moves, leak)


class _Interlinked:
    """A solver that iterates, and turns to a costly elimination only if that fails."""

    def __init__(self, moves: Sparse, leak: Floats) -> None:
        self._moves = moves
        self._leak = leak
        self._solver: Solver | None = None

    def solve(self, b: Floats) -> Floats:
        return self._attempt(lambda solver: solver.solve(b))

    def solve_left(self, b: Floats) -> Floats:
        return self._attempt(lambda solver: solver.solve_left(b))

    def _attempt(self, use: Callable[[Solver], Floats]) -> Floats:
        moves, leak = self._moves, self._leak
        try:
            self._solver = self._solver or _iterative(moves, leak)
            return use(self._solver)
        except ConvergenceError:
            dense = _fits_dense(len(leak))
            exact = (
                DenseFactors(moves, leak)
                if dense
                else factorize(moves, leak, tuning.LAST_RESORT_WORK)
            )
            if exact is None:
                raise
            self._solver = exact
            return use(exact)


def _iterative(moves: Sparse, leak: Floats) -> Solver:
    """Return an iteration that ends at the hubs, whose own small chain is solved exactly."""
    hubs = _hubs(moves, leak)
    if not len(hubs):
        return Iteration(moves, leak)
    others = np.bincount(hubs, minlength=len(leak)) == 0
    return Censored(moves, leak, others, (Iteration, DenseFactors))


def _hubs(moves: Sparse, leak: Floats) -> Ints:
    """Return a busy state from each group that only rare moves leave, if there are few groups."""
    outflow = moves.sum(axis=1) + leak
    shares = moves.data / outflow[sources(moves)]
    inflow = np.bincount(moves.indices, shares, minlength=len(leak))
    for rare in (1e-4, 1e-7, 1e-10):
        groups = Classes(only(moves, shares > rare))
        sticky = groups.closed.copy()
        sticky[groups.label[leak > rare * outflow]] = False
        if sticky.sum() <= tuning.MOST_HUBS:
            members = map(groups.members, np.flatnonzero(sticky).tolist())
            return np.array([group[inflow[group].argmax()] for group in members], dtype=np.int64)
    return np.empty(0, dtype=np.int64)
