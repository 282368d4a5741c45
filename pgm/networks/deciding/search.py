"""Policies for decisions that forget, where the best of each depends on that of another."""

from collections.abc import Sequence
from contextlib import suppress
from math import log2
from typing import Any

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.inference.plan import TooWideError
from pgm.kernels.elimination.expectation import Scope, first_best, sure_of, taken
from pgm.networks.deciding.diagram import Outlook
from pgm.networks.deciding.elimination import Elimination
from pgm.traversal import breadth_first

_MOST_BITS = 22
"""The search is exhaustive while its table has up to two to this power of cells."""
_RESTARTS = 4


def search(plan: Elimination, stakes: Sequence[Floats]) -> tuple[dict[int, Ints], bool]:
    """Return the actions of each unsettled decision, and whether they are surely the best."""
    actions: dict[int, Ints] = {}
    exact = True
    for decisions, own in _teams(plan):
        found = None
        with suppress(TooWideError):
            found = _exhaustive(plan, decisions, own, stakes)
        exact &= found is not None
        actions |= found or _updated(plan, decisions, own, stakes)
    return actions, exact


def as_tables(plan: Elimination, actions: dict[int, Ints]) -> dict[int, Any]:
    """Return the table of probabilities that is sure of each of these `actions`."""
    return {at: sure_of(chosen, plan.diagram.sizes[at]) for at, chosen in actions.items()}


def _teams(plan: Elimination) -> list[tuple[list[int], list[int]]]:
    """Part the unsettled decisions, last first, into groups with no stake in common."""
    teams: list[tuple[set[int], set[int]]] = []
    for decision in plan.unsettled:
        members, stakes = {decision}, set(plan.below(decision)[1])
        for team in [team for team in teams if team[1] & stakes]:
            teams.remove(team)
            members, stakes = members | team[0], stakes | team[1]
        teams.append((members, stakes))
    return [([at for at in plan.unsettled if at in some], sorted(own)) for some, own in teams]


def _open(plan: Elimination, decision: int) -> Flags:
    """Return which actions `decision` allows, for each combination of what it sees."""
    allowed = plan.diagram.allowed(decision, plan.parents[decision])
    shape = [plan.diagram.sizes[variable] for variable in plan.family(decision)]
    return np.broadcast_to(True if allowed is None else allowed, shape)


def _every_rule(allowed: Flags) -> Ints:
    """Return each way to pick an allowed action at every observation, first actions first."""
    rules = np.zeros((1, 0), np.int64)
    for row in allowed.reshape(-1, allowed.shape[-1]):
        choices = np.flatnonzero(row)
        rules = np.column_stack([rules.repeat(len(choices), axis=0), np.tile(choices, len(rules))])
    return rules.reshape(-1, *allowed.shape[:-1])


def _exhaustive(
    plan: Elimination, decisions: list[int], own: list[int], stakes: Sequence[Floats]
) -> dict[int, Ints] | None:
    """Return the best joint policy, or None if there are too many to try.

    Each decision but one is given a new parent, whose states are its possible rules. Keeping
    those through elimination values every combination at once, and the one replies to each.
    """
    diagram = plan.diagram
    cells = {at: diagram.cells(plan.family(at)) for at in decisions}
    if max(cells.values()) > 2**_MOST_BITS:
        return None
    allowed = {at: _open(plan, at) for at in decisions}
    bits = {at: float(np.log2(allowed[at].sum(axis=-1)).sum()) for at in decisions}
    free = max(decisions, key=bits.__getitem__)
    others = [at for at in reversed(decisions) if at != free]
    widest = max(log2(cells[at]) for at in decisions)
    if sum(bits[at] for at in others) + widest > _MOST_BITS:
        return None

    rules = {at: _every_rule(allowed[at]) for at in others}
    sizes, parents = list(diagram.sizes), list(plan.parents)
    tables = diagram.tables | as_tables(plan, rules)
    pickers: dict[int, int] = {}
    for at in others:
        if len(rules[at]) == 1:
            tables[at] = tables[at][0]
            continue
        pickers[at] = len(sizes)
        parents[at] = (len(sizes), *parents[at])
        sizes.append(len(rules[at]))
        parents.append(())
    kept: Scope = (*pickers.values(), *plan.family(free))
    groups = []
    for stake in own:
        above = breadth_first(parents, [*plan.scopes[stake], *plan.parents[free]])
        groups.append(([stake], (set(above), [at for at in above if at in tables and at != free])))
    outlook = Outlook(sizes, lambda at: (*parents[at], at), plan.scopes, groups, kept, joint=True)
    worth = outlook(tables, stakes)

    shape = worth.shape[1 : 1 + len(pickers)]
    replies, _ = first_best(worth, allowed[free])
    totals = taken(worth, replies).reshape(2, int(np.prod(shape)), -1).sum(axis=-1)
    best = np.unravel_index(first_best(totals)[0], shape)
    picked = dict(zip(pickers, best, strict=True))
    return {at: rules[at][picked.get(at, 0)] for at in others} | {free: np.asarray(replies[best])}


def _updated(
    plan: Elimination, decisions: list[int], own: list[int], stakes: Sequence[Floats]
) -> dict[int, Ints]:
    """Return policies of which no one can be improved alone, by single policy updating.

    The first attempt starts from acting at random, and the others from seeded random rules.
    """
    choices, total = [plan.choice(at) for at in decisions], plan.total(own)
    rng = np.random.default_rng(0)
    attempts, worths = [], []
    for attempt in range(_RESTARTS + 1):
        tables = dict(plan.diagram.tables)
        for at in decisions:
            allowed = _open(plan, at)
            weights = allowed * (0.01 + rng.random(allowed.shape)) ** (4 * (attempt > 0))
            tables[at] = weights / weights.sum(axis=-1, keepdims=True)
        actions: dict[int, Ints] = {}
        changed = True
        while changed:
            changed = False
            for choice in choices:
                at = choice.decision
                best, ties = first_best(choice.outlook(tables, stakes), choice.allowed)
                if at in actions:
                    content = np.take_along_axis(ties, actions[at][..., None], -1)[..., 0]
                    if content.all():
                        continue
                    best = np.where(content, actions[at], best)
                actions[at], changed = np.asarray(best), True
                tables |= as_tables(plan, {at: actions[at]})
        attempts.append(actions)
        worths.append(total(tables, stakes))
    return attempts[int(first_best(np.stack(worths, axis=-1))[0])]
