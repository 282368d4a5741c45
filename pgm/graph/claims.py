"""Claims of independence, such as `A ⊥ B, C | D`, and how they are read from text."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import Self

from pgm.checks import as_list
from pgm.errors import ModelError
from pgm.graph.text import QUOTED, spell_all, unquote
from pgm.graph.variables import Name

_SIGN = r"[⊥⟂]\s*[⊥⟂]|[⊥⟂⫫]|_\|\|?_"
# A # starts a comment if it stands alone, or if it follows a name and no digit follows it.
_COMMENT = r"\s*(?<!\S)\#(?!\S)|(?<=[^\s,|∣⊥⟂⫫({])(?<!\|_)\s+\#(?!\d)"
_TOKEN = re.compile(
    rf"""(?P<comment>(?:{_COMMENT})[^\n]*) | \s*(?:
        (?P<sign>{_SIGN}) | (?P<mark>[|∣,(){{}}∅]) | (?P<quoted>{QUOTED})
      | (?P<bare>(?!["'`\s])(?:
            \([^()⊥⟂⫫|]*\) | \[[^\[\]⊥⟂⫫|]*\]
          | (?!_\|\|?_ | (?<!\s)(?:{_COMMENT}))[^⊥⟂⫫|∣,(){{}}\n]  # Scan a run of spaces once.
        )+)
      | (?P<stray>\S)
    )""",
    re.VERBOSE | re.DOTALL,
)
_NOT = re.compile(rf"\s*not(?=[\s({{\"'`])(?!\s*(?:{_SIGN}|,))", re.IGNORECASE)

# The grammar, over one character for each token: "n" for a name, and a mark for itself.
_SET = r"n(?:,n)*|\{n(?:,n)*\}|\(n(?:,n)*\)"
_CLAIM = re.compile(rf"(\()?(?P<x>{_SET})⊥(?P<y>{_SET})(?:\|(?P<given>{_SET}|\{{\}}|∅|))?(?(1)\))")


class Claim(str):
    """The text that claims `x` is independent of `y` given `given`; if `negated`, that it is not.

    >>> claim = Claim(("A",), ("B", "C"))
    >>> claim, claim.y
    ('A ⊥ B, C', ('B', 'C'))
    """

    x: tuple[Name, ...]
    y: tuple[Name, ...]
    given: tuple[Name, ...]
    negated: bool

    def __new__(
        cls,
        x: tuple[Name, ...],
        y: tuple[Name, ...],
        given: tuple[Name, ...] = (),
        negated: bool = False,
    ) -> Self:
        text = f"{'not ' * negated}{spell_all(x)} ⊥ {spell_all(y)}"
        claim = super().__new__(cls, f"{text} | {spell_all(given)}" if given else text)
        vars(claim).update(x=x, y=y, given=given, negated=negated)
        return claim

    def __reduce__(self) -> tuple[object, ...]:
        return Claim, (self.x, self.y, self.given, self.negated)

    @property
    def names(self) -> tuple[Name, ...]:
        """Every name that the claim mentions."""
        return self.x + self.y + self.given


def parse_claim(text: str, known: Container[object] = ()) -> Claim:
    """Return the claim that `text` makes. Its names are text, for a graph to match.

    The `known` names tell a leading `not` from a variable such as `not ready`.

    >>> parse_claim("not X[1] _|_ X[3], 'Wet grass' | X[2]").names
    ('X[1]', 'X[3]', 'Wet grass', 'X[2]')
    """
    if isinstance(text, Claim):
        return text
    if not isinstance(text, str):
        raise ModelError(f'A claim is text such as "A ⊥ B | C", not {text!r}.')
    start = _after_not(text, known)
    shape = []
    words = []
    for token in _TOKEN.finditer(text.rstrip(), start):
        kind = token.lastgroup or ""
        if kind == "comment":
            continue
        word = token[kind].strip().replace("∣", "|") if kind == "mark" else token[kind].strip()
        shape.append({"sign": "⊥", "mark": word, "stray": "?"}.get(kind, "n"))
        words.append(unquote(word) if kind == "quoted" else word)
    parts = _CLAIM.fullmatch("".join(shape))
    if parts is None:
        raise ModelError(
            f"Cannot read the claim {text!r}: {_fault(''.join(shape))}. Write it as "
            '"A ⊥ B, C | D" or "A _|_ B, C | D", with quotes around an unusual name.'
        )
    x, y, given = (
        tuple(words[at] for at in range(*parts.span(part)) if shape[at] == "n")
        for part in ("x", "y", "given")
    )
    return Claim(x, y, given, negated=start > 0)


def list_claims(claims: str | Iterable[str]) -> list[str]:
    """Return several claims as a list. A single string holds one on each line."""
    if isinstance(claims, str):
        return list(claim_lines(claims).values())
    if isinstance(claims, Mapping):
        raise ModelError('Give the claims as a list, with "not" before those that should fail.')
    if isinstance(claims, set | frozenset):
        return sorted(claims, key=str)
    return as_list(claims)


def claim_lines(text: str) -> dict[int, str]:
    """Return the lines of `text` by number, without blank ones and comments."""
    lines = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            comments = (token.start() for token in _TOKEN.finditer(line) if token["comment"])
            lines[number] = line[: next(comments, None)].rstrip()
    return lines


def _after_not(text: str, known: Container[object]) -> int:
    """Return where the claim proper starts: after its leading `not`, if it has one."""
    negation = _NOT.match(text)
    if negation is None:
        return 0
    whole, rest = (
        token[0].strip() if (token := _TOKEN.match(text, start)) else ""
        for start in (0, negation.end())
    )
    if whole in known and rest in known:
        raise ModelError(
            f"The claim {text!r} can be read in two ways, as {whole!r} and {rest!r} are both "
            "variables. Put quotes around the one you mean."
        )
    return 0 if whole in known and whole.lower() != "not" else negation.end()


def _fault(shape: str) -> str:
    """Return what is wrong with a claim whose tokens have this `shape`."""
    if "?" in shape:
        return "a quote is never closed"
    if shape.count("⊥") != 1:
        return "it needs one independence sign, which is ⊥, ⫫, _|_ or _||_"
    x, _, rest = shape.partition("⊥")
    if "|" in x or rest.count("|") > 1:
        return "it may have one |, which comes before the given variables"
    if "n" not in x or "n" not in rest.partition("|")[0]:
        return "it needs a variable on each side of the sign"
    return "a comma, a name or a bracket is missing"
