"""The particle filter (Gordon, Salmond and Smith, 1993): draw, weigh and resample."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints, dense, log_of, row_numbers
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Observations
from pgm.factors.sequences import ImpossibleStepError, Sequences
from pgm.inference.kalman.particles import KalmanParticles
from pgm.inference.kalman.regression import parts_of
from pgm.inference.simulation import Simulator
from pgm.kernels.randomness import kernel_seed


def particle_filter(
    model: Simulator,
    data: Sequences,
    asked: Sequence[int],
    count: int,
    rng: np.random.Generator,
    numbers: KalmanParticles | None = None,
) -> dict[int, Floats]:
    """Return each asked variable's filtered posterior, as estimated by `count` particles.

    The Gaussian variables of `numbers` are filtered within each particle, and their posteriors are
    left there. That of any other numeric variable is over the states of its parents.

    Raises `ImpossibleStepError` for a row that no particle fits.
    """
    graph = model.graph
    filtered = numbers.variables if numbers else ()
    likelihoods = {v: each for v, each in data.seen.likelihoods.items() if v not in filtered}
    seen = Observations(data.seen.count, data.seen.codes, likelihoods)
    sizes = {v: parts_of(graph, v) if graph.is_continuous(v) else graph.sizes[v] for v in asked}
    found = {v: np.empty((seen.count, size)) for v, size in sizes.items() if v not in filtered}
    for first, end in pairwise(data.bounds):
        particles = np.zeros((graph.order + 1, len(graph.sizes), count), np.int32)
        log_weights = np.zeros(count)
        for row in range(first, end):
            phase = min(row - first, len(graph.phases) - 1)
            log_weights += _move(model, seen, row, phase, particles, kernel_seed(rng))
            if numbers:
                numbers.move(row, phase, partial(_table_rows, graph, phase, particles), log_weights)
            if log_weights.max() == -np.inf:
                raise ImpossibleStepError(row)
            log_weights -= log_weights.max()
            weights = np.exp(log_weights)
            weights /= weights.sum()
            for variable, beliefs in found.items():
                cells = _cells(graph, phase, particles, variable)
                beliefs[row] = np.bincount(cells, weights, sizes[variable])
            if numbers:
                numbers.record(row, weights)
            # Resample once the effective number of particles has halved.
            if weights @ weights > 2 / count:
                kept = _systematic_resample(weights, rng)
                particles = particles.take(kept, axis=2)
                if numbers:
                    numbers.keep(kept)
                log_weights[:] = 0
            particles[:-1] = particles[1:]
    return found


def _move(
    model: Simulator, seen: Observations, row: int, phase: int, particles: Codes, seed: int
) -> Floats:
    """Draw the last of each particle's steps, and return the log-likelihood of `row` there."""
    graph = model.graph
    count = particles.shape[2]
    known = {v: codes[row] for v, codes in seen.codes.items() if codes[row] != MISSING}
    log_weights = np.zeros(count)
    for variable, state in known.items():
        if phase and variable < graph.static:
            log_weights[particles[-1, variable] != state] = -np.inf
        particles[-1, variable] = state
    now = graph.order * len(graph.sizes)
    order = model.order(phase, tuple(known))
    model.sampler.fill(particles.reshape(-1, count), order, seed, range(now, now + 1))
    for variable, state in known.items():
        if not phase or variable >= graph.static:
            table: Any = graph.tables[graph.phases[phase][variable]]
            logs = log_of(dense(table[:, state : state + 1]).ravel())
            log_weights += logs[_table_rows(graph, phase, particles, variable)]
    for variable, likelihood in seen.likelihoods.items():
        log_weights += likelihood(slice(row, row + 1))[0, _cells(graph, phase, particles, variable)]
    return log_weights


def _table_rows(graph: FactorGraph, phase: int, particles: Codes, variable: int) -> Ints:
    """Return the row of a variable's table that each particle's states pick."""
    links = graph.links(graph.phases[phase][variable])
    parents = [(particles[-1 - lag, of], graph.sizes[of]) for of, lag in links]
    return row_numbers(parents, particles.shape[2])


def _cells(graph: FactorGraph, phase: int, particles: Codes, variable: int) -> Codes | Ints:
    """Return each particle's state of `variable`, or if that is numeric, its row."""
    if graph.is_continuous(variable):
        return _table_rows(graph, phase, particles, variable)
    return np.asarray(particles[-1, variable])


def _systematic_resample(weights: Floats, rng: np.random.Generator) -> Ints:
    """Return the particles that are kept, with repeats."""
    sums = weights.cumsum()
    marks = (np.arange(len(weights)) + rng.random()) * (sums[-1] / len(weights))
    last = np.flatnonzero(weights)[-1]
    return np.asarray(np.minimum(np.searchsorted(sums, marks, "right"), last))
