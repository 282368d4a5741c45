"""The one reader of a decision rule: which action to take, or how likely each is, in each case."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm.arrays import Floats, Ints, row_numbers
from pgm.data.states import States, is_missing, plain
from pgm.data.table import numbers
from pgm.errors import EvidenceError, ModelError, listing, repair

_DISTRIBUTION = Mapping, pd.Series, list, np.ndarray


class Choices(NamedTuple):
    """The actions that have a chance. A case that the rule leaves out has none."""

    cases: Ints
    """The combination of observed states, numbered with the last fastest."""
    actions: Ints
    chances: Floats
    """Not yet checked to be distributions."""


def read_choices(actions: States, observed: Sequence[States], keys: Any, entries: Any) -> Choices:
    """Return the rule that has each of `entries` at its key.

    A key is a state, or a tuple unless just one variable is `observed`. An entry is an action, a
    distribution or a hole, or `entries` is a DataFrame with a column for each action.
    """
    cases = _cases(actions, observed, keys)
    if isinstance(entries, pd.DataFrame):
        table = numbers("the policy", entries)
        table[np.isnan(table).all(axis=1)] = 0
        rows, columns = np.nonzero(table)
        chosen = _positions(actions, entries.columns.tolist(), "action")
        return Choices(cases[rows], chosen[columns], table[rows, columns])
    is_typed = getattr(entries, "dtype", object) != np.dtype(object)
    if is_typed or not any(issubclass(kind, _DISTRIBUTION) for kind in set(map(type, entries))):
        chosen = _codes(actions, entries, "action")
        rows = np.flatnonzero(chosen >= 0)
        return Choices(cases[rows], chosen[rows], np.ones(len(rows)))
    listed = [_distribution(actions, entry) for entry in entries]
    labels = list(dict.fromkeys(action for each in listed for action in each))
    cells = [[each.get(action, 0.0) for action in labels] for each in listed]
    frame = pd.DataFrame(cells, columns=pd.Index(labels, dtype=object, tupleize_cols=False))
    return read_choices(actions, observed, keys, frame)


def _distribution(actions: States, entry: Any) -> Mapping[Any, Any]:
    if isinstance(entry, Mapping | pd.Series):
        _positions(actions, list(entry.keys()), "action")
        return dict(entry.items())
    if not isinstance(entry, _DISTRIBUTION):
        return {} if _codes(actions, [entry], "action")[0] < 0 else {entry: 1.0}
    chances = numbers("the policy", entry)
    if chances.shape != (len(actions),):
        raise ModelError(
            f"The policy has the list {entry!r}, which needs a chance for each action: "
            f"{listing(actions.labels)}."
        )
    return dict(zip(actions, chances, strict=True))


def _cases(actions: States, observed: Sequence[States], keys: Any) -> Ints:
    keys = keys.tolist() if isinstance(keys, pd.MultiIndex) else keys
    if len(observed) == 1:
        return _positions(observed[0], keys, "state")
    for key in keys:
        if not isinstance(key, tuple) or len(key) != len(observed) or any(map(is_missing, key)):
            raise ModelError(
                f"The policy for {actions.name} has the key {key!r}, but each needs one state for "
                f"each variable that it observes ({listing([d.name for d in observed]) or 'none'})"
                ". To name the variables, give a Series with a named index."
            )
    columns = [
        (_codes(states, [key[axis] for key in keys], "state"), len(states))
        for axis, states in enumerate(observed)
    ]
    return _distinct(row_numbers(columns, len(keys)), keys)


def _positions(domain: States, labels: Any, kind: str) -> Ints:
    """Return the position of each of `labels`, which are distinct and have no hole."""
    codes = _codes(domain, labels, kind)
    if codes.min(initial=0) < 0:
        raise ModelError(f"The policy has an entry for no {kind} (None or NaN).")
    return _distinct(codes, labels)


def _distinct(codes: Ints, labels: Any) -> Ints:
    if (repeated := pd.Index(codes).duplicated()).any():
        raise ModelError(f"The policy lists {plain(labels[int(repeated.argmax())])!r} twice.")
    return codes


def _codes(domain: States, labels: Any, kind: str) -> Ints:
    try:
        return domain.encode(labels).astype(np.int64)
    except EvidenceError as error:
        unknown = [each for each in labels if not is_missing(each) and domain.find(each) is None]
        if not unknown:
            raise ModelError(str(error)) from None
        raise ModelError(
            f"The policy cannot be followed: there is no {kind} {plain(unknown[0])!r}. "
            + repair(unknown[0], domain.labels)
        ) from None
