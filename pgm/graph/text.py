"""Names in text, and graphs written as text, such as `Rain -> Wet <- Sprinkler`."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from pgm.errors import ModelError
from pgm.graph.dagitty import MARKS
from pgm.graph.description import Description
from pgm.graph.variables import Name

QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`"""
"""A pattern for a name in quotes. Within them, a backslash protects a quote or a backslash."""

LONGEST_PATH = 60
"""A path of more nodes is written by its two ends."""
_ENDS = 6

_PLAIN = re.compile(r"(?!not\b)\w+(?:[ .\-]\w+)*'*(?:\[[\w\-]+\])?", re.IGNORECASE)
_TOKEN = re.compile(
    rf"""[^\S\r\n]*(?:
        (?P<end>[;\r\n]|\#(?!\S)[^\r\n]*|\Z)
      | (?P<both><-+>|↔) | (?P<undirected><-+o\s|--+(?![->])|(?<=\s)(?:-\s|o-[->o]))
      | (?P<right>-+>|→) | (?P<left><-+|←) | (?P<open>\{{) | (?P<close>\}}) | (?P<comma>,)
      | (?P<quoted>{QUOTED})
      | (?P<bare>(?!["'`])(?:\[[^\[\]<>;\n]*\]|(?!--|->|\s(?:[-\#]\s|o-[->o]))[^<>→←↔{{}},;\r\n])+)
      | (?P<stray>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_USUAL_ADVICE = "Write arcs as in {A, B} -> C <- D, with ; between statements."
_ADVICE = {"undirected": "Every arc has one direction, -> or <-, or is a hidden cause, <->."}
_ARROWS = {"right": "->", "left": "<-", "both": "<->", "end": ""}

_SAID_TWICE = re.compile(r"(.{1,80})\.? (?:and )?\1")
_MARKS = "|".join(word for words in MARKS.values() for word in words)
_FOREIGN = re.compile(
    rf"""(?P<attributes>\[\s*(?:(?:{_MARKS})\s*[\],]|[^\[\]]*=))
      | (?P<list>^\[[^\]]*(?:[,|]|\]\s*\[))
      | (?P<file>^\S+\.(?:dag|dagitty|dot|txt|json|csv|bif|xdsl|gz)$)
      | (?P<mermaid>^(?:graph|flowchart)\s(?:T[DB]|BT|LR|RL)$)
      | (?P<symbols>[~@|=\t\u200b\ufeff\u2190-\u21ff\u2794-\u27ff\u2900-\u297f] | \s\s | :\s | //
          | ^[“”‘’] | (?<!\S)(?:\#\D|[-+&*.–—]+(?!\S)))""",
    re.VERBOSE | re.IGNORECASE,
)
"""What a bare name may not hold, since it means something else in another notation."""
_MEANINGS = {
    "attributes": "dagitty's attributes, which need dag { } around the whole text",
    "list": "a list, or a model string of bnlearn's, which must be the whole text",
    "file": "a file, which pgm.load opens",
    "mermaid": "the heading of a Mermaid chart, of which only bare names and arrows can be read",
    "symbols": "another notation for arcs or comments",
}


def _foreign(name: str) -> str | None:
    """Return what else a bare `name` could mean, if anything."""
    found = None if name.isidentifier() else _FOREIGN.search(name)
    return found and _MEANINGS[found.lastgroup or ""]


def unquote(quoted: str) -> str:
    """Return the name within a match of `QUOTED`."""
    return re.sub(r"""\\(["'`\\])""", r"\1", quoted[1:-1])


def quote(name: Name) -> str:
    """Return `name` in quotes."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", str(name)) + '"'


def spell(name: Name) -> str:
    """Return `name` as it is written in a graph's text or in a claim.

    >>> print(spell("Wet grass"), spell("X[1]"), spell("A|B"))
    Wet grass X[1] "A|B"
    """
    if not isinstance(name, str) or (_PLAIN.fullmatch(name) and not _foreign(name)):
        return str(name)
    return quote(name)


def spell_all(names: Iterable[Name]) -> str:
    """Return `names` as a claim lists them."""
    return ", ".join(map(spell, names))


def write_path(path: Sequence[Name], arrows: Sequence[str] | None = None) -> str:
    """Return `path` with these `arrows`, or else with all pointing ahead.

    >>> write_path(["A", "B", "C"], ["->", "<-"])
    'A -> B <- C'
    """
    words = [spell(path[0])]
    for step, name in enumerate(path[1:]):
        words += [arrows[step] if arrows else "->", spell(name)]
    if len(path) > LONGEST_PATH:
        words[2 * _ENDS : -2 * _ENDS] = [f"({len(path) - 2 * _ENDS:,} more)"]
    return " ".join(words)


def respellings(names: Iterable[Name]) -> dict[Name, Name]:
    """Map each name to an earlier one that differs from it only in case, spaces or type.

    Symbols such as X and x are commonly distinct, so case counts in one or two letters.
    """
    first: dict[str, Name] = {}
    found = {}
    for name in dict.fromkeys(names):
        key = str(name).strip()
        if (earlier := first.setdefault(key.casefold() if key[2:] else key, name)) != name:
            found[name] = earlier
    return found


def parse_graph(text: str) -> Description:
    """Return the graph in our own text.

    >>> parse_graph("{Rain, Hose} -> Wet grass; Owl").arcs
    [('Rain', 'Wet grass'), ('Hose', 'Wet grass')]
    """
    written = Description()
    quoted: set[str] = set()
    statement: list[list[str]] = [[]]
    arrow = ""
    braced = False
    wanting = True
    for token in _TOKEN.finditer(text):
        kind = token.lastgroup
        group = statement[-1]
        if kind == "quoted" and wanting:
            group.append(unquote(token[kind]))
            quoted.add(group[-1])
            wanting = False
        elif kind == "bare" and wanting:
            group.append(token[kind].strip())
            if meaning := _foreign(group[-1]):
                raise _ambiguous(group[-1], meaning)
            wanting = False
        elif kind == "open" and not braced and not group:
            braced = True
        elif kind in ("comma", "close") and braced and not wanting:
            braced = wanting = kind == "comma"
            if kind == "close" and len(group) == 1 and " " in group[0] and group[0] not in quoted:
                raise _ambiguous(
                    group[0],
                    "several variables, which need commas, or dag { } around the whole text",
                )
        elif kind in _ARROWS and not braced and group:
            if arrow:
                written.join(statement[-2], arrow, group)
            written.names += group
            arrow = _ARROWS[kind]
            if kind == "end":
                _refuse_run_on(statement, quoted)
                statement.clear()
            statement.append([])
            wanting = True
        elif kind != "end" or braced or arrow:
            raise _unreadable(text, token)
    for name, earlier in respellings(written.names).items():
        if quoted.isdisjoint([name, earlier]):
            raise _ambiguous(name, f"{earlier!r}, which is spelt almost alike")
    return written


def _refuse_run_on(statement: list[list[str]], quoted: set[str]) -> None:
    """Raise for statements with only spaces between them, as in `Z -> X Z -> Y X -> Y`."""
    if len(statement) < 3:
        return
    names = {name for group in statement for name in group}
    uses = Counter(word for name in names for word in name.split())
    for [name, *_] in statement[1:-1]:
        words = name.split()
        is_made_of_others = not names.isdisjoint(words) and all(uses[word] > 1 for word in words)
        runs_on = (len(words) > 1 and is_made_of_others) or _SAID_TWICE.fullmatch(name)
        if runs_on and name not in quoted:
            raise _ambiguous(name, "the end of one statement and the start of another")


def _ambiguous(name: Name, meaning: str) -> ModelError:
    return ModelError(
        f"In the graph, {name!r} could mean {meaning}. {_USUAL_ADVICE} "
        f"If it is the name of one variable, put it in quotes: {quote(name)}."
    )


def _unreadable(text: str, token: re.Match[str]) -> ModelError:
    at = token.start()
    line = text.count("\n", 0, at) + 1
    statement = re.split(r"[;\n]", text[:at])[-1][-60:] + re.split(r"[;\n]", text[at:][:60])[0]
    found = "its end" if token.lastgroup == "end" else repr(token[0].strip())
    return ModelError(
        f"Cannot read {statement.strip()!r}, on line {line} of the graph, at {found}. "
        f"{_ADVICE.get(token.lastgroup or '', _USUAL_ADVICE)} An unusual name needs quotes."
    )
