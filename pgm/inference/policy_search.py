"""Policies for decisions that forget, where the best of each depends on that of another.

`allowed` says which actions each such decision may take, with an axis for each of its family.
"""

from collections.abc import Mapping, Sequence
from math import log2, prod

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.factors.protocol import Scope
from pgm.inference.expectation import Expectation, Requisite, Step, Tables, Total
from pgm.inference.expected_utility import at_actions, best_actions, sure_of
from pgm.traversal import breadth_first

MOST_BITS = 22
"""The search is exhaustive while its table has up to two to this power of cells."""
_STARTS = 5


def exhaustive_search(
    sizes: Sequence[int],
    parents: Sequence[Scope],
    allowed: Mapping[int, Flags],
    tables: Tables,
    scopes: Sequence[Scope],
    utilities: Sequence[Floats],
) -> dict[int, Ints] | None:
    """Return the best joint policy, or None if there are too many to try.

    Each decision but one is given a new parent, whose states are its possible rules. Keeping
    those through elimination values every combination at once, and the one replies to each.
    """
    widest = log2(max(flags.size for flags in allowed.values()))
    if widest > MOST_BITS:
        return None
    bits = {at: float(np.log2(flags.sum(axis=-1)).sum()) for at, flags in allowed.items()}
    free = max(bits, key=bits.__getitem__)
    others = [at for at in reversed(bits) if at != free]
    if sum(bits[at] for at in others) + widest > MOST_BITS:
        return None

    rules = {at: _every_rule(allowed[at]) for at in others}
    sizes = list(sizes)
    parents = list(parents)
    tables = dict(tables)
    selectors: dict[int, int] = {}
    for at in others:
        tables[at] = sure_of(rules[at], sizes[at])
        if len(rules[at]) == 1:
            tables[at] = tables[at][0]
        else:
            selectors[at] = len(sizes)
            parents[at] = (len(sizes), *parents[at])
            sizes.append(len(rules[at]))
            parents.append(())

    def family(variable: int) -> Scope:
        return (*parents[variable], variable)

    kept = (*selectors.values(), *family(free))
    parts = []
    for utility, scope in enumerate(scopes):
        above = breadth_first(parents, [*scope, *parents[free]])
        needs = Requisite([utility], set(above), [at for at in above if at in tables])
        parts.append(Expectation(sizes, family, scopes, needs, kept, joint=True))
    worth = Total([2, *[sizes[variable] for variable in kept]], parts)(tables, utilities)

    shape = worth.shape[1 : 1 + len(selectors)]
    replies, _ = best_actions(worth, allowed[free])
    totals = at_actions(worth, replies).reshape(2, prod(shape), -1).sum(axis=-1)
    best = np.unravel_index(best_actions(totals)[0], shape)
    picked = dict(zip(selectors, best, strict=True))
    return {at: rules[at][picked.get(at, 0)] for at in others} | {free: np.asarray(replies[best])}


def _every_rule(allowed: Flags) -> Ints:
    """Return each way to pick an allowed action at every observation, first actions first."""
    rules = np.zeros((1, 0), np.int64)
    for row in allowed.reshape(-1, allowed.shape[-1]):
        choices = np.flatnonzero(row)
        rules = np.column_stack([rules.repeat(len(choices), axis=0), np.tile(choices, len(rules))])
    return rules.reshape(-1, *allowed.shape[:-1])


def single_policy_updating(
    steps: Sequence[Step],
    total: Total,
    allowed: Mapping[int, Flags],
    tables: Tables,
    utilities: Sequence[Floats],
) -> dict[int, Ints]:
    """Return policies of which no one can be improved alone (Lauritzen and Nilsson, 2001).

    The first attempt starts from acting at random, and the others from seeded random rules.
    """
    rng = np.random.default_rng(0)
    attempts = []
    worths = []
    for power in [0] + [4] * (_STARTS - 1):
        tables = dict(tables)
        for at, flags in allowed.items():
            weights = flags * (0.01 + rng.random(flags.shape)) ** power
            tables[at] = weights / weights.sum(axis=-1, keepdims=True)
        actions: dict[int, Ints] = {}
        changed = True
        while changed:
            changed = False
            for at, _, expectation, limits in steps:
                best, ties = best_actions(expectation(tables, utilities), limits)
                if at in actions:
                    content = np.take_along_axis(ties, actions[at][..., None], -1)[..., 0]
                    if content.all():
                        continue
                    best = np.where(content, actions[at], best)
                actions[at] = np.asarray(best)
                tables[at] = sure_of(actions[at], ties.shape[-1])
                changed = True
        attempts.append(actions)
        worths.append(total(tables, utilities))
    return attempts[int(best_actions(np.stack(worths, axis=-1))[0])]
