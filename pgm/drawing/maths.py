"""The TeX that labels are written in, read into runs of text that any font can set.

Only what is listed here is taken, so a formula can also be passed on to TeX as it stands.
"""

import re
import unicodedata
from collections import deque
from difflib import get_close_matches
from typing import NamedTuple

from pgm.errors import ModelError


def _table(pairs: str) -> dict[str, str]:
    return {f"\\{pair[:-1]}": pair[-1] for pair in pairs.split()}


_LETTERS = _table(
    "alphaα betaβ gammaγ deltaδ epsilonε varepsilonε zetaζ etaη thetaθ varthetaϑ iotaι kappaκ "
    "lambdaλ muμ nuν xiξ piπ rhoρ varrhoϱ sigmaσ varsigmaς tauτ upsilonυ varphiφ phiϕ chiχ psiψ "
    "omegaω ellℓ"
)
_SIGNS = _table(
    "GammaΓ DeltaΔ ThetaΘ LambdaΛ XiΞ PiΠ SigmaΣ UpsilonΥ PhiΦ PsiΨ OmegaΩ infty∞ partial∂ nabla∇ "
    "sum∑ prod∏ int∫ cdot· times× pm± ast∗ star⋆ circ∘ prime′ dagger† top⊤ neg¬ land∧ lor∨ cup∪ "
    "cap∩ oplus⊕ otimes⊗ emptyset∅ forall∀ exists∃ ldots… dots… cdots⋯ vdots⋮ langle⟨ rangle⟩"
)
_RELATIONS = _table(
    "le≤ leq≤ ge≥ geq≥ ne≠ neq≠ sim∼ approx≈ propto∝ in∈ notin∉ subset⊂ subseteq⊆ mid∣ perp⊥ "
    "to→ rightarrow→ gets← leftarrow← leftrightarrow↔"
) | {sign: sign for sign in "=<>"}
_ESCAPED = {f"\\{sign}": sign for sign in "{}$%&#_ "} | {"\\|": "‖", "-": "−", "'": "′", "*": "∗"}
_SPACES = {"\\,": " ", "\\;": " ", "\\quad": "  ", "~": " ", "\\!": ""}
_WORDS = {f"\\{word}": word for word in ("log", "ln", "exp", "min", "max", "sin", "cos", "Pr")}
_UPRIGHT = _SIGNS | _RELATIONS | _ESCAPED | _SPACES | _WORDS
_ACCENTS = _table(
    "hat\u0302 widehat\u0302 bar\u0304 overline\u0305 tilde\u0303 dot\u0307 vec\u20d7"
)
_FACES = {
    "\\mathrm": {"italic": False},
    "\\operatorname": {"italic": False},
    "\\mathit": {"italic": True},
    "\\mathbf": {"italic": False, "bold": True},
    "\\boldsymbol": {"bold": True},
}
_ALPHABETS = {"\\mathcal": "SCRIPT", "\\mathbb": "DOUBLE-STRUCK"}
_KNOWN = [*_LETTERS, *_UPRIGHT, *_ACCENTS, *_FACES, *_ALPHABETS, "\\text", "\\frac", "\\sqrt"]
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|.", re.DOTALL)
_DEEPEST = 20

COMMANDS = {sign: name for name, sign in (_LETTERS | _SIGNS | _RELATIONS).items() if sign != name}
"""TeX's name for each symbol."""


class Span(NamedTuple):
    """Text in one style. `level` is 1 for a superscript and -1 for a subscript."""

    text: str
    level: int = 0
    italic: bool = False
    bold: bool = False


class Formula(NamedTuple):
    """Mathematics as TeX takes it, and as runs of text."""

    tex: str
    spans: tuple[Span, ...]


def formula(tex: str) -> Formula:
    r"""Return `tex`, which has no dollars around it, or raise `ModelError`.

    >>> [(span.text, span.level) for span in formula(r"\sigma^2_{ij}").spans]
    [('σ', 0), ('2', 1), ('ij', -1)]
    """
    tokens = deque(_TOKEN.findall(tex + "}"))
    try:
        spans = _group(tokens, 0)
        if tokens:
            raise ValueError("a } closes nothing")
    except (ValueError, IndexError) as error:
        cause = error if isinstance(error, ValueError) else "a { is never closed"
        raise ModelError(
            f"Cannot set ${tex}$ as mathematics: {cause}. For a dollar sign, write \\$."
        ) from None
    runs: list[Span] = []
    for span in spans:
        if span.text in _RELATIONS.values() and not span.level:
            span = Span(f" {span.text} ")
        if runs and runs[-1][1:] == span[1:]:
            span = span._replace(text=runs.pop().text + span.text)
        runs.append(span)
    return Formula(tex, tuple(runs))


def _group(tokens: deque[str], depth: int) -> list[Span]:
    """Read up to the closing brace."""
    spans: list[Span] = []
    scripts: set[str] = set()
    while (token := tokens.popleft()) != "}":
        if token in scripts:
            raise ValueError(f"it has {token} twice in a row; group them with braces")
        if token in ("^", "_"):
            scripts.add(token)
            level = 1 if token == "^" else -1
            spans += [span._replace(level=level) for span in _argument(tokens, token, depth)]
        elif token != " ":
            scripts.clear()
            spans += _atom(token, tokens, depth)
    return spans


def _argument(tokens: deque[str], of: str, depth: int) -> list[Span]:
    while (token := tokens.popleft()) == " ":
        pass
    if token in ("}", "^", "_"):
        raise ValueError(f"nothing follows {of}")
    return _atom(token, tokens, depth + 1)


def _atom(token: str, tokens: deque[str], depth: int) -> list[Span]:
    """Read a symbol, a group, or a command with its arguments."""
    if depth > _DEEPEST:
        raise ValueError("it is nested too deeply")
    if token == "{":
        return _group(tokens, depth + 1)
    if token in _UPRIGHT:
        return [Span(_UPRIGHT[token])]
    if token in _LETTERS or token.isalpha():
        return [Span(_LETTERS.get(token, token), italic=True)]
    if token == "\\text":
        return [Span(_words(tokens))]
    if token in _KNOWN:
        return _command(token, tokens, depth)
    if not token.isprintable():
        raise ValueError(f'it holds {token!r}; write the label as a raw string, r"…"')
    if token.startswith("\\"):
        [guess] = get_close_matches(token, _KNOWN, n=1, cutoff=0.8) or [""]
        raise ValueError(f"{token} is not known" + (f" (did you mean {guess}?)" if guess else ""))
    if token in "%&#":
        raise ValueError(f"{token} is written \\{token}")
    return [Span(", " if token == "," and not depth else token)]


def _command(name: str, tokens: deque[str], depth: int) -> list[Span]:
    inner = _argument(tokens, name, depth)
    if name == "\\frac":
        return [*_bracketed(inner), Span("/"), *_bracketed(_argument(tokens, name, depth))]
    if name == "\\sqrt":
        return [Span("√"), *_bracketed(inner)]
    if name in _ACCENTS:
        return [span._replace(text=span.text + _ACCENTS[name] * (not span.level)) for span in inner]
    if name in _ALPHABETS:
        return [Span(_capital(span.text, _ALPHABETS[name]), span.level) for span in inner]
    return [span._replace(**_FACES[name]) for span in inner]  # type: ignore[arg-type]


def _words(tokens: deque[str]) -> str:
    if tokens.popleft() != "{":
        raise ValueError("\\text takes its words in braces")
    words = ""
    while (token := tokens.popleft()) != "}":
        if token[0] in "\\{^_%&#" and token[1:] not in tuple("{}$%&#_ "):
            raise ValueError(f"\\text takes plain words, not {token}")
        words += token[-1]
    return words


def _bracketed(spans: list[Span]) -> list[Span]:
    simple = sum(not span.level for span in spans) < 2 or all(s.text.isdigit() for s in spans)
    return spans if simple else [Span("("), *spans, Span(")")]


def _capital(letter: str, alphabet: str) -> str:
    """Return a capital of a mathematical alphabet. Unicode had a few of them before the rest."""
    if not re.fullmatch("[A-Z]", letter):
        raise ValueError(f"\\mathcal and \\mathbb take capitals, not {letter}")
    try:
        return unicodedata.lookup(f"{alphabet} CAPITAL {letter}")
    except KeyError:
        return unicodedata.lookup(f"MATHEMATICAL {alphabet} CAPITAL {letter}")
