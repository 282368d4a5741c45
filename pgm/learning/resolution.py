"""The least gap between the distinct values of a numeric column, which sets a floor to spreads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pgm.arrays import Floats
from pgm.learning.cases import Cases, Source
from pgm.nodes.variances import ROUNDING

_FIRST_ROWS = 4096
"""So many unrounded measurements have a gap that is far below any spread that matters."""


@dataclass
class Resolution:
    """`Prior.resolution` for one variable. It reads the whole column only if the answer matters."""

    source: Source
    variable: int

    def __call__(self, gaps: Floats) -> Floats:
        return self._bound if (self._bound <= gaps).all() else self._exact

    @cached_property
    def _bound(self) -> Floats:
        return self.source.total(_distinct, (self.variable, _FIRST_ROWS)).least_gaps()

    @cached_property
    def _exact(self) -> Floats:
        return self.source.total(_distinct, (self.variable, None)).least_gaps()


@dataclass(frozen=True)
class _Values:
    """The values that each entry of a vector takes."""

    entries: list[Floats]

    def __add__(self, other: "_Values") -> "_Values":
        return _Values(list(map(np.union1d, self.entries, other.entries)))

    def least_gaps(self) -> Floats:
        least = []
        for values in map(np.sort, self.entries):
            gaps = np.diff(values)
            least.append(gaps.min(where=gaps > ROUNDING * abs(values[1:]), initial=np.inf))
        return np.array(least)


def _distinct(cases: Cases, asked: tuple[int, int | None]) -> _Values:
    variable, rows = asked
    entries = np.atleast_2d(cases.data.values[variable][:rows].T)
    return _Values([entry if rows else np.asarray(pd.unique(entry)) for entry in entries])
