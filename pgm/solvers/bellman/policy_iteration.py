"""Howard's policy iteration, carried to the last digit. The other solvers fall back on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.errors import ConvergenceError
from pgm.solvers.bellman.backups import advantages, first_best
from pgm.solvers.bellman.process import EPSILON, Process, Solution, compact
from pgm.solvers.chains.classes import reaches
from pgm.solvers.chains.transient import Transient

_SPARE_WORK = 500_000


class EndlessError(ConvergenceError):
    """With no discount, the total reward from `state` has no finite value."""

    def __init__(self, state: int, rewarding: bool) -> None:
        super().__init__(state, rewarding)
        self.state = state
        self.rewarding = rewarding


@dataclass(frozen=True, eq=False)
class PolicyValue:
    """What a policy is worth, and what each pair would add to that."""

    policy: Ints
    values: Floats
    error: float
    """A bound on the error of `values`."""
    steps: Floats
    """A bound on the discounted steps that an episode is expected to last, from each state."""
    advantages: Floats
    """Q(pair) − V(its state)."""
    margins: Floats
    """The size below which each advantage may be rounding, or cannot matter."""

    @property
    def ties(self) -> Flags:
        """Which pairs are as good as the policy's own."""
        return self.advantages >= -self.margins

    def solution(self, policy: Ints, iterations: int) -> Solution:
        """Return the values as the optimum, with a `policy` that is as good."""
        bound = self.error + max(float(self.advantages.max()), 0.0) * float(self.steps.max())
        return Solution(self.values, policy, iterations, bound)


Watcher = Callable[[Solution], object]
"""Is shown each round of a solver."""


def policy_iteration(
    process: Process, tol: float, start: Ints | None = None, watch: Watcher | None = None
) -> Solution:
    """Solve a discounted process from the policy `start`, or from the greediest."""
    policy = first_best(process, process.rewards) if start is None else start
    best, iterations = improve(process, policy, tol, watch)
    return best.solution(first_best(process, best.ties.astype(float)), iterations)


def improve(
    process: Process, policy: Ints, tol: float, watch: Watcher | None = None
) -> tuple[PolicyValue, int]:
    """Evaluate `policy` and improve it, until it is optimal. Also return the number of rounds.

    A state switches only for a gain that rounding cannot explain, so no policy comes twice. With
    no discount, `policy` must end every episode. A better one that does not has found a loop
    that pays, so the values are unbounded.
    """
    spare = 1 + _SPARE_WORK // (process.entries + 1000)
    for iterations in count(1):
        now = evaluate(process, policy, tol)
        if watch:
            watch(now.solution(policy, iterations))
        better = now.advantages > now.margins
        # Tiny gains may lead to a policy that repeats them for ages, so some are followed up.
        if now.advantages.max() * now.steps.max() < tol / 10:
            spare -= 1
        if spare < 0 or not better.any():
            break
        greedy = first_best(process, np.where(better, now.advantages, 0.0))
        policy = np.where(better[greedy], greedy, policy)
        if process.discount == 1 and not (ends := ending(process, policy)).all():
            raise EndlessError(int(ends.argmin()), rewarding=True)
    return now, iterations


def evaluate(process: Process, policy: Ints, tol: float) -> PolicyValue:
    """Solve V = R + discount × P V for `policy`, and refine that with its accurate residual."""
    discount = process.discount
    chain = process.under(policy)
    system = Transient(discount * compact(chain.transitions), 1 - discount + discount * chain.ends)
    rough = system.solve(chain.rewards)
    gains, sizes = advantages(process, rough)
    correction = system.solve(gains[policy])
    values = rough + correction

    # The rough values and their correction together hold more digits than one float can.
    gains, more = advantages(replace(process, rewards=gains), correction)
    rounding = process.noise * (sizes + more)
    errors = system.solve(np.abs(gains[policy]) + rounding[policy])
    gains[policy] = 0
    # The error of a state's own value cancels, as far as the pair stays there.
    stays = process.transitions[np.arange(len(gains)), process.owners]
    own = errors[process.owners] * (1 - 2 * discount * stays)
    # With no discount no gain is negligible, since another policy may repeat it without limit.
    negligible = tol * (1 - discount) / 1000
    margins = replace(process, rewards=rounding).q_values(errors) + own + negligible
    error = errors.max() + EPSILON * np.abs(values).max()
    ones = np.ones(process.size)
    steps = ones / (1 - discount) if discount < 1 else system.solve(ones)
    return PolicyValue(policy, values, float(error), steps, gains, margins)


def ending(process: Process, policy: Ints) -> Flags:
    """Return the states from which `policy` has some chance of ending the episode."""
    return reaches(process.transitions[policy], process.ends[policy] > 0)
