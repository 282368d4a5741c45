"""A dynamic model as arrays, and the questions that each exact method answers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Codes, Floats, Ints
from pgm.factors.observations import Expectations, Observations


class ImpossibleStepError(Exception):
    """The evidence up to this row of the observations has probability zero."""

    def __init__(self, row: int) -> None:
        self.row = int(row)


class Family(NamedTuple):
    """A variable's table, with a row for each combination of its parents."""

    variable: int
    links: tuple[tuple[int, int], ...]
    """Each parent's variable, and how many steps back it is."""
    table: Any
    """An array, a CSR matrix, or None for a leaf, whose evidence is a likelihood."""


@dataclass(frozen=True)
class Process:
    """Variables that repeat over time, after the first `static`, which do not."""

    sizes: Sequence[int]
    static: int
    families: Sequence[Family]
    """The repeating (or static) family of each variable, and then the initial ones."""
    phases: Sequence[Sequence[int]]
    """For each of the first steps, the family of each variable. The last phase repeats."""
    orders: Sequence[Sequence[int]]
    """For each phase, the variables with parents first."""

    def is_leaf(self, variable: int) -> bool:
        """Return whether `variable` has numbers for values."""
        return self.families[variable].table is None

    @cached_property
    def order(self) -> int:
        """The most steps that any family looks back."""
        return max((lag for family in self.families for _, lag in family.links), default=0)

    @cached_property
    def parents(self) -> list[set[int]]:
        """For each variable, the variables that are its parents at some step."""
        parents: list[set[int]] = [set() for _ in self.sizes]
        for family in self.families:
            parents[family.variable].update(parent for parent, _ in family.links)
        return parents

    def ancestors(self, variables: Collection[int]) -> set[int]:
        """Return `variables` and all that they depend on."""
        found, waiting = set(variables), list(variables)
        while waiting:
            new = self.parents[waiting.pop()] - found
            found |= new
            waiting += new
        return found

    def tying(self, variables: Collection[int]) -> set[int]:
        """Return those of `variables` and their ancestors that join one step to another."""
        needed = self.ancestors(variables)
        earlier = {v for f in self.families if f.variable in needed for v, lag in f.links if lag}
        return earlier | {v for v in needed if v < self.static and not self.is_leaf(v)}


@dataclass(frozen=True)
class Sequences:
    """Observations whose rows are the steps of one sequence after another."""

    seen: Observations
    bounds: Ints
    """Sequence s is the rows from `bounds[s]` to `bounds[s + 1]`. None is empty."""
    step: int = 0
    belief: Floats | None = None
    """If steps came before this part: their number, and what `update` gave for them."""

    @property
    def count(self) -> int:
        """The number of sequences."""
        return len(self.bounds) - 1

    def last_rows(self, steps: int) -> Ints:
        """Return the last `steps` rows of each sequence, which has at least so many."""
        return (self.bounds[1:, None] + np.arange(-steps, 0)).ravel()

    def groups(self, rows: int) -> list[slice]:
        """Cut the sequences into runs of about `rows` rows. A longer sequence is never cut."""
        marks = np.arange(0, self.bounds[-1], rows)
        firsts = np.unique(np.searchsorted(self.bounds, marks, "right") - 1).tolist()
        long = np.flatnonzero(np.diff(self.bounds) > rows) + 1
        cuts = sorted({*firsts, *long.tolist(), self.count})
        return list(map(slice, cuts, cuts[1:]))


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
        seen, found = window.seen, self.posteriors(window, asked, smooth=True)
        first = Observations(1, {v: x[:1] for v, x in seen.codes.items()}, seen.likelihoods)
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
