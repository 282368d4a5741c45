"""What each node of a dynamic network is for, read from the steps in its names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pgm.errors import ModelError, repair
from pgm.graph.steps import at_step, split_step
from pgm.graph.variables import Name, Variables
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Utility
from pgm.nodes.node import Node

LAGGED = re.compile(r"(.+)\[\s*t\s*(?:[-−]\s*(\d{1,18})\s*)?\]", re.DOTALL)
"""A name such as `Rain[t-1]` or `Rain[t]`."""
_NEXT = re.compile(r"(.+)\[\s*t\s*\+\s*1\s*\]", re.DOTALL)


class Link(NamedTuple):
    """A parent: the position of its variable, and how many steps back.

    A static one has lag 0. A utility may look one step ahead, which is lag -1.
    """

    variable: int
    lag: int


@dataclass(frozen=True)
class Role:
    """What one of a dynamic network's nodes is for."""

    variable: int
    step: int | None
    """The one step that an initial node serves. None for a repeating or static node."""
    links: tuple[Link, ...]


class Roles:
    """The roles of `nodes`, checked. The first `static` of the variables are outside time."""

    def __init__(self, nodes: Sequence[Node], names: Variables, static: int) -> None:
        self.names = names
        self.static = static
        self.each = tuple(map(self._role, nodes))
        self.initial = {
            (role.variable, role.step): place
            for place, role in enumerate(self.each)
            if role.step is not None
        }
        """The place of the initial node of each variable and step that has one."""
        self._check_starts(nodes)

    def _is_static(self, variable: int) -> bool:
        return variable < self.static

    def _role(self, node: Node) -> Role:
        name, step = split_step(node.name) or (node.name, None)
        variable = self.names.find(name)
        if variable is None or (step is not None and self._is_static(variable)):
            raise ModelError(
                f"The initial node {name!r} has no node in transition=. Add one, or put it in "
                f"static=. {repair(name, self.names.names[self.static :])}"
            )
        links = tuple(self.link(node, variable, step, parent) for parent in node.parents)
        if len(set(links)) < len(links):
            raise ModelError(f"{node.name} lists one parent twice, under two spellings.")
        return Role(variable, step, links)

    def link(self, node: Node, variable: int, step: int | None, parent: Name) -> Link:
        """Return what `parent` means in the node of `variable` at `step`, if it can be one."""
        name, lag = parent, 0
        if lagged := LAGGED.fullmatch(str(parent)):
            name, lag = lagged[1], int(lagged[2] or 0)
        elif leading := _NEXT.fullmatch(str(parent)):
            name, lag = leading[1], -1
        elif step is not None and (stepped := split_step(parent)):
            name, lag = stepped[0], step - stepped[1]
        found = self.names.find(name)
        start = f"{node.name} has the parent {parent!r}, but"
        if found is None:
            raise ModelError(
                f"{start} there is no such variable. {repair(name, self.names.names)} Write the "
                'step before as in "X[t-1]".'
            )
        if self._is_static(found) and name != parent:
            raise ModelError(f"{start} {name} is static. Write it without a step.")
        if self._is_static(variable) and not self._is_static(found):
            raise ModelError(f"{start} a static node can have only static parents.")
        earliest = -1 if isinstance(node, Utility) else 0
        if step is not None and not earliest <= lag <= step:
            raise ModelError(f"{start} that does not exist yet at step {step}.")
        if lag < earliest:
            raise ModelError(f"{start} only a utility can depend on the next step.")
        if found == variable and lag == 0:
            raise ModelError(f'{start} that is itself. The step before is "{name}[t-1]".')
        return Link(found, lag)

    def _check_starts(self, nodes: Sequence[Node]) -> None:
        for variable, name in enumerate(self.names):
            for step in range(max((link.lag for link in self.each[variable].links), default=0)):
                if (variable, step) not in self.initial:
                    raise ModelError(
                        f"At step {step}, some parents of {name} do not exist yet. Add a node "
                        f"named {at_step(name, step) if step else name!r} to initial=."
                    )
        for (variable, _), place in self.initial.items():
            first, later = nodes[place], nodes[variable]
            if type(first) is not type(later):
                raise ModelError(
                    f"{first.name} is a {type(first).__name__} node, but {later.name} is a "
                    f"{type(later).__name__} node at other steps."
                )
            entries = [list(getattr(node, "components", None) or ()) for node in (first, later)]
            if entries[0] != entries[1]:
                raise ModelError(
                    f"{first.name} must have the same entries as {later.name} at other steps, but "
                    f"has {entries[0] or 'one number'} against {entries[1] or 'one number'}."
                )

    def with_shared_states(self, nodes: Sequence[Node]) -> list[Node]:
        """Give all the nodes of a variable the fullest, or else the earliest, list of states."""
        fullest: dict[int, CPT] = {}
        for place in [*self.initial.values(), *range(len(self.names))]:
            if isinstance(node := nodes[place], CPT):
                best = fullest.setdefault(self.each[place].variable, node)
                if (len(node._domain), node._is_labelled) > (len(best._domain), best._is_labelled):
                    fullest[self.each[place].variable] = node
        shared = list(nodes)
        for place, (node, role) in enumerate(zip(nodes, self.each, strict=True)):
            if isinstance(node, CPT):
                shared[place] = node._over(fullest[role.variable]._domain)
            elif node._domain != nodes[role.variable]._domain:
                raise ModelError(f"{node.name} must have the same states as at other steps.")
        return shared
