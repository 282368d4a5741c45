"""Square roots of sums of products."""

import numpy as np

from pgm.arrays import Floats

FEW_CASES = 1000
WELL_CONDITIONED = 1e-4
"""With no eigenvalue of the correlations under this, sums of products keep twelve digits."""


def root_of_products(gaps: Floats) -> Floats:
    """Return `triangular(gaps.T)`, by the much quicker sums of products where those lose little."""
    with np.errstate(all="ignore"):
        products = gaps @ gaps.T
        stds = np.sqrt(products.diagonal())
    if gaps.shape[1] > FEW_CASES and stds.min() > 1e-100 and stds.max() < 1e100:
        correlations = products / np.outer(stds, stds)
        if np.linalg.eigvalsh(correlations)[0] > WELL_CONDITIONED:
            return np.asarray(np.linalg.cholesky(correlations).T * stds)
    return triangular(gaps.T)


def triangular(matrices: Floats) -> Floats:
    """Return square upper triangular matrices whose columns have the same inner products."""
    roots = np.asarray(np.linalg.qr(matrices, mode="r"))
    *leading, height, width = roots.shape
    return np.concatenate([roots, np.zeros((*leading, width - height, width))], axis=-2)
