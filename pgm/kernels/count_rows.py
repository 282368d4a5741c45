"""Sums over a matrix of counts, dense or sparse, with a row for each case. NaN is a hole."""

import math
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Array, Codes, Floats, Ints, is_sparse
from pgm.factors.observations import Rows
from pgm.kernels.jit import inline, kernel, unsigned
from pgm.kernels.threads import spans, spread

_CHUNK = 1 << 16
_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(1024)])
_ALL_COLUMNS = np.empty(0, np.int32)


class CountRows(NamedTuple):
    """Compressed rows: row i has `counts[bounds[i]:bounds[i + 1]]`, in those `columns`.

    Dense rows list no columns.
    """

    counts: Array
    columns: Codes
    bounds: Ints
    width: int

    @classmethod
    def of(cls, matrix: Any, rows: Rows = slice(None)) -> "CountRows":
        """Return some `rows` of a CSR matrix, an array, or a single column."""
        if is_sparse(matrix):
            if not isinstance(rows, slice) or rows.step not in (None, 1):
                return cls.of(matrix[rows])
            start, stop, _ = rows.indices(matrix.shape[0])
            bounds = matrix.indptr[start : stop + 1].astype(np.int64)
            return cls(matrix.data, matrix.indices, bounds, matrix.shape[1])
        dense, width = matrix[rows], math.prod(matrix.shape[1:])
        return cls(np.ravel(dense), _ALL_COLUMNS, width * np.arange(len(dense) + 1), width)

    @property
    def work(self) -> int:
        """The loop steps in one pass."""
        return int(self.bounds[-1] - self.bounds[0]) + len(self.bounds)


@inline
def _column(rows: CountRows, case: int, at: Any) -> Any:
    return unsigned(rows.columns[at] if len(rows.columns) else np.int64(at) - rows.bounds[case])


@inline
def _entries(rows: CountRows, case: int) -> range:
    return range(unsigned(rows.bounds[case]), unsigned(rows.bounds[case + 1]))


def repeats_a_column(matrix: Any) -> bool:
    """Return whether any row of a CSR matrix lists a column twice."""
    chunks = [CountRows.of(matrix, cases) for cases in spans(matrix.shape[0], _CHUNK)]
    return any(spread(lambda rows: _repeats_a_column(rows.work)(rows), chunks))


@kernel
def _repeats_a_column(rows: CountRows) -> bool:
    latest, repeats = np.full(rows.width, -1, np.int32), False
    for case in range(len(rows.bounds) - 1):
        for at in _entries(rows, case):
            column = _column(rows, case, at)
            repeats |= latest[column] == case
            latest[column] = case
    return repeats


@kernel
def add_linear(rows: CountRows, flags: bool, terms: Floats, scores: Floats) -> None:
    """Add count × `terms[0, column]` to each case's `scores`, or for a hole `terms[1, column]`.

    With `flags`, any positive count is 1.
    """
    last = scores.shape[1] - 1
    for case in range(len(scores)):
        # Four groups at a time keep their sums in registers. The last group fills any spare place.
        for group in range(0, last + 1, 4):
            a, b = unsigned(group), unsigned(min(group + 1, last))
            c, d = unsigned(min(group + 2, last)), unsigned(min(group + 3, last))
            sum_a, sum_b = scores[case, a], scores[case, b]
            sum_c, sum_d = scores[case, c], scores[case, d]
            for at in _entries(rows, case):
                count, column = rows.counts[at], _column(rows, case, at)
                if count != 0:
                    hole = unsigned(count != count)
                    times = 1.0 if flags or hole else count
                    sum_a += times * terms[hole, column, a]
                    sum_b += times * terms[hole, column, b]
                    sum_c += times * terms[hole, column, c]
                    sum_d += times * terms[hole, column, d]
            scores[case, a], scores[case, b] = sum_a, sum_b
            scores[case, c], scores[case, d] = sum_c, sum_d


@inline
def _log_factorial(count: Any) -> float:
    if count < len(_LOG_FACTORIALS) and count == int(count):
        return float(_LOG_FACTORIALS[unsigned(int(count))])
    return math.lgamma(count + 1.0)


@kernel
def log_orderings(rows: CountRows, of_total: bool, logs: Floats) -> None:
    """Set `logs` to each case's -Σ ln count!, plus ln total! if `of_total`."""
    for case in range(len(logs)):
        total = divisor = 0.0
        for at in _entries(rows, case):
            if rows.counts[at] > 0:
                total += rows.counts[at]
                divisor += _log_factorial(rows.counts[at])
        logs[case] = (_log_factorial(total) if of_total else 0.0) - divisor


def sums(rows: CountRows, flags: bool, shares: Array, groups: int) -> tuple[Floats, Floats]:
    """Return, by group and column, the total count and the weight of the cases with no hole.

    `shares` is each case's group (negative for none), or its weight in every group. If there are no
    holes, one column of weights serves all.
    """
    shares, cases = np.ascontiguousarray(shares), np.zeros(groups)
    if shares.ndim == 1:
        totals, holes = np.zeros((groups, rows.width)), np.zeros((groups, rows.width))
        holed = _sum_by_group(rows.work)(rows, flags, shares, cases, totals, holes)
    else:
        totals, holes = np.zeros((rows.width, groups)), np.zeros((rows.width, groups))
        holed = _sum_by_weight(rows.work * groups)(rows, flags, shares, cases, totals, holes)
        totals, holes = totals.T, holes.T
    return totals, np.maximum(cases[:, None] - holes, 0) if holed else cases[:, None]


@kernel
def _sum_by_group(
    rows: CountRows, flags: bool, groups: Codes, cases: Floats, totals: Floats, holes: Floats
) -> bool:
    holed = False
    for case in range(len(groups)):
        if groups[case] < 0:
            continue
        group = unsigned(groups[case])
        cases[group] += 1
        for at in _entries(rows, case):
            count, column = rows.counts[at], _column(rows, case, at)
            if count != count:
                holes[group, column] += 1
                holed = True
            else:
                totals[group, column] += count > 0 if flags else count
    return holed


@kernel
def _sum_by_weight(
    rows: CountRows, flags: bool, weights: Floats, cases: Floats, totals: Floats, holes: Floats
) -> bool:
    holed = False
    for case in range(len(weights)):
        for group in range(len(cases)):
            cases[group] += weights[case, group]
        for at in _entries(rows, case):
            count, column = rows.counts[at], _column(rows, case, at)
            if count > 0:
                times = 1.0 if flags else count
                for group in range(len(cases)):
                    totals[column, group] += times * weights[case, group]
            elif count != count:
                holed = True
                for group in range(len(cases)):
                    holes[column, group] += weights[case, group]
    return holed
