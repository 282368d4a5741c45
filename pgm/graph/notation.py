"""A formula as it is printed, in plain text or in LaTeX."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from pgm.graph.formula import Formula, Nodes, Part, Sum, Term, sum_out
from pgm.graph.text import spell
from pgm.graph.variables import Name

_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_TEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}


@dataclass(frozen=True)
class Notation:
    """How names are spelt, and a template for each construct."""

    name: Callable[[Name], str]
    bar: str
    do: str
    sum: str
    ratio: str
    brackets: str
    any: str


def _tex_name(name: Name) -> str:
    if re.fullmatch("[A-Za-z]", text := str(name)):
        return text
    escaped = re.sub(r"[\\~^<>|#$%&_{}]", lambda sign: _TEX.get(sign[0], "\\" + sign[0]), text)
    return r"\text{" + " ".join(escaped.split()) + "}"


PLAIN = Notation(spell, " | ", "do(%s)", "Σ_{%s} %s", "[%s] / [%s]", "[%s]", ", for any %s")
LATEX = Notation(
    _tex_name,
    r" \mid ",
    r"\mathrm{do}(%s)",
    r"\sum_{%s} %s",
    r"\frac{%s}{%s}",
    r"\left[%s\right]",
    r" \quad \text{for any } %s",
)


class Writer:
    """Writes formulas, with a prime on each summed variable that has a namesake outside the sum."""

    def __init__(self, names: Sequence[Name], notation: Notation) -> None:
        self._names = names
        self._notation = notation

    def question(self, outcomes: Iterable[int], do: Sequence[int], given: Sequence[int]) -> str:
        """Return P(outcomes | do(do), given)."""
        forced = [self._notation.do % ", ".join(self._spelt(do))] if do else []
        return self._probability(self._spelt(outcomes), forced + self._spelt(given))

    def answer(self, formula: Formula, asked: Iterable[int], spare: Nodes) -> str:
        """Return `formula`, which has the same value at every state of the `spare` variables."""
        nodes = [*asked, *spare]
        text = self._product(formula, dict(zip(nodes, self._spelt(nodes), strict=True)))
        return text + self._notation.any % ", ".join(self._spelt(sorted(spare))) if spare else text

    def _spelt(self, nodes: Iterable[int]) -> list[str]:
        return [self._notation.name(self._names[node]) for node in nodes]

    def _probability(self, targets: list[str], given: list[str]) -> str:
        condition = self._notation.bar + ", ".join(given) if given else ""
        return f"P({', '.join(targets)}{condition})"

    def _product(self, formula: Formula, scope: Mapping[int, str]) -> str:
        # A sum reaches to the end of its product, so only the last part needs no brackets.
        parts = sorted(
            _chained(formula), key=lambda part: [isinstance(part, Sum), not isinstance(part, Term)]
        )
        texts = [self._part(part, scope) for part in parts]
        for at, part in enumerate(parts[:-1]):
            if isinstance(part, Sum):
                texts[at] = self._notation.brackets % texts[at]
        return " ".join(texts) or "1"

    def _part(self, part: Part, scope: Mapping[int, str]) -> str:
        if isinstance(part, Term):
            targets = [text for node, text in scope.items() if node in part.targets]
            return self._probability(
                targets, [t for node, t in scope.items() if node in part.given]
            )
        if isinstance(part, Sum):
            over = sorted(part.over)
            inner = dict(scope)
            for node, text in zip(over, self._spelt(over), strict=True):
                while text in scope.values() or text in inner.values():
                    text += "'"
                inner[node] = text
            bound = ", ".join(inner[node] for node in over)
            return self._notation.sum % (bound, self._product(part.body, inner))
        total = sum_out(part.body, part.targets)
        return self._notation.ratio % (self._product(part.body, scope), self._product(total, scope))


def _chained(formula: Formula) -> list[Part]:
    """Return the parts, with each P(A | C) P(B | A, C) written as P(A, B | C)."""
    parts: list[Part] = []
    for part in formula:
        for at, earlier in enumerate(parts):
            if isinstance(part, Term) and isinstance(earlier, Term) and part.given == earlier.free:
                parts[at] = Term(earlier.targets | part.targets, earlier.given)
                break
        else:
            parts.append(part)
    return parts
