"""The tables and columns of polars and Arrow, as those of pandas. Neither library is imported."""

from typing import Any

import numpy as np
import pandas as pd


def is_foreign(data: object) -> bool:
    """Return whether `data` comes from polars or Arrow."""
    return type(data).__module__.startswith(("polars.", "pyarrow."))


def in_pandas(data: Any) -> Any:
    """Return a polars or Arrow table or column as a DataFrame or Series, and all else as it is.

    Whole numbers stay whole beside nulls, and an enum or dictionary keeps its categories.
    """
    if not is_foreign(data) or not hasattr(data, "to_pandas"):
        return data
    if type(data).__module__.startswith("pyarrow."):
        return _plain(data.to_pandas(types_mapper=_whole_type, date_as_object=False))
    if hasattr(data, "dtype"):
        return _from_polars(data)
    return pd.DataFrame({column.name: _from_polars(column) for column in data}, copy=False)


def _whole_type(arrow_type: object) -> Any:
    """Return pandas' nullable type for one of Arrow's integers, or None for the usual type."""
    name = str(arrow_type)
    is_whole = name.removeprefix("u") in ("int8", "int16", "int32", "int64")
    return pd.api.types.pandas_dtype(name.replace("u", "U").replace("i", "I")) if is_whole else None


def _plain(data: Any) -> Any:
    """Return `data` with NumPy's integers wherever a nullable column has no nulls."""
    if isinstance(data, pd.DataFrame):
        for place in range(data.shape[1]):
            data.isetitem(place, _plain(data.iloc[:, place]))
        return data
    is_whole = data.dtype.kind in "iu" and not data.hasnans
    return data.astype(data.dtype.name.lower()) if is_whole else data


def _from_polars(column: Any) -> "pd.Series[Any]":
    """Return a Series. The library's own `to_pandas` would need pyarrow."""
    dtype = column.dtype
    kind = dtype.base_type().__name__
    values: Any
    if kind == "Enum":
        codes = column.to_physical().cast(int).fill_null(-1).to_numpy()
        values = pd.Categorical.from_codes(codes, dtype.categories.to_list())
    elif dtype.is_integer() and column.has_nulls():
        values = pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    elif dtype.is_nested():
        values = np.fromiter(column.to_list(), object)
    elif kind == "Null":
        values = [None] * len(column)
    else:
        values = column.to_numpy()
    series = pd.Series(values, name=column.name or None)
    if zone := getattr(dtype, "time_zone", None):
        return series.dt.tz_localize("UTC").dt.tz_convert(zone)
    return series
