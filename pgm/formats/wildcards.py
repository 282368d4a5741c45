"""A table written as entries with wildcards, in which a later entry replaces an earlier one."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod

import numpy as np

from pgm.arrays import Array, Floats, Ints, Sparse, row_numbers
from pgm.formats import limits
from pgm.solvers.bellman.process import compressed
from pgm.solvers.chains.classes import as_sparse

ANY = -1
"""The wildcard, which stands for every place on its axis."""


class Entries:
    """The entries for a table of this `shape`, which is never written in full. Others are 0."""

    def __init__(self, name: str, shape: list[int]) -> None:
        limits.check_numbers(prod(shape[:2]), name)
        limits.check_numbers(prod(shape) >> 36, name)  # The number of a cell must fit an integer.
        self.name = name
        self.shape = shape
        self._single: list[tuple[float, ...]] = []
        self._blocks: list[Floats] = []
        """Both have rows of the order of an entry, its line, its value, and its cell."""
        self._count = 0

    def set(self, line: int, cell: Sequence[int], value: float) -> None:
        """Add one entry."""
        self._single.append((self._count, line, value, *cell))
        self._count += 1

    def fill(self, line: int, start: list[int], places: Sequence[Array], values: Floats) -> None:
        """Give the cells that begin with `start` these `values` at these `places`, and else 0."""
        self.set(line, start + [ANY] * len(places), 0)
        limits.check_numbers(self._count + len(values), self.name)
        order = self._count + np.arange(len(values))
        columns = np.broadcast_arrays(order, line, values, *start, *places)
        self._blocks.append(np.column_stack(columns))
        self._count += len(values)

    @cached_property
    def _latest_first(self) -> tuple[Floats, Floats, Ints]:
        """The lines, values and cells."""
        rows = np.concatenate([self._single, *self._blocks], dtype=np.float64)
        rows = rows[np.argsort(-rows[:, 0])]
        return rows[:, 1], rows[:, 2], rows[:, 3:].astype(np.int64)

    @property
    def names_last_axis(self) -> bool:
        """Whether any entry has no wildcard there."""
        return bool((self._latest_first[2][:, -1] != ANY).any())

    def _numbers(self, cells: Sequence[Array] | Array) -> Ints:
        return row_numbers(list(zip(cells, self.shape, strict=True)), len(cells[0]))

    def _patterns(self) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Yield 0 or 1 by axis for each pattern of wildcards, and its sorted cells and entries."""
        cells = self._latest_first[2]
        named = cells != ANY
        kinds = named @ (1 << np.arange(len(self.shape)))
        for kind in np.unique(kinds):
            entries = np.flatnonzero(kinds == kind)
            numbers, firsts = np.unique(self._numbers(cells[entries].clip(0).T), return_index=True)
            yield named[entries[0]].astype(np.int64), numbers, entries[firsts]

    def at(self, cells: Sequence[Array]) -> Floats:
        """Return the values in some cells, which are given as an array for each axis."""
        values = np.append(self._latest_first[1], 0)
        latest = np.full(len(cells[0]), len(values) - 1)
        for named, numbers, entries in self._patterns():
            wanted = self._numbers([each * kept for each, kept in zip(cells, named, strict=True)])
            found = numbers.searchsorted(wanted).clip(max=len(numbers) - 1)
            np.minimum(latest, entries[found], out=latest, where=numbers[found] == wanted)
        return np.asarray(values[latest])

    def matrix(self) -> Sparse:
        """Return the table as a sparse matrix, with its last axis for columns."""
        parts = [np.zeros(0, np.int64)]
        for named, numbers, entries in self._patterns():
            if len(numbers := numbers[self._latest_first[1][entries] != 0]):
                spread = np.where(named, 1, self.shape).tolist()
                limits.check_numbers(sum(map(len, parts)) + len(numbers) * prod(spread), self.name)
                shifts = self._numbers(np.indices(spread).reshape(len(spread), -1))
                parts.append(np.add.outer(numbers, shifts).ravel())
        numbers = np.unique(np.concatenate(parts))
        rows, columns = np.divmod(numbers, self.shape[-1])
        starts = rows.searchsorted(np.arange(prod(self.shape[:-1]) + 1))
        values = self.at(np.unravel_index(numbers, self.shape))
        return as_sparse(compressed(values, columns, starts, self.shape[-1]))

    def last_line(self, start: list[int]) -> int | None:
        """Return the last line that gives a cell that begins with `start`."""
        lines, _, cells = self._latest_first
        leading = cells[:, : len(start)]
        found = lines[((leading == start) | (leading == ANY)).all(axis=1)]
        return int(found[0]) if len(found) else None
