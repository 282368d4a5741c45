"""Seeded damage to a text: the one mutator for every parser."""

import random
import re

SIGNS = [*"\"'(){}[]<>;:,&%#*|\\=+-~ \t\r\n\0", "[]", "{}", '""', "/*", "->", "<->", "⊥", "é", "²"]
NUMBERS = ["-1", "0", "1", "2", "0.5", "1e-320", "1e308", "-1e308", "1e999", "nan", "inf"]
NUMBERS += ["99999999", "9" * 30, "9" * 5000]
WORDS = ["null", "true", "NA", "not", '"Infinity"', "X[t-1]", "X[0]"]
TOKEN = re.compile(r'"\w*"|[\w.]+|\s+|.')
VALUE = re.compile(r'("[^"\n]*"|\[[^][]*\]|\{[^{}]*\}|-?\d[\d.]*)')


def mutations(text, count):
    """Yield `count` texts, each with one to three faults. The text is its own seed."""
    rng = random.Random(text)
    for _ in range(count):
        mutant = text
        for _ in range(rng.choice([1, 1, 1, 2, 3])):
            mutant = rng.choice([spliced, spliced, revalued])(mutant, rng)
        yield mutant[: rng.randrange(len(text))] if rng.random() < 0.05 else mutant


def spliced(text, rng):
    """Drop, repeat, replace or insert a character, a token or a line."""
    tokens = TOKEN.findall(text)
    pieces = rng.choice([tokens, tokens, tokens, list(text), text.splitlines(True)]) or [""]
    at = rng.randrange(len(pieces))
    new = rng.choice(rng.choice([pieces, pieces, SIGNS, NUMBERS, WORDS]))
    old = pieces[at]
    pieces[at] = rng.choice(["", new, new, new + old, old * 2, old[:100] * 1200])
    return "".join(pieces)


def revalued(text, rng):
    """Replace a number, string or list. The syntax often survives, so the later checks run."""
    pieces = VALUE.split(text)
    if values := pieces[1::2]:
        others = rng.choice([values, values, NUMBERS, ["null", "true", "[]", "{}", '""', "[[]]"]])
        pieces[rng.randrange(1, len(pieces), 2)] = rng.choice(others)
    return "".join(pieces)
