"""From the words of a command line to models, evidence, claims and data."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import pandas as pd

from pgm.errors import EvidenceError, ModelError, PGMError, repair
from pgm.files import check_folder
from pgm.formats.data import read_data
from pgm.formats.models import FORMATS, load
from pgm.formats.source import check_decoded, decode, extension, located, read_text, within
from pgm.graph.claims import claim_lines
from pgm.graph.dag import DAG
from pgm.networks.bayes_net import BayesNet
from pgm.networks.timeline import Timeline

_GRAPH_FILES = ("", ".txt")
_GRAPH_MARKS = ("->", "<-", "→", "←", ";", "\n", "][", "↔")
_MEMORY = {"yes": True, "no": False, None: None}
DATA_OPTIONS = ("missing", "text", "columns", "separator", "decimal", "skip", "empty_rows")
FIT_OPTIONS = ("pseudocount", "fixed", "by", "weights", "kinds", "max_iter", "tol")


def chosen(options: Namespace, *names: str) -> dict[str, Any]:
    """Return those of the options `names` that were given, to leave the rest at their defaults."""
    given = {name: value for name in names if (value := getattr(options, name)) not in (None, [])}
    if "by" in given:
        columns = [column for column in given["by"] if column]
        given["by"] = columns[0] if len(columns) == 1 else columns
    if "kinds" in given:
        given["kinds"] = _read_kinds(given["kinds"])
    return given


def read_model(options: Namespace) -> Any:
    """Return the model or graph that a command is about."""
    source = options.model
    encoding = None if options.data else options.encoding
    suffix = extension(source)
    exists = os.path.exists(source)
    if not exists and suffix not in FORMATS and any(mark in source for mark in _GRAPH_MARKS):
        return DAG(source)
    if suffix in _GRAPH_FILES:
        with within(source):
            return DAG(read_text(source, encoding))
    return load(source, encoding, memory=None if options.steps else _MEMORY[options.memory])


def unrolled(model: Any, steps: int | None, memory: str | None = None) -> Any:
    """Return `model` unrolled to `steps`, or as it is for None."""
    if steps is None:
        return model
    if not isinstance(model, Timeline):
        raise ModelError(f"--steps is for a dynamic model, and this is {kind_of(model)}.")
    return model.unroll(steps, memory=memory != "no")


def kind_of(model: Any) -> str:
    """Return a phrase such as "a BayesNet"."""
    name = type(model).__name__
    return f"{'an' if name in ('HMM', 'MDP') else 'a'} {name}"


def read_rows(path: str, options: Namespace, **defaults: Any) -> pd.DataFrame:
    """Return the data in a file, read as the options say."""
    rows = read_data(path, **defaults | chosen(options, "encoding", *DATA_OPTIONS))
    for column in options.ignore:
        if column not in rows:
            raise located(path, f"There is no column {column!r}. {repair(column, rows.columns)}")
    return rows.drop(columns=options.ignore)


def _read_kinds(words: list[str]) -> str | dict[str, str]:
    """Return one kind for all columns, or those in words such as "Age=gaussian"."""
    if len(words) == 1 and "=" not in words[0]:
        return words[0]
    parts = [word.rpartition("=") for word in words]
    if not all(column for column, _, _ in parts):
        raise ModelError("Write each kind as COLUMN=KIND. Other arguments go before --kinds.")
    return {column: kind for column, _, kind in parts}


def read_output(options: Namespace) -> str | None:
    """Return the file to write, which may be given by position or with -o."""
    if options.output and options.named:
        raise PGMError("Name one output file, with or without -o.")
    if output := options.output or options.named:
        check_folder(output)
    return output or None


def read_evidence(words: Iterable[str], model: Any) -> dict[str, Any]:
    """Return the states in words such as "A=yes" or "A=yes,B=no".

    Names and states may hold "=" and "," themselves, so the model's names decide where to cut.
    """
    names = set(map(str, getattr(model, "variables", ())))

    def cut(text: str) -> int | None:
        return next(
            (at for at, c in enumerate(text) if c == "=" and text[:at].strip() in names), None
        )

    pairs: list[str] = []
    for word in words:
        for place, piece in enumerate(word.split(",")):
            if place and (cut(piece) is None or cut(pairs[-1]) is None):
                pairs[-1] += f",{piece}"
            else:
                pairs.append(piece)
    evidence: dict[str, str] = {}
    for pair in pairs:
        if "=" not in pair:
            raise EvidenceError(
                f"Write evidence as NAME=STATE, not {pair!r}. Other arguments go before --given."
            )
        at = cut(pair) or pair.index("=")
        name = pair[:at].strip()
        state = pair[at + 1 :].strip()
        if evidence.setdefault(name, state) != state:
            raise EvidenceError(f"{name} is given as both {evidence[name]!r} and {state!r}.")
    return {name: _value(model, name, text) for name, text in evidence.items()}


def _value(model: Any, name: str, text: str) -> Any:
    """Return `text`, or for a vector its entries, as in "1.5,,2", where a blank is unseen."""
    if isinstance(model, BayesNet) and getattr(model.node(name), "components", None):
        return [entry.strip() or None for entry in text.split(",")]
    return text


def read_claims(options: Namespace) -> list[tuple[str, str]]:
    """Return each claim, and the place in a file that it comes from, if any."""
    claims = []
    files = list(options.files)
    for word in options.claims:
        if word == "-" or os.path.isfile(word):
            files.append(word)
        else:
            claims.append((word, ""))
    for path in files:
        with within(path):
            lines = claim_lines(_text(path, options.encoding))
            if not lines:
                raise PGMError("The file holds no claim.")
        claims += [(line, f"{path}: line {number}") for number, line in lines.items()]
    return claims


def _text(path: str, encoding: str | None) -> str:
    if path != "-":
        return read_text(path, encoding)
    check_decoded(text := decode(sys.stdin.buffer.read(), encoding))
    return text
