"""A decision process over a fixed number of steps: backward induction, and simulation."""

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.kernels.jit import inline, kernel
from pgm.solvers.bellman.backups import back_up, first_best
from pgm.solvers.bellman.process import Places, Process, Solution


def backward_induction(process: Process, horizon: int) -> Solution:
    """Return the values and the policy at each step, both of shape (horizon, states)."""
    values = np.empty((horizon, process.size))
    policy = np.empty(values.shape, np.uint32)
    later, largest, bound = np.zeros(process.size), 0.0, 0.0
    for step in reversed(range(horizon)):
        scores = back_up(process, later)
        values[step] = later = scores.take(first_best(process, scores))
        largest = max(largest, float(np.abs(later).max()))
        noise = 2 * (process.noise + process.defect) * largest
        bound = process.discount * bound + noise
        policy[step] = first_best(process, scores, 2 * noise)
    return Solution(values, policy, horizon, bound)


def follow_schedule(process: Process, chances: Floats) -> Floats:
    """Return the values by step and state, when pair p is taken at step t with `chances[t, p]`."""
    values = np.zeros((len(chances) + 1, process.size))
    for step in reversed(range(len(chances))):
        worth = chances[step] * back_up(process, values[step + 1])
        values[step] = np.add.reduceat(worth, process.first[:-1])
    return values[:-1]


@inline
def _draw(chances: Floats, start: int, stop: int, uniform: float) -> int:
    drawn = -1
    for at in range(np.int64(start), np.int64(stop)):
        if chances[at] > 0:
            drawn = at
            uniform -= chances[at]
            if uniform < 0:
                break
    return drawn


@kernel
def _walk(
    first: Places,
    chances: Floats,
    starts: Places,
    probabilities: Floats,
    arrivals: Ints,
    state: int,
    draws: Floats,
    taken: Ints,
) -> int:
    for step in range(len(draws)):
        if state < 0:
            return step
        pair = _draw(chances[step % len(chances)], first[state], first[state + 1], draws[step, 0])
        outcome = _draw(probabilities, starts[pair], starts[pair + 1], draws[step, 1])
        if outcome < 0:
            return step
        taken[step], state = outcome, arrivals[outcome]
    return len(draws)


def walk(
    first: Places,
    chances: Floats,
    outcomes: tuple[Places, Floats, Ints],
    state: int,
    steps: int,
    rng: np.random.Generator,
) -> Ints:
    """Return the outcomes of one episode from `state`, of at most `steps` steps.

    `chances` of the pairs have a row for each step, or one for all. `outcomes` are compressed
    rows of probabilities and of states arrived in. The episode ends on arrival at -1, or at a
    pair with no outcomes.
    """
    taken, draws = np.empty(steps, np.int64), rng.random((steps, 2))
    return taken[: _walk(work=4 * steps)(first, chances, *outcomes, state, draws, taken)]
