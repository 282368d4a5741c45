"""Densities and moments of normally distributed vectors, under each of a few groups.

Vectors are the columns of a matrix, so that every long loop runs over cases. The kernels also keep
these thin products from BLAS, whose threads would then spin on the cores that ours need.
"""

import numpy as np

from pgm.arrays import Floats
from pgm.kernels.buffers import read_only
from pgm.kernels.jit import Accelerator, kernel
from pgm.kernels.learning.tuning import BLOCK, DENSITY_SECONDS, NARROW_VECTORS, SUM_SECONDS


def squared_distances(vectors: Floats, centres: Floats, whiteners: Floats) -> Floats:
    """Return |`whiteners[g]` @ (vector - `centres[g]`)|² for each group g and each vector."""
    distances = np.zeros((len(centres), vectors.shape[1]))
    add = _add_distances
    if len(vectors) <= NARROW_VECTORS:
        seconds = DENSITY_SECONDS * len(vectors) * distances.size
        add = DISTANCES.choose(add, _add_block_distances.compiled, seconds)
    add(read_only(vectors), read_only(centres), read_only(whiteners), distances)
    return distances


def _add_distances(vectors: Floats, centres: Floats, whiteners: Floats, distances: Floats) -> None:
    for group, whitener in enumerate(whiteners):
        errors = np.dot(whitener, vectors - centres[group, :, None])
        distances[group] += np.einsum("ij,ij->j", errors, errors)


@kernel(compile_seconds=0.7)
def _add_block_distances(
    vectors: Floats, centres: Floats, whiteners: Floats, distances: Floats
) -> None:
    errors = np.empty(BLOCK)
    for start in range(0, vectors.shape[1], BLOCK):
        for group in range(len(centres)):
            sums = distances[group, start : start + BLOCK]
            for row in range(whiteners.shape[1]):
                for case in range(len(sums)):
                    errors[case] = 0.0
                for entry in range(len(vectors)):
                    slope = whiteners[group, row, entry]
                    if slope != 0:
                        block = vectors[entry, start : start + BLOCK]
                        centre = centres[group, entry]
                        for case in range(len(sums)):
                            errors[case] += slope * (block[case] - centre)
                for case in range(len(sums)):
                    sums[case] += errors[case] * errors[case]


def vector_moments(vectors: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each group's weight, mean and scatter about it. `weights` has a row for each group.

    Distances are first measured from the heaviest case, so an offset costs nothing.
    """
    width = len(vectors)
    weights = read_only(weights)
    totals = weights.sum(axis=1)
    means = np.zeros((len(weights), width))
    scatters = np.zeros((len(weights), width, width))
    if totals.any():
        means[totals > 0] = vectors.T[weights.argmax(axis=1)[totals > 0]]
        add = _add_moments
        if width <= NARROW_VECTORS:
            add = PRODUCTS.choose(
                add, _add_block_moments.compiled, SUM_SECONDS * width * weights.size
            )
        add(read_only(vectors), weights, np.where(totals > 0, totals, 1), means, scatters)
    return totals, means, scatters


def _add_moments(
    vectors: Floats, weights: Floats, totals: Floats, means: Floats, scatters: Floats
) -> None:
    with np.errstate(all="ignore"):
        for group, shares in enumerate(weights):
            means[group] += (vectors - means[group, :, None]) @ shares / totals[group]
            gaps = (vectors - means[group, :, None]) * np.sqrt(shares)
            scatters[group] += gaps @ gaps.T


@kernel(compile_seconds=1.0)
def _add_block_moments(
    vectors: Floats, weights: Floats, totals: Floats, means: Floats, scatters: Floats
) -> None:
    width, count = vectors.shape
    gaps = np.empty((width, BLOCK))
    for group in range(len(weights)):
        for entry in range(width):
            shift = 0.0
            for case in range(count):
                shift += weights[group, case] * (vectors[entry, case] - means[group, entry])
            means[group, entry] += shift / totals[group]
        for start in range(0, count, BLOCK):
            shares = weights[group, start : start + BLOCK]
            for entry in range(width):
                block = vectors[entry, start : start + BLOCK]
                mean = means[group, entry]
                for case in range(len(shares)):
                    gaps[entry, case] = block[case] - mean
                for other in range(entry + 1):
                    product = 0.0
                    for case in range(len(shares)):
                        product += shares[case] * gaps[entry, case] * gaps[other, case]
                    scatters[group, entry, other] += product
                    scatters[group, other, entry] = scatters[group, entry, other]


DISTANCES = Accelerator("densities of vectors", _add_block_distances)
PRODUCTS = Accelerator("means and covariances", _add_block_moments)
