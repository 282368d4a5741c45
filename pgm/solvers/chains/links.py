"""Weighted links between numbered pages, grouped by the page that they leave."""

from dataclasses import dataclass

import numpy as np

from pgm.arrays import Array, Floats, Ints
from pgm.kernels.jit import kernel


@dataclass(frozen=True)
class Links:
    """The links out of page i are `ends[starts[i]:starts[i + 1]]`, and may repeat."""

    starts: Ints
    ends: Array
    weights: Floats
    """Empty if all links weigh the same."""

    @classmethod
    def by_page(cls, starts: Array, ends: Array, weights: Floats | None) -> "Links":
        """Return the links that are already grouped by the page they leave."""
        ends = np.ascontiguousarray(ends, dtype=np.int32).view(np.uint32)
        return cls(starts.astype(np.int64), ends, np.empty(0) if weights is None else weights)

    @classmethod
    def listed(cls, pages: int, origins: Array, ends: Array, weights: Floats | None) -> "Links":
        """Return the links from `origins` to `ends`, which come in any order."""
        weights = np.empty(0) if weights is None else weights
        links = cls(np.zeros(pages + 1, np.int64), np.empty(len(ends), np.uint32), weights.copy())
        origins, ends = (np.ascontiguousarray(each, dtype=np.int32) for each in (origins, ends))
        _group(work=2 * len(ends))(origins, ends, weights, links.starts, links.ends, links.weights)
        return links

    @np.errstate(over="ignore")
    def by_origin(self, combine: np.ufunc) -> Floats:
        """Return the combined weights of each page's links; with no weights, their number."""
        totals = np.diff(self.starts).astype(np.float64)
        if len(self.weights):
            linking = totals > 0
            totals[linking] = combine.reduceat(self.weights, self.starts[:-1][linking])
        return totals


@kernel
def _group(
    origins: Array, ends: Array, weights: Floats, starts: Ints, new_ends: Array, new_weights: Floats
) -> None:
    """Sort links by their origins, by counting."""
    for origin in origins:
        starts[origin] += 1
    for page in range(1, len(starts)):
        starts[page] += starts[page - 1]
    for link in range(len(origins) - 1, -1, -1):
        place = starts[origins[link]] - 1
        starts[origins[link]] = place
        new_ends[place] = ends[link]
        if len(weights):
            new_weights[place] = weights[link]


def renumber(origins: Array, ends: Array, labels: int) -> tuple[Array, Array, Ints]:
    """Return both columns of codes below `labels` renumbered as first met, and the old codes."""
    origins, ends = (np.ascontiguousarray(each, dtype=np.int64) for each in (origins, ends))
    codes, met = np.empty((2, len(ends)), dtype=np.int32), np.empty(labels, dtype=np.int64)
    count = _renumber(work=2 * len(ends))(origins, ends, codes, met)
    return codes[0], codes[1], met[:count]


@kernel
def _renumber(origins: Ints, ends: Ints, codes: Array, met: Ints) -> int:
    numbers = np.full(len(met), -1, dtype=np.int32)
    count = 0
    for link in range(len(ends)):
        for side, label in enumerate((origins[link], ends[link])):
            if numbers[label] < 0:
                numbers[label], met[count] = count, label
                count += 1
            codes[side, link] = numbers[label]
    return count
