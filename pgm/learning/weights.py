"""`weights=`: the number of cases that each row, or each sequence, stands for.

Weights travel as one more column of the table, so that they stay with their rows in partitions.
"""

import re
from collections.abc import Container, Hashable, Mapping, Sequence, Sized
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats, is_sparse
from pgm.data.frames import as_column, as_frame, column_of, is_partitioned, labels_of
from pgm.data.grouping import by_labels, sequence_names
from pgm.data.partitions import header
from pgm.data.sequences import SequenceReader
from pgm.data.states import plain
from pgm.errors import EvidenceError, repair
from pgm.graph.variables import Name, is_name

Weights: TypeAlias = Name | Sequence[float] | Mapping[Any, float] | Array | pd.Series
"""The name of a column, or a number for each row or sequence."""

WEIGHT = "(weight)"
_HEAVIEST = 1e30
"""Sums of weights times squares then stay finite."""
_COUNTS = re.compile(
    r"n|(.*[\s_.])?(counts?|freqs?|frequency|frequencies)|occurrences|tally"
    r"|(n|no|num|number)[\s_.]*(of[\s_.]*)?(cases|rows|obs|observations)"
)
_MAYBE_COUNTS = re.compile(r"cases|len|num|number|proportion|size|times|total|weights?")


def weighed(
    rows: Any, weights: Weights | None, variables: Container[Any] = (), by: Any = None
) -> Any:
    """Return a pandas or Dask table with the column `WEIGHT`, and no rows in which that is 0.

    Over time, `by` lists the labels that tell sequences apart.
    """
    if weights is None:
        return rows
    if is_name(weights):
        labels = labels_of(header(rows))
        if weights not in labels:
            raise EvidenceError(f"weights={weights!r} names no column. {repair(weights, labels)}")
        if weights in variables:
            raise EvidenceError(f"{weights!r} is a variable, so it cannot also hold the weights.")
    if not is_partitioned(rows):
        rows = _with_weights(rows, weights)
    elif is_name(weights):
        rows = rows.map_partitions(
            _with_weights, weights, meta=_with_weights(header(rows), weights)
        )
    else:
        raise EvidenceError("With a Dask DataFrame, weights= is the name of one of its columns.")
    if by is not None and _distinct(rows, [*by, WEIGHT]) > (_distinct(rows, by) if by else 1):
        raise EvidenceError(
            "A weight is the number of times that a whole sequence occurs, so it must be the same "
            "at every step of it. If there are several sequences, tell them apart with by=."
        )
    return rows[rows[WEIGHT] > 0] if is_partitioned(rows) or not rows[WEIGHT].all() else rows


def weighed_rows(data: Any, weights: Weights | None, variables: Container[Any] | None) -> Any:
    """Return rows in any form as a table that is `weighed`.

    If only some columns are `variables`, ask about any other that seems to hold counts.
    """
    if isinstance(weights, pd.Series) and not isinstance(data, pd.DataFrame):
        weights = weights.to_numpy()
    rows = weighed(data if is_partitioned(data) else as_frame(data), weights, variables or ())
    if variables is not None:
        refuse_frequencies(rows, variables)
    return rows


def weighed_matrix(matrix: Any, weights: Weights | None) -> tuple[Any, Floats | None]:
    """Return the rows of a matrix whose weight is not 0, and their weights."""
    if weights is None:
        return matrix, None
    each = weighed(pd.DataFrame(index=range(matrix.shape[0])), _in_order(weights))[WEIGHT]
    if len(each) < matrix.shape[0]:
        matrix = (matrix.tocsr() if is_sparse(matrix) else matrix)[each.index.to_numpy()]
    return matrix, each.to_numpy()


def weighed_steps(
    reader: SequenceReader, data: Any, by: Any, weights: Weights | None
) -> tuple[Any, Any]:
    """Return `reader.table(data, by)`, `weighed` by row or by sequence."""
    steps, groups = reader.table(data, by)
    labels = by_labels(header(steps), groups)
    if not (weights is None or is_name(weights) or is_partitioned(steps)):
        is_listed = by is None and bool(labels)
        names = sequence_names(steps, labels) if labels else pd.Index(np.zeros(len(steps), int))
        weights = _by_number(weights, names, data) if is_listed else _by_step(weights, names, steps)
    return weighed(steps, weights, reader.variables.names, labels), groups


def _by_number(weights: Any, numbers: pd.Index, sequences: Any) -> Any:
    """Return the weight of each step, from that of each in a list of sequences."""
    each = _in_order(weights)
    if len(each) != (len(sequences) if isinstance(sequences, Sized) else numbers[-1] + 1):
        raise EvidenceError(f"weights= has {len(each):,} numbers, and needs one for each sequence.")
    return each[numbers.to_numpy()]


def _by_step(weights: Any, names: pd.Index, steps: pd.DataFrame) -> Any:
    """Return the weight of each step of a table, from those of its steps or of its sequences."""
    if isinstance(weights, pd.Series) and weights.index.equals(steps.index):
        return weights
    if isinstance(weights, Mapping | pd.Series):
        return _by_label(weights, names, "sequence")
    each = _in_order(weights)
    numbers, sequences = names.factorize()
    return each[numbers] if len(each) == len(sequences) else each


def split_weights(frame: Any) -> tuple[Any, Floats | None]:
    """Return the table without the column `WEIGHT`, and that column if it had one."""
    if not isinstance(frame, pd.DataFrame) or WEIGHT not in frame.columns:
        return frame, None
    return frame.drop(columns=WEIGHT), frame[WEIGHT].to_numpy()


def _with_weights(frame: pd.DataFrame, weights: Any) -> pd.DataFrame:
    if is_name(weights):
        given = column_of(frame, weights).array
        frame = frame.drop(columns=weights, errors="ignore")
    elif isinstance(weights, Mapping | pd.Series):
        given = _by_label(weights, frame.index, "row")
    else:
        given = _in_order(weights)
    if len(given) != len(frame):
        raise EvidenceError(
            f"weights= has {len(given):,} numbers, and the data has {len(frame):,} rows. Give one "
            "for each row, or over time one for each sequence."
        )
    column = pd.Series(given)
    is_time = column.dtype.kind in "mM"
    numbers = pd.to_numeric(
        column.astype(object) if column.dtype == "category" else column, "coerce"
    )
    amounts = numbers.to_numpy(np.float64, na_value=np.nan)
    if (wrong := is_time | ~((amounts >= 0) & (amounts <= _HEAVIEST))).any():
        at = int(wrong.argmax())
        raise EvidenceError(
            f"The weight of row {plain(frame.index[at])!r} must be a number from 0 to "
            f"{_HEAVIEST:g}, not {plain(given[at])!r}."
        )
    frame = frame.copy(deep=False)
    frame[WEIGHT] = amounts
    return frame


def _in_order(weights: Any) -> Any:
    is_list = isinstance(weights, Sized) and not isinstance(weights, set | frozenset | Mapping)
    if not is_list or getattr(weights, "ndim", 1) != 1:
        raise EvidenceError(
            "weights= is the name of a column, or a list with a number for each row or sequence."
        )
    return np.asarray(as_column(weights))


def _by_label(weights: Any, labels: pd.Index, what: str) -> Any:
    series = pd.Series(weights)
    if series.index.equals(labels):
        return series.to_numpy()
    places = series.index.get_indexer(labels) if series.index.is_unique else np.array([-1])
    if (places < 0).any():
        raise EvidenceError(
            f"weights= needs one entry for the {what} {plain(labels[int(places.argmin())])!r}. "
            "To match weights by position and not by label, give a list."
        )
    return series.to_numpy()[places]


def refuse_frequencies(
    rows: Any, variables: Container[Any] | None, declared: Container[Any] = (), by: Any = None
) -> None:
    """Raise for a table whose rows, or sequences, seem to come with a column of their counts.

    `variables` are the columns in use, or None for all. Those `declared` are beyond doubt. Over
    time, `by` is not None.
    """
    frame = header(rows)
    if not isinstance(frame, pd.DataFrame) or WEIGHT in frame.columns:
        return
    groups = by_labels(frame, by)
    if by is not None and not groups:
        return
    for label in frame.columns:
        word = str(label).strip().casefold()
        is_named = _COUNTS.fullmatch(word) is not None
        if not (is_named or (variables is not None and _MAYBE_COUNTS.fullmatch(word))):
            continue
        if label in declared or label in groups or label in (variables or ()):
            continue
        if column_of(frame, label).infer_objects().dtype.kind not in "iuf":
            continue
        others = [other for other in labels_of(frame) if other != label and other not in groups]
        if groups:
            seems = is_named and _distinct(rows, [*groups, label]) == _distinct(rows, groups) > 1
        else:
            seems = _are_distinct(rows, others, only_states=variables is None or not is_named)
        column = rows[label]
        if others and seems and len(column[column != 1]) and not len(column[column < 0]):
            otherwise = "drop it" if variables is not None else "say what it is with kinds="
            raise EvidenceError(
                f"The column {label!r} looks like the number of times that each "
                f"{'sequence' if groups else 'row'} occurs. If it is, pass weights={label!r}; "
                f"if not, {otherwise}."
            )


def _are_distinct(rows: Any, labels: list[Hashable], only_states: bool) -> bool:
    """Return whether no two rows are alike. With `only_states`, each column must have repeats."""
    count = len(rows)
    if count < 2 or not labels or _distinct(rows, labels) < count:
        return False
    if not only_states or len(labels) == 1:
        return True
    return all(_distinct(rows, [label]) < count for label in labels)


def _distinct(rows: Any, labels: list[Hashable]) -> int:
    """Return the number of distinct rows in some columns. Vectors count as all different."""
    if is_partitioned(rows):
        flat = rows if set(labels) <= set(rows.columns) else rows.reset_index()
        return len(flat[labels].drop_duplicates())
    columns = pd.DataFrame({at: column_of(rows, label).array for at, label in enumerate(labels)})
    try:
        return len(columns.drop_duplicates())
    except TypeError:
        return len(rows)
