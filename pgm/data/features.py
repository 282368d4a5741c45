"""The rows of a classifier, in a table or a matrix, and their classes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import is_sparse
from pgm.data.columns import find_columns
from pgm.data.evidence import Observable, components_of
from pgm.data.foreign import in_pandas
from pgm.data.frames import as_column, as_frame, is_partitioned, unused
from pgm.data.states import unmasked
from pgm.errors import EvidenceError, listing
from pgm.graph.variables import Name, Variables, as_name, is_name


def as_matrix(rows: Any) -> Any:
    """Return an array, a sparse matrix or a list of lists as a matrix, and None for a table."""
    if isinstance(rows, list) and rows and isinstance(rows[0], list | tuple | np.ndarray):
        return np.array(unmasked(rows), dtype=object)
    if isinstance(rows, np.ndarray):
        return np.asarray(unmasked(rows))
    return rows if is_sparse(rows) else None


def labelled(rows: Any, labels: Any) -> Any:
    """Return `rows` as a DataFrame, unless they are sparse or in partitions."""
    if (matrix := as_matrix(rows)) is None:
        if labels is not None:
            raise EvidenceError("columns= names the columns of a matrix. A table has its own.")
        return rows if is_partitioned(rows) else as_frame(rows)
    if isinstance(labels, Mapping | set | frozenset | str):
        raise EvidenceError("columns= is a list of names, in the order of the matrix's columns.")
    width = matrix.shape[1] if matrix.ndim == 2 else 0
    if not width or (labels is not None and len(labels) != width):
        wanted = "feature" if labels is None else f"of the {len(labels):,} names in columns="
        raise EvidenceError(
            f"The matrix has shape {matrix.shape}, but needs a row for each case and a column for "
            f"each {wanted}."
        )
    return matrix if is_sparse(matrix) else pd.DataFrame(matrix, columns=labels, copy=False)


def with_classes(rows: Any, classes: Any, is_indexed: bool) -> tuple[pd.DataFrame, Name]:
    """Return `rows` with a column of `classes`, and its name.

    Only rows that came with an index of their own are matched by it.
    """
    if is_partitioned(rows) or is_partitioned(classes):
        raise EvidenceError("With a Dask DataFrame, give the name of the column of classes.")
    is_indexed = is_indexed and isinstance(classes, pd.Series | pd.DataFrame)
    classes = in_pandas(classes)
    if isinstance(classes, pd.DataFrame) and classes.shape[1] == 1:
        classes = classes.iloc[:, 0]
    is_ordered = hasattr(classes, "__len__") and not isinstance(classes, Mapping | set | frozenset)
    if not is_ordered or getattr(classes, "ndim", 1) != 1 or len(classes) != len(rows):
        raise EvidenceError(
            f"The target is the name of a column, or one class for each of the {len(rows):,} rows."
        )
    name = getattr(classes, "name", None)
    name = as_name(name) if is_name(name) else unused("class", rows.columns)
    if isinstance(classes, pd.Series):
        classes = (_aligned(classes, rows.index) if is_indexed else classes).array
    rows = rows.copy(deep=False)
    rows[name] = as_column(classes)
    return rows, name


def _aligned(classes: "pd.Series[Any]", index: pd.Index) -> "pd.Series[Any]":
    """Return `classes` in the order of `index`, if they have its labels."""
    if classes.index.equals(index) or not classes.index.isin(index).all():
        return classes
    if not (index.is_unique and classes.index.is_unique):
        raise EvidenceError(
            "The classes have the labels of the rows in another order, and some labels repeat. To "
            "match them by position, pass classes.to_numpy()."
        )
    return classes.reindex(index)


def counts_in(frame: pd.DataFrame) -> Any:
    """Return columns of counts as a sparse matrix if they are all sparse, or else as given."""
    if all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in frame.dtypes):
        return frame.sparse.to_coo()  # type: ignore[attr-defined]
    return frame


def feature_columns(
    rows: Any,
    names: Variables,
    observables: Sequence[Observable],
    target: int,
    counts: Collection[int],
    without: Collection[int],
) -> tuple[pd.Index, dict[int, Any]]:
    """Return the index of `rows`, and the values of each variable there but those `without`.

    `counts` are the variables whose entries are each a column of a matrix.
    """
    if (matrix := as_matrix(rows)) is None:
        frame = as_frame(rows)
        found = find_columns(frame, names, observables, without=without, whole=counts)
        tables = {v: counts_in(found[v]) for v in counts if v in found and found[v].ndim > 1}
        return frame.index, found | tables
    features = [variable for variable in range(len(names)) if variable != target]
    if len(features) > 1 and (counts or is_sparse(matrix)):
        wanted = [names.names[variable] for variable in features]
        raise EvidenceError(f"Give a DataFrame, with columns for {listing(wanted)}.")
    entries = components_of(observables[features[0]]) if len(features) == 1 else None
    width = len(entries or features)
    if matrix.shape[1:] != (width,):
        raise EvidenceError(
            f"The matrix has shape {matrix.shape}, but needs a row for each case and the "
            f"{width:,} columns that the model was fitted to."
        )
    columns = [matrix] if entries else (matrix.toarray() if is_sparse(matrix) else matrix).T
    found = {v: column for v, column in zip(features, columns, strict=True) if v not in without}
    return pd.RangeIndex(matrix.shape[0]), found
