"""The entries that must not be eliminated through an equation in which they hardly count.

If y = z + 1e-17 x holds exactly, then x = 1e17 (y - z), which floats cannot evaluate. So x waits
until y and z have gone. How much an entry counts is judged by its spread under the other equations.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from pgm.factors.gaussian import GaussianFactor

_MOST_GROWTH = 1e5
"""How far rounding errors may grow in one step, before the step is put off."""


def delays(factors: Sequence[GaussianFactor]) -> dict[int, set[int]]:
    """Return the entries that must wait, and for each the entries that it waits for."""
    strengths: dict[int, list[tuple[float, int]]] = defaultdict(lambda: [(0.0, -1), (0.0, -1)])
    for number, factor in enumerate(factors):
        matrix, _, stds, *_ = factor.equations
        ratios = abs(matrix) / np.where(stds > 0, stds, np.inf)[..., None]
        for entry, most in zip(factor.scope, ratios.max(axis=(0, 1)).tolist(), strict=True):
            strengths[entry] = sorted([*strengths[entry], (most, number)])[-2:]
    found: dict[int, set[int]] = defaultdict(set)
    for number, factor in enumerate(factors):
        others = [max(s for s, n in strengths[entry] if n != number) for entry in factor.scope]
        matrix, _, stds, *_ = factor.equations
        terms = abs(matrix) / np.array([strength or np.inf for strength in others])
        with np.errstate(all="ignore"):
            # An equation with much noise is not the one that an entry is solved from.
            limits = _MOST_GROWTH * (terms + stds[..., None] * (stds[..., None] / terms))
        for row, equation, at in np.argwhere(terms.max(-1, keepdims=True) > limits).tolist():
            if terms[row, equation, at] > 0:
                larger = np.flatnonzero(terms[row, equation] > limits[row, equation, at])
                found[factor.scope[at]].update(factor.scope[other] for other in larger)
    return dict(found)


def delayed(
    order: Sequence[int], kept: Collection[int], waits: Mapping[int, Collection[int]]
) -> list[int]:
    """Return `order` with each entry after those it waits for, or left out if one is `kept`."""
    steps = {entry: float(step) for step, entry in enumerate(order)}
    steps |= dict.fromkeys(kept, np.inf)

    def step_of(entry: int) -> float:
        return max([steps[entry], *(steps.get(other, -1) + 0.5 for other in waits.get(entry, ()))])

    return sorted((entry for entry in order if step_of(entry) < np.inf), key=step_of)
