"""The Gaussian factors of a dynamic network, multiplied out into one state-space model."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pgm.arrays import Flags, Floats, Ints, bounds_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.gaussian import LinearGaussian, clean_product
from pgm.factors.linear_chain import Beliefs, Dynamics, LinearChain
from pgm.inference.kalman.filtering import triangularise
from pgm.inference.kalman.series import Series, factors_of, numeric_links, switches_of
from pgm.memory import require_cells
from pgm.traversal import topological_sort

Link: TypeAlias = tuple[int, int]
"""A variable, and how many steps back."""
Kind: TypeAlias = tuple[int, ...]
"""A phase, and then the row of its factor that each of the `switched` variables has."""

_NEARLY = 1e-4
"""Others nearly imply a reading if they leave only this share of its loadings."""


class _Step(NamedTuple):
    """The dynamics of one kind of step."""

    offsets: Floats
    moves: Floats
    noises: Floats
    is_flat: Flags


class StateSpaceForm:
    """Some Gaussian `variables`, which include their numeric parents, as a linear chain.

    The state holds each of them for as many steps as any looks back at it. The entries are the
    variables that are `read`, the differences between any that are nearly the same, the state,
    those `wanted` beside it, and what a smoother `tracks`.
    """

    def __init__(
        self,
        graph: FactorGraph,
        variables: Sequence[int],
        read: Sequence[int],
        wanted: Sequence[Link] = (),
        tracks: bool = False,
    ) -> None:
        self.graph = graph
        self.variables = variables
        self.read = [variable for variable in self._ordered(-1, variables) if variable in read]
        """In this order, a reading that those before it imply has probability 1."""
        self.switched = [v for v in variables if switches_of(graph, v)]
        self._tracks = tracks
        self._linear: dict[int, Any] = {
            factor: graph.gaussian(factor) for v in variables for factor in factors_of(graph, v)
        }
        self._widths = {v: self._linear[v].intercepts.shape[-1] for v in variables}
        links = [link for v in variables for link in numeric_links(graph, v)]
        depths = {v: int(v < graph.static) for v in variables}
        for parent, lag in links:
            depths[parent] = max(depths[parent], lag)
        require_cells(4 * sum(depths[v] * self._widths[v] for v in variables) ** 2, "The state")
        self._state = [(v, lag) for v in variables for lag in range(depths[v])]
        self._held = list(dict.fromkeys([*self._state, *wanted]))
        self.size = sum(self._widths[v] for v, _ in self._state)
        """The number of entries in the state."""
        stds = [self._linear[factor].stds for v in read for factor in factors_of(graph, v)]
        is_kept = any(depths[v] for v in read)
        self._is_exact = is_kept or not all(each.all() for each in stds)
        self._count = sum(self._widths[v] for v in read)
        self._differences: dict[int, Floats] = {}
        if self._count > 1 and not self._is_exact:
            loadings, _ = self._loadings((len(graph.phases) - 1, *[0] * len(self.switched)))
            self._differences = _differences(loadings[1:, : self._count])
        self._count += len(self._differences)
        self._places = self._spans(self._held, self._count)
        self._step_of = cache(self._step)
        self._dynamics_of = lru_cache(1)(self._dynamics)

    def _spans(self, links: Sequence[Link], start: int = 0) -> dict[Link, slice]:
        bounds = start + bounds_of([self._widths[variable] for variable, _ in links])
        return dict(zip(links, [slice(*pair) for pair in pairwise(bounds.tolist())], strict=True))

    def entries(self, links: Sequence[Link]) -> Ints:
        """Return where some variables of the state, or that were wanted, are among the entries."""
        places = [self._places[link] for link in links]
        return np.array([at for span in places for at in range(span.start, span.stop)], np.int64)

    def readings(self, series: Series) -> Floats:
        """Return the readings of each row. A difference that can be had stands in for its own."""
        given = series.readings(self.read)
        if not self._differences:
            return given
        found = np.pad(given, [(0, 0), (0, len(self._differences))])
        for place, (entry, shares) in enumerate(self._differences.items(), given.shape[1]):
            found[:, place] = given[:, shares != 0] @ shares[shares != 0]
            found[~np.isnan(found[:, place]), entry] = np.nan
        return found

    def chain(
        self,
        kinds: tuple[list[Kind], Ints],
        readings: Floats,
        bounds: Ints,
        before: Beliefs | None = None,
    ) -> LinearChain:
        """Return the chain of rows whose `kinds` are as `kinds_of` gives them."""
        distinct, by_row = kinds
        dynamics, offsets = self._dynamics_of(*distinct)
        before = before or Beliefs.blank(len(bounds) - 1, self.size)
        return LinearChain(dynamics, by_row, offsets, by_row, readings, bounds, before)

    def _dynamics(self, *kinds: Kind) -> tuple[Dynamics, Floats]:
        """Return the dynamics of some `kinds` of step, and their offsets."""
        steps = map(self._step_of, kinds)
        offsets, moves, noises, is_flat = map(np.array, zip(*steps, strict=True))
        is_used = np.asarray(noises.any(axis=(0, 2)))
        is_used[: self._count + self.size] = True
        noises = noises.compress(is_used, axis=1)
        is_flat = is_flat.compress(is_used, axis=1)
        return Dynamics(moves, noises, is_flat, True, self._is_exact, self._tracks), offsets

    def kinds_of(self, phases: Ints, switches: Mapping[int, Ints]) -> tuple[list[Kind], Ints]:
        """Return the distinct kinds of step, and which of them each row is."""
        if not self.switched:
            return [(phase,) for phase in range(len(self.graph.phases))], phases
        columns = [phases, *[switches[variable].clip(0) for variable in self.switched]]
        keys = phases.astype(np.int64)
        for column in columns[1:]:
            keys = keys * (column.max() + 1) + column
            _, firsts, keys = np.unique(keys, return_index=True, return_inverse=True)
        return list(zip(*[column[firsts].tolist() for column in columns], strict=True)), keys

    def family(self, kind: Kind, variable: int) -> tuple[int, int] | None:
        """Return the factor of `variable` in a kind of step and its row, unless it is settled."""
        if variable < self.graph.static and kind[0]:
            return None
        row = kind[1 + self.switched.index(variable)] if variable in self.switched else 0
        return self.graph.phases[kind[0]][variable], row

    def _loadings(self, kind: Kind) -> tuple[Floats, Flags]:
        """Return the entries in terms of 1, the last state and the errors, and which are flat."""
        errors = self._spans([(variable, 0) for variable in self.variables], 1 + self.size)
        identity = np.eye(1 + self.size + sum(self._widths.values()))
        is_flat = np.zeros(len(identity), np.bool_)
        terms = {
            (variable, lag + (variable >= self.graph.static)): identity[span]
            for (variable, lag), span in self._spans(self._state, 1).items()
        }
        for variable in self._ordered(kind[0], self.variables):
            if family := self.family(kind, variable):
                factor, row = family
                linear: LinearGaussian = self._linear[factor].take(row)
                parents = [terms[link] for link in self.graph.numeric_parents.get(factor, ())]
                own = clean_product(linear.weights, np.concatenate([identity[:0], *parents]))
                own[:, 0] += linear.intercepts
                flat = is_flat[errors[variable, 0]] = linear.stds == np.inf
                own[:, errors[variable, 0]] = linear.mixing * np.where(flat, 1, linear.stds)
                terms[variable, 0] = own
        read = np.concatenate([identity[:0], *[terms[variable, 0] for variable in self.read]])
        differences = [shares[None] @ read for shares in self._differences.values()]
        held = [terms[link] for link in self._held]
        tracked = np.zeros((self.size * self._tracks, len(identity)))
        return np.concatenate([read, *differences, *held, tracked]).T, is_flat

    def _step(self, kind: Kind) -> _Step:
        loadings, is_flat = self._loadings(kind)
        state = slice(self._count, self._count + self.size)
        noises = np.zeros(
            (len(loadings) - 1 - self.size + state.stop + state.start, loadings.shape[1])
        )
        flat_noises = np.zeros(len(noises), np.bool_)
        raw = slice(state.stop, len(noises) - state.start)
        noises[raw] = loadings[1 + self.size :]
        flat_noises[raw] = is_flat[1 + self.size :]
        triangularise(noises, flat_noises, np.zeros(state.start, np.bool_), state, is_exact=True)
        return _Step(loadings[0], loadings[1 : 1 + self.size], noises, flat_noises)

    def _ordered(self, phase: int, variables: Sequence[int]) -> list[int]:
        """Return `variables` with each after its parents in the same step."""
        parents: list[list[int]] = [[] for _ in self.graph.sizes]
        for variable in variables:
            links = self.graph.numeric_parents.get(self.graph.phases[phase][variable], ())
            parents[variable] = [parent for parent, lag in links if not lag]
        return [v for v in topological_sort(parents)[0] if v in variables]


def _differences(loadings: Floats) -> dict[int, Floats]:
    """Return each reading that those before it nearly imply, and the sum of them that is news.

    Reflections would lose its digits, since they round before they subtract. Elimination does not.
    """
    rest = loadings.copy()
    shares = np.eye(rest.shape[1])
    found = {}
    for entry, size in enumerate(abs(loadings).max(axis=0)):
        pivot = rest[abs(rest[:, entry]).argmax()]
        if abs(pivot[entry]) < _NEARLY * size:
            found[entry] = shares[:, entry]
        elif size:
            later = slice(entry + 1, None)
            ratios = pivot[later] / pivot[entry]
            shares[:, later] -= shares[:, entry, None] * ratios
            rest[:, later] -= rest[:, entry, None] * ratios
    return found
