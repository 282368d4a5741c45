"""One plan for the marginals of all the Gaussian variables, which serves any evidence."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from pgm.arrays import Floats
from pgm.factors.mixture import Mixture
from pgm.inference.case import Case
from pgm.inference.gaussian.case import MixedEngine
from pgm.inference.gaussian.compiled import SparseSystem
from pgm.inference.gaussian.pieces import Numbers, Piece
from pgm.inference.marginals import marginals
from pgm.kernels.gaussian.tuning import CELL_SECONDS, ENTRY_SECONDS
from pgm.memory import memory_limit


class StandingPlan:
    """The equations of every Gaussian variable, for every combination of all their switches."""

    def __init__(self, engines: MixedEngine, system: SparseSystem) -> None:
        self._engines = engines
        self._system = system
        entries = {v: engines.graph.entries(v) for v in sorted(system.piece.members)}
        self._places = {v: [system.places[entry] for entry in own] for v, own in entries.items()}
        self._declared = np.fromiter(chain.from_iterable(self._places.values()), np.int64)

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
        system = SparseSystem(piece)
        if piece.parts > 1 and piece.parts * system.cells >= most * len(system.places):
            return None
        return cls(engines, system)

    def marginals(self, case: Case, values: Mapping[int, Floats]) -> tuple[Floats, Floats] | None:
        """Return the discrete posteriors, and each entry's mean and std in declared order.

        The result is None if the evidence is impossible, or if the kernel declines.
        """
        piece = self._system.piece
        seen = np.full(len(self._declared), np.nan)
        if values:
            places = list(chain.from_iterable(map(self._places.__getitem__, values)))
            seen[places] = np.concatenate(list(values.values()), axis=None)
        if (solution := self._system.solve(seen[None])) is None:
            return None
        [logs], [masses], [found], _ = solution
        found = found.take(self._declared, axis=2)
        np.sqrt(found[:, 1], out=found[:, 1])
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
