"""A hidden Markov model from its observations alone, or with some or all states labelled."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Floats, Ints
from pgm.data.frames import column_names, column_of, is_table, unused
from pgm.data.grouping import by_labels
from pgm.data.kinds import read_kinds
from pgm.data.order import check_one_sequence
from pgm.data.partitions import header
from pgm.data.sequences import SequenceReader
from pgm.data.states import States
from pgm.data.survey import Survey
from pgm.errors import EvidenceError, ModelError, count_of, repair
from pgm.graph.steps import at_step
from pgm.graph.variables import Name, Variables, as_name, is_name
from pgm.learning.blank_nodes import blank_node, blank_table
from pgm.learning.estimates import M, labelled_rows, nodes_of
from pgm.learning.families import families
from pgm.learning.sensor_shapes import component_of
from pgm.learning.training import trained
from pgm.learning.weights import WEIGHT, Weights, refuse_frequencies, weighed_steps
from pgm.nodes.node import Node
from pgm.nodes.numeric import NumericNode
from pgm.nodes.statistics import Counts


def hmm_nodes(
    data: Any,
    states: Any,
    kinds: Any,
    by: Any,
    weights: Weights | None,
    name: Name | None,
    sensor_name: Name | None,
) -> tuple[list[Node], Survey, Any]:
    """Return an HMM's blank nodes, the table read, and its `by`. See `HMM.from_data`."""
    if sensor_name is None:
        own = None if is_table(data) else getattr(data, "name", None)
        sensor_name = own if is_name(own) else unused("Y", [name])
    frame, by = weighed_steps(SequenceReader(as_name(sensor_name)), data, by, weights)
    groups = [*by_labels(header(frame), by), WEIGHT]
    named = [states] if isinstance(states, str) else []
    named += kinds if isinstance(kinds, Mapping) else []
    columns = [column for column in column_names(header(frame), *named) if column not in groups]
    labelled = isinstance(states, str)
    if labelled:
        if states not in columns:
            raise EvidenceError(
                f"states={states!r} names no column of labels. {repair(states, columns)} For "
                "hidden states, give their number."
            )
        if name is not None and name != states:
            _require_unused(name, columns)
            frame = frame if states in frame.columns else frame.reset_index(states)
            frame = frame.rename(columns={states: name})
        name = states if name is None else name
        columns.remove(states)
    else:
        name = unused("X", frame.columns) if name is None else _require_unused(name, columns)
    if not columns:
        raise EvidenceError(
            "The data has no column left to be a sensor. See MarkovChain.from_data."
        )

    labels = [as_name(name)] if labelled else []
    declared = read_kinds(kinds, Variables(columns), others=[*named[:labelled], *groups])
    if by is None and len(columns) > 1 and isinstance(frame, pd.DataFrame):
        doubtful = [c for c in columns if not (isinstance(kinds, Mapping) and c in declared)]
        check_one_sequence({column: column_of(frame, column) for column in doubtful}, {})
    if len(columns) > 1:
        refuse_frequencies(frame, None, [*labels, *declared], [] if by is None else by)
    survey = Survey(frame, Variables(labels + columns), declared, labels=labels)
    hidden = survey.domains[name] if labelled else _hidden(as_name(name), states)
    nodes = [
        blank_table(hidden, [hidden.renamed(f"{name}[t-1]")]),
        *[blank_node(survey, column, [hidden]) for column in columns],
        blank_table(hidden.renamed(at_step(name, 0)), []),
    ]
    return nodes, survey, by


def _require_unused(name: Name, columns: list[Name]) -> Name:
    if name in columns:
        raise ModelError(
            f"name={name!r} is also a column of the data. If it labels the states, give "
            f"states={name!r}; otherwise choose another name."
        )
    return name


def _hidden(name: Name, states: Any) -> States:
    if isinstance(states, Integral) or not hasattr(states, "__iter__"):
        return States(name, range(count_of("states", states, least=1)))
    labels = states if isinstance(states, set | frozenset) else list(states)
    if len(set(map(repr, labels))) < len(labels):
        raise ModelError(
            "states= lists each hidden state once. To label the steps, put the labels in a column "
            'of the data and give its name, as in states="tag".'
        )
    return States(name, labels)


def lowest_first(model: M) -> M:
    """Return `model` with its hidden states, which could be in any order, sorted by a mean."""
    sensor = next((node for node in model.nodes if isinstance(node, NumericNode)), None)
    if sensor is None or model.training is None:
        return model
    size = len(model.nodes[0].states)
    means = _levels(sensor).reshape(size, -1)
    if means.shape[1] > 1:
        means = means * model.node(component_of(sensor.name)).values
    order = np.argsort(means.sum(axis=1), kind="stable")
    moves = {}
    for family in families(model):
        rows = np.arange(prod(family.sizes)).reshape(size if family.sizes else 1, -1)
        states = order[None] if family.variable == 0 else None
        moves[family.place] = (rows[order] if family.sizes else rows).ravel(), states
    return _rearranged(model, moves)


def components_in_order(model: M) -> M:
    """Return `model` with the components of each state sorted by their means."""
    moves: dict[int, tuple[Ints, Ints | None]] = {}
    for place, sensor in enumerate(model.nodes):
        if isinstance(sensor, NumericNode) and component_of(sensor.name) in sensor.parents:
            means = _levels(sensor).reshape(len(model.nodes[0].states), -1)
            order = np.argsort(means, axis=1, kind="stable")
            states = np.arange(len(order))
            moves[place] = (states[:, None] * order.shape[1] + order).ravel(), None
            moves[model._place(component_of(sensor.name))] = states, order
    return _rearranged(model, moves) if moves else model


def _levels(sensor: NumericNode[Any]) -> Floats:
    """Return the mean of the first entry in each row; with lags, over the steps that it served."""
    if not sensor._inputs:
        return sensor._means.reshape(sensor._row_count, -1)[:, 0]
    assert sensor._experience is not None
    return np.asarray(sensor._experience.statistics.means[:, -len(sensor.components or [0])])


def _rearranged(model: M, moves: Mapping[int, tuple[Ints, Ints | None]]) -> M:
    """Return `model` with, by place, the rows of nodes in a new order, and the states of each."""
    nodes = nodes_of(model)
    renamed = {}
    for place, (rows, states) in moves.items():
        node = nodes[place]
        assert node._experience is not None
        experience = node._experience.reordered(rows)
        tables = {key: table.values[rows] for key, table in node.tables.items()}
        if states is not None:
            tables = {key: np.take_along_axis(each, states, 1) for key, each in tables.items()}
            if experience.statistics is not None:
                cells = np.take_along_axis(experience.statistics.cells, states, 1)
                experience = replace(experience, statistics=Counts(cells))
        nodes[place] = node._with_values(**tables)._changed(_experience=experience)
        keys = labelled_rows(model, {place: np.ones(len(rows), np.bool_)})[node.name]
        renamed[node.name] = dict(zip([keys[at] for at in rows], keys, strict=True))
    assert model.training is not None
    unseen, floored = (
        {
            name: tuple([renamed.get(name, {}).get(row, row) for row in rows])
            for name, rows in listed.items()
        }
        for listed in (model.training.unseen, model.training.floored)
    )
    return trained(model, nodes, replace(model.training, unseen=unseen, floored=floored))
