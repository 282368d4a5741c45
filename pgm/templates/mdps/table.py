"""An MDP written as a table of outcomes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Flags, Floats, Ints
from pgm.data.states import States, factorize, plain
from pgm.data.table import first_seen
from pgm.errors import EvidenceError, ModelError, listing, nearest
from pgm.solvers.bellman.backups import row_sums
from pgm.solvers.bellman.process import Process, offsets, places
from pgm.templates.end import END
from pgm.templates.mdps.dynamics import Dynamics, Outcomes, rescale

COLUMNS = ("state", "action", "next_state", "probability", "reward")


def from_table(table: Any, discount: float, states: Any, actions: Any) -> Dynamics:
    """Return the dynamics in a DataFrame with a row for each outcome."""
    table = _checked(table)
    terminated = _terminated(table)
    state_domain, origin = _column(table, "state", states)
    action_domain, action = _column(table, "action", actions)
    state_domain, target = _next_states(table, state_domain, terminated, closed=states is not None)
    probability, reward = (_finite(table, column) for column in ("probability", "reward"))

    # Terminal states take a pair of their own, which has no outcomes.
    size, width = len(state_domain), len(action_domain) + 1
    keys = origin * width + action + 1
    order = np.argsort(keys, kind="stable")
    idle = np.flatnonzero(np.bincount(origin, minlength=size) == 0)
    keys = keys[order]
    pairs = np.sort(np.append(keys[np.diff(keys, prepend=-1) > 0], idle * width), kind="stable")
    order = order[possible := probability[order] != 0]
    starts = places(np.append(np.searchsorted(keys[possible], pairs), len(order)))
    listed = Outcomes(starts, target[order], probability[order], reward[order], terminated[order])
    first = offsets(np.bincount(pairs // width, minlength=size))
    draft = Dynamics(
        state_domain, action_domain, _process(first, listed, discount), pairs % width - 1, listed
    )
    if END in state_domain.labels and not draft.terminal[state_domain.position(END)]:
        raise ModelError("pgm.END is where episodes are over, so it cannot have rows of its own.")
    sums = row_sums(draft.process) + draft.process.ends
    defect = rescale(
        listed.probability, starts, np.where(draft.pair_actions < 0, 1, sums), draft.where
    )
    process = draft.process if abs(sums - 1).max() <= defect else _process(first, listed, discount)
    ends = np.where(draft.pair_actions < 0, 1, process.ends)
    return replace(draft, process=replace(process, ends=ends, defect=defect))


def _process(first: Any, listed: Outcomes, discount: float) -> Process:
    starts, target, probability, reward, terminated = listed
    count = len(starts) - 1
    pair = np.repeat(np.arange(count), np.diff(starts))
    rewards = np.bincount(pair, probability * reward, count).astype(np.float64)
    # A sure reward is kept exactly.
    some = np.zeros(count)
    some[pair] = reward
    np.copyto(rewards, some, where=np.bincount(pair, reward != some[pair], count) == 0)
    stakes = np.bincount(pair, probability * np.abs(reward), count)
    # A fair bet must come to exactly 0, or repeating it for ever would seem to pay.
    rewards[np.abs(rewards) <= 4 * np.finfo(float).eps * stakes] = 0
    ends = np.bincount(pair[terminated], probability[terminated], count).astype(np.float64)
    on = ~terminated
    rows = offsets(np.bincount(pair[on], minlength=count)), places(target[on]), probability[on]
    return Process(first, rows, ends, rewards, discount)


def _checked(table: Any) -> pd.DataFrame:
    wanted = f"the columns {listing(COLUMNS)} and optionally 'terminated'"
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
        if column == "terminated" and "done" in others:
            guess = "done"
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
