"""The lower bound: conditional plans, and their alpha vectors (Smallwood and Sondik, 1973).

A plan takes an action, and then goes on with a plan for each observation. Its value in each state
is its alpha vector,

    alpha(s) = R(s, a) + discount × Σ P(s' | s, a) × Σ P(o | a, s') × alpha[next plan for o](s')

and its value at a belief is the dot product. No plan can beat the optimum, so the best of any set
of them is a lower bound. Plans that go on with one another are a finite-state controller.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pgm.arrays import Floats, Ints, Sparse
from pgm.errors import TooLargeError
from pgm.kernels.pomdp import tuning
from pgm.kernels.threads import spans
from pgm.memory import require
from pgm.solvers.bellman.process import compressed
from pgm.solvers.chains.classes import as_sparse, sources
from pgm.solvers.pomdp.problem import Problem


@dataclass(frozen=True, eq=False)
class Plans:
    """Plans, each with a row in every array."""

    actions: Ints
    following: Ints
    """The plan to go on with, after each observation."""
    vectors: Floats

    def __len__(self) -> int:
        return len(self.actions)

    def joined(self, other: "Plans") -> "Plans":
        """Return these plans, and then the `other` ones."""
        return Plans(
            np.concatenate([self.actions, other.actions]),
            np.concatenate([self.following, other.following]),
            np.concatenate([self.vectors, other.vectors]),
        )

    def reached_from(self, firsts: Ints) -> tuple["Plans", Ints]:
        """Return the part of a controller that some plans lead to, and their numbers in it."""
        reached = np.zeros(len(self), np.bool_)
        latest = firsts
        while len(latest):
            reached[latest] = True
            following = self.following[latest]
            latest = np.unique(following[~reached[following]])
        numbers = np.cumsum(reached) - 1
        kept = Plans(self.actions[reached], numbers[self.following[reached]], self.vectors[reached])
        return kept, numbers[firsts]


def best_vectors(beliefs: Sparse, vectors: Floats, tick: Callable[[], None]) -> tuple[Ints, Floats]:
    """Return the best of `vectors` at each row of `beliefs`, and its value there."""
    count = beliefs.shape[0]
    columns = np.ascontiguousarray(vectors.T)
    best = np.empty(count, np.int64)
    values = np.empty(count)
    for rows in spans(count, tuning.BLOCK_CELLS // len(vectors) + 1):
        tick()
        block = beliefs if rows.stop - rows.start == count else beliefs[rows]
        scores = block @ columns
        best[rows] = scores.argmax(axis=1)
        values[rows] = scores[np.arange(len(scores)), best[rows]]
    return best, values


def look_ahead(problem: Problem, beliefs: Floats, vectors: Floats) -> Floats:
    """Return the value of each action at each row of `beliefs`, if the best of `vectors` follow."""
    joints, pairs, _ = problem.successors(as_sparse(beliefs))
    _, values = best_vectors(joints, vectors, lambda: None)
    rewards = beliefs @ problem.rewards.T
    return rewards + problem.discount * np.bincount(pairs, values).reshape(rewards.shape)


def require_plans(problem: Problem, count: int) -> None:
    """Raise `TooLargeError` unless there is room to back up so many plans."""
    entries = count * int(np.diff(problem.sensor.indptr[:: problem.size]).max())
    if entries >= 2**31:
        raise TooLargeError("The plans have more entries than a sparse matrix can number.")
    require(64 * entries, "Backing up the plans", "")


class Backup:
    """The equation above for some plans, as a function of the `count` vectors that may follow."""

    def __init__(self, problem: Problem, actions: Ints, following: Ints, count: int) -> None:
        require_plans(problem, max(len(actions), count))
        self._problem = problem
        self._actions = actions
        self._groups = [np.flatnonzero(actions == action) for action in range(problem.actions)]
        self._rewards = problem.rewards[actions]
        seen = problem.sensor[problem.rows(actions).ravel()]
        plans, states = np.divmod(sources(seen), problem.size)
        cells = following[plans, seen.indices] * problem.size + states
        self._observing = compressed(seen.data, cells, seen.indptr, count * problem.size)

    def __call__(self, vectors: Floats) -> Floats:
        later = (self._observing @ vectors.ravel()).reshape(self._rewards.shape)
        for plans, moves in zip(self._groups, self._problem.by_action, strict=True):
            later[plans] = (moves @ later[plans].T).T
        return np.asarray(self._rewards + self._problem.discount * later)

    def fixed_point(self) -> Floats:
        """Return the vectors of a controller, by solving its linear equations."""
        problem = self._problem
        unknowns = self._rewards.size
        moves = problem.transitions[problem.rows(self._actions).ravel()]
        cells = sources(moves) // problem.size * problem.size + moves.indices
        step = compressed(moves.data, cells, moves.indptr, unknowns) @ self._observing
        return solve(problem.discount * step, self._rewards)


def solve(moves: Sparse, rewards: Floats) -> Floats:
    """Return x = rewards + moves × x, in the shape of the `rewards`."""
    from scipy.sparse import identity
    from scipy.sparse.linalg import spsolve

    equations = (identity(rewards.size, format="csc") - moves).tocsc()
    return np.reshape(spsolve(equations, rewards.ravel()), rewards.shape)


def evaluate(problem: Problem, guess: Plans, tol: float, tick: Callable[[], None]) -> Plans:
    """Return a controller with vectors that are at most its true ones, and within `tol` of them."""
    backup = Backup(problem, guess.actions, guess.following, len(guess))
    vectors = guess.vectors
    if vectors.size <= tuning.DIRECT_UNKNOWNS:
        vectors = backup.fixed_point()
    future = problem.discount / (1 - problem.discount)
    while True:
        tick()
        change = backup(vectors) - vectors
        vectors = vectors + change
        # By MacQueen's bounds, the changes still to come are between the least and the greatest.
        if future * np.ptp(change) <= tol:
            return Plans(guess.actions, guess.following, vectors + future * change.min())


def blind(problem: Problem, steps: float) -> Plans:
    """Return the plans that repeat one action, each valued by `steps` of its worst reward."""
    actions = np.arange(problem.actions)
    worst = problem.rewards.min(axis=1, keepdims=True) * steps
    following = np.repeat(actions[:, None], problem.sensor.shape[1], axis=1)
    return Plans(actions, following, np.repeat(worst, problem.size, axis=1))
