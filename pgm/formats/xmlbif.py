"""XMLBIF: version 0.3, with decisions and utilities, and for reading also version 0.2."""

from functools import partial

from pgm.arrays import Floats
from pgm.formats.draft import Definition, Draft, Kind, TableReader
from pgm.formats.export import check_spelling, picture_of, plain_nodes, static_nodes
from pgm.formats.memory import NOTE, drawn_out, restored
from pgm.formats.numbers import spell_rows
from pgm.formats.source import Source
from pgm.formats.tables import Family, RowReader, child_fastest, in_order
from pgm.formats.xml_tree import DECLARATION, TRIMMED, Element, escaped, parse
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork

_KINDS: dict[str, Kind] = {
    "nature": "chance",
    "chance": "chance",
    "discrete": "chance",
    "decision": "decision",
    "utility": "utility",
}


def read(source: Source) -> BayesNet | DecisionNetwork:
    """Return the network in an XMLBIF file."""
    top = parse(source, "bif")
    if len(networks := top.every("network")) != 1:
        raise top.fault(f"holds {len(networks)} networks, and must hold one.")
    [network] = networks
    network.allow({"name", "property", "variable", "definition", "probability"})
    draft = Draft()
    said: dict[str, list[tuple[str, str]]] = {}
    for element in network.children:
        if element.tag == "variable":
            _declare(draft, element)
        elif element.tag in ("definition", "probability"):
            name = element.required("for")
            parts = [(child.tag, child.content) for child in element.children]
            # aGrUM repeats the definition of some decisions, word for word.
            if said.get(name) != parts or element.tag == "probability":
                said[name] = parts
                old = element.tag == "probability" and _attribute(top, "VERSION") != "0.3"
                table = partial(_old_table, element) if old else _table(element)
                draft.define(name, Definition(element.line, element.texts("given"), table))
    notes = [each.content for each in network.every("property")]
    own = [note.partition("=")[2] for note in notes if note.startswith(NOTE)]
    # In a decision network, aGrUM's only mark is a property "fast" on every variable.
    notes += [each.content for v in network.every("variable")[:1] for each in v.every("property")]
    as_drawn = any(note.startswith(("software aGrUM", "fast = ")) for note in notes)
    model = restored(draft, own[0] if own else None, as_drawn, source.memory)
    return model._sketched(draft.sketch(y_is_up=False))


def _attribute(element: Element, name: str) -> str | None:
    return element.attributes.get(name) or element.attributes.get(name.lower())


def _declare(draft: Draft, variable: Element) -> None:
    variable.allow({"name", "outcome", "value", "type", "property", "observed"})
    name = variable.required("name")
    kind = _attribute(variable, "TYPE") or variable.optional("type") or "nature"
    if kind.lower() not in _KINDS:
        raise variable.fault(f"gives {name} the type {kind!r}. Use nature, decision or utility.")
    states = variable.texts("outcome") + variable.texts("value")
    draft.declare(name, _KINDS[kind.lower()], states, variable.line)
    for each in variable.every("property"):
        key, _, value = each.content.partition("=")
        if key.strip() == "position":
            draft.positions[name] = value
        elif key.strip() == "label":
            draft.labels[name] = value


def _table(definition: Element) -> TableReader | None:
    definition.allow({"for", "given", "table", "property"})
    text = definition.optional("table")
    return None if text is None else partial(child_fastest, text)


def _old_table(probability: Element, family: Family) -> Floats:
    """Version 0.2 is BIF in XML: it has labelled rows, and its flat tables are child slowest."""
    probability.allow({"for", "given", "table", "entry", "default", "property"})
    rows = [(row.texts("value"), row.required("table")) for row in probability.every("entry")]
    defaults = probability.every("default")
    default = defaults[-1].required("table") if defaults else None
    texts = in_order(rows, probability.optional("table"), default, family)
    return RowReader(family.width).read(texts, family)


def write(model: object) -> str:
    """Return the text of an XMLBIF 0.3 file."""
    drawn, note = drawn_out(model)
    nodes = plain_nodes(static_nodes(drawn, decisions=True))
    check_spelling(nodes, TRIMMED, TRIMMED)
    picture = picture_of(model, nodes, on_screen=True)
    lines = [DECLARATION, '<BIF VERSION="0.3">', "<NETWORK>", "<NAME>unknown</NAME>"]
    if note:
        lines.append(f"<PROPERTY>{NOTE} = {note}</PROPERTY>")
    for node in nodes:
        lines.append(f'<VARIABLE TYPE="{"nature" if node.kind == "chance" else node.kind}">')
        # Other programs expect even a utility to have an outcome.
        lines += _tagged("NAME", [node.name]) + _tagged("OUTCOME", node.states or ["0"])
        if getattr(model, "positions", None):
            x, y = picture.positions[node.name]
            lines += _tagged("PROPERTY", [f"position = ({x:z.17g}, {y:z.17g})"])
        if label := picture.labels.get(node.name):
            lines += _tagged("PROPERTY", [f"label = {label}"])
        lines.append("</VARIABLE>")
    for node in nodes:
        lines += ["<DEFINITION>", *_tagged("FOR", [node.name]), *_tagged("GIVEN", node.parents)]
        if node.kind != "decision":
            lines += ["  <TABLE>", *(f"    {row}" for row in spell_rows(node.values)), "  </TABLE>"]
        lines.append("</DEFINITION>")
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _tagged(tag: str, texts: list[str]) -> list[str]:
    return [f"  <{tag}>{escaped(text)}</{tag}>" for text in texts]
