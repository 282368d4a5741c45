"""Every mean and variance of a sparse system of noisy equations, for each of several parts.

The equations are rotated one by one into a triangular matrix (George and Heath, 1980), and the
covariances on its pattern follow from the last row back (Takahashi, Fagan and Chen, 1973). That
squares the roots, so the kernel watches for lost digits, and then declines to answer.
"""

import math
from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.factors.equations import LOG_ROOT_TWO_PI, ROUNDING
from pgm.kernels.jit import Accelerator, kernel, subroutine, unsigned

_LEAST_PIVOT = 1e-4
"""A pivot this small beside the largest entry of its column has lost too many digits."""
_LEAST_VARIANCE = 1e-5
"""So has a variance this small beside the largest term that went into it."""


class System(NamedTuple):
    """An equation for each unknown. Both are numbered in the order of elimination."""

    starts: Ints
    columns: Ints
    """Equation e holds the unknowns `columns[starts[e] : starts[e + 1]]`."""
    coefficients: Floats
    targets: Floats
    stds: Floats
    """These three have a row for each part, or for each part of each row of evidence.

    An exact equation holds only its own unknown. One with an infinite std is left out.
    """
    bounds: Ints
    later: Ints
    """Row j of the triangular matrix holds j and `later[bounds[j] : bounds[j + 1]]`, in order."""


@kernel(compile_seconds=2.9)
def solve_parts(system: System, seen: Floats, totals: Floats, found: Floats, covs: Floats) -> bool:
    """Solve each part for each row of `seen`, which is NaN where unknown, or return False.

    By row and part, `totals` gets the log density and the number of masses, `found` the means and
    the variances, and `covs` the covariances at `system.later`.
    """
    rows, parts, _, count = found.shape
    upper = np.empty(len(system.later))
    work = np.empty((5, count))
    known = np.empty(count)
    for job in range(rows * parts):
        row, part = divmod(job, parts)
        version = job % len(system.stds)
        for entry in range(count):
            known[entry] = seen[row, entry]
            if system.stds[version, entry] == 0:
                value = system.targets[version, entry]
                if math.isnan(known[entry]):
                    known[entry] = value
                elif abs(known[entry] - value) <= ROUNDING * abs(value):
                    totals[row, part, 1] += 1
                else:
                    totals[row, part, 0] = -math.inf
        upper.fill(0)
        work.fill(0)
        totals[row, part, 0] += _triangularise(system, version, known, upper, work)
        if not _invert(system, known, upper, work, covs[row, part], found[row, part]):
            return False
    return True


@subroutine
def _triangularise(system: System, part: int, known: Floats, upper: Floats, work: Floats) -> float:
    """Rotate every equation into `upper`, and return the log density of what is `known`."""
    starts, columns, coefficients, targets, stds, bounds, later = system
    pivots, sides, largest, row = work[0], work[1], work[2], work[3]
    total = 0.0
    for equation in range(len(known)):
        std = stds[part, equation]
        if not 0 < std < math.inf:
            continue
        side = targets[part, equation]
        at = len(known)
        for cell in range(starts[equation], starts[equation + 1]):
            column = columns[cell]
            if math.isnan(known[column]):
                row[column] = coefficients[part, cell] / std
                largest[column] = max(largest[column], abs(row[column]))
                at = min(at, column)
            else:
                side -= coefficients[part, cell] * known[column]
        side /= std
        while at < len(known):
            is_empty = pivots[at] == 0
            entry = row[at]
            if entry != 0:
                pivot = math.hypot(pivots[at], entry)
                cosine = pivots[at] / pivot
                sine = entry / pivot
                for cell in range(unsigned(bounds[at]), unsigned(bounds[at + 1])):
                    other = unsigned(later[cell])
                    held = upper[cell]
                    upper[cell] = cosine * held + sine * row[other]
                    row[other] = cosine * row[other] - sine * held
                held = sides[at]
                sides[at] = cosine * held + sine * side
                side = cosine * side - sine * held
                pivots[at] = pivot
                row[at] = 0
                if is_empty:
                    break
            at = later[bounds[at]] if bounds[at] < bounds[at + 1] else len(known)
        total -= math.log(std) + LOG_ROOT_TWO_PI + side * side / 2
    for entry in range(len(known)):
        if pivots[entry] > 0:
            total += LOG_ROOT_TWO_PI - math.log(pivots[entry])
    return total


@subroutine
def _invert(
    system: System, known: Floats, upper: Floats, work: Floats, covs: Floats, found: Floats
) -> bool:
    """Fill in the means and variances, and return whether they can be trusted."""
    bounds, later = system.bounds, system.later
    pivots, sides, largest, slopes, sums = work[0], work[1], work[2], work[3], work[4]
    means, variances = found[0], found[1]
    is_sound = True
    for at in range(len(known) - 1, -1, -1):
        cells = range(bounds[at], bounds[at + 1])
        if not math.isnan(known[at]):
            means[at] = known[at]
            variances[at] = 0
            for cell in cells:
                covs[cell] = 0
            continue
        if not pivots[at] > _LEAST_PIVOT * largest[at]:
            is_sound = False
            break
        mean = sides[at] / pivots[at]
        variance = (1 / pivots[at]) ** 2
        # From here on, `largest` holds the largest term in each variance.
        term = variance
        for cell in cells:
            other = later[cell]
            slopes[other] = -upper[cell] / pivots[at]
            sums[other] = slopes[other] * variances[other]
            mean += slopes[other] * means[other]
            term = max(term, slopes[other] ** 2 * largest[other])
        for cell in cells:
            other = later[cell]
            slope = slopes[other]
            own = 0.0
            for link in range(unsigned(bounds[other]), unsigned(bounds[other + 1])):
                third = unsigned(later[link])
                own += covs[link] * slopes[third]
                sums[third] += covs[link] * slope
            sums[other] += own
        for cell in cells:
            other = later[cell]
            covs[cell] = sums[other]
            variance += slopes[other] * sums[other]
            slopes[other] = 0
        means[at] = mean
        variances[at] = variance
        largest[at] = max(term, variance)
        is_sound &= max(_LEAST_VARIANCE * term, 1e-280) < variance < 1e280
    return is_sound


GAUSSIAN_MARGINALS = Accelerator("inference in Gaussian networks", solve_parts)
