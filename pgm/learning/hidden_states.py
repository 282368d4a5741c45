"""A hidden Markov model from its observations alone, or with some or all states labelled."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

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
from pgm.learning.estimates import M, nodes_of
from pgm.learning.training import trained
from pgm.learning.weights import WEIGHT, Weights, refuse_frequencies, weighed_steps
from pgm.nodes.node import Node
from pgm.nodes.numeric import NumericNode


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
    nodes = nodes_of(model)
    sensor = next((node for node in nodes if isinstance(node, NumericNode)), None)
    if sensor is None or model.training is None:
        return model
    order = np.argsort(sensor._means.reshape(sensor._row_count, -1)[:, 0], kind="stable")
    for place, node in enumerate(nodes):
        tables = {key: table.values for key, table in node.tables.items()}
        if node.parents:
            tables = {key: values[order] for key, values in tables.items()}
        if place in (0, len(nodes) - 1):
            tables = {key: values.take(order, axis=1) for key, values in tables.items()}
        assert node._experience is not None
        experience = node._experience.reordered(
            order if node.parents else None, order if place in (0, len(nodes) - 1) else None
        )
        nodes[place] = node._with_values(**tables)._changed(_experience=experience)
    states = nodes[0].states
    moved = dict(zip([states[at] for at in order], states, strict=True))
    unseen, floored = (
        {name: tuple([moved.get(row, row) for row in rows]) for name, rows in listed.items()}
        for listed in (model.training.unseen, model.training.floored)
    )
    training = replace(model.training, unseen=unseen, floored=floored)
    return trained(model, nodes, training)
