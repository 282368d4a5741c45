"""How the rows of a table fall into sequences, as `by=` says."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats, Ints, bounds_of
from pgm.data.dates import DATES, continued
from pgm.data.frames import COLUMN, column_of, labels_of
from pgm.data.states import plain
from pgm.errors import EvidenceError, repair


def by_labels(frame: pd.DataFrame, by: Any) -> list[Hashable]:
    """Return the columns or index levels that `by` names."""
    if by is None:
        return []
    labels = labels_of(frame)
    is_several = isinstance(by, list) or (isinstance(by, tuple) and by not in labels)
    named = list(by) if is_several else [by]
    for label in named:
        if isinstance(label, COLUMN):
            raise EvidenceError(
                "by= names the column that says which sequence a row is in. Put these values in "
                "a column of the data, and give its name."
            )
        if label not in labels:
            raise EvidenceError(
                f"There is no column {label!r} to group by. {repair(label, labels)}"
            )
    return list(dict.fromkeys(named))


def sequence_names(frame: pd.DataFrame, labels: list[Hashable]) -> pd.Index:
    """Return the name of each row's sequence, with a level for each of `labels`."""
    columns = [column_of(frame, label) for label in labels]
    for column in columns:
        if column.dtype != np.int64 and column.hasnans:
            row = plain(frame.index[int(column.isna().argmax())])
            raise EvidenceError(
                f"Row {row!r} has no {column.name!r}, so it belongs to no sequence."
            )
    if len(columns) > 1:
        return pd.MultiIndex.from_arrays(columns)
    names: pd.Index = pd.Index(columns[0], copy=False, tupleize_cols=False)
    return names


@dataclass(frozen=True)
class Grouping:
    """How the rows of a table fall into sequences."""

    bounds: Ints
    """Once in `order`, sequence s is the rows from `bounds[s]` to `bounds[s + 1]`."""
    order: Ints | None = None
    """The table's rows with each sequence brought together, or None if they already are."""
    labels: pd.Index | None = None
    """The name of each sequence, if there was a `by` column."""
    dates: pd.Index | None = None
    """The date of each of the table's rows, if its index has them."""

    @classmethod
    def single(cls, steps: int) -> Self:
        """Return the grouping of one sequence, or of none if it has no steps."""
        return cls(np.array([0, steps] if steps else [0], np.int64))

    @classmethod
    def by(cls, frame: pd.DataFrame, labels: list[Hashable]) -> Self:
        """Return the grouping by columns or index levels. Sequences keep their first-seen order."""
        grouping = cls._split(frame, labels)
        index = frame.index
        levels = [at for at, name in enumerate(index.names) if name not in labels]
        if len(levels) == 1 and isinstance(dates := index.get_level_values(levels[0]), DATES):
            return replace(grouping, dates=dates)
        return grouping

    @classmethod
    def _split(cls, frame: pd.DataFrame, labels: list[Hashable]) -> Self:
        if not labels:
            return cls.single(len(frame))
        names = sequence_names(frame, labels)
        runs = _runs(names)
        heads = names.take(runs[:-1])
        # Numbers that rise need no hashing.
        if heads.dtype == np.int64 and (heads.values[1:] > heads.values[:-1]).all():
            return cls(runs, None, heads)
        keys = _numbered(heads)
        if not len(keys) or keys[-1] == len(keys) - 1:
            return cls(runs, None, heads)
        keys = keys.repeat(np.diff(runs))
        bounds = bounds_of(np.bincount(keys))
        if (keys[1:] >= keys[:-1]).all():
            return cls(bounds, None, names.take(bounds[:-1]))
        # NumPy sorts short integers by their digits, in linear time.
        order = np.argsort(keys.astype(np.min_scalar_type(len(bounds))), kind="stable")
        return cls(bounds, order, names.take(order[bounds[:-1]]))

    def restore(self, values: Array) -> Array:
        """Return a result for each row in the order of the table."""
        if self.order is None:
            return values
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored

    def per_sequence(self, values: Floats, name: str) -> Any:
        """Return a Series by sequence, or a float if there was no `by`."""
        if self.labels is None:
            return float(values.sum())
        return pd.Series(values, self.labels, name=name)

    def last_steps(self, count: int) -> pd.Index:
        """Return the labels of the last `count` steps of each sequence, which follow the table.

        They continue its dates where those are regular, and are otherwise step numbers.
        """
        steps = None
        if self.dates is not None and len(self.dates):
            dates = self.dates if self.order is None else self.dates.take(self.order)
            steps = continued(dates, self.bounds - count * np.arange(len(self.bounds)), count)
        if steps is None:
            numbers = np.diff(self.bounds)[:, None] + np.arange(-count, 0)
            steps = pd.Index(numbers.ravel(), name="step")
        if self.labels is None:
            return steps
        names = self.labels.repeat(count)
        return pd.MultiIndex.from_arrays(
            [*map(names.get_level_values, range(names.nlevels)), steps]
        )


def _runs(names: pd.Index) -> Ints:
    """Return the bounds of runs of rows that have one name. An object is a run by itself."""
    if isinstance(names, pd.MultiIndex) and len(names):
        changes = np.any([codes[1:] != codes[:-1] for codes in names.codes], axis=0)
    elif names.dtype != object and len(names):
        values = names.to_numpy() if isinstance(names.dtype, np.dtype) else names.array
        changes = np.asarray(values[1:] != values[:-1], np.bool_)
    else:
        return np.arange(len(names) + 1)
    return np.concatenate([[0], changes.nonzero()[0] + 1, [len(names)]])


def _numbered(names: pd.Index) -> Ints:
    """Return a number for each row's name, counting them as they first occur."""
    if not isinstance(names, pd.MultiIndex):
        return names.factorize()[0]
    keys = np.zeros(len(names), np.int64)
    for codes, level in zip(names.codes, names.levels, strict=True):
        keys = pd.factorize(keys * len(level) + codes)[0]
    return keys
