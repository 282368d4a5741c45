"""Rows of evidence as arrays, and what EM expects given them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import MISSING, Codes, Flags, Floats, Ints

Rows = slice | Ints


@dataclass(frozen=True)
class Observations:
    """What was seen of each variable, in each of `count` rows."""

    count: int
    codes: Mapping[int, Codes] = field(default_factory=dict)
    """The states of discrete variables, `MISSING` in a hole."""
    likelihoods: Mapping[int, Callable[[Any], Floats]] = field(default_factory=dict)
    """For some `Rows`, the log-likelihood of each state of the variable, or of a leaf's parents.

    They are functions so that a long table never has them all in memory.
    """


class FamilyMoments(NamedTuple):
    """What EM expects of a Gaussian factor's numeric parents and then its variable, in one row."""

    factor: int
    row: int
    weight: float
    mean: Floats
    root: Floats
    """`root.T @ root` is the weighted sum of products about the `mean`."""


@dataclass
class Expectations:
    """The E step of EM, for some rows."""

    rows: Rows
    log_totals: Floats
    """ln P(evidence), for each row or, over time, for each sequence."""
    counts: dict[int, Any]
    """By node, the flat expected counts of its table. Absent if no evidence bears on it.

    For the sparse transition matrix of a chain they are a CSR matrix.
    """
    parents: dict[int, Floats]
    """By observed leaf, each row's posterior over the combinations of its parents."""
    moments: Sequence[FamilyMoments] = ()
    """From the Kalman smoother, in parts that add up."""


def indicators(codes: Codes | None, count: int, size: int) -> Floats:
    """Return 1 for each state that a row allows and 0 for the others, shape (count, size)."""
    if codes is None:
        return np.ones((count, size))
    allowed = (codes[:, None] == np.arange(size)) | (codes[:, None] == MISSING)
    return np.asarray(allowed, dtype=np.float64)


def rows_by_pattern(flags: Flags) -> list[Ints]:
    """Return the rows of a matrix of `flags` that have each of its patterns.

    >>> rows_by_pattern(np.array([[True, False], [False, False], [True, False]]))
    [array([1]), array([0, 2])]
    """
    packed = np.packbits(flags, axis=1)
    order = np.lexsort(packed.T)
    changes = np.flatnonzero((packed[order[1:]] != packed[order[:-1]]).any(axis=1))
    return np.split(order, changes + 1)
