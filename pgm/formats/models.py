"""Loading and saving models, in the format that a file's extension names."""

import gzip
import os
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from pgm.errors import FormatError, PGMError, repair
from pgm.files import FilePath, path_text, write_atomically
from pgm.formats import bif, cassandra, graph_text, hugin, limits, native, uai, xdsl, xmlbif
from pgm.formats.hidden_note import as_noted, hidden_note
from pgm.formats.source import Source, check_size, extension, located, read_bytes, within
from pgm.graph.dag import DAG
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.markov_network import MarkovNetwork
from pgm.templates.hmm import HMM
from pgm.templates.markov_chain import MarkovChain
from pgm.templates.mdp import MDP
from pgm.templates.naive_bayes import NaiveBayes
from pgm.templates.pomdp import POMDP
from pgm.templates.state_space import StateSpace

Model: TypeAlias = (
    BayesNet
    | DecisionNetwork
    | DynamicBayesNet
    | MarkovNetwork
    | NaiveBayes
    | HMM
    | MarkovChain
    | StateSpace
    | MDP
    | POMDP
    | DAG
)


class Format(NamedTuple):
    """A format's name, reader and writer."""

    name: str
    read: Callable[[Source], Model]
    write: Callable[[Model], str]


_XMLBIF = Format("XMLBIF", xmlbif.read, xmlbif.write)
FORMATS = {
    ".bif": Format("BIF", bif.read, bif.write),
    ".xml": _XMLBIF,
    ".xmlbif": _XMLBIF,
    ".bifxml": _XMLBIF,
    ".net": Format("NET", hugin.read, hugin.write),
    ".xdsl": Format("XDSL", xdsl.read, xdsl.write),
    ".uai": Format("UAI", uai.read, uai.write),
    ".pomdp": Format("a POMDP file", cassandra.read, cassandra.write),
    ".dagitty": Format("dagitty", graph_text.read_as_dagitty, graph_text.write),
    ".dag": Format("dagitty", graph_text.read, graph_text.write),
    ".json": Format("JSON", native.read, native.write),
}
_ELSEWHERE = dict.fromkeys([".csv", ".tsv"], "For observations, use pgm.read_data.")
_ELSEWHERE[".txt"] = "Give a text of arrows to pgm.DAG; save it as .dag."


def load(path: FilePath, encoding: str | None = None, *, memory: bool | None = None) -> Model:
    """Return the model in a file.

    Variables keep the file's order. States are text, except in `.json`, which keeps their types,
    and in `.uai`, where they are 0, 1, …

    Parameters
    ----------
    path
        A `.bif`, `.xml`, `.net`, `.xdsl`, `.uai`, `.pomdp`, `.dagitty`, `.dag` or `.json` file, or
        its `.gz`.
    encoding
        The encoding, if it is not UTF-8 or what an XML file declares.
    memory
        For a decision network, whether decisions remember, or know only the arcs that are drawn.
        By default they remember, unless the file says otherwise or is Hugin's or aGrUM's.

    Returns
    -------
    Model
        Whichever kind of model the file holds. Narrow it with `isinstance` for a type checker.

    Raises
    ------
    FormatError
        If the file is broken, uses a feature that is not supported, or passes a limit.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "coin.uai")
    ...     _ = path.write_text("BAYES 1 2 1 1 0 2 0.25 0.75")
    ...     load(path).query(0).tolist()
    [0.25, 0.75]
    """
    name = path_text(path)
    if memory is not None and not isinstance(memory, bool):
        raise FormatError(f"memory is True or False, not {memory!r}.")
    with within(name):
        content = read_bytes(name, limits.MODEL_BYTES)
        model = as_noted(format_of(name).read(Source(content, encoding, memory)), content)
        if memory is None:
            return model
        if not isinstance(model, DecisionNetwork):
            raise FormatError(f"memory= is for a DecisionNetwork, not a {type(model).__name__}.")
        return DecisionNetwork(model.nodes, memory)._sketched(model._sketch)


def save(model: Model, path: FilePath) -> None:
    """Write `model` to a file, in one step.

    No digit or name is lost, except that UAI keeps only the order of names.

    Parameters
    ----------
    model
        Any model. Only `.json` holds every kind.
    path
        The file, whose extension names the format. It is gzipped if `.gz` follows.

    Raises
    ------
    FormatError
        If the format cannot hold the model, or the file is read-only. Any file at `path` is then
        left as it was.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> graph = DAG("Rain -> Wet")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(graph, pathlib.Path(folder, "lawn.json"))
    ...     load(pathlib.Path(folder, "lawn.json")) == graph
    True
    """
    if isinstance(model, str | os.PathLike):
        raise FormatError("The model comes first: pgm.save(model, path).")
    name = path_text(path)
    with within(name):
        chosen = format_of(name)
    try:
        content = _encoded(chosen.write(model) + hidden_note(model, chosen.name))
        check_size(len(content), limits.MODEL_BYTES)
    except PGMError as error:
        advice = "" if chosen.name == "JSON" else " A .json file holds every model."
        raise located(f"{name} cannot be saved as {chosen.name}", error, advice) from None
    packed = name.lower().endswith(".gz")
    write_atomically(name, gzip.compress(content, 6, mtime=0) if packed else content)


def format_of(path: str) -> Format:
    """Return the format that the extension of `path` names."""
    suffix = extension(path)
    if suffix not in FORMATS:
        advice = _ELSEWHERE.get(suffix) or repair(suffix, FORMATS)
        raise FormatError(f"The extension names no format of model. {advice}")
    return FORMATS[suffix]


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        around = text[max(error.start - 20, 0) : error.end + 20]
        raise FormatError(f"A name is not valid Unicode, in {around!r}.") from None
