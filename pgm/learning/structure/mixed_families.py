"""The BIC of the families that a search meets, where some variables are numbers.

Such a variable has a regression on its numeric parents for each joint state of the others.
"""

from collections.abc import Sequence
from math import inf, log, prod

import numpy as np

from pgm.arrays import Floats
from pgm.kernels.learning.reinsertion import EXACT
from pgm.learning.structure.covariances import conditioned, most_inputs
from pgm.learning.structure.families import Families, as_bits, members, scale_of
from pgm.learning.structure.knowledge import Knowledge
from pgm.learning.structure.sample import Sample
from pgm.learning.structure.scores import Score

_CONVINCING = 10
"""With more spare cases than this, a line that fits them all exactly is no accident."""
_NEARLY_EXACT = 1e-6
"""With fewer, rounding or chance can leave this share of the variance, which so shows nothing."""


def log_likelihoods(
    sample: Sample, switches: Sequence[int], families: Sequence[Sequence[int]]
) -> Floats:
    """Return, less a constant, the log-likelihood of the last in each family given the others.

    The families are numeric, and of one size. A stratum of `switches` with too few cases to show
    its variance gains nothing over one line through all the rows.
    """
    inputs = len(families[0]) - 1
    cases, covs = sample.covariances(switches, families)
    variances = conditioned(covs, inputs)[0][0, 0]
    spare = cases - inputs - 1
    is_unknown = (spare <= 0) | ((variances <= _NEARLY_EXACT) & (spare <= _CONVINCING))
    if switches and is_unknown.any():
        overall = conditioned(sample.covariances((), families)[1], inputs)[0][0, 0]
        variances = np.where(is_unknown, overall, variances)
    return np.asarray(-np.log(np.maximum(variances, EXACT)) @ cases / 2)


class MixedFamilies(Families):
    """`Families` in which a number may have any parents, and `known` keeps them from the rest."""

    def __init__(self, score: Score, known: Knowledge) -> None:
        super().__init__(score, known)
        self._sample = score.sample
        self._numbers = as_bits(score.sample.numbers)
        self._scores: dict[tuple[int, int], float] = {}

    def score(self, child: int, parents: int) -> float:
        if child not in self._sample.numbers:
            is_allowed = not parents & self._numbers
            return super().score(child, parents) if is_allowed else -inf
        if (child, parents) not in self._scores:
            switches, inputs = self._sample.split(members(parents))
            [self._scores[child, parents]] = self._bics(switches, [[*inputs, child]])
        return self._scores[child, parents]

    def _has_room(self, child: int, parents: int) -> bool:
        inputs = self._sample.split(members(parents))[1]
        is_full = child in self._sample.numbers and len(inputs) >= most_inputs(self._sample.cases)
        return not is_full and super()._has_room(child, parents)

    def _gains(self, child: int, parents: int) -> Floats:
        if child not in self._sample.numbers:
            return super()._gains(child, parents)
        switches, inputs = self._sample.split(members(parents))
        others = [other for other in self._sample.numbers if other != child and other not in inputs]
        if others:
            found = self._bics(switches, [[*inputs, other, child] for other in others])
            for other, bic in zip(others, found, strict=True):
                self._scores.setdefault((child, parents | 1 << other), bic)
        barred = {child, *self._known.forbidden[child]}
        wider = [
            parents if v in barred else parents | 1 << v for v in range(len(self._sample.sizes))
        ]
        return np.array([self.score(child, each) - self.score(child, parents) for each in wider])

    def _bics(self, switches: Sequence[int], families: list[list[int]]) -> list[float]:
        sample = self._sample
        parameters = prod([sample.sizes[switch] for switch in switches]) * (len(families[0]) + 1)
        bics = log_likelihoods(sample, switches, families) - parameters * log(sample.cases) / 2
        return list((scale_of(sample.cases) * bics).tolist())
