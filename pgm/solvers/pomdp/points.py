"""A growing set of beliefs, and both bounds on the value of each action at each of them.

The upper bound is the fast informed bound (Hauskrecht, 2000), taken over the points in place of the
states (Poupart, Kim and Kim, 2011). The value of an action is convex in the belief. So if each
successor of a point is written as a mixture of points, with weights w,

    Q(b, a) ≤ R(b, a) + discount × Σ over o of max over a' of Σ over points p of w(p) × Q(p, a')

The lower bound is the point-based backup (Pineau, Gordon and Thrun, 2003): the best plan at a point
goes on, after each observation, with the plan that is best at that successor.
"""

from collections.abc import Callable

import numpy as np

from pgm.arrays import Floats, Ints, Sparse
from pgm.kernels.pomdp import tuning
from pgm.memory import require
from pgm.solvers.bellman.process import compressed
from pgm.solvers.chains.classes import as_sparse, sources
from pgm.solvers.pomdp.plans import Backup, Plans, best_vectors
from pgm.solvers.pomdp.problem import Problem, Successors
from pgm.solvers.pomdp.sawtooth import interpolate


class Points:
    """The beliefs of one step, which start as the corners, with the `upper` bound for all.

    Successors are mixtures of the `later` step's points. With no horizon, that is this step again.
    """

    def __init__(
        self, problem: Problem, upper: float, later: "Points | None", tick: Callable[[], None]
    ) -> None:
        self.problem = problem
        self.later = self if later is None else later
        self.tick = tick
        size = problem.size
        self.beliefs = compressed(np.ones(size), np.arange(size), np.arange(size + 1), size)
        self._numbers = {key: number for number, key in enumerate(_keys(self.beliefs))}
        self.rewards = problem.rewards.T
        self.upper = np.full(self.rewards.shape, upper)
        self.lower = self.upper.copy()
        """`rewards` and both bounds have shape (points, actions)."""
        self.successors = problem.successors(self.beliefs)
        self._weights = self.successors.joints.copy()
        self._lower_after = np.zeros(0)
        """The lower bound at each successor, as of the last backup."""

    def __len__(self) -> int:
        return len(self.upper)

    @property
    def entries(self) -> int:
        """The number of probabilities held."""
        return int(self.successors.joints.nnz + self._weights.nnz)

    @property
    def weights(self) -> Sparse:
        """Each successor as a mixture of the later points."""
        self._weights.resize(self._weights.shape[0], len(self.later))
        return self._weights

    def _look_ahead(self, values: Floats) -> Floats:
        """Return the value of each action at each point, from the `values` of the successors."""
        later = np.bincount(self.successors.pairs, values, self.rewards.size)
        return np.asarray(self.rewards + self.problem.discount * later.reshape(self.rewards.shape))

    def backed_up(self, upper: Floats) -> Floats:
        """Return the upper bound here that follows from an `upper` bound at the later points."""
        self.tick()
        return self._look_ahead(_greatest(self.weights @ upper))

    def back_up_lower(self, vectors: Floats) -> tuple[Plans, Ints]:
        """Return the best plans that go on with `vectors`, and which is that of each point."""
        best, self._lower_after = best_vectors(self.successors.joints, vectors, self.tick)
        self.lower = self._look_ahead(self._lower_after)
        actions = self.lower.argmax(axis=1)
        following = self.best_following(np.arange(len(self)), actions, vectors, best)
        rows = np.column_stack([actions, following])
        keys = rows.view(f"V{rows.strides[0]}").ravel()
        _, firsts, own = np.unique(keys, return_index=True, return_inverse=True)
        backup = Backup(self.problem, actions[firsts], following[firsts], len(vectors))
        return Plans(actions[firsts], following[firsts], backup(vectors)), own

    def best_following(
        self, points: Ints, actions: Ints, vectors: Floats, best: Ints | None = None
    ) -> Ints:
        """Return the best of `vectors` after each observation, for some points and their actions.

        `best` is that of every successor, if it is known.
        """
        require(32 * len(points) * self.problem.sensor.shape[1], "Choosing the plans", "")
        joints, pairs, observations = self.successors
        places = np.full(self.upper.size, -1)
        places[points * self.problem.actions + actions] = np.arange(len(points))
        rows = np.flatnonzero(places[pairs] >= 0)
        best = best_vectors(joints[rows], vectors, self.tick)[0] if best is None else best[rows]
        # An observation that a point rules out is planned for as if nothing else were known.
        usual, _ = best_vectors(self.problem.signs, vectors, self.tick)
        following = usual.reshape(self.problem.actions, -1)[actions]
        following[places[pairs[rows]], observations[rows]] = best
        return following

    def optimistic_moves(self, upper: Floats) -> Sparse:
        """Return the discounted chances with which the later `upper` bound moves between pairs.

        A pair is a point and an action. The rows are these pairs, and the columns the later ones.
        """
        weights = self.weights
        actions = (weights @ upper).argmax(axis=1)
        columns = weights.indices * self.problem.actions + actions[sources(weights)]
        starts = weights.indptr[self.successors.pairs.searchsorted(np.arange(self.upper.size + 1))]
        chances = self.problem.discount * weights.data
        return compressed(chances, columns, starts, self.later.upper.size)

    def _losses(self, rows: Ints, weights: Sparse) -> Floats:
        """Return what the interpolation of some successors overrates, by the lower bound."""
        actions = (weights @ self.later.upper).argmax(axis=1)
        mixed = (weights @ self.later.lower)[np.arange(len(rows)), actions]
        return np.asarray(mixed - self._lower_after[rows])

    def refine(self, visits: Floats, negligible: float) -> bool:
        """Improve the interpolation where it adds most to the gap, and return whether any does.

        The gap at the start is at most the sum of the successors' losses, each times the `visits`
        to its pair. The worst are interpolated anew, and those that stay so become later points.
        """
        later = self.later
        count = max(tuning.FEWEST_ADDED, int(tuning.GROWTH * (len(later) - self.problem.size)))
        rows = np.flatnonzero(visits[self.successors.pairs[: len(self._lower_after)]])
        shares = visits[self.successors.pairs[rows]]
        old = self.weights[rows]
        worst = _worst(shares * self._losses(rows, old), tuning.REFRESHED * count, negligible)
        if not len(worst):
            return False
        rows = rows[worst]
        new = later.interpolate(self.successors.joints[rows])
        new = _lesser(old[worst], new, later.upper)
        added = _worst(shares[worst] * self._losses(rows, new), count, negligible)
        exact = later.add(self.successors.joints[rows[added]], new[added] @ later.upper)
        new.resize(len(rows), len(later))
        self._weights = _replaced(self.weights, rows, _replaced(new, added, exact))
        return True

    def interpolate(self, beliefs: Sparse) -> Sparse:
        """Return each row of `beliefs` as a mixture of these points."""
        return interpolate(beliefs, self.beliefs, _greatest(self.upper), self.tick)

    def first_visit(self, point: int) -> Floats:
        """Return 1 for the pair of a point and its most promising action, and 0 for the others."""
        visits = np.zeros(self.upper.shape)
        visits[point, self.upper[point].argmax()] = 1
        return visits.ravel()

    def add_start(self, belief: Floats) -> int:
        """Make a point of a belief, before any backup, and return its number."""
        return int(self.add(as_sparse(belief[None]), self.upper[:1]).indices[0])

    def add(self, joints: Sparse, upper: Floats) -> Sparse:
        """Make points of some multiples of beliefs, and return those as multiples of the points."""
        from scipy.sparse import vstack

        totals = joints.sum(axis=1)
        beliefs = joints.copy()
        beliefs.data /= totals[sources(beliefs)]
        before = len(self)
        known = self._numbers
        numbers = np.array([known.setdefault(key, len(known)) for key in _keys(beliefs)], np.int64)
        distinct, firsts = np.unique(numbers, return_index=True)
        if len(fresh := firsts[distinct >= before]):
            beliefs = beliefs[fresh]
            self.beliefs = vstack([self.beliefs, beliefs], format="csr")
            self.rewards = np.vstack([self.rewards, beliefs @ self.problem.rewards.T])
            self.upper = np.vstack([self.upper, upper[fresh] / totals[fresh, None]])
            self.lower = np.vstack([self.lower, self.upper[before:]])
            old = self.successors
            new = self.problem.successors(beliefs)
            self.successors = Successors(
                vstack([old.joints, new.joints], format="csr"),
                np.append(old.pairs, new.pairs + before * self.problem.actions),
                np.append(old.observations, new.observations),
            )
            self._weights = vstack([self.weights, self.later.interpolate(new.joints)], format="csr")
        return compressed(totals, numbers, np.arange(len(totals) + 1), len(self))


KEY_BITS = 48
"""Beliefs that agree in so many leading bits of every probability are one point."""


def _keys(beliefs: Sparse) -> list[bytes]:
    fractions, exponents = np.frexp(beliefs.data)
    rounded = np.ldexp(np.round(fractions * 2**KEY_BITS), exponents)
    cells = np.column_stack([beliefs.indices, rounded])
    return [row.tobytes() for row in np.split(cells, beliefs.indptr[1:])[:-1]]


def _greatest(values: Floats) -> Floats:
    # NumPy is slow to reduce along a short last axis.
    return np.asarray(np.asfortranarray(values).max(axis=1))


def _worst(losses: Floats, count: int, negligible: float) -> Ints:
    """Return the places of the `count` greatest losses, but for any that are `negligible`."""
    places = np.flatnonzero(losses > negligible)
    return places[np.argsort(-losses[places], kind="stable")[:count]]


def _lesser(old: Sparse, new: Sparse, upper: Floats) -> Sparse:
    """Return, row by row, the mixture that gives the lesser bound."""
    better = np.flatnonzero(_greatest(new @ upper) < _greatest(old @ upper))
    return _replaced(old, better, new[better])


def _replaced(matrix: Sparse, rows: Ints, new: Sparse) -> Sparse:
    """Return `matrix` with `new` in place of some of its `rows`."""
    from scipy.sparse import vstack

    order = np.arange(matrix.shape[0])
    order[rows] = len(order) + np.arange(len(rows))
    return vstack([matrix, new], format="csr")[order]
