"""Evidence over time with its numbers, as each factor of a dynamic model sees it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgm.arrays import MISSING, Array, Flags, Floats, Ints, row_numbers
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.sequences import Sequences


@dataclass(frozen=True)
class Series:
    """The `sequences` of the model that has this `graph`."""

    graph: FactorGraph
    sequences: Sequences

    @property
    def count(self) -> int:
        """The number of rows."""
        return self.sequences.seen.count

    @cached_property
    def phases(self) -> Ints:
        """Which of `graph.phases` each row is in, in as few bytes as will do."""
        last = len(self.graph.phases) - 1
        phases = np.full(self.count, last, np.min_scalar_type(last))
        bounds = self.sequences.bounds
        for step in range(self.sequences.step, last):
            rows = bounds[:-1] + step - self.sequences.step
            phases[rows[rows < bounds[1:]]] = step
        return phases

    def served(self, variable: int) -> Iterator[tuple[int, Ints]]:
        """Yield each factor of `variable` that serves some rows, and those rows."""
        factors = [phase[variable] for phase in self.graph.phases]
        for factor in dict.fromkeys(factors):
            if len(rows := np.flatnonzero(np.equal(factors, factor).take(self.phases))):
                yield factor, rows

    def width(self, variable: int) -> int:
        """Return how many numbers a value of a numeric variable is."""
        linear = self.graph.gaussian(variable)
        return 1 if linear is None else int(linear.intercepts.shape[-1])

    def numbers(self, variable: int) -> Floats:
        """Return the values of `variable`, shape (rows, entries). A static one is there once."""
        if variable in self.sequences.values:
            return self.sequences.values[variable].reshape(self.count, self.width(variable))
        return np.full((self.count, self.width(variable)), np.nan)

    def readings(self, variables: Sequence[int]) -> Floats:
        """Return the `numbers` of some variables, side by side."""
        if len(variables) == 1:
            return self.numbers(variables[0])
        return np.concatenate([np.zeros((self.count, 0)), *map(self.numbers, variables)], axis=1)

    def is_seen(self, variable: int) -> Flags:
        """Return the rows that hold any entry of a numeric variable."""
        return np.asarray(~np.isnan(self.numbers(variable)).all(axis=1))

    def known(self, variable: int, hindsight: bool = False) -> Floats:
        """Return `numbers`, with a static one in every row after it, or with `hindsight` in all."""
        numbers = self.numbers(variable)
        if variable >= self.graph.static:
            return numbers
        known = numbers.copy()
        bounds = self.sequences.bounds
        for row in np.flatnonzero(self.is_seen(variable)):
            after = bounds.searchsorted(row, "right")
            known[bounds[after - 1] if hindsight else row : bounds[after]] = numbers[row]
        return (
            np.where(np.isnan(known), self.sequences.past[variable][-1], known)
            if self.sequences.past
            else known
        )

    def _lagged(self, variable: int, column: Array, rows: Ints, lag: int) -> Array:
        if self.sequences.past and lag:
            column = np.concatenate([self.sequences.past[variable], column])
            rows = rows + len(self.sequences.past[variable])
        return column.take(rows - lag, axis=0)

    def inputs(self, factor: int, rows: Ints) -> Floats:
        """Return the values of a factor's numeric parents in some `rows`, end to end."""
        links = self.graph.numeric_parents.get(factor, ())
        columns = [self._lagged(parent, self.known(parent), rows, lag) for parent, lag in links]
        return np.vstack([np.zeros((0, len(rows))), *map(np.transpose, columns)]).T

    def switches(self, variable: int) -> Ints:
        """Return the row of its factor that `variable` has at each step, or `MISSING`."""
        found = np.zeros(self.count, np.int64)
        holes = np.full(self.count, MISSING, np.int32)
        codes = self.sequences.seen.codes
        for factor, rows in self.served(variable):
            parents = [
                (
                    self._lagged(parent, codes.get(parent, holes), rows, lag),
                    self.graph.sizes[parent],
                )
                for parent, lag in self.graph.links(factor)
            ]
            found[rows] = row_numbers(parents, len(rows))
            for states, _ in parents:
                found[rows[states == MISSING]] = MISSING
        if variable < self.graph.static:
            found[self.phases > 0] = 0
        return found


def factors_of(graph: FactorGraph, variable: int) -> list[int]:
    """Return the factors that serve `variable` at some step."""
    return list(dict.fromkeys(phase[variable] for phase in graph.phases))


def numeric_links(graph: FactorGraph, variable: int) -> list[tuple[int, int]]:
    """Return the numeric parents that `variable` has at any step, each with its lag."""
    parents = graph.numeric_parents
    return [link for factor in factors_of(graph, variable) for link in parents.get(factor, ())]


def switches_of(graph: FactorGraph, variable: int) -> set[int]:
    """Return the discrete parents that a numeric variable has at any step."""
    return {parent for factor in factors_of(graph, variable) for parent in graph.scopes[factor]}
