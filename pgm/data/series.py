"""Evidence over time: rows that are the steps of one or more sequences."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Floats, Ints, bounds_of, dense
from pgm.data.evidence import Data
from pgm.data.grouping import Grouping
from pgm.data.states import plain
from pgm.errors import EvidenceError
from pgm.graph.variables import Name, Variables


class Timeline(Protocol):
    """A model with steps in time, whose `static` variables come first."""

    @property
    def _names(self) -> Variables: ...

    @property
    def static(self) -> tuple[Name, ...]: ...

    @property
    def _observables(self) -> Sequence[Any]: ...


def counted_once(name: Name, values: Floats, sequences: Ints) -> Floats:
    """Return a static number's `values` with only the first of each of the rows' `sequences`."""
    seen = np.flatnonzero(~np.isnan(values).all(axis=tuple(range(1, values.ndim))))
    again = np.flatnonzero(sequences[seen[1:]] == sequences[seen[:-1]])
    if not np.array_equal(values[seen[again]], values[seen[again + 1]], equal_nan=True):
        raise EvidenceError(f"{name} is static, but has different values within a sequence.")
    once = values.copy()
    once[seen[again + 1]] = np.nan
    return once


class SeriesData(Data):
    """Observations with the steps of each sequence together. `index` stays that of the table."""

    def __init__(
        self,
        model: Timeline,
        index: pd.Index,
        columns: Mapping[int, Any],
        grouping: Grouping,
        unknown: str = "raise",
    ) -> None:
        super().__init__(index, columns, model._observables, unknown)
        self.grouping = grouping
        if grouping.order is not None:
            self.rearrange(grouping.order)
        for variable, name in enumerate(model.static):
            self._settle(variable, name)

    @property
    def lengths(self) -> Ints:
        """The number of steps in each sequence."""
        return np.diff(self.grouping.bounds)

    def require_single(self) -> None:
        """Raise `EvidenceError` for several sequences, in a call that is about one."""
        if self.grouping.labels is not None:
            raise EvidenceError("This call takes one sequence, and not a list of them.")

    def _settle(self, variable: int, name: Name) -> None:
        """A static state stays known once seen, and a static number counts only once."""
        starts = np.repeat(self.grouping.bounds[:-1], self.lengths)
        if (codes := self.codes.get(variable)) is not None:
            sightings = np.where(codes != MISSING, np.arange(self.count), starts)
            self.codes[variable] = codes[np.maximum.accumulate(sightings)]
        elif variable in self.values:
            self.values[variable] = counted_once(name, self.values[variable], starts)

    def rearrange(self, rows: Ints) -> None:
        """Make row i what `rows[i]` was, or a row of holes where that is -1."""
        blank, self.count = rows < 0, len(rows)
        self.codes = {
            v: np.append(codes, np.int32(MISSING))[rows] for v, codes in self.codes.items()
        }
        self.uncertain = {
            v: np.vstack([x, np.zeros(x.shape[1])])[rows] for v, x in self.uncertain.items()
        }
        for variable, values in self.values.items():
            self.values[variable] = np.full((len(rows), *values.shape[1:]), np.nan)
            self.values[variable][~blank] = dense(values)[rows[~blank]]

    def extend(self, steps: Any, copies: int = 1) -> None:
        """Add `steps` rows of holes after each sequence, and then repeat them all."""
        bounds = self.grouping.bounds if self.count else np.zeros(2, np.int64)
        rows = np.insert(np.arange(self.count), np.repeat(bounds[1:], steps), -1)
        self.rearrange(np.tile(rows, copies))
        lengths = np.tile(np.diff(bounds) + steps, copies)
        self.grouping = replace(self.grouping, bounds=bounds_of(lengths))

    def step(self, row: int, observables: Sequence[Any]) -> str:
        """Return a phrase that names a row by its step and sequence, and says what was seen."""
        sequence = int(np.searchsorted(self.grouping.bounds, row, "right")) - 1
        step = int(row - self.grouping.bounds[sequence])
        labels = self.grouping.labels
        where = "" if labels is None else f" of sequence {plain(labels[sequence])!r}"
        place = row if self.grouping.order is None else self.grouping.order[row]
        label = plain(self.index[int(place)])
        named = "" if label == step else f"row {label!r}, "
        return (
            f"step {step}{where} ({named}observation {step + 1}: {self.seen_in(row, observables)})"
        )
