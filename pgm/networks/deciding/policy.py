"""Policies for a decision network, as users write them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from math import prod
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgm.arrays import Flags, Floats, Ints
from pgm.data.states import States, is_missing, plain
from pgm.data.table import numbers
from pgm.errors import ModelError, listing
from pgm.kernels.elimination.expectation import Scope, sure_of
from pgm.memory import require
from pgm.networks.deciding.diagram import Diagram
from pgm.networks.deciding.solution import DecisionSolution
from pgm.networks.deciding.solver import Solver
from pgm.nodes.cpt import CPT
from pgm.nodes.cpt_forms import columns_in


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


def read_policy(solver: Solver, policy: Any, position: Callable[[Any], int]) -> dict[int, Rule]:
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
    diagram, observes = solver.diagram, solver.observes[decision]
    [actions] = diagram.domains([decision])
    if callable(given):
        cases = list(product(*diagram.domains(observes)))
        entries = [given(*case) for case in cases]
        return _tabulate(diagram, decision, observes, cases, _rows(actions, entries))
    if isinstance(given, list) and not all(isinstance(each, Real) for each in given):
        raise ModelError(
            f"The policy for {actions.name} is a list of actions. Say which observation each is "
            "for, with a dict or a Series."
        )
    if not isinstance(given, Mapping | pd.Series | pd.DataFrame):
        return _tabulate(diagram, decision, (), [()], _rows(actions, [given]))

    keys: list[Any] = list(given) if isinstance(given, Mapping) else given.index.tolist()
    names = [] if isinstance(given, Mapping) else list(given.index.names)
    named = bool(names) and None not in names and names != [actions.name]
    if not named and _is_distribution(solver, decision, given):
        return _tabulate(diagram, decision, (), [()], _rows(actions, [given]))
    if isinstance(given, pd.DataFrame):
        if not any(actions.find(label) is not None for label in given.columns):
            raise ModelError(
                f"The policy for {actions.name} needs a row for each observation and a column for "
                f"each action ({listing(actions.labels)}). Is it transposed?"
            )
        rows = np.zeros((len(given), len(actions)))
        rows[:, columns_in(actions, given.columns.tolist())] = numbers(str(actions.name), given)
    else:
        rows = _rows(actions, [entry for _, entry in given.items()])
    if named and not isinstance(given, Mapping):
        seen = tuple(map(position, names))
        _check_known(solver, decision, seen)
        return _tabulate(
            diagram,
            decision,
            seen,
            keys if isinstance(given.index, pd.MultiIndex) else [(k,) for k in keys],
            rows,
        )
    if keys == [0] and not isinstance(given, Mapping) and isinstance(given.index, pd.RangeIndex):
        return _tabulate(diagram, decision, (), [()], rows)
    faults = []
    for seen in _candidates(solver, decision):
        try:
            tuples = keys if len(seen) != 1 else [(key,) for key in keys]
            return _tabulate(diagram, decision, seen, tuples, rows)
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
    yield from (choice.seen for choice in solver.plan.choices if choice.decision == decision)
    yield solver.plan.parents[decision]


def _is_distribution(solver: Solver, decision: int, given: Any) -> bool:
    """Return whether `given` maps actions to their chances, and not observations to actions."""
    if isinstance(given, pd.DataFrame):
        return False
    [actions] = solver.diagram.domains([decision])
    pairs = list(given.items())
    for key, chance in pairs:
        if actions.find(key) is None or not isinstance(chance, Real) or isinstance(chance, bool):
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
    nodes, own = solver.diagram.nodes, solver.observes[decision]
    for variable in seen:
        if variable not in own and not (
            solver.memory and solver.precedence.may_know(decision, variable)
        ):
            raise ModelError(
                f"The policy for {nodes[decision].name} depends on {nodes[variable].name}, which "
                f"it neither observes nor remembers. Add {nodes[variable].name!r} to its observes=."
            )


def _rows(actions: States, entries: Sequence[Any]) -> Floats:
    """Return the chance of each action in each entry: an action, a distribution, or a hole."""
    rows = np.zeros((len(entries), len(actions)))
    for row, entry in zip(rows, entries, strict=True):
        if isinstance(entry, Mapping | pd.Series | list | np.ndarray):
            row[:] = CPT(str(actions.name), entry, states=actions.labels).values[0]
        elif is_missing(entry):
            row[:] = np.nan
        else:
            row[actions.position(entry, ModelError)] = 1
    return rows


def _tabulate(diagram: Diagram, decision: int, seen: Scope, keys: list[Any], rows: Floats) -> Rule:
    """Return the rule that has each of `rows` at the states of `seen` in its key."""
    actions, *domains = diagram.domains((decision, *seen))
    shape, name = [len(domain) for domain in domains], actions.name
    places = []
    for key in keys:
        if not isinstance(key, tuple) or len(key) != len(seen):
            raise ModelError(
                f"The policy for {name} has the key {key!r}, but each needs one state for each "
                f"variable that it observes ({listing([d.name for d in domains]) or 'none'}). "
                "To name the variables, give a Series with a named index."
            )
        place = 0
        for domain, state in zip(domains, key, strict=True):
            place = place * len(domain) + domain.position(state, ModelError)
        places.append(place)
    if len(set(places)) < len(places):
        raise ModelError(f"The policy for {name} lists one observation twice.")
    require(24 * prod(shape) * len(actions), f"The policy for {name}", "")
    chances = np.full((prod(shape), len(actions)), np.nan)
    chances[places] = rows
    absent = np.isnan(chances).all(axis=1)
    chances[absent] = np.arange(len(actions)) == 0
    checked = CPT.from_rows(actions, domains, chances).values
    return Rule(seen, checked.reshape(*shape, -1), absent.reshape(shape))
