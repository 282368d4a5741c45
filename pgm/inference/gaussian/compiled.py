"""A piece as one sparse system of equations, which a kernel solves for each row and part."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints, bounds_of
from pgm.factors.protocol import Scope
from pgm.inference.gaussian.pieces import Piece, elimination_order
from pgm.kernels.gaussian.givens import GAUSSIAN_MARGINALS, System, solve_parts
from pgm.kernels.gaussian.tuning import CELL_SECONDS, ENTRY_SECONDS

_LEAST_SHARE = 1e-2
"""A root taken of covariances has lost digits, if the others leave an entry less of its std."""


class Solution(NamedTuple):
    """What the kernel found. The first two axes are the rows and the parts."""

    log_densities: Floats
    masses: Floats
    moments: Floats
    """For each unknown its mean, and then for each its variance."""
    covs: Floats
    """The covariances on the pattern of the triangular matrix."""


class SparseSystem:
    """The equations of a `piece`, in an order that also gives the covariances of those `joined`."""

    def __init__(self, piece: Piece, joined: Sequence[int] = ()) -> None:
        self.piece = piece
        scopes = [*piece.scopes, joined] if len(joined) > 1 else piece.scopes
        order, width = piece.plan if scopes is piece.scopes else elimination_order(scopes)
        piece.require_memory(width)
        self.places = {entry: at for at, entry in enumerate(order)}
        """The number that the kernel has for each entry. Those that are fixed come last."""
        self._later = _triangular_pattern([[self.places[e] for e in s] for s in scopes], len(order))
        self.cells = sum((len(row) + 3) ** 2 for row in self._later)
        """About the loop steps of one solution."""
        for member in piece.members:
            for entry in piece.numbers.graph.equations(member).scope:
                self.places.setdefault(entry, len(self.places))
        self._later += [[]] * (len(self.places) - len(order))

    @cached_property
    def _system(self) -> System:
        piece = self.piece
        graph = piece.numbers.graph
        rows = piece.numbers.count if any(np.size(s) > 1 for s in piece.given.values()) else 1
        count = rows * piece.parts
        columns: list[list[int]] = [[]] * len(self.places)
        coefficients = [np.empty((count, 0))] * len(self.places)
        targets = np.zeros((count, len(self.places)))
        stds = np.full(targets.shape, np.inf)
        zeros = np.zeros((rows, *piece.shape), np.int64)
        for member in piece.members:
            factor = graph.equations(member)
            picks = (zeros + graph.row(graph.model.scopes[member], piece.states)).ravel()
            matrix, own_targets, own_stds = (part.take(picks, 0) for part in factor.equations[:3])
            scope = [self.places[entry] for entry in factor.scope]
            for row, at in enumerate(scope[-matrix.shape[1] :]):
                columns[at] = scope
                coefficients[at] = matrix[:, row]
                targets[:, at] = own_targets[:, row]
                stds[:, at] = own_stds[:, row]
        return System(
            *_flattened(columns),
            np.ascontiguousarray(np.concatenate(coefficients, axis=1)),
            targets,
            stds,
            *_flattened(self._later),
        )

    def solve(self, seen: Floats) -> Solution | None:
        """Return the solution for each row of `seen`, by `places`; or None if it lost digits."""
        shape = len(seen), self.piece.parts
        totals = np.zeros((*shape, 2))
        moments = np.empty((*shape, 2, seen.shape[1]))
        covs = np.empty((*shape, len(self._system.later)))
        if not solve_parts.compiled(self._system, seen, totals, moments, covs):
            return None
        return Solution(totals[..., 0], totals[..., 1], moments, covs)

    def normal(self, solution: Solution, entries: Scope) -> tuple[Floats, Floats] | None:
        """Return the means and upper triangular roots of some joined `entries`, if accurate."""
        places = [self.places[entry] for entry in entries]
        variances = solution.moments[..., 1, places]
        covs = np.zeros((*variances.shape, len(places)))
        position = {place: at for at, place in enumerate(places)}
        for at, place in enumerate(places):
            cells = enumerate(self._later[place], self._system.bounds[place])
            for cell, other in [(cell, position[p]) for cell, p in cells if p in position]:
                covs[..., at, other] = covs[..., other, at] = solution.covs[..., cell]
        is_known = variances == 0
        variances[is_known] = 1
        covs[..., range(len(places)), range(len(places))] = variances
        try:
            roots = np.linalg.cholesky(covs[..., ::-1, ::-1])[..., ::-1, ::-1]
        except np.linalg.LinAlgError:
            return None
        if (roots.diagonal(axis1=-2, axis2=-1) < _LEAST_SHARE * np.sqrt(variances)).any():
            return None
        return solution.moments[..., 0, places], np.where(is_known[..., None], 0, roots)


def solved(piece: Piece, joined: Sequence[int] = ()) -> tuple[SparseSystem, Solution] | None:
    """Return a piece's system and its solution for the evidence, if the kernel pays and suits."""
    numbers = piece.numbers
    if not (any(piece.scopes) and piece.is_ordinary and GAUSSIAN_MARGINALS.pays(piece.seconds)):
        return None
    system = SparseSystem(piece, joined)
    # Where rows have the same holes, NumPy works on their matrices just once.
    seconds = CELL_SECONDS * system.cells * piece.parts * numbers.count
    if seconds > ENTRY_SECONDS * len(piece.members) and not piece.has_holes:
        return None
    seen = np.full((numbers.count, len(system.places)), np.nan)
    for entry, at in system.places.items():
        if (values := numbers.fixed.get(entry, numbers.holed.get(entry))) is not None:
            seen[:, at] = values
    solution = system.solve(seen)
    return None if solution is None else (system, solution)


def _flattened(lists: Sequence[Sequence[int]]) -> tuple[Ints, Ints]:
    return bounds_of(list(map(len, lists))), np.fromiter(chain.from_iterable(lists), np.int64)


def _triangular_pattern(scopes: Sequence[Sequence[int]], count: int) -> list[list[int]]:
    """Return, for each step of elimination, the later steps whose entries its message holds."""
    buckets: list[set[int]] = [set() for _ in range(count)]
    for steps in filter(None, scopes):
        buckets[min(steps)].update(steps)
    pattern = []
    for step, bucket in enumerate(buckets):
        pattern.append(later := sorted(bucket - {step}))
        if later:
            buckets[later[0]].update(later)
    return pattern
