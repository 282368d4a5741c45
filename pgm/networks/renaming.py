"""The arguments of `rename`, checked, and the record of a fit under the new names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from pgm.checks import as_list, is_several
from pgm.data.states import States
from pgm.errors import ModelError, listing
from pgm.graph.variables import Name, Variables
from pgm.nodes.node import Node
from pgm.nodes.training import TableRows, Training


def by_position(given: object, names: Variables, argument: str) -> dict[int, Any]:
    """Return `{variable: anything}` by the position of each variable."""
    if given is None:
        return {}
    if not isinstance(given, Mapping | pd.Series):
        raise ModelError(f"Give {argument}= as a dict by variable, not {given!r}.")
    found = {names.position(name): value for name, value in given.items()}
    if len(found) < len(given):
        raise ModelError(f"{argument}= names a variable twice.")
    return found


def relabelled(node: Node, labels: object) -> States:
    """Return the states of `node` under new `labels`: `{old: new}`, or all of them in order."""
    old = node.states
    if isinstance(labels, Mapping | pd.Series):
        domain = States(node.name, old)
        new = {domain.position(state, ModelError): label for state, label in labels.items()}
        if len(new) < len(labels):
            raise ModelError(f"states= names a state of {node.name} twice.")
        return States(node.name, [new.get(at, state) for at, state in enumerate(old)])
    is_listed = is_several(labels) and not isinstance(labels, set | frozenset)
    if not is_listed or len(domain := States(node.name, as_list(labels))) != len(old):
        raise ModelError(
            f"Give the states of {node.name} as {{old: new}}, or list a new label for each of "
            f"{listing(old)}."
        )
    if any(state in old and state != was for state, was in zip(domain, old, strict=True)):
        raise ModelError(
            f"That list moves a label of {node.name} to another state, and rename never reorders "
            "states. To exchange their labels, give {old: new}."
        )
    return domain


def renamed_training(
    training: Training,
    name_of: Callable[[Name], Name],
    levels_of: Callable[[Name], Sequence[Sequence[Any]]],
) -> Training:
    """Return `training` with the new name of each node, and the new labels of its rows."""

    def moved(rows: Any) -> Any:
        if not isinstance(rows, TableRows):
            return rows
        return TableRows({name_of(v): (levels_of(v), at) for v, (_, at) in rows._rows.items()})

    return replace(training, unseen=moved(training.unseen), floored=moved(training.floored))
