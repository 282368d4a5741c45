"""Weighted links between numbered pages, and the numbering of pages."""

from typing import NamedTuple

import numpy as np

from pgm.arrays import Array, Floats, Ints
from pgm.kernels.jit import kernel


class Links(NamedTuple):
    """Link k leads from page `origins[k]` to page `ends[k]`. Links may repeat."""

    origins: Array
    ends: Array
    weights: Floats
    """Empty if all links weigh the same."""
    degrees: Ints
    """The number of links out of each page."""

    @classmethod
    def of(cls, origins: Array, ends: Array, weights: Floats, degrees: Array) -> "Links":
        """Return the links in the types that the kernels take."""
        origins, ends = (np.require(each, np.int32, ["C", "W"]) for each in (origins, ends))
        weights = np.require(weights, np.float64, ["C", "W"])
        return cls(origins.view(np.uint32), ends.view(np.uint32), weights, degrees.astype(np.int64))

    @classmethod
    def by_page(cls, degrees: Array, ends: Array, weights: Floats) -> "Links":
        """Return the links that are listed page after page."""
        return cls.of(
            np.arange(len(degrees), dtype=np.int32).repeat(degrees), ends, weights, degrees
        )


def as_first_met(origins: Array, ends: Array, labels: int) -> tuple[Ints, Array, Array]:
    """Return the codes that occur, as first met, and both columns as places among those."""
    origins, ends = (np.require(each, np.int64, ["C", "W"]) for each in (origins, ends))
    places = np.empty((2, len(ends)), np.int32)
    met = np.empty(labels, np.int64)
    count = renumber.compiled(origins, ends, np.full(labels, -1, np.int32), places, met)
    return met[:count], places[0], places[1]


@kernel
def renumber(origins: Ints, ends: Ints, numbers: Array, places: Array, met: Ints) -> int:
    """Give each code the next number when it is first met, and return how many were."""
    count = 0
    for link in range(len(ends)):
        for side, code in enumerate((origins[link], ends[link])):
            if numbers[code] < 0:
                numbers[code] = count
                met[count] = code
                count += 1
            places[side, link] = numbers[code]
    return count
