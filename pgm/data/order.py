"""Signs that the rows of a table are not the steps of a sequence, in order of time."""

import re
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Flags, Floats, Ints
from pgm.data.dates import date_readings, is_date
from pgm.data.frames import column_of, labels_of
from pgm.data.grouping import Grouping
from pgm.data.states import plain
from pgm.errors import EvidenceError

_CLOCKS = frozenset({"t", "step", "timestep", "timestamp", "date", "year"})
"""Whole numbers under these names only go up within a sequence."""
_CALENDAR = frozenset({"time", "hour", "day", "week", "month", "quarter", "season", "decade"})
"""These may come round again, and their runs are parts of one sequence."""
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?id|seq|sequence|run|trial|episode|session|subject|patient|user)|.*[a-z]I[dD]"
)
_ROW_NUMBERS = frozenset({"time", "index", "unnamed: 0"})
_YEARS = range(1500, 2200)
"""An unnamed index that falls within these is of years, and is no shuffle of row numbers."""
_FEW_ROWS = 8
"""So many values can rise by chance."""
_MOST_MOVES = 0.75
"""The share of its rows in which a counter moves on. In the rest it may start again."""
_FEW_RUNS = 2
"""So many runs of a value can be a change within one sequence."""


def check_empty_rows(rows: "pd.DataFrame | pd.Series[Any]") -> None:
    """Refuse a table or column from which `read_data` dropped what may have been a step."""
    if question := rows.attrs.get("empty_row"):
        raise EvidenceError(question)


def numbers_the_rows(label: Hashable, column: "pd.Series[Any]") -> bool:
    """Return whether a column is named like a clock or an identifier, and counts like one."""
    is_named = _word(label) in _CLOCKS | _ROW_NUMBERS or _IDENTIFIER.fullmatch(str(label))
    if not is_named or column.dtype.kind not in "iuf" or len(column) <= _FEW_ROWS:
        return False
    moves = np.diff(column.to_numpy(np.float64, na_value=np.nan))
    return bool(max(np.mean(moves > 0), np.mean(moves < 0)) >= _MOST_MOVES)


def check_steps(frame: pd.DataFrame, by: Any, grouping: Grouping, read: Collection[Any]) -> None:
    """Ask, if the index or a column that is not `read` says that the steps are otherwise."""
    if by is None:
        check_empty_rows(frame)
        _check_index(frame.index)
    labels = [label for label in labels_of(frame) if label not in read]
    is_in_order = (
        isinstance(frame.index, pd.RangeIndex | pd.DatetimeIndex)
        and frame.index.is_monotonic_increasing
    )
    if len(frame) < 2 or (is_in_order and set(labels) <= {frame.index.name}):
        return
    spare = _spare_columns(frame, labels)
    clocks = {label: times for label in spare if (times := _times(label, spare[label]))}
    if by is None:
        check_one_sequence({k: v for k, v in spare.items() if k not in clocks}, clocks)
    _check_forwards(frame, clocks, grouping, by)


def check_one_sequence(
    columns: Mapping[Any, "pd.Series[Any]"], clocks: Mapping[Any, list[Floats]]
) -> None:
    """Ask about any of `columns` that seems to tell sequences apart."""
    readings = [times for each in clocks.values() for times in each]
    is_timed = any((np.diff(times) > 0).all() for times in readings)
    for label, column in columns.items():
        is_outer_level = column.index.nlevels > 1 and label == column.index.names[0]
        is_identifier = is_outer_level or bool(_IDENTIFIER.fullmatch(str(label)))
        is_other = (is_timed or column.dtype.kind == "f") and not is_identifier
        if is_other or _word(label) in _CALENDAR | _CLOCKS:
            continue
        try:
            keys, distinct = pd.factorize(column)
        except TypeError:
            continue
        if is_identifier:
            tells_apart = len(distinct) < len(keys) or label == "sequence"
        else:
            tells_apart = _in_runs(keys) or any(_in_parallel(keys, times) for times in readings)
        if tells_apart and len(distinct) > 1:
            raise EvidenceError(
                f"{label!r} seems to tell {len(distinct):,} sequences apart. If it does, pass "
                f"by={label!r}. If the rows are all one sequence, pass by=[] or leave {label!r} "
                "out."
            )


def _spare_columns(frame: pd.DataFrame, labels: list[Hashable]) -> dict[Hashable, Any]:
    """Return the columns and named levels `labels`, and under None the dates of the index."""
    repeated = frame.columns[frame.columns.duplicated()]
    spare = {label: column_of(frame, label) for label in labels if label not in repeated}
    if frame.index.names[-1] is None:
        last = frame.index.get_level_values(-1)
        if last.dtype.kind in "iu":
            is_dated = last[0] > last[-1] and last[0] in _YEARS and last[-1] in _YEARS
        else:
            is_dated = is_date(last[0])
        if is_dated:
            spare[None] = pd.Series(last)
    return spare


def _word(label: Hashable) -> str:
    """Return a label in lower case, but for `T`, which is a temperature more often than a time."""
    return "T" if label == "T" else str(label).strip().casefold()


def _times(label: Hashable, column: "pd.Series[Any]") -> list[Floats]:
    """Return the ways to read `column` as the time of each step; none if it is not that."""
    if column.dtype.kind not in "iuf":
        return date_readings(column)
    if label is not None and _word(label) not in _CLOCKS | _CALENDAR:
        return []
    times = column.to_numpy(np.float64, na_value=np.nan)
    counts_down = len(times) > 2 and (times[1:] < times[:-1]).all()
    is_whole = np.isfinite(times).all() and (times == np.floor(times)).all()
    return [times] if counts_down or (is_whole and _word(label) in _CLOCKS) else []


def _in_runs(keys: Ints) -> bool:
    """Return whether each key fills one run of several rows, and never comes back."""
    runs = keys[-1] + 1
    return bool(_FEW_RUNS < runs <= len(keys) / 2 and (np.diff(keys) >= 0).all())


def _in_parallel(keys: Ints, times: Floats) -> bool:
    """Return whether most times are shared by several keys, and none comes twice for one key."""
    pairs = pd.DataFrame({"key": keys, "time": times})
    return bool((1.5 * pairs.nunique() <= len(keys)).all() and not pairs.duplicated().any())


def _check_index(index: pd.Index) -> None:
    """Ask about an index that shows several tables put end to end."""
    if isinstance(index, pd.RangeIndex) or index.names[0] is not None:
        return
    if index.nlevels > 1:
        pieces = index.get_level_values(0).nunique()
        is_joined = 1 < pieces < len(index)
        names = ["sequence", *index.names[1:]]
        way = f"name its levels, as in data.rename_axis({names})"
    else:
        numbers = index.to_numpy() if index.dtype == np.int64 else np.zeros(0)
        pieces = int((numbers == 0).sum())
        counts_up = (numbers[1:] == 0) | (np.diff(numbers) == 1)
        is_joined = _FEW_RUNS < pieces < len(index) and bool(counts_up.all())
        way = "number them, as in data.assign(sequence=(data.index == 0).cumsum())"
    if is_joined:
        raise EvidenceError(
            f"The index shows {pieces:,} tables put end to end. If each is a sequence, give a list "
            f'of them; or {way}, and pass by="sequence". If they are one, use '
            "data.reset_index(drop=True)."
        )


def _check_forwards(
    frame: pd.DataFrame, clocks: Mapping[Any, list[Floats]], grouping: Grouping, by: Any
) -> None:
    """Ask if time goes back within a sequence, unless some other clock only goes forward."""
    if not clocks:
        return
    faults = []
    for label, readings in clocks.items():
        for times in readings:
            rows, rises, falls = _moves(times, grouping)
            if falls.any():
                faults.append((label, rows[1 + int(falls.argmax())], not rises.any()))
            elif rises.any():
                return
    if faults:
        raise EvidenceError(_backwards(frame, *faults[0], by))


def _moves(times: Floats, grouping: Grouping) -> tuple[Ints | range, Flags, Flags]:
    """Return the rows that have a time, by sequence, and whether it rises or falls to the next."""
    rows = range(len(times)) if grouping.order is None else grouping.order
    times = times if grouping.order is None else times[rows]
    starts = grouping.bounds[1:-1]
    if (is_hole := np.isnan(times)).any():
        dated = np.flatnonzero(~is_hole)
        rows = dated if grouping.order is None else grouping.order[dated]
        times = times[dated]
        starts = dated.searchsorted(starts)
    goes_on = np.ones(len(times) + 1, np.bool_)
    goes_on[starts] = False
    return rows, goes_on[1:-1] & (times[1:] > times[:-1]), goes_on[1:-1] & (times[1:] < times[:-1])


def _backwards(frame: pd.DataFrame, label: Any, row: int, is_reversed: bool, by: Any) -> str:
    clock = "The dates of the index" if label is None else f"The values of {label!r}"
    drop = f"leave {label!r} out" if label in frame.columns else "use data.reset_index(drop=True)"
    if is_reversed:
        fault = "run newest first, and steps are read from the top. Use data.iloc[::-1]."
    else:
        several = " If it starts another sequence, name those with by=." if by is None else ""
        fault = f"go back in time at row {plain(frame.index[row])!r}. Sort by time.{several}"
    return f"{clock} {fault} If the rows are in the order that you mean, {drop}."
