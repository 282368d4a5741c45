"""Rao-Blackwellised particles (Doucet and others, 2000): draw the states, and filter the numbers.

Given a particle's discrete states, the numbers are exactly Gaussian. So each particle carries a
Kalman filter, and flat priors and exact readings need no luck.
"""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.factors.linear_chain import Beliefs
from pgm.factors.mixture import Mixture
from pgm.inference.kalman.runs import runs
from pgm.inference.kalman.series import Series
from pgm.inference.kalman.state_space import StateSpaceForm


class KalmanParticles:
    """A belief about some Gaussian `variables` for each particle, of which some are `asked`."""

    def __init__(
        self,
        series: Series,
        variables: Sequence[int],
        asked: Sequence[int],
        summary: Callable[[Mixture], Floats],
    ) -> None:
        self.variables = variables
        self._found: dict[int, list[Floats]] = {variable: [] for variable in asked}
        self._summary = summary
        read = [variable for variable in variables if variable in series.sequences.values]
        self._form = StateSpaceForm(series.graph, variables, read, [(v, 0) for v in asked])
        self._readings = self._form.readings(series)
        self._known = {variable: series.known(variable) for variable in asked}
        self._beliefs: Beliefs | None = None

    def move(self, row: int, phase: int, switches: Callable[[int], Ints], logs: Floats) -> None:
        """Filter one `row` in each particle, and add its log-likelihood to their weights `logs`."""
        form = self._form
        count = len(logs)
        kinds = form.kinds_of(np.full(count, phase), {v: switches(v) for v in form.switched})
        readings = self._readings[row : row + 1].repeat(count, axis=0)
        chain = form.chain(kinds, readings, np.arange(count + 1), self._beliefs if phase else None)
        self._runs = list(runs(chain))
        beliefs = [run.found.beliefs(run.chain.bounds[:-1], chain.state) for run in self._runs]
        self._beliefs = reduce(Beliefs.followed_by, beliefs)
        logs += np.concatenate([run.log_likelihoods() for run in self._runs])
        # A reading that one particle was certain of outweighs its density in any other.
        masses = np.concatenate([run.certain().sum(axis=1) for run in self._runs])
        logs[masses < masses[logs > -np.inf].max(initial=0)] = -np.inf

    def record(self, row: int, weights: Floats) -> None:
        """Summarise the `row` to which particles with these `weights` have moved."""
        for variable, rows in self._found.items():
            rows.append(self._summary(self._posterior(variable, row, weights))[0])

    def summaries(self) -> dict[int, Floats]:
        """Return the `summary` of each asked variable's posterior, in each row so far."""
        return {variable: np.array(rows) for variable, rows in self._found.items()}

    def _posterior(self, variable: int, row: int, weights: Floats) -> Mixture:
        parts = [run.moments(self._form.entries([(variable, 0)])) for run in self._runs]
        means, stds = (np.concatenate(each)[weights > 0].T for each in zip(*parts, strict=True))
        known = self._known[variable][row, :, None]
        is_open = np.isnan(known)
        means = np.where(is_open, means, known)
        return Mixture(weights[weights > 0], means[None], np.where(is_open, stds, 0)[None])

    def keep(self, particles: Ints) -> None:
        """Go on with these particles, which may repeat."""
        self._beliefs = self._beliefs and self._beliefs.take(particles)
