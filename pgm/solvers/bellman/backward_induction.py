"""Backward induction, for a fixed number of steps: each step's values follow from the next's."""

import numpy as np

from pgm.arrays import Floats
from pgm.solvers.bellman.backups import first_best
from pgm.solvers.bellman.process import Process, Solution


def backward_induction(process: Process, horizon: int) -> Solution:
    """Return the optimal values and policy at each step, both of shape (horizon, states)."""
    values = np.zeros((horizon + 1, process.size))
    policy = np.empty((horizon, process.size), np.int64)
    largest = 0.0
    bound = 0.0
    for step in reversed(range(horizon)):
        q_values = process.q_values(values[step + 1])
        values[step] = q_values[first_best(process, q_values)]
        largest = max(largest, float(np.abs(values[step]).max()))
        rounding = 2 * (process.noise + process.defect) * largest
        bound = process.discount * bound + rounding
        policy[step] = first_best(process, q_values, window=2 * rounding)
    return Solution(values[:-1], policy, horizon, bound)


def evaluate_by_step(process: Process, chances: Floats) -> Floats:
    """Return the values by step and state, when pair p is taken at step t with `chances[t, p]`."""
    values = np.zeros((len(chances) + 1, process.size))
    for step in reversed(range(len(chances))):
        terms = chances[step] * process.q_values(values[step + 1])
        values[step] = np.add.reduceat(terms, process.first[:-1])
    return values[:-1]
