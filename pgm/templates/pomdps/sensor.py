"""The sensor of a POMDP: one table, or a table for each action."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Sparse, is_sparse
from pgm.checks import is_several
from pgm.data.states import States
from pgm.errors import ModelError, listing
from pgm.nodes.cpt import CPT
from pgm.nodes.cpt_forms import columns_in
from pgm.solvers.chains.classes import as_sparse

OBSERVATION = "Observation"


def read_sensor(
    given: Any, states: States, actions: States, observations: Iterable[Hashable] | None
) -> tuple[States, Sparse]:
    """Return the observations, and P(observation | row `action × states + next state`)."""
    from scipy.sparse import vstack

    labels = None if observations is None else States(OBSERVATION, observations).labels
    if isinstance(given, pd.DataFrame) and given.index.nlevels > 1:
        raise ModelError("Give a sensor that depends on the action as a dict of tables by action.")
    if _is_by_action(given, states, actions):
        tables = {f"The sensor of action {a!r}": each for a, each in _by_action(given, actions)}
    else:
        tables = {"The sensor": given}

    def nodes(labels: Iterable[Hashable] | None) -> list[CPT]:
        return [_node(owner, table, states, labels) for owner, table in tables.items()]

    found = nodes(labels)
    if any(node.states != found[0].states for node in found):
        named = dict.fromkeys(label for node in found if node._is_labelled for label in node.states)
        found = nodes(list(named) or found[0].states)
    matrices = [as_sparse(node.values) for node in found] * (len(actions) // len(found))
    return States(OBSERVATION, found[0].states), as_sparse(vstack(matrices))


def _node(owner: str, table: Any, states: States, labels: Iterable[Hashable] | None) -> CPT:
    if isinstance(table, pd.DataFrame):
        table = table.rename_axis(index=None)
    try:
        return CPT(OBSERVATION, table, "State", labels)._bound([states.renamed("State")])
    except ModelError as error:
        raise ModelError(f"{owner}: {error}") from None


def _depth(given: Any) -> int:
    """Return how many axes a table has, judging by its first entries."""
    if isinstance(given, pd.DataFrame | np.ndarray) or is_sparse(given):
        return int(given.ndim)
    if not is_several(given):
        return 0
    return 1 + _depth(next(iter(given.values() if isinstance(given, Mapping) else given), 0))


def _is_by_action(given: Any, states: States, actions: States) -> bool:
    if isinstance(given, Mapping):
        are_states = None not in map(states.find, given)
        if not are_states and any(actions.find(key) is not None for key in given):
            return not any(states.find(key) is not None for key in given) or _depth(given) > 2
    return _depth(given) > 2


def _by_action(given: Any, actions: States) -> list[tuple[Hashable, Any]]:
    """Return each action and its table, in the order of the `actions`."""
    if isinstance(given, Mapping):
        places = columns_in(actions.renamed("The sensor's action"), list(given))
        tables = dict(zip(places, given.values(), strict=True))
    elif len(tables := dict(enumerate(given))) != len(actions):
        raise ModelError(f"There are {len(actions)} actions, but {len(tables)} sensor tables.")
    if absent := [action for place, action in enumerate(actions) if place not in tables]:
        raise ModelError(
            f"The sensor has no table for {listing(absent)}. An action that shows nothing has the "
            "same row for every state."
        )
    return [(action, tables[place]) for place, action in enumerate(actions)]
