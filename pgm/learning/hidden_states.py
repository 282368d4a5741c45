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
from pgm.learning.fitting import MAX_ITER, Effort, estimator_of, train
from pgm.learning.sources import surveyed
from pgm.nodes.counts import Poisson
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.training import with_values


def hmm_from_data(
    cls: Any,
    data: Any,
    states: Any = 2,
    sensor: str | Mapping[Name, str] | None = None,
    *,
    kinds: Any = None,
    by: Any = None,
    pseudocount: Any = 0,
    restarts: int | None = None,
    seed: Any = 0,
    max_iter: int = MAX_ITER,
    tol: float | None = None,
    name: Name | None = None,
    sensor_name: Name | None = None,
) -> Any:
    """Return the HMM, of class `cls`, that makes `data` most likely.

    Parameters
    ----------
    data
        One sequence, a list of them, or a DataFrame in which every column but `by` and `states` is
        a sensor. The rows of a two-dimensional array are Gaussian vectors.
    states
        The number of hidden states, their labels, or the name of a column that labels some or all
        of the steps. Unlabelled states are put in order of the first numeric sensor's mean.
    sensor, kinds
        "categorical", "gaussian" or "poisson", or `{column: kind}`, under either name. By default
        each column's values say which it is.
    name, sensor_name
        The names of the hidden variable, and of the sensor for data that is not a table.

    The other options are those of `pgm.fit`.
    """
    effort = Effort(max_iter, tol, restarts, seed)
    if sensor is not None and kinds is not None:
        raise ModelError("sensor= and kinds= say the same thing. Give one of them.")
    kinds = sensor if kinds is None else kinds
    if sensor_name is None:
        own = None if is_table(data) else getattr(data, "name", None)
        sensor_name = own if is_name(own) else unused("Y", [name])
    frame, by = SequenceReader(as_name(sensor_name)).table(data, by)
    groups = by_labels(header(frame), by)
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
        name, columns = states if name is None else name, [c for c in columns if c != states]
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
    survey = Survey(frame, Variables(labels + columns), declared, labels=labels)
    hidden = survey.domains[name] if labelled else _hidden(as_name(name), states)
    nodes = [
        blank_table(hidden, [hidden.renamed(f"{name}[t-1]")]),
        *[blank_node(survey, column, [hidden]) for column in columns],
        blank_table(hidden.renamed(at_step(name, 0)), []),
    ]
    blank = cls.restore(nodes, {"static": ()})
    source = surveyed(survey, blank, by)
    model = train(blank, source, estimator_of(blank, pseudocount), effort, blank=True)
    return model if labelled else _lowest_first(model)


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


def _lowest_first(model: Any) -> Any:
    """Return `model` with its hidden states, which could be in any order, sorted by a mean."""
    leaf = next((node for node in model.nodes if isinstance(node, Gaussian | Poisson)), None)
    if leaf is None:
        return model
    order = np.argsort(leaf.means.reshape(leaf.row_count, -1)[:, 0], kind="stable")
    transition, *sensors, initial = model.nodes
    nodes = [
        with_values(transition, probability=transition.values[np.ix_(order, order)]),
        *[with_values(n, **{k: t.values[order] for k, t in n.tables.items()}) for n in sensors],
        with_values(initial, probability=initial.values.take(order, axis=1)),
    ]
    moved = dict(zip([model.states()[at] for at in order], model.states(), strict=True))
    unseen = {
        name: tuple([moved.get(row, row) for row in rows])
        for name, rows in model.training.unseen.items()
    }
    return model.restore(nodes, model.settings, replace(model.training, unseen=unseen))
