"""An MDP written as a table of outcomes."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Flags, Floats, Ints
from pgm.data.foreign import in_pandas
from pgm.data.states import States, factorize, plain
from pgm.data.table import first_seen
from pgm.errors import EvidenceError, ModelError, listing, nearest
from pgm.templates.end import END
from pgm.templates.mdps.outcomes import Dynamics, Outcomes

COLUMNS = ("state", "action", "next_state", "probability", "reward")
_ENDING = re.compile(r"(is_?)?(done|end(s|ed)?|final|finished|absorbing|terminal)", re.IGNORECASE)
"""Other names that tables give to the column `terminated`."""


def from_table(table: Any, discount: float, states: Any, actions: Any) -> Dynamics:
    """Return the dynamics in a DataFrame with a row for each outcome."""
    table = _checked(table)
    terminated = _terminated(table)
    state_domain, origin = _column(table, "state", states)
    action_domain, action = _column(table, "action", actions)
    state_domain, target = _next_states(table, state_domain, terminated, closed=states is not None)
    if states is None:
        _refuse_misspellings(state_domain, np.setxor1d(origin, target[target >= 0]))
    if END in state_domain.labels and state_domain.position(END) in origin:
        raise ModelError("pgm.END is where episodes are over, so it cannot have rows of its own.")
    probability = _finite(table, "probability")
    outcomes = Outcomes(origin, action, target, probability, _finite(table, "reward"), terminated)
    return Dynamics.of(state_domain, action_domain, outcomes, discount)


def _refuse_misspellings(states: States, suspects: Ints) -> None:
    """Ask about a state that is never left, or never entered, and is spelt almost like another."""
    spellings = {
        spelling: label
        for label in (states[at] for at in suspects.tolist())
        for spelling in _slips(label)
    }
    for other in states if spellings else ():
        for label in (spellings.get(spelling, other) for spelling in _slips(other)):
            if label != other:
                raise ModelError(
                    f"The table has both the states {label!r} and {other!r}, and {label!r} is in "
                    "only one of the columns 'state' and 'next_state'. If they are one state, "
                    "spell it one way. If they are two, rename one, or list all in states=."
                )


def _slips(label: Any) -> Iterable[str]:
    """Return the text of a label without case or spaces, and a word without each inner letter."""
    if not isinstance(label, str):
        return []
    text = "".join(label.split()).casefold()
    # Codes such as "HHTH" and "s12" differ in one character on purpose.
    if len(set(text)) < 4 or not text.replace("_", "").isalpha():
        return [text]
    return [text, *(text[:at] + text[at + 1 :] for at in range(1, len(text) - 1))]


def _checked(table: Any) -> pd.DataFrame:
    wanted = f"the columns {listing(COLUMNS)} and optionally 'terminated'"
    table = in_pandas(table)
    if not isinstance(table, pd.DataFrame):
        raise ModelError(
            f"An MDP takes a DataFrame with {wanted}, not a {type(table).__name__}. For a matrix "
            "per action, use MDP.from_arrays."
        )
    if set(table.index.names) & (set(COLUMNS) - set(table.columns)):
        table = table.reset_index()
    others = [column for column in table.columns if column not in (*COLUMNS, "terminated")]
    for column in (*COLUMNS, "terminated"):
        if (count := list(table.columns).count(column)) > 1:
            raise ModelError(f"The table has the column {column!r} more than once.")
        guess = nearest(column, others, cutoff=0.6 if column in COLUMNS else 0.75)
        if column == "terminated":
            guess = next((other for other in others if _ENDING.fullmatch(str(other))), guess)
        if not count and (column in COLUMNS or guess is not None):
            advice = "" if guess is None else f" Rename {guess!r} if it is meant, or drop it."
            raise ModelError(f"The table has no column {column!r}; an MDP needs {wanted}.{advice}")
    if table.empty:
        raise ModelError("The table has no rows; an MDP needs at least one state with an action.")
    return pd.DataFrame(table, copy=False)


def _refuse(table: pd.DataFrame, wrong: Flags, column: str, advice: str) -> None:
    """Raise `ModelError` for the first row that is `wrong`, if there is one."""
    if wrong.any():
        row = int(wrong.argmax())
        state, action, value = (plain(table[each].iloc[row]) for each in (*COLUMNS[:2], column))
        raise ModelError(
            f"Row {plain(table.index[row])!r} (state {state!r}, action {action!r}) has the "
            f"{column} {value!r}. {advice}"
        )


def _terminated(table: pd.DataFrame) -> Flags:
    if "terminated" not in table:
        return np.zeros(len(table), np.bool_)
    codes = States("terminated", (False, True)).encode(table["terminated"], ignore_unknown=True)
    _refuse(table, codes == MISSING, "terminated", "Give True or False.")
    return np.asarray(codes == 1)


def _finite(table: pd.DataFrame, column: str) -> Floats:
    _refuse(table, np.full(1, table[column].dtype.kind in "cmM"), column, "Give a real number.")
    values = pd.to_numeric(table[column], errors="coerce").to_numpy(np.float64, na_value=np.nan)
    _refuse(table, ~np.isfinite(values), column, "Give a finite number.")
    return values


def _column(table: pd.DataFrame, name: str, declared: Any) -> tuple[States, Ints]:
    """Return the labels of a column, declared or else in the order met, and each row's."""
    column = table[name]
    _refuse(table, column.isna().to_numpy(), name, "Every row needs one.")
    if declared is None and isinstance(column.dtype, pd.CategoricalDtype):
        declared = column.cat.categories
    try:
        if declared is None:
            codes, labels = first_seen("the MDP", column)
            return States(name, labels), codes
        domain = States(name, declared)
        return domain, domain.encode(column).astype(np.int64)
    except (EvidenceError, TypeError) as error:
        raise ModelError(f"The column {name!r} cannot be read: {error}") from None


def _next_states(
    table: pd.DataFrame, domain: States, terminated: Flags, closed: bool
) -> tuple[States, Ints]:
    """Return the states with any that are only arrived in, and each row's next state."""
    try:
        keys, labels = factorize(table["next_state"])
    except TypeError as error:
        raise ModelError(f"The column 'next_state' cannot be read: {error}") from None
    _refuse(table, (keys < 0) & ~terminated, "next_state", "Only a terminated row may lack one.")
    found = np.full(len(labels) + 1, MISSING)
    new: list[Any] = []
    for key in pd.unique(keys[keys >= 0]).tolist():
        if (position := domain.find(labels[key])) is None:
            if closed:
                raise ModelError(domain.no_such(labels[key], ", which is a next_state"))
            position = len(domain) + len(new)
            new.append(labels[key])
        found[key] = position
    return States(domain.name, [*domain, *new]) if new else domain, found[keys]
