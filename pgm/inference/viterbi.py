"""The Viterbi algorithm (Viterbi, 1967): the most likely sequence of states.

It is the forward pass with a maximum in place of each sum. In logarithms,

    delta[t](j) = max over i of (delta[t-1](i) + ln P(j | i)) + ln P(e[t] | j)

is the score of the best path that ends in state j. Backtracking then starts from the best last
state, and asks at each step which state the path came from. The same walk over filtered beliefs,
with a draw in place of the best state, samples a path given the evidence.

Each array has a row for every sequence that is long enough to have the step, longest first.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.kernels.hmm.transition import Transition, tie_bar


class MaxProduct:
    """The steps with which `forward_backward.forward` yields delta, less its greatest score."""

    def __init__(self, transition: Transition) -> None:
        self.transition = transition

    def update(self, prediction: Floats, log_likelihoods: Floats) -> tuple[Floats, Floats]:
        """Return delta, and what was taken off it."""
        delta = prediction[: len(log_likelihoods)] + log_likelihoods
        best = delta.max(axis=1)
        return delta - np.where(best > -np.inf, best, 0)[:, None], best

    def predict(self, delta: Floats) -> Floats:
        """Return the score of the best way into each state."""
        moves = self.transition.arrivals
        scores = delta.take(moves.sources, axis=1) + moves.logs
        return np.maximum.reduceat(scores, moves.starts[:-1], axis=1)


def best_states(scores: Floats, rows: Ints) -> Ints:
    """Return the first state with the greatest score in each row."""
    return np.asarray((scores >= tie_bar(scores.max(axis=1, keepdims=True))).argmax(axis=1))


def backtrack(
    transition: Transition,
    deltas: Floats,
    steps: Iterable[Ints],
    choose: Callable[[Floats, Ints], Ints] = best_states,
) -> Iterator[Ints]:
    """Yield the states of the paths from their ends. `steps` are rows of `deltas`, last first."""
    states = None
    for rows in steps:
        scores = deltas[rows]
        if states is not None:
            scores += transition.logs_into(states[: len(rows)])
        states = choose(scores, rows)
        yield states
