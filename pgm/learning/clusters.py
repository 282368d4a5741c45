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
    columns = np.ascontiguousarray(points.T)  # NumPy is slow along a short last axis.
    centres = np.empty((clusters, len(columns)))
    gaps = np.full(len(points), np.inf)
    for cluster in range(clusters):
        chances = gaps / gaps.sum() if 0 < gaps.sum() < np.inf else None
        # The best of a few draws is less often an outlier.
        drawn = points[rng.choice(len(points), 3 if rounds else 1, p=chances)]
        after = np.minimum(gaps, ((columns - drawn[:, :, None]) ** 2).sum(axis=1))
        best = after.sum(axis=1).argmin()
        centres[cluster] = drawn[best]
        gaps = after[best]
    nearest = _nearest(columns, centres)
    for _ in range(rounds):
        sizes = np.bincount(nearest, minlength=clusters)[:, None]
        sums = np.column_stack([np.bincount(nearest, column, clusters) for column in columns])
        moved = np.where(sizes > 0, sums / sizes.clip(1), centres)
        if np.array_equal(moved, centres):
            break
        centres = moved
        nearest = _nearest(columns, centres)
    return nearest


def _nearest(columns: Floats, centres: Floats) -> Ints:
    """Return the first of the `centres` that are nearest to each column."""
    distances = (centres**2).sum(axis=1)[:, None] / 2 - np.einsum("cd,dn->cn", centres, columns)
    least = distances.min(axis=0)
    nearest = np.zeros(len(least), np.int64)
    is_later = np.ones(len(least), np.bool_)
    for own in distances[:-1]:
        is_later &= own > least
        nearest += is_later
    return nearest


def alike_in_time(
    points: Floats,
    before: Floats,
    groups: int,
    clusters: int,
    rounds: int,
    rng: np.random.Generator,
) -> Ints:
    """Return each point's group: a set of clusters that follow, and are followed by, the same.

    `before` has the point of the step before each. The components of one hidden state are such a
    group, however far apart they lie.
    """
    now, earlier = np.split(k_means(np.vstack([points, before]), clusters, rounds, rng), 2)
    moves = np.bincount(earlier * clusters + now, minlength=clusters**2).reshape(clusters, -1)
    moves = moves + moves.T
    profiles = np.sqrt(moves / moves.sum(axis=1, keepdims=True).clip(1))
    return k_means(profiles[now], groups, rounds, rng)


def within(
    points: Floats, groups: Ints, clusters: int, rounds: int, rng: np.random.Generator
) -> Ints:
    """Return each point's group times `clusters`, plus its cluster within that group."""
    found = groups * clusters
    for group in np.unique(groups):
        own = groups == group
        found[own] += k_means(points[own], clusters, rounds, rng)
    return found
