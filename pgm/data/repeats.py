"""A quick way through a column of text or objects that holds few distinct labels."""

from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Array, Codes, Ints
from pgm.kernels.repeats import HASH_SECONDS, LONG, MOST_DISTINCT, REPEATS, number_strings

_NO_HOLES = np.zeros(0, np.bool_)


def factorize_repeats(column: Any) -> tuple[Array, list[Any]]:
    """Return what `pd.factorize` does for a NumPy or pandas array, with the labels as a list."""
    is_text = column.dtype == object or isinstance(column.dtype, pd.StringDtype)
    if is_text and len(column) >= LONG:
        return REPEATS.choose(_by_hashing, _by_repeats, HASH_SECONDS * len(column))(column)
    return _by_arrow(column) if is_text and _is_arrow(column) else _by_hashing(column)


def _is_arrow(column: Any) -> bool:
    return getattr(column.dtype, "storage", "python") != "python"


def _by_hashing(column: Any) -> tuple[Array, list[Any]]:
    keys, distinct = pd.factorize(column)
    is_dated = isinstance(distinct, np.ndarray) and distinct.dtype.kind in "mM"
    return keys, (pd.Index(distinct) if is_dated else distinct).tolist()


def _by_arrow(column: Any) -> tuple[Array, list[Any]]:
    """For a short column, pandas' wrapping of this call takes four times as long as the call."""
    encoded = _strings(column).dictionary_encode(null_encoding="encode")
    keys = encoded.indices.to_numpy()
    labels = encoded.dictionary.to_pylist()
    if None in labels:
        hole = labels.index(None)
        keys = np.array([*range(hole), MISSING, *range(hole, len(labels) - 1)]).take(keys)
        del labels[hole]
    return keys, labels


def _strings(column: Any) -> Any:
    """Return a column of Arrow's strings as one array."""
    chunks = column.__arrow_array__()
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()


def _by_repeats(column: Any) -> tuple[Array, list[Any]]:
    # Copying addresses is wasted on objects that are all different, which the first few show.
    is_varied = not _is_arrow(column) and _by_bytes(column[: MOST_DISTINCT + 1]) is None
    if is_varied or (found := _by_bytes(column)) is None:
        return _by_hashing(column)
    keys, firsts = found
    if _is_arrow(column):
        return keys, [column[first] for first in firsts.tolist()]
    # Equal labels may be different objects, and some objects are holes.
    merged, distinct = _by_hashing(column.take(firsts))
    if len(distinct) < len(firsts):
        keys = np.append(merged, MISSING).astype(np.int32).take(keys)
    return keys, distinct


def _by_bytes(column: Any) -> tuple[Codes, Ints] | None:
    """Number Arrow's strings by their bytes, and Python objects by their addresses."""
    if not _is_arrow(column):
        addresses = np.frombuffer(np.asarray(column, dtype=object).tobytes(), np.uint8)
        bounds = np.arange(0, len(addresses) + 1, len(addresses) // len(column))
        return number_strings(addresses, bounds, _NO_HOLES)
    strings = _strings(column).cast("large_string")
    _, offsets, text = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
    bounds = bounds - bounds[0] if (start := bounds[0]) else bounds
    own = np.frombuffer(text or b"", np.uint8)[start:][: bounds[-1]]
    return number_strings(own, bounds, column.isna() if strings.null_count else _NO_HOLES)
