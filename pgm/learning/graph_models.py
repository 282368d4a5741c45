"""The model that a graph and a table make together, before it has parameters."""

from typing import Any

import pandas as pd

from pgm.data.columns import find_columns
from pgm.data.frames import as_frame, is_partitioned, labels_of
from pgm.data.kinds import has_fractions, read_kinds, typed
from pgm.data.partitions import header
from pgm.data.sequences import SequenceReader
from pgm.data.survey import Survey
from pgm.errors import ModelError
from pgm.graph.dag import DAG
from pgm.graph.steps import at_lag, at_step
from pgm.graph.variables import Name, Variables
from pgm.learning.blank_nodes import blank_node
from pgm.learning.cases import Source
from pgm.learning.estimates import Model
from pgm.learning.sources import refuse_by, surveyed
from pgm.learning.weights import Weights, refuse_frequencies, weighed_rows, weighed_steps
from pgm.networks.bayes_net import BayesNet
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.roles import LAGGED
from pgm.nodes.node import Node

_HIDDEN = (
    " If it is hidden, declare its states: "
    "data[{name}] = pd.Categorical([None] * len(data), [0, 1]). For a hidden number, "
    'set data[{name}] = np.nan and pass kinds={{{name}: "gaussian"}}.'
)


def model_of_graph(
    dag: DAG, data: Any, by: Any, kinds: Any, weights: Weights | None
) -> tuple[Model, Source]:
    """Return the blank network of `dag`, and `data` read for it.

    The network is dynamic if some parents, such as `Rain[t-1]`, are earlier steps and not columns.
    """
    dag._require_directed("fitted")
    if not dag.variables:
        raise ModelError("The graph has no variables, so there is nothing to fit.")
    is_frame = isinstance(data, pd.DataFrame) or is_partitioned(data)
    columns = getattr(data, "columns", ()) if is_frame else ()
    links = {name: _link(name, columns) for name in dag.variables}
    names = Variables(dict.fromkeys(variable for variable, _ in links.values()))
    order = max(lag for _, lag in links.values())
    if order:
        data, by = weighed_steps(SequenceReader(names.names[0], is_vector=False), data, by, weights)
        refuse_frequencies(data, names.names, by=[] if by is None else by)
    else:
        refuse_by(by)
        data = weighed_rows(data, weights, names.names)
    parents: dict[Name, dict[Name, tuple[Name, int]]] = {name: {} for name in names}
    for parent, child in dag.edges:
        if links[child][1]:
            raise ModelError(f"Draw the arcs into the present step only, not into {child}.")
        variable, lag = links[parent]
        parents[links[child][0]][at_lag(variable, lag)] = variable, lag
    declared = read_kinds(kinds, names, others=labels_of(header(data)))
    is_chain = order > 0 and len(names) == 1 and not _holds_fractions(data, names)
    labels = names.names if is_chain else ()
    causes = {links[parent][0] for parent, _ in dag.edges}
    latent = [name for name in causes if declared.get(name) == "gaussian"]
    survey = Survey(data, names, declared, labels=labels, hidden=latent, absent=_HIDDEN)

    def node(variable: Name, listed: list[Name]) -> Node:
        sources = {parent: parents[variable][parent][0] for parent in listed}
        domains = [survey.domains[v].renamed(p) for p, v in sources.items() if v in survey.domains]
        inputs = {parent: v for parent, v in sources.items() if v not in survey.domains}
        return blank_node(survey, variable, domains, inputs)

    nodes = [node(name, list(parents[name])) for name in names]
    initial = [
        (early := node(name, known))._renamed(at_step(name, step), early.parents)
        for step in range(order)
        for name in names
        if (known := [p for p, (_, lag) in parents[name].items() if lag <= step])
        != [*parents[name]]
    ]
    model = DynamicBayesNet(initial, nodes) if order else BayesNet(nodes)
    return model, surveyed(survey, model, by)


def _holds_fractions(data: Any, names: Variables) -> bool:
    """Return whether the column of the one variable in `names` holds measurements."""
    frame = header(data) if is_partitioned(data) else as_frame(data)
    columns = find_columns(frame, names, besides=labels_of(frame)).values()
    if is_partitioned(data):
        return any(column.dtype.kind == "f" for column in columns)
    return any(has_fractions(typed(column)) for column in columns)


def _link(name: Name, columns: Any) -> tuple[Name, int]:
    """Return the variable that a node of the graph stands for, and how many steps back."""
    lagged = LAGGED.fullmatch(name) if isinstance(name, str) and name not in columns else None
    return (lagged[1], int(lagged[2] or 0)) if lagged else (name, 0)
