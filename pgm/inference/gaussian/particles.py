"""Sequential Monte Carlo, for numbers that depend on too many switches to list.

Only the discrete variables are drawn, each just before it is needed. Every particle carries the
exact factors of the numbers (Rao-Blackwellisation), and is weighted by the density that they give
the evidence. Independent *islands* of particles show how far the answer can be trusted.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Array, Floats, Ints
from pgm.factors.gaussian import UNIT, GaussianFactor
from pgm.factors.mixture import Mixture
from pgm.factors.protocol import multiply
from pgm.inference import importance
from pgm.inference.gaussian.case import MixedCase
from pgm.inference.gaussian.pieces import GaussianGraph, Numbers, Piece, elimination_order
from pgm.inference.gaussian.pivots import delayed
from pgm.inference.gaussian.posteriors import normalised
from pgm.inference.variable_elimination import eliminate
from pgm.kernels.threads import spans
from pgm.memory import memory_limit

_ISLANDS = 20
_MOST_PARTICLES = 20_000


class Particles(NamedTuple):
    """Weighted draws: the joint state of some discrete variables, and the normals of others."""

    weights: Floats
    islands: Ints
    cells: Ints
    means: Floats
    stds: Floats

    def of_states(self, size: int) -> importance.Estimate:
        """Return the posterior over so many `cells`."""
        found, errors, effective = importance.tally(self.weights, self.cells, size)
        count = self.islands[-1] + 1
        sums = np.bincount(self.islands * size + self.cells, self.weights, count * size)
        between = self._island_errors(sums.reshape(count, size), found)
        effective /= max((between / errors).max() ** 2, 1)
        return importance.Estimate(found, np.maximum(errors, between), max(effective, 1))

    def of_numbers(self) -> tuple[Floats, float]:
        """Return the rows mean, std and error of the mean, and the effective number of draws."""
        mixture = Mixture(self.weights, self.means.T, self.stds.T)
        means, stds = mixture.moments()
        gaps = self.weights[:, None] * (self.means - means)
        starts = np.flatnonzero(np.diff(self.islands, prepend=-1))
        between = self._island_errors(np.add.reduceat(gaps, starts), np.zeros(len(means)))
        share = float(self.weights @ self.weights)
        # An answer that rests on a few draws must not look certain.
        within = np.hypot(np.hypot.reduce(gaps, initial=0), stds * share)
        excess = np.max(between / np.where(within > 0, within, np.inf), initial=1)
        return np.array([means, stds, np.maximum(within, between)]), max(1 / share / excess**2, 1)

    def _island_errors(self, sums: Array, means: Floats) -> Floats:
        """Return the standard errors of `means`, from each island's weighted `sums`."""
        shares = np.bincount(self.islands, self.weights)
        spread = np.hypot.reduce(sums - shares[:, None] * means, initial=0)
        return np.asarray(spread / math.sqrt(max(1 - float(shares @ shares), 1e-6)))


@dataclass
class _Island:
    graph: GaussianGraph
    count: int
    log_weights: Floats
    """They leave out `total`, and are 0 at first."""
    states: dict[int, Array] = field(default_factory=dict)
    """Of each variable drawn, its position among the states that are still possible."""
    factors: list[GaussianFactor] = field(default_factory=list)
    total: GaussianFactor = field(default_factory=lambda: UNIT)
    """The integral of `factors`, which is the density of the evidence so far."""

    def sum_out(self, entry: int) -> None:
        """Eliminate an entry that no later factor holds."""
        bucket = [factor for factor in self.factors if entry in factor.scope]
        self.factors = [factor for factor in self.factors if entry not in factor.scope]
        self.factors.append(multiply(bucket).sum_out(entry))
        if constants := [factor for factor in self.factors if not factor.scope]:
            self.factors = [multiply(constants), *(f for f in self.factors if f.scope)]

    def product(self, kept: Sequence[int] = ()) -> GaussianFactor:
        """Return the product of the factors, with all entries but those `kept` eliminated."""
        order, _ = elimination_order([factor.scope for factor in self.factors], kept)
        return eliminate([UNIT, *self.factors], delayed(order, kept, self.graph.waits))

    def resample(self, rng: np.random.Generator) -> None:
        """Copy the heavy particles and drop the light, if the weights are far apart.

        Those on fewer point masses than others may yet catch up, so some of them are kept.
        """
        logs = self.log_weights + self.total.log_scale
        masses = np.broadcast_to(self.total.masses, self.count)
        chances = np.zeros(self.count)
        for depth, level in enumerate(np.unique(masses[logs > -np.inf])[::-1]):
            own = np.exp(logs[masses == level] - logs[masses == level].max())
            chances[masses == level] = own / own.sum() / 4**depth
        if not chances.any() or chances.sum() ** 2 > self.count / 2 * (chances**2).sum():
            return
        sums = chances.cumsum()
        picks = sums.searchsorted(
            (rng.random() + np.arange(self.count)) / self.count * sums[-1], "right"
        )
        picks = np.minimum(picks, np.flatnonzero(chances)[-1])
        self.log_weights = self.log_weights[picks] - np.log(chances[picks] * self.count / sums[-1])
        self.states = {variable: states[picks] for variable, states in self.states.items()}
        self.factors = [factor.take(picks) for factor in self.factors]
        self.total = self.total.take(picks)


class _Sampler:
    """The steps that every island takes, for discrete `targets` and Gaussian variables `asked`."""

    def __init__(self, mixed: MixedCase, targets: Sequence[int], asked: Sequence[int]) -> None:
        self.numbers = numbers = mixed.numbers
        self.targets = tuple(targets)
        self.asked = asked
        self.piece = Piece(numbers, numbers.needed(asked))
        seen = [member for member in self.piece.members if member in numbers.values]
        self.order = _just_in_time(numbers, [*seen, *numbers.graph.order])
        engine = mixed.engines.engine
        drawn = [*targets, *self.piece.switches]
        scopes = engine.needed(mixed.case, np.array(drawn, np.int64), with_total=False)
        first = engine.graph.first
        self.sizes = scopes.sizes
        self.live = {v: np.flatnonzero(scopes.live[first[v] : first[v + 1]]) for v in drawn}
        proposal = importance.proposal(engine, mixed.case, scopes, self.order)
        self.is_possible = proposal is not None and all(map(len, self.live.values()))
        self.proposal = proposal or {}
        self.holding = dict(zip(self.piece.members, self.piece.scopes, strict=True))
        self.last_use = {entry: v for v in self.order for entry in self.holding.get(v, ())}
        # An entry that must wait for others is eliminated at the end, in the right order.
        self.staying = {*numbers.unknown(*asked), *numbers.graph.waits}

    def run(
        self, size: int, rng: np.random.Generator
    ) -> tuple[Floats, Array, Ints, Floats, Floats]:
        """Return the log weights, the masses, the cells, the means and the stds of one island."""
        graph = self.numbers.graph
        island = _Island(graph, size, np.zeros(size))
        for variable in self.order:
            if variable in self.proposal:
                logs, island.states[variable] = importance.draw_state(
                    self.proposal[variable], island.states, self.sizes, variable, rng.random(size)
                )
                island.log_weights = island.log_weights + logs
            elif variable in self.holding:
                self._add(island, variable)
                if variable in self.numbers.values:
                    island.total = island.product()
                    island.resample(rng)
        cells = graph.row(self.targets, self._states(island, self.targets))
        return (
            island.log_weights + island.total.log_scale,
            np.broadcast_to(island.total.masses, size),
            np.broadcast_to(cells, size),
            *_normals(self.numbers, island, graph.entries(*self.asked)),
        )

    def _add(self, island: _Island, variable: int) -> None:
        switches = self._states(island, self.numbers.graph.model.scopes[variable])
        island.factors += self.numbers.factors(variable, switches, 1)
        for entry in self.holding[variable]:
            if self.last_use[entry] == variable and entry not in self.staying:
                island.sum_out(entry)

    def _states(self, island: _Island, variables: Iterable[int]) -> dict[int, Any]:
        blank = np.zeros(island.count, np.int64)
        found = {v: self.live[v][island.states.get(v, blank)] for v in variables if v in self.live}
        return {**self.numbers.states, **found}


def particles(
    mixed: MixedCase,
    targets: Sequence[int],
    asked: Sequence[int],
    count: int,
    rng: np.random.Generator,
) -> Particles | None:
    """Return draws for discrete `targets` and Gaussian `asked`, or None if none fits the case."""
    sampler = _Sampler(mixed, targets, asked)
    if not sampler.is_possible:
        return None
    particle_bytes = sampler.piece.row_bytes() / min(sampler.piece.parts, 1e250)
    most = min(count / _ISLANDS, _MOST_PARTICLES, memory_limit() / 4 / particle_bytes)
    sizes = [span.stop - span.start for span in spans(count, math.ceil(most))]
    islands = [sampler.run(size, rng) for size in sizes]
    logs, masses, cells, means, stds = map(np.concatenate, zip(*islands, strict=True))
    if logs.max() == -math.inf:
        return None
    logs = np.where(masses == masses[logs > -np.inf].max(), logs, -np.inf)
    weights = np.exp(logs - logs.max())
    owners = np.arange(len(sizes)).repeat(sizes)
    return Particles(weights / weights.sum(), owners, cells, means, stds)


def _normals(numbers: Numbers, island: _Island, entries: Sequence[int]) -> tuple[Floats, Floats]:
    """Return each particle's mean and std for `entries`."""
    kept = [entry for entry in entries if entry not in numbers.fixed]
    means = np.tile([numbers.fixed.get(entry, [0.0])[0] for entry in entries], (island.count, 1))
    stds = np.zeros(means.shape)
    if kept:
        normals = normalised(numbers.graph, island.product(kept), tuple(kept))
        places = list(map(entries.index, kept))
        means[:, places] = normals.means
        stds[:, places] = normals.stds
    return means, stds


def _just_in_time(numbers: Numbers, goals: Sequence[int]) -> list[int]:
    """Return `goals` in turn, each after those of its ancestors that have not come yet."""
    graph = numbers.graph
    order: dict[int, None] = {}
    waiting = list(reversed(goals))
    while waiting:
        variable = waiting[-1]
        parents = [*graph.model.scopes[variable], *graph.parents[variable]]
        if late := [parent for parent in parents if parent != variable and parent not in order]:
            waiting += late
        else:
            order[waiting.pop()] = None
    return list(order)
