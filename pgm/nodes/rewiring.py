"""Bound nodes with other parents: more that change nothing, fewer, or an arc turned round."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import prod
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from pgm.arrays import Floats, Ints, dense, is_sparse
from pgm.data.states import States
from pgm.data.table import Table
from pgm.errors import ModelError
from pgm.factors.gaussian import times
from pgm.graph.variables import Name
from pgm.memory import require
from pgm.nodes.causes import Causes
from pgm.nodes.coefficients import coefficient_key
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Decision
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node
from pgm.nodes.variances import stds_of

N = TypeVar("N", bound=Node)
Lookup: TypeAlias = Callable[[Name], Node]
"""Gives the node of a parent."""

_SINGULAR = 1e-13
"""Below this share of the greatest, an eigenvalue of a correlation matrix is rounding."""


def domains_of(parents: Sequence[Name], lookup: Lookup) -> list[States]:
    """Return the states of those of `parents` that have any, under the names given."""
    return [domain.renamed(name) for name in parents if (domain := lookup(name)._domain)]


def rows_of(own: Sequence[States], levels: Mapping[Any, Collection[Any]]) -> Ints:
    """Return the row of a table by `own`, for each combination of some states of some variables.

    Any of `own` that `levels` leaves out is in its first state.
    """
    require(48 * prod(map(len, levels.values())), "The new table", "Give it fewer parents.")
    axes = {each.name: (each, prod(map(len, own[at + 1 :]))) for at, each in enumerate(own)}
    rows = np.zeros(1, np.int64)
    for name, level in levels.items():
        steps = np.zeros(len(level), np.int64)
        if name in axes:
            domain, stride = axes[name]
            steps += stride * np.fromiter(map(domain.position, level), np.int64)
        rows = np.add.outer(rows, steps).ravel()
    return rows


def with_labels(node: N, domain: States | None, parents: Sequence[States]) -> N:
    """Return `node` with other labels for its own states and its parents', in the same order."""
    tables: Any
    if causes := node._causes:
        tables = Causes.of(node.name, parents, causes.noisy)
    else:
        tables = {key: Table.grid(parents, table.values) for key, table in node.tables.items()}
    named: dict[str, Any] = (
        {"_is_labelled": True} if isinstance(node, CPT) and domain != node._domain else {}
    )
    if isinstance(node, CPT):
        named["_experience"] = node._experience
    return node._changed(_domain=domain and domain.renamed(node.name), tables=tables, **named)


def at_random(node: Node) -> Node:
    """Return a decision as the chance node that takes each allowed action equally often."""
    if not isinstance(node, Decision):
        return node
    if (allowed := node.tables.get("allowed")) is None:
        return CPT._uniform(node._domain)
    parents = list(map(States, node.parents, allowed.levels))
    return CPT._from_rows(node._domain, parents, allowed.values / allowed.values.sum(1)[:, None])


def with_parents(node: N, parents: Sequence[Name], lookup: Lookup) -> N:
    """Return `node` with these `parents`. A new one has no effect; a lost one must have none."""
    domains = domains_of(parents, lookup)
    discrete = [parent for parent in parents if lookup(parent)._domain]
    numeric = [parent for parent in parents if parent not in discrete]
    for number in map(lookup, numeric):
        if not (isinstance(node, Gaussian) and isinstance(number, Gaussian)):
            raise ModelError(number._as_parent_of(node))
    if causes := node._causes:
        own = dict(zip(node.parents, causes.noisy.proposals, strict=True))
        absent = np.eye(len(causes.grades))[causes.grades[-1]]
        proposals = [own.get(p, np.tile(absent, (len(lookup(p).states), 1))) for p in discrete]
        steady = [own[parent][:1] for parent in own if parent not in discrete]
        leak = causes.noisy._replace(proposals=steady).table()[0]
        noisy = causes.noisy._replace(proposals=proposals, leak=leak)
        return node._changed(parents=tuple(discrete), tables=Causes.of(node.name, domains, noisy))
    rows = rows_of(domains_of(node.parents, lookup), {each.name: each.labels for each in domains})
    old = node._matrices()
    slopes = {p: old.pop(coefficient_key(at)) for at, p in enumerate(node._numeric_parents)}
    inputs = tuple([getattr(lookup(parent), "components", None) for parent in numeric])
    for at, (parent, entries) in enumerate(zip(numeric, inputs, strict=True)):
        flat = np.zeros(old["mean"].shape + ((len(entries),) if entries else ()))
        old[coefficient_key(at)] = slopes.get(parent, flat)
    tables = {}
    for key, values in old.items():
        row_cells = values.nnz / values.shape[0] if is_sparse(values) else values[:1].size
        require(16 * len(rows) * row_cells, f"The table of {node.name}", "Give it fewer parents.")
        tables[key] = Table.grid(domains, values[rows])
    return node._changed(parents=(*discrete, *numeric), tables=tables, _inputs=inputs)


def depends_on(node: Node, lost: Sequence[Name], lookup: Lookup) -> bool:
    """Return whether any number of `node` varies with the parents `lost`."""
    if causes := node._causes:
        own = dict(zip(node.parents, causes.noisy.proposals, strict=True))
        return any((own[parent] != own[parent][0]).any() for parent in lost)
    kept = with_parents(node, [parent for parent in node.parents if parent not in lost], lookup)
    return with_parents(kept, node.parents, lookup) != node


def averaged(node: N, lost: Sequence[Name], weights: Floats, lookup: Lookup) -> N:
    """Return `node` without the discrete parents `lost`, and with each row an average.

    `weights` has a row for each combination of the other parents, and a column for each of `lost`.
    """
    kept = [parent for parent in node.parents if parent not in lost]
    own, order = (domains_of(each, lookup) for each in (node.parents, [*kept, *lost]))
    rows = rows_of(own, {each.name: each.labels for each in order}).reshape(weights.shape)
    tables = {}
    for key, values in node._matrices().items():
        if is_sparse(values):
            at = np.indices(rows.shape)[0].ravel(), rows.ravel()
            mixing = type(values)((weights.ravel(), at), shape=(len(rows), rows.size))
            mean = (mixing @ values).sorted_indices()
        else:
            mean = np.einsum("rl,rl...->r...", weights, values[rows])
            mean = mean.clip(values[rows].min(axis=1), values[rows].max(axis=1))
        tables[key] = Table.grid(order[: len(kept)], mean)
    return node._changed(parents=tuple(kept), tables=tables)


def leaking(node: N, lost: Mapping[Name, Floats], lookup: Lookup) -> N:
    """Return a noisy node with some causes, which have these distributions, put into its leak."""
    causes = node._causes
    assert causes is not None
    proposals = [
        np.tile(lost[parent] @ rows, (len(rows), 1)) if parent in lost else rows
        for parent, rows in zip(node.parents, causes.noisy.proposals, strict=True)
    ]
    noisy = causes.noisy._replace(proposals=proposals)
    steady = node._changed(tables=Causes.of(node.name, domains_of(node.parents, lookup), noisy))
    return with_parents(steady, [parent for parent in node.parents if parent not in lost], lookup)


def regressed(node: Gaussian, means: Floats, covs: Floats) -> Gaussian:
    """Return `node` with these moments, by row, of its numeric parents and then itself."""
    size = means.shape[1] - node._linear.intercepts.shape[1]
    cross = covs[:, size:, :size]
    weights = cross @ _inverse(covs[:, :size, :size])
    intercepts = means[:, size:] - times(weights, means[:, :size])
    return node._with_linear(intercepts, weights, _valid(covs[:, size:, size:], weights @ cross.mT))


def reversed_arc(parent: Node, child: Node, lookup: Lookup) -> tuple[Node, Node]:
    """Return both nodes with their arc turned round by Bayes' rule (Shachter, 1986).

    Each takes on the other's parents, so the joint distribution stays the same.
    """
    if not (parent._is_chance and child._is_chance):
        raise ModelError("Only an arc between two chance variables can be reversed.")
    if parent._domain and not child._domain:
        raise ModelError(
            f"The arc {parent.name} -> {child.name} cannot be reversed, since a variable with "
            f"states cannot depend on a number. To make {child.name} discrete, use pgm.discretize."
        )
    others = [each for each in child.parents if each != parent.name]
    shared = list(dict.fromkeys([*parent.parents, *others]))
    first = with_parents(parent, shared, lookup)
    second = with_parents(child, [*shared, parent.name], lookup)
    if isinstance(first, CPT) and isinstance(second, CPT):
        cause, effect = _reversed_tables(first, second, lookup)
        return cause, with_parents(effect, list(dict.fromkeys([*others, *shared])), lookup)
    return _reversed_lines(cast(Gaussian, first), cast(Gaussian, second), lookup)


def _reversed_tables(parent: CPT, child: CPT, lookup: Lookup) -> tuple[Node, Node]:
    shape = parent._row_count, len(parent._domain), len(child._domain)
    require(40 * prod(shape), f"Reversing the arc into {child.name}", "")
    prior = dense(parent.values)[:, :, None]
    likelihood = dense(child.values).reshape(shape)
    top = likelihood.max(axis=1, keepdims=True, where=prior > 0, initial=0)
    joint = prior * np.divide(likelihood, top, out=np.zeros(shape), where=(top > 0) & (prior > 0))
    totals = joint.sum(axis=1, keepdims=True)
    # Any distribution serves in a row that cannot arise.
    posterior = np.divide(joint, totals, out=np.broadcast_to(prior, shape).copy(), where=totals > 0)
    cause = with_parents(parent, [*parent.parents, child.name], lookup)
    effect = with_parents(child, parent.parents, lookup)
    return (
        cause._with_values(probability=posterior.mT.reshape(-1, shape[1]).copy()),
        effect._with_values(probability=np.minimum(totals * top, 1)[:, 0]),
    )


def _reversed_lines(parent: Gaussian, child: Gaussian, lookup: Lookup) -> tuple[Node, Node]:
    if parent._linear.is_flat.any() or child._linear.is_flat.any():
        raise ModelError(
            f"An arc cannot be reversed at a flat prior. Give {parent.name} and {child.name} a "
            "finite spread."
        )
    first, second = parent._linear, child._linear
    size = first.weights.shape[2]
    slope = second.weights[:, :, size:]
    intercepts = second.intercepts + times(slope, first.intercepts)
    weights = second.weights[:, :, :size] + slope @ first.weights
    covs = child._covs + slope @ parent._covs @ slope.mT
    gain = parent._covs @ slope.mT @ _inverse(covs)
    # Joseph's form adds two squares, where the plain one would subtract them.
    left = np.eye(gain.shape[1]) - gain @ slope
    rest = left @ parent._covs @ left.mT + gain @ child._covs @ gain.mT
    cause = with_parents(parent, [*parent.parents, child.name], lookup)._with_linear(
        first.intercepts - times(gain, intercepts),
        np.concatenate([first.weights - gain @ weights, gain], axis=2),
        _valid(rest),
    )
    effect = with_parents(child, parent.parents, lookup)
    return cause, effect._with_linear(intercepts, weights, _valid(covs))


def _scales(covs: Floats) -> Floats:
    """Return what to divide `covs` by for correlations, so that units do not matter."""
    stds = stds_of(abs(covs))
    stds = np.where(stds > 0, stds, 1)
    return stds[:, :, None] * stds[:, None, :]


def _inverse(covs: Floats) -> Floats:
    scales = _scales(covs)
    return np.asarray(np.linalg.pinv(covs / scales, _SINGULAR, hermitian=True) / scales)


def _valid(covs: Floats, explained: Floats | float = 0.0) -> Floats:
    """Return `covs` less the part `explained`, with no variance that rounding left below 0."""
    scales = _scales(covs)
    spreads, axes = np.linalg.eigh((covs - explained) / scales)
    roots = axes * np.sqrt(np.maximum(spreads, 0))[:, None, :]
    return np.asarray(roots @ roots.mT * scales)
