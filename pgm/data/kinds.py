"""The one rule for a column's kind, and the states that a column shows."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Codes, Flags, Floats
from pgm.data.dates import is_date
from pgm.data.intervals import as_number
from pgm.data.states import States, factorize, is_missing, plain, unmasked
from pgm.errors import EvidenceError, ModelError, repair
from pgm.graph.variables import Name, Variables

KINDS = ("categorical", "gaussian", "poisson")
FEW_STATES = 12
"""So many different values are states, whatever they are."""
_FILLED = 2 / 3
"""Codes fill at least this share of their run."""
_NEARLY_ALL = 0.9
_MANY_LABELS = 30
_GLANCE = 100
"""The first rows mostly show a fraction, or every state, which spares reading the rest."""


class OneKind(dict[Name, str]):
    """The same kind for every column, which does not say that each is meant as a variable."""


def kind_named(kind: object, valid: Sequence[str] = KINDS) -> str:
    """Return `kind` if it is one of those `valid`, in any letter case, or raise `ModelError`."""
    if not isinstance(kind, str) or kind.lower() not in valid:
        raise ModelError(f"There is no kind {kind!r}. {repair(kind, valid)}")
    return kind.lower()


def read_kinds(
    kinds: Any, names: Variables, valid: Sequence[str] = KINDS, others: Collection[Any] = ()
) -> dict[Name, str]:
    """Return the kinds in `{variable: kind}`, but for `others`; or one kind for all of `names`."""
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping | pd.Series):
        if isinstance(kinds, list | tuple | set):
            raise ModelError(f"kinds= is one kind or {{column: kind}}, not {kinds!r}.")
        return OneKind(dict.fromkeys(names, kind_named(kinds, valid)))
    return {
        names.names[names.position(name)]: kind_named(kind, valid)
        for name, kind in kinds.items()
        if name not in others or names.find(name) is not None
    }


def typed(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return a column of objects with the type of floats, if that is what it holds."""
    if column.dtype != object:
        return column
    holds = pd.api.types.infer_dtype(column, skipna=True)
    if holds.startswith("mixed"):
        cells = np.fromiter(unmasked(column.tolist()), object)
        column = pd.Series(cells, column.index, dtype=object, name=column.name)
        holds = pd.api.types.infer_dtype(column, skipna=True)
    are_floats = holds in ("floating", "mixed-integer-float", "decimal") and column.notna().any()
    return column.where(column.notna(), np.nan).astype(np.float64) if are_floats else column


def fractions_in(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return those values of a column of floats that are not whole numbers."""
    if column.dtype.kind != "f":
        return column.iloc[:0]
    return column[_are_fractions(floats_of(column))]


def floats_of(column: "pd.Series[Any]") -> Floats:
    """Return a column of numbers as floats, with NaN for a hole."""
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy(np.float64)
    return column.to_numpy(np.float64, na_value=np.nan)


def _are_fractions(values: Floats) -> Flags:
    return (values > np.floor(values)) | np.isinf(values)


def has_fractions(column: "pd.Series[Any]") -> bool:
    """Return whether `column` is of floats that are not all whole numbers."""
    if column.dtype.kind != "f":
        return False
    values = floats_of(column)
    return bool(_are_fractions(values[:_GLANCE]).any() or _are_fractions(values).any())


def vector_width(column: "pd.Series[Any]") -> int | None:
    """Return the length of the vectors in `column`, or None if it holds single values."""
    cells = column if column.dtype == object else ()
    first = next((cell for cell in cells if not is_missing(cell)), None)
    return len(first) if isinstance(first, list | np.ndarray) else None


def read_states(column: "pd.Series[Any]", name: Hashable) -> tuple[States, Codes]:
    """Return the states in `column`, and each row's position among them; `MISSING` for a hole.

    A categorical keeps its declared categories, booleans are (True, False), and other labels are
    sorted. Whole numbers are integers, even where a hole has turned them into floats.

    >>> read_states(pd.Series([3, None, 1, 3]), "Gear")
    (States('Gear', (1, 3)), array([ 1, -1,  0,  1], dtype=int32))
    """
    try:
        keys, labels = factorize(column)
    except TypeError as error:
        raise EvidenceError(
            f"Each value of {name} must be one state: {error}. For sets of states or likelihoods, "
            "fit a model that has the states already."
        ) from None
    keys = keys.astype(np.int32)
    if isinstance(column.dtype, pd.CategoricalDtype) and labels:
        return States(name, labels), keys
    held = list(range(len(labels)))
    is_numbered = isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and labels == held
    if is_numbered and len(pd.unique(keys[:_GLANCE])) < len(labels):
        # Small integers are their own keys, so some keys may be spare.
        held = np.flatnonzero(np.bincount(column)).tolist()
    found = [plain(labels[key]) for key in held]
    if not found:
        raise EvidenceError(
            f"The column {name!r} has no values, so its states are unknown. "
            "Drop it, or declare them with pd.Categorical(..., categories=[...])."
        )
    if not any(map(_is_fraction, found)):
        found = [int(label) if isinstance(label, float) else label for label in found]
    are_booleans = all(isinstance(label, bool) for label in found)
    states = States(name, (True, False) if are_booleans else _in_order(found))
    # A hole's key is -1, which reads the last entry.
    positions = np.full(len(labels) + 1, MISSING, dtype=np.int32)
    positions[held] = [states.position(label) for label in found]
    return states, keys if positions[held].tolist() == held else positions.take(keys)


def _is_fraction(label: object) -> bool:
    return isinstance(label, float) and not label.is_integer()


def _in_order(labels: list[Any]) -> list[Any]:
    """Return `labels` sorted, and grouped by type if they cannot all be compared."""
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=lambda label: (type(label).__name__, repr(label)))


def doubt_about(labels: Sequence[Any], rows: int, is_alone: bool = False) -> str | None:
    """Return why the `labels` that `rows` values take may not be states, or None if they are.

    Text that `is_alone` in its table may be words, of which few come twice.

    >>> doubt_about([1120, 1160], 100), doubt_about(range(50), 1000)
    (None, None)
    >>> doubt_about(range(900, 1000), 1000)
    'has 100 different whole numbers, which may be measurements or identifiers'
    """
    count = len(labels)
    if all(map(is_date, labels)):
        return "holds dates or durations"
    if any(map(_is_fraction, labels)):
        return _among_numbers(labels)
    if len(set(map(type, labels))) > 1 and (mixture := _mixture(labels)):
        return mixture
    if count <= FEW_STATES:
        return None
    if all(isinstance(label, Real) for label in labels):
        doubt = f"has {count:,} different whole numbers, which may be measurements or identifiers"
        return None if _are_codes(labels, rows) else doubt
    numbers = [number for number in map(as_number, labels) if number is not None]
    strays = count - len(numbers)
    if strays <= 2 and (
        any(map(_is_fraction, numbers)) or (strays and not _are_codes(numbers, rows))
    ):
        return _among_numbers(labels)
    is_varied = not is_alone and count > max(_MANY_LABELS, rows / 2)
    if is_varied or count >= _NEARLY_ALL * rows:
        return f"has {count:,} different values in {rows:,} rows, so it may hold identifiers"
    return None


def _mixture(labels: Sequence[Any]) -> str | None:
    """Return what is wrong with labels of several types, if any stands for some of the others."""
    if any(isinstance(label, frozenset) for label in labels):
        return "holds sets beside single states"
    others = States("others", [label for label in labels if not isinstance(label, str)])
    for label in labels:
        if isinstance(label, str) and (same := others.find(label)) is not None:
            return f"holds both {label!r} and {others[same]!r}, which may be one state"
    return None


def _are_codes(numbers: Sequence[Any], rows: int) -> bool:
    """Return whether whole `numbers` are few, or fill most of a run from 0 or 1 and repeat."""
    count = len(numbers)
    start = min(numbers)
    fills_a_run = start in (0, 1) and count >= _FILLED * (max(numbers) + 1 - start)
    return count <= FEW_STATES or (fills_a_run and rows >= 2 * count)


def _among_numbers(labels: Sequence[Any]) -> str:
    strays = [label for label in labels if as_number(label) is None]
    fault = f"has {strays[0]!r} among its numbers" if strays else "holds numbers as text"
    return f'{fault}; pd.to_numeric(column, errors="coerce") makes them numbers and holes'
