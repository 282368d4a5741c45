"""Sequences as users give them to a learner, made into one long table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm.data.evidence import as_frame
from pgm.data.partitions import is_partitioned
from pgm.data.series import check_steps
from pgm.data.states import States
from pgm.errors import EvidenceError, listing
from pgm.graph.variables import Name
from pgm.learning.columns import refuse_file, unused

_VISITS = 2


def is_several(data: Any, vectors: bool = False) -> bool:
    """Return whether `data` is a list of sequences. With `vectors`, a step is itself a list."""
    if not isinstance(data, list | tuple):
        return False
    first = next((each for each in data if each is not None), None)
    if not isinstance(first, list | range | np.ndarray | pd.Series | pd.DataFrame):
        return False
    return not vectors or isinstance(first, pd.DataFrame) or any(map(np.ndim, first))


def spelt_out(data: Any, states: Sequence[States] | None = None) -> Any:
    """Return a list of strings or tuples as a list of sequences, unless each is one state.

    Where the `states` are not known, a repeat shows that they are.

    >>> spelt_out(["aba", "bba"]), spelt_out(["wet", "dry", "wet"])
    ([['a', 'b', 'a'], ['b', 'b', 'a']], ['wet', 'dry', 'wet'])
    """
    refuse_file(data)
    if isinstance(data, str | Iterator):
        data = list(data)
    if not isinstance(data, list | tuple) or not all(isinstance(x, str | tuple) for x in data):
        return data
    if states is None:
        several = any(len(each) > 1 for each in data) and len(set(map(repr, data))) == len(data)
        if several and len(data) > 1 and isinstance(data[0], str):
            _refuse_words(data)
    else:
        whole, part = (
            any(domain.find(label) is not None for domain in states for label in labels)
            for labels in (data[:1], data[0][:1] if data else ())
        )
        several = part and not whole
    return [list(each) for each in data] if several else data


def _refuse_words(texts: Sequence[Any]) -> None:
    """Sequences come back to their states, which the letters of a few words seldom do."""
    letters = [letter for text in texts for letter in text]
    if len(letters) < _VISITS * len(set(letters)):
        raise EvidenceError(
            f"{listing(texts, most=4)} may be one sequence of states, or several sequences of "
            "characters. Pass [words] for the first, or [list(text) for text in texts] for the "
            "second."
        )


def as_long(data: Any, name: Name, by: Any = None, vectors: bool = False) -> tuple[Any, Any]:
    """Return a table with a row for each step, and its column that tells sequences apart, if any.

    `data` is a table, one sequence, or a list of either. Bare values make the column `name`.

    >>> as_long([["a", "b"], ["b"]], "X")[0]
       X  sequence
    0  a         0
    1  b         0
    2  b         1
    """
    if is_partitioned(data):
        return (data if data.ndim == 2 else data.to_frame(name)), by
    if not is_several(data, vectors):
        frame = _table(data, name)
        if (
            by is not None
            and by not in frame.columns
            and not isinstance(data, pd.Series | pd.DataFrame)
        ):
            raise EvidenceError(f"With by=, give a DataFrame that has the column {by!r}.")
        return frame, by
    if by is not None:
        raise EvidenceError("Give either a list of sequences, or one table and by=, not both.")
    for each in data:
        if isinstance(each, str) or not isinstance(each, Iterable):
            raise EvidenceError(f"The data is a list of sequences, but {each!r} is not one.")
        if isinstance(each, pd.Series | pd.DataFrame):
            check_steps(each)
    if all(isinstance(each, list) for each in data):
        frame = _table([step for each in data for step in each], name)
    elif _are_alike(data):
        frame = _table(np.concatenate(data), name)
    else:
        frame = pd.concat([_table(each, name) for each in data if len(each)] or [_table([], name)])
    by = unused("sequence", frame.columns)
    frame = frame.reset_index(drop=True)
    frame[by] = np.repeat(np.arange(len(data)), list(map(len, data)))
    return frame, by


def _are_alike(sequences: Sequence[Any]) -> bool:
    """Return whether `sequences` are arrays whose steps have one type and one shape."""
    arrays = all(type(each) is np.ndarray for each in sequences)
    return arrays and len({(each.dtype, each.shape[1:]) for each in sequences}) == 1


def _table(sequence: Any, name: Name) -> pd.DataFrame:
    if isinstance(sequence, pd.DataFrame | Mapping):
        return as_frame(sequence)
    if isinstance(sequence, np.ndarray) and sequence.ndim == 2:
        sequence = sequence[:, 0] if sequence.shape[1] == 1 else list(sequence)
    if isinstance(sequence, pd.Series):
        return sequence.to_frame(name)
    if isinstance(sequence, pd.Index | pd.Categorical | np.ndarray):
        return pd.DataFrame({name: sequence}, copy=False)
    if not isinstance(sequence, Iterable) or isinstance(sequence, set | frozenset):
        raise EvidenceError(
            f"A sequence has an entry for each step, in order, unlike {sequence!r}."
        )
    steps = list(sequence)
    if type(next((step for step in steps if step is not None), None)) is dict:
        return as_frame(steps)
    return pd.DataFrame({name: pd.Series(np.fromiter(steps, object, len(steps)), dtype=object)})
