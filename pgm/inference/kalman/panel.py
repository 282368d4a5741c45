"""Many sequences with the same kinds of step and the same holes, which take their steps together.

They share every table, so only the first is filtered. The means of all then need one matrix
product for each step.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.factors.linear_chain import LinearChain
from pgm.inference.kalman.filtering import update
from pgm.inference.kalman.runs import Run, as_slice, runs
from pgm.kernels.kalman import tuning
from pgm.kernels.threads import spans


class Panel:
    """The sequences of `chain`, of which the `first` has been filtered."""

    def __init__(self, chain: LinearChain, first: Run) -> None:
        self.first = first
        self._state = state = chain.state
        steps = len(first.chain.kinds)
        self._readings = chain.readings.reshape(len(chain.kinds) // steps, steps, state.start)
        self._tables = first.found.tables[first.found.table_of]
        # A step is linear in its readings, the last state and 1.
        predictions = np.zeros((steps, state.stop + 1, self._tables.shape[2]))
        predictions[:, state] = chain.dynamics.moves[first.chain.kinds]
        predictions[:, -1] = chain.offsets[first.chain.offset_of]
        readings = np.eye(state.stop + 1, state.start)[None]
        maps, surprises = update(predictions, readings, self._tables)
        is_flat = first.found.is_flat[first.found.table_of, None, : state.start]
        maps[..., : state.start] = np.where(is_flat, 0, surprises)
        self._maps = np.ascontiguousarray(maps.mT)

    @classmethod
    def of(cls, chain: LinearChain) -> Self | None:
        """Return the panel of `chain`, if it has enough sequences and they are alike."""
        lengths = np.diff(chain.bounds)
        if len(lengths) < tuning.PANEL_SEQUENCES or np.ptp(lengths) or chain.dynamics.is_exact:
            return None
        for each in (chain.kinds, np.isnan(chain.readings)):
            by_sequence = each.reshape(len(lengths), each.size // len(lengths))
            if (by_sequence != by_sequence[0]).any():
                return None
        steps = int(lengths[0])
        if steps * chain.height * chain.dynamics.moves.shape[2] > tuning.KEPT_CELLS:
            return None
        first = next(runs(chain.part(slice(0, steps))))
        return cls(chain, first) if first.rows.stop == steps else None

    def _filtered(self) -> Iterator[tuple[slice, Floats]]:
        """Yield some sequences and their means, shape (steps, entries, sequences).

        In the place of a reading is the error that it reveals.
        """
        count, steps, width = self._readings.shape
        entries = self._maps.shape[1]
        has_holes = np.isnan(self._readings[0]).any()
        for some in spans(
            count, max(tuning.PANEL_CELLS // (steps * entries), tuning.PANEL_SEQUENCES)
        ):
            readings = np.nan_to_num(self._readings[some]) if has_holes else self._readings[some]
            means = np.empty((steps, entries, len(readings)))
            inputs = np.zeros((self._state.stop + 1, len(readings)))
            inputs[-1] = 1
            for step in range(steps):
                inputs[:width] = readings[:, step].T
                np.matmul(self._maps[step], inputs, out=means[step])
                inputs[self._state] = means[step, self._state]
            yield some, means

    def log_totals(self) -> Floats:
        """Return ln p(readings) of each sequence."""
        totals = np.full(len(self._readings), self.first.log_peaks().sum())
        for some, means in self._filtered():
            errors = means[:, : self._state.start]
            totals[some] -= np.einsum("tes,tes->s", errors, errors) / 2
        return totals

    def fill(self, found: Floats, entries: Ints, smooth: bool) -> None:
        """Put the means of some `entries` in `found`, shape (sequences, steps, entries)."""
        size = self._state.stop - self._state.start
        for some, means in self._filtered():
            tracked = slice(means.shape[1] - size, None)
            for step in range(len(means) - 2, -1, -1) if smooth else ():
                means[step] += self._tables[step, self._state].T @ means[step + 1, tracked]
            found[some] = means[:, as_slice(entries)].transpose(2, 0, 1)
