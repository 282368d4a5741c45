"""Arrays in the forms that kernels take."""

from math import prod

import numpy as np

from pgm.arrays import Array, Floats

_LINE = 8
"""The numbers in one line of the processor's cache."""


def read_only(values: Array, dtype: type = np.float64) -> Array:
    """Return `values` contiguous and read-only, like a table's, so that one compilation serves."""
    view: Array = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


def flat(values: Array) -> Array:
    """Return `values` as `read_only` does, with one axis and their own type."""
    return read_only(values, values.dtype.type).ravel()


def aligned(*shape: int) -> Floats:
    """Return an empty array that starts a line of the cache. A vector across two is slow."""
    size = prod(shape)
    room = np.empty(size + _LINE)
    start = -(room.__array_interface__["data"][0] // room.itemsize) % _LINE
    return room[start : start + size].reshape(shape)
