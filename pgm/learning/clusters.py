"""Clusters of points, as a first guess at hidden states."""

import numpy as np

from pgm.arrays import Floats, Ints


def standardised(points: Floats) -> Floats:
    """Return each column about its mean and in units of its spread, with holes at zero."""
    seen = np.maximum((~np.isnan(points)).sum(axis=0), 1)
    points = np.nan_to_num(points - np.nansum(points, axis=0) / seen)
    spreads = np.sqrt((points**2).sum(axis=0) / seen)
    return np.asarray(points / np.where(spreads > 0, spreads, 1))


def k_means(points: Floats, clusters: int, rounds: int, rng: np.random.Generator) -> Ints:
    """Return each point's cluster, from seeds drawn by k-means++ (Arthur and Vassilvitskii)."""
    centres, gaps = np.empty((clusters, points.shape[1])), np.full(len(points), np.inf)
    for cluster in range(clusters):
        chances = gaps / gaps.sum() if 0 < gaps.sum() < np.inf else None
        # The best of a few draws is less often an outlier.
        drawn = points[rng.choice(len(points), 3 if rounds else 1, p=chances)]
        after = np.minimum(gaps, ((points - drawn[:, None]) ** 2).sum(axis=2))
        centres[cluster], gaps = drawn[best := after.sum(axis=1).argmin()], after[best]
    for _ in range(rounds + 1):
        nearest: Ints = ((centres**2).sum(axis=1) / 2 - points @ centres.T).argmin(axis=1)
        members = nearest == np.arange(clusters)[:, None]
        held = members.any(axis=1)
        centres[held] = members[held] @ points / members[held].sum(axis=1, keepdims=True)
    return nearest
