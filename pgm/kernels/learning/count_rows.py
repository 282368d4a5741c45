"""Sums over a matrix of counts, dense or sparse, with a row for each case. NaN is missing."""

import math
from typing import TypeAlias

import numpy as np

from pgm.arrays import MISSING, Array, Codes, Floats, Ints, Sparse, is_sparse
from pgm.factors.observations import Rows
from pgm.kernels.counting import read_only, sum_by_group
from pgm.kernels.jit import Accelerator, kernel
from pgm.kernels.learning.tuning import SORT_SECONDS

Matrix: TypeAlias = Array | Sparse

_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(1024)])


def canonical(matrix: Sparse) -> Sparse:
    """Return a sparse matrix in CSR form, with no row that lists a column twice."""
    matrix = matrix.tocsr()
    if matrix.dtype not in (np.int64, np.float64):
        matrix = _like(matrix, matrix.data.astype(np.float64))
    if matrix.has_canonical_format:
        return matrix
    if REPEATS.pays(SORT_SECONDS * matrix.nnz):
        arrays = read_only(matrix.indptr, np.int64), read_only(matrix.indices, np.int32)
        if not _repeats_a_column.compiled(*arrays, matrix.shape[1]):
            return matrix
    with REPEATS.doing_without():
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


@kernel(compile_seconds=0.3)
def _repeats_a_column(bounds: Ints, columns: Codes, width: int) -> bool:
    latest = np.full(width, MISSING, np.int32)
    repeats = False
    for case in range(len(bounds) - 1):
        for column in columns[bounds[case] : bounds[case + 1]]:
            repeats |= latest[np.uint32(column)] == case
            latest[np.uint32(column)] = case
    return repeats


REPEATS = Accelerator("sparse matrices", _repeats_a_column)


def _like(matrix: Matrix, entries: Array) -> Matrix:
    """Return the matrix with other `entries` in the same places."""
    if not is_sparse(matrix):
        return entries
    return type(matrix)((entries, matrix.indices, matrix.indptr), matrix.shape)


def split(values: Matrix, cases: Rows, binary: bool) -> tuple[Matrix, Matrix | None]:
    """Return the counts of some `cases` as floats, with 0 where missing; and 1 where they were.

    If `binary`, any positive count is 1.
    """
    if not is_sparse(values):
        entries = matrix = values[cases].reshape(-1, math.prod(values.shape[1:]))
    elif isinstance(cases, slice) and cases.step is None:
        # SciPy's own slicing takes as long as all the rest.
        start, stop, _ = cases.indices(values.shape[0])
        bounds = values.indptr[start : stop + 1]
        own = slice(bounds[0], bounds[-1])
        entries = values.data[own].astype(np.float64)
        shape = stop - start, values.shape[1]
        matrix = type(values)((entries, values.indices[own], bounds - bounds[0]), shape)
    else:
        matrix = values[cases]
        entries = matrix.data
    holes = None
    if values.dtype.kind == "f" and np.isnan(entries.sum()):
        holes = _like(matrix, 1.0 * np.isnan(entries))
        entries = np.nan_to_num(entries)
    return _like(matrix, np.asarray(entries > 0 if binary else entries, np.float64)), holes


def grouped_sums(matrix: Matrix, groups: Codes, size: int, weights: Floats | None) -> Floats:
    """Return the sum of the rows in each of `size` groups, each row times any weight."""
    if not is_sparse(matrix):
        return sum_by_group(groups, matrix if weights is None else matrix * weights[:, None], size)
    lengths = np.diff(matrix.indptr)
    width = matrix.shape[1]
    # The cases with no group make one more, which is dropped.
    cells = np.repeat((groups - MISSING) * width, lengths) + matrix.indices
    entries = matrix.data if weights is None else matrix.data * np.repeat(weights, lengths)
    return sum_by_group(cells, entries, (size + 1) * width).reshape(-1, width)[1:]


def log_orderings(counts: Matrix) -> Floats:
    """Return the log of each row's multinomial coefficient."""
    ones = np.ones(counts.shape[1])
    divisors = _like(counts, log_factorials(counts.data if is_sparse(counts) else counts))
    return np.asarray(log_factorials(counts @ ones) - divisors @ ones)


def log_factorials(counts: Floats) -> Floats:
    """Return ln Γ(count + 1) for each count."""
    if counts.max(initial=0) < len(_LOG_FACTORIALS):
        whole = counts.astype(np.intp)
        if np.array_equal(whole, counts):
            return _LOG_FACTORIALS.take(whole)
    from scipy.special import gammaln

    return np.asarray(gammaln(counts + 1))
