"""States that are ranges of numbers, as `pd.cut` makes them or as a file spells them."""

import re
from collections.abc import Iterable
from numbers import Real

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Floats, Ints
from pgm.errors import EvidenceError

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf)"
_INTERVAL = re.compile(rf"([(\[])\s*({_NUMBER})\s*,\s*({_NUMBER})\s*([)\]])", re.IGNORECASE)


def as_number(label: object) -> float | None:
    """Return the number that `label` is or spells, or None. A boolean is not one."""
    if isinstance(label, str):
        return float(label) if re.fullmatch(_NUMBER, label) else None
    return float(label) if isinstance(label, Real) and not isinstance(label, bool) else None


class Intervals:
    """Those of a variable's `states` that are intervals.

    >>> Intervals("Age", ["(0, 18]", "(18, 65]"]).holding(np.array([18, 63, 90]))
    array([ 0,  1, -1])
    """

    def __init__(self, name: object, states: Iterable[object]) -> None:
        self._name = name
        self._ends = {at: ends for at, state in enumerate(states) if (ends := _ends(state))}

    def __len__(self) -> int:
        return len(self._ends)

    def holding(self, numbers: Floats) -> Ints:
        """Return the position of the state that holds each number, or `MISSING`."""
        found = np.full(len(numbers), MISSING)
        for position, (least, most) in self._ends.items():
            inside = (least <= numbers) & (numbers <= most)
            if len(shared := numbers[inside & (found != MISSING)]):
                raise EvidenceError(
                    f"More than one state of {self._name} holds {shared[0]:g}. Give the state."
                )
            found[inside] = position
        return found


def _ends(state: object) -> tuple[float, float] | None:
    """Return the least and the greatest number in `state`, or None if it is no interval."""
    parts = _INTERVAL.fullmatch(str(state)) if isinstance(state, str | pd.Interval) else None
    if parts is None:
        return None
    opening, left, right, closing = parts.groups()
    least = float(left) if opening == "[" else np.nextafter(float(left), np.inf)
    most = float(right) if closing == "]" else np.nextafter(float(right), -np.inf)
    return least, most
