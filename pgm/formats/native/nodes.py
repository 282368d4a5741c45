"""Nodes as JSON. A table has a row for each combination of parents, the last parent fastest."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any, NamedTuple, get_args

import numpy as np

from pgm.arrays import Floats, Sparse, is_sparse
from pgm.data.states import States
from pgm.errors import FormatError, repair
from pgm.factors.noisy_max import NoisyMax
from pgm.formats import limits
from pgm.formats.native.labels import read_states, write_states
from pgm.formats.native.syntax import Fields, Record, shown
from pgm.graph.variables import Name, Variables, as_name
from pgm.memory import require
from pgm.nodes.counts import Bernoulli, Multinomial, Poisson
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Decision, Utility
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node
from pgm.nodes.variances import Covariance

_STEP = re.compile(r"\[[^\[\]]*\]\Z")


def write_node(node: Node) -> Record:
    """Return the record of a node that is part of a network."""
    if type(node) not in (CPT, Decision, Utility, Gaussian, Poisson, Multinomial, Bernoulli):
        raise FormatError(f"It cannot hold {node.name}, a {type(node).__name__} node.")
    head = {"name": node.name, "type": type(node).__name__, "parents": node._discrete_parents}
    return Record(head | _written(node._saved()))


def _written(value: Any) -> Any:
    """Return a part of a node as JSON can hold it."""
    if isinstance(value, dict):
        return Record({key: _written(each) for key, each in value.items()})
    if isinstance(value, list):
        return list(map(_written, value))
    if isinstance(value, np.ndarray) and np.isinf(value).any():
        return np.where(np.isinf(value), "Infinity", value.astype(object))
    return write_states(value) if isinstance(value, States) else write_values(value)


def write_values(values: Any) -> Any:
    """Return an array as it is, and a sparse matrix as the record of its entries."""
    if not is_sparse(values):
        return values
    entries = values.tocoo()
    return Record(rows=entries.row, columns=entries.col, values=entries.data)


def read_name(value: Any, owner: str) -> Name:
    """Return the name of a variable."""
    if type(value) not in (str, int):
        raise FormatError(f"{owner}: a name is text or an integer, not {shown(value)}.")
    return as_name(value)


def read_names(fields: Fields, key: str) -> list[Name]:
    """Return the list of distinct names in a field."""
    names = [read_name(each, fields.owner) for each in fields.take(key, list)]
    if len(set(names)) < len(names):
        raise fields.fault(key, "names a variable twice.")
    return names


def named(record: Any, what: str) -> tuple[Name, Fields]:
    """Return the name in the record of a node or variable, and its other fields."""
    fields = Fields(record, f"A {what}")
    name = read_name(fields.take("name"), fields.owner)
    fields.owner = f"The {what} {name}"
    return name, fields


class _Entry(NamedTuple):
    """A node whose tables are still to be read."""

    name: Name
    fields: Fields
    domain: Any
    parents: list[States]

    @property
    def parent_names(self) -> list[Any]:
        return [parent.name for parent in self.parents]

    def array(self, key: str, *entry: int) -> Floats:
        """Return a table with an axis for each parent, followed by those of one `entry`."""
        shape = [len(parent) for parent in self.parents]
        limits.check_axes(len(shape) + len(entry), self.name)
        return self.fields.numbers(key, prod(shape), *entry).reshape([*shape, *entry])

    def components(self) -> States:
        return read_states(self.name, self.fields.take("components", list))


def read_nodes(records: Sequence[Any], in_time: bool) -> list[Node]:
    """Return the nodes of one network. If it is `in_time`, parents' names may carry a step."""
    heads = []
    for record in records:
        name, fields = named(record, "node")
        kind = fields.choice("type", _READERS)
        key = {"CPT": "states", "Decision": "actions"}.get(kind)
        heads.append((name, fields, kind, key and read_states(name, fields.take(key, list))))
    names = Variables(name for name, *_ in heads)

    def states_of(parent: Name, child: Name) -> States:
        place = names.find(_STEP.sub("", parent) if in_time and isinstance(parent, str) else parent)
        if place is None or not (domain := heads[place][-1]):
            raise FormatError(
                f"{child} has the parent {parent!r}, which is not a variable with states. "
                + repair(parent, [name for name, *_, states in heads if states])
            )
        return domain.renamed(parent)

    nodes = []
    for name, fields, kind, domain in heads:
        parents = [states_of(parent, name) for parent in read_names(fields, "parents")]
        nodes.append(_READERS[kind](_Entry(name, fields, domain, parents)))
        fields.finish()
    return nodes


def _noisy(entry: _Entry) -> Node:
    fields = Fields(entry.fields.take("noisy_max"), f"The noisy_max of {entry.name}")
    width = len(entry.domain)
    grades = fields.positions("grades", width, width)
    if len(set(grades.tolist())) < width:
        raise fields.fault("grades", "must list each state once.")
    sizes = list(map(len, entry.parents))
    rows = fields.numbers("proposals", sum(sizes) + 1, width)
    fields.finish()
    checked = CPT._from_rows(entry.domain, [States("proposal", range(len(rows)))], rows).values
    *proposals, leak = np.split(checked, np.cumsum(sizes, dtype=np.int64))
    noisy = NoisyMax(proposals, leak[0], grades.astype(np.int64))
    return CPT._from_causes(entry.domain, entry.parents, noisy)


def _cpt(entry: _Entry) -> Node:
    if "noisy_max" in entry.fields:
        return _noisy(entry)
    shape = prod(map(len, entry.parents)), len(entry.domain)
    if entry.fields.holds_object("table"):
        values = read_sparse(entry.fields, "table", shape, has_every_row=True)
    else:
        values = entry.fields.numbers("table", *shape)
    return CPT._from_rows(entry.domain, entry.parents, values)


def _utility(entry: _Entry) -> Node:
    if not (entry.parents and entry.fields.holds_object("table")):
        return Utility(entry.name, entry.array("table"), entry.parent_names)
    *rows, columns = map(len, entry.parents)
    require(8 * prod(rows), f"The table of {entry.name}", "")
    matrix = read_sparse(entry.fields, "table", (prod(rows), columns))
    return Utility._from_rows(entry.name, entry.parents, matrix)


def read_sparse(
    fields: Fields, key: str, shape: tuple[int, int], has_every_row: bool = False
) -> Sparse:
    """Return the matrix that `write_values` wrote."""
    from scipy.sparse import csr_array

    table = Fields(fields.take(key), f"{fields.owner}'s sparse {key}")
    values = table.numbers("values", None)
    if has_every_row and len(values) < shape[0]:
        raise table.fault("values", "has fewer entries than there are rows, so some row is empty.")
    rows, columns = (
        table.positions(k, len(values), n) for k, n in zip(("rows", "columns"), shape, strict=True)
    )
    table.finish()
    matrix = csr_array((values, (rows, columns)), shape=shape)
    if matrix.nnz < len(values):
        raise FormatError(f"{table.owner} gives some cell twice.")
    return matrix


def _decision(entry: _Entry) -> Node:
    allowed = entry.array("allowed", len(entry.domain)) if "allowed" in entry.fields else None
    return Decision(entry.name, entry.domain.labels, entry.parent_names, allowed)


def _gaussian(entry: _Entry) -> Node:
    components = entry.components() if "components" in entry.fields else None
    own = [len(components)] if components else []
    spread: Any = {"cov": entry.array("cov", *own, *own)} if own else {"std": entry.array("std")}
    records = entry.fields.take("coefficients", list, default=[])
    coefficients = dict(_coefficient(entry, record) for record in records)
    if len(coefficients.keys() - entry.parent_names) < len(records):
        raise entry.fields.fault("coefficients", "names a parent twice.")
    mean = entry.array("mean", *own)
    node = Gaussian(
        entry.name, mean, parents=entry.parent_names, coefficients=coefficients, **spread
    )
    if "covariance" in entry.fields:
        node = node._changed(_covariance=entry.fields.choice("covariance", get_args(Covariance)))
    return node._changed(components=components)


def _coefficient(entry: _Entry, record: Any) -> tuple[Name, Floats]:
    """Return a numeric parent and its coefficient, whose shape the network will check."""
    fields = Fields(record, f"A coefficient of {entry.name}")
    parent = read_name(fields.take("parent"), fields.owner)
    values = fields.array("values")
    shape = list(map(len, entry.parents))
    if len(values) != prod(shape) or values.ndim > 3:
        raise fields.fault("values", "needs one entry for each combination of discrete parents.")
    fields.finish()
    return parent, values.reshape([*shape, *values.shape[1:]])


def _vector(kind: type[Multinomial | Bernoulli], entry: _Entry) -> Node:
    components = entry.components()
    probabilities = entry.array("probabilities", len(components))
    more = [entry.fields.take("trials", int)] if kind is Multinomial else []
    node = kind(entry.name, probabilities, entry.parent_names, *more)
    return node._changed(components=components)


_READERS: dict[str, Callable[[_Entry], Node]] = {
    "CPT": _cpt,
    "Decision": _decision,
    "Utility": _utility,
    "Gaussian": _gaussian,
    "Poisson": lambda entry: Poisson(entry.name, entry.array("rate"), entry.parent_names),
    "Multinomial": partial(_vector, Multinomial),
    "Bernoulli": partial(_vector, Bernoulli),
}
