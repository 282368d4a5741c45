"""Graphs as text: `.dagitty` files, and `.dag` files, which may hold any text that `DAG` reads."""

import re

from pgm.errors import FormatError
from pgm.formats.source import Source, check_decoded
from pgm.graph.dag import DAG
from pgm.graph.dagitty import read_dagitty


def read(source: Source) -> DAG:
    """Return the graph in our arrows, a model string, or dagitty's text within `dag { }`."""
    return DAG(_text(source))


def read_as_dagitty(source: Source) -> DAG:
    """Return the graph in dagitty's text, which here needs no `dag { }` around it."""
    return DAG(read_dagitty(_text(source)))


def write(model: object) -> str:
    """Return a graph as dagitty's text."""
    if not isinstance(model, DAG):
        advice = " In Python, pgm.save(model.dag, path) saves its graph." * hasattr(model, "dag")
        raise FormatError(f"It holds a graph, not a {type(model).__name__}.{advice}")
    for name in model.variables:
        if not isinstance(name, str) or re.search(r"[\0-\x1f\x7f]", name):
            raise FormatError(f"dagitty's names are text on one line, unlike {name!r}.")
    return model.to_dagitty() + "\n"


def _text(source: Source) -> str:
    check_decoded(text := source.text())
    if not text.strip():
        raise FormatError("The file is empty.")
    return text
