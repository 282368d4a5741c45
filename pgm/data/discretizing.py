"""Cutting columns of numbers into intervals, which are then states."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from math import ceil, log10
from numbers import Integral
from typing import Any, Literal, TypeAlias, overload

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Floats
from pgm.data.forms import Rows
from pgm.data.frames import as_frame
from pgm.data.kinds import FEW_STATES, floats_of, has_fractions, typed
from pgm.errors import EvidenceError, ModelError, repair

Bins: TypeAlias = int | Iterable[float]
Method: TypeAlias = Literal["quantile", "uniform"]

_METHODS = ("quantile", "uniform")
_MOST_BINS = 10_000
_DIGITS = 4
"""A cut is rounded to about so many digits of the narrowest bin, if that moves no value."""


@overload
def discretize(
    data: "pd.Series[Any]", bins: Bins = ..., method: Method = ...
) -> "pd.Series[Any]": ...
@overload
def discretize(
    data: Rows, bins: Bins | Mapping[Any, Bins] = ..., method: Method = ...
) -> pd.DataFrame: ...
def discretize(
    data: Any, bins: Bins | Mapping[Any, Bins] = 3, method: Method = "quantile"
) -> "pd.DataFrame | pd.Series[Any]":
    """Return `data` with its columns of numbers cut into intervals, the outer ones unbounded.

    A model that is fitted to the result takes raw numbers as evidence, however large or small.

    Parameters
    ----------
    data
        A table, or one column as a Series. Holes stay holes.
    bins
        How many intervals, or the points at which to cut; or `{column: either}`, to cut only those
        columns. Otherwise a column of at most 12 whole numbers is left alone, if others are cut.
    method
        "quantile" for bins with equal shares of the rows, or "uniform" for bins of equal width.
        Equal values share a bin, so "quantile" may give fewer bins.

    Returns
    -------
    DataFrame or Series
        Each column that was cut is an ordered categorical of intervals, closed on the right.

    Examples
    --------
    >>> discretize({"Age": [12, 35, 70]}, bins={"Age": [18, 65]})["Age"].astype(str).tolist()
    ['(-inf, 18.0]', '(18.0, 65.0]', '(65.0, inf]']
    """
    if not isinstance(method, str) or method not in _METHODS:
        raise ModelError(f"There is no method {method!r}. {repair(method, _METHODS)}")
    if isinstance(data, pd.Series):
        column = discretize(data.to_frame(), bins, method).iloc[:, 0]
        column.name = data.name
        return column
    frame = as_frame(data).copy()
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise EvidenceError(f"The data has two columns named {twice!r}. Rename or drop one.")
    if not isinstance(bins, Mapping):
        bins = dict.fromkeys(_measured(frame), list(bins) if isinstance(bins, Iterator) else bins)
    for name, wanted in bins.items():
        if name not in frame.columns:
            raise EvidenceError(f"The data has no column {name!r}. {repair(name, frame.columns)}")
        column = typed(frame[name]).infer_objects()
        if column.dtype.kind not in "iuf":
            raise EvidenceError(
                f"The column {name!r} does not hold numbers. If they are written as text, "
                'pd.to_numeric(column, errors="coerce") makes them numbers and holes.'
            )
        values = floats_of(column)
        cuts = _cuts(name, values[np.isfinite(values)], wanted, method)
        codes = np.where(np.isnan(values), MISSING, cuts.searchsorted(values))
        intervals: Any = pd.IntervalIndex.from_breaks([-np.inf, *cuts, np.inf])
        frame[name] = pd.Categorical.from_codes(codes, intervals, ordered=True)
    return frame


def _measured(frame: pd.DataFrame) -> list[Hashable]:
    """Return the columns of numbers, but for those that look like states if there are others."""
    columns = {name: typed(column).infer_objects() for name, column in frame.items()}
    numeric = [name for name, each in columns.items() if each.dtype.kind in "iuf" and each.count()]
    measured = [
        n for n in numeric if has_fractions(columns[n]) or columns[n].nunique() > FEW_STATES
    ]
    return measured or numeric


def _cuts(name: Hashable, values: Floats, bins: Any, method: str) -> Floats:
    """Return the rising points at which to cut some finite `values`."""
    if not isinstance(bins, Integral) or isinstance(bins, bool):
        return _given_cuts(name, bins)
    if not 1 <= int(bins) <= _MOST_BINS:
        raise ModelError(f"The bins of {name!r} must number from 1 to {_MOST_BINS:,}, not {bins}.")
    if not len(values):
        raise EvidenceError(f"The column {name!r} has no values. Give the points at which to cut.")
    values = np.sort(values)
    below_top = values[values < values[-1]]
    if not len(below_top):
        return np.empty(0)
    shares = np.arange(1, int(bins)) / int(bins)
    if method == "uniform":
        return _rounded(np.unique(values[0] * (1 - shares) + values[-1] * shares), values)
    cuts = np.quantile(values, shares)
    cuts = np.where(cuts < values[-1], cuts, below_top[-1])
    # Of cuts with no value between them, one is enough.
    return _rounded(cuts[np.unique(values.searchsorted(cuts, "right"), True)[1]], values)


def _given_cuts(name: Hashable, bins: Any) -> Floats:
    points = np.array(list(bins) if isinstance(bins, Iterable) else None)
    are_numbers = points.ndim == 1 and points.dtype.kind in "iuf" and not np.isnan(points).any()
    if not are_numbers or (points[1:] <= points[:-1]).any():
        raise ModelError(
            f"The bins of {name!r} are a whole number, or a rising list of the points at which to "
            f"cut, not {bins!r}."
        )
    return np.asarray(points[np.isfinite(points)], np.float64)


def _rounded(cuts: Floats, values: Floats) -> Floats:
    """Return `cuts` with few digits, but with each of the sorted `values` on the same side."""
    widths = np.diff([values[0], *cuts, values[-1]])
    least = _DIGITS - ceil(log10(widths[widths > 0].min()))
    rounded = []
    for cut in cuts.tolist():
        options = [round(cut, digits) for digits in range(least, least + 12)] + [cut]
        places = values.searchsorted(options, "right")
        rounded.append(options[(places == places[-1]).argmax()])
    return np.array(rounded)
