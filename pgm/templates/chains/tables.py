"""A Markov chain's two tables, as users write them, turned into nodes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pgm.arrays import Floats, dense, is_sparse
from pgm.data.foreign import in_pandas
from pgm.data.states import States
from pgm.data.table import first_seen, numbers
from pgm.errors import ModelError, listing, nearest
from pgm.graph.steps import at_step
from pgm.graph.variables import Name
from pgm.nodes.cpt import CPT
from pgm.solvers.chains.histories import step_by_step
from pgm.templates.chains.links import named_ends

Start: TypeAlias = Mapping[Any, float] | pd.Series | Sequence[float] | Floats | Hashable
"""Where a chain begins: one state or history, a distribution over them, or None."""


def earlier(name: Hashable, steps: int) -> list[str]:
    """Return the names of the `steps` steps before this one, oldest first."""
    return [f"{name}[t-{lag}]" for lag in range(steps, 0, -1)]


def transition_node(name: Name, table: Any, order: int, states: Iterable[Any] | None) -> CPT:
    """Return P(state | the `order` states before). Its states are in the order of its rows."""
    parents = earlier(name, order)
    table = in_pandas(table)
    if isinstance(table, pd.Series) and table.index.nlevels == order + 1:
        table = table.rename("probability").reset_index()
    if isinstance(table, pd.DataFrame) and _is_long(table):
        table = _long(name, table, parents)
        rows, columns = table[parents[-1]], table[name]
    elif isinstance(table, pd.DataFrame | pd.Series | Mapping):
        keys = list(table) if isinstance(table, Mapping) else table.index.tolist()
        _check_keys(name, keys, order)
        if isinstance(table, pd.DataFrame):
            _check_axes(name, table)
        if not isinstance(table, Mapping) and set(table.index.names) != set(parents):
            if order > 1:
                table = table.set_axis(pd.MultiIndex.from_tuples(keys, names=parents))
            elif table.index.nlevels > 1:
                table = table.set_axis(table.index.to_flat_index())
        rows = keys if order == 1 else [state for key in keys for state in key]
        columns = table.columns if isinstance(table, pd.DataFrame) else _mentioned(table)
    else:
        return CPT(name, _square(name, table, order), parents, states)
    if not len(table):
        raise ModelError(f"The transition table of {name} is empty.")
    if states is None:
        states = _states(name, rows, columns, order)
    return CPT(name, table, parents, states)


def _is_long(frame: pd.DataFrame) -> bool:
    return "probability" in frame.columns and "probability" not in frame.index


def _long(name: Name, frame: pd.DataFrame, parents: list[str]) -> pd.DataFrame:
    """Return a table of one move a row, with its columns named for the steps."""
    wanted = [*parents, name]
    given = [column for column in frame.columns if column != "probability"]
    if set(wanted) <= set(given):
        return frame
    if len(parents) == 1 and (ends := named_ends(given)):
        given = [given[at] for at in ends]
    elif named := [column for column in given[:-1] if column == name]:
        given = [column for column in given if column != name] + named
    if len(given) != len(wanted):
        raise ModelError(
            f"A long transition table of order {len(parents)} has {len(wanted)} columns of states, "
            f"oldest first, beside `probability`. This one has {listing(given)}."
        )
    return frame[[*given, "probability"]].set_axis([*wanted, "probability"], axis=1)


def _check_axes(name: Name, table: pd.DataFrame) -> None:
    if named_ends([table.index.name, table.columns.name]) == [1, 0]:
        raise ModelError(
            f"The transition table of {name} looks transposed: its rows are named "
            f'{table.index.name!r}, but rows are "from". Pass table.T.'
        )


def _check_keys(name: Name, keys: list[Any], order: int) -> None:
    for key in keys if order > 1 else ():
        if not isinstance(key, tuple) or len(key) != order:
            raise ModelError(
                f"{name} has the row {key!r}, but with order={order} each row's key is a tuple of "
                f"{order} states, oldest first."
            )


def _mentioned(table: Any) -> list[Any]:
    """Return the states that the rows of a dict or Series lead to, where they name them."""
    named = (row.keys() for _, row in table.items() if isinstance(row, Mapping | pd.Series))
    return [state for row in named for state in row]


def _states(name: Name, rows: Any, columns: Any, order: int) -> States:
    """Return the states that have rows, once it is clear that no move leads to any other."""
    states = States(name, first_seen(name, rows)[1])
    ends = first_seen(name, columns)[1]
    strays = [end for end in ends if states.find(end) is None]
    if not strays:
        return states
    stray = strays[0]
    if order == 1 and len(strays) == len(ends) and isinstance(states[0], tuple):
        hint = f"If the rows are histories, pass order={len(states[0])}."
    elif isinstance(columns, pd.Index) and len(strays) == len(ends):
        hint = f"Label the rows, now {listing(states.labels)}, with the same states as the columns."
    elif (guess := nearest(stray, states, cutoff=0.7)) is not None:
        hint = f"Did you mean {guess!r}?"
    else:
        key = stray if order == 1 else (stray,) * order
        hint = f"A state that is never left has the row {key!r}: {{{stray!r}: 1}}."
    raise ModelError(f"{name} can move to {stray!r}, but its table has no row for that. {hint}")


def _square(name: Name, table: Any, order: int) -> Any:
    """Return a bare matrix with an axis for each step, if it has a row for each history."""
    values: Any = table if is_sparse(table) else numbers(name, table)
    size = values.shape[-1] if values.ndim else 0
    shape = (size,) * (order + 1)
    if not size or values.shape not in (shape, (size**order, size)):
        raise ModelError(
            f"The transition table of {name} has shape {values.shape}, but needs a column for each "
            f"state and a row for each {'state' if order == 1 else f'history of {order} states'}."
        )
    if order == 1:
        return values
    return dense(values).reshape(shape)


def initial_nodes(states: States, initial: Any, order: int) -> list[CPT]:
    """Return the nodes of the first `order` steps."""
    joint = read_start(states, initial, order)
    lags = [states.renamed(name) for name in earlier(states.name, order - 1)]
    tables = [joint[None]] if order == 1 else step_by_step(joint, len(states), order)
    return [
        CPT._from_rows(states.renamed(at_step(states.name, step)), lags[len(lags) - step :], table)
        for step, table in enumerate(tables)
    ]


def read_start(states: States, given: Any, order: int, what: str = "initial") -> Floats:
    """Return the chance of each history, from one of them, a distribution, or None for uniform."""
    size = len(states) ** order
    not_a_table = ModelError(f"{what}= needs one probability for each state, not a table.")
    if isinstance(given, pd.DataFrame):
        raise not_a_table
    if given is None:
        return np.full(size, 1 / size)
    if isinstance(given, pd.Series) and given.index.nlevels == order > 1:
        steps: Any = [at_step(states.name, step) for step in range(order)]
        given = given.reorder_levels(steps) if set(given.index.names) == set(steps) else given
    elif _is_one(states, given, order):
        given = {given: 1}
    if isinstance(given, Mapping | pd.Series):
        places = [_history(states, key, order, what) for key, _ in given.items()]
        if len(set(places)) < len(places):
            raise ModelError(f"{what}= names a state twice: {listing(list(given.keys()))}.")
        entries = numbers(f"{what}=", [chance for _, chance in given.items()])
        if entries.ndim != 1:
            raise not_a_table
        given = np.bincount(places, entries, minlength=size)
    elif order > 1:
        given = numbers(f"{what}=", given).ravel()
    labels = states.labels if order == 1 else range(size)
    node = CPT(f"{what}=", given, states=labels)
    if node.values.shape[0] != 1:
        raise not_a_table
    return np.array(node.values[0])


def _is_one(states: States, given: Any, order: int) -> bool:
    """Return whether `given` is meant as one state or history, and not as a distribution."""
    if isinstance(given, Mapping | pd.Series | list | np.ndarray):
        return False
    if order > 1:
        return not isinstance(given, tuple) or len(given) != len(states) ** order
    if states.find(given) is not None:
        return True
    if isinstance(given, tuple):
        return isinstance(states[0], tuple) or not all(isinstance(each, Real) for each in given)
    return not (isinstance(given, float) and len(states) == 2)


def _history(states: States, key: Any, order: int, what: str) -> int:
    """Return the number of the history, or of the state, that `key` names."""
    if order > 1 and not (isinstance(key, tuple) and len(key) == order):
        raise ModelError(
            f"With order={order}, {what}= is over tuples of {order} states, oldest first, "
            f"not {key!r}."
        )
    number = 0
    for state in key if order > 1 else [key]:
        number = number * len(states) + states.position(state, ModelError)
    return number
