"""Copies of a table whose holes are drawn from a network that is fitted to those same copies.

This is stochastic EM (Celeux and Diebolt, 1985). Each cell is drawn given its Markov blanket, in
all the rows at once, so no graph that a search may try is too wide.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from pgm.arrays import MISSING, Codes, Floats, Ints
from pgm.factors.gaussian import LinearGaussian
from pgm.kernels.counting import count, joint_codes
from pgm.kernels.semiring import draw_by_weight
from pgm.learning.structure.sample import Sample
from pgm.nodes.chance import Prior
from pgm.nodes.regression import regression
from pgm.nodes.root_moments import RootMoments


class Completions:
    """So many `copies` of a sample, in which each hole starts as a value seen in its column."""

    def __init__(self, sample: Sample, copies: int, rng: np.random.Generator) -> None:
        self._rng = rng
        tiled = sample.take(np.tile(np.arange(sample.rows), copies))
        weights = np.ones(tiled.rows) if tiled.weights is None else tiled.weights
        self._table = replace(tiled, weights=weights / copies, sizes=list(sample.sizes))
        self._holes: dict[int, Ints] = {}
        for variable, codes in enumerate(tiled.codes):
            holes = np.flatnonzero(codes == MISSING)
            seen = np.flatnonzero(codes != MISSING)
            column = tiled.numbers.get(variable, codes)
            codes[holes] = 0
            if not len(seen):
                # An empty column becomes a constant, and so gets no arcs.
                column[:] = 0
                self._table.sizes[variable] = 1
            elif len(holes):
                shares = weights[seen] / weights[seen].sum()
                column[holes] = column[rng.choice(seen, len(holes), p=shares)]
                self._holes[variable] = holes

    @property
    def sample(self) -> Sample:
        """The copies as they now are, which together weigh as much as the original."""
        return replace(self._table)

    def redraw(self, parents: Sequence[set[int]]) -> None:
        """Fit the graph with these `parents`, and then draw each hole afresh."""
        table = self._table
        families = {
            child: (_Regression if child in table.numbers else _Table)(table, child, sorted(above))
            for child, above in enumerate(parents)
            if not self._holes.keys().isdisjoint([child, *above])
        }
        for variable, rows in self._holes.items():
            blanket = [f for child, f in families.items() if variable in {child, *parents[child]}]
            if variable in table.numbers:
                self._draw_numbers(variable, rows, blanket)
            else:
                self._draw_states(variable, rows, blanket)

    def _draw_states(self, variable: int, rows: Ints, blanket: Sequence["_Family"]) -> None:
        self._table.codes[variable, rows] = 0
        states = np.arange(self._table.sizes[variable])
        logs = np.sum([family.logs(rows, variable, states) for family in blanket], axis=0)
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        self._table.codes[variable, rows] = draw_by_weight(weights, self._rng.random(len(rows)))

    def _draw_numbers(self, variable: int, rows: Ints, blanket: Sequence["_Family"]) -> None:
        """Each family's error, in stds, is linear in the value, which is therefore normal."""
        lines = [f.line(rows, variable) for f in blanket if isinstance(f, _Regression)]
        errors, slopes = np.stack(lines, axis=1)
        precision = (slopes**2).sum(axis=0)
        noise = self._rng.standard_normal(len(rows)) / np.sqrt(precision)
        self._table.numbers[variable][rows] += noise - (slopes * errors).sum(axis=0) / precision


class _Family:
    """A variable's distribution given its parents, fitted with one more case spread over all."""

    def __init__(self, table: Sample, switches: list[int]) -> None:
        self._table = table
        self._switches = switches
        self._shape = [table.sizes[variable] for variable in switches]

    def logs(self, rows: Ints, variable: int, states: Ints) -> Floats:
        """Return the log density of `rows`, if `variable` went from its first state to each."""
        stride = prod(self._shape[self._switches.index(variable) + 1 :])
        return self._logs(rows, self._cells(rows)[:, None] + stride * states)

    def _cells(self, rows: Ints | slice) -> Codes:
        columns = [self._table.codes[variable, rows] for variable in self._switches]
        return joint_codes(columns, self._shape, len(self._table.codes[0, rows]), complete=True)

    def _logs(self, rows: Ints, cells: Ints) -> Floats:
        raise NotImplementedError


class _Table(_Family):
    def __init__(self, table: Sample, child: int, parents: list[int]) -> None:
        super().__init__(table, [*parents, child])
        counts = count([table.codes[v] for v in self._switches], self._shape, table.weights)
        counts += 1 / self._shape[-1]
        self._entries = np.log(counts / counts.sum(axis=-1, keepdims=True)).ravel()

    def _logs(self, rows: Ints, cells: Ints) -> Floats:
        return np.asarray(self._entries[cells])


class _Regression(_Family):
    def __init__(self, table: Sample, child: int, parents: list[int]) -> None:
        switches, inputs = table.split(parents)
        super().__init__(table, switches)
        self._members = [*inputs, child]
        size = prod(self._shape)
        everything = slice(None)
        vectors = self._vectors(everything)
        found = RootMoments.of_groups(vectors, self._cells(everything), size, table.weights)
        zeros = np.zeros((size, 1))
        blank = LinearGaussian(
            zeros, np.zeros((size, 1, len(inputs))), zeros[:, None] + 1, zeros + 1
        )
        fitted = regression(found + found.pooled(1), Prior(), blank)
        self._stds = np.sqrt(fitted.covs[:, 0, 0])
        self._intercepts = fitted.intercepts[:, 0]
        self._weights = np.hstack([-fitted.weights[:, 0], zeros + 1])

    def line(self, rows: Ints, variable: int) -> Floats:
        """Return the errors of `rows` in stds, and how they grow with `variable`."""
        cells = self._cells(rows)
        slopes = self._weights[cells, self._members.index(variable)] / self._stds[cells]
        return np.array([self._errors(rows, cells[:, None])[:, 0], slopes])

    def _vectors(self, rows: Ints | slice) -> Floats:
        return np.column_stack([self._table.numbers[member][rows] for member in self._members])

    def _errors(self, rows: Ints, cells: Codes | Ints) -> Floats:
        sums = np.einsum("rsm,rm->rs", self._weights[cells], self._vectors(rows))
        return np.asarray((sums - self._intercepts[cells]) / self._stds[cells])

    def _logs(self, rows: Ints, cells: Ints) -> Floats:
        return np.asarray(-(self._errors(rows, cells) ** 2) / 2 - np.log(self._stds[cells]))
