"""The best states of all the variables, where one elimination would form tables too large.

MPLP bounds the best assignment that has each state, and a state whose bound is below a known
assignment is dropped. If what is left is narrow, elimination solves it. If not, a variable of its
largest table is split into its most promising state and the rest, and each part is searched.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from pgm.arrays import Codes, Flags, Floats
from pgm.inference.ordering import greedy
from pgm.inference.plan import Plan
from pgm.kernels.elimination.flat_graph import restrict
from pgm.kernels.elimination.mplp import Dual, positive_entries, tighten
from pgm.kernels.elimination.tuning import (
    BRANCHING_CELLS,
    MOST_BRANCHES,
    MPLP_CELLS_PER_ENTRY,
    MPLP_MOST_CELLS,
    MPLP_SLACKS,
    MPLP_SWEEPS,
)
from pgm.kernels.semiring import TIE

Solution: TypeAlias = tuple[float, Codes]
"""The logarithm of the product at some states, and those states."""

_ROUNDING = 1e-7
"""More than rounding can add to a bound. It keeps states in, and never puts one out."""


def branch_and_bound(whole: Plan, solve: Callable[[Plan], Solution]) -> Solution | None:
    """Return what `solve(whole)` finds, or None if that is about as quick as searching on.

    The fed factors of the plan must be 1 for every live state.
    """
    affordable = min(whole.cost, MPLP_MOST_CELLS)
    search = None
    for sweeps in MPLP_SWEEPS:
        if MPLP_CELLS_PER_ENTRY * (sweeps + 30) * whole.scopes.cells > affordable:
            break
        search = search or Search(whole, solve)
        if search.settles(sweeps, affordable):
            return search.best
    return None


class Search:
    """The best assignment so far, and the bounds for the whole problem, which rounds improve."""

    def __init__(self, whole: Plan, solve: Callable[[Plan], Solution]) -> None:
        graph, scopes = whole.graph, whole.scopes
        self.best: Solution = -math.inf, np.zeros(0, np.int32)
        self._whole = whole
        self._solve = solve
        self._factors = scopes.factors[scopes.factors >= graph.fed]
        self._entries = positive_entries(4 * scopes.cells)(graph, self._factors, scopes.live)
        self._sweep_cells = MPLP_CELLS_PER_ENTRY * len(self._entries[2])
        self._root = Dual(
            bounds=np.where(scopes.live, math.inf, -math.inf),
            beliefs=np.zeros(len(scopes.live)),
            sent=np.zeros(graph.sizes[graph.members].sum()),
        )

    def settles(self, sweeps: int, affordable: float) -> bool:
        """Search with so many `sweeps` for each part, and return whether `best` is now proved."""
        # A part is solved outright if that takes no longer than bounding it.
        effort = sweeps * self._sweep_cells + self._whole.planning_cost
        top = self._tighten(self._root, sweeps)
        if top == -math.inf:
            return True
        for slack in MPLP_SLACKS:
            bar = float(top) - slack - _ROUNDING
            if self.best[0] >= bar:
                break
            if self._try(self._root.bounds >= bar - _ROUNDING, effort) is not None:
                break
            if self.best[0] >= bar:
                return True

        waiting = [Dual(*map(np.copy, self._root))]
        allowance = min(affordable / 2, BRANCHING_CELLS)
        for _ in range(min(int(allowance / effort), MOST_BRANCHES)):
            dual = waiting.pop()
            if self._may_win(self._tighten(dual, sweeps)):
                wide = self._try(self._may_win(dual.bounds), effort)
                waiting += [] if wide is None else _split(dual, wide)
            if not waiting:
                return True
        return False

    def _may_win(self, bounds: Floats) -> Flags:
        return (bounds > -math.inf) & (bounds >= self.best[0] - _ROUNDING)

    def _tighten(self, dual: Dual, sweeps: int) -> Floats:
        """Drop the states that cannot win, lower the others' bounds, and return one for all."""
        graph = self._whole.graph
        dual.beliefs[~self._may_win(dual.bounds)] = -math.inf
        run = tighten(sweeps * self._sweep_cells)
        total = run(graph, self._factors, self._entries, sweeps, dual)
        dual.bounds[:] = np.where(dual.beliefs > -math.inf, dual.bounds.clip(max=total), -math.inf)
        return np.asarray(np.maximum.reduceat(dual.bounds, graph.first[:-1]).min())

    def _try(self, live: Flags, effort: float) -> Plan | None:
        """Solve the part with these states, or return its unfinished plan if that costs more."""
        whole = self._whole
        scopes = restrict(whole.graph, whole.scopes.factors, live)
        part = whole._replace(scopes=scopes, ordering=greedy(scopes, whole.stages, ceiling=effort))
        if part.cost >= effort:
            return part
        found = self._solve(part)
        # Rounding must not decide between assignments that are equal on paper.
        if found[0] - TIE * max(abs(found[0]), 1) > self.best[0]:
            self.best = found
        return None


def _split(dual: Dual, wide: Plan) -> list[Dual]:
    """Return two parts: without a much linked variable's most promising state, and with it."""
    scopes, first = wide.scopes, wide.graph.first
    widths = np.diff(scopes.starts)
    links = np.bincount(scopes.members, (widths - 1).repeat(widths))
    candidates = np.sort(wide.ordering.widest)
    variable = candidates[links[candidates].argmax()]
    own = slice(first[variable], first[variable + 1])
    bounds = dual.bounds[own]
    is_best = np.arange(len(bounds)) == np.argmax(bounds >= bounds.max() - _ROUNDING)
    other = Dual(*map(np.copy, dual))
    other.bounds[own][is_best] = -math.inf
    bounds[~is_best] = -math.inf
    return [other, dual]
