"""Point-based backward induction with both bounds (after Walraven and Spaan, 2019).

Each step has its own points. A round backs both bounds up from the last step, and then walks
forward, adding the beliefs that account for most of the gap at the start.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate

import numpy as np

from pgm.arrays import Floats
from pgm.solvers.pomdp.plans import Backup, Plans, blind
from pgm.solvers.pomdp.point_based import Estimate
from pgm.solvers.pomdp.points import Points
from pgm.solvers.pomdp.problem import Problem


def finite_horizon(
    problem: Problem, initial: Floats, horizon: int, tick: Callable[[], None]
) -> Iterator[Estimate]:
    """Yield better and better estimates, until rounding allows no more."""
    weights = list(accumulate(problem.discount**step for step in range(horizon)))
    noise = problem.rounding(weights[-1])
    ceilings = [problem.rewards.max() * weight for weight in weights]
    best = Estimate.of([blind(problem, weight) for weight in weights[::-1]], initial, ceilings[-1])
    yield best.widened(noise)

    end = Points(problem, 0.0, None, tick)
    end.lower[:] = 0
    steps = [end]
    for ceiling in ceilings:
        tick()
        steps.append(Points(problem, ceiling, steps[-1], tick))
    steps = steps[:0:-1]
    start = steps[0].add_start(initial)
    always = blind(problem, 0)
    while True:
        plans: list[Plans] = []
        vectors = always.vectors
        for points in reversed(steps):
            points.upper = np.minimum(points.upper, points.backed_up(points.later.upper))
            # The blind plans come first at every step, so that each can go on with itself.
            backup = Backup(problem, always.actions, always.following, len(vectors))
            new, _ = points.back_up_lower(vectors)
            plans.append(replace(always, vectors=backup(vectors)).joined(new))
            vectors = plans[-1].vectors
        found = Estimate.of(plans[::-1], initial, steps[0].upper[start].max(), steps)
        best = found if found.lower >= best.lower - noise else best._replace(upper=found.upper)
        yield best._replace(entries=found.entries).widened(noise)

        visits = steps[0].first_visit(start)
        is_refined = False
        for points in steps[:-1]:
            # The pairs of points that are new in this round have no bounds of their own yet.
            moves = points.optimistic_moves(points.later.upper)
            visits = np.pad(visits, (0, moves.shape[0] - len(visits)))
            is_refined |= points.refine(visits, noise / weights[-1])
            visits = visits @ moves
        if not is_refined:
            return
