"""Weighted links between numbered pages, grouped by the page that they leave."""

from dataclasses import dataclass

import numpy as np

from pgm.arrays import Array, Floats, Ints
from pgm.kernels.chains.tuning import SORT_SECONDS
from pgm.kernels.jit import Accelerator, kernel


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
        ends = np.require(ends, np.int32, ["C", "W"]).view(np.uint32)
        weights = np.empty(0) if weights is None else np.require(weights, np.float64, ["C", "W"])
        return cls(starts.astype(np.int64), ends, weights)

    @classmethod
    def listed(cls, pages: int, origins: Array, ends: Array, weights: Floats | None) -> "Links":
        """Return the links from `origins` to `ends`, which come in any order."""
        weights = np.empty(0) if weights is None else np.require(weights, np.float64, ["C", "W"])
        sort = _SORTING.choose(_sorted, _counting_sort.compiled, len(ends) * SORT_SECONDS)
        return cls(*sort(pages, origins.astype(np.uint32), ends.astype(np.uint32), weights))

    def flows(self, shares: Floats) -> Floats:
        """Return, for each link, its weight times the share of the page that it leaves."""
        flows = np.repeat(shares, np.diff(self.starts))
        return flows * self.weights if len(self.weights) else flows

    @np.errstate(over="ignore")
    def by_origin(self, combine: np.ufunc) -> Floats:
        """Return the combined weights of each page's links; with no weights, their number."""
        totals = np.diff(self.starts).astype(np.float64)
        if len(self.weights):
            linking = totals > 0
            totals[linking] = combine.reduceat(self.weights, self.starts[:-1][linking])
        return totals


def _sorted(pages: int, origins: Array, ends: Array, weights: Floats) -> tuple[Ints, Array, Floats]:
    order = np.argsort(origins, kind="stable")
    starts = np.append(0, np.bincount(origins, minlength=pages).cumsum())
    return starts, ends[order], weights[order] if len(weights) else weights


@kernel
def _counting_sort(
    pages: int, origins: Array, ends: Array, weights: Floats
) -> tuple[Ints, Array, Floats]:
    starts = np.zeros(pages + 1, np.int64)
    for origin in origins:
        starts[origin] += 1
    for page in range(pages):
        starts[page + 1] += starts[page]
    new_ends = np.empty_like(ends)
    new_weights = np.empty_like(weights)
    for link in range(len(origins) - 1, -1, -1):
        place = starts[origins[link]] - 1
        starts[origins[link]] = place
        new_ends[place] = ends[link]
        if len(weights):
            new_weights[place] = weights[link]
    return starts, new_ends, new_weights


_SORTING = Accelerator("the sorting of links", _counting_sort)
