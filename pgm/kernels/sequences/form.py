"""How a plain chain's kernels hold a belief: as a row of vectors, padded with impossible states."""

from functools import cache
from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, log_of
from pgm.kernels.jit import inline
from pgm.kernels.semiring import LOG
from pgm.kernels.vectors import Constant, constant

FINE, LOST = -1, -2
"""What a kernel returns if it meets no impossible row, and if it would underflow."""
TINY = 1e-200
"""A positive number below this could be lost in the next step."""
NOTHING: Floats = np.zeros(0)
"""Stands for an array that a kernel can do without."""


class Form(NamedTuple):
    """A semiring and a number of states. A kernel is compiled for each set of the `Constant`s."""

    semiring: Constant
    lanes: Constant
    few: Constant
    """Whether one vector holds all the states, so that a belief stays in registers."""
    size: int
    width: int
    """The length of a padded row. Kernels read it by `width_of`."""


@cache
def form_of(ring: int, size: int) -> Form:
    """Return the form for `size` states. Sums of logarithms are rare, and all share one kernel."""
    lanes = 4 if ring == LOG else 2 if size <= 2 else 4 if size <= 4 else 8
    few = ring != LOG and size <= lanes
    return Form(constant(ring), constant(lanes), constant(few), size, size + -size % lanes)


@inline
def width_of(form: Form) -> int:
    """Return the length of a padded row, as a constant if there are few states."""
    return len(form.lanes) if len(form.few) else form.width


def padded(form: Form, probabilities: Floats) -> Floats:
    """Return rows of `probabilities` as flat padded rows in the semiring's numbers."""
    rows = np.zeros((*probabilities.shape[:-1], form.width))
    rows[..., : form.size] = probabilities
    return (log_of(rows) if len(form.semiring) & LOG else rows).ravel()
