"""The policy graph: the plans that can be reached from a belief, with equal ones merged."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm.arrays import Flags, Floats
from pgm.errors import TooLargeError
from pgm.solvers.chains.classes import as_sparse
from pgm.solvers.pomdp.plans import Plans
from pgm.solvers.pomdp.problem import Problem


class Choice(NamedTuple):
    """An action, and the choice that follows each observation that is possible after it."""

    action: int
    following: dict[int, int]


def policy_graph(
    problem: Problem,
    plans: Sequence[Plans],
    horizon: int | None,
    belief: Floats,
    ongoing: Flags,
    most: int,
) -> list[Choice]:
    """Return the choices, from the first. Nothing follows in a state that is not `ongoing`."""
    first = 0, int((plans[0].vectors @ belief).argmax())
    numbers = {first: 0}
    supports = {first: belief > 0}
    choices: dict[int, Choice] = {}
    waiting = deque([first])
    while waiting:
        step, plan = node = waiting.popleft()
        choice = Choice(int(plans[step].actions[plan]), {})
        choices[numbers[node]] = choice
        if step + 1 == horizon:
            continue
        joints, actions, observations = problem.successors(as_sparse(supports[node][None]))
        for row in np.flatnonzero(actions == choice.action):
            support = ongoing & (joints[[row]].toarray()[0] > 0)
            if not support.any():
                continue
            later = step + 1 if horizon else 0, int(plans[step].following[plan, observations[row]])
            choice.following[int(observations[row])] = numbers.setdefault(later, len(numbers))
            known = supports.setdefault(later, np.zeros_like(support))
            if (support > known).any():
                known |= support
                waiting.append(later)
        if len(numbers) > most:
            raise TooLargeError(
                f"The policy graph has over {most:,} nodes, which no one could read. A larger tol "
                "gives a smaller policy, and action(belief) follows one of any size."
            )
    return _merged([choices[number] for number in range(len(choices))])


def _merged(choices: list[Choice]) -> list[Choice]:
    """Return one of each set of choices that act alike for ever (Moore, 1956)."""
    sets = [0] * len(choices)
    while True:
        numbers: dict[tuple[int, tuple[tuple[int, int], ...]], int] = {}
        finer = []
        for action, following in choices:
            arcs = tuple((seen, sets[later]) for seen, later in following.items())
            finer.append(numbers.setdefault((action, arcs), len(numbers)))
        if finer == sets:
            return [Choice(action, dict(arcs)) for action, arcs in numbers]
        sets = finer
