"""Howard's policy iteration, carried to the last digit. The other solvers fall back on it."""

from dataclasses import dataclass, replace

import numpy as np

from pgm.arrays import Flags, Floats
from pgm.errors import ConvergenceError
from pgm.solvers.bellman.backups import advantages, back_up, first_best
from pgm.solvers.bellman.process import ROUNDING, Places, Process, Solution
from pgm.solvers.bellman.routes import Routes
from pgm.solvers.chains.transient import Transient

_SPARE_WORK = 500_000


class EndlessError(ConvergenceError):
    """With no discount, the total reward from `state` has no finite value."""

    def __init__(self, state: int, rewarding: bool) -> None:
        super().__init__(state, rewarding)
        self.state, self.rewarding = state, rewarding


@dataclass(frozen=True, eq=False)
class Appraisal:
    """What a policy is worth, and what each pair would add to that."""

    policy: Places
    values: Floats
    error: float
    """A bound on the error of `values`."""
    horizon: float
    """The most discounted steps that an episode is expected to last."""
    gains: Floats
    """Q(pair) − V(its state)."""
    doubts: Floats
    """The size below which each gain may be rounding, or cannot matter."""

    @property
    def bound(self) -> float:
        """How far `values` may be from the optimum."""
        return self.error + max(float(self.gains.max()), 0.0) * self.horizon

    @property
    def ties(self) -> Flags:
        """Which pairs are as good as the policy's own."""
        return self.gains >= -self.doubts

    def solution(self, policy: Places, iterations: int) -> Solution:
        """Return the values, with a `policy` that is as good."""
        return Solution(self.values, policy, iterations, self.bound)


def appraise(process: Process, policy: Places, tol: float) -> Appraisal:
    """Evaluate `policy` by a linear solve, and refine that with its accurately known residual."""
    discount, noise = process.discount, process.noise
    chain = process.under(policy)
    system = Transient(discount * chain.compact(), 1 - discount + discount * chain.ends)
    rough = system.solve(chain.rewards)
    gains, sizes = advantages(process, rough)
    correction = system.solve(gains.take(policy))
    # The rough values and their correction together hold more digits than one float can.
    gains, more = advantages(replace(process, rewards=gains), correction)
    blur = noise * (sizes + more)
    errors = system.solve(np.abs(gains.take(policy)) + blur.take(policy))
    horizon = 1 / (1 - discount) if discount < 1 else system.solve(np.ones(process.size)).max()
    gains[policy] = 0
    # The error of a state's own value cancels, as far as the pair stays there.
    own = errors.take(process.owners) * (1 - 2 * discount * process.stays)
    doubts = back_up(replace(process, rewards=blur), errors) + own
    values = rough + correction
    error = errors.max() + ROUNDING * np.abs(values).max()
    # With no discount no gain is negligible, since another policy may repeat it without limit.
    negligible = tol * (1 - discount) / 1000
    return Appraisal(policy, values, float(error), float(horizon), gains, doubts + negligible)


def ending(process: Process, policy: Places) -> Flags:
    """Return the states from which `policy` has some chance of ending the episode."""
    chain = process.under(policy)
    return Routes(chain).reaching(chain.ends > 0)


def improve(process: Process, policy: Places, tol: float) -> tuple[Appraisal, int]:
    """Return the appraisal of an optimal policy, and the number of policies evaluated.

    A state switches only for a gain that rounding cannot explain, so no policy comes twice. With
    no discount, `policy` must end every episode. A better one that does not has found a loop
    that pays, so the values are unbounded.
    """
    iterations, spare = 0, 1 + _SPARE_WORK // (process.entries + 1000)
    while True:
        iterations += 1
        now = appraise(process, policy, tol)
        better = now.gains > now.doubts
        # Tiny gains may lead to a policy that repeats them for ages, so some are followed up.
        spare -= int(now.gains.max() * now.horizon < tol / 10)
        if spare < 0 or not better.any():
            return now, iterations
        rivals = first_best(process, np.where(better, now.gains, 0.0))
        policy = np.where(better.take(rivals), rivals, policy)
        if process.discount == 1 and not (ends := ending(process, policy)).all():
            raise EndlessError(int(ends.argmin()), rewarding=True)


def policy_iteration(process: Process, tol: float, start: Places | None = None) -> Solution:
    """Solve a discounted process from the policy `start`, or from the greediest."""
    policy = first_best(process, process.rewards) if start is None else start
    best, iterations = improve(process, policy, tol)
    return best.solution(first_best(process, best.ties.astype(float)), iterations)
