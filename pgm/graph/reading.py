"""The forms in which a graph can be given, each read as the parents of every variable."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import pandas as pd

from pgm.errors import ModelError, repair
from pgm.graph.structure import Structure
from pgm.graph.text import parse_graph, respellings
from pgm.graph.variables import Name, Names, Variables, as_name

_FORMS = 'text such as "A -> B", a list of (parent, child) pairs or a networkx.DiGraph'
_MATRIX = "If it is an adjacency matrix, give networkx.DiGraph(matrix)."
_TAILS = {"parent", "from", "source", "src", "tail", "cause"}
_HEADS = {"child", "to", "target", "dst", "head", "effect"}


def read_parents(graph: object, variables: Names | None = ()) -> dict[Name, dict[Name, None]]:
    """Return the parents of each variable, in order of mention and starting with `variables`."""
    nodes, edges = _nodes_and_edges(graph)
    declared = [as_name(node) for node in (*_in_order(variables), *nodes)]
    parents: dict[Name, dict[Name, None]] = {node: {} for node in declared}
    known = set(declared)
    for edge in edges:
        parent, child = _pair(edge)
        parents.setdefault(parent, {})
        parents.setdefault(child, {})[parent] = None
    for name, earlier in respellings(parents).items():
        if name not in known:
            raise ModelError(
                f"The graph has both {earlier!r} and {name!r}. Spell them alike, or, if they are "
                f"two variables, declare them with DAG(arcs, variables={[earlier, name]})."
            )
    return parents


def read_structure(parents: Mapping[Any, Names | None]) -> Structure:
    """Return the graph in which each key has these parents, which must be defined and distinct."""
    if not isinstance(parents, Mapping):
        raise ModelError(f"Give the parents as a dict, {{child: parents}}, not {parents!r}.")
    names = Variables(map(as_name, parents))
    table = []
    for child, listed in parents.items():
        found: dict[int, None] = {}
        for parent in _in_order(listed):
            position = names.find(parent)
            if position is None:
                others = [name for name in names if name != child]
                raise ModelError(
                    f"{child} has the parent {parent!r}, which is not defined. "
                    f"{repair(parent, others)}"
                )
            if position in found:
                raise ModelError(f"{child} has the parent {parent!r} twice. List it once.")
            found[position] = None
        table.append(tuple(found))
    return Structure(names, table)


def _nodes_and_edges(graph: Any) -> tuple[Iterable[object], Iterable[object]]:
    if isinstance(graph, str):
        return parse_graph(graph)
    if hasattr(graph, "columns"):
        return (), _table_of_arcs(graph)
    if hasattr(graph, "d_separated"):
        dag = getattr(graph, "dag", graph)
        return dag.variables, dag.edges
    if hasattr(graph, "pred"):
        return graph.nodes, [(parent, child) for child in graph for parent in graph.pred[child]]
    # The edges of a networkx graph are a set and a mapping, and hold both ways if undirected.
    is_view = isinstance(graph, Mapping) and isinstance(graph, Set)
    if hasattr(graph, "adj") or (is_view and any(edge[1::-1] in graph for edge in graph)):
        raise ModelError("This graph is undirected. Give a networkx.DiGraph.")
    if isinstance(graph, Mapping | pd.Series) and not is_view:
        raise ModelError(
            f"A {type(graph).__name__} does not say which way the arcs point. "
            "Use DAG.from_parents({child: parents}), or give a list of (parent, child) pairs."
        )
    if hasattr(graph, "tocsr") or not isinstance(graph, Iterable):
        raise ModelError(f"A graph is {_FORMS}, not {graph!r}. {_MATRIX}")
    return (), _in_order(graph)


def _table_of_arcs(table: Any) -> Iterable[object]:
    """Return the rows as (parent, child), which is their order unless the headings say not."""
    columns = list(table.columns)
    if len(columns) != 2 or columns[0] == columns[1]:
        raise ModelError(
            f"A table of arcs has two columns, parent and child, not {len(set(columns))}. "
            f"{_MATRIX} If it is the data, pass it after the graph."
        )
    first, second = (str(column).strip().lower() for column in columns)
    if first.removesuffix("s") in _HEADS or second.removesuffix("s") in _TAILS:
        columns.reverse()
    return zip(table[columns[0]], table[columns[1]], strict=True)


def _in_order(items: object) -> Iterable[object]:
    """Return none, one or several `items`. A set is sorted, as its order changes between runs."""
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        return () if items is None else [items]
    return sorted(items, key=repr) if isinstance(items, set | frozenset) else items


def _pair(edge: Any) -> tuple[Name, Name]:
    ordered = hasattr(edge, "__len__") and not isinstance(edge, str | bytes | Set | Mapping)
    if not ordered or len(edge) != 2:
        raise ModelError(f"{edge!r} is not a (parent, child) pair. A graph is {_FORMS}. {_MATRIX}")
    parent, child = edge
    return as_name(parent), as_name(child)
