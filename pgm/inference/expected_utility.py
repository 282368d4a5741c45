"""Expected utility by variable elimination, and the action that maximises it.

Probabilities are eliminated as usual. As each variable goes, the utilities that mention it are
averaged over its distribution given the variables that remain (Jensen, Jensen and Dittmer, 1994).

A *utility potential* is an array whose first axis parts its gains from its losses. Both are
non-negative, as factors are, and their sum says how much of their difference may be rounding.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.factors.protocol import multiply
from pgm.factors.table import TableFactor
from pgm.inference.variable_elimination import buckets

_SIGNS = np.array([1.0, -1.0])
_TIE = 2e-14
"""The rounding in an expected utility, as a share of its gains and losses."""


def potential(utilities: Floats) -> Floats:
    """Return the gains and the losses in `utilities`, along a new first axis."""
    return np.asarray(np.maximum(np.multiply.outer(_SIGNS, utilities), 0))


def expected_utility(
    probabilities: Iterable[TableFactor], utilities: Iterable[TableFactor], order: Sequence[int]
) -> tuple[TableFactor, list[TableFactor]]:
    """Eliminate the variables of `order`, each of which some probability mentions.

    Return the probability of the variables that remain, and terms that add up to the expected
    utility given them.

    >>> rain = TableFactor((0,), np.array([0.3, 0.7]))
    >>> comfort = TableFactor((0, 1), potential(np.array([[70.0, -10.0], [20.0, 100.0]])))
    >>> _, [by_action] = expected_utility([rain], [comfort], order=[0])
    >>> by_action.array()
    array([[35., 70.],
           [ 0.,  3.]])
    """
    rank = {variable: step for step, variable in enumerate(order)}
    waiting: dict[int | None, dict[frozenset[int], TableFactor]] = {}

    def place(utility: TableFactor) -> None:
        scope = utility.scope
        first = min(rank.keys() & scope, key=rank.__getitem__, default=None)
        terms = waiting.setdefault(first, {})
        if alike := terms.get(frozenset(scope)):
            utility = TableFactor(scope, utility.array() + alike.array(scope))
        terms[frozenset(scope)] = utility

    for utility in utilities:
        place(utility)
    for bucket in buckets(probabilities, order):
        if bucket.variable is not None and bucket.variable in waiting:
            conditional = multiply(bucket.factors).divide(bucket.result)
            for utility in waiting.pop(bucket.variable).values():
                place(utility.product(conditional).sum_out(bucket.variable))
    return bucket.result, list(waiting[None].values())


def best_actions(utility: Floats, allowed: Flags | None = None) -> tuple[Ints, Flags]:
    """Return the first of the best `allowed` actions, which are the last axis, and all of them."""
    gains = utility[0]
    losses = utility[1]
    worth = gains - losses
    rounding = (gains + losses) * _TIE
    if allowed is not None:
        worth = np.where(allowed, worth, -np.inf)
    ties = worth + rounding >= (worth - rounding).max(axis=-1, keepdims=True)
    return ties.argmax(axis=-1), ties


def at_actions(utility: Floats, actions: Ints) -> Floats:
    """Return a potential at these `actions`, without its last axis."""
    cells = np.arange(0, utility.size // 2, utility.shape[-1]).reshape(actions.shape) + actions
    return utility.reshape(2, -1).take(cells, axis=1)


def sure_of(actions: Ints, size: int) -> Floats:
    """Return the table of probabilities that is sure of these `actions`, out of `size`."""
    return np.asarray(np.equal.outer(actions, np.arange(size)), dtype=np.float64)
