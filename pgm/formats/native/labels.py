"""States as JSON. Text, numbers and booleans are themselves; any other is {"type": value}."""

import datetime as dt
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from pgm.data.states import States, plain
from pgm.errors import FormatError, PGMError, repair
from pgm.formats import limits
from pgm.formats.native.syntax import shown
from pgm.templates.end import END, End

_NATIVE = frozenset({str, bool, int, type(None)})
_MALFORMED = (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError)


class _Tag(NamedTuple):
    """A type of state, as a list of simpler labels."""

    kind: type
    parts: Callable[[Any], Any]
    build: Callable[..., Any]


def _zone(moment: dt.datetime) -> list[str]:
    """Return the name of a moment's time zone, if it has more than an offset."""
    name = getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None)
    return [name] if name else []


def _datetime(text: str, zone: str | None = None) -> dt.datetime:
    moment = dt.datetime.fromisoformat(text)
    return moment if zone is None else moment.astimezone(ZoneInfo(zone))


def _timestamp(text: str, unit: Any, zone: str | None = None) -> pd.Timestamp:
    dt.datetime.fromisoformat(text)  # pandas would also take "now".
    moment = pd.Timestamp(text).as_unit(unit)
    return moment if zone is None else moment.tz_convert(ZoneInfo(zone))


def _ticks(value: np.datetime64 | np.timedelta64) -> list[Any]:
    return [int(value.astype(np.int64)), np.datetime_data(value.dtype)[0]]


_TAGS = {
    "tuple": _Tag(tuple, list, lambda *parts: parts),
    "frozenset": _Tag(frozenset, lambda v: sorted(v, key=repr), lambda *parts: frozenset(parts)),
    "float": _Tag(float, lambda v: [repr(v)], float),
    "complex": _Tag(complex, lambda v: [v.real, v.imag], complex),
    "fraction": _Tag(Fraction, Fraction.as_integer_ratio, lambda top, under: Fraction(top, under)),
    "decimal": _Tag(Decimal, lambda v: [str(v)], Decimal),
    "bytes": _Tag(bytes, lambda v: [v.hex()], bytes.fromhex),
    "date": _Tag(dt.date, lambda v: [v.isoformat()], dt.date.fromisoformat),
    "time": _Tag(dt.time, lambda v: [v.isoformat()], dt.time.fromisoformat),
    "datetime": _Tag(dt.datetime, lambda v: [v.isoformat(), *_zone(v)], _datetime),
    "timedelta": _Tag(dt.timedelta, lambda v: [v.days, v.seconds, v.microseconds], dt.timedelta),
    "Timestamp": _Tag(pd.Timestamp, lambda v: [v.isoformat(), v.unit, *_zone(v)], _timestamp),
    "Timedelta": _Tag(
        pd.Timedelta, lambda v: _ticks(v.asm8), lambda *ticks: pd.Timedelta(np.timedelta64(*ticks))
    ),
    "Period": _Tag(
        pd.Period,
        lambda v: [v.ordinal, v.freqstr],
        lambda at, freq: pd.Period(ordinal=at, freq=freq),
    ),
    "Interval": _Tag(pd.Interval, lambda v: [v.left, v.right, v.closed], pd.Interval),
    "datetime64": _Tag(np.datetime64, _ticks, np.datetime64),
    "END": _Tag(End, lambda _: [], lambda: END),
}
_TAG_OF = {tag.kind: name for name, tag in _TAGS.items()}


def write_states(domain: States) -> list[Any]:
    """Return the states as JSON values, or refuse one that would not come back the same."""
    if _NATIVE.issuperset(map(type, domain.labels)):
        return list(domain.labels)
    values = []
    for state in domain:
        try:
            values.append(_written(state, 0))
            same = _read(values[-1], 0) == state
        except limits.FileTooLargeError:
            raise
        except _MALFORMED:
            same = False
        if not same:
            raise FormatError(
                f"It cannot hold the state {state!r} of {domain.name}, a {type(state).__name__}. "
                "Use text, numbers, booleans, dates, times, intervals or plain tuples of them."
            )
    return values


def _written(label: Any, depth: int) -> Any:
    label = plain(label)
    if type(label) in _NATIVE or (type(label) is float and math.isfinite(label)):
        return label
    if depth >= limits.NESTING:
        raise limits.too_deep()
    name = _TAG_OF[type(label)]
    return {name: [_written(part, depth + 1) for part in _TAGS[name].parts(label)]}


def read_states(name: Any, values: list[Any]) -> States:
    """Return the states of the variable `name`."""
    kinds = set(map(type, values))
    if kinds == {int} and values == list(range(len(values))):
        return States(name, range(len(values)))
    try:
        return States(name, values if kinds <= _NATIVE else [_read(each, 0) for each in values])
    except FormatError as error:
        raise type(error)(f"A state of {name} cannot be read. {error}") from None


def _read(value: Any, depth: int) -> Any:
    if not isinstance(value, list | dict):
        return value
    if depth >= limits.NESTING:
        raise limits.too_deep()
    if not isinstance(value, dict) or [type(parts) for parts in value.values()] != [list]:
        raise FormatError(f'It is {shown(value)}, and not of the form {{"tuple": [1, 2]}}.')
    [(name, parts)] = value.items()
    if name not in _TAGS:
        raise FormatError(f"There is no type {name!r}. {repair(name, _TAGS)}")
    try:
        return _TAGS[name].build(*[_read(part, depth + 1) for part in parts])
    except PGMError:
        raise
    except _MALFORMED as error:
        raise FormatError(f"It is not a valid {name}: {error}.") from None
