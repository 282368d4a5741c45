"""Evidence over time: rows that are the steps of one or more sequences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Array, Floats, Ints
from pgm.data.evidence import Data
from pgm.data.states import plain
from pgm.errors import EvidenceError, repair
from pgm.factors.observations import Observations, Rows
from pgm.kernels.elimination.factor_graph import bounds_of
from pgm.kernels.normals import Densities
from pgm.kernels.sequences.process import Sequences
from pgm.networks.timeline import Timeline
from pgm.nodes.gaussian import Gaussian


def check_steps(rows: Any) -> None:
    """Refuse a table or column from which `read_data` dropped what may have been a step."""
    if question := rows.attrs.get("empty_row"):
        raise EvidenceError(question)


@dataclass(frozen=True)
class Grouping:
    """How the rows of a table fall into sequences."""

    bounds: Ints
    """Once in `order`, sequence s is the rows from `bounds[s]` to `bounds[s + 1]`."""
    order: Ints | None = None
    """The table's rows with each sequence brought together, or None if they already are."""
    labels: pd.Index | None = None
    """The name of each sequence, if there was a `by` column."""

    @classmethod
    def single(cls, steps: int) -> "Grouping":
        """Return the grouping of one sequence, or of none if it has no steps."""
        return cls(np.array([0, steps] if steps else [0], np.int64))

    @classmethod
    def by(cls, frame: pd.DataFrame, by: Any) -> "Grouping":
        """Return the grouping by a column or index level. Sequences keep their first-seen order."""
        if by is None:
            check_steps(frame)
            return cls.single(len(frame))
        if isinstance(by, list | np.ndarray | pd.Series):
            raise EvidenceError(
                "by= is the name of the one column that says which sequence a row is in."
            )
        if by not in frame.columns and by not in frame.index.names:
            raise EvidenceError(
                f"There is no column {by!r} to group by. {repair(by, list(frame.columns))}"
            )
        column = frame[by].array if by in frame.columns else frame.index.get_level_values(by).array
        numbers = np.asarray(column) if getattr(column.dtype, "kind", "O") in "iu" else np.zeros(0)
        if numbers.dtype.kind in "iu" and len(numbers):
            starts = np.append(0, np.flatnonzero(numbers[1:] != numbers[:-1]) + 1)
            names = numbers[starts]
            if (names[1:] > names[:-1]).all():
                return cls(np.append(starts, len(frame)), None, pd.Index(names, name=by))
        keys, labels = column.factorize()
        if keys.min(initial=0) < 0:
            row = plain(frame.index[int(keys.argmin())])
            raise EvidenceError(f"Row {row!r} has no {by!r}, so it belongs to no sequence.")
        order = None if (keys[1:] >= keys[:-1]).all() else np.argsort(keys, kind="stable")
        return cls(bounds_of(np.bincount(keys).tolist()), order, pd.Index(labels, name=by))

    def restore(self, values: Array) -> Array:
        """Return a result for each row in the order of the table."""
        if self.order is None:
            return values
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored

    def per_sequence(self, values: Floats, name: str) -> Any:
        """Return a Series by sequence, or a float if there was no `by`."""
        return (
            float(values.sum())
            if self.labels is None
            else pd.Series(values, self.labels, name=name)
        )


class SeriesData(Data):
    """Observations with the steps of each sequence together. `index` stays that of the table."""

    def __init__(
        self, model: Timeline, index: pd.Index, columns: Mapping[int, Any], grouping: Grouping
    ) -> None:
        super().__init__(index, columns, model.observables)
        self.grouping = grouping
        if grouping.order is not None:
            self.rearrange(grouping.order)
        for variable in range(len(model.static)):
            self._settle(variable, model.variables[variable])

    @property
    def lengths(self) -> Ints:
        """The number of steps in each sequence."""
        return np.diff(self.grouping.bounds)

    def _settle(self, variable: int, name: Any) -> None:
        """A static state stays known once seen, and a static number counts only once."""
        if variable not in self.codes and variable not in self.values:
            return
        starts, rows = np.repeat(self.grouping.bounds[:-1], self.lengths), np.arange(self.count)
        if variable in self.codes:
            codes = self.codes[variable]
            self.codes[variable] = codes[
                np.maximum.accumulate(np.where(codes != MISSING, rows, starts))
            ]
            return
        values = self.values[variable] = self.values[variable].copy()
        seen = np.flatnonzero(~np.isnan(values).reshape(self.count, -1).all(axis=1))
        again = np.flatnonzero(starts[seen[1:]] == starts[seen[:-1]])
        if not np.array_equal(values[seen[again]], values[seen[again + 1]], equal_nan=True):
            raise EvidenceError(f"{name} is static, but has different values within a sequence.")
        values[seen[again + 1]] = np.nan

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
            self.values[variable][~blank] = values[rows[~blank]]

    def extend(self, steps: Any, copies: int = 1) -> None:
        """Add `steps` rows of holes after each sequence, and then repeat them all."""
        bounds = self.grouping.bounds if self.count else np.zeros(2, np.int64)
        rows = np.insert(np.arange(self.count), np.repeat(bounds[1:], steps), -1)
        self.rearrange(np.tile(rows, copies))
        lengths = np.tile(np.diff(bounds) + steps, copies)
        self.grouping = Grouping(
            bounds_of(lengths.tolist()), self.grouping.order, self.grouping.labels
        )

    def sequences(self, model: Timeline) -> Sequences:
        """Return the evidence as the engine takes it, under the parameters of `model`."""
        seen = self.observations(model.observables)
        likelihoods = dict(seen.likelihoods)
        for variable, values in self.values.items():
            node = model.nodes[variable]
            if len(model.nodes_of(variable)) > 1:
                steps = np.arange(self.count) - np.repeat(self.grouping.bounds[:-1], self.lengths)
                likelihoods[variable] = partial(_by_step, model, variable, values, steps)
            elif isinstance(node, Gaussian) and node.components is None:
                likelihoods[variable] = Densities(values, node.means, node.tables["std"].values)
        return Sequences(Observations(seen.count, seen.codes, likelihoods), self.grouping.bounds)

    def step(self, row: int, observables: Sequence[Any]) -> str:
        """Return a phrase that names a row by its step and sequence, and says what was seen."""
        sequence = int(np.searchsorted(self.grouping.bounds, row, "right")) - 1
        step, labels = row - self.grouping.bounds[sequence], self.grouping.labels
        where = "" if labels is None else f" of sequence {plain(labels[sequence])!r}"
        place = row if self.grouping.order is None else self.grouping.order[row]
        label = plain(self.index[int(place)])
        named = "" if label == step else f"row {label!r}, "
        return (
            f"step {step}{where} ({named}observation {step + 1}: {self.seen_in(row, observables)})"
        )


def _by_step(model: Timeline, variable: int, values: Floats, steps: Ints, rows: Rows) -> Floats:
    """Return the log densities of some `rows`, which are all served by one node."""
    node: Any = model.nodes[model.place_at(variable, int(steps[rows][0]))]
    return np.asarray(node.log_density(values[rows]))
