"""Names for the array types that pass between the layers."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pgm.memory import require

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
Codes: TypeAlias = NDArray[np.int32]
"""Positions of states, with `MISSING` where nothing was observed."""
Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = Any
"""A SciPy sparse array. SciPy is imported only by the code that needs it."""


class SparseMatrix(Protocol):
    """A SciPy sparse array or matrix, as an argument."""

    def tocsr(self) -> Sparse: ...


MISSING = -1


def is_sparse(matrix: object) -> bool:
    """Return whether `matrix` is a SciPy sparse matrix, without importing SciPy."""
    return hasattr(matrix, "tocsr")


def freeze(matrix: Array | Sparse) -> None:
    """Make a dense or sparse matrix read-only."""
    if isinstance(matrix, np.ndarray):
        matrix.setflags(write=False)
    else:
        for part in matrix.data, matrix.indices, matrix.indptr:
            freeze(part)


def dense(matrix: Any) -> Floats:
    """Return a dense or sparse matrix as an array, if the memory limit allows."""
    if is_sparse(matrix):
        advice = "Only plain chains and HMMs work on a sparse table as it is."
        require(24.0 * matrix.shape[0] * matrix.shape[1], "A sparse table written in full", advice)
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix)


def log_of(values: Floats) -> Floats:
    """Return the logarithms of `values`, with -inf for zeros."""
    with np.errstate(divide="ignore"):
        return np.log(values)


def bounds_of(lengths: Sequence[int] | Ints) -> Ints:
    """Return where consecutive runs of these lengths start, and last where they end."""
    if isinstance(lengths, np.ndarray):
        return np.append(0, lengths.cumsum())
    return np.fromiter(accumulate(lengths, initial=0), np.int64, len(lengths) + 1)


def row_numbers(parents: Sequence[tuple[Array, int]], count: int) -> Ints:
    """Return the table row for each of `count` cases, from each parent's (codes, size)."""
    rows = np.zeros(count, np.int64)
    for codes, size in parents:
        rows = rows * size + codes
    return rows
