"""Dask DataFrames, as partitions that are each an ordinary table. Dask is imported on use."""

from collections.abc import Callable, Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd

from pgm.data.frames import column_of, is_partitioned
from pgm.data.grouping import by_labels, sequence_names
from pgm.data.kinds import fractions_in
from pgm.errors import EvidenceError


def header(rows: Any) -> Any:
    """Return a pandas table with the columns and types of `rows`: itself, or an empty one."""
    if not is_partitioned(rows):
        return rows
    from dask.dataframe.utils import make_meta

    return make_meta(rows)


def by_partition(rows: Any, answer: Callable[..., Any], *args: Any) -> Any:
    """Return the lazy Dask collection of `answer(partition, *args)`, which keeps its rows' index.

    A mistake in the question or in the names of the columns is raised at once.
    """
    return rows.map_partitions(
        answer, *args, meta=answer(header(rows), *args), enforce_metadata=False
    )


def whole_sequences(rows: Any, by: Any) -> tuple[list[Any], pd.Index | None]:
    """Return delayed tables that each hold only whole sequences, and the names of all those.

    The pieces of a sequence that lies in several partitions are joined, in order, in one of them.
    """
    import dask

    parts = rows.to_delayed()
    if not (labels := by_labels(header(rows), by)):
        if len(parts) > 1:
            raise EvidenceError(
                f"The data is one sequence in {len(parts)} partitions, and its steps depend on one "
                "another. Name the column that tells sequences apart with by=, or if it is all "
                "one, use data.repartition(npartitions=1)."
            )
        return parts, None
    held = dask.compute(*[dask.delayed(_distinct_names)(part, labels) for part in parts])
    sequences, names = held[0].append(list(held[1:])).factorize()
    holders = np.repeat(np.arange(len(parts)), list(map(len, held)))
    # Taking its holders in turn spreads the load when every sequence is in every partition.
    counts = np.bincount(sequences)
    turns = np.cumsum(counts) - counts + np.arange(len(names)) % counts
    owners = holders[np.argsort(sequences, kind="stable")][turns][sequences]
    pieces: dict[int, list[Any]] = {}
    for holder, (part, keys) in enumerate(zip(parts, held, strict=True)):
        goes_to = owners[slice(*np.searchsorted(holders, [holder, holder + 1]))]
        for owner in np.unique(goes_to).tolist():
            some = keys[goes_to == owner]
            piece = part if len(some) == len(keys) else dask.delayed(_rows_of)(part, labels, some)
            pieces.setdefault(owner, []).append(piece)
    joined = [dask.delayed(pd.concat)(pieces[owner]) for owner in sorted(pieces)]
    return joined or parts[:1], names.set_names(labels)


def by_sequence(rows: Any, by: Any, answer: Callable[[Any], Any]) -> Any:
    """Return `answer(table)` for one sequence, or the lazy Dask Series of it for each of many."""
    import dask
    import dask.dataframe

    parts, names = whole_sequences(rows, by)
    answers = [dask.delayed(answer)(part) for part in parts]
    if names is None:
        return answers[0].compute()
    ordered = dask.delayed(_in_order)(answers, names)
    return dask.dataframe.from_delayed([ordered], meta=answer(header(rows)), verify_meta=False)


def distinct_values(
    rows: Any, labels: list[Hashable], declared: Collection[Hashable]
) -> list[tuple["pd.Series[Any]", int]]:
    """Return enough values of each column to tell its kind and states, and how many it has.

    One fraction shows a column of measurements, unless it is `declared` to hold states.
    """
    import dask

    found = dask.compute(*[dask.delayed(_distinct)(p, labels, declared) for p in rows.to_delayed()])
    columns = []
    for parts in zip(*found, strict=True):
        filled = [values for values, _ in parts if len(values)] or [parts[0][0]]
        columns.append((pd.concat(filled, ignore_index=True), sum(count for _, count in parts)))
    return columns


def _distinct(
    frame: pd.DataFrame, labels: list[Hashable], declared: Collection[Hashable]
) -> list[tuple["pd.Series[Any]", int]]:
    found = []
    for label in labels:
        column = column_of(frame, label)
        fraction = column[:0] if label in declared else fractions_in(column)[:1]
        found.append((fraction if len(fraction) else column.drop_duplicates(), column.count()))
    return found


def _distinct_names(frame: pd.DataFrame, labels: list[Hashable]) -> pd.Index:
    return sequence_names(frame, labels).unique()


def _rows_of(frame: pd.DataFrame, labels: list[Hashable], names: pd.Index) -> pd.DataFrame:
    return frame[sequence_names(frame, labels).isin(names)]


def _in_order(answers: list[Any], names: pd.Index) -> Any:
    return pd.concat(answers).reindex(names)
