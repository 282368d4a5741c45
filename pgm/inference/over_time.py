"""The questions that each exact method over time answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pgm.arrays import Codes, Floats
from pgm.factors.observations import Expectations, Observations
from pgm.factors.sequences import Sequences


class Method(ABC):
    """An exact method. Where evidence is impossible, all but `log_totals` raise."""

    @abstractmethod
    def log_totals(self, sequences: Sequences) -> Floats:
        """Return ln P(evidence) of each sequence, or -inf, in constant memory."""

    @abstractmethod
    def update(self, window: Sequences, asked: Sequence[int]) -> tuple[list[Floats], Floats]:
        """Return the posteriors in the first row of a stream's window, and the belief after it.

        A method may leave a window of several rows to this, which smooths it.
        """
        found = self.posteriors(window, asked, smooth=True)
        codes = {variable: column[:1] for variable, column in window.seen.codes.items()}
        first = Observations(1, codes, window.seen.likelihoods)
        _, belief = self.update(replace(window, seen=first, bounds=np.arange(2)), ())
        return [found[variable][0].copy() for variable in asked], belief

    @abstractmethod
    def posteriors(
        self, sequences: Sequences, asked: Sequence[int], smooth: bool
    ) -> dict[int, Floats]:
        """Return each asked variable's (rows, states) posterior, given evidence so far or all."""

    @abstractmethod
    def latest(self, sequences: Sequences, asked: Sequence[int], steps: int) -> dict[int, Floats]:
        """Return the filtered posteriors of the last `steps` rows of each sequence."""

    @abstractmethod
    def best(
        self, sequences: Sequences, asked: Sequence[int]
    ) -> tuple[Floats, Mapping[int, Codes]]:
        """Return each sequence's greatest ln P(asked, evidence), and the states that give it."""

    @abstractmethod
    def draw(self, sequences: Sequences, seed: int) -> Mapping[int, Codes]:
        """Return one draw of every discrete variable in every row, given all the evidence."""

    @abstractmethod
    def expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        """Yield the E step in parts, keyed by family. Their `log_totals` add up to the whole."""
