"""Draws that go forward in time: whole sequences, and the particle filter."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, dense, log_of, row_numbers
from pgm.kernels.randomness import kernel_seed
from pgm.kernels.sampling import Dice, Recipe, dice_of, draw
from pgm.kernels.sequences.process import ImpossibleStepError, Process, Sequences


class Simulator:
    """Draws from a process. Variable v at step t has the slot v + t × the number of variables."""

    def __init__(self, process: Process) -> None:
        self.process, self._width = process, len(process.sizes)
        self._recipe = lru_cache(maxsize=256)(self._plan)
        self._dice: Dice = dice_of(
            [np.ones((1, 1)) if f.table is None else f.table for f in process.families]
        )

    def _plan(self, phase: int, besides: Collection[int] = ()) -> Recipe:
        """Return the draws of one step. A static variable is copied from the step before."""
        process, entries = self.process, []
        for variable in process.orders[phase]:
            spent = phase > 0 and variable < process.static
            if not (variable in besides or spent or process.is_leaf(variable)):
                family = process.phases[phase][variable]
                links = process.families[family].links
                parents = [(of - lag * self._width, process.sizes[of]) for of, lag in links]
                entries.append((variable, family, parents))
        return Recipe.of(entries)

    def sequences(self, steps: int, count: int, seed: int) -> Codes:
        """Return `count` independent sequences, shape (steps, variables, count)."""
        states, last = np.zeros((steps, self._width, count), np.int32), len(self.process.phases) - 1
        for phase in range(min(last + 1, steps)):
            end = steps if phase == last else phase + 1
            shifts = range(phase * self._width, end * self._width, self._width)
            draw(self._dice, self._recipe(phase), states.reshape(-1, count), seed, shifts)
            if phase == 0:
                states[1:, : self.process.static] = states[0, : self.process.static]
        return states

    def filter(
        self, data: Sequences, asked: Sequence[int], particles: int, rng: np.random.Generator
    ) -> dict[int, Floats]:
        """Return each asked variable's filtered posterior, estimated by sequential resampling.

        Raises `ImpossibleStepError` for a row that no particle fits.
        """
        sizes = self.process.sizes
        found = {variable: np.empty((data.seen.count, sizes[variable])) for variable in asked}
        for first, end in pairwise(data.bounds):
            window = np.zeros((self.process.order + 1, self._width, particles), np.int32)
            log_weights = np.zeros(particles)
            for row in range(first, end):
                phase = min(row - first, len(self.process.phases) - 1)
                log_weights += self._move(data, row, phase, window, kernel_seed(rng))
                if log_weights.max() == -np.inf:
                    raise ImpossibleStepError(row)
                log_weights -= log_weights.max()
                weights = np.exp(log_weights)
                weights /= weights.sum()
                for variable, beliefs in found.items():
                    beliefs[row] = np.bincount(window[-1, variable], weights, sizes[variable])
                # Resample once the effective number of particles has halved.
                if weights @ weights > 2 / particles:
                    window = window.take(_survivors(weights, rng), axis=2)
                    log_weights[:] = 0
                window[:-1] = window[1:]
        return found

    def _move(self, data: Sequences, row: int, phase: int, window: Codes, seed: int) -> Floats:
        """Draw the last step of each particle's `window`, and return the log weight of `row`."""
        known = {v: codes[row] for v, codes in data.seen.codes.items() if codes[row] != MISSING}
        log_weights, now = np.zeros(window.shape[2]), self.process.order * self._width
        for variable, state in known.items():
            if phase and variable < self.process.static:
                log_weights[window[-1, variable] != state] = -np.inf
            window[-1, variable] = state
        slots = window.reshape(-1, len(log_weights))
        draw(self._dice, self._recipe(phase, tuple(known)), slots, seed, range(now, now + 1))
        for variable in (*known, *data.seen.likelihoods):
            log_weights += self._log_weight(data, row, phase, variable, window)
        return log_weights

    def _log_weight(
        self, data: Sequences, row: int, phase: int, variable: int, window: Codes
    ) -> Floats:
        process = self.process
        _, links, table = process.families[process.phases[phase][variable]]
        parents = [(window[-1 - lag, of], process.sizes[of]) for of, lag in links]
        rows = row_numbers(parents, window.shape[2])
        if variable in data.seen.likelihoods:
            logs = data.seen.likelihoods[variable](slice(row, row + 1))[0]
            return np.asarray(logs[rows if table is None else window[-1, variable]])
        if phase and variable < process.static:
            return np.zeros(1)
        state = data.seen.codes[variable][row]
        return log_of(dense(table[:, state : state + 1]).ravel())[rows]


def _survivors(weights: Floats, rng: np.random.Generator) -> Codes:
    """Return the particles kept by systematic resampling, with repeats."""
    sums = weights.cumsum()
    marks = (np.arange(len(weights)) + rng.random()) * (sums[-1] / len(weights))
    last = np.flatnonzero(weights)[-1]
    return np.asarray(np.minimum(np.searchsorted(sums, marks, "right"), last), np.int32)
