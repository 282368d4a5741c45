"""Powers of a transition matrix, by repeated squaring.

Each product is scaled to have rows that sum to 1. Otherwise the rounding in a row's sum would be
raised to the same power as the matrix.
"""

import numpy as np

from pgm.arrays import Floats, dense, is_sparse
from pgm.errors import TooLargeError
from pgm.memory import require
from pgm.solvers.chains.classes import Matrix, as_sparse, sources

MOST_SQUARED = 5_000
"""The most states for which the powers of a sparse matrix are made dense."""
_MOST_SPARSE_WORK = 2e9
_ADVICE = "Ask for distribution(t, start=state), one state at a time."


def step_cost(matrix: Matrix) -> float:
    """Return about how many nanoseconds a product with one vector takes."""
    size = matrix.shape[0]
    return float(10_000 + matrix.nnz + size if is_sparse(matrix) else 2_000 + size**2 / 4)


def squaring_cost(size: int, steps: int) -> float:
    """Return about how many nanoseconds a dense power takes."""
    return steps.bit_length() * (15_000 + size**3 / 25)


def power(matrix: Matrix, steps: int, left: Floats | None = None) -> Matrix:
    """Return `left` times `matrix` to the power `steps`; with no `left`, the power itself.

    The rows of `left` are distributions.

    >>> power(np.array([[0.9, 0.1], [0.2, 0.8]]), 2)
    array([[0.83, 0.17],
           [0.34, 0.66]])
    """
    result: Matrix | None = left
    while steps:
        if steps % 2:
            result = matrix.copy() if result is None else _product(result, matrix)
        steps //= 2
        if steps:
            squared = _product(matrix, matrix)
            # Once squaring changes no entry, however small, every further power is the same.
            steps, matrix = 1 if _same(squared, matrix) else steps, squared
    return _identity(matrix) if result is None else result


def power_times(matrix: Matrix, steps: int, columns: Floats) -> Floats:
    """Return `matrix` to the power `steps`, times `columns`, whose rows are distributions."""
    size, count = columns.shape
    if steps > min(squaring_cost(size, steps), 1e11) / (step_cost(matrix) * count):
        return dense(power(matrix, steps) @ columns)
    for _ in range(steps):
        columns = matrix @ columns
    return np.asarray(columns / columns.sum(axis=1, keepdims=True))


def _identity(matrix: Matrix) -> Matrix:
    if not is_sparse(matrix):
        return np.eye(len(matrix))
    from scipy.sparse import eye_array

    return eye_array(matrix.shape[0], format="csr")


def _same(one: Matrix, other: Matrix) -> bool:
    return bool((abs(one - other) - 1e-14 * one).max() <= 0)


def _product(one: Matrix, other: Matrix) -> Matrix:
    size = other.shape[0]
    what = f"This power of a chain of {size:,} states"
    if is_sparse(one) and is_sparse(other):
        one, other = as_sparse(one), as_sparse(other)
        terms = np.bincount(sources(one), np.diff(other.indptr)[one.indices])
        if size > MOST_SQUARED or terms.sum() < size**3 / 100:
            if terms.sum() > _MOST_SPARSE_WORK:
                raise TooLargeError(f"{what} is no longer sparse. {_ADVICE}")
            require(32 * np.minimum(terms, size).sum(), what, _ADVICE)
            product = one @ other
            product.sort_indices()
            product.data /= np.repeat(product.sum(axis=1), np.diff(product.indptr))
            return product
    require(32 * one.shape[0] * size, what, _ADVICE)
    product = dense(one) @ dense(other)
    product /= product.sum(axis=1, keepdims=True)
    return product
