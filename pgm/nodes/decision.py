"""The nodes that turn a Bayes net into a decision network."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm.arrays import Floats, Ints, Sparse, dense, is_sparse
from pgm.checks import as_list
from pgm.data.foreign import in_pandas
from pgm.data.states import States
from pgm.data.table import Table, assignment, named_parents, numbers, read_table
from pgm.errors import ModelError, listing, repair
from pgm.graph.variables import Name, Names
from pgm.memory import require
from pgm.nodes.cpt_forms import widened
from pgm.nodes.node import Node
from pgm.views.protocols import Listing

ByParents: TypeAlias = Mapping[Any, object] | pd.Series | pd.DataFrame | Callable[..., object]

_ALWAYS_DENSE = 4096


class Decision(Node):
    """A choice among `actions`, made knowing the variables that it `observes`.

    Parameters
    ----------
    allowed
        The actions open at each observation: a dict or Series from observation (a tuple, for
        several) to a list of actions, where an observation left out allows them all; a function
        of the observed states that returns such a list; or booleans, as a DataFrame with a column
        for each action or an array of shape (*observes, actions).

    Examples
    --------
    >>> Decision("Sail", ["go", "stay"], observes="Sea", allowed={"stormy": ["stay"]})
    Decision(Sail | Sea) among 'go', 'stay'
    """

    _is_chance = False
    _domain: States

    def __init__(
        self,
        name: Name,
        actions: Iterable[Hashable],
        observes: Names = (),
        allowed: ByParents | Iterable[object] | None = None,
    ) -> None:
        super().__init__(name, observes)
        self._domain = States(self.name, actions)
        if isinstance(allowed, pd.Series) and allowed.index.nlevels > 1:
            keys = Table.indexed(self.name, self.parents, allowed.index, allowed.to_numpy())
            allowed = allowed.set_axis(keys.index(self.parents))
        if isinstance(allowed, Mapping | pd.Series):
            self._rule = {key: self._open(choices) for key, choices in allowed.items()}
            if len(self._rule) < len(allowed):
                raise self._repeated()
        elif isinstance(allowed, pd.DataFrame):
            flags = widened(numbers(self.name, allowed), allowed.columns.tolist(), self._domain)
            rows = Table.indexed(self.name, self.parents, allowed.index, flags)
            self.tables = self._limits(rows if self.parents or len(flags) > 1 else Table(flags))
        elif callable(allowed):
            self._rule = allowed
        elif isinstance(allowed, np.ndarray):
            is_whole = allowed.ndim == 1 and allowed.dtype.kind in "iu"
            if is_whole and None not in map(self._domain.find, allowed):
                raise self._two_readings(allowed)
            self.tables = self._limits(read_table(self.name, self.parents, allowed, depth=1))
        elif allowed is not None:
            self.tables = self._limits(Table(np.array([self._open(allowed)])))

    @property
    def actions(self) -> tuple[Any, ...]:
        """The actions, in declared order."""
        return self.states

    @property
    def observes(self) -> tuple[Name, ...]:
        """The variables seen just before deciding, apart from any that are remembered."""
        return self.parents

    @property
    def allowed(self) -> pd.DataFrame | None:
        """Whether each action (a column) is open at each observation; None if all always are."""
        if (table := self._known_tables().get("allowed")) is None:
            return None
        return pd.DataFrame(table.values > 0, table.index(self.parents), self._domain.index)

    def _saved(self) -> dict[str, Any]:
        return {"actions": self._domain} | {key: each > 0 for key, each in super()._saved().items()}

    def _open(self, choices: Any) -> list[float]:
        """Return 1 for each action in `choices`, which is one action or several, and else 0."""
        is_action = isinstance(choices, tuple) and self._domain.find(choices) is not None
        listed = [choices] if is_action else as_list(choices)
        has_flags = any(isinstance(each, bool | np.bool_) for each in listed)
        if has_flags and not any(isinstance(action, bool) for action in self._domain):
            raise self._two_readings(choices)
        places = [self._domain.position(action, ModelError) for action in listed]
        if isinstance(choices, Mapping) or (has_flags and len(set(places)) < len(places)):
            raise self._two_readings(choices)
        return [float(place in places) for place in range(len(self._domain))]

    def _two_readings(self, choices: object) -> ModelError:
        return ModelError(
            f"What {self.name} allows is given as {choices!r}, which may be actions or flags. "
            "Give a plain list of the actions, or all of allowed= as an array of booleans."
        )

    def _repeated(self) -> ModelError:
        return ModelError(
            f"What {self.name} allows lists one observation twice. Give each a list of actions."
        )

    def _limits(self, table: Table) -> dict[str, Table]:
        flags = table.values
        if flags.shape[1] != len(self._domain) or not ((flags == 0) | (flags == 1)).all():
            raise ModelError(
                f"A table of what {self.name} allows needs True or False for each of its actions, "
                f"{listing(self._domain.labels)}."
            )
        if not (some := flags.any(axis=1)).all():
            where = table.where(self.parents, int(some.argmin()))
            raise ModelError(f"{self.name} is allowed no action{where}. Allow at least one.")
        return {} if flags.all() else {"allowed": table}

    def _tabulate(self, domains: Sequence[States]) -> dict[str, Table]:
        shape = (*map(len, domains), len(self._domain))
        require(8 * prod(shape), f"The table of what {self.name} allows", "Let it observe less.")
        if isinstance(self._rule, dict):
            rows = {self._observation(key, domains): row for key, row in self._rule.items()}
            if len(rows) < len(self._rule):
                raise self._repeated()
            flags = np.ones(shape)
            for cell, row in rows.items():
                flags[cell] = row
        else:
            flags = np.array([self._open(self._rule(*seen)) for seen in product(*domains)])
        return self._limits(Table.grid(domains, flags.reshape(-1, len(self._domain))))

    def _observation(self, key: Any, domains: Sequence[States]) -> tuple[int, ...]:
        labels = (key,) if len(domains) == 1 else key
        if not isinstance(labels, tuple) or len(labels) != len(domains):
            raise ModelError(
                f"{self.name} has allowed actions for {key!r}, but each key needs one state for "
                f"each variable in observes= ({listing(self.parents) or 'there are none'})."
            )
        return tuple(d.position(at, ModelError) for d, at in zip(domains, labels, strict=True))

    def __repr__(self) -> str:
        return f"{super().__repr__()} among {listing(self._domain.labels)}"


class Utility(Node):
    """What each combination of its parents' states is worth. A network's utilities add.

    Parameters
    ----------
    table
        A dict from parent states to a number; a Series with an index level for each parent; a
        long DataFrame with a column for each parent and `utility`; a DataFrame whose columns are
        the states of one parent; an array with an axis for each parent; or a function of the
        parents' states.

    Examples
    --------
    >>> Utility("Fuel", {"go": -15, "stay": -5}, parents="Sail")
    Utility(Fuel | Sail)
    Sail
    go     -15.0
    stay    -5.0
    """

    _is_chance = False

    def __init__(self, name: Name, table: ByParents | ArrayLike, parents: Names = ()) -> None:
        super().__init__(name, parents)
        if callable(table):
            self._rule = table
            return
        table = in_pandas(table)
        if isinstance(table, pd.DataFrame):
            table = self._stacked(table)
        elif isinstance(table, Mapping) and len(self.parents) > 1:
            table = _flattened(table)
        super().__init__(name, self.parents or named_parents(table))
        self.tables = self._finite(read_table(self.name, self.parents, table))

    @classmethod
    def _from_rows(cls, name: Name, parents: Sequence[States], values: Sparse) -> "Utility":
        """Return the node for utilities in order, with the last of `parents` fastest.

        A large sparse matrix, with a column for each state of that parent, stays as it is.
        """
        if not is_sparse(values) or prod(values.shape) <= _ALWAYS_DENSE:
            values = dense(values).ravel()
        if not np.isfinite(values.data if is_sparse(values) else values).all():
            raise ModelError(f"The utility {name} needs finite numbers.")
        names = tuple(parent.name for parent in parents)
        return cls._of(name=name, parents=names, tables={"utility": Table.grid(parents, values)})

    def _stacked(self, frame: pd.DataFrame) -> "pd.Series[Any]":
        """Return a long or a wide DataFrame as a Series with a level for each parent."""
        for column in ("utility", self.name):
            if column in frame.columns:
                others = [each for each in frame.columns if each != column]
                for parent in self.parents if others else ():
                    if parent not in others:
                        raise ModelError(
                            f"The table of {self.name} has no column for its parent {parent!r}. "
                            + repair(parent, others)
                        )
                return (frame.set_index(list(self.parents) or others) if others else frame)[column]
        levels = [*frame.index.names, *frame.columns.names]
        unnamed = iter([parent for parent in self.parents if parent not in levels])
        names = [next(unnamed, None) if level is None else level for level in levels]
        rows, columns = np.indices(frame.shape).reshape(2, -1)
        axes = frame.index.take(rows), frame.columns.take(columns)
        labels = [axis.get_level_values(at) for axis in axes for at in range(axis.nlevels)]
        return pd.Series(frame.to_numpy().ravel(), pd.MultiIndex.from_arrays(labels, names=names))

    def _finite(self, table: Table) -> dict[str, Table]:
        if not (finite := np.isfinite(table.values)).all():
            row = int(finite.argmin())
            raise ModelError(
                f"The utility {self.name} is {table.values[row]}{table.where(self.parents, row)}. "
                "Give a finite number, and rule actions out with Decision(…, allowed=)."
            )
        return {"utility": table}

    def _bound(self, domains: Sequence[States]) -> Self:
        # Only a dense table can be put in another order.
        table = self.tables.get("utility")
        if table and is_sparse(table.values) and table.levels != tuple(d.labels for d in domains):
            return self._holding(self.values)._bound(domains)
        return super()._bound(domains)

    def _tabulate(self, domains: Sequence[States]) -> dict[str, Table]:
        advice = "Split it into several utilities, which add."
        require(8 * prod(map(len, domains)), f"The table of {self.name}", advice)
        values = np.empty(prod(map(len, domains)))
        for row, states in enumerate(product(*domains)):
            worth = self._rule(*states)
            try:
                values[row] = float(worth)
            except (TypeError, ValueError):
                raise ModelError(
                    f"The function of {self.name} gives {worth!r} for "
                    f"{assignment(self.parents, states)}; a utility is a number."
                ) from None
        return self._finite(Table.grid(domains, values))

    @property
    def _table(self) -> Table:
        return self._known_tables()["utility"]

    def _matrices(self) -> dict[str, Any]:
        return {"utility": self.values}

    def _saved(self) -> dict[str, Any]:
        return {"table": self._table.values}

    def _listing(self, height: int | None, width: int | None) -> Listing:
        count = prod(self._table.values.shape)
        rows = self._at(np.arange(min(count, height or count)))[:, None]
        return Listing(self.parents, self._table.levels, ["utility"], rows)

    def _holding(self, values: Floats | Sparse) -> Self:
        return self._changed(tables={"utility": replace(self._table, values=values)})

    def _times(self, weight: float) -> Self:
        """Return this node with every utility multiplied by `weight`."""
        return self if weight == 1 else self._holding(weight * self._table.values)

    def _at(self, rows: Ints) -> Floats:
        """Return `values[rows]`, without writing a sparse table in full."""
        values = self._table.values
        return np.asarray(values[divmod(rows, values.shape[1]) if is_sparse(values) else rows])

    @property
    def values(self) -> Floats:
        """The read-only utilities, one for each row of `table`."""
        return dense(self._table.values).reshape(-1)

    @property
    def table(self) -> "pd.Series[float]":
        """The utilities, by combination of parent states."""
        return pd.Series(self.values.copy(), self._table.index(self.parents), name=self.name)

    def __repr__(self) -> str:
        if self._rule is not None or is_sparse(self._table.values):
            return super().__repr__()
        return (
            f"{super().__repr__()}\n{self.table.to_string(index=bool(self.parents), max_rows=40)}"
        )


def _flattened(table: Mapping[Any, Any]) -> dict[Any, Any]:
    """Return nested dicts, one level for each parent, as one dict keyed by tuples."""
    if not all(isinstance(entry, Mapping) for entry in table.values()):
        return dict(table)

    def leaves(path: tuple[Any, ...], entry: Any) -> list[tuple[Any, Any]]:
        if not isinstance(entry, Mapping):
            return [(path, entry)]
        return [leaf for key, inner in entry.items() for leaf in leaves((*path, key), inner)]

    return dict(leaves((), table))
