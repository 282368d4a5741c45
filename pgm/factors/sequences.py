"""Evidence over time, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pgm.arrays import Array, Floats, Ints
from pgm.factors.linear_chain import Beliefs
from pgm.factors.observations import Observations


class ImpossibleStepError(Exception):
    """The evidence up to this row of the observations has probability zero."""

    def __init__(self, row: int) -> None:
        self.row = int(row)


@dataclass(frozen=True)
class Sequences:
    """Observations whose rows are the steps of one sequence after another."""

    seen: Observations
    bounds: Ints
    """Sequence s is the rows from `bounds[s]` to `bounds[s + 1]`. None is empty."""
    step: int = 0
    belief: Floats | None = None
    """If steps came before this part: their number, and the log belief that they left."""
    weights: Floats | None = None
    """How many times each sequence counts in the E step, if not once."""
    values: Mapping[int, Floats] = field(default_factory=dict)
    """What was seen of each numeric variable, with NaN for holes."""
    past: Mapping[int, Array] = field(default_factory=dict)
    """If steps came before: each variable's states or values in the last few of them."""
    state: Beliefs | None = None
    """If steps came before: the Kalman filter's belief after them."""

    @cached_property
    def lengths(self) -> Ints:
        """The number of steps in each sequence."""
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def count(self) -> int:
        """The number of sequences."""
        return len(self.bounds) - 1

    def step_of(self, row: int) -> int:
        """Return the step that a row is, within its sequence."""
        return int(self.step + row - self.bounds[self.bounds.searchsorted(row, "right") - 1])

    def last_rows(self, steps: int) -> Ints:
        """Return the last `steps` rows of each sequence, which has at least so many."""
        return (self.bounds[1:, None] + np.arange(-steps, 0)).ravel()

    def groups(self, rows: int) -> list[slice]:
        """Cut the sequences into runs of about `rows` rows. A longer sequence is never cut."""
        marks = np.arange(0, self.bounds[-1], rows)
        firsts = (np.searchsorted(self.bounds, marks, "right") - 1).tolist()
        long = np.flatnonzero(self.lengths > rows) + 1
        cuts = sorted({*firsts, *long.tolist(), self.count})
        return list(map(slice, cuts, cuts[1:]))
