"""Writing XDSL."""

import json
from collections.abc import Sequence

import numpy as np

from pgm.errors import FormatError
from pgm.formats import limits
from pgm.formats.export import PlainNode, check_spelling, picture_of, plain_nodes, static_nodes
from pgm.formats.numbers import spell_rows
from pgm.formats.xdsl.names import NAMES, identifiers
from pgm.formats.xdsl.reading import ORDER
from pgm.formats.xml_tree import DECLARATION, TRIMMED, WORD, escaped
from pgm.graph.dag import DAG
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.roles import Link
from pgm.networks.timeline import Timeline

_SLICES = 10
"""The steps that GeNIe shows at first. A dynamic network itself has no length."""


def write(model: object) -> str:
    """Return the text of an XDSL file."""
    if isinstance(model, DecisionNetwork) and not model.memory:
        raise FormatError("Its decisions always remember. Save memory=False as .net or .xml.")
    blocks: list[tuple[int, PlainNode]] = []
    plate: set[str] = set()
    if isinstance(model, Timeline):
        nodes, blocks = _Steps(model).definitions()
        plate = {node.name for node in nodes[len(model.static) :]}
    else:
        nodes = plain_nodes(static_nodes(model, decisions=True))
    check_spelling(nodes, WORD, TRIMMED)
    ids = identifiers([word for node in nodes for word in (node.name, *node.states)])
    order = DAG.from_parents({node.name: node.parents for node in nodes})._structure.order

    lines = [DECLARATION, '<smile version="1.0" id="Network">', "<properties>"]
    if order != tuple(range(len(nodes))):
        lines.append(_property(ORDER, " ".join([ids[node.name] for node in nodes])))
    if names := {spelt: name for name, spelt in ids.items() if spelt != name}:
        lines.append(_property(NAMES, json.dumps(names, ensure_ascii=False)))
    lines = lines[:-1] if lines[-1] == "<properties>" else [*lines, "</properties>"]
    lines.append("<nodes>")
    for node in [nodes[place] for place in order]:  # SMILE needs parents first.
        lines += _element(node, ids, ' dynamic="plate"' if node.name in plate else "")
    lines.append("</nodes>")
    if isinstance(model, Timeline):
        lines.append(f'<dynamic numslices="{max(_SLICES, model.order + 1)}">')
        for step, node in blocks:
            lines += _element(node, ids, f' order="{step}"')
        lines.append("</dynamic>")
    return "\n".join([*lines, *_layout(model, nodes, ids), "</smile>", ""])


def _property(key: str, text: str) -> str:
    return f'  <property id="{key}">{escaped(text)}</property>'


def _element(node: PlainNode, ids: dict[str, str], attributes: str) -> list[str]:
    tag = "cpt" if node.kind == "chance" else node.kind
    inside = [f'<state id="{ids[state]}" />' for state in node.states]
    if node.parents:
        inside.append(f"<parents>{' '.join([ids[parent] for parent in node.parents])}</parents>")
    if node.kind != "decision":
        table = "probabilities" if node.kind == "chance" else "utilities"
        inside.append(f"<{table}>{' '.join(spell_rows(node.values))}</{table}>")
    start = f'  <{tag} id="{ids[node.name]}"{attributes}>'
    return [start, *(f"    {line}" for line in inside), f"  </{tag}>"]


def _layout(model: object, nodes: Sequence[PlainNode], ids: dict[str, str]) -> list[str]:
    lines = ["<extensions>", '<genie version="1.0" name="Network">']
    picture = picture_of(model, nodes, on_screen=True)
    for node in nodes:
        x, y = picture.positions[node.name]
        # The corners are whole pixels, of which the centre is the mean.
        left, top = max(round(x - 50), 0), max(round(y - 20), 0)
        label = picture.labels.get(node.name, node.name)
        lines.append(
            f'  <node id="{ids[node.name]}"><name>{escaped(label)}</name>'
            '<interior color="e5f6f7" /><outline color="000080" />'
            '<font color="000000" name="Arial" size="8" />'
            f"<position>{left} {top} {round(2 * x) - left} {round(2 * y) - top}</position></node>"
        )
    return [*lines, "</genie>", "</extensions>"]


class _Steps:
    """A dynamic network in XDSL's terms, where a node only gains parents as the steps pass."""

    def __init__(self, model: Timeline) -> None:
        self._model = model
        self._nodes = plain_nodes(model.nodes)
        limits.check_first_steps(model._warmup, len(model.variables))

    def definitions(self) -> tuple[list[PlainNode], list[tuple[int, PlainNode]]]:
        """Return each variable's node at step 0, and the definitions of each higher order."""
        first, later = [], []
        for variable in range(len(self._model.variables)):
            links = sorted(self._model._roles[variable].links, key=lambda link: link.lag)
            if links and links[0].lag < 0:
                raise FormatError(f"{self._nodes[variable].name} has a parent in the next step.")
            before = self._at(variable, 0, links)
            first.append(before._replace(parents=self._names(links, 0)))
            for step in range(1, self._model._warmup + 1):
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
        place = self._model._place_at(variable, step)
        node = self._nodes[place]._replace(name=self._nodes[variable].name)
        own, wanted = self._model._roles[place].links, [link for link in links if link.lag <= step]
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
