"""Point-based policy iteration with both bounds, for a POMDP with no horizon.

Each round improves the controller at every point (Hansen, 1998; Ji and others, 2007), iterates the
upper bound, and then adds the beliefs that account for most of the gap at the start.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pgm.arrays import Floats
from pgm.kernels.pomdp import tuning
from pgm.solvers.pomdp.plans import Plans, best_vectors, blind, evaluate, solve
from pgm.solvers.pomdp.points import Points
from pgm.solvers.pomdp.problem import Problem


class Estimate(NamedTuple):
    """Bounds on the value of the first belief, and plans that earn the lower one."""

    lower: float
    upper: float
    plans: list[Plans]
    """Those of each step, or one controller for all steps."""
    entries: int
    """How many numbers the search holds."""

    @classmethod
    def of(
        cls, plans: list[Plans], initial: Floats, upper: float, points: Sequence[Points] = ()
    ) -> "Estimate":
        """Return the estimate whose lower bound is the best of the first `plans`."""
        entries = sum(each.vectors.size + each.following.size for each in plans)
        entries += sum(each.entries for each in points)
        return cls((plans[0].vectors @ initial).max(), upper, plans, entries)

    def widened(self, rounding: float) -> "Estimate":
        """Return the bounds that hold in spite of `rounding`."""
        return self._replace(lower=self.lower - rounding, upper=self.upper + rounding)

    @property
    def gap(self) -> float:
        """The distance between the bounds."""
        return self.upper - self.lower


def point_based(problem: Problem, initial: Floats, tick: Callable[[], None]) -> Iterator[Estimate]:
    """Yield better and better estimates, until rounding allows no more.

    `tick` is called often, and may raise to end the search.
    """
    steps = 1 / (1 - problem.discount)
    noise = problem.rounding(steps)
    controller = blind(problem, steps)
    best = Estimate.of([controller], initial, problem.rewards.max() * steps)
    yield best.widened(noise)

    points = Points(problem, best.upper, None, tick)
    start = points.add_start(initial)
    policy = _Policy(evaluate(problem, controller, max(best.gap / 1000, noise), tick), noise, tick)
    widest = best.gap
    while True:
        precision = max(tuning.SETTLED * best.gap, noise)
        is_improved = policy.improve(points, precision)
        is_lowered = _iterate_upper(points, precision)
        best = Estimate.of([policy.controller], initial, points.upper[start].max(), [points])
        yield best.widened(noise)
        if best.gap <= noise:
            return
        visits = _visits(points, start, best.gap / widest / 2)
        is_refined = points.refine(visits, noise / steps)
        is_settled = precision <= max(tuning.SETTLED * best.gap, noise)
        if is_settled and not (is_improved or is_lowered or is_refined):
            return


class _Policy:
    """A controller. Every plan is worth at least its vector, and no point's value ever falls."""

    def __init__(self, controller: Plans, noise: float, tick: Callable[[], None]) -> None:
        self.controller = controller
        self._noise = noise
        self._tick = tick
        self._winners = np.arange(len(controller))
        """The plans that are best at some point. The others are kept for these to go on with."""
        self._work = 0
        """The products in the backups since plans were last made to go on with one another."""

    def improve(self, points: Points, precision: float) -> bool:
        """Add better plans for the `points`, and return whether there were any."""
        controller = self.controller
        vectors = controller.vectors[self._winners]
        best, values = best_vectors(points.beliefs, vectors, self._tick)
        new, own = points.back_up_lower(vectors)
        backed_up = points.lower.max(axis=1)
        is_better = backed_up > values + self._noise
        chosen = np.where(is_better, len(controller) + own, self._winners[best])
        controller = controller.joined(replace(new, following=self._winners[new.following]))

        self._work += len(vectors) * points.successors.joints.nnz
        if (
            len(new) * points.problem.plan_entries
            <= tuning.CHEAP_LOOP + tuning.LOOP_SHARE * self._work
        ):
            # A backup sees one step further. Plans that go on with one another see to the end.
            self._work = 0
            witnesses = np.unique(own, return_index=True)[1]
            following = points.best_following(witnesses, new.actions, new.vectors)
            closed = replace(new, following=following)
            closed = evaluate(points.problem, closed, max(precision / 5, self._noise), self._tick)
            best, found = best_vectors(points.beliefs, closed.vectors, self._tick)
            is_as_good = found >= np.maximum(values, backed_up - self._noise) - self._noise / 4
            chosen = np.where(is_as_good, len(controller) + best, chosen)
            controller = controller.joined(replace(closed, following=len(controller) + following))
        self.controller, self._winners = controller.reached_from(np.unique(chosen))
        return bool(is_better.any())


def _iterate_upper(points: Points, precision: float) -> bool:
    """Take the upper bound toward `precision` from its limit, and return whether it moved."""
    negligible = precision * (1 - points.problem.discount)
    before = points.upper
    for _ in range(tuning.SWEEPS):
        upper = points.upper
        points.upper = np.minimum(upper, points.backed_up(upper))
        if (upper - points.upper).max() <= negligible:
            break
    else:
        if points.upper.size <= tuning.DIRECT_UNKNOWNS:
            points.upper = np.minimum(points.upper, _policy_iteration(points, negligible))
    return bool((before - points.upper).max() > negligible)


def _policy_iteration(points: Points, negligible: float) -> Floats:
    """Return an upper bound near the limit, which backups reach slowly at a discount near 1."""
    values = points.upper
    for _ in range(tuning.EVALUATIONS):
        values = solve(points.optimistic_moves(values), points.rewards)
        shortfall = max((points.backed_up(values) - values).max(), 0)
        if shortfall <= negligible:
            break
    return np.asarray(values + shortfall / (1 - points.problem.discount))


def _visits(points: Points, start: int, unheeded: float) -> Floats:
    """Return how often, discounted, the upper bound's policy takes each pair.

    The far future may be left out, from where its weight is `unheeded`.
    """
    arrivals = points.optimistic_moves(points.upper).T
    visits = arriving = points.first_visit(start)
    if len(visits) <= tuning.DIRECT_UNKNOWNS:
        return solve(arrivals, visits).clip(0)
    while arriving.sum() > unheeded:
        points.tick()
        arriving = arrivals @ arriving
        visits = visits + arriving
    return visits
