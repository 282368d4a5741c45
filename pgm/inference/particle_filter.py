"""The particle filter (Gordon, Salmond and Smith, 1993): draw, weigh and resample."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints, dense, log_of, row_numbers
from pgm.factors.observations import Observations
from pgm.factors.sequences import ImpossibleStepError, Sequences
from pgm.inference.simulation import Simulator
from pgm.kernels.randomness import kernel_seed


def particle_filter(
    model: Simulator, data: Sequences, asked: Sequence[int], count: int, rng: np.random.Generator
) -> dict[int, Floats]:
    """Return each asked variable's filtered posterior, as estimated by `count` particles.

    Raises `ImpossibleStepError` for a row that no particle fits.
    """
    graph = model.graph
    found = {variable: np.empty((data.seen.count, graph.sizes[variable])) for variable in asked}
    for first, end in pairwise(data.bounds):
        particles = np.zeros((graph.order + 1, len(graph.sizes), count), np.int32)
        log_weights = np.zeros(count)
        for row in range(first, end):
            phase = min(row - first, len(graph.phases) - 1)
            log_weights += _move(model, data.seen, row, phase, particles, kernel_seed(rng))
            if log_weights.max() == -np.inf:
                raise ImpossibleStepError(row)
            log_weights -= log_weights.max()
            weights = np.exp(log_weights)
            weights /= weights.sum()
            for variable, beliefs in found.items():
                beliefs[row] = np.bincount(particles[-1, variable], weights, graph.sizes[variable])
            # Resample once the effective number of particles has halved.
            if weights @ weights > 2 / count:
                particles = particles.take(_systematic_resample(weights, rng), axis=2)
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

    def table_rows(variable: int) -> Ints:
        links = graph.links(graph.phases[phase][variable])
        return row_numbers([(particles[-1 - lag, of], graph.sizes[of]) for of, lag in links], count)

    for variable, state in known.items():
        if not phase or variable >= graph.static:
            table: Any = graph.tables[graph.phases[phase][variable]]
            log_weights += log_of(dense(table[:, state : state + 1]).ravel())[table_rows(variable)]
    for variable, likelihood in seen.likelihoods.items():
        at = table_rows(variable) if graph.is_continuous(variable) else particles[-1, variable]
        log_weights += likelihood(slice(row, row + 1))[0, at]
    return log_weights


def _systematic_resample(weights: Floats, rng: np.random.Generator) -> Ints:
    """Return the particles that are kept, with repeats."""
    sums = weights.cumsum()
    marks = (np.arange(len(weights)) + rng.random()) * (sums[-1] / len(weights))
    last = np.flatnonzero(weights)[-1]
    return np.asarray(np.minimum(np.searchsorted(sums, marks, "right"), last))
