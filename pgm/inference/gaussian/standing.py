"""One plan for the marginals of all the Gaussian variables, which serves any evidence."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from pgm.arrays import Floats, bounds_of
from pgm.factors.mixture import Mixture
from pgm.inference.case import Case
from pgm.inference.gaussian.case import MixedEngine
from pgm.inference.gaussian.pieces import Numbers, Piece
from pgm.inference.marginals import marginals
from pgm.kernels.gaussian.givens import System, solve_parts
from pgm.kernels.gaussian.tuning import CELL_SECONDS, ENTRY_SECONDS
from pgm.memory import memory_limit


class StandingPlan:
    """The equations of every Gaussian variable, for every combination of all their switches."""

    def __init__(self, engines: MixedEngine, piece: Piece, later: Sequence[Sequence[int]]) -> None:
        graph = engines.graph
        self._engines = engines
        self._piece = piece
        place = {entry: at for at, entry in enumerate(piece.plan[0])}
        self._places = {v: [place[e] for e in graph.entries(v)] for v in sorted(piece.members)}
        self._declared = np.fromiter(chain.from_iterable(self._places.values()), np.int64)
        combinations = np.indices(piece.shape).reshape(len(piece.shape), piece.parts)
        states = dict(zip(piece.switches, combinations, strict=True))
        columns: list[list[int]] = [[]] * len(place)
        coefficients = [np.empty(0)] * len(place)
        targets = np.empty((piece.parts, len(place)))
        stds = np.empty(targets.shape)
        for variable, own in self._places.items():
            factor = graph.factor(variable, states)
            matrix, targets[:, own], stds[:, own], *_ = factor.equations
            for row, at in enumerate(own):
                columns[at] = [place[entry] for entry in factor.scope]
                coefficients[at] = np.broadcast_to(
                    matrix[..., row, :], (piece.parts, len(factor.scope))
                )
        self._system = System(
            bounds_of(list(map(len, columns))),
            np.fromiter(chain.from_iterable(columns), np.int64),
            np.ascontiguousarray(np.hstack(coefficients)),
            targets,
            stds,
            bounds_of(list(map(len, later))),
            np.fromiter(chain.from_iterable(later), np.int64),
        )

    @classmethod
    def of(cls, engines: MixedEngine, variables: Sequence[int]) -> "StandingPlan | None":
        """Return the plan for all the Gaussian `variables`, if the kernel suits them."""
        graph = engines.graph
        for line in map(graph.line, variables):
            is_constant = line.weights.shape[1:] == (1, 0)
            if np.isinf(line.stds).any() or not (is_constant or line.stds.all()):
                return None
        piece = Piece(Numbers(graph, 1, {}, {}), sorted(variables, key=graph.ranks.__getitem__))
        most = ENTRY_SECONDS / CELL_SECONDS / 2
        if 10 * piece.parts > most or piece.row_bytes() > memory_limit():
            return None
        later = _triangular_pattern(piece)
        cells = sum((len(row) + 3) ** 2 for row in later)
        return (
            cls(engines, piece, later)
            if piece.parts == 1 or piece.parts * cells < most * len(later)
            else None
        )

    def marginals(self, case: Case, values: Mapping[int, Floats]) -> tuple[Floats, Floats] | None:
        """Return the discrete posteriors, and each entry's mean and std in declared order.

        The result is None if the evidence is impossible, or if the kernel declines.
        """
        piece = self._piece
        seen = np.full(len(self._declared), np.nan)
        if values:
            places = list(chain.from_iterable(map(self._places.__getitem__, values)))
            seen[places] = np.concatenate(list(values.values()), axis=None)
        found = np.empty((piece.parts, 2, len(seen)))
        totals = np.zeros((2, piece.parts))
        if not solve_parts.compiled(self._system, seen, found, totals):
            return None
        found = found.take(self._declared, axis=2)
        np.sqrt(found[:, 1], out=found[:, 1])
        logs, masses = totals
        if len(self._places) == len(self._engines.engine.variables):
            return (np.ones(len(case.weights)), found[0].T) if logs[0] > -math.inf else None
        engine = self._engines.taking((piece.switches,))
        for level in sorted(set(masses.tolist()), reverse=True):
            weights = np.concatenate([case.weights, np.where(masses == level, logs, -math.inf)])
            if (posteriors := marginals(engine, Case(weights))) is not None:
                shares = posteriors[len(case.weights) :] if piece.switches else np.ones(1)
                mixture = Mixture(shares, *found.transpose(1, 2, 0))
                return posteriors[: len(case.weights)], np.array(mixture.moments()).T
        return None


def _triangular_pattern(piece: Piece) -> list[list[int]]:
    """Return, for each step of elimination, the later steps whose entries its message holds."""
    place = {entry: at for at, entry in enumerate(piece.plan[0])}
    buckets: list[set[int]] = [set() for _ in place]
    for scope in piece.scopes:
        steps = [place[entry] for entry in scope]
        buckets[min(steps)].update(steps)
    pattern = []
    for step, bucket in enumerate(buckets):
        pattern.append(later := sorted(bucket - {step}))
        if later:
            buckets[later[0]].update(later)
    return pattern
