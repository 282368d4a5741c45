"""Dates, as values of their own type or as the text that a file holds."""

import re
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Floats, Ints

DATES = (pd.DatetimeIndex, pd.PeriodIndex, pd.TimedeltaIndex)

_YEAR_FIRST = re.compile(r"[12]\d{3}([-/](0?[1-9]|1[0-2])([-/]\d\d?([ T].*)?)?|[- ]?Q[1-4])")
_YEAR_LAST = {
    re.compile(r"\d\d?/\d\d?/\d{4}( .*)?"): ["%m/%d/%Y", "%d/%m/%Y"],
    re.compile(r"\d\d?/\d\d?/\d\d( .*)?"): ["%m/%d/%y", "%d/%m/%y"],
    re.compile(r"\d\d?-\d\d?-\d{4}( .*)?"): ["%m-%d-%Y", "%d-%m-%Y"],
    re.compile(r"\d\d?\.\d\d?\.\d{4}( .*)?"): ["%d.%m.%Y"],
    re.compile(r"\d\d? [A-Z][a-z]{2} \d{4}( .*)?"): ["%d %b %Y"],
    re.compile(r"\d\d?-[A-Z][a-z]{2}-\d{4}( .*)?"): ["%d-%b-%Y"],
    re.compile(r"[A-Z][a-z]{2} \d\d?, \d{4}( .*)?"): ["%b %d, %Y"],
    re.compile(r"[A-Z][a-z]{3,8} \d\d?, \d{4}( .*)?"): ["%B %d, %Y"],
    re.compile(r"[A-Z][a-z]{2} [12]\d{3}"): ["%b %Y"],
}


def is_date(label: object) -> bool:
    """Return whether `label` is a date or a duration, or the text of a date.

    >>> is_date("2024-03-01"), is_date("1/3/2024"), is_date("10-20")
    (True, True, False)
    """
    if isinstance(label, str):
        return any(pattern.fullmatch(label) for pattern in (_YEAR_FIRST, *_YEAR_LAST))
    return isinstance(label, date | timedelta | pd.Period)


def date_readings(column: "pd.Series[Any]") -> list[Floats]:
    """Return the dates in `column` as numbers, NaN in a hole; none if it holds other things.

    Text has two readings where either the day or the month could come first.
    """
    if column.dtype.kind in "biufc" or not len(present := column.dropna()):
        return []
    first = present.iloc[0]
    if not is_date(first):
        return []
    if isinstance(column.dtype, pd.PeriodDtype):
        readings = [column.dt.to_timestamp()]
    elif column.dtype.kind in "mM":
        readings = [column]
    else:
        readings = _parsed(column.astype(str), str(first))
    most = max(times.count() for times in readings)
    return [_seconds(times) for times in readings if times.count() == most]


def _parsed(text: "pd.Series[str]", example: str) -> list["pd.Series[Any]"]:
    for pattern, forms in _YEAR_LAST.items():
        if pattern.fullmatch(example):
            return [pd.to_datetime(text, "coerce", format=form, exact=False) for form in forms]
    # Quarters have the order of the first four months.
    text = text.str.replace(r"[- ]?Q", "-", regex=True) if "Q" in example else text
    return [pd.to_datetime(text, "coerce", format="ISO8601", utc=True)]


def _seconds(times: "pd.Series[Any]") -> Floats:
    seconds = (times - times.min()) / pd.Timedelta(seconds=1)
    return np.asarray(seconds.to_numpy(np.float64, na_value=np.nan))


def continued(dates: pd.Index, bounds: Ints, count: int) -> pd.Index | None:
    """Return the `count` dates after each run of `dates`, or None unless they keep one frequency.

    >>> months = pd.PeriodIndex(["2024-11", "2024-12"], freq="M")
    >>> continued(months, np.array([0, 2]), 1).tolist()
    [Period('2025-01', 'M')]
    """
    runs = [dates[first:last] for first, last in pairwise(bounds.tolist())]
    if dates.hasnans or not (step := _frequency(max(runs, key=len))):
        return None
    ahead = []
    for run in runs:
        try:
            whole = _date_range(run, len(run) + count, step)
        except (OverflowError, pd.errors.OutOfBoundsDatetime):
            return None
        if not whole[: len(run)].equals(run):
            return None
        ahead.append(whole[len(run) :])
    return ahead[0].append(ahead[1:]).rename(dates.name) if len(runs) > 1 else ahead[0]


def _frequency(dates: Any) -> Any:
    """Return the step that `dates` declare or show. Two dates do not show it."""
    if isinstance(dates, pd.PeriodIndex):
        first = dates[0]
        return (dates[1] - first).n // first.freq.n if len(dates) > 1 else 1
    return dates.freq or (type(dates)(dates, freq="infer").freq if len(dates) > 2 else None)


def _date_range(like: Any, count: int, step: Any) -> pd.Index:
    if isinstance(like, pd.PeriodIndex):
        return pd.PeriodIndex(like[:1].repeat(count) + np.arange(count) * step)
    make: Any = pd.date_range if isinstance(like, pd.DatetimeIndex) else pd.timedelta_range
    found: pd.Index = make(like[0], periods=count, freq=step, name=like.name, unit=like.unit)
    return found
