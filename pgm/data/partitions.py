"""Dask DataFrames, as partitions that are each an ordinary table. Dask is imported on use."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pgm.errors import EvidenceError, repair


def is_partitioned(data: object) -> bool:
    """Return whether `data` is a Dask DataFrame or Series."""
    return hasattr(data, "npartitions") and hasattr(data, "to_delayed")


def by_partition(rows: Any, answer: Callable[..., Any], *args: Any) -> Any:
    """Return the lazy Dask collection of `answer(partition, *args)`, which keeps its rows' index.

    A mistake in the question or in the names of the columns is raised at once.
    """
    return rows.map_partitions(
        answer, *args, meta=answer(rows._meta, *args), enforce_metadata=False
    )


def whole_sequences(rows: Any, by: Any) -> tuple[list[Any], pd.Index | None]:
    """Return delayed tables that each hold only whole sequences, and the names of all those.

    The pieces of a sequence that lies in several partitions are joined, in order, in one of them.
    """
    import dask

    parts = rows.to_delayed()
    if by is None:
        if len(parts) > 1:
            raise EvidenceError(
                f"The data is one sequence in {len(parts)} partitions, and its steps depend on one "
                "another. Name the column that tells sequences apart with by=, or if it is all "
                "one, use data.repartition(npartitions=1)."
            )
        return parts, None
    _keys(rows._meta, by)
    held = dask.compute(*[dask.delayed(_distinct_keys)(part, by) for part in parts])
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
            piece = part if len(some) == len(keys) else dask.delayed(_rows_of)(part, by, some)
            pieces.setdefault(owner, []).append(piece)
    joined = [dask.delayed(pd.concat)(pieces[owner]) for owner in sorted(pieces)]
    return joined or parts[:1], names.rename(by)


def by_sequence(rows: Any, by: Any, answer: Callable[[Any], Any]) -> Any:
    """Return `answer(table)` for one sequence, or the lazy Dask Series of it for each of many."""
    import dask
    import dask.dataframe

    parts, names = whole_sequences(rows, by)
    answers = [dask.delayed(answer)(part) for part in parts]
    if names is None:
        return answers[0].compute()
    ordered = dask.delayed(_in_order)(answers, names)
    return dask.dataframe.from_delayed([ordered], meta=answer(rows._meta), verify_meta=False)


def _keys(frame: pd.DataFrame, by: Any) -> pd.Index:
    if by in frame.index.names and by not in frame.columns:
        return frame.index.get_level_values(by)
    if by not in frame.columns:
        raise EvidenceError(f"There is no column {by!r} to group by. {repair(by, frame.columns)}")
    keys: pd.Index = pd.Index(frame[by])
    return keys


def _distinct_keys(frame: pd.DataFrame, by: Any) -> pd.Index:
    keys = _keys(frame, by).unique()
    if keys.hasnans:
        raise EvidenceError(f"A row has no {by!r}, so it belongs to no sequence.")
    return keys


def _rows_of(frame: pd.DataFrame, by: Any, keys: pd.Index) -> pd.DataFrame:
    return frame[_keys(frame, by).isin(keys)]


def _in_order(answers: list[Any], names: pd.Index) -> Any:
    return pd.concat(answers).reindex(names)
