"""What every kind of node has: a name, parents, and tables by the states of those parents."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, Literal, Self

import numpy as np

from pgm.arrays import is_sparse
from pgm.checks import as_list
from pgm.data.states import States
from pgm.data.table import Table
from pgm.errors import ModelError, listing
from pgm.frozen import Frozen, without_derived
from pgm.graph.variables import Name, as_name
from pgm.nodes.causes import Causes
from pgm.views.protocols import Listing


class Node(Frozen):
    """One variable of a directed model. A network holds copies `bound` to their parents' states."""

    _is_chance: ClassVar[bool] = True
    """False for decisions and utilities."""

    name: Name
    parents: tuple[Name, ...]
    _domain: States | None = None
    """The states, or None for a node whose values are numbers."""
    tables: Mapping[str, Table]
    """The parameters, by name. Once bound, row r of each is the r-th combination of parents."""
    _is_hidden = False
    """Whether the variable was never seen in the data that the model was fitted to."""
    _rule: Any = None
    """What `_tabulate` makes the tables from, where they must wait for the parents' states."""
    _inputs: tuple[States | None, ...] = ()
    """For each numeric parent, the labels of its entries if it is a vector. These come last."""

    def __init__(self, name: Name, parents: Name | Iterable[Name] = ()) -> None:
        self.name = as_name(name)
        self.tables = {}
        if isinstance(parents, set | frozenset):
            raise ModelError(f"Give the parents of {name} as a list: a set has no order.")
        if isinstance(parents, dict):
            raise ModelError(
                f"The parents of {name} are a list of names, and come after its table."
            )
        self.parents = () if parents is None else tuple(map(as_name, as_list(parents)))
        if len(set(self.parents)) < len(self.parents):
            twice = next(parent for parent in self.parents if self.parents.count(parent) > 1)
            raise ModelError(f"{name} lists its parent {twice!r} twice.")

    @property
    def states(self) -> tuple[Any, ...]:
        """The states, in declared order."""
        if self._domain is None:
            raise ModelError(
                f"{self.name} is a {type(self).__name__} node, which has numbers and not states."
            )
        return tuple(self._domain)

    @property
    def _discrete_parents(self) -> tuple[Name, ...]:
        """The parents whose states pick a row of the tables."""
        return self.parents[: len(self.parents) - len(self._inputs)]

    @property
    def _numeric_parents(self) -> tuple[Name, ...]:
        return self.parents[len(self.parents) - len(self._inputs) :]

    @property
    def _causes(self) -> Causes | None:
        """The parameters of a bound node, if it is noisy."""
        return self.tables if isinstance(self.tables, Causes) else None

    def _matrices(self) -> dict[str, Any]:
        """Return each table's numbers, with a row for each combination of the discrete parents."""
        return {key: table.values for key, table in self.tables.items()}

    def _joined_to(self, parents: Sequence["Node"]) -> Self:
        """Return this node checked against the nodes of its `parents`, and `bound` to them."""
        domains = []
        for parent in parents:
            if parent._domain is None:
                raise ModelError(parent._as_parent_of(self))
            domains.append(parent._domain)
        return self._bound(domains)

    def _as_parent_of(self, child: "Node") -> str:
        """Return why this node, which has no states, cannot pick the rows of `child`'s table."""
        return (
            f"{child.name} has the parent {self.name}, but a {type(self).__name__} node cannot "
            "have children."
        )

    def _bound(self, domains: Sequence[States]) -> Self:
        """Return this node with its rows matched to its parents' states, and in their order."""
        if self._rule is not None:
            return self._changed(tables=self._tabulate(domains), _rule=None)
        tables = {key: table.aligned(self.name, domains) for key, table in self.tables.items()}
        is_bound = isinstance(self.tables, MappingProxyType) and tables == self.tables
        return self if is_bound else self._changed(tables=tables)

    def _tabulate(self, domains: Sequence[States]) -> dict[str, Table]:
        """Return the tables that `_rule` gives for parents with these states."""
        raise NotImplementedError

    def _known_tables(self) -> Mapping[str, Table]:
        """Return the tables, or raise `ModelError` if they still wait for the parents' states."""
        if self._rule is not None:
            raise ModelError(
                f"The table of {self.name} depends on the states of its parents. Put it in a "
                f"network, then ask for it from net.node({self.name!r})."
            )
        return self.tables

    def _renamed(self, name: Name, parents: Sequence[Name]) -> Self:
        """Return this node under other names, sharing its tables."""
        domain = None if self._domain is None else self._domain.renamed(name)
        return self._changed(name=name, parents=tuple(parents), _domain=domain)

    def _changed(self, **fields: Any) -> Self:
        return self._of(**without_derived(type(self), vars(self)) | fields)

    @classmethod
    def _of(cls, **fields: Any) -> Self:
        """Return the node that has these `fields`, taken to be valid."""
        node = object.__new__(cls)
        node._hold(fields)
        return node

    def _hold(self, fields: dict[str, Any]) -> None:
        """Take these `fields`, with a read-only view in place of a plain dict of tables."""
        vars(self).update(fields)
        if type(self.tables) is dict:
            vars(self)["tables"] = MappingProxyType(dict(self.tables))

    __setstate__ = _hold

    def __getstate__(self) -> dict[str, Any]:
        is_view = isinstance(self.tables, MappingProxyType)
        return vars(self) | {"tables": dict(self.tables) if is_view else self.tables}

    def _saved(self) -> dict[str, Any]:
        """Return what a file holds of a bound node, beside its name and its discrete parents."""
        return self._matrices()

    def _listing(self, height: int | None, width: int | None) -> Listing:
        """Return the parameters of a bound node, with at least so many rows and columns of them."""
        levels = next(iter(self.tables.values())).levels
        rows = zip(*[table.values for table in self.tables.values()], strict=True)
        return Listing(self._discrete_parents, levels, list(self.tables), rows)

    def _settings(self) -> tuple[Any, ...]:
        """Return whatever else makes two nodes of this kind differ."""
        return ()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, type(self))
            and (self.name, self.parents, self._domain)
            == (other.name, other.parents, other._domain)
            and (self._rule, self._settings()) == (other._rule, other._settings())
            and self.tables.keys() == other.tables.keys()
            and all(self._same_table(other, key) for key in self.tables)
        )

    def _same_table(self, other: Self, key: str) -> bool:
        """Compare by label, since a node outside a network has its rows in any order."""
        mine, theirs = self.tables[key], other.tables[key]
        if mine.positional or not mine.levels:
            mine, theirs = theirs, mine
        if theirs.levels and len(mine.levels) != len(theirs.levels):
            return False
        try:
            domains = [States(self.name, level) for level in mine.levels]
            first, second = (table.aligned(self.name, domains).values for table in (mine, theirs))
        except ModelError:
            return mine is theirs
        return same_numbers(first, second)

    def __hash__(self) -> int:
        return hash((self.name, self.parents))

    def _heading(self) -> str:
        given = f" | {', '.join(map(str, self.parents))}" if self.parents else ""
        return f"{self.name}{given}"

    @property
    def _role(self) -> Literal["chance", "decision", "utility"]:
        """The part that this node plays in a decision network."""
        if self._is_chance:
            return "chance"
        return "utility" if self._domain is None else "decision"

    def _summary(self) -> str:
        """Return the one line that stands for this node in a network's text."""
        kind = [] if self._domain is not None and self._is_chance else [type(self).__name__]
        states = [] if self._domain is None else [listing(self._domain.labels, most=6)]
        return f"{self._heading()}: {' among '.join(kind + states)}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._heading()})"


def same_numbers(first: Any, second: Any) -> bool:
    """Return whether two arrays, dense or sparse, are equal."""
    if first.shape != second.shape:
        return False
    if is_sparse(first) or is_sparse(second):
        return not (first != second).sum()
    return bool(np.array_equal(first, second))
