"""A network as a reader collects it, and its checking. The formats with names all share this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from pgm.arrays import Flags, Floats
from pgm.data.states import States
from pgm.drawing.sketch import Sketch
from pgm.errors import FormatError, PGMError, repair
from pgm.formats import limits
from pgm.formats.distributions import as_distributions, check_unreachable, from_counts
from pgm.formats.normals import gaussian_of
from pgm.formats.sketches import read_sketch
from pgm.formats.source import at_line, check_decoded, within
from pgm.formats.tables import Family, NodeReader
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork
from pgm.nodes.cpt import CPT
from pgm.nodes.decision import Decision, Utility
from pgm.nodes.node import Node

Kind: TypeAlias = Literal["chance", "decision", "utility", "continuous"]
TableReader: TypeAlias = Callable[[Family], Floats]


@dataclass(slots=True)
class Definition:
    """A node's parents, and how to read its table once their states are known."""

    line: int
    parents: Sequence[str] = ()
    table: TableReader | None = None


class Draft:
    """Variables and their definitions, which a file may give in any order.

    With `counts`, each row of a table is divided by its sum, whatever that is.
    """

    def __init__(self, counts: bool = False) -> None:
        self._counts = counts
        self.domains: dict[str, States | None] = {}
        """The states of each variable, or None for a utility or a number."""
        self.definitions: dict[str, Definition] = {}
        self.positions: dict[str, str] = {}
        self.labels: dict[str, str] = {}
        """The text of each variable's position and display name, where the file has them."""
        self._declared: dict[str, tuple[Kind, int]] = {}
        self._zero_rows: list[tuple[Family, Flags]] = []

    def declare(self, name: str, kind: Kind, states: Sequence[str], line: int) -> None:
        """Add a variable. The states of a utility are ignored."""
        check_decoded(name + "".join(states), line)
        if name in self._declared:
            raise at_line(line, f"{name} was already declared at line {self._declared[name][1]}.")
        if not name:
            raise at_line(line, "A variable has no name.")
        if kind in ("utility", "continuous"):
            self.domains[name] = None
        elif states and len(set(states)) == len(states):
            self.domains[name] = States.unchecked(name, tuple(states))
        else:
            with within(f"line {line}"):
                self.domains[name] = States(name, states)
        self._declared[name] = kind, line

    def define(self, name: str, definition: Definition) -> None:
        """Give a variable its parents and table."""
        if (first := self.definitions.setdefault(name, definition)) is not definition:
            raise at_line(definition.line, f"{name} already has a table, at line {first.line}.")

    def sketch(self, y_is_up: bool) -> Sketch:
        """Return the positions and display names, once the network has been built."""
        parents = {name: self.definitions[name].parents for name in self._declared}
        return read_sketch(parents, self.positions, self.labels, y_is_up)

    def network(self, memory: bool = True) -> BayesNet | DecisionNetwork:
        """Return the network. Any decisions in it have `memory`."""
        nodes = self.nodes(zero_rows=True)
        tables = [node for node in nodes if isinstance(node, CPT)]
        model: BayesNet | DecisionNetwork
        if len(tables) == len(nodes):
            model = BayesNet._from_bound(tables)
        elif all(node._is_chance for node in nodes):
            model = BayesNet(nodes)
        else:
            model = DecisionNetwork(nodes, memory)
        if self._zero_rows:
            check_unreachable(model.nodes, self._zero_rows)
        return model

    def nodes(self, zero_rows: bool = False) -> list[Node]:
        """Return the nodes in declared order; with `zero_rows`, such rows become uniform."""
        nodes: dict[str, Node] = {}
        chance, tables = [], []
        for family in self._families():
            try:
                if isinstance(reader := self.definitions[family.name].table, NodeReader):
                    nodes[family.name] = reader.read(family)
                elif self._declared[family.name][0] == "chance":
                    chance.append(family)
                    tables.append(self._table(family))
                else:
                    nodes[family.name] = self._not_chance(family)
            except PGMError as error:
                raise at_line(self.definitions[family.name].line, error) from None
        sound = as_distributions(tables) or [
            self._mended(family, table, zero_rows)
            for family, table in zip(chance, tables, strict=True)
        ]
        for family, table in zip(chance, sound, strict=True):
            nodes[family.name] = family.cpt(table, checked=True)
        return [nodes[name] for name in self._declared]

    def _mended(self, family: Family, table: Floats, zero_rows: bool) -> Floats:
        """Return counts and rows of zeros as distributions, or say what is wrong with `table`."""
        if self._counts:
            table = from_counts(table)
        zeros = np.asarray(~table.any(axis=1))
        if zero_rows and zeros.any():
            self._zero_rows.append((family, zeros))
            table = np.where(zeros[:, None], 1 / family.width, table)
        with within(f"line {self.definitions[family.name].line}"):
            return (as_distributions([table]) or [family.cpt(table.copy()).values])[0]

    def _families(self) -> list[Family]:
        """Return each variable with its parents, having checked that their tables can be held."""
        if not self._declared:
            raise FormatError("The file declares no variables.")
        for name, definition in self.definitions.items():
            if name not in self._declared:
                raise at_line(definition.line, f"There is a table for {self._unknown(name)}")
        families, size = [], 0
        for name, (kind, line) in self._declared.items():
            if name not in self.definitions:
                self.definitions[name] = Definition(line)
            definition = self.definitions[name]
            family = Family.of(name, self.domains[name], self._parents(name, definition))
            if kind != "decision" and not isinstance(definition.table, NodeReader):
                size += family.rows * family.width
            limits.check_numbers(size, name)
            families.append(family)
        return families

    def _parents(self, name: str, definition: Definition) -> list[States]:
        """Return the states of the parents that are discrete."""
        parents = []
        for parent in definition.parents:
            if (domain := self.domains.get(parent)) is not None:
                parents.append(domain)
            elif not (self.is_continuous(parent) and self.is_continuous(name)):
                raise at_line(definition.line, f"{name} has the parent {self._no_parent(parent)}")
        if len(set(definition.parents)) < len(definition.parents):
            raise at_line(definition.line, f"{name} lists one of its parents twice.")
        return parents

    def _no_parent(self, name: str) -> str:
        if self.is_continuous(name):
            return f"{name}, which only a continuous node may have."
        if name in self.domains:
            return f"{name}, but a utility cannot have children."
        return self._unknown(name)

    def is_continuous(self, name: str) -> bool:
        """Return whether `name` has been declared as a number."""
        return name in self._declared and self._declared[name][0] == "continuous"

    def numeric_parents(self, name: str) -> list[str]:
        """Return the continuous parents of a variable that has its definition."""
        return list(filter(self.is_continuous, self.definitions[name].parents))

    def _unknown(self, name: str) -> str:
        return f"{name!r}, which is not declared. {repair(name, self._declared)}"

    def _table(self, family: Family) -> Floats:
        if (read := self.definitions[family.name].table) is None:
            raise FormatError(f"{family.name} has no table of numbers.")
        return read(family)

    def _not_chance(self, family: Family) -> Node:
        parents = self.definitions[family.name].parents
        if self.is_continuous(family.name):
            return gaussian_of(family, self.numeric_parents(family.name), self._table(family))
        if family.domain is not None:
            return Decision(family.name, family.domain.labels, parents)
        limits.check_axes(len(parents), family.name)
        values = self._table(family).reshape([len(parent) for parent in family.parents])
        return Utility(family.name, values, parents)
