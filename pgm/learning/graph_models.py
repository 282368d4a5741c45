"""The model that a graph and a table make together, before it has parameters."""

from typing import Any

from pgm.errors import EvidenceError, ModelError
from pgm.graph.dag import DAG
from pgm.graph.steps import at_step
from pgm.graph.variables import Name, Variables
from pgm.learning.cases import Source
from pgm.learning.kinds import kind_by_values, read_kinds
from pgm.learning.sequences import as_long, spelt_out
from pgm.learning.sources import Survey, refuse_by
from pgm.networks.bayes_net import BayesNet
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.roles import LAGGED
from pgm.nodes.node import Node


def model_of_graph(dag: DAG, data: Any, by: Any, kinds: Any) -> tuple[Any, Source]:
    """Return the blank network of `dag`, and `data` read for it.

    The network is dynamic if some parents, such as `Rain[t-1]`, are earlier steps and not columns.
    """
    if not dag.variables:
        raise ModelError("The graph has no variables, so there is nothing to fit.")
    links = {name: _link(name, getattr(data, "columns", ())) for name in dag.variables}
    names = Variables(dict.fromkeys(variable for variable, _ in links.values()))
    order = max(lag for _, lag in links.values())
    if order:
        data, by = as_long(spelt_out(data), names.names[0], by)
    else:
        refuse_by(by)
    parents: dict[Name, dict[Name, tuple[Name, int]]] = {name: {} for name in names}
    for parent, child in dag.edges:
        if links[child][1]:
            raise ModelError(f"Draw the arcs into the present step only, not into {child}.")
        variable, lag = links[parent]
        parents[links[child][0]][f"{variable}[t-{lag}]" if lag else variable] = variable, lag
    survey = Survey(data, names, by)
    found = _kinds(survey, kinds, {links[parent][0] for parent, _ in dag.edges})

    def node(variable: Name, listed: list[Name]) -> Node:
        domains = [
            survey.domains[parents[variable][parent][0]].renamed(parent) for parent in listed
        ]
        return survey.node(variable, found[variable], domains)

    nodes = [node(name, list(parents[name])) for name in names]
    initial = [
        node(name, known).renamed(at_step(name, step), known)
        for step in range(order)
        for name in names
        if (known := [p for p, (_, lag) in parents[name].items() if lag <= step])
        != [*parents[name]]
    ]
    model = DynamicBayesNet(initial, nodes) if order else BayesNet(nodes)
    return model, survey.source(model)


def _link(name: Name, columns: Any) -> tuple[Name, int]:
    """Return the variable that a node of the graph stands for, and how many steps back."""
    lagged = LAGGED.fullmatch(name) if isinstance(name, str) and name not in columns else None
    return (lagged[1], int(lagged[2] or 0)) if lagged else (name, 0)


def _kinds(survey: Survey, kinds: Any, parents: set[Name]) -> dict[Name, str]:
    """Return the kind of each variable, and have `survey` read the states of the discrete ones."""
    for name in survey.names:
        if name not in survey.columns:
            raise EvidenceError(
                f"The data has no column for {name!r}, so its states are unknown. If it is hidden, "
                f"declare them: data[{name!r}] = pd.Categorical([None] * len(data), [0, 1])."
            )
    declared = read_kinds(kinds, survey.names)
    found = survey.kinds(
        declared,
        lambda name, column: "categorical" if name in parents else kind_by_values(name, column),
    )
    for name, kind in found.items():
        if kind != "categorical" and name in parents:
            raise ModelError(f"{name} has children, so it must be categorical and not {kind}.")
    survey.read_states([name for name in found if found[name] == "categorical"], declared)
    return found
