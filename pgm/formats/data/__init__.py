"""Observations from CSV, TSV and Parquet files."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Literal

import pandas as pd

from pgm.errors import FormatError, repair
from pgm.files import FilePath, path_text
from pgm.formats.data.cells import read_cells
from pgm.formats.data.layout import TITLE, find_layout
from pgm.formats.data.parquet import read_parquet
from pgm.formats.data.rows import check_no_total, check_one_header, without_spacing
from pgm.formats.data.text import Text
from pgm.formats.data.words import Reading
from pgm.formats.source import within

__all__ = ["read_data"]


def read_data(
    path: FilePath,
    missing: str | float | Iterable[str | float] | None = (),
    *,
    text: str | Iterable[str] = (),
    columns: Iterable[str] | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    skip: int | None = None,
    empty_rows: Literal["skip", "keep"] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Return the observations in a CSV, TSV or Parquet file, which may be gzipped.

    Labels stay as typed, `NA`, `None` and `01` included. A column of plain numbers becomes numbers.
    Empty cells are missing, and so are `NaN` among numbers and the bare `NA` that R writes. The
    options are needed only where a `FormatError` asks for them. A Parquet file keeps its own types,
    needs pyarrow, and takes only `missing` and `text`.

    Parameters
    ----------
    path
        The file.
    missing
        One or more further markers of a missing value, such as "?".
    text
        The columns to keep as text, whatever they look like.
    columns
        The names of the columns, for a file with no header.
    separator, decimal
        The character between cells, and the decimal mark.
    skip
        The number of lines above the header.
    empty_rows
        Whether a row of empty cells is dropped, or kept as one in which nothing was observed.
        By default it is dropped, and if it could have been a step, a dynamic model asks.
    encoding
        The encoding, if it is not UTF-8.

    Returns
    -------
    DataFrame
        A row for each observation. A first column with no name is its index.

    Raises
    ------
    FormatError
        If the file is broken, or can be read in two ways.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "survey.csv")
    ...     _ = path.write_text("Region;Code;Flow\\nNA;01;1,5\\nEU;1;?\\n")
    ...     read_data(path, missing="?")
      Region Code  Flow
    0     NA   01   1.5
    1     EU    1   NaN
    """
    name = path_text(path)
    _check_options(separator, decimal, skip, empty_rows)
    if isinstance(columns, set | frozenset):
        raise FormatError("Give columns as a list: a set has no order.")
    names = None if columns is None else _texts(columns)
    labels = _texts(text)
    with within(name):
        file = Text(name, encoding)
        if stored := file.parquet():
            if any(each is not None for each in (names, separator, decimal, skip, encoding)):
                raise FormatError(
                    "A Parquet file has its own layout: give only missing= and text=."
                )
            return read_parquet(stored, _texts(missing), labels)
        layout = find_layout(file, separator, skip, names)
        for label in labels:
            if label not in layout.names:
                raise FormatError(
                    f"text= names no column, {label!r}. {repair(label, layout.names)}"
                )
        reading = Reading(layout, {"", *_texts(missing)}, labels, decimal)
        cells, kinds, mark = read_cells(reading)
        check_one_header(cells, layout)
        values = reading.values(cells, kinds, mark)
        frame, question = without_spacing(_named(values, layout.names), layout, empty_rows)
        if frame.columns[0] not in labels:
            check_no_total(frame, layout)
    frame = frame.set_index("").rename_axis(None) if "" in frame else frame.reset_index(drop=True)
    if question:
        frame.attrs["empty_row"] = f"{name}: {question}"
    return frame


def _named(values: "list[pd.Series[float]]", names: tuple[str, ...]) -> pd.DataFrame:
    """Return the table, without unnamed columns that are empty. Only the first may have values."""
    columns = {}
    for at, (name, column) in enumerate(zip(names, values, strict=True)):
        if name or (at == 0 and column.notna().any()):
            columns[name] = column
        elif column.notna().any():
            raise FormatError(f"Column {at + 1} has values, but no name in the header. {TITLE}")
    return pd.DataFrame(columns, copy=False)


def _texts(given: object) -> list[str]:
    if isinstance(given, Mapping | bytes):
        raise FormatError(f"Give one word or a list of them, for the whole file, not {given!r}.")
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    return [str(each).strip() for each in several if each is not None]


def _check_options(separator: object, decimal: object, skip: object, empty_rows: object) -> None:
    if separator is not None and not (
        isinstance(separator, str) and len(separator) == 1 and separator not in '"\r\n'
    ):
        raise FormatError(f'separator is one character, such as ";", not {separator!r}.')
    if decimal not in (None, ".", ","):
        raise FormatError(f'decimal is "." or ",", not {decimal!r}.')
    if skip is not None and (
        isinstance(skip, bool) or not isinstance(skip, Integral) or int(skip) < 0
    ):
        raise FormatError(f"skip is a number of lines, not {skip!r}.")
    if empty_rows not in (None, "skip", "keep"):
        raise FormatError(f'empty_rows is "skip" or "keep", not {empty_rows!r}.')
