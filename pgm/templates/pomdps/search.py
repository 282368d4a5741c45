"""Running the solver of a POMDP until its bounds meet, or something stops it."""

import time
import warnings
from math import inf, log

import numpy as np

from pgm.arrays import Floats
from pgm.checks import positive
from pgm.errors import ConvergenceWarning, ModelError, TooLargeError
from pgm.learning.progress import progress
from pgm.memory import require
from pgm.solvers.pomdp.finite_horizon import finite_horizon
from pgm.solvers.pomdp.point_based import Estimate, point_based
from pgm.solvers.pomdp.problem import Problem

MOST_ENTRIES = 30_000_000
"""With no timeout, a search stops once it holds this many numbers."""
_BYTES_PER_ENTRY = 60
"""With the copies that a round makes."""
_BYTES_PER_STEP = 10_000


def search(
    problem: Problem, initial: Floats, tol: float, horizon: int | None, timeout: float | None
) -> Estimate:
    """Return the last estimate, with a warning if its gap is above `tol`."""
    positive("tol", tol)
    deadline = inf if timeout is None else time.monotonic() + positive("timeout", timeout)
    _check_solvable(problem, horizon)

    def tick() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError

    if horizon is None:
        rounds = point_based(problem, initial, tick)
    else:
        rounds = finite_horizon(problem, initial, horizon, tick)
    best = next(rounds)
    widest = best.gap
    cause = "since rounding allows no better. Ask for a larger tol"
    try:
        with progress(100, "POMDP") as report:
            while best.gap > tol and (found := next(rounds, None)):
                best = found
                done = log(widest / max(best.gap, tol)) / log(widest / tol)
                report(int(100 * done), note=f"{best.lower:.6g} to {best.upper:.6g}")
                require(_BYTES_PER_ENTRY * best.entries, "The search", "")
                if timeout is None and best.entries > MOST_ENTRIES:
                    cause = "at its usual size. Give a timeout to go on, or a larger tol"
                    break
    except TooLargeError:
        cause = "at the limit of memory, which pgm.set_memory_limit changes"
    except TimeoutError:
        cause = f"after {timeout:g} s. Give it longer, or ask for a larger tol"
    except KeyboardInterrupt:
        cause = "on being interrupted"
    if best.gap > tol:
        warnings.warn(
            f"The best value is from {best.lower:.6g} to {best.upper:.6g}, a gap of "
            f"{best.gap:.2g} where tol is {tol:g}. The search stopped {cause}.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return best


def _check_solvable(problem: Problem, horizon: int | None) -> None:
    if horizon is None and problem.discount == 1:
        raise ModelError(
            "With a discount of 1, no method can bound the value of every POMDP. Give "
            "solve(horizon=), or build it on mdp.with_discount(0.99)."
        )
    steps = horizon or 1
    size = steps * (_BYTES_PER_ENTRY * 2 * problem.corner_entries + _BYTES_PER_STEP)
    advice = "Use fewer states or observations" + (", or no horizon." if horizon else ".")
    require(size, "Solving this POMDP", advice)
    if not float(np.abs(problem.rewards).max()) < 1e250:
        raise ModelError("The rewards are too large to add up. Give them in larger units.")
