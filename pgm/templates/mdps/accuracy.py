"""Holding an MDP's solver to its tolerance, and explaining when it cannot be met."""

from collections.abc import Callable

import numpy as np

from pgm.checks import positive
from pgm.errors import ConvergenceError
from pgm.solvers.bellman.policy_iteration import EndlessError
from pgm.solvers.bellman.process import Process, Solution
from pgm.templates.mdps.outcomes import Dynamics

Solver = Callable[[Process, float], Solution]

TOLERANCE = 1e-8
_LAST_DIGITS = 1e-9
"""The relative error that stands in for the default tolerance when values are too large for it."""


def within(tol: float | None, solver: Solver, dynamics: Dynamics, process: Process) -> Solution:
    """Return what `solver` finds for `process`: that of `dynamics`, or of one policy for it."""
    tol = None if tol is None else positive("tol", tol)
    try:
        with np.errstate(over="raise", invalid="raise"):
            found = solver(process, tol or default_tolerance(process))
    except FloatingPointError:
        raise _too_large() from None
    except EndlessError as endless:
        who = "no policy ends" if process is dynamics.process else "the policy never ends"
        fault = f"{who} the episode, and rewards never stop"
        raise ConvergenceError(
            f"With discount 1 the value of state {dynamics.states[endless.state]!r} is unbounded "
            f"or undefined: {'reward can be gathered for ever' if endless.rewarding else fault}. "
            "Use a discount below 1, or a horizon."
        ) from None
    if not np.isfinite(largest := np.abs(found.values).max()):
        raise _too_large()
    wanted = tol or max(TOLERANCE, _LAST_DIGITS * largest)
    if not found.bound <= wanted:
        raise ConvergenceError(
            f"Rounding leaves the values known only to within {found.bound:.1e}, not "
            f"{wanted:g}. Ask for a larger tol."
        )
    return found


def default_tolerance(process: Process) -> float:
    """Return a tolerance that shrinks with the rewards, since otherwise tiny ones would all tie."""
    greediest = np.maximum.reduceat(process.rewards, process.first[:-1])
    scale = np.abs(greediest).max() or np.abs(process.rewards).max() or 1.0
    return TOLERANCE * min(float(scale), 1.0)


def _too_large() -> ConvergenceError:
    return ConvergenceError("The values are too large for a float. Scale the rewards down.")
