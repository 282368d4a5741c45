"""Tables as users give them, made into pandas DataFrames."""

from collections.abc import Container, Hashable, Mapping
from itertools import chain
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from pgm.data.foreign import in_pandas
from pgm.data.states import unmasked
from pgm.errors import EvidenceError
from pgm.graph.variables import Name, as_name

COLUMN = (list, range, np.ndarray, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)
"""The types that hold a value for each row. A tuple or a string may be one state."""

_FILES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".parquet")


def is_partitioned(data: object) -> bool:
    """Return whether `data` is a Dask DataFrame or Series."""
    return hasattr(type(data), "to_delayed") and hasattr(data, "npartitions")


def is_table(data: object) -> bool:
    """Return whether `data` is a table of any library, or a dict of columns."""
    if isinstance(data, Mapping):
        return all(isinstance(in_pandas(column), COLUMN) for column in data.values())
    return hasattr(type(data), "columns")


def as_frame(rows: Any) -> pd.DataFrame:
    """Return a table of any library, a list of dicts or a dict of columns as a DataFrame."""
    rows = in_pandas(rows)
    if isinstance(rows, pd.DataFrame):
        return rows
    is_list = isinstance(rows, list | tuple)
    if is_list and all(row is None or isinstance(row, Mapping | pd.Series) for row in rows):
        cases: list[Any] = [{} if row is None else row for row in rows]
        names = dict.fromkeys(chain.from_iterable(case.keys() for case in cases))
        columns = {name: as_column([case.get(name) for case in cases]) for name in names}
        return pd.DataFrame(columns, range(len(rows)), dtype=object, copy=False)
    if isinstance(rows, Mapping) and is_table(rows):
        if len({len(column) for column in rows.values()}) > 1:
            raise EvidenceError("The columns of evidence must all have the same length.")
        try:
            return pd.DataFrame({name: as_column(values) for name, values in rows.items()})
        except ValueError as error:
            raise EvidenceError(f"The columns of evidence do not line up: {error}.") from None
    refuse_file(rows)
    raise EvidenceError(_not_a_table(rows))


def _not_a_table(rows: Any) -> str:
    kind = type(rows).__name__
    if is_partitioned(rows):
        return "This call needs its rows in memory, and not in partitions. Pass data.compute()."
    if kind == "LazyFrame":
        return "This is a LazyFrame, whose rows are not worked out yet. Pass data.collect()."
    if hasattr(type(rows), "columns"):
        library = type(rows).__module__.partition(".")[0]
        return f"This is a {library} {kind}. Give a table of pandas, polars or Arrow."
    advice = " For one row, write [dict(row)]." if isinstance(rows, Mapping | pd.Series) else ""
    return (
        "Give rows as a DataFrame with a column for each observed variable, or as a list of "
        f"dicts, not as {kind}.{advice}"
    )


def refuse_file(data: object) -> None:
    """Raise `EvidenceError` if `data` names a file, which could pass for a sequence of letters."""
    if isinstance(data, PurePath) or (isinstance(data, str) and data.lower().endswith(_FILES)):
        raise EvidenceError(
            f"Give rows as a DataFrame, not the name of a file: pgm.read_data({str(data)!r})."
        )


def as_column(values: Any) -> Any:
    """Return `values` with one dimension. A list's cells keep their types; a matrix's are rows."""
    if (series := in_pandas(values)) is not values:
        return series.array
    values = unmasked(values)
    return values if getattr(values, "ndim", 0) == 1 else np.fromiter(values, object)


def labels_of(frame: pd.DataFrame) -> list[Hashable]:
    """Return the labels of the columns, and then those of the index's levels that differ."""
    levels = [name for name in frame.index.names if name is not None]
    return [*frame.columns.tolist(), *[name for name in levels if name not in frame.columns]]


def column_of(frame: pd.DataFrame, label: Any) -> "pd.Series[Any]":
    """Return the column called `label`, or else that level of the index."""
    if label in frame.columns:
        if isinstance(column := frame[label], pd.Series):
            return column
    elif frame.index.names.count(label) == 1:
        return pd.Series(frame.index.get_level_values(label), frame.index)
    raise EvidenceError(f"The data has more than one column for {label!r}.")


def column_names(frame: pd.DataFrame, *named: Any) -> list[Name]:
    """Return the columns' labels as variables, and any levels of the index that are `named`."""
    labels = labels_of(frame)
    width = frame.shape[1]
    levels = [label for label in labels[width:] if label in named]
    return list(dict.fromkeys(map(as_name, labels[:width] + levels)))


def unused(name: str, taken: Container[Any]) -> str:
    """Return `name`, with underscores after it if it is already `taken`."""
    while name in taken:
        name += "_"
    return name
