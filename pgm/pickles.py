"""Pickles that name a class, and not the module that it is in.

A pickle refers to nothing of pgm's but `pgm.pickles.restore`, so that name must never move.
"""

import copyreg
from collections.abc import Iterable
from typing import Any

from pgm.data.states import States
from pgm.data.table import Table
from pgm.drawing.sketch import Sketch
from pgm.errors import FormatError
from pgm.factors.table import TableFactor
from pgm.frozen import without_derived
from pgm.networks.action_stream import ActionNumberStream, ActionStream
from pgm.networks.actions import Acted
from pgm.networks.number_stream import NumberStream
from pgm.networks.stream import Stream
from pgm.nodes.causes import Causes, WrittenCauses
from pgm.nodes.experience import Experience
from pgm.nodes.root_moments import RootMoments
from pgm.nodes.statistics import Counts, Moments, Sums
from pgm.nodes.training import TableRows, Training
from pgm.templates.end import End
from pgm.templates.markov_chain import SparseChain

VERSION = 2
"""Raise this, and convert in `restore`, when the arguments or the fields of a class change."""

_PARTS = (
    Causes,
    WrittenCauses,
    Acted,
    ActionNumberStream,
    ActionStream,
    End,
    NumberStream,
    Sketch,
    SparseChain,
    States,
    Stream,
    Table,
    TableFactor,
    TableRows,
    Training,
)
_EXPERIENCE = (Counts, Experience, Moments, RootMoments, Sums)
_CLASSES: dict[str, type] = {}


def register(public: Iterable[object]) -> None:
    """Pickle by name the classes among `public`, and their parts. Subclasses pickle as usual."""
    for each in (*public, *_PARTS, *_EXPERIENCE):
        if isinstance(each, type) and not issubclass(each, Exception):
            _CLASSES[each.__name__] = each
            copyreg.pickle(each, _reduce)


def _reduce(instance: Any) -> tuple[Any, ...]:
    kind = type(instance)
    if not any("__reduce__" in vars(base) for base in kind.__mro__[:-1]):
        fields = instance.__getstate__()
        if isinstance(fields, dict):
            fields = without_derived(kind, fields)
        return restore, (VERSION, kind.__name__, "__new__", ()), fields
    build, arguments, *state = instance.__reduce__()
    method = None if build is kind else build.__name__
    return restore, (VERSION, kind.__name__, method, arguments), *state


def restore(version: int, name: str, method: str | None, arguments: tuple[object, ...]) -> object:
    """Return the instance that the class called `name`, or its `method`, makes of `arguments`."""
    if version > VERSION or name not in _CLASSES:
        raise FormatError(f"This {name} was pickled by a later version of pgm. Upgrade to open it.")
    kind = _CLASSES[name]
    if method == "__new__":
        return object.__new__(kind)
    return (kind if method is None else getattr(kind, method))(*arguments)
