"""dagitty's text, such as `dag { X [exposure] Z -> {X Y} X <-> Y }`, read and written.

Spaces, new lines and semicolons all separate statements alike. dagitty's y runs down the page, and
ours up.
"""

import math
import re
from collections.abc import Iterator

import numpy as np

from pgm.errors import ModelError, repair
from pgm.graph.description import Description

MARKS = {
    "exposures": ("exposure", "source", "e"),
    "outcomes": ("outcome", "target", "o"),
    "hidden": ("latent", "unobserved", "l", "u"),
    "adjusted": ("adjusted", "a"),
    "selected": ("selected", "s"),
}
"""dagitty's words for each mark. The first is the one that it writes."""

WRAPPER = re.compile(
    r"""(?:\s|(?:\#|//)[^\n]*\n)*+(?:strict\s+)?(?P<kind>p?dag|[mp]ag|(?:di)?graph)\b
    \s*(?:(?:[\w.]+|"[^"]*")\s*)?\{""",
    re.VERBOSE | re.IGNORECASE,
)
R_CALL = re.compile(
    r"""\s*(?:[\w.]+\s*(?:<-|=)\s*)?(?:dagitty::)?dagitty\(\s*(?P<quote>["'])
    (?P<text>.*)(?P=quote)\s*\)\s*\Z""",
    re.VERBOSE | re.DOTALL,
)
_MARK_OF = {word: mark for mark, words in MARKS.items() for word in words}
_TOKEN = re.compile(
    r"""(?:[\s;,]|(?:\#|//)[^\n]*)*+(?:
        (?P<arrow>(?:<->|->|<-)(?![-@>])) | (?P<edge>[<@]?-+[@>]|[<@]?--|<-@)
      | (?P<bare>(?:(?<![\w.])-)?[\w.]+(?:(?<=\de)[-+]\d+)?)
      | "(?P<quoted>(?:\\"|[^"])*+)" | (?P<end>\Z) | (?P<sign>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_DEEPEST = 100


def read_dagitty(text: str) -> Description:
    """Return the graph in dagitty's text, with or without its `dag { }` or R's call around that.

    >>> read_dagitty("dag { Z -> {X [e] Y} }").arcs
    [('Z', 'X'), ('Z', 'Y')]
    """
    if call := R_CALL.match(text):
        text = re.sub(r"""\\(["'\\n])""", lambda match: match[1].replace("n", "\n"), call["text"])
    wrapper = WRAPPER.match(text)
    kind = wrapper["kind"].lower() if wrapper else "dag"
    if kind in ("mag", "pag"):
        raise ModelError(f"This is a {kind}, whose arcs do not mean what a dag's do. Give a dag.")
    parser = _Parser(text, wrapper.end() if wrapper else 0)
    parser.statements(depth=int(bool(wrapper)))
    if not parser.accept("end"):
        raise parser.error("Nothing may follow the last }.")
    if not wrapper and "->" not in text and "<-" not in text:
        raise ModelError(
            "The text has no arrow and no dag { } around it. If it is in dagitty's old form of two "
            "lists, open it in dagitty and copy the model code from there."
        )
    return parser.written


class _Parser:
    """Recursive descent, one token ahead."""

    def __init__(self, text: str, start: int) -> None:
        self.written = Description()
        self._text = text
        self._tokens = _TOKEN.finditer(text, start)
        self._next = next(self._tokens)

    def accept(self, kind: str, word: str | None = None) -> str | None:
        """Take the next token if it is of this kind, and return its text or else its kind."""
        token = self._next
        if token.lastgroup != kind or word not in (None, token[kind]):
            return None
        self._next = next(self._tokens, token)
        return token[kind] or (kind if kind == "end" else "")

    def error(self, advice: str) -> ModelError:
        at = self._next.start(self._next.lastgroup or 0)
        line = self._text.count("\n", 0, at) + 1
        found = repr(self._text[at : at + 30].partition("\n")[0].strip()) if self._text[at:] else ""
        return ModelError(
            f"Cannot read line {line} of the graph, at {found or 'its end'}. {advice}"
        )

    def statements(self, depth: int) -> None:
        """Read up to the } that closes this group, or at depth 0 to the end."""
        if depth > _DEEPEST:
            raise self.error(f"Groups may be nested at most {_DEEPEST} deep.")
        while not (self.accept("sign", "}") if depth else self._next.lastgroup == "end"):
            if self._next.lastgroup == "end":
                raise self.error("A { is never closed.")
            self._statement(depth)

    def _statement(self, depth: int) -> None:
        is_bare = self._next.lastgroup == "bare"
        name = self._name()
        if name is not None and self.accept("sign", "="):
            self._value()
            return
        if is_bare and name in ("graph", "node", "edge") and self._next["sign"] == "[":
            self._attributes()
            return
        left = self._operand(name, depth)
        while arrow := self.accept("arrow"):
            right = self._operand(self._name(), depth)
            self.written.join(left, arrow, right)
            left = right
            name = None
        if self._next.lastgroup == "edge":
            raise self.error("This edge has no one direction. A dag has only ->, <- and <->.")
        for key, value in self._attributes():
            if name is not None:
                self._describe(name, key, value)
            elif key.lower() in _MARK_OF and value is None:
                raise self.error(
                    f"The [{key}] before this follows an arc or a group, where it marks nothing. "
                    f"Give it a statement of its own, as in A [{key}]."
                )

    def _operand(self, name: str | None, depth: int) -> list[str]:
        """Return the variable `name`, or else all those in the group that comes next."""
        names = self.written.names
        first = len(names)
        if name is not None:
            names.append(name)
        elif self.accept("sign", "{"):
            self.statements(depth + 1)
        else:
            raise self.error('A name or a { belongs here. An unusual name needs "double quotes".')
        return list(dict.fromkeys(names[first:]))

    def _name(self) -> str | None:
        if (bare := self.accept("bare")) is not None:
            return bare
        if (quoted := self.accept("quoted")) is None:
            return None
        while self.accept("sign", "+"):
            quoted += self.accept("quoted") or ""
        return re.sub(r'\\(")|\\\r?\n', r"\1", quoted)

    def _value(self) -> str:
        if (value := self._name()) is None:
            raise self.error('An attribute is written as in [latent] or [pos="1,2"].')
        return value

    def _attributes(self) -> list[tuple[str, str | None]]:
        found = []
        while self.accept("sign", "["):
            while not self.accept("sign", "]"):
                key = self._value()
                found.append((key, self._value() if self.accept("sign", "=") else None))
        return found

    def _describe(self, name: str, key: str, value: str | None) -> None:
        if key == "pos":
            self.written.positions[name] = self._position(name, value or "")
        elif key == "label" and value:
            self.written.labels[name] = value
        elif key.lower() in _MARK_OF and (value or "1").lower() in ("1", "true"):
            self.written.marks.setdefault(_MARK_OF[key.lower()], []).append(name)
        elif value is None or key in _MARK_OF:
            written = key if value is None else f"{key}={value}"
            words = [words[0] for words in MARKS.values()]
            raise self.error(f"{name}, before this, has the mark {written}. {repair(key, words)}")

    def _position(self, name: str, text: str) -> tuple[float, float]:
        try:
            x, y = map(float, text.rstrip("! ").split(","))
        except ValueError:
            x = y = math.nan
        if not (math.isfinite(x) and math.isfinite(y)):
            raise self.error(f'{name}, before this, has pos="{text}", which is not two numbers.')
        return x, 0.0 - y


def dagitty_statements(written: Description) -> Iterator[str]:
    """Yield what goes inside `dag { }`: every variable with its attributes, and then the arcs."""
    attributes: dict[object, list[str]] = {name: [] for name in written.names}
    for mark, (word, *_) in MARKS.items():
        for name in written.marks.get(mark, ()):
            attributes[name].append(word)
    for name, (x, y) in written.positions.items():
        attributes[name].append(f'pos="{_decimal(x)},{_decimal(0.0 - y)}"')
    for name, label in written.labels.items():
        attributes[name].append(f"label={_spell(label)}")
    for name, words in attributes.items():
        yield f"{_spell(name)} [{','.join(words)}]" if words else _spell(name)
    yield from (f"{_spell(parent)} -> {_spell(child)}" for parent, child in written.arcs)
    yield from (f"{_spell(first)} <-> {_spell(second)}" for first, second in written.bidirected)


def _decimal(number: float) -> str:
    """Return `number` in full, since dagitty reads no exponent."""
    return np.format_float_positional(number, trim="-")


def _spell(name: object) -> str:
    text = str(name)
    if re.fullmatch(r"(?!(?:graph|node|edge)\Z)[\w.]+", text, re.ASCII):
        return text
    # A backslash has no escape, so a line continuation keeps it from what comes next.
    return '"' + re.sub(r"\\(?=[\r\n]|\Z)", r"\\\\\n", text).replace('"', r"\"") + '"'
