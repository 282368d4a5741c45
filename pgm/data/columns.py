"""The one matcher of a table's columns to a model's variables."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm.data.evidence import Observable, components_of
from pgm.data.frames import column_of, labels_of
from pgm.data.states import States
from pgm.errors import EvidenceError, listing, nearest
from pgm.graph.variables import Variables

_ALIKE = 0.74
"""The share of their letters that a misspelling and its name have in common, at the least."""
_NAMES_FOR_A_KEY = 4
"""Any one of the names that share a key shows the slip, and a few keep the search linear."""


def find_columns(
    frame: pd.DataFrame,
    names: Variables,
    observables: Sequence[Observable] = (),
    besides: Collection[Hashable] = (),
    without: Collection[int] = (),
    whole: Collection[int] = (),
) -> dict[int, Any]:
    """Return each variable's column or index level; for a vector, its entries' columns.

    Other columns are ignored, unless they look like a mistake, which those `besides` do not.
    The variables `without` are left out, and do not count as a match. The vectors `whole` need
    all of their entries, or none.
    """
    labels = labels_of(frame)
    found, entries = _vectors(frame, names, observables, whole)
    taken = {entry for variable in whole if variable in found for entry in found[variable].columns}
    others = []
    for label in labels:
        variable = None if label in taken else names.find(label)
        if variable in found:
            raise EvidenceError(f"The data has more than one column for {label!r}.")
        if variable is not None:
            found[variable] = column_of(frame, label)
        elif label not in besides and label not in entries:
            others.append(label)
    if others:
        absent = [name for variable, name in enumerate(names) if variable not in found]
        _refuse_slips(frame, others, [*absent, *[e for e in entries if e not in frame.columns]])
        _refuse_split_columns(frame, others, found.values())
    usable = {variable: found[variable] for variable in found if variable not in without}
    if not usable and (unread := [label for label in others if label in frame.columns]):
        variables = [name for variable, name in enumerate(names) if variable not in without]
        raise EvidenceError(
            f"No column names a variable to go by. The columns are {listing(unread)}, and the "
            f"variables are {listing(variables)}."
        )
    return usable


def _vectors(
    frame: pd.DataFrame, names: Variables, observables: Sequence[Observable], whole: Collection[int]
) -> tuple[dict[int, Any], dict[Hashable, None]]:
    """Return the table of each vector that has a column for an entry, and all their entries."""
    found = {}
    labels: dict[Hashable, None] = {}
    for variable, observable in enumerate(observables):
        if (entries := components_of(observable)) is None:
            continue
        name = names.names[variable]
        absent = [entry for entry in entries if entry not in frame.columns]
        if len(absent) == len(entries) or (name in frame.columns and name not in entries.labels):
            continue
        if variable in whole and absent:
            raise EvidenceError(
                f"The data has no column for {listing(absent)}, of {name}. Add them, as in "
                f"rows.reindex(columns=model.node({name!r}).probabilities.columns, fill_value=0)."
            )
        if variable in whole or _are_entries(entries, absent, names):
            found[variable] = _table_of(frame, list(entries))
            labels |= dict.fromkeys(entries)
    return found, labels


def _table_of(frame: pd.DataFrame, labels: list[Any]) -> pd.DataFrame:
    """Return the columns with these `labels`, and one of holes for each that is absent."""
    own = frame.columns.tolist()
    if labels[0] in own and frame.columns.is_unique:
        first = own.index(labels[0])
        if own[first : first + len(labels)] == labels:
            return frame.iloc(axis=1)[first : first + len(labels)]
    return frame.reindex(columns=labels)


def _are_entries(entries: States, absent: list[Any], names: Variables) -> bool:
    """Numbered columns could be anything, so they count only as a full set that names nothing."""
    if isinstance(entries[0], str):
        return any(names.find(entry) is None for entry in set(entries).difference(absent))
    return not absent and all(names.find(entry) is None for entry in entries)


def _refuse_slips(frame: pd.DataFrame, others: list[Hashable], absent: list[Any]) -> None:
    for label, name in near_misses(others, absent):
        # An index is often named for something else, so only the same word counts there.
        if label in frame.columns or _letters(label) == _letters(name):
            raise EvidenceError(
                f"The column {label!r} names no variable, and there is no column for {name!r}. "
                f"Rename it to {name!r}, or drop it if it is something else."
            )


def _refuse_split_columns(frame: pd.DataFrame, others: list[Any], found: Iterable[Any]) -> None:
    """A name that is misspelt in some of the rows makes a second column, with just those."""
    ignored = set(others)
    is_ignored = np.array([label in ignored for label in frame.columns.tolist()], bool)
    holes = frame.iloc[:, is_ignored & ~frame.columns.duplicated(keep=False)].isna()
    partial = holes.columns[holes.to_numpy(bool).any(axis=0)].tolist()
    columns = {column.name: column for column in found if column.ndim == 1} if partial else {}
    for label, name in near_misses(partial, columns):
        filled = ~holes[label].to_numpy()
        if filled.any() and not columns[name].notna().to_numpy()[filled].any():
            raise EvidenceError(
                f"{label!r} names no variable, and the rows that have it have no {name!r}. "
                f"Rename it to {name!r}, or drop it if it is something else."
            )


def near_misses(labels: Collection[Any], names: Collection[Any]) -> Iterator[tuple[Any, Any]]:
    """Yield each of `labels` that looks like a misspelling of one of `names`, with that name.

    Only spellings that share a key are compared, so the time is linear in their number.

    >>> list(near_misses(["Sensor1", "colour", "Day"], ["Sensor2", "Color"]))
    [('colour', 'Color')]
    """
    if not (labels and names):
        return
    known = defaultdict(list)
    for name in names:
        for key in _keys(name):
            known[key].append(name)
    for label in labels:
        alike = [name for key in _keys(label) for name in known.get(key, [])[:_NAMES_FOR_A_KEY]]
        if not alike:
            continue
        same = [name for name in alike if _letters(name) == _letters(label)]
        same += [name for name in alike if _is_anagram(name, label)]
        guess = same[0] if same else nearest(label, alike, _ALIKE)
        if guess is not None:
            yield label, guess


def _letters(label: object) -> str:
    return re.sub(r"[\s_.-]", "", str(label)).casefold()


def _is_anagram(first: object, second: object) -> bool:
    """A swap of two letters leaves little in common in a word of three."""
    return len(letters := _letters(first)) > 2 and sorted(letters) == sorted(_letters(second))


def _keys(label: object) -> list[str]:
    """Return keys, one of which a slip leaves as it was. `Sensor1` is no slip for `Sensor2`."""
    text = _letters(label)
    digits = re.sub(r"\D", "", text)
    shorter = [f"{digits}_{text[:at]}{text[at + 1 :]}" for at in range(len(text))]
    starts = [f"{digits}_{text[:length]} " for length in range(len(text), 2, -1)]
    ends = [f"{digits}_ {text[-length:]}" for length in range(len(text), 2, -1)]
    return [text, f"{digits}_{text}", *shorter, *starts, *ends]
