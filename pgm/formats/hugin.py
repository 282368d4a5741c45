"""The NET language, as Hugin, SamIam, UnBBayes, bnlearn and aGrUM write it."""

import re
from functools import partial
from math import prod

import numpy as np

from pgm.arrays import Floats
from pgm.errors import FormatError
from pgm.formats.draft import Definition, Draft, Kind
from pgm.formats.export import (
    PlainNode,
    Spelling,
    check_spelling,
    picture_of,
    plain_nodes,
    static_nodes,
)
from pgm.formats.memory import NOTE, drawn_out, restored
from pgm.formats.normals import read_normals, spell_normals
from pgm.formats.numbers import intervals, read_numbers, shaped, spell_rows
from pgm.formats.source import Source, at_line, excerpt
from pgm.formats.tables import Family
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork

# The language has no escapes, yet some programs write \". It is one unless a value ends there.
_STRING = r'"(?:[^"\\]++|\\"(?!\s*+[;)]|\s++")|\\)*+"'
_STRINGS = re.compile(_STRING)
_STRING_OR_COMMENT = re.compile(rf'{_STRING}|(?s:".*+)|%[^\n]*+')
_SPACE = re.compile(r"\s*+")
_CLASS = re.compile(r"class\s++\w++\s*+\{\s*+")
_HEADING = re.compile(
    r"""(?: net
          | (?:discrete\s++)? (?P<kind>node|decision|utility|continuous\s++node)
             \s++ (?P<name>[^\s{}()|;"]++)
          | potential \s*+ \( (?P<family>[^(){};]*+) \)
        ) \s*+ \{ \s*+""",
    re.VERBOSE,
)
_ATTRIBUTE = re.compile(rf'([^\s=;{{}}"]++)\s*+=((?:[^;"={{}}]++|{_STRING})*+);\s*+')
_EXPRESSION = re.compile(r"model_data\s*+=(?!\s*+\(\s*+\))")
_UNSUPPORTED = re.compile(r"(?:discrete\s+)?(function|instance|temporal|class)\b")
_KINDS: dict[str, Kind] = {
    "node": "chance",
    "decision": "decision",
    "utility": "utility",
    "continuous": "continuous",
}
_HEADINGS = {"chance": "node", "continuous": "continuous node"}
_KEYWORDS = (
    "net|node|potential|data|experience|class|instance|discrete|continuous|decision|utility|"
    "function|temporal"
)
_NAME = Spelling(
    re.compile(rf"(?!(?:{_KEYWORDS})\Z)[A-Za-z_][A-Za-z0-9_]*"),
    "a name is ASCII letters, digits and _, digits not first, and no keyword of the language. "
    "Rename it, or save as .xml or .xdsl",
)
_STATE = Spelling(
    re.compile(r'[^"\n\r\0]+(?<!\\)'),
    'a state is not empty, has no " or line break, and does not end in \\',
)


def read(source: Source) -> BayesNet | DecisionNetwork:
    """Return the network in a NET file."""
    text = source.text()
    reader = _Reader(_STRING_OR_COMMENT.sub(_uncommented, text) if "%" in text else text)
    draft = reader.blocks()
    said = reader.attributes
    as_drawn = "aGrUM" in said.get("software", "") or any(key.startswith("HR_") for key in said)
    note = said[NOTE].strip().strip('"') if NOTE in said else None
    return restored(draft, note, as_drawn, source.memory)._sketched(draft.sketch(y_is_up=True))


def _uncommented(found: re.Match[str]) -> str:
    return "" if found[0][0] == "%" else found[0]


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._line = 1
        self.attributes: dict[str, str] = {}
        """The last value of every attribute, among which programs leave their marks."""
        self._take(_SPACE)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._line += self._text.count("\n", self._at, found.end())
            self._at = found.end()
        return found

    def _close(self) -> bool:
        if closes := self._text.startswith("}", self._at):
            self._at += 1
            self._take(_SPACE)
        return closes

    def _fault(self, expected: str) -> FormatError:
        rest = self._text[self._at : self._at + 200]
        if feature := _UNSUPPORTED.match(rest):
            shown = excerpt(rest.partition("{")[0])
            return at_line(self._line, f"{shown} uses {feature[1]!r}, which is not supported.")
        found = excerpt(rest) if rest else "the end of the file"
        return at_line(self._line, f"Expected {expected}, not {found}.")

    def blocks(self) -> Draft:
        """Read the whole file, which is a list of blocks or one class that holds them."""
        draft = Draft(counts=True)
        in_class = self._take(_CLASS)
        while not (self._close() if in_class else self._at == len(self._text)):
            line = self._line
            if heading := self._take(_HEADING):
                self._add(draft, heading, line)
            elif in_class and (found := self._take(_ATTRIBUTE)):
                self.attributes[found[1]] = found[2]
            else:
                raise self._fault("a net, node, decision, utility or potential block")
        if self._at < len(self._text):
            raise self._fault("the end of the file")
        return draft

    def _attributes(self, owner: str) -> dict[str, str]:
        attributes: dict[str, str] = {}
        while not self._close():
            if _EXPRESSION.match(self._text, self._at):
                raise at_line(
                    self._line,
                    f"The table of {owner} is an expression (model_data), which is not supported. "
                    "Have Hugin turn it into a table of numbers.",
                )
            if (found := self._take(_ATTRIBUTE)) is None:
                raise self._fault(f'"attribute = value;" or "}}" in {owner}')
            if found[1] in ("states", "data") and found[1] in attributes:
                raise at_line(self._line, f"{owner} has {found[1]} twice.")
            attributes[found[1]] = found[2]
        self.attributes |= attributes
        return attributes

    def _add(self, draft: Draft, heading: re.Match[str], line: int) -> None:
        if (family := heading["family"]) is not None:
            before, _, after = family.replace(",", " ").partition("|")
            if len(children := before.split()) != 1:
                raise at_line(line, f"A potential is for one node, not {excerpt(before)}.")
            attributes = self._attributes(children[0])
            # A misspelt "data" must not pass for an empty potential.
            readable = "data" in attributes or not attributes
            table = partial(_table, draft, attributes.get("data")) if readable else None
            draft.define(children[0], Definition(line, after.split(), table))
        elif name := heading["name"]:
            attributes = self._attributes(name)
            draft.declare(name, _KINDS[heading["kind"].split()[0]], _states(attributes, line), line)
            draft.positions[name] = attributes.get("position", "")
            draft.labels[name] = attributes.get("label", "").strip()[1:-1].replace('\\"', '"')
        else:
            self._attributes("net")


def _states(attributes: dict[str, str], line: int) -> list[str]:
    """Return the labels of the states. Where all are blank, Hugin shows their values."""
    listed = attributes.get("states", "()")
    labels = [string[1:-1].replace('\\"', '"') for string in _STRINGS.findall(listed)]
    if rest := _STRINGS.sub(" ", listed).strip().strip("()").replace(",", " ").strip():
        if labels:
            raise at_line(line, f"The states have {excerpt(rest)} outside quotation marks.")
        return rest.split()
    if any(labels):
        return labels
    subtype = attributes.get("subtype", "").strip()
    values = attributes.get("state_values", "").strip().strip("()").split()
    if subtype == "interval":
        values = intervals(values)
    elif subtype == "boolean":
        values = ["false", "true"]
    return values if len(values) == len(labels) else list(map(str, range(len(labels))))


def _table(draft: Draft, data: str | None, family: Family) -> Floats:
    """Read nested lists of counts, or of utilities. An empty potential is flat."""
    if draft.is_continuous(family.name):
        return read_normals(data, family, draft.numeric_parents(family.name))
    if data is None:
        return np.full((family.rows, family.width), bool(family.domain) / family.width)
    *lists, rest = data.replace("(", " ").split(")")
    if data.count("(") != len(lists):
        raise FormatError(f"The brackets in the table of {family.name} do not match.")
    numbers = read_numbers(" ".join([*lists, rest]), family.name)
    table = shaped(numbers, family.rows, family.width, family.name)
    if family.domain is None:
        return table
    # Any numbers make a row of counts, so only the brackets can show that one has slipped.
    if any(size % family.width for size in set(map(len, map(str.split, lists)))):
        raise FormatError(f"A row of {family.name} does not have {family.width} numbers.")
    return table


def write(model: object) -> str:
    """Return the text of a NET file."""
    drawn, note = drawn_out(model)
    nodes = plain_nodes(static_nodes(drawn, decisions=True), numbers=True)
    check_spelling(nodes, _NAME, _STATE)
    sizes = {node.name: len(node.states) for node in nodes}
    picture = picture_of(model, nodes, on_screen=False)
    lines = ["net", "{", "  node_size = (100 40);"]
    lines += [f'  {NOTE} = "{note}";', "}"] if note else ["}"]
    for node in nodes:
        lines += [f"{_HEADINGS.get(node.kind, node.kind)} {node.name}", "{"]
        if node.states:
            lines.append(f"""  states = ("{'" "'.join(node.states)}");""")
        if label := picture.labels.get(node.name):
            # The language has no escapes.
            label = re.sub(r"\\$", r"\\ ", label.replace('"', "'"))
            lines.append(f'  label = "{label}";')
        x, y = picture.positions[node.name]
        lines += [f"  position = ({x:z.0f} {y:z.0f});", "}"]
    for node in nodes:
        given = f" | {' '.join(node.parents)}" if node.parents else ""
        lines += [f"potential ({node.name}{given})", "{"]
        if node.kind != "decision":
            lines.append(f"  data = {_nested(node, [sizes[p] for p in node.parents if sizes[p]])};")
        lines.append("}")
    return "\n".join([*lines, ""])


def _nested(node: PlainNode, shape: list[int]) -> str:
    """Return the table with a level of brackets for each parent, and one for the states."""
    if node.kind == "utility":
        shape = shape[:-1]
    if node.kind == "continuous":
        parts = spell_normals(node.values, node.parents[len(shape) :])
    else:
        parts = [f"({row})" for row in spell_rows(node.values.reshape(prod(shape), -1))]
    for depth, size in reversed(list(enumerate(shape))):
        between = "\n" + " " * (10 + depth)
        parts = [f"({between.join(parts[at : at + size])})" for at in range(0, len(parts), size)]
    return parts[0]
