"""GTH elimination, which never subtracts, for sparse chains with small separators.

The factors share the pattern of the Cholesky factor of the symmetrised moves, which the
elimination tree gives before any arithmetic is done.
"""

from dataclasses import dataclass

import numpy as np

from pgm.arrays import Array, Floats, Ints, Sparse, bounds_of
from pgm.kernels.chains.dissection import dissect, nested_dissection
from pgm.kernels.jit import Accelerator, inline, kernel
from pgm.memory import memory_limit

_BYTES_PER_ENTRY = 20
_WORK_PER_CALL = 1e9
_RUN = 4


@dataclass(frozen=True)
class SparseFactors:
    """I - Q, in `order`, as (I - lowerᵀ) diag(1 / stays) (I - upper).

    Row k of `lower` and of `upper` has its entries at `later[starts[k]:starts[k + 1]]`.
    """

    order: Ints
    starts: Ints
    later: Array
    lower: Floats
    upper: Floats
    stays: Floats

    def solve(self, b: Floats) -> Floats:
        return self._through(self.lower, self.upper, b)

    def solve_left(self, b: Floats) -> Floats:
        return self._through(self.upper, self.lower, b)

    def _through(self, forward: Floats, backward: Floats, b: Floats) -> Floats:
        columns = np.ascontiguousarray(b[self.order].T)
        for column in np.atleast_2d(columns):
            substitute = _substitute(work=2 * len(self.later))
            substitute(self.starts, self.later, forward, backward, self.stays, column)
        x = np.empty(b.shape)
        x[self.order] = columns.T
        return x


def factorize(moves: Sparse, leak: Floats, budget: float) -> SparseFactors | None:
    """Return the factors, or None if they take over `budget` multiplications or too much memory."""
    links = (moves + moves.T).tocsr()
    order = dissect(links, budget)
    if order is None:
        return None
    size = len(leak)
    links = links[order][:, order]
    moves = moves[order][:, order]
    pattern = links.indptr.astype(np.int64), links.indices.astype(np.int64)
    parent, counts = np.full(size, -1), np.zeros(size, dtype=np.int64)
    work = _count(work=10 * links.nnz)(*pattern, parent, counts, float(budget))
    entries = int(counts.sum())
    if work > budget or entries * _BYTES_PER_ENTRY > memory_limit():
        return None

    starts, later = bounds_of(counts), np.empty(entries, dtype=np.uint32)
    _list_later(work=entries)(*pattern, parent, starts[:-1].copy(), later)
    lower, upper, stays = np.empty(entries), np.empty(entries), np.empty(size)
    rows = moves.indptr.astype(np.int64), moves.indices.astype(np.int64), moves.data
    factors = starts, later, lower, upper, stays
    filled, lost, done = starts[:-1].copy(), leak[order], 0
    while done < size:
        done = _eliminate(work=work + entries)(pattern, parent, rows, factors, filled, lost, done)
    return SparseFactors(order, *factors)


@kernel
def _count(starts: Ints, ends: Ints, parent: Ints, counts: Ints, budget: float) -> float:
    """Find the elimination tree and the length of each row of the factors, and return the work."""
    seen_by = np.arange(len(parent))
    work = 0.0
    for i in range(len(parent)):
        for link in range(starts[i], starts[i + 1]):
            k = ends[link]
            while k < i and seen_by[k] != i:
                if parent[k] < 0:
                    parent[k] = i
                seen_by[k] = i
                work += 2 * counts[k] + 1
                counts[k] += 1
                k = parent[k]
        if work > budget:
            break
    return work


@kernel
def _list_later(starts: Ints, ends: Ints, parent: Ints, filled: Ints, later: Array) -> None:
    """List the states that each is linked to when its turn comes."""
    seen_by = np.arange(len(parent))
    for i in range(len(parent)):
        for link in range(starts[i], starts[i + 1]):
            k = ends[link]
            while k < i and seen_by[k] != i:
                seen_by[k] = i
                later[filled[k]] = i
                filled[k] += 1
                k = parent[k]


@inline
def _is_run(earlier: Ints, top: int, parent: Ints, starts: Ints) -> bool:
    """Return whether the next states of `earlier` are neighbours linked to the same later ones."""
    k = earlier[top]
    if top + _RUN > len(earlier):
        return False
    for step in range(1, _RUN):
        if earlier[top + step] != k + step or parent[k + step - 1] != k + step:
            return False
    return bool(starts[k + 1] - starts[k] == starts[k + _RUN] - starts[k + _RUN - 1] + _RUN - 1)


@inline
def _pass_on(row: Floats, last: int, width: int, starts: Ints, later: Array, upper: Floats) -> None:
    """Move what `row` holds for the `width` states up to `last` to the states that they lead to."""
    ends = later[starts[last] : starts[last + 1]]
    a, from_a = row[last], upper[starts[last] :]
    if width == 1:
        for at in range(len(ends)):
            row[ends[at]] += a * from_a[at]
    else:
        # The scattered additions are the costly part, and a run shares them.
        b, from_b = row[last - 1], upper[starts[last] - len(ends) :]
        c, from_c = row[last - 2], upper[starts[last - 1] - len(ends) :]
        d, from_d = row[last - 3], upper[starts[last - 2] - len(ends) :]
        for at in range(len(ends)):
            row[ends[at]] += a * from_a[at] + b * from_b[at] + c * from_c[at] + d * from_d[at]
    for k in range(last - width + 1, last + 1):
        row[k] = 0.0


@kernel(compile_seconds=1.5)
def _eliminate(
    pattern: tuple[Ints, Ints],
    parent: Ints,
    rows: tuple[Ints, Ints, Floats],
    factors: tuple[Ints, Array, Floats, Floats, Floats],
    filled: Ints,
    leak: Floats,
    first: int,
) -> int:
    """Compute rows of the factors from `first` on, for a while, and return the next to do."""
    link_starts, link_ends = pattern
    move_starts, move_ends, chances = rows
    starts, later, lower, upper, stays = factors
    size = len(parent)
    row, seen_by, earlier = np.zeros(size), np.arange(size), np.empty(size, dtype=np.int64)
    work = 0
    for i in range(first, size):
        if work > _WORK_PER_CALL:
            return i
        # Stack the earlier states that row i meets, each before its ancestors in the tree.
        top = size
        for link in range(link_starts[i], link_starts[i + 1]):
            k, climbed = link_ends[link], 0
            while k < i and seen_by[k] != i:
                seen_by[k] = i
                earlier[climbed] = k
                climbed += 1
                k = parent[k]
            for step in range(climbed - 1, -1, -1):
                top -= 1
                earlier[top] = earlier[step]

        for move in range(move_starts[i], move_starts[i + 1]):
            row[move_ends[move]] = chances[move]
        while top < size:
            width = _RUN if _is_run(earlier, top, parent, starts) else 1
            last = earlier[top] + width - 1
            for k in range(earlier[top], last + 1):
                lower[filled[k]] = row[k] * stays[k]
                filled[k] += 1
                leak[i] += row[k] * leak[k]
                for ahead in range(last - k):
                    row[k + 1 + ahead] += row[k] * upper[starts[k] + ahead]
            _pass_on(row, last, width, starts, later, upper)
            work += width * (starts[last + 1] - starts[last])
            top += width

        row[i], pivot = 0.0, leak[i]
        for at in range(starts[i], starts[i + 1]):
            pivot += row[later[at]]
        stays[i] = 1 / pivot
        leak[i] /= pivot
        for at in range(starts[i], starts[i + 1]):
            upper[at], row[later[at]] = row[later[at]] / pivot, 0.0
    return size


@kernel
def _substitute(
    starts: Ints, later: Array, forward: Floats, backward: Floats, stays: Floats, x: Floats
) -> None:
    for k in range(len(x)):
        for at in range(starts[k], starts[k + 1]):
            x[later[at]] += forward[at] * x[k]
    for k in range(len(x) - 1, -1, -1):
        total = x[k] * stays[k]
        for at in range(starts[k], starts[k + 1]):
            total += backward[at] * x[later[at]]
        x[k] = total


SPARSE_ELIMINATION = Accelerator(
    "sparse elimination", nested_dissection, _count, _list_later, _eliminate, _substitute
)
