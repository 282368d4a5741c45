"""Edits of a directed model. Each returns a new model, and leaves the old one as it was."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Self, cast

import pandas as pd

from pgm.checks import is_number
from pgm.data.states import States
from pgm.errors import ModelError, PGMError, listing
from pgm.graph.variables import Name, Names, as_name
from pgm.networks.averaging import Context, without_parents
from pgm.networks.differences import Difference, Side, differences
from pgm.networks.network import Network, node_list
from pgm.networks.renaming import by_position, relabelled, renamed_training
from pgm.nodes.node import Node
from pgm.nodes.rewiring import domains_of, reversed_arc, with_labels, with_parents


class Editing(Network):
    """A network that can be edited. A template that loses its shape becomes the general network.

    An edit keeps positions and labels, and what each unchanged node remembers of its data. Only
    `rename` keeps `training`, which describes the model as a whole.
    """

    _with_decisions: ClassVar[Callable[..., Any]]
    """Builds a decision network. That class stands on `BayesNet`, and so fills this in itself."""

    def add(self, *nodes: Node | Iterable[Node]) -> Self:
        """Return the model with more nodes.

        Parameters
        ----------
        *nodes
            The nodes of new variables. To change the node of an old one, use `replace`.

        Returns
        -------
        Network
            A `BayesNet` that gains a decision or a utility becomes a `DecisionNetwork`.

        Examples
        --------
        >>> from pgm import CPT, gallery
        >>> gallery.sprinkler().add(CPT("Slip", {True: 0.2, False: 0}, "WetGrass")).variables[-1]
        'Slip'
        """
        return self._edited([*self.nodes, *self._new(nodes)])

    def remove(self, *variables: Names) -> Self:
        """Return the model without some variables. Their children change as by `remove_arc`.

        Parameters
        ----------
        *variables
            Their names.

        Returns
        -------
        Network
            Removing variables that have no children leaves the rest distributed as before.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().remove("Sprinkler").parents("WetGrass")
        ('Rain',)
        """
        gone = {self.variables[at] for each in variables for at in self._names.select(each)}
        nodes = []
        for node in self.nodes:
            if self._variable_of(node.name) not in gone:
                spelt = self._spelt(node)
                lost = [parent for parent in spelt.parents if self._variable_of(parent) in gone]
                nodes.append(self._without(spelt, lost) if lost else node)
        return self._edited(nodes, {name: name for name in self.variables if name not in gone})

    def rename(
        self,
        names: Mapping[Any, Name] | None = None,
        states: Mapping[Any, Mapping[Any, Any] | Sequence[Any]] | None = None,
    ) -> Self:
        """Return the same model, with other names for some variables and states.

        Parameters
        ----------
        names
            `{old: new}`.
        states
            By a variable's old name: `{old: new}`, or a new label for each state in order.

        Returns
        -------
        Network
            Of the same kind, with the same numbers.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> net = sprinkler().rename({"Cloudy": "Sky"}, {"Cloudy": {True: "grey", False: "blue"}})
        >>> net.states("Sky")
        ('grey', 'blue')
        """
        asked = by_position(names, self._names, "names")
        new = {old: as_name(asked.get(at, old)) for at, old in enumerate(self.variables)}
        domains = {
            self.variables[at]: relabelled(self.nodes[at], labels)
            for at, labels in by_position(states, self._names, "states").items()
        }

        def lookup(name: Name) -> Node:
            node = self._lookup(name)
            domain = domains.get(self._variable_of(name))
            return node._changed(_domain=domain) if domain else node

        def parents_of(node: Node) -> list[States]:
            return domains_of(node.parents, lookup)

        name_of = partial(self._renamed, new)
        nodes = [
            with_labels(node, lookup(node.name)._domain, parents_of(node))._renamed(
                name_of(node.name), list(map(name_of, node.parents))
            )
            for node in self.nodes
        ]
        training = self.training and renamed_training(
            self.training, name_of, lambda name: [d.labels for d in parents_of(self.node(name))]
        )
        return self._restore(nodes, self._settings_for(new), training, self._sketch.renamed(new))

    def add_arc(self, parent: Name, child: Name) -> Self:
        """Return the model with one more arc, which has no effect until it is fitted or replaced.

        Parameters
        ----------
        parent, child
            Its ends. Over time, `parent` may look back, as in "Rain[t-1]".

        Returns
        -------
        Network
            With the same joint distribution: rows are repeated, and a coefficient is 0.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().add_arc("Cloudy", "WetGrass").parents("WetGrass")
        ('Sprinkler', 'Rain', 'Cloudy')
        """
        node, name = self._arc(parent, child)
        if name in node.parents:
            raise ModelError(f"The arc {name} -> {node.name} is there already.")
        wider = with_parents(node, [*node.parents, name], self._lookup)
        return self._with(*self._before(node, name), wider)

    def remove_arc(self, parent: Name, child: Name) -> Self:
        """Return the model in which `child` is averaged over `parent`, given its other parents.

        In that average a decision takes each allowed action equally often. Over time, it is taken
        at the first step that the child's node serves.

        Parameters
        ----------
        parent, child
            The ends of the arc.

        Returns
        -------
        Network
            A numeric child keeps its kind and its mean, and a Gaussian one its variance too.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().remove_arc("Cloudy", "Rain").cpt("Rain").to_numpy().tolist()
        [[0.5, 0.5]]
        """
        node, name = self._present_arc(parent, child)
        return self._with(self._without(node, [name]))

    def reverse_arc(self, parent: Name, child: Name) -> Self:
        """Return the model with an arc turned round by Bayes' rule.

        Parameters
        ----------
        parent, child
            The ends of the arc: both discrete chance variables, or both Gaussian.

        Returns
        -------
        Network
            With the same joint distribution, for which each end takes on the other's parents.

        Examples
        --------
        >>> from pgm.gallery import sprinkler
        >>> sprinkler().reverse_arc("Cloudy", "Rain").parents("Cloudy")
        ('Rain',)
        """
        node, name = self._present_arc(parent, child)
        return self._with(*self._reversed(name, node))

    def diff(self, other: Network, tol: float = 1e-12) -> pd.DataFrame:
        """Return the variables, states, arcs and rows in which `other` differs from this model.

        Parameters
        ----------
        other
            A directed model. The order of its nodes, and of each one's parents, does not count.
        tol
            Numbers are the same if they differ by at most this share of the greater.

        Returns
        -------
        DataFrame
            `variable`; `what` differs: "variable", "states", "arc", "row" or "setting"; `where`;
            and the thing `before`, in this model, and `after`. It is empty if nothing differs.

        Examples
        --------
        >>> from pgm import CPT, gallery
        >>> net = gallery.sprinkler()
        >>> net.diff(net.replace(CPT("Cloudy", 0.75))).loc[0, "after"]
        {True: 0.75, False: 0.25}
        """
        if not isinstance(other, Editing):
            raise ModelError(f"diff compares directed networks, not a {type(other).__name__}.")
        if not (is_number(tol) and tol >= 0):
            raise ModelError(f"tol is a number that is at least 0, not {tol!r}.")
        old, new = (
            {node.name: Side(model._spelt(node), model._lookup) for node in model.nodes}
            for model in (self, other)
        )
        found = [each for v in old | new for each in differences(old.get(v), new.get(v), tol)]
        for key, before in self._setting_values.items():
            after = other._setting_values.get(key, before)
            if before != after and not (key == "static" and set(before) == set(after)):
                found.append(Difference(None, "setting", key, before, after))
        return pd.DataFrame(found, columns=list(Difference._fields), dtype=object)

    def _new(self, given: Iterable[Node | Iterable[Node]]) -> list[Node]:
        nodes = [node for each in given for node in node_list(each)]
        if known := [node.name for node in nodes if self._names.find(node.name) is not None]:
            raise ModelError(f"The model has {listing(known)} already. To change it, use replace.")
        return nodes

    def _arc(self, parent: Name, child: Name) -> tuple[Node, Name]:
        """Return the node of `child`, and the name that it has, or would have, for `parent`."""
        return self.node(child), self.node(parent).name

    def _present_arc(self, parent: Name, child: Name) -> tuple[Node, Name]:
        node, name = self._arc(parent, child)
        if name not in node.parents:
            raise ModelError(
                f"There is no arc {name} -> {node.name}. The parents of {node.name} are: "
                f"{listing(node.parents) or 'none'}."
            )
        return node, name

    def _without(self, node: Node, lost: Sequence[Name]) -> Node:
        return without_parents(node, lost, self._lookup, partial(self._context, node))

    def _reversed(self, parent: Name, child: Node) -> Sequence[Node]:
        others = [each for each in child.parents if each != parent]
        if paths := [each for each in others if parent in self.dag.ancestors(each)]:
            raise ModelError(
                f"Reversing {parent} -> {child.name} would make a cycle, since {parent} also "
                f"leads there through {paths[0]}. Reverse or remove an arc of that path first."
            )
        return reversed_arc(self.node(parent), child, self._lookup)

    def _with(self, *nodes: Node) -> Self:
        """Return the model with these `nodes`, in place of any of the same names."""
        return self._edited(list({node.name: node for node in (*self.nodes, *nodes)}.values()))

    def _edited(
        self, nodes: Sequence[Node], names: Mapping[Name, Name] | None = None, **settings: Any
    ) -> Self:
        """Return the model of `nodes`, of the narrowest of our own kinds that can hold them."""
        settings = (self._setting_values if names is None else self._settings_for(names)) | settings
        if not nodes:
            raise ModelError("A network needs at least one node.")
        kinds = [kind for kind in type(self).__mro__ if issubclass(kind, Editing)]
        general = next(kind for kind in kinds if kind.__module__.startswith(f"{__package__}."))
        for kind in kinds[: kinds.index(general)]:
            # A class between a template and its network may only share code.
            if kind is type(self) or "_check" in vars(kind):
                with suppress(PGMError):
                    return cast(Self, kind._restore(nodes, settings, sketch=self._sketch))
        return cast(Self, general._general(nodes, settings, self._sketch))

    @classmethod
    def _general(cls, nodes: Sequence[Node], settings: dict[str, Any], sketch: Any) -> Network:
        if cls._settings or all(node._is_chance for node in nodes):
            return cls._restore(nodes, settings, sketch=sketch)
        return cast(Network, cls._with_decisions(nodes)._sketched(sketch))

    def _settings_for(self, names: Mapping[Name, Name]) -> dict[str, Any]:
        """Return the settings, when the variables that stay have these new `names`."""
        settings = self._setting_values
        if "target" in settings:
            settings["target"] = names.get(settings["target"], settings["target"])
        if "static" in settings:
            settings["static"] = tuple(names[v] for v in settings["static"] if v in names)
        return settings

    def _context(self, node: Node) -> Context:
        """Return the Bayes net in which to average over the parents of `node`."""
        raise NotImplementedError

    # Over time a name may carry a step, and a variable may have several nodes.

    def _renamed(self, names: Mapping[Name, Name], name: Name) -> Name:
        return names[name]

    def _spelt(self, node: Node) -> Node:
        """Return one of our nodes, with each parent under its one standard name."""
        return node

    def _before(self, node: Node, parent: Name) -> Sequence[Node]:
        """Return the nodes that must stand in for `node` until its new `parent` exists."""
        return ()
