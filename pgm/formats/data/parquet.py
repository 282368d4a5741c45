"""Observations from Parquet files, whose columns say their own types."""

import io
from collections.abc import Collection
from importlib.util import find_spec
from typing import Any

import pandas as pd

from pgm.data.foreign import in_pandas
from pgm.errors import FormatError, repair
from pgm.memory import require

SIGNATURE = b"PAR1"
_BYTES_PER_CELL = 8


def read_parquet(content: bytes, missing: Collection[str], text: Collection[str]) -> pd.DataFrame:
    """Return the table in `content`, with the markers `missing` as holes."""
    if not find_spec("pyarrow"):
        raise FormatError("Reading Parquet needs pyarrow: pip install pyarrow.")
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(io.BytesIO(content))
        cells = file.metadata.num_rows * file.metadata.num_columns
        require(_BYTES_PER_CELL * cells, "Its table", "Read it with dask.dataframe.read_parquet.")
        frame: pd.DataFrame = in_pandas(file.read())
    except (pyarrow.ArrowException, OSError) as error:
        raise FormatError(f"The Parquet file is broken or cut short: {error}") from None
    for label in text:
        if label not in frame.columns:
            raise FormatError(f"text= names no column, {label!r}. {repair(label, frame.columns)}")
    for label in frame.columns if missing or text else ():
        column = _without(frame[label], missing)
        frame[label] = column.astype("string") if label in text else column
    return frame


def _without(column: "pd.Series[Any]", missing: Collection[str]) -> "pd.Series[Any]":
    """Return `column` with holes for the markers, which in a numeric column are numbers."""
    markers = pd.Series(list(missing), dtype=object)
    if column.dtype.kind in "iuf":
        markers = pd.to_numeric(markers, errors="coerce").dropna()
    is_marker = column.isin(markers)
    if not is_marker.any():
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        kept = column.cat.categories[~column.cat.categories.isin(markers)]
        return column.cat.set_categories(kept)
    return (column.convert_dtypes() if column.dtype.kind in "iu" else column).mask(is_marker)
