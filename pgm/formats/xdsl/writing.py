"""Writing XDSL."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pgm.errors import FormatError
from pgm.formats import limits
from pgm.formats.export import PlainNode, check_spelling, plain_nodes, positions, static_nodes
from pgm.formats.numbers import spell_rows
from pgm.formats.xdsl.reading import ORDER
from pgm.formats.xml_tree import DECLARATION, TRIMMED, WORD, escaped
from pgm.graph.dag import DAG
from pgm.networks.roles import Link
from pgm.networks.timeline import Timeline

_SLICES = 10
"""The steps that GeNIe shows at first. A dynamic network itself has no length."""


def write(model: Any) -> str:
    """Return the text of an XDSL file."""
    later: list[str] = []
    plate: set[str] = set()
    if isinstance(model, Timeline):
        nodes, blocks = _Steps(model).definitions()
        plate = {node.name for node in nodes[len(model.static) :]}
        later = [line for order, node in blocks for line in _element(node, f' order="{order}"')]
        later = [f'<dynamic numslices="{max(_SLICES, model.order + 1)}">', *later, "</dynamic>"]
    else:
        nodes = plain_nodes(static_nodes(model, decisions=True))
    check_spelling(nodes, WORD, TRIMMED)
    dag = DAG.from_parents({node.name: node.parents for node in nodes})
    ordered = [nodes[place] for place in dag.topological]  # SMILE needs parents first.

    lines = [DECLARATION, '<smile version="1.0" id="Network">']
    if dag.topological != tuple(range(len(nodes))):
        declared = escaped(" ".join(node.name for node in nodes))
        lines.append(f'<properties><property id="{ORDER}">{declared}</property></properties>')
    lines.append("<nodes>")
    for node in ordered:
        lines += _element(node, ' dynamic="plate"' * (node.name in plate))
    return "\n".join([*lines, "</nodes>", *later, *_layout(nodes), "</smile>", ""])


def _element(node: PlainNode, attributes: str) -> list[str]:
    tag = "cpt" if node.kind == "chance" else node.kind
    inside = [f'<state id="{escaped(state)}" />' for state in node.states]
    if node.parents:
        inside.append(f"<parents>{escaped(' '.join(node.parents))}</parents>")
    if node.kind != "decision":
        table = "probabilities" if node.kind == "chance" else "utilities"
        inside.append(f"<{table}>{' '.join(spell_rows(node.values))}</{table}>")
    start = f'  <{tag} id="{escaped(node.name)}"{attributes}>'
    return [start, *(f"    {line}" for line in inside), f"  </{tag}>"]


def _layout(nodes: Sequence[PlainNode]) -> list[str]:
    lines = ["<extensions>", '<genie version="1.0" name="Network">']
    for node, (column, layer) in zip(nodes, positions(nodes), strict=True):
        name, x, y = escaped(node.name), 20 + 140 * column, 20 + 100 * layer
        lines.append(
            f'  <node id="{name}"><name>{name}</name><interior color="e5f6f7" />'
            '<outline color="000080" /><font color="000000" name="Arial" size="8" />'
            f"<position>{x} {y} {x + 100} {y + 40}</position></node>"
        )
    return [*lines, "</genie>", "</extensions>"]


class _Steps:
    """A dynamic network in XDSL's terms, where a node only gains parents as the steps pass."""

    def __init__(self, model: Timeline) -> None:
        self._model, self._nodes = model, plain_nodes(model.nodes)
        limits.check_first_steps(model.warmup, len(model.variables))

    def definitions(self) -> tuple[list[PlainNode], list[tuple[int, PlainNode]]]:
        """Return each variable's node at step 0, and the definitions of each higher order."""
        first, later = [], []
        for variable in range(len(self._model.variables)):
            links = sorted(self._model.roles[variable].links, key=lambda link: link.lag)
            before = self._at(variable, 0, links)
            first.append(before._replace(parents=self._names(links, 0)))
            for step in range(1, self._model.warmup + 1):
                node = self._at(variable, step, links)
                if parents := self._names(links, step):
                    later.append((step, node._replace(parents=parents, states=[])))
                elif not np.array_equal(node.values, before.values):
                    raise FormatError(
                        f"A table can change only where it gains a parent, but that of {node.name} "
                        f"changes at step {step}."
                    )
                before = node
        return first, later

    def _names(self, links: Sequence[Link], lag: int) -> list[str]:
        return [self._nodes[link.variable].name for link in links if link.lag == lag]

    def _at(self, variable: int, step: int, links: Sequence[Link]) -> PlainNode:
        """Return the node that serves at `step`, over all the `links` that exist by then."""
        place = self._model.place_at(variable, step)
        node = self._nodes[place]._replace(name=self._nodes[variable].name)
        own, wanted = self._model.roles[place].links, [link for link in links if link.lag <= step]
        if not set(own) <= set(wanted) or (node.kind == "decision" and len(own) < len(wanted)):
            raise FormatError(
                f"A node keeps its parents at later steps, but {node.name} has others at step "
                f"{step}."
            )
        if node.kind == "decision":
            return node
        limits.check_axes(len(wanted), node.name)
        axes = [*own, *(link for link in wanted if link not in own)]
        sizes = [len(self._nodes[link.variable].states) for link in axes]
        width = node.values.shape[1]
        padded = node.values.reshape(*sizes[: len(own)], *[1] * (len(axes) - len(own)), width)
        spread = np.broadcast_to(padded, (*sizes, width))
        values = spread.transpose(*map(axes.index, wanted), len(axes)).reshape(-1, width)
        return node._replace(values=values)
