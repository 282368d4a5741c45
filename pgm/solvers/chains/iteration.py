"""An iterative solver of (I - Q) x = b, for sparse chains that elimination would fill in.

The iteration only proposes. The inverse of I - Q has no negative entry, so any y with
(I - Q) y ≥ |b - (I - Q) x| bounds the error of x entry by entry, and such a y is found and
checked, rounding included, before x is returned.
"""

from functools import cached_property

import numpy as np

from pgm.arrays import Array, Floats, Ints, Sparse, dense
from pgm.errors import ConvergenceError
from pgm.kernels.chains.rows import rows_of, sweep
from pgm.solvers.chains.classes import Matrix, block, components, distances, sources
from pgm.solvers.chains.krylov import bicgstab

TOLERANCE = 1e-9 if np.finfo(np.longdouble).eps < 1e-18 else 1e-7
"""The relative error that must be proved. The proof is tighter where long doubles are wider."""

_NEGLIGIBLE = 1e-300
_MOST_ROUNDS = 60
_MOST_SWEEPS = 10_000
_MOST_WORK = 2e10


class Iteration:
    """A solver for `moves` that have no diagonal."""

    def __init__(self, moves: Sparse, leak: Floats) -> None:
        # A sweep that takes each state after those it leads to solves a chain with no cycle.
        self._order = np.lexsort((distances(moves.T, leak > 0), components(moves)))
        self._moves = moves
        self._outflow = moves.astype(np.longdouble).sum(axis=1) + leak

    @cached_property
    def _right(self) -> "_System":
        return _System(self._moves, self._outflow, self._order)

    @cached_property
    def _left(self) -> "_System":
        return _System(self._moves.T.tocsr(), self._outflow, self._order[::-1])

    def solve(self, b: Matrix) -> Floats:
        return np.apply_along_axis(self._right.solve, 0, dense(b))

    def solve_left(self, b: Floats) -> Floats:
        return np.apply_along_axis(self._left.solve, 0, b)


class _System:
    """The equations outflow * x - moves @ x = b, which sweeps take in this `order`."""

    def __init__(self, moves: Sparse, outflow: Array, order: Ints) -> None:
        self._order = order
        self._moves = moves = block(moves, order, order)
        self._wide_moves = moves.astype(np.longdouble)
        self._outflow = outflow[order]
        terms = np.diff(moves.indptr) + np.bincount(moves.indices, minlength=len(order)) + 4
        self._rounding = terms * float(np.finfo(np.longdouble).eps)
        self._stays = 1 / self._outflow.astype(np.float64)
        self._rows = rows_of(moves)._replace(weights=moves.data * self._stays[sources(moves)])
        self._sweeps_left = 0.0

    def solve(self, b: Floats) -> Floats:
        """Return x, within `TOLERANCE` of each entry; of the largest, if `b` has both signs."""
        if not b.any():
            return b
        self._sweeps_left = min(_MOST_SWEEPS, 500 + _MOST_WORK / (self._moves.nnz + 8 * len(b)))
        x, doubt = self._refine(b[self._order], np.zeros(len(b)), gain=1e-11)
        doubt += 1e10 * _NEGLIGIBLE
        half_bound, missed = self._refine(doubt, doubt / 4, gain=0.01 / np.sqrt(len(b)))
        scale = np.abs(x).max() if b.min() < 0 < b.max() else np.abs(x)
        proved = (missed <= doubt / 2) & (2 * half_bound <= TOLERANCE * scale + 1e30 * _NEGLIGIBLE)
        if not proved.all():
            raise self._failure()
        x[self._order] = x.copy()
        return x

    def _failure(self) -> ConvergenceError:
        return ConvergenceError(
            f"The equations for {len(self._outflow):,} states are too interlinked to eliminate, "
            f"and mix too slowly for iteration to prove a relative error under {TOLERANCE:g}. "
            "Merge states, or study the weakly joined parts of the chain one at a time."
        )

    def _refine(self, b: Floats, allowed: Floats, gain: float) -> tuple[Floats, Floats]:
        """Return x and a bound on its residual, once that is `allowed` or lost in rounding."""
        x = np.zeros(len(b), dtype=np.longdouble)
        for _ in range(_MOST_ROUNDS):
            kept = self._outflow * x
            residual = (b + self._wide_moves @ x - kept).astype(np.float64)
            size = np.abs(b) + self._moves @ np.abs(x).astype(np.float64) + np.abs(kept)
            noise = self._rounding * size.astype(np.float64) + _NEGLIGIBLE
            unsettled = ~(np.abs(residual) <= np.maximum(allowed, 2 * noise))
            if not unsettled.any():
                return x.astype(np.float64), np.abs(residual) + noise
            if self._sweeps_left <= 0 or not np.isfinite(residual).all():
                break
            # Leaving out what is mere noise in the large entries lets the small ones be heard.
            residual[np.abs(residual) <= np.maximum(allowed / 100, noise / 4)] = 0
            largest = np.abs(residual).max()
            x += largest * self._correction(residual / largest, gain)
        raise self._failure()

    def _sweep(self, b: Floats, x: Floats) -> Floats:
        self._sweeps_left -= 1
        x = x.copy()
        sweep(work=50 * self._moves.nnz)(0, len(x), self._rows, b, 1.0, x, x)
        return x

    def _correction(self, b: Floats, gain: float) -> Floats:
        """Return an approximate solution, as the fixed point of a Gauss-Seidel sweep."""
        zero = np.zeros(len(b))
        steps = int(self._sweeps_left) // 2 + 1
        first = self._sweep(b * self._stays, zero)
        return bicgstab(lambda x: x - self._sweep(zero, x), first, gain, steps)
