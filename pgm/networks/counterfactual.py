"""Counterfactuals, by the twin network (Balke and Pearl, 1994).

Beside the world that was seen stands a copy of whatever the intervention changes. A table says how
often each state occurs, and not which cases get it. So where a node is left to chance in both
worlds, and what was seen bears on that chance, the tables do not settle the answer. A Gaussian
node is an equation, and its noise, counted in standard deviations, is the same in both worlds.
"""

from collections.abc import Collection, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from pgm.arrays import Flags, dense
from pgm.data.states import States
from pgm.errors import ModelError, NotIdentifiedError
from pgm.graph.structure import Structure
from pgm.graph.variables import Name
from pgm.memory import require
from pgm.nodes.cpt import CPT
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node
from pgm.traversal import breadth_first


class Twins:
    """The `nodes` that give `targets` had some been `forced` into states, with others `seen`."""

    def __init__(
        self,
        graph: Structure,
        nodes: Sequence[Node],
        targets: Sequence[int],
        forced: Mapping[int, Any],
        seen: Collection[int],
    ) -> None:
        self._graph = graph
        self._nodes = nodes
        affected = breadth_first(graph.children, forced)
        uncut = [() if node in forced else up for node, up in enumerate(graph.parents)]
        needed = breadth_first(uncut, targets)
        witnessed = breadth_first(graph.parents, seen)
        star = "*" * (1 + max(str(name).count("*") for name in graph.names))
        self._twins: dict[int, States] = {}
        self._names: dict[int, str] = {}
        self.actual = list(nodes)
        """The nodes of the world that was seen."""
        self.nodes: list[Node] = []
        self.doubts: list[tuple[Name, list[Name], Flags]] = []
        """A node, some variables, and the joint states of those in which it is not settled."""
        for node in graph.order:
            if node not in affected or node not in needed:
                continue
            self._names[node] = f"{nodes[node].name!r}{star}"
            if isinstance(number := nodes[node], Gaussian) and number._is_normal:
                self._add_number(node, number, forced.get(node), node in witnessed)
                continue
            own = self._table(node)
            twin = self._twins[node] = own._domain.renamed(self._names[node])
            if node in forced:
                self.nodes.append(CPT._from_rows(twin, [], np.eye(1, len(twin), forced[node])))
            elif node in witnessed and _by_chance(own).any():
                self.nodes.append(self._coupled(node))
            else:
                self.nodes.append(own._renamed(self.name(node), list(map(self.name, uncut[node]))))

    def name(self, node: int) -> Name:
        """Return the name that `node` has in the world that might have been."""
        return self._names.get(node, self._graph.names.names[node])

    def _add_number(self, node: int, own: Gaussian, value: Any, is_witnessed: bool) -> None:
        """Add the twin of a Gaussian node. Noise that matters becomes a parent of both."""
        if value is not None:
            self.nodes.append(_number(self.name(node), own, value, spread=0))
            return
        parents = list(map(self.name, self._graph.parents[node]))
        if is_witnessed:
            line = own._linear
            is_switched = not self._twins.keys().isdisjoint(self._graph.parents[node])
            is_turned = is_switched and (line.mixing != line.mixing[0]).any()
            if is_turned or line.is_flat.any():
                raise NotIdentifiedError(
                    f"The noise that {own.name} had does not settle the noise that it would have "
                    "had, as its spread is flat or its correlations change. Give that noise a "
                    "Gaussian node of its own."
                )
            noise = _number(f"{self.name(node)} noise", own, 0 * own._means[0], spread=1)
            own = self.actual[node] = own._driven_by(noise)
            parents.append(noise.name)
            self.nodes.append(noise)
        self.nodes.append(own._renamed(self.name(node), parents))

    def _table(self, node: int) -> CPT:
        if not isinstance(own := self._nodes[node], CPT):
            raise ModelError(f"A counterfactual needs a table for {own.name}, which has numbers.")
        return own

    def _coupled(self, node: int) -> CPT:
        """Return the twin that equals `node` where its parents do, and else follows the table."""
        own = self._table(node)
        parents = self._graph.parents[node]
        actual = [self._table(parent)._domain for parent in parents]
        changed = [parent for parent in parents if parent in self._twins]
        domains = actual + [self._twins[parent] for parent in changed]
        shape = list(map(len, domains))
        size = len(own._domain)
        require(24.0 * prod(shape) * size**2, f"The twin of {own.name}", "Give it fewer parents.")
        states = np.indices(shape).reshape(len(shape), -1)
        axes = [
            len(parents) + changed.index(p) if p in changed else at for at, p in enumerate(parents)
        ]
        was = np.ravel_multi_index(states[: len(parents)], shape[: len(parents)])
        would = np.ravel_multi_index(states[axes], shape[: len(parents)])
        by_chance = _by_chance(own)
        unsettled = (was != would) & by_chance[was] & by_chance[would]
        names = [*self._graph.named(parents), *map(self.name, changed)]
        self.doubts.append((own.name, names, unsettled))
        values = np.where(
            (was == would)[:, None, None], np.eye(size), dense(own.values)[would, None]
        )
        return CPT._from_rows(self._twins[node], [*domains, own._domain], values.reshape(-1, size))


def _number(name: Name, like: Gaussian, mean: Any, spread: float) -> Gaussian:
    """Return a node with no parents, and with the entries of the node `like`."""
    if like.components is None:
        return Gaussian(name, float(mean), spread)
    node = Gaussian(name, mean, cov=spread * np.eye(len(mean)))
    return node._changed(components=like.components)


def _by_chance(node: CPT) -> Flags:
    """Return whether each row of a table allows several states."""
    return np.asarray((node.values > 0).sum(axis=1) > 1).ravel()


def unsettled(name: Name) -> NotIdentifiedError:
    """Return the refusal of a counterfactual that turns on the chance in a table."""
    return NotIdentifiedError(
        f"The tables do not determine this counterfactual. That of {name} says how often each "
        f"state occurs, and not whether the same cases would have it had its parents differed. "
        f"Give the chance in {name} a variable of its own, and make {name} a CPT.deterministic."
    )
