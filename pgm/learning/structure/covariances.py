"""Covariances of numeric columns within strata, and what is left of them given other columns.

Every column is scaled to a variance of 1 over all its rows. Matrices have their two axes first.
"""

from collections.abc import Sequence

import numpy as np

from pgm.arrays import Codes, Floats, Ints
from pgm.kernels.learning.reinsertion import EXACT
from pgm.nodes.variances import NEGLIGIBLE


def standardised(columns: Floats | Sequence[Floats], weights: Floats | None) -> Floats:
    """Return complete `columns`, each a row here, with mean 0 and variance 1; or 0 if constant."""
    gaps = np.array(columns, np.float64)
    shares = np.full(gaps.shape[1], 1.0) if weights is None else weights.copy()
    shares /= shares.sum()
    firsts = gaps[:, 0].copy()
    gaps -= firsts[:, None]
    spans = np.maximum(gaps.max(axis=1), -gaps.min(axis=1))
    gaps *= 1 / np.where(spans > NEGLIGIBLE * abs(firsts), spans, np.inf)[:, None]
    gaps -= (gaps @ shares)[:, None]
    stds = np.sqrt(np.einsum("vr,vr,r->v", gaps, gaps, shares))
    gaps *= 1 / np.where(stds > 0, stds, 1)[:, None]
    return gaps


def strata_rows(strata: Codes) -> list[Ints]:
    """Return the rows of each stratum that has any."""
    order = np.argsort(strata, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(strata[order])) + 1)


def covariances(
    columns: Floats, strata: Sequence[Ints | slice], weights: Floats | None
) -> tuple[Floats, Floats]:
    """Return the cases in each stratum, and covariances of shape (columns, columns, strata)."""
    cases = np.empty(len(strata))
    covs = np.empty((len(columns), len(columns), len(strata)))
    for at, rows in enumerate(strata):
        own = columns[:, rows]
        shares = np.ones(own.shape[1]) if weights is None else weights[rows]
        cases[at] = shares.sum()
        is_centred = own.shape == columns.shape
        gaps = own if is_centred else own - (own @ shares / cases[at])[:, None]
        if weights is not None:
            gaps = gaps * np.sqrt(shares)
        covs[:, :, at] = gaps @ gaps.T / cases[at]
    return cases, covs


def conditioned(covs: Floats, count: int) -> tuple[Floats, Ints]:
    """Return the covariances of the rest given the first `count`, and how many of those count.

    One that those before it determine does not.
    """
    ranks = np.zeros(covs.shape[2:], np.int64)
    for _ in range(count):
        is_new = covs[0, 0] > EXACT
        slopes = covs[0, 1:] / np.where(is_new, covs[0, 0], np.inf)
        covs = covs[1:, 1:] - slopes[:, None] * covs[0, 1:]
        ranks += is_new
    return covs, ranks


def partial_correlations(covs: Floats) -> tuple[Floats, Ints]:
    """Return the correlation of the last two given the others, and how many of those count.

    It is NaN where the others determine either of the two.
    """
    left, ranks = conditioned(covs, len(covs) - 2)
    varies = np.minimum(left[0, 0], left[1, 1]) > EXACT
    scales = np.sqrt(np.where(varies, left[0, 0] * left[1, 1], np.nan))
    return (left[0, 1] / scales).clip(-1, 1), ranks


def most_inputs(cases: float) -> int:
    """Return the most numeric parents to try. Among many columns, more would fit anything."""
    return max(int(cases) // 2 - 1, 0)
