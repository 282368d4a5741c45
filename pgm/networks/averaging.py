"""A node without some of its parents, which are averaged over given the rest."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, Protocol

import numpy as np

from pgm.arrays import Floats
from pgm.errors import ImpossibleEvidenceError, ModelError, listing
from pgm.graph.variables import Name
from pgm.nodes.decision import Decision
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node
from pgm.nodes.rewiring import (
    Lookup,
    averaged,
    depends_on,
    domains_of,
    leaking,
    regressed,
    with_parents,
)


class Joint(Protocol):
    """A Bayes net, which gives the weights of an average."""

    def query(self, variables: Any, given: Any = None) -> Any:
        """Return P(variables | given)."""

    def d_separated(self, x: Any, y: Any) -> bool:
        """Return whether `x` is independent of `y`."""


Context = tuple[Joint, Mapping[Name, Name]]
"""A joint distribution, and what it calls a node and each of its parents."""


def without_parents(
    node: Node, lost: Sequence[Name], lookup: Lookup, context: Callable[[], Context]
) -> Node:
    """Return `node` averaged over the parents `lost`, given its others.

    Where the others' states cannot arise together, the average is given nothing. A numeric node
    stays of its kind, and keeps its mean; a Gaussian one keeps its covariances too.
    """
    kept = [parent for parent in node.parents if parent not in lost]
    if not depends_on(node, lost, lookup):
        return with_parents(node, kept, lookup)
    if isinstance(node, Decision):
        raise ModelError(
            f"What {node.name} is allowed depends on {listing(lost)}. First replace it by a "
            "Decision whose allowed= does not."
        )
    joint, names = context()
    if isinstance(node, Gaussian):
        return _projected(with_parents(node, kept, lookup), lookup, joint, names)
    if node._causes and all(
        joint.d_separated(names[each], [names[other] for other in node.parents if other != each])
        for each in lost
        if len(node.parents) > 1
    ):
        return leaking(node, {each: joint.query(names[each]).to_numpy() for each in lost}, lookup)
    width = prod(map(len, domains_of(lost, lookup)))
    chances = (
        joint.query([names[parent] for parent in (*kept, *lost)]).to_numpy().reshape(-1, width)
    )
    weights = np.where(chances.any(axis=1, keepdims=True), chances, chances.sum(axis=0))
    return averaged(node, lost, weights / weights.sum(axis=1, keepdims=True), lookup)


def _projected(node: Gaussian, lookup: Lookup, joint: Joint, names: Mapping[Name, Name]) -> Node:
    """Return the `node` whose rows have the means and covariances that `joint` gives them."""
    asked = [names[each] for each in (*node._numeric_parents, node.name)]
    switches = [names[each] for each in node._discrete_parents]
    means: list[Floats] = []
    covs: list[Floats] = []
    for states in product(*domains_of(node.parents, lookup)):
        try:
            found = joint.query(asked, dict(zip(switches, states, strict=True)))
        except ImpossibleEvidenceError:
            found = joint.query(asked)
        means.append(found.mean.to_numpy())
        covs.append(found.cov.to_numpy())
    return regressed(node, np.array(means), np.array(covs))
