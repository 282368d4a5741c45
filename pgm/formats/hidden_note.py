"""Which variables a model was fitted without, as a last comment in other programs' formats."""

import re
from typing import TypeVar
from urllib.parse import quote, unquote

from pgm.networks.network import Network

M = TypeVar("M")

_COMMENTS = {"BIF": "// {}", "NET": "% {}", "XMLBIF": "<!-- {} -->", "XDSL": "<!-- {} -->"}
_NOTE = re.compile(rb"^(?://|%|<!--) pgm_hidden ([\w%.~ ]+)", re.MULTILINE)
_WORD = b"pgm_hidden"


def hidden_note(model: object, format_name: str) -> str:
    """Return the line to end a file with, if the model needs one and the format has comments."""
    if not (isinstance(model, Network) and model.hidden and format_name in _COMMENTS):
        return ""
    names = " ".join(quote(str(name), safe="").replace("-", "%2D") for name in model.hidden)
    return _COMMENTS[format_name].format(f"pgm_hidden {names}") + "\n"


def as_noted(model: M, content: bytes) -> M:
    """Return `model` with the variables hidden that the file notes, and that it still has."""
    if not (isinstance(model, Network) and _WORD in content and (note := _NOTE.search(content))):
        return model
    names = map(unquote, note[1].decode().split())
    return model._with_hidden(name for name in names if model._names.find(name) is not None)
