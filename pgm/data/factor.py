"""Factors: non-negative numbers by the states of some variables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgm.arrays import Floats
from pgm.data.evidence import evidence_items
from pgm.data.forms import Evidence
from pgm.data.states import States, is_missing
from pgm.data.table import Table, joint_index, numbers
from pgm.errors import ImpossibleEvidenceError, ModelError, listing
from pgm.factors.table import TableFactor
from pgm.frozen import Frozen
from pgm.graph.variables import Name, Names, Variables, as_name
from pgm.memory import require


class Factor(Frozen):
    """A table of non-negative numbers that need not sum to 1.

    Parameters
    ----------
    values
        A Series with an index level named for each variable, or an array with an axis for each.
    states
        For an array, `{variable: [state, …]}` in the order of the axes.

    Examples
    --------
    >>> agree = Factor([[3, 1], [1, 3]], {"A": ["x", "y"], "B": ["x", "y"]})
    >>> agree.reduce({"B": "y"}).normalize().to_series().to_dict()
    {'x': 0.25, 'y': 0.75}
    """

    _domains: tuple[States, ...]
    values: Floats
    """The read-only array, with an axis for each variable."""
    _scaled: TableFactor | None = None
    """The entries with their scale apart, if arithmetic has taken them that far from 1."""

    def __init__(
        self, values: ArrayLike | pd.Series, states: Mapping[Any, Iterable[object]] | None = None
    ) -> None:
        if states is not None:
            domains = [States(as_name(name), labels) for name, labels in states.items()]
            names = Variables(map(as_name, states)).names
        elif isinstance(values, pd.Series) and None not in values.index.names:
            names = Variables(map(as_name, values.index.names)).names
        else:
            raise ModelError(
                "A factor is a Series whose index levels are named for its variables, or an array "
                "with states={variable: [state, …]}."
            )
        owner = f"the factor over {listing(names)}"
        if isinstance(values, pd.Series):
            table = Table.indexed(owner, names, values.index, numbers(owner, values))
            if states is None:
                domains = list(map(States, names, table.levels))
            values = table.aligned(owner, domains).values.reshape(list(map(len, domains)))
        self._hold(domains, numbers(owner, values))

    @classmethod
    def _from_array(cls, domains: Sequence[States], values: Floats) -> "Factor":
        """Return the factor that keeps `values`, whose axes are `domains`, without a copy."""
        factor = object.__new__(Factor)
        factor._hold(domains, np.asarray(values))
        return factor

    def _hold(self, domains: Sequence[States], values: Floats) -> None:
        self._domains, self.values = tuple(domains), values
        shape = tuple(map(len, domains))
        if values.shape != shape:
            raise ModelError(
                f"The factor over {listing(self.variables)} has shape {values.shape}, not {shape}."
            )
        if not (values.min() >= 0 and values.max() < np.inf):
            row = int(np.argmin((values >= 0) & np.isfinite(values)))
            raise ModelError(
                f"A factor holds finite numbers, zero or more, but this one has {values.flat[row]}"
                f"{Table.grid(domains, values).where(self.variables, row)}."
            )
        values.flags.writeable = False

    @property
    def variables(self) -> tuple[Any, ...]:
        """The names of the variables, in the order of the axes."""
        return tuple(domain.name for domain in self._domains)

    def states(self, variable: Name) -> tuple[Any, ...]:
        """Return the states of `variable`, in declared order."""
        return tuple(self._domains[Variables(self.variables).position(variable)])

    def product(self, other: "Factor") -> "Factor":
        """Return the product, over the variables of both, with states matched by label.

        Parameters
        ----------
        other
            A factor, which has the same states for any variable that both have.

        Returns
        -------
        Factor
            Over this factor's variables, and then the other's. `a * b` is the same.

        Examples
        --------
        >>> agree = Factor([[3, 1], [1, 2]], {"A": ["x", "y"], "B": ["x", "y"]})
        >>> agree.product(Factor([10, 1], {"B": ["y", "x"]})).values.tolist()
        [[3.0, 10.0], [1.0, 20.0]]
        """
        if not isinstance(other, Factor):
            raise ModelError(f"A factor is multiplied by a Factor, not by {type(other).__name__}.")
        known = {domain.name: domain for domain in self._domains}
        other = other._over(known)
        known |= {domain.name: domain for domain in other._domains}
        size = 8 * prod(map(len, known.values()))
        require(size, "The product", "A MarkovNetwork answers questions without forming it.")
        theirs = replace(other._table, scope=tuple(map(list(known).index, other.variables)))
        return labelled(self._table.product(theirs), list(known.values()))

    def __mul__(self, other: "Factor") -> "Factor":
        return self.product(other) if isinstance(other, Factor) else NotImplemented

    def sum_out(self, *variables: Names) -> "Factor":
        """Return the factor summed over the states of `variables`.

        Parameters
        ----------
        variables
            Names, or lists of them.

        Returns
        -------
        Factor
            Over the other variables.

        Examples
        --------
        >>> agree = Factor([[3, 1], [1, 2]], {"A": ["x", "y"], "B": ["x", "y"]})
        >>> agree.sum_out("A").to_series().to_dict()
        {'x': 4.0, 'y': 3.0}
        """
        return labelled(self._table.sum_out(*self._axes(variables)), self._domains)

    def max_out(self, *variables: Names) -> "Factor":
        """Return the factor maximised over the states of `variables`.

        Parameters
        ----------
        variables
            Names, or lists of them.

        Returns
        -------
        Factor
            Over the other variables.

        Examples
        --------
        >>> agree = Factor([[3, 1], [1, 2]], {"A": ["x", "y"], "B": ["x", "y"]})
        >>> agree.max_out("A").to_series().to_dict()
        {'x': 3.0, 'y': 2.0}
        """
        return labelled(self._table.max_out(*self._axes(variables)), self._domains)

    def reduce(self, given: Evidence) -> "Factor":
        """Return the factor with the variables of `given` fixed at their states, and dropped.

        Parameters
        ----------
        given
            `{variable: state}`. A variable whose state is None stays.

        Returns
        -------
        Factor
            Over the other variables.

        Examples
        --------
        >>> agree = Factor([[3, 1], [1, 2]], {"A": ["x", "y"], "B": ["x", "y"]})
        >>> agree.reduce({"A": "y"}).to_series().to_dict()
        {'x': 1.0, 'y': 2.0}
        """
        states = {}
        for name, state in evidence_items(given):
            [axis] = self._axes([name])
            if not is_missing(state):
                states[axis] = self._domains[axis].position(state)
        return labelled(self._table.condition(states), self._domains)

    def normalize(self) -> "Factor":
        """Return the factor scaled to sum to 1.

        Returns
        -------
        Factor
            A distribution over the same variables.

        Examples
        --------
        >>> Factor([1, 3], {"A": ["x", "y"]}).normalize().values.tolist()
        [0.25, 0.75]
        """
        if self._table.log_total() == -np.inf:
            raise ImpossibleEvidenceError(
                f"The factor over {listing(self.variables)} is zero everywhere, so no scale makes "
                "it a distribution."
            )
        return Factor._from_array(self._domains, self._table.probabilities())

    @property
    def _table(self) -> TableFactor:
        """The entries, with each variable numbered by its axis."""
        return self._scaled or TableFactor(tuple(range(self.values.ndim)), self.values)

    @property
    def _is_rounded(self) -> bool:
        """Whether `values` has lost digits of some entry, or all of it."""
        tiny = self.values < np.finfo(np.float64).tiny
        return self._scaled is not None and bool(tiny.any(where=self._scaled.logs() > -np.inf))

    def _axes(self, variables: Iterable[Names]) -> set[int]:
        names = Variables(self.variables)
        return {axis for each in variables for axis in names.select(each)}

    def _over(self, known: Mapping[Any, States]) -> "Factor":
        """Return this factor with its states in the order that `known` has for its variables."""
        table = self._table
        domains = [known.get(own.name, own) for own in self._domains]
        for axis, (own, wanted) in enumerate(zip(self._domains, domains, strict=True)):
            if wanted is not own and wanted != own:
                order = [own.find(state) for state in wanted]
                if set(order) != set(range(len(own))) or len(order) != len(own):
                    raise ModelError(
                        f"{own.name} has the states {listing(wanted.labels)} in one factor, but "
                        f"{listing(own.labels)} in another."
                    )
                table = replace(table, values=table.values.take(np.array(order), axis))
        return labelled(table, domains)

    def to_series(self) -> "pd.Series[float]":
        """Return the values, with an index level for each variable."""
        index = joint_index([domain.index for domain in self._domains]) if self._domains else None
        return pd.Series(self.values.flatten(), index=index)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Factor)
            and (self.variables, self._domains) == (other.variables, other._domains)
            and np.array_equal(self.values, other.values)
        )

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self.values.setflags(write=False)

    def __hash__(self) -> int:
        return hash(self.variables)

    def __repr__(self) -> str:
        shown = self.to_series().to_string(max_rows=40)
        return f"Factor({', '.join(map(str, self.variables))})\n{shown}"


def labelled(table: TableFactor, domains: Sequence[States]) -> Factor:
    """Return `table`, whose variables are positions in `domains`, with its axes in that order."""
    scope = sorted(table.scope)
    with np.errstate(over="ignore"):
        factor = Factor._from_array([domains[v] for v in scope], table.array(scope))
    if table.in_logs or table.log_scale:
        factor._scaled = TableFactor.from_logs(tuple(range(len(scope))), table.logs(scope))
    return factor
