"""Policies for a decision network, as users write them."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import product
from math import prod
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pgm.arrays import Flags, Floats, Ints
from pgm.checks import is_number
from pgm.data.choices import read_choices
from pgm.data.states import plain
from pgm.errors import ModelError, listing
from pgm.factors.protocol import Scope
from pgm.inference.expected_utility import sure_of
from pgm.memory import require
from pgm.networks.deciding.diagram import Diagram
from pgm.networks.deciding.solution import DecisionSolution
from pgm.networks.deciding.solver import Solver
from pgm.nodes.cpt import CPT

Policy: TypeAlias = Mapping[Any, object] | DecisionSolution


class Rule(NamedTuple):
    """How one decision acts."""

    seen: Scope
    chances: Floats
    """The chance of each action, with an axis for each of `seen` and a last for the actions."""
    absent: Flags
    """The observations for which the policy gave nothing, where the first action stands in."""

    @classmethod
    def sure(cls, seen: Scope, actions: Ints, size: int) -> "Rule":
        """Return the rule that is sure of these `actions`, out of `size`."""
        return cls(seen, sure_of(actions, size), np.zeros(actions.shape, np.bool_))


def read_policy(solver: Solver, policy: Policy, position: Callable[[Any], int]) -> dict[int, Rule]:
    """Return the rule of each decision, given the `position` of a variable by its name."""
    diagram = solver.diagram
    if isinstance(policy, DecisionSolution):
        policy = policy.policy
    if not isinstance(policy, Mapping):
        names = [diagram.nodes[at].name for at in diagram.decisions]
        raise ModelError(
            f"A policy is a dict with an entry for each decision ({listing(names)}), not a "
            f"{type(policy).__name__}."
        )
    rules = {}
    for name, given in policy.items():
        if (decision := position(name)) not in solver.observes:
            raise ModelError(f"The policy has an entry for {name}, which is not a decision.")
        rules[decision] = _read_rule(solver, decision, given, position)
    if absent := [diagram.nodes[at].name for at in diagram.decisions if at not in rules]:
        raise ModelError(f"The policy has no entry for {listing(absent)}; each decision needs one.")
    return rules


def _read_rule(solver: Solver, decision: int, given: Any, position: Callable[[Any], int]) -> Rule:
    observes = solver.observes[decision]
    actions, *observed = solver.diagram.domains((decision, *observes))
    keys: Any
    entries: Any
    tabulate = partial(_tabulate, solver.diagram, decision)
    if isinstance(given, list) and not all(isinstance(each, Real) for each in given):
        raise ModelError(
            f"The policy for {actions.name} is a list of actions. Say which observation each is "
            "for, with a dict or a Series."
        )
    if isinstance(given, pd.DataFrame) and all(actions.find(label) is None for label in given):
        raise ModelError(
            f"The policy for {actions.name} needs a row for each observation and a column for "
            f"each action ({listing(actions.labels)}). Is it transposed?"
        )
    if isinstance(given, pd.Series | pd.DataFrame):
        names = list(given.index.names)
        if None not in names and names != [actions.name]:
            seen = tuple(map(position, names))
            _check_known(solver, decision, seen)
            keys = given.index.get_level_values(0) if len(seen) == 1 else given.index
            return tabulate(seen, keys, given)
    elif callable(given):
        cases = list(product(*observed))
        keys = observed[0].index if len(observed) == 1 else cases
        return tabulate(observes, keys, [given(*case) for case in cases])
    if not isinstance(given, Mapping | pd.Series | pd.DataFrame) or _is_distribution(
        solver, decision, given
    ):
        return tabulate((), [()], [given])

    if isinstance(given, Mapping):
        keys, entries = list(given), list(given.values())
    elif isinstance(given.index, pd.RangeIndex) and given.index.tolist() == [0]:
        return tabulate((), [()], given)
    else:
        keys, entries = given.index, given
    faults = []
    for seen in _candidates(solver, decision):
        try:
            return tabulate(seen, keys, entries)
        except ModelError as fault:
            faults.append(fault)
    raise faults[0]


def _candidates(solver: Solver, decision: int) -> Iterable[Scope]:
    """Yield what the unnamed keys of a rule may be the states of, likeliest first."""
    yield solver.observes[decision]
    if solver.memory:
        order = solver.precedence.order
        before = order[: order.index(decision)]
        known = dict.fromkeys(v for at in before for v in (*solver.observes[at], at))
        own = solver.observes[decision]
        everything = (*[variable for variable in known if variable not in own], *own)
        yield everything
    yield from (step.seen for step in solver.plan.steps if step.decision == decision)
    yield solver.plan.parents[decision]


def _is_distribution(solver: Solver, decision: int, given: Any) -> bool:
    """Return whether `given` maps actions to their chances, and not observations to actions."""
    if isinstance(given, pd.DataFrame):
        return False
    [actions] = solver.diagram.domains([decision])
    pairs = list(given.items())
    for key, chance in pairs:
        if actions.find(key) is None or not is_number(chance):
            return False
    found = [actions.find(chance) for _, chance in pairs]
    if None in found:
        return True
    # The chances 1 and 0 equal the actions True and False, so their types must decide.
    alike = all(
        type(actions[at or 0]) is type(plain(p)) for at, (_, p) in zip(found, pairs, strict=True)
    )
    return sum(p for _, p in pairs) == 1 and not (alike and solver.observes[decision])


def _check_known(solver: Solver, decision: int, seen: Scope) -> None:
    nodes = solver.diagram.nodes
    own = solver.observes[decision]
    for variable in seen:
        if variable not in own and not (
            solver.memory and solver.precedence.may_know(decision, variable)
        ):
            raise ModelError(
                f"The policy for {nodes[decision].name} depends on {nodes[variable].name}, which "
                f"it neither observes nor remembers. Add {nodes[variable].name!r} to its observes=."
            )


def _tabulate(diagram: Diagram, decision: int, seen: Scope, keys: Any, entries: Any) -> Rule:
    """Return the rule that has each of `entries` at the states of `seen` in its key."""
    actions, *domains = diagram.domains((decision, *seen))
    shape = diagram.graph.shape(seen)
    require(24 * prod(shape) * len(actions), f"The policy for {actions.name}", "")
    choices = read_choices(actions, domains, keys, entries)
    chances = np.zeros((prod(shape), len(actions)))
    chances[choices.cases, choices.actions] = choices.chances
    absent = np.count_nonzero(chances, axis=1) == 0
    chances[absent, 0] = 1
    checked = CPT._from_rows(actions, domains, chances).values
    return Rule(seen, checked.reshape(*shape, -1), absent.reshape(shape))
