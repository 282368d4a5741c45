"""The least gap between the distinct values of a numeric column, which sets a floor to spreads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pgm.arrays import Floats
from pgm.learning.cases import Cases, Source
from pgm.nodes.variances import NEGLIGIBLE

_FIRST_ROWS = 4096
"""So many unrounded measurements have a gap that is far below any spread that matters."""


@dataclass
class Resolution:
    """`Prior.resolution` for one variable. It reads the whole column only if the answer matters."""

    source: Source
    variable: int
    earlier: tuple[Floats, ...] = ()
    """What `kept` gave for the data before this."""

    def __call__(self, gaps: Floats) -> Floats:
        return self._bound if (self._bound <= gaps).all() else self._exact

    def kept(self, is_pressing: bool) -> tuple[Floats, ...]:
        """Return, for each entry, the values against which later data is to be measured.

        They are the two closest, unless a floor `is_pressing` and there are few in all.
        """
        known = self._all if is_pressing or "_all" in vars(self) else self._first
        entries = [values[~np.isnan(values)] for values in map(np.unique, known.entries)]
        return tuple([v if is_pressing and len(v) <= _FIRST_ROWS else _closest(v) for v in entries])

    @cached_property
    def _bound(self) -> Floats:
        return self._first.least_gaps()

    @cached_property
    def _exact(self) -> Floats:
        return self._all.least_gaps()

    @cached_property
    def _first(self) -> "_Values":
        return self._values(_FIRST_ROWS)

    @cached_property
    def _all(self) -> "_Values":
        return self._values(None)

    def _values(self, rows: int | None) -> "_Values":
        found = self.source.total(_distinct, (self.variable, rows))
        return found + _Values(list(self.earlier)) if self.earlier else found


@dataclass(frozen=True)
class _Values:
    """The values that each entry of a vector takes."""

    entries: list[Floats]

    def __add__(self, other: "_Values") -> "_Values":
        return _Values(list(map(np.union1d, self.entries, other.entries)))

    def least_gaps(self) -> Floats:
        return np.array([_gaps(np.sort(values)).min(initial=np.inf) for values in self.entries])


def _gaps(values: Floats) -> Floats:
    """Return the gaps between sorted `values`, with infinity for any that is only rounding."""
    gaps = np.diff(values)
    return np.where(gaps > NEGLIGIBLE * abs(values[1:]), gaps, np.inf)


def _closest(values: Floats) -> Floats:
    """Return the two of the sorted `values` with the least gap, or all if they are fewer."""
    start = _gaps(values).argmin() if len(values) > 2 else 0
    return values[start : start + 2].copy()


def _distinct(cases: Cases, asked: tuple[int, int | None]) -> _Values:
    variable, rows = asked
    entries = np.atleast_2d(cases.data.values[variable][:rows].T)
    return _Values([entry if rows else np.asarray(pd.unique(entry)) for entry in entries])
