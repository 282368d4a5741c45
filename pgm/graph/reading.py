"""The forms in which a graph can be given."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import pandas as pd

from pgm.checks import is_several
from pgm.drawing.sketch import Sketch, point_of
from pgm.errors import ModelError, repair
from pgm.graph.bnlearn import MODEL_STRING, read_bnlearn
from pgm.graph.dagitty import R_CALL, WRAPPER, read_dagitty
from pgm.graph.description import Description
from pgm.graph.text import parse_graph, respellings
from pgm.graph.variables import Name, Names, Variables, as_name

_FORMS = 'text such as "A -> B", a list of (parent, child) pairs or a networkx.DiGraph'
_MATRIX = "If it is an adjacency matrix, give networkx.DiGraph(matrix)."
_TAILS = {"parent", "from", "source", "src", "tail", "cause"}
_HEADS = {"child", "to", "target", "dst", "head", "effect"}


def read_description(graph: Any) -> Description:
    """Return the graph in any form that `DAG` takes."""
    if isinstance(graph, Description):
        return graph
    if isinstance(graph, str):
        if WRAPPER.match(graph) or R_CALL.match(graph):
            return read_dagitty(graph)
        return read_bnlearn(graph) if MODEL_STRING.fullmatch(graph) else parse_graph(graph)
    if hasattr(graph, "columns"):
        return Description(arcs=list(_table_of_arcs(graph)))
    if hasattr(graph, "d_separated"):
        written: Description = getattr(graph, "dag", graph)._description()
        return written
    if hasattr(graph, "pred"):
        arcs = [(parent, child) for child in graph for parent in graph.pred[child]]
        # pgmpy's graphs are networkx's, with `latents`.
        hidden = [*graph.graph.get("hidden", ()), *getattr(graph, "latents", ())]
        return Description(
            list(graph), arcs, list(graph.graph.get("bidirected", ())), {"hidden": hidden}
        )
    return Description(arcs=list(_pairs(graph)))


def read_parents(graph: object) -> dict[Name, dict[Name, None]]:
    """Return the parents of each variable, in what may have cycles but only directed arcs."""
    written = read_description(graph)
    if written.bidirected:
        raise ModelError("Only directed arcs can be given here. Write A <-> B as A -> B; B -> A.")
    return parents_in(written)


def parents_in(written: Description, variables: Names | None = ()) -> dict[Name, dict[Name, None]]:
    """Return the parents of each variable, in order of mention and starting with `variables`."""
    if isinstance(variables, str) and ("->" in variables or "<-" in variables):
        raise ModelError(
            f"Write all the arcs as one text, with ; between statements. If {variables!r} is the "
            f"name of a variable, pass variables={[variables]}."
        )
    declared = [as_name(node) for node in (*_in_order(variables), *written.names)]
    parents: dict[Name, dict[Name, None]] = {node: {} for node in declared}
    known = set(declared)
    for parent, child in map(pair_of, written.arcs):
        parents.setdefault(parent, {})
        parents.setdefault(child, {})[parent] = None
    for pair in written.bidirected:
        parents |= {name: {} for name in pair_of(pair) if name not in parents}
    for name, earlier in respellings(parents).items():
        if name not in known:
            raise ModelError(
                f"The graph has both {earlier!r} and {name!r}. Spell them alike, or, if they are "
                f"two variables, declare them with DAG(arcs, variables={[earlier, name]})."
            )
    return parents


def read_structure(parents: Mapping[Any, Names | None]) -> tuple[Variables, list[tuple[int, ...]]]:
    """Return the keys, and the positions of their parents, which must be defined and distinct."""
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
    return names, table


def read_sketch(names: Variables, positions: object, labels: object) -> Sketch:
    """Return the place and the label of each variable that has one."""
    if not isinstance(positions, Mapping):
        raise ModelError(f"Give positions as {{name: (x, y)}}, not {positions!r}.")
    if not isinstance(labels, Mapping) or not all(isinstance(v, str) for v in labels.values()):
        raise ModelError(f"Give labels as {{name: text}}, not {labels!r}.")
    points = {name: point_of(name, point) for name, point in positions.items()}
    declared = {name: names.names[names.position(name)] for name in (*positions, *labels)}
    return Sketch(points, labels).renamed(declared)


def _pairs(graph: Any) -> Iterable[object]:
    # The edges of a networkx graph are a set and a mapping, and hold both ways if undirected.
    is_view = isinstance(graph, Mapping) and isinstance(graph, Set)
    if hasattr(graph, "adj") or (is_view and any(edge[1::-1] in graph for edge in graph)):
        raise ModelError("This graph is undirected. Give a networkx.DiGraph.")
    if isinstance(graph, Mapping | pd.Series) and not is_view:
        raise ModelError(
            f"A {type(graph).__name__} does not say which way the arcs point. "
            "Use DAG.from_parents({child: parents}), or give a list of (parent, child) pairs."
        )
    if hasattr(graph, "tocsr") or not is_several(graph):
        raise ModelError(f"A graph is {_FORMS}, not {graph!r}. {_MATRIX}")
    return _in_order(graph)


def _table_of_arcs(table: Any) -> Iterable[object]:
    """Return the rows as (parent, child), which is their order unless the headings say not."""
    if hasattr(table, "column_names"):  # Arrow's `columns` are the values, and not their names.
        table = table.to_pandas()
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
    if not is_several(items):
        return () if items is None else [items]
    return sorted(items, key=repr) if isinstance(items, set | frozenset) else items


def read_bidirected(pairs: object) -> list[tuple[Name, Name]]:
    """Return the pairs that have a hidden common cause."""
    try:
        return list(map(pair_of, _in_order(pairs)))
    except ModelError:
        raise ModelError(
            f'bidirected= is a list of pairs of names, such as [("A", "B")], not {pairs!r}.'
        ) from None


def pair_of(edge: Any) -> tuple[Name, Name]:
    """Return the two names in `edge`, or raise `ModelError`."""
    ordered = hasattr(edge, "__len__") and not isinstance(edge, str | bytes | Set | Mapping)
    if not ordered or len(edge) != 2:
        raise ModelError(f"{edge!r} is not a (parent, child) pair. A graph is {_FORMS}. {_MATRIX}")
    parent, child = edge
    return as_name(parent), as_name(child)
