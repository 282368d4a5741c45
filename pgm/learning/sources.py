"""A user's data, read for a model that exists or for one whose states it must supply."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pgm.arrays import Codes
from pgm.data.evidence import LONG_COLUMN, Data, as_frame, find_columns
from pgm.data.partitions import is_partitioned
from pgm.data.states import States
from pgm.errors import EvidenceError, ModelError
from pgm.graph.variables import Name, Variables
from pgm.kernels.threads import spread
from pgm.learning.cases import Cases, Source
from pgm.learning.columns import is_measurement, read_column
from pgm.learning.kinds import as_numbers, blank_leaf, blank_table, components_of, require_values
from pgm.learning.partitioned import PartitionedCases, distinct_values
from pgm.learning.sequences import as_long, is_several, spelt_out
from pgm.networks.timeline import Timeline
from pgm.nodes.node import Node

_BARE = "observation"


def source_of(model: Any, data: Any, by: Any = None) -> Source:
    """Return `data` read against the variables and states of `model`."""
    if isinstance(model, Timeline):
        data, by = _joined(model, data, by)
    else:
        refuse_by(by)
    if is_partitioned(data):
        return PartitionedCases(model, data, by)
    return Cases.read(model, data, by)


def _joined(model: Timeline, data: Any, by: Any) -> tuple[Any, Any]:
    """Return a list of sequences as one Series or table, with its `by`; other data as it is."""
    vectors = any(getattr(node, "components", None) for node in model.nodes)
    data = data if vectors else spelt_out(data, [domain for domain in model.domains if domain])
    if not is_several(data, vectors):
        return data, by
    frame, by = as_long(data, _BARE, by, vectors)
    bare = _BARE in frame.columns and model.names.find(_BARE) is None
    return (frame.set_index(by)[_BARE].rename(None) if bare else frame), by


def refuse_by(by: Any) -> None:
    """Raise `ModelError` if a model without time was given `by=`."""
    if by is not None:
        raise ModelError(
            f"by={by!r} tells sequences apart, and this model has no steps in time. Leave it out."
        )


class Survey:
    """The columns of a table for the variables `names`, and what they show of kinds and states."""

    def __init__(self, data: Any, names: Variables, by: Any = None) -> None:
        self.data: Any = data if is_partitioned(data) else as_frame(data)
        self.names, self.by = names, by
        frame: Any = self.data._meta if is_partitioned(data) else self.data
        found = find_columns(frame, names, [None] * len(names), [] if by is None else [by])
        columns = list(found.values())
        if is_partitioned(data):
            columns = distinct_values(data, [column.name for column in columns])
        self.columns = dict(zip([names.names[v] for v in found], columns, strict=True))
        if not len(columns[0] if columns else frame):
            raise EvidenceError("The data has no rows, so there is nothing to fit.")
        self.domains: dict[Name, States] = {}
        self._codes: dict[Name, Codes] = {}

    def read_states(self, names: Sequence[Name], declared: Mapping[Name, str]) -> None:
        """Find the `domains` of `names`. Only those `declared` categorical may have fractions."""

        def read(name: Name) -> tuple[States, Codes]:
            column = self.columns[name]
            if (entries := components_of(column)) is not None:
                raise EvidenceError(
                    f"{name} is categorical, but has {len(entries)} values in a row. Give each its "
                    "own column, or for several sequences give a list of them."
                )
            if (
                name in declared
                and not is_partitioned(self.data)
                and is_measurement(as_numbers(column))
            ):
                column = column.astype("category")
            return read_column(column, name)

        large = len(names) and len(self.columns[names[0]]) > LONG_COLUMN
        found = spread(read, names) if large else map(read, names)
        for name, (domain, codes) in zip(names, found, strict=True):
            self.domains[name], self._codes[name] = domain, codes

    def kinds(
        self, declared: Mapping[Name, str], guess: Callable[[Name, Any], str]
    ) -> dict[Name, str]:
        """Return the kind of each variable that has a column: as `declared`, or else by `guess`."""
        return {
            name: declared.get(name) or guess(name, column) for name, column in self.columns.items()
        }

    def node(self, name: Name, kind: str, parents: Sequence[States]) -> Node:
        """Return the node of `name`, with no parameters yet. Its states must have been read."""
        if kind == "categorical":
            return blank_table(self.domains[name], parents)
        require_values(name, self.columns[name])
        if (entries := components_of(self.columns[name])) is not None:
            _require_vectors(name, self.columns[name])
        return blank_leaf(name, kind, parents, entries)

    def source(self, model: Any, vectors: Mapping[Name, Any] | None = None) -> Source:
        """Return the table read for `model`, without looking up the same labels again.

        `vectors` are the values of leaves that have no one column.
        """
        if is_partitioned(self.data):
            return PartitionedCases(model, self.data, self.by)
        if isinstance(model, Timeline):
            frame = self.data.copy(deep=False)
            for name, codes in self._codes.items():
                frame[self.columns[name].name] = self.domains[name].decode(np.asarray(codes))
            return Cases.read(model, frame, self.by)
        numbers = {
            v: (vectors or {}).get(name, self.columns.get(name))
            for v, name in enumerate(model.variables)
            if name not in self._codes
        }
        data = Data(self.data.index, numbers, model.observables)
        data.codes = {model.names.position(name): codes for name, codes in self._codes.items()}
        return Cases(data)


def _require_vectors(name: Name, column: Any) -> None:
    """Refuse what `groupby(...).apply(list)` gives, which is sequences and not vectors."""
    cells = [cell for cell in column.iloc[:100] if isinstance(cell, list | np.ndarray)]
    ragged = len(set(map(len, cells))) > 1
    if ragged or any(np.asarray(cell).dtype.kind == "U" for cell in cells[:1]):
        raise EvidenceError(
            f"The rows of {name} are not vectors of numbers, all of one length. If each is a "
            "sequence, give a list of them, as in column.tolist()."
        )
