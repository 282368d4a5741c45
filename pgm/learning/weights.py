"""`weights=`: the number of cases that each row, or each sequence, stands for.

Weights travel as one more column of the table, so that they stay with their rows in partitions.
"""

import re
from collections.abc import Container, Hashable, Mapping, Sequence, Sized
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pgm.arrays import Array, Floats
from pgm.data.frames import as_column, column_of, is_partitioned, labels_of
from pgm.data.grouping import by_labels, sequence_names
from pgm.data.partitions import header
from pgm.data.sequences import SequenceReader
from pgm.data.states import plain
from pgm.errors import EvidenceError, repair
from pgm.graph.variables import Name, is_name

Weights: TypeAlias = Name | Sequence[float] | Mapping[Any, float] | Array | pd.Series
"""The name of a column, or a number for each row or sequence."""

WEIGHT = "(weight)"
_COUNTS = re.compile(
    r"n|(.*[\s_.])?(counts?|freqs?|frequency|frequencies)|occurrences|tally"
    r"|(n|no|num|number)[\s_.]*(of[\s_.]*)?(cases|rows|obs|observations)"
)
_MAYBE_COUNTS = re.compile(r"cases|len|num|number|proportion|size|times|total|weights?")


def weighed(rows: Any, weights: Weights | None, variables: Container[Any] = ()) -> Any:
    """Return a pandas or Dask table with the column `WEIGHT`, and no rows in which that is 0."""
    if weights is None:
        return rows
    if is_name(weights):
        labels = labels_of(header(rows))
        if weights not in labels:
            raise EvidenceError(f"weights={weights!r} names no column. {repair(weights, labels)}")
        if weights in variables:
            raise EvidenceError(f"{weights!r} is a variable, so it cannot also hold the weights.")
    if not is_partitioned(rows):
        return _with_weights(rows, weights)
    if not is_name(weights):
        raise EvidenceError("With a Dask DataFrame, weights= is the name of one of its columns.")
    return rows.map_partitions(_with_weights, weights, meta=_with_weights(header(rows), weights))


def weighed_steps(
    reader: SequenceReader, data: Any, by: Any, weights: Weights | None
) -> tuple[Any, Any]:
    """Return `reader.table(data, by)`, `weighed` by row or by sequence."""
    steps, groups = reader.table(data, by)
    if weights is None or is_name(weights) or is_partitioned(steps):
        return weighed(steps, weights, reader.variables.names), groups
    labels = by_labels(steps, groups)
    names = sequence_names(steps, labels) if labels else pd.Index(np.zeros(len(steps), np.int64))
    is_listed = by is None and bool(labels)
    if isinstance(weights, pd.Series) and weights.index.equals(steps.index) and not is_listed:
        return weighed(steps, weights), groups
    if isinstance(weights, Mapping | pd.Series) and not is_listed:
        return weighed(steps, _by_label(weights, names, "sequence")), groups
    each = _in_order(weights)
    if is_listed and (len(each) != len(data) if isinstance(data, Sized) else len(each) <= names[-1]):
        raise EvidenceError(f"weights= has {len(each):,} numbers, and needs one for each sequence.")
    places = names.to_numpy() if is_listed else names.factorize()[0]
    by_sequence = is_listed or len(each) == places.max(initial=-1) + 1
    return weighed(steps, each[places] if by_sequence else each), groups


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
    numbers = pd.to_numeric(column.astype(object) if column.dtype == "category" else column, "coerce")
    amounts = numbers.to_numpy(np.float64, na_value=np.nan)
    if (wrong := is_time | ~((amounts >= 0) & (amounts < np.inf))).any():
        at = int(wrong.argmax())
        raise EvidenceError(
            f"The weight of row {plain(frame.index[at])!r} must be a finite number, 0 or more, "
            f"not {plain(given[at])!r}."
        )
    frame = frame.copy(deep=False)
    frame[WEIGHT] = amounts
    return frame if amounts.all() else frame[amounts > 0]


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
            f"weights= needs just one entry for the {what} {plain(labels[places.argmin()])!r}. To "
            "match weights by position and not by label, give a list."
        )
    return series.to_numpy()[places]


def refuse_frequencies(
    rows: Any, variables: Container[Any] | None, declared: Container[Any] = (), by: Any = None
) -> None:
    """Raise for a table whose rows, or sequences, seem to come with a column of their counts.

    `variables` are the columns in use, or None if that is all of them, but those `declared`.
    """
    frame = header(rows)
    if not isinstance(frame, pd.DataFrame) or WEIGHT in frame.columns:
        return
    groups = by_labels(frame, by)
    for label in frame.columns:
        word = str(label).strip().casefold()
        is_named = _COUNTS.fullmatch(word) is not None
        if not (is_named or (variables is not None and _MAYBE_COUNTS.fullmatch(word))):
            continue
        if label in declared or label in groups or label in (variables or ()):
            continue
        if column_of(frame, label).dtype.kind not in "iuf":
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
