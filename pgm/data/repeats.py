"""A quick way through a long column of text or objects that holds few distinct labels."""

from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Array, Codes, Ints
from pgm.kernels.repeats import HASH_SECONDS, LONG, MOST_DISTINCT, REPEATS, number_strings

_NO_HOLES = np.zeros(0, np.bool_)


def factorize_repeats(column: Any) -> tuple[Array, Any]:
    """Return what `pd.factorize` does for a NumPy or pandas array."""
    is_text = column.dtype == object or isinstance(column.dtype, pd.StringDtype)
    if not is_text or len(column) < LONG:
        return _by_hashing(column)
    return REPEATS.choose(_by_hashing, _by_repeats, HASH_SECONDS * len(column))(column)


def _by_hashing(column: Any) -> tuple[Array, Any]:
    return pd.factorize(column)


def _by_repeats(column: Any) -> tuple[Array, Any]:
    # Copying addresses is wasted on objects that are all different, which the first few show.
    is_varied = _by_bytes(column[: MOST_DISTINCT + 1]) is None
    if is_varied or (found := _by_bytes(column)) is None:
        return _by_hashing(column)
    keys, firsts = found
    # Equal labels may be different objects, and some objects are holes.
    merged, distinct = pd.factorize(column.take(firsts))
    if len(distinct) < len(firsts):
        keys = np.append(merged, MISSING).astype(np.int32).take(keys)
    return keys, distinct


def _by_bytes(column: Any) -> tuple[Codes, Ints] | None:
    """Number Arrow's strings by their bytes, and Python objects by their addresses."""
    if getattr(column.dtype, "storage", "python") == "python":
        addresses = np.frombuffer(np.asarray(column, dtype=object).tobytes(), np.uint8)
        bounds = np.arange(0, len(addresses) + 1, len(addresses) // len(column))
        return number_strings(addresses, bounds, _NO_HOLES)
    chunks = column.__arrow_array__().cast("large_string")
    strings = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    _, offsets, text = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(strings) + 1, 8 * strings.offset)
    bounds = bounds - bounds[0] if (start := bounds[0]) else bounds
    own = np.frombuffer(text or b"", np.uint8)[start:][: bounds[-1]]
    return number_strings(own, bounds, column.isna() if strings.null_count else _NO_HOLES)
