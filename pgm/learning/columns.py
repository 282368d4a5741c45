"""The names of variables and their states, as the columns of a table show them."""

from collections.abc import Hashable
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Codes
from pgm.data.states import States, factorize, plain
from pgm.errors import EvidenceError
from pgm.graph.variables import Name, as_name
from pgm.learning.counts import count

_FILES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet")


def column_names(table: Any) -> list[Name]:
    """Return the labels of the columns of `table`, each of which is to be a variable."""
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise EvidenceError(f"The data has more than one column for {twice!r}.")
    return list(map(as_name, table.columns))


def unused(name: str, taken: Any) -> str:
    """Return `name`, with underscores after it if it is already `taken`."""
    while name in taken:
        name += "_"
    return name


def refuse_file(data: Any) -> None:
    """Raise `EvidenceError` if `data` names a file, which could pass for a sequence of letters."""
    if isinstance(data, PurePath) or (isinstance(data, str) and data.lower().endswith(_FILES)):
        raise EvidenceError(
            f"Give rows as a DataFrame, not the name of a file: pgm.read_data({str(data)!r})."
        )


def is_measurement(column: "pd.Series[Any]") -> bool:
    """Return whether `column` is of floats that are not all whole numbers."""
    if not pd.api.types.is_float_dtype(column.dtype):
        return False
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    return bool(((values != np.floor(values)) & ~np.isnan(values) | np.isinf(values)).any())


def read_column(column: "pd.Series[Any]", name: Hashable = None) -> tuple[States, Codes]:
    """Return the states in `column`, and each row's position among them; `MISSING` for a hole.

    A categorical keeps its declared categories, booleans are (True, False), and other labels are
    sorted. Whole numbers are integers, even where a hole has turned them into floats.
    The variable is called `name`, or else by the name of the column.

    Raises
    ------
    EvidenceError
        If the column holds measurements, or nothing but holes.

    Examples
    --------
    >>> read_column(pd.Series([3, None, 1, 3], name="Gear"))
    (States('Gear', (1, 3)), array([ 1, -1,  0,  1], dtype=int32))
    """
    name = column.name if name is None else name
    if is_measurement(column):
        raise _measurements(name)
    try:
        keys, labels = factorize(column)
    except TypeError as error:
        raise EvidenceError(f"Each value of {name} must be one state: {error}.") from None
    if isinstance(column.dtype, pd.CategoricalDtype) and labels:
        return States(name, labels), keys.astype(np.int32)

    keys = keys.astype(np.int32)
    held = _held(column, keys, len(labels))
    found = {key: _restored(labels[key]) for key in held}
    if not found:
        raise EvidenceError(
            f"The column {name!r} has no values, so its states are unknown. "
            "Drop it, or declare them with pd.Categorical(..., categories=[...])."
        )
    if all(isinstance(label, bool) for label in found.values()):
        states = States(name, (True, False))
    elif any(isinstance(label, float) for label in found.values()):
        raise _measurements(name)
    else:
        states = States(name, _in_order(list(found.values())))
    # A hole's key is -1, which reads the last entry.
    positions = np.full(len(labels) + 1, MISSING, dtype=np.int32)
    positions[held] = [states.position(label) for label in found.values()]
    in_place = positions[held].tolist() == held
    return states, keys if in_place else positions.take(keys)


def _held(column: "pd.Series[Any]", keys: Any, labels: int) -> list[int]:
    """Return the keys that some row holds. Only plain integers come with keys to spare."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i":
        return np.flatnonzero(count(keys[None], [0], [labels])).tolist()
    return list(range(labels))


def _restored(label: Any) -> Any:
    label = plain(label)
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _in_order(labels: list[Any]) -> list[Any]:
    """Return `labels` sorted, and grouped by type if they cannot all be compared."""
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=lambda label: (type(label).__name__, repr(label)))


def _measurements(name: Hashable) -> EvidenceError:
    return EvidenceError(
        f"The column {name!r} holds measurements, and states are needed here. Cut it into ranges, "
        f"as in pd.qcut(data[{name!r}], 3), or if each value is a state, use "
        f'data[{name!r}].astype("category").'
    )
