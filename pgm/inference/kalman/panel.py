"""Many sequences with the same kinds of step and the same holes, which take their steps together.

They share every table, so only the first is filtered. The means of all then need one matrix
product for each step.
"""

from typing import Self

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.factors.linear_chain import LinearChain
from pgm.inference.kalman.filtering import update
from pgm.inference.kalman.runs import Run, as_slice, runs
from pgm.inference.kalman.smoothing import reversed_chain
from pgm.kernels.kalman import tuning
from pgm.kernels.kalman.panel import ABREAST, PANEL, Steps, compiled_means
from pgm.kernels.threads import spans


class Panel:
    """The sequences of `chain`, of which the `first` has been filtered."""

    def __init__(self, chain: LinearChain, first: Run) -> None:
        self._first = first
        self._readings = chain.readings
        state = chain.state
        tables = first.found.tables[first.found.table_of, : state.stop]
        # A step is linear in its readings, the last state and 1.
        predictions = np.zeros((len(tables), state.stop + 1, tables.shape[2]))
        predictions[:, state] = chain.dynamics.moves[first.chain.kinds]
        predictions[:, -1] = chain.offsets[first.chain.offset_of]
        maps, surprises = update(predictions, np.eye(state.stop + 1, state.start)[None], tables)
        is_flat = first.found.is_flat[first.found.table_of, None, : state.start]
        maps[..., : state.start] = np.where(is_flat, 0, surprises)
        self._forward = maps.mT
        self._backward = tables[:, state if chain.dynamics.is_tracked else slice(0)].mT

    @classmethod
    def of(cls, chain: LinearChain) -> Self | None:
        """Return the panel of `chain`, if it has enough sequences and they are alike."""
        lengths = np.diff(chain.bounds)
        steps = int(lengths[0])
        if len(lengths) < tuning.PANEL_SEQUENCES or chain.dynamics.is_exact:
            return None
        if steps * max(chain.height, ABREAST) * chain.dynamics.moves.shape[2] > tuning.KEPT_CELLS:
            return None
        if (lengths != steps).any():
            return None
        for each in (chain.kinds, np.isnan(chain.readings)):
            if each.any() and (each[steps:] != each[:-steps]).any():
                return None
        first = next(runs(chain.part(slice(0, steps))))
        return cls(chain, first) if first.rows.stop == steps else None

    def _run(self, wanted: Ints, stds: Floats, found: Floats) -> Floats:
        steps = Steps(self._forward, self._backward, wanted, stds)
        work = len(self._readings) * self._forward[0].size
        tier = PANEL.choose(panel_means, compiled_means, tuning.PRODUCT_SECONDS * work)
        return tier(steps, self._readings, found)

    def log_totals(self) -> Floats:
        """Return ln p(readings) of each sequence."""
        nothing = np.zeros((2, 0, len(self._readings)))
        distances = self._run(np.zeros(0, np.int64), nothing[0, :, : len(self._forward)], nothing)
        return np.asarray(self._first.log_peaks().sum() - distances / 2)

    def moments(self, entries: Ints) -> Floats:
        """Return the means and stds of some `entries`, shape (rows, 2, entries)."""
        stds = self._stds(entries).T
        found = np.empty((2, len(entries), len(self._readings)))
        self._run(entries, stds, found)
        if (is_flat := np.isinf(stds)).any():
            means = found[0].reshape(len(entries), -1, stds.shape[1])
            np.copyto(means, np.nan, where=is_flat[:, None])
        return found.transpose(2, 0, 1)

    def _stds(self, entries: Ints) -> Floats:
        first = self._first
        if not first.chain.dynamics.is_tracked:
            return first.moments(entries)[1]
        backward = reversed_chain(first, entries, is_joint=False)
        own = backward.state.stop + np.arange(len(entries))
        return np.concatenate([run.moments(own)[1] for run in runs(backward)])[::-1]


def panel_means(steps: Steps, readings: Floats, found: Floats) -> Floats:
    """Fill `found`, shape (2, wanted, rows), and return each sequence's squared surprises."""
    forward, backward, wanted, stds = steps
    length, entries, _ = forward.shape
    count = len(readings) // length
    width = readings.shape[1]
    state = slice(width, forward.shape[2] - 1)
    tracked = slice(entries - backward.shape[2], None)
    readings = readings.reshape(count, length, width)
    found = found.reshape(2, len(wanted), count, length)
    found[1] = stds[:, None]
    distances = np.empty(count)
    for some in spans(count, max(tuning.RUN_CELLS // (length * entries), ABREAST)):
        own = readings[some].transpose(1, 2, 0)
        own = np.where(np.isnan(own), 0, own)
        means = np.empty((length, entries, own.shape[2]))
        inputs = np.zeros((state.stop + 1, own.shape[2]))
        inputs[-1] = 1
        for step in range(length):
            inputs[:width] = own[step]
            np.matmul(forward[step], inputs, out=means[step])
            inputs[state] = means[step, state]
        distances[some] = np.einsum("tes,tes->s", means[:, :width], means[:, :width])
        if backward.size:
            for step in reversed(range(length - 1)):
                means[step] += backward[step] @ means[step + 1, tracked]
        found[0, :, some] = means[:, as_slice(wanted)].transpose(1, 2, 0)
    return distances
