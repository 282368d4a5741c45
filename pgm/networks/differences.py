"""What differs between two directed models, matched by name and by label."""

from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from pgm.arrays import Array, Flags, dense, is_sparse
from pgm.data.states import States
from pgm.graph.variables import Name
from pgm.memory import require
from pgm.nodes.coefficients import coefficient_key
from pgm.nodes.cpt import CPT
from pgm.nodes.node import Node
from pgm.nodes.rewiring import Lookup, domains_of, rows_of


class Difference(NamedTuple):
    """One line of `diff`. A side that lacks the thing has None."""

    variable: Name | None
    what: str
    where: object
    before: object
    after: object


class Side(NamedTuple):
    """A node, and the way to its parents."""

    node: Node
    lookup: Lookup

    @property
    def domains(self) -> dict[Any, States]:
        """The states of each discrete parent."""
        return {each.name: each for each in domains_of(self.node.parents, self.lookup)}


def differences(old: Side | None, new: Side | None, tol: float) -> Iterator[Difference]:
    """Yield what differs between two nodes of one name, or all that a lone one brings."""
    nodes = [side and side.node for side in (old, new)]
    name = next(node.name for node in nodes if node)
    kinds = [node and type(node).__name__ for node in nodes]
    if kinds[0] != kinds[1]:
        yield Difference(name, "variable", None, *kinds)
    before, after = (_labels(node) for node in nodes)
    if old and new and before != after:
        yield Difference(name, "states", None, before, after)
    parents = [node.parents if node else () for node in nodes]
    for parent in dict.fromkeys(parents[0] + parents[1]):
        if (parent in parents[0]) != (parent in parents[1]):
            arcs = [f"{parent} -> {name}" if parent in each else None for each in parents]
            yield Difference(name, "arc", parent, *arcs)
    if old and new and kinds[0] == kinds[1] and set(before or ()) == set(after or ()):
        yield from _proposals(old, new, tol) if _rank_alike(old, new) else _rows(old, new, tol)


def _rank_alike(old: Side, new: Side) -> bool:
    """Return whether both nodes are noisy, with their grades in the same order."""
    ranks = [
        [side.node.states[at] for at in causes.grades]
        for side in (old, new)
        if (causes := side.node._causes)
    ]
    return len(ranks) == 2 and ranks[0] == ranks[1]


def _proposals(old: Side, new: Side, tol: float) -> Iterator[Difference]:
    """Compare two noisy nodes by their parameters. A cause that one lacks proposes nothing."""
    sides = []
    for node, _ in (old, new):
        causes = node._causes
        assert causes is not None
        keys = [{cause: state} for cause, state in causes.row_keys(node.parents)[:-1]] + [{}]
        order = list(map(node.states.index, old.node.states))
        sides.append(
            dict(zip([tuple(k.items()) for k in keys], causes.matrix[:, order], strict=True))
        )
        absent = np.eye(len(order))[order.index(causes.grades[-1])]
    for key in sides[0] | sides[1]:
        both = [side.get(key, absent)[None] for side in sides]
        if _differing(both[0], both[1], tol).any():
            shown = [_shown(old.node, {"probability": row}) for row in both]
            yield Difference(old.node.name, "row", dict(key), *shown)


def _labels(node: Node | None) -> tuple[Any, ...] | None:
    """Return the states of `node`, or the entries of its vector."""
    labels = node and (node._domain or getattr(node, "components", None))
    return tuple(labels) if labels else None


def _rows(old: Side, new: Side, tol: float) -> Iterator[Difference]:
    """Compare the rows over the parents of both, in the states that both know."""
    first, second = old.domains, new.domains
    levels = {name: list(domain) for name, domain in (first | second).items()}
    for name, domain in first.items():
        known = set(levels[name])
        levels[name] = [state for state in domain if state in known]
    shape = list(map(len, levels.values()))
    require(64 * prod(shape), f"Comparing the tables of {old.node.name}", "")
    labels = _labels(old.node)
    tables = [_parameters(side.node, labels) for side in (old, new)]
    rows = [rows_of(list(domains.values()), levels) for domains in (first, second)]
    pairs = {}
    differs = np.zeros(prod(shape), np.bool_)
    for key in tables[0] | tables[1]:
        both = [each[key][at] for each, at in zip(tables, rows, strict=True) if key in each]
        if len(both) == 1:
            absent = np.full_like(both[0], 1 if key == "allowed" else 0)
            both = [both[0], absent] if key in tables[0] else [absent, both[0]]
        pairs[key] = both
        differs |= _differing(both[0], both[1], tol)
    for row in np.flatnonzero(differs).tolist():
        places = np.unravel_index(row, shape)
        where = {name: level[at] for (name, level), at in zip(levels.items(), places, strict=True)}
        shown = [{key: both[side][[row]] for key, both in pairs.items()} for side in (0, 1)]
        yield Difference(old.node.name, "row", where, *(_shown(old.node, each) for each in shown))


def _parameters(node: Node, labels: Sequence[Any] | None) -> dict[str, Array]:
    """Return the tables by the names that users know, with entries in the order of `labels`."""
    tables = node._matrices()
    if labels and labels != (own := _labels(node)):
        order = list(map((own or ()).index, labels))
        tables = {key: values[:, order] for key, values in tables.items()}
        if "cov" in tables:
            tables["cov"] = tables["cov"][:, :, order]
    for at, parent in enumerate(node._numeric_parents):
        tables[f"coefficient of {parent}"] = tables.pop(coefficient_key(at))
    if hasattr(node, "trials"):
        tables["trials"] = np.full(len(tables["probabilities"]), node.trials)
    return tables


def _differing(first: Any, second: Any, tol: float) -> Flags:
    """Return which rows differ somewhere by more than `tol` of the greater entry."""
    if first.shape != second.shape:
        return np.ones(first.shape[0], np.bool_)
    if is_sparse(first) and is_sparse(second):
        return np.asarray((abs(first - second) > tol * first.maximum(second)).sum(axis=1) > 0)
    first, second = dense(first), dense(second)
    is_close = np.isclose(first, second, tol, 0) | np.isclose(second, first, tol, 0)
    return np.asarray(~is_close.all(axis=tuple(range(1, is_close.ndim))))


def _shown(node: Node, row: dict[str, Any]) -> object:
    """Return one row as a dict: by state for a CPT, and else by parameter."""
    if not isinstance(node, CPT):
        return {key: values[0].tolist() for key, values in row.items()}
    chances = row["probability"]
    if is_sparse(chances):
        entries = zip(chances.indices.tolist(), chances.data.tolist(), strict=True)
        return {node._domain[at]: chance for at, chance in entries}
    return dict(zip(node._domain, chances[0].tolist(), strict=True))
