"""Questions about one case, in a model with Gaussian variables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from pgm.arrays import Floats
from pgm.factors.mixture import Mixture
from pgm.factors.protocol import Scope
from pgm.inference.case import Case, Engine
from pgm.inference.gaussian.pieces import GaussianGraph, Numbers, Piece
from pgm.inference.gaussian.posteriors import Normals, UndeterminedError, draws, families, joint
from pgm.inference.gaussian.switches import Tables, add, likelihoods, with_leaves
from pgm.inference.marginals import marginals, posterior
from pgm.kernels.gaussian.tuning import MANY_PARTS

_ENGINES_KEPT = 8


class MixedEngine:
    """The discrete `engine` of a model, and those that also take tables over its switches."""

    def __init__(self, engine: Engine, order: Sequence[int]) -> None:
        self.engine = engine
        self.graph = GaussianGraph(engine.model, order)
        self.taking = lru_cache(_ENGINES_KEPT)(lambda s: Engine(with_leaves(engine.model, s)))


@dataclass
class MixedCase:
    """The evidence of one case. A result is None where it is impossible."""

    engines: MixedEngine
    case: Case
    """The evidence on states, and on leaves that have densities of their own."""
    numbers: Numbers
    """The rest of the evidence."""

    def tables(self, with_total: bool = False, given: Tables | None = None) -> Tables:
        """Return the evidence on `numbers`, among the states that other tables, `given`, allow."""
        if not self.numbers.values:
            return {}
        allowed = {s: np.where(logs > -np.inf, 0, logs) for s, logs in (given or {}).items()}
        tables = likelihoods(self.numbers, lambda: [*self._weights(), *allowed.items()], with_total)
        for scope, logs in allowed.items():
            add(tables, scope, logs)
        return tables

    def discrete(self, tables: Tables) -> tuple[Engine, Case]:
        """Return the discrete problem that has `tables` for more evidence, after its own."""
        if not tables:
            return self.engines.engine, self.case
        weights = np.concatenate([self.case.weights, *tables.values()], axis=None)
        return self.engines.taking(tuple(tables)), Case(weights, self.case.cut)

    def log_total(self, tables: Tables) -> float:
        """Return the log probability, or density, of the evidence."""
        engine, case = self.discrete(tables)
        return engine.log_total(case)

    def mixture(self, asked: Sequence[int]) -> tuple[Scope, Floats, Normals] | None:
        """Return the switches that `asked` depend on, and for each part its weight and normal."""
        return self._mixture(asked, self.tables())

    def _mixture(
        self, asked: Sequence[int], tables: Tables
    ) -> tuple[Scope, Floats, Normals] | None:
        piece = self.numbers.piece(asked)
        means, roots = joint(piece, self.engines.graph.entries(*asked))
        engine, case = self.discrete(tables)
        if piece.switches:
            weights = posterior(engine, case, piece.switches)
        else:
            weights = np.ones(1) if engine.log_total(case) > -math.inf else None
        return None if weights is None else (piece.switches, weights, Normals(means[0], roots[0]))

    def moments(self, asked: Sequence[int]) -> dict[int, Floats]:
        """Return for each of `asked` its entries' means and stds. The evidence must be possible."""
        numbers = self.numbers
        tables = self.tables()
        unknown = [variable for variable in asked if numbers.unknown(variable)]
        found = {v: np.column_stack([x[0], np.zeros(x.size)]) for v, x in numbers.values.items()}
        for variable, weights, normals in self._marginals(numbers, unknown, tables):
            mixture = Mixture(weights, normals.means.T, normals.stds.T)
            found[variable] = np.column_stack(mixture.moments())
        return found

    def _marginals(
        self, numbers: Numbers, asked: Sequence[int], tables: Tables
    ) -> Iterator[tuple[int, Floats, Normals]]:
        """Yield each of `asked`, with the weight and the normal of each of its parts."""
        pieces = []
        for piece in numbers.pieces(asked) if asked else []:
            own = [member for member in piece.members if numbers.unknown(member)]
            if piece.parts <= MANY_PARTS or not _is_cheaper_apart(piece, own):
                piece.require_memory()
                pieces.append((piece, own))
                continue
            for variable in own:
                found = self._mixture([variable], tables)
                assert found is not None
                yield variable, found[1], found[2]
        weights = self._posteriors(tables, {piece.switches: piece.parts for piece, _ in pieces})
        for piece, own in pieces:
            for place, (means, roots) in families(piece, list(map(numbers.graph.entries, own))):
                yield own[place], weights[piece.switches], Normals(means[0], roots[0])

    def _posteriors(self, tables: Tables, sizes: Mapping[Scope, int]) -> dict[Scope, Floats]:
        """Return the posterior over each scope, which has one of `sizes`, from one pass."""
        if not any(sizes):
            return {(): np.ones(1)}
        tables = {scope: np.zeros((1, size)) for scope, size in sizes.items()} | tables
        engine, case = self.discrete(tables)
        found = marginals(engine, case)
        assert found is not None
        runs = np.split(found, engine.slots[-len(tables) - 1 : -1])[1:]
        return dict(zip(tables, runs, strict=True)) | {(): np.ones(1)}

    def draws(
        self, asked: Sequence[int], states: Mapping[int, Any], count: int, rng: np.random.Generator
    ) -> dict[int, Floats]:
        """Return draws of the variables `asked`, which are parents first, given drawn `states`."""
        graph = self.engines.graph
        drawn = {entry: values.repeat(count) for entry, values in self.numbers.fixed.items()}
        for piece in self.numbers.pieces():
            if any(piece.scopes):
                drawn |= draws(piece, states, count, rng)

        def values(*variables: int) -> Floats:
            entries = graph.entries(*variables)
            return np.reshape([drawn[entry] for entry in entries], (len(entries), count)).T

        for variable in asked:
            if variable not in drawn:
                if graph.line(variable).is_flat.any():
                    raise UndeterminedError(variable)
                own = graph.given(variable, states).draw(values(*graph.parents[variable]), rng)
                drawn.update(zip(graph.entries(variable), own.T, strict=True))
        return {variable: values(variable) for variable in asked}

    def _weights(self) -> Iterator[tuple[Scope, Floats]]:
        engine = self.engines.engine
        for variable in np.unique(engine.owners[self.case.weights == -np.inf]).tolist():
            logs = self.case.weights[engine.slots[variable] : engine.slots[variable + 1]]
            yield engine.model.evidence_scope(variable), logs[None]


def _is_cheaper_apart(piece: Piece, asked: Sequence[int]) -> bool:
    """Return whether each variable's own ancestors have, in all, fewer parts than the piece."""
    left = piece.parts
    for variable in reversed(asked):
        left -= piece.numbers.piece([variable]).parts
        if left <= 0:
            return False
    return True
