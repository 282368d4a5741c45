"""Sums over a matrix of counts, dense or sparse, with a row for each case. NaN is missing."""

import math
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from pgm.arrays import MISSING, Array, Codes, Floats, Ints, Sparse, is_sparse
from pgm.factors.observations import Rows
from pgm.kernels.buffers import read_only
from pgm.kernels.counting import sum_by_group
from pgm.kernels.jit import Accelerator, inline, kernel, unsigned
from pgm.kernels.learning.tuning import ENTRY_SECONDS

Matrix: TypeAlias = Array | Sparse

_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(1024)])


class CountRows:
    """Some `cases` of an array or a CSR matrix. If `binary`, any positive count is 1."""

    def __init__(self, values: Any, cases: Rows = slice(None), binary: bool = False) -> None:
        self._sparse = type(values) if is_sparse(values) else None
        if self._sparse is None:
            entries = values[cases].reshape(-1, math.prod(values.shape[1:]))
            self.shape = entries.shape
        else:
            if not isinstance(cases, slice) or cases.step is not None:
                values, cases = values[cases], slice(None)
            # SciPy's own slicing copies, which takes as long as all the rest.
            start, stop, _ = cases.indices(values.shape[0])
            bounds = values.indptr[start : stop + 1].astype(np.int64)
            entries = values.data[bounds[0] : bounds[-1]]
            self._columns = read_only(values.indices[bounds[0] : bounds[-1]], np.int32)
            self._bounds = bounds - bounds[0]
            self.shape = stop - start, values.shape[1]
        self.holes: Matrix | None = None
        """1 where a count is missing, if any is. It is then 0 in `entries`."""
        if entries.dtype.kind == "f" and np.isnan(entries.sum()):
            self.holes = self._like(np.isnan(entries))
            entries = np.nan_to_num(entries)
        self.entries = entries > 0 if binary else entries

    def _like(self, entries: Array) -> Matrix:
        entries = np.asarray(entries, np.float64)
        if self._sparse is None:
            return entries
        return self._sparse((entries, self._columns, self._bounds), self.shape)

    @cached_property
    def matrix(self) -> Matrix:
        """The counts, as floats."""
        return self._like(self.entries)

    def _compiles(self) -> bool:
        return self._sparse is not None and SPARSE.pays(ENTRY_SECONDS * self.entries.size)

    def _arrays(self) -> tuple[Array, Codes, Ints]:
        return read_only(self.entries, self.entries.dtype.type), self._columns, self._bounds

    def add_product(self, slopes: Floats, scores: Floats) -> None:
        """Add the counts times the matrix `slopes` to `scores`."""
        if self._compiles():
            _add_product.compiled(*self._arrays(), slopes, scores)
            return
        with SPARSE.doing_without():
            scores += self.matrix @ slopes

    def grouped_sums(self, groups: Codes, size: int, weights: Floats | None) -> Floats:
        """Return the sum of the rows in each of `size` groups, each row times any weight."""
        shape = size, self.shape[1]
        weights = np.ones(len(groups)) if weights is None else weights
        if self._sparse is None:
            return sum_by_group(groups, self.entries * weights[:, None], shape)
        if self._compiles():
            totals = np.zeros(shape)
            _add_rows.compiled(
                *self._arrays(), read_only(groups, np.int32), read_only(weights), totals
            )
            return totals
        lengths = np.diff(self._bounds)
        amounts = self.entries * weights.repeat(lengths)
        return sum_by_group(groups.repeat(lengths), amounts[:, None], shape, self._columns)

    def log_orderings(self) -> Floats:
        """Return the log of each row's multinomial coefficient."""
        if self._sparse is None:
            divisors = log_factorials(self.entries).sum(axis=1)
            return np.asarray(log_factorials(self.entries.sum(axis=1)) - divisors)
        if self._compiles():
            logs = np.empty(self.shape[0])
            _log_orderings.compiled(self._arrays()[0], self._bounds, logs)
            return logs
        # Most counts of words are 1, and ln 1! is 0.
        others = np.flatnonzero(self.entries != 1)
        rows = self._bounds.searchsorted(others, "right") - 1
        totals = np.diff(self._bounds) + np.bincount(rows, self.entries[others] - 1, self.shape[0])
        divisors = np.bincount(rows, log_factorials(self.entries[others]), self.shape[0])
        return log_factorials(totals.clip(0)) - divisors


def log_factorials(counts: Array) -> Floats:
    """Return ln Γ(count + 1) for each count."""
    if counts.max(initial=0) < len(_LOG_FACTORIALS):
        whole = counts.astype(np.intp)
        if np.array_equal(whole, counts):
            return _LOG_FACTORIALS.take(whole)
    from scipy.special import gammaln

    return np.asarray(gammaln(counts + 1))


def canonical(matrix: Sparse) -> Sparse:
    """Return a sparse matrix in CSR form, with no row that lists a column twice."""
    matrix = matrix.tocsr()
    if matrix.dtype not in (np.int64, np.float64):
        entries = matrix.data.astype(np.float64)
        matrix = type(matrix)((entries, matrix.indices, matrix.indptr), matrix.shape)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


@kernel(compile_seconds=0.6)
def _add_product(
    entries: Array, columns: Codes, bounds: Ints, slopes: Floats, scores: Floats
) -> None:
    width = scores.shape[1]
    flat = slopes.ravel()
    for case in range(len(scores)):
        span = range(unsigned(bounds[case]), unsigned(bounds[case + 1]))
        # Four groups at a time, and then two, keep their sums in registers.
        for group in range(0, width - 3, 4):
            a = b = c = d = 0.0
            for at in span:
                first = columns[at] * width + group
                a += entries[at] * flat[unsigned(first)]
                b += entries[at] * flat[unsigned(first + 1)]
                c += entries[at] * flat[unsigned(first + 2)]
                d += entries[at] * flat[unsigned(first + 3)]
            for offset, total in enumerate((a, b, c, d)):
                scores[case, group + offset] += total
        for group in range(width - width % 4, width, 2):
            other = min(group + 1, width - 1)
            a = b = 0.0
            for at in span:
                a += entries[at] * flat[unsigned(columns[at] * width + group)]
                b += entries[at] * flat[unsigned(columns[at] * width + other)]
            scores[case, group] += a
            if other > group:
                scores[case, other] += b


@kernel(compile_seconds=0.4)
def _log_orderings(entries: Array, bounds: Ints, logs: Floats) -> None:
    for case in range(len(logs)):
        total = entries.dtype.type(0)
        divisor = 0.0
        for at in range(unsigned(bounds[case]), unsigned(bounds[case + 1])):
            total += entries[at]
            divisor += _log_factorial(entries[at])
        logs[case] = _log_factorial(total) - divisor


@inline
def _log_factorial(count: float) -> float:
    if count < len(_LOG_FACTORIALS) and count == int(count):
        return float(_LOG_FACTORIALS[unsigned(count)])
    return math.lgamma(count + 1.0)


@kernel(compile_seconds=0.3)
def _add_rows(
    entries: Array, columns: Codes, bounds: Ints, groups: Codes, weights: Floats, totals: Floats
) -> None:
    for case, group in enumerate(groups):
        if group != MISSING:
            for at in range(unsigned(bounds[case]), unsigned(bounds[case + 1])):
                totals[unsigned(group), unsigned(columns[at])] += weights[case] * entries[at]


SPARSE = Accelerator("sparse counts", _add_product, _log_orderings, _add_rows)
