"""Edits of a dynamic network, in which a name may carry a step."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from pgm.errors import ModelError
from pgm.graph.steps import at_step, split_step
from pgm.graph.variables import Name
from pgm.networks.averaging import Context
from pgm.networks.editing import Editing
from pgm.networks.roles import Link, Roles
from pgm.networks.timeline import Timeline, with_steps
from pgm.nodes.node import Node
from pgm.nodes.rewiring import reversed_arc


class EditingInTime(Timeline, Editing):
    """An arc into `X` is one into its repeating node, and an arc into `X[0]` one at that step."""

    def add(
        self,
        *nodes: Node | Iterable[Node],
        initial: Node | Iterable[Node] = (),
        static: Node | Iterable[Node] = (),
    ) -> Self:
        """Return the model with more nodes.

        Parameters
        ----------
        *nodes
            The repeating nodes of new variables, and any initial ones named like `X[0]`.
        initial, static
            More nodes, as in `DynamicBayesNet`.

        Returns
        -------
        DynamicBayesNet
            Or the same template, if it keeps its shape.

        Examples
        --------
        >>> from pgm import CPT, gallery
        >>> gallery.umbrella_world().add(CPT("Boots", {True: 0.7, False: 0.1}, "Rain")).variables
        ('Rain', 'Umbrella', 'Boots')
        """
        first = with_steps(initial)
        timeless = self._new([static])
        old = len(self.static)
        every = [*self.nodes[:old], *timeless, *self.nodes[old:], *self._new(nodes), *first]
        every.sort(key=lambda node: bool(split_step(node.name)))
        return self._edited(every, static=(*self.static, *(node.name for node in timeless)))

    def _renamed(self, names: Mapping[Name, Name], name: Name) -> Name:
        variable = self._variable_of(name)
        if str(names[variable]).endswith("]") and names[variable] != variable:
            raise ModelError(f"Give {variable} a name without a step, not {names[variable]!r}.")
        step = str(name).removeprefix(str(variable))
        return f"{names[variable]}{step}" if step else names[variable]

    def _spelt(self, node: Node) -> Node:
        links = self._roles[self._place(node.name)].links
        return node._renamed(node.name, list(map(self._name_of, links)))

    def _node_at(self, name: Name, step: int | None) -> Node:
        """Return the node that serves a variable at `step`, named for it; or the repeating one."""
        if step is None:
            return self._spelt(self.node(name))
        node = self._spelt(self.node(at_step(name, step)))
        return node._renamed(at_step(name, step), node.parents)

    def _served(self, node: Node) -> tuple[int, int | None]:
        """Return the variable of `node`, and the step if it serves just one."""
        name, step = split_step(node.name) or (node.name, None)
        return self._names.position(name), step

    def _link(self, node: Node, parent: Name) -> Link:
        return Roles(self.nodes, self._names, len(self.static)).link(
            node, *self._served(node), parent
        )

    def _arc(self, parent: Name, child: Name) -> tuple[Node, Name]:
        name, step = split_step(child) or (str(child).removesuffix("[t]"), None)
        node = self._node_at(name, step)
        return node, self._name_of(self._link(node, parent))

    def _before(self, node: Node, parent: Name) -> Sequence[Node]:
        variable, step = self._served(node)
        steps = range(self._link(node, parent).lag) if step is None else ()
        return [self._node_at(node.name, at) for at in steps if (variable, at) not in self._initial]

    def _reversed(self, parent: Name, child: Node) -> Sequence[Node]:
        link = self._link(child, parent)
        variable, step = self._served(child)
        if link.lag or self._is_static(link.variable) != self._is_static(variable):
            raise ModelError(
                f"The arc {parent} -> {child.name} runs from one step to another, so it cannot be "
                "reversed at every step. Reverse it in unroll(steps)."
            )
        # The repeating nodes must go on making pairs, so each special step gets both its own.
        special = sorted({at for of, at in self._initial if of in (variable, link.variable)})
        nodes: list[Node] = []
        for at in [None, *special] if step is None else [step]:
            pair = self._node_at(parent, at), self._node_at(self.variables[variable], at)
            if parent not in pair[1].parents:
                nodes += pair
                continue
            plain = [n._renamed(self._variable_of(n.name), n.parents) for n in pair]
            turned = reversed_arc(plain[0], plain[1], self._lookup)
            nodes += [n._renamed(old.name, n.parents) for n, old in zip(turned, pair, strict=True)]
        return nodes

    def _context(self, node: Node) -> Context:
        variable, step = self._served(node)
        if step is None:
            step = next(at for at in range(self._warmup + 1) if (variable, at) not in self._initial)
        names: dict[Name, Name] = {node.name: self._name_at(variable, step)}
        for parent in node.parents:
            link = self._link(node, parent)
            names[parent] = self._name_at(link.variable, step - link.lag)
        return self.unroll(step + 1)._context(node)[0], names
