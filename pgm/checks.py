"""What arguments of every layer have in common: numbers, and one thing or several."""

from collections.abc import Iterable
from math import inf
from numbers import Real
from typing import Any, TypeGuard

from pgm.errors import ModelError


def is_number(value: object) -> TypeGuard[float]:
    """Return whether `value` is a real number, which True and False are not."""
    return isinstance(value, Real) and not isinstance(value, bool)


def positive(what: str, value: object) -> float:
    """Return `value` as a finite number above 0, or raise `ModelError`."""
    if not (is_number(value) and 0 < value < inf):
        raise ModelError(f"{what} must be a positive number, and finite, not {value!r}.")
    return float(value)


def interval_level(level: object) -> float:
    """Return the `level` of an interval, or raise `ModelError`."""
    if not (is_number(level) and 0 < level < 1):
        raise ModelError(f"level is between 0 and 1, such as 0.95, not {level!r}.")
    return float(level)


def is_several(value: object) -> TypeGuard[Iterable[Any]]:
    """Return whether `value` is a collection, which text and an array of no axes are not."""
    is_one = isinstance(value, str | bytes) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_one


def as_list(value: object) -> list[Any]:
    """Return one thing, or several, as a list."""
    return list(value) if is_several(value) else [value]
