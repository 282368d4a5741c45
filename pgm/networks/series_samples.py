"""Draws from a dynamic network, as labelled columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pgm.arrays import Array, Codes, Floats, row_numbers
from pgm.data.evidence import Observable
from pgm.data.states import States
from pgm.factors.observations import Observations
from pgm.factors.sequences import Sequences
from pgm.networks.temporal import Temporal


def sample_columns(
    model: Temporal,
    codes: Mapping[int, Codes],
    seen: Mapping[int, Floats],
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> dict[Any, Any]:
    """Return each variable's column, for draws of `shape` (sequences, steps).

    `codes` are the states drawn. Numbers that were not `seen` are drawn here, given those states.
    """
    linked = _linked_numbers(model, codes, seen, shape, rng) if model._hybrid.linked else {}
    columns = {}
    for variable, observable in enumerate(model._observables):
        if isinstance(observable, States):
            column = as_column(observable, codes[variable])
        elif variable in linked:
            column = as_column(observable, linked[variable])
        else:
            column = _numbers(model, variable, codes, seen.get(variable), shape, rng)
        columns[observable.name] = column
    return columns


def as_column(observable: Observable, values: Array) -> Any:
    """Return the positions of states, or rows of numbers, as a column of a table."""
    if isinstance(observable, States):
        return observable.decode(values)
    return values[:, 0] if observable.components is None else np.fromiter(values, object)


def _linked_numbers(
    model: Temporal,
    codes: Mapping[int, Codes],
    seen: Mapping[int, Floats],
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> dict[int, Floats]:
    """Return a draw of the numbers that depend on one another, shape (rows, entries)."""
    count, steps = shape
    bounds = steps * np.arange(count + 1)
    sequences = Sequences(Observations(count * steps, codes), bounds, values=seen)
    with model._explaining(sequences, lambda row: f"step {row % steps}"):
        return model._hybrid.draw_numbers(sequences, rng)


def _numbers(
    model: Temporal,
    variable: int,
    codes: Mapping[int, Codes],
    seen: Floats | None,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Array:
    leaf, (count, steps) = model._observables[variable], shape
    rows = np.arange(count * steps).reshape(shape)
    values = np.repeat(leaf._read([None]), rows.size, axis=0) if seen is None else seen
    if model._is_static(variable):
        # Only one row of a sequence holds the value, and only the first row's draw is kept.
        blank = np.isnan(values).reshape(*shape, -1).all(axis=2)
        values = values[np.repeat(rows[:, 0] + blank.argmin(axis=1), steps)]
    served = np.array([model._place_at(variable, step) for step in range(model._warmup + 1)])
    places = served[np.minimum(rows % steps, model._warmup)]
    column = np.empty(rows.size, object if leaf.components else leaf.sample(rows[0, :0], rng).dtype)
    for place in np.unique(places):
        node: Any = model.nodes[place]
        own, links = rows[places == place], model._roles[place].links
        parents = [(codes[of][own - lag], model._factor_graph.sizes[of]) for of, lag in links]
        drawn = node._fill(values[own], row_numbers(parents, len(own)), rng)
        column[own] = np.fromiter(drawn, object) if leaf.components else drawn
    return np.repeat(column[::steps], steps) if model._is_static(variable) else column
