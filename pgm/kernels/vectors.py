"""Short vectors of numbers for kernels: NumPy arrays in Python, and registers once compiled.

A compiler vectorises long loops well, but not the short ones in one step of a recursion. These
functions say outright what to do. Vectors also take `+`, `-` and `*`, with each other or a number.

`lanes` is a `constant`, the length of a vector. Arrays are flat, and no bounds are checked.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, ParamSpec, TypeAlias, TypeVar

import numpy as np

from pgm.arrays import Array, Floats
from pgm.kernels.jit import Kernel, inline
from pgm.kernels.vector_code import LEAST_LOG, teach_numba

P = ParamSpec("P")
R = TypeVar("R")
Vector: TypeAlias = Any
Constant: TypeAlias = tuple[int, ...]


def constant(number: int) -> Constant:
    """Return `number` as the length of a tuple, for which a kernel is compiled specially."""
    return (0,) * number


def full(lanes: Constant, number: float) -> Vector:
    """Return the vector that has `number` in every lane."""
    return np.full(len(lanes), number)


def load(lanes: Constant, array: Floats, at: int) -> Vector:
    """Return the numbers from `array[at]` on."""
    return array[at : at + len(lanes)].copy()


def load_some(lanes: Constant, array: Floats, at: int, count: int, rest: float) -> Vector:
    """Like `load`, but only the first `count` lanes are read, and any others hold `rest`."""
    return np.append(array[at : at + min(count, len(lanes))], full(lanes, rest)[count:])


def store(vector: Vector, array: Array, at: int) -> None:
    """Write `vector` from `array[at]` on. The array may hold whole numbers."""
    array[at : at + len(vector)] = vector


def store_some(vector: Vector, array: Floats, at: int, count: int) -> None:
    """Like `store`, but only the first `count` lanes are written."""
    store(vector[:count], array, at)


def if_above(a: Vector, b: Vector, then: Vector, otherwise: Vector) -> Vector:
    """Return `then` in the lanes where `a > b`, and `otherwise` in the rest."""
    return np.where(a > b, then, otherwise)


def exp(vector: Vector) -> Vector:
    """Return e to the power of each lane, which is below 700 and counts as at least `LEAST_LOG`."""
    return np.exp(np.maximum(vector, LEAST_LOG))


def total(vector: Vector) -> float:
    """Return the sum of the lanes."""
    return vector.sum()  # type: ignore[no-any-return]


def greatest(vector: Vector) -> float:
    """Return the greatest lane."""
    return vector.max()  # type: ignore[no-any-return]


def registers(lanes: Constant) -> Floats:
    """Return an empty array as long as a vector, which must not outlive the function that asks."""
    return np.empty(len(lanes))


@inline
def greater(a: Vector, b: Vector) -> Vector:
    """Return the greater of `a` and `b` in each lane."""
    return if_above(a, b, a, b)


@inline
def exp_above(vector: Vector, cutoff: float) -> Vector:
    """Return `exp` in the lanes that are above `cutoff`, and 0 in the rest."""
    return if_above(vector, cutoff, exp(vector), 0.0)


class _VectorKernel(Kernel[P, R]):
    @cached_property
    def compiled(self) -> Any:
        teach_numba(
            full, load, load_some, store, store_some, if_above, exp, total, greatest, registers
        )
        return super().compiled


def vector_kernel(source: Callable[P, R]) -> Kernel[P, R]:
    """Mark a function as a kernel that uses vectors."""
    return _VectorKernel(source, 2.0)
