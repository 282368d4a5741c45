"""Reading XDSL: static networks, influence diagrams and dynamic networks."""

import re
from collections.abc import Sequence

from pgm.drawing.sketch import Sketch
from pgm.formats import limits
from pgm.formats.draft import Definition, Draft, Kind
from pgm.formats.numbers import intervals, read_numbers, shaped
from pgm.formats.sketches import read_sketch
from pgm.formats.source import Source, within
from pgm.formats.xdsl.names import NAMES, read_names
from pgm.formats.xdsl.tables import table_of
from pgm.formats.xml_tree import Element, parse
from pgm.graph.steps import at_step
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.dynamic import DynamicBayesNet

ORDER = "pgm_variables"
"""The property that keeps a declared order in which some child comes before its parent."""
_KINDS: dict[str, Kind] = {"decision": "decision", "utility": "utility"}


def read(source: Source) -> BayesNet | DecisionNetwork | DynamicBayesNet:
    """Return the network in an XDSL file."""
    top = parse(source, "smile")
    properties = {each.attributes.get("id"): each for each in top.inside("properties")}
    order = properties[ORDER].content.split() if ORDER in properties else []
    names = read_names(properties[NAMES]) if NAMES in properties else {}
    agrum = any("aGrUM" in each.attributes.get("app", "") for each in top.inside("extensions"))
    everything = top.inside("nodes")
    later = top.inside("dynamic")
    places = {name: place for place, name in enumerate(order)}
    nodes = [node for node in everything if node.tag != "mau"]
    nodes.sort(key=lambda node: places.get(node.attribute("id"), len(places)))
    for node in everything + later if names else ():
        _rename(node, names)
    weights = _weights(everything)
    draft = Draft()
    first = {}
    for node in nodes:
        name = node.attribute("id")
        table = table_of(node, weights.get(name, 1), agrum)
        _declare(draft, node, name)
        first[name] = Definition(node.line, _parents(node), table)
    sketch = _sketch(top, names, first)
    if later or any(_place(node) == "plate" for node in nodes):
        return _Plate(draft, nodes, later, weights).network(first)._sketched(sketch)
    for name, definition in first.items():
        draft.define(name, definition)
    return draft.network()._sketched(sketch)


def _sketch(top: Element, names: dict[str, str], first: dict[str, Definition]) -> Sketch:
    """Return what GeNIe shows. Each submodel has a canvas of its own, so only its names count."""
    positions, labels = {}, {}
    canvases = [each for each in top.inside("extensions") if each.tag == "genie"]
    for canvas in canvases:
        canvases += canvas.every("submodel")
        for node in canvas.every("node"):
            spelt = node.attributes.get("id", "")
            said = {child.tag: child.content for child in node.children}
            labels[names.get(spelt, spelt)] = said.get("name", "")
            if canvas.tag == "genie":
                positions[names.get(spelt, spelt)] = said.get("position", "")
    parents = {name: definition.parents for name, definition in first.items()}
    return read_sketch(parents, positions, labels, y_is_up=False)


def _rename(node: Element, names: dict[str, str]) -> None:
    """Put back the `names` for which identifiers were made up."""
    for each in node, *node.every("state"):
        each.attributes["id"] = names.get(each.attribute("id"), each.attribute("id"))
    for each in node.every("parents"):
        each.content = " ".join([names.get(word, word) for word in each.content.split()])


def _parents(node: Element) -> list[str]:
    return (node.optional("parents") or "").split()


def _place(node: Element) -> str:
    """Return where a node stands in time: "plate", "anchor", "terminal", or "" for outside it."""
    return node.attributes.get("dynamic", "")


def _declare(draft: Draft, node: Element, name: str) -> None:
    states = [state.attributes.get("id", "").strip() for state in node.every("state")]
    if not any(states) and (bounds := node.optional("intervals")):
        states = intervals(bounds.split())
    draft.declare(name, _KINDS.get(node.tag, "chance"), states, node.line)


def _weights(nodes: Sequence[Element]) -> dict[str, float]:
    """Return what each utility under a weighted sum (`mau`) is multiplied by in the total."""
    weights: dict[str, float] = {}
    earlier = {node.attribute("id") for node in nodes if node.tag in ("utility", "mau")}
    for node in reversed(nodes):
        if node.tag in ("utility", "mau"):
            earlier.discard(node.attribute("id"))
        if node.tag != "mau":
            continue
        node.allow({"parents", "weights", "property"})
        name = node.attribute("id")
        parents = _parents(node)
        for parent in parents:
            if parent not in earlier:
                raise node.fault(f"has the parent {parent!r}, which is not a utility before it.")
        text = node.required("weights")
        with within(f"line {node.line}"):
            own = shaped(read_numbers(text, name), 1, len(parents), name)
        for parent, weight in zip(parents, own[0].tolist(), strict=True):
            weights[parent] = weights.get(parent, 0) + weight * weights.get(name, 1)
    return weights


class _Plate:
    """The nodes that repeat, and their definitions for later steps.

    The definition of order k serves from step k. It lists only its parents k steps back, but its
    table is over the ordinary parents, then those of each order up to k. An anchor is a parent at
    step 0 alone.
    """

    def __init__(
        self, draft: Draft, nodes: list[Element], later: list[Element], weights: dict[str, float]
    ) -> None:
        self._draft = draft
        self._weights = weights
        self._nodes = {node.attribute("id"): node for node in nodes}
        self._later: dict[str, dict[int, Element]] = {
            name: {} for name, node in self._nodes.items() if _place(node) == "plate"
        }
        for node in nodes:
            if _place(node) not in ("", "plate", "anchor"):
                raise node.fault(
                    f"is a {_place(node)} node, which is not supported: a dynamic network has no "
                    "last step. Unroll the network in GeNIe."
                )
        for block in later:
            self._note(block)

    def _note(self, block: Element) -> None:
        name, order = block.attribute("id"), block.attribute("order")
        if not re.fullmatch("[1-9][0-9]{0,17}", order):
            raise block.fault(f"has the order {order!r}, which is not a number of steps.")
        limits.check_first_steps(int(order), len(self._later))
        for each in name, *_parents(block):
            if each not in self._later:
                raise block.fault(f"names {each!r}, which is not a node of the plate.")
        if _KINDS.get(block.tag) != _KINDS.get(self._nodes[name].tag):
            raise block.fault(f"is another kind of node than {name} is at step 0.")
        if self._later[name].setdefault(int(order), block) is not block:
            raise block.fault(f"is the second definition of order {order}.")

    def network(self, first: dict[str, Definition]) -> DynamicBayesNet:
        """Return the network, given each node's definition at step 0."""
        for name, definition in first.items():
            self._draft.define(name, self._repeating(name, definition))
        nodes = self._draft.nodes()
        own = nodes[: len(self._nodes)]
        return DynamicBayesNet(
            initial=nodes[len(own) :],
            transition=[node for node in own if node.name in self._later],
            static=[node for node in own if node.name not in self._later],
        )

    def _repeating(self, name: str, definition: Definition) -> Definition:
        """Add the nodes for the first steps of `name`, and return its definition for the rest."""
        node = self._nodes[name]
        blocks = self._later.get(name, {})
        parents = [p for p in definition.parents if _place(self._nodes.get(p, node)) != "anchor"]
        if name in self._later and not blocks and len(parents) < len(definition.parents):
            raise node.fault("has an anchor as a parent, but no table for the steps after 0.")
        for step in range(1, max(blocks, default=0) + 1):
            _declare(self._draft, node, at_step(name, step - 1))
            self._draft.define(at_step(name, step - 1), definition)
            if block := blocks.get(step):
                parents = parents + [self._lagged(parent, step) for parent in _parents(block)]
                table = table_of(block, self._weights.get(name, 1))
                definition = Definition(block.line, parents, table)
        return definition

    def _lagged(self, name: str, lag: int) -> str:
        lagged = f"{name}[t-{lag}]"
        domain = self._draft.domains[name]
        self._draft.domains[lagged] = domain and domain.renamed(lagged)
        return lagged
