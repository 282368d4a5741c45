"""The one reader of sequences, for fitting and for asking: every form becomes a long table."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import is_sparse
from pgm.data.evidence import Likelihood
from pgm.data.foreign import in_pandas, is_foreign
from pgm.data.frames import (
    COLUMN,
    as_column,
    as_frame,
    is_partitioned,
    is_table,
    labels_of,
    refuse_file,
    unused,
)
from pgm.data.order import check_empty_rows
from pgm.data.states import States, is_missing, unmasked
from pgm.errors import EvidenceError, listing
from pgm.graph.steps import split_step
from pgm.graph.variables import Name, Variables

_VISITS = 2
"""Sequences come back to each state so often, which the letters of a few words seldom do."""


@dataclass(frozen=True)
class SequenceReader:
    """Reads one sequence or several, given what is known of the variables.

    >>> SequenceReader("X").table([["a", "b"], ["b"]])[0]["X"].to_dict()
    {(0, 0): 'a', (0, 1): 'b', (1, 0): 'b'}
    """

    bare: Name | None
    """The variable that values with no name belong to, if there is no doubt."""
    is_vector: bool | None = None
    """Whether it has several numbers in a step, or None if the data is to say."""
    states: States | None = None
    """Its states, if they are known."""
    variables: Variables = field(default_factory=lambda: Variables([]))
    """The variables that a Series may be named for."""
    hidden: Collection[int] = ()
    """Those of them that a Series may also be named for by chance."""

    def table(self, data: Any, by: Any = None) -> tuple[Any, Any]:
        """Return a pandas or Dask table with a row for each step, and its `by`."""
        rows, by = self.read(data, by)
        return (rows if is_partitioned(rows) else self._framed(rows)), by

    def read(self, data: Any, by: Any = None) -> tuple[Any, Any]:
        """Return what `table` does, but leave the values of one sequence, or cells, as they are."""
        if is_partitioned(data):
            return (data if data.ndim == 2 else data.to_frame(self._name_of(data))), by
        data = self._ordered(data)
        if (sequences := self._split(data)) is not None:
            if by is not None:
                raise EvidenceError(
                    "Give either a list of sequences, or one table and by=, not both."
                )
            return self._joined(sequences)
        rows = self._sequence(data)
        if not isinstance(rows, pd.DataFrame) and by is not None and np.size(by):
            raise EvidenceError(f"With by=, give a DataFrame that has the column {by!r}.")
        return rows, by

    def _ordered(self, data: Any) -> Any:
        """Return `data` as a table, a mapping, a Series, an array or a list."""
        refuse_file(data)
        data = in_pandas(data)
        if isinstance(data, list | tuple) and is_foreign(_first(data)):
            data = list(map(in_pandas, data))
        if isinstance(data, pd.Series):
            return data.to_dict() if self._names_cells(data.index) else data
        if isinstance(data, Mapping) or is_table(data) or is_sparse(data):
            return data
        if isinstance(data, str) and self._is_state(data) and not all(map(self._is_state, data)):
            return [data]
        if isinstance(data, str) and self.variables and self.states is None:
            raise EvidenceError(f"Give a list with an entry for each step, not the text {data!r}.")
        if isinstance(data, set | frozenset):
            raise EvidenceError("A sequence has its steps in order: give a list, not a set.")
        if isinstance(data, np.matrix) or (
            hasattr(data, "__array__") and not isinstance(data, COLUMN)
        ):
            data = np.asarray(data)
        if data is not None and (getattr(data, "ndim", 1) == 0 or not isinstance(data, Iterable)):
            raise EvidenceError(f"A sequence is a list with an entry for each step, not {data!r}.")
        if isinstance(data, np.ndarray):
            return unmasked(data)
        is_kept = isinstance(data, COLUMN) and not isinstance(data, range)
        return data if is_kept else list(() if data is None else data)

    def _names_cells(self, index: pd.Index) -> bool:
        cell = split_step(index[0]) if index.dtype.kind == "O" and len(index) else None
        return cell is not None and self.variables.find(cell[0]) is not None

    def _is_state(self, label: object) -> bool:
        return self.states is not None and self.states.find(label) is not None

    def _split(self, data: Any) -> Sequence[Any] | None:
        """Return the sequences in `data`, or None if it is just one."""
        if isinstance(data, np.ndarray):
            # Only a chain has no features for the columns to be.
            is_chain = self.is_vector is False and len(self.variables) <= 1
            by_row = is_chain and data.ndim == 2 and data.shape[1] > 1
            return (list(data) or [[]]) if by_row or data.ndim > 2 else None
        if not isinstance(data, list):
            return None
        first = _first(data)
        if isinstance(first, Mapping):
            return None
        if is_table(first):
            return data
        if not isinstance(first, (*COLUMN, tuple, str)):
            return None
        if self.is_vector:
            return data if isinstance(_first(first), (*COLUMN, tuple)) or not len(first) else None
        if isinstance(first, COLUMN):
            _refuse_column(data)
            return data
        return list(map(list, data)) if self._are_spelt_out(data) else None

    def _are_spelt_out(self, items: list[Any]) -> bool:
        """Return whether strings or tuples are each a sequence, and not each one state."""
        if self._is_state(items[0]) and len(items[0]) > 1:
            return False
        kinds = set(map(type, items))
        if not all(issubclass(kind, str | tuple) for kind in kinds):
            return False
        lengths = set(map(len, items))
        if max(lengths) <= 1:
            return False
        if self.states is not None:
            long = [item for item in items if len(item) > 1]
            are_parts = 2 * len(long) > len(items) and self._is_state(long[0][0])
            return are_parts and not any(map(self._is_state, long))
        if self.variables:
            return isinstance(items[0], tuple)
        if isinstance(items[0], tuple):
            is_clear = len(lengths) > 1
        elif len(set(items)) < len(items):
            return False
        else:
            is_clear = sum(map(len, items)) >= _VISITS * len(set(chain(*items)))
        if not is_clear and len(items) > 1:
            raise EvidenceError(
                f"{listing(items, most=4)} may be one sequence of states, or several sequences. "
                "Pass [words] for the first, or [list(text) for text in texts] for the second."
            )
        return True

    def _sequence(self, data: Any) -> Any:
        """Return one sequence as a table, as cells, or as the values of the `bare` variable."""
        if isinstance(data, Mapping):
            is_columns = is_table(data) and not any(map(split_step, data))
            is_by_step = self.is_vector and any(self._is_step(key) for key in data)
            return as_frame(data) if is_columns and not is_by_step else data
        if is_table(data):
            return as_frame(data)
        if isinstance(data, pd.Series):
            return data.to_frame(self._name_of(data))
        if isinstance(data, list):
            first = _first(data)
            is_case = isinstance(first, Mapping) and not isinstance(first, Likelihood)
            if is_case or (first is None and self.bare is None):
                return as_frame(data)
        elif data.ndim == 2 and not self.is_vector and not is_sparse(data):
            if self.bare is None and self.variables.find(data.shape[1] - 1) is not None:
                return pd.DataFrame(data, copy=False)
            data = data[:, 0] if data.shape[1] == 1 else data
        name = self._bare_name()
        if getattr(data, "ndim", 1) > (1 if self.is_vector is False else 2):
            raise EvidenceError(
                f"One sequence of {name} cannot be an array of shape {data.shape}. If its rows "
                "are sequences, pass list(array), or a long DataFrame and by=."
            )
        return data

    def _is_step(self, key: object) -> bool:
        return isinstance(key, int) and self.variables.find(key) is None

    def _bare_name(self) -> Name:
        if self.bare is None:
            raise EvidenceError(
                "Say which variable was observed: give a DataFrame or a list of dicts, with any of "
                f"{listing(self.variables.names)}."
            )
        return self.bare

    def _name_of(self, series: Any) -> Name:
        variable = self.variables.find(series.name)
        if variable in self.hidden:
            raise EvidenceError(
                f"The Series is named {series.name!r}, like the hidden state. If it holds "
                f"readings, name it for its sensor: series.rename({self.bare or 'sensor'!r}). If "
                "it holds the states, pass clamp=True, or to fit pass series.to_frame()."
            )
        return self._bare_name() if variable is None else self.variables.names[variable]

    def _framed(self, rows: Any) -> pd.DataFrame:
        if isinstance(rows, pd.DataFrame | Mapping):
            return as_frame(rows)
        column = as_column(rows.toarray() if is_sparse(rows) else rows)
        return pd.Series(column, dtype=column.dtype, copy=False).to_frame(self.bare)

    def _joined(self, sequences: Sequence[Any]) -> tuple[pd.DataFrame, Name]:
        """Return `sequences` as one table, whose index starts with a level that numbers them."""
        for each in sequences:
            if isinstance(each, str) or not (isinstance(each, Iterable) or is_table(each)):
                raise EvidenceError(f"The data is a list of sequences, but {each!r} is not one.")
            if isinstance(each, pd.Series | pd.DataFrame):
                check_empty_rows(each)
        if all(isinstance(each, list) for each in sequences):
            parts = [self._framed(self._sequence(list(chain(*sequences))))]
        elif _are_alike(sequences):
            parts = [self._framed(self._sequence(np.concatenate(sequences)))]
        else:
            sequences = [self._framed(self._sequence(self._ordered(each))) for each in sequences]
            parts = [part for part in sequences if len(part)] or sequences[:1]
        frame = pd.concat(parts)
        lengths = np.fromiter(map(len, sequences), np.int64)
        numbers = np.repeat(np.arange(len(lengths)), lengths)
        by = unused("sequence", labels_of(frame))
        if isinstance(sequences[0], pd.DataFrame):
            return frame.set_index([pd.Index(numbers, name=by), *_levels(frame.index)]), by
        steps = np.arange(len(frame)) - np.repeat(lengths.cumsum() - lengths, lengths)
        levels: Any = [range(len(lengths)), range(lengths.max())]
        codes: Any = [numbers, steps]
        return frame.set_axis(pd.MultiIndex(levels, codes, names=[by, None])), by


def _refuse_column(items: list[Any]) -> None:
    """Ask about `[[1], [2], [3]]`, which is also how a matrix of one column is written."""
    are_single = (isinstance(item, list | np.ndarray) and len(item) == 1 for item in items)
    if len(items) > 1 and all(are_single) and not isinstance(items[0][0], (Mapping, *COLUMN)):
        raise EvidenceError(
            f"This may be one sequence, written as a column, or {len(items):,} sequences of one "
            "step. Pass [row[0] for row in data] for the first, or a DataFrame and by=."
        )


def _levels(index: pd.Index) -> list[pd.Index]:
    return [index.get_level_values(level) for level in range(index.nlevels)]


def _first(values: Iterable[Any]) -> Any:
    return next((value for value in values if not is_missing(value)), None)


def _are_alike(sequences: Sequence[Any]) -> bool:
    """Return whether `sequences` are arrays whose steps have one type and one shape."""
    are_arrays = all(type(each) is np.ndarray for each in sequences)
    return are_arrays and len({(each.dtype, each.shape[1:]) for each in sequences}) == 1
