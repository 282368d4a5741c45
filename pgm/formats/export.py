"""A model as other programs' formats see it: names as text, and plain tables."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Floats, is_sparse
from pgm.drawing.sketch import Sketch
from pgm.errors import FormatError
from pgm.formats import limits
from pgm.formats.draft import Kind
from pgm.formats.normals import table_of
from pgm.formats.sketches import pixels
from pgm.graph.dag import DAG
from pgm.networks.network import Network
from pgm.networks.timeline import Timeline
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Decision, Utility
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node


class PlainNode(NamedTuple):
    """A node, with everything that names it as text."""

    name: str
    kind: Kind
    states: list[str]
    parents: list[str]
    values: Floats
    """A row for each combination of parents. A utility has one column, and a decision no rows."""


def static_nodes(model: object, decisions: bool) -> Sequence[Node]:
    """Return the nodes of a network outside time, which may have `decisions` and utilities."""
    if isinstance(model, Timeline):
        raise FormatError("It has no steps of time. Save model.unroll(steps).")
    if isinstance(model, DAG):
        raise FormatError("It needs tables, which a DAG lacks. Fit the graph to data first.")
    if not isinstance(model, Network):
        raise FormatError(f"It cannot hold this kind of model, {type(model).__name__}.")
    for node in model.nodes:
        if not (decisions or node._is_chance):
            raise _unsupported(node)
    return model.nodes


def _unsupported(node: Node) -> FormatError:
    return FormatError(f"It has no {type(node).__name__} nodes, such as {node.name}.")


def dense_tables(nodes: Sequence[Node], numbers: bool = False) -> list[Floats]:
    """Return each node's table, as `PlainNode.values` has it. Gaussian nodes need `numbers`."""
    tables, size = [], 0
    for node in nodes:
        if isinstance(node, Decision):
            if node.tables:
                raise FormatError(f"It cannot limit the actions that {node.name} allows.")
            tables.append(np.empty((0, 0)))
        elif isinstance(node, CPT | Utility):
            values: Any = node.values
            size += prod(values.shape)
            limits.check_numbers(size, node.name)
            tables.append(
                values.toarray() if is_sparse(values) else values.reshape(len(values), -1)
            )
        elif numbers and type(node) is Gaussian:
            tables.append(table_of(node))
        else:
            raise _unsupported(node)
    return tables


def plain_nodes(nodes: Sequence[Node], numbers: bool = False) -> list[PlainNode]:
    """Return `nodes` with their names and states as text, unless that would merge two."""
    names = _texts([node.name for node in nodes], "variables")
    return [
        PlainNode(
            name,
            "continuous" if isinstance(node, Gaussian) else node._role,
            _texts(node._domain or (), f"states of {name}"),
            list(map(str, node.parents)),
            table,
        )
        for name, node, table in zip(names, nodes, dense_tables(nodes, numbers), strict=True)
    ]


def _texts(labels: Iterable[Any], what: str) -> list[str]:
    texts = list(map(str, labels))
    if len(set(texts)) < len(texts):
        [(text, _)] = Counter(texts).most_common(1)
        raise FormatError(f"It holds names as text, and two {what} would both be {text!r}.")
    return texts


class Spelling(NamedTuple):
    """What a format accepts as a name."""

    pattern: re.Pattern[str]
    rule: str


def check_spelling(nodes: Sequence[PlainNode], names: Spelling, states: Spelling) -> None:
    """Refuse the first name or state that the format could not give back as it is."""
    for node in nodes:
        if not names.pattern.fullmatch(node.name):
            raise FormatError(f"It cannot hold the name {_shown(node.name)}: {names.rule}.")
        for state in node.states:
            if not states.pattern.fullmatch(state):
                raise FormatError(
                    f"It cannot hold the state {_shown(state)} of {node.name}: {states.rule}."
                )


def _shown(name: str) -> str:
    return f"'{name}'" if name.isprintable() else repr(name)


def picture_of(model: object, nodes: Sequence[PlainNode], on_screen: bool) -> Sketch:
    """Return the model's display names by name as text, and a position in pixels for every node."""
    own: Sketch = getattr(model, "_sketch", Sketch())
    points = pixels({node.name: node.parents for node in nodes}, own, on_screen)
    return Sketch(points, {str(name): label for name, label in own.labels.items()})
