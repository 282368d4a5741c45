"""Factors: non-negative numbers by the states of some variables."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Floats
from pgm.data.evidence import evidence_items
from pgm.data.states import States, is_missing
from pgm.data.table import Table, joint_index, numbers
from pgm.errors import ImpossibleEvidenceError, ModelError, listing
from pgm.graph.variables import Name, Variables, as_name
from pgm.memory import require


class Factor:
    """A table of non-negative numbers that need not sum to 1.

    `values` is a Series with an index level named for each variable, or an array with an axis
    for each entry of `states`, which maps variables to their states.

    Examples
    --------
    >>> agree = Factor([[3, 1], [1, 3]], {"A": ["x", "y"], "B": ["x", "y"]})
    >>> agree.reduce({"B": "y"}).normalize().to_series().to_dict()
    {'x': 0.25, 'y': 0.75}
    """

    domains: tuple[States, ...]
    values: Floats
    """The read-only array, with an axis for each variable."""

    def __init__(self, values: Any, states: Mapping[Name, Iterable[Any]] | None = None) -> None:
        if states is not None:
            domains = [States(as_name(name), labels) for name, labels in states.items()]
        elif not isinstance(values, pd.Series) or None in values.index.names:
            raise ModelError(
                "A factor is a Series whose index levels are named for its variables, or an array "
                "with states={variable: [state, …]}."
            )
        names = Variables(map(as_name, values.index.names if states is None else states)).names
        owner = f"the factor over {listing(names)}"
        if isinstance(values, pd.Series):
            table = Table.indexed(owner, names, values.index, numbers(owner, values))
            if states is None:
                domains = list(map(States, names, table.levels))
            values = table.aligned(owner, domains).values.reshape(list(map(len, domains)))
        self._hold(domains, numbers(owner, values))

    @classmethod
    def from_array(cls, domains: Sequence[States], values: Floats) -> "Factor":
        """Return the factor that keeps `values`, whose axes are `domains`, without a copy."""
        factor = object.__new__(Factor)
        factor._hold(domains, np.asarray(values))
        return factor

    def _hold(self, domains: Sequence[States], values: Floats) -> None:
        self.domains, self.values = tuple(domains), values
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
        return tuple(domain.name for domain in self.domains)

    def states(self, variable: Name) -> tuple[Any, ...]:
        """Return the states of `variable`, in declared order."""
        return tuple(self.domains[Variables(self.variables).position(variable)])

    def over(self, known: Mapping[Any, States]) -> "Factor":
        """Return this factor with its states in the order that `known` has for its variables."""
        values, domains = self.values, list(self.domains)
        for axis, own in enumerate(self.domains):
            domains[axis] = wanted = known.get(own.name, own)
            if wanted is not own and wanted != own:
                order = [own.find(state) for state in wanted]
                if set(order) != set(range(len(own))) or len(order) != len(own):
                    raise ModelError(
                        f"{own.name} has the states {listing(wanted.labels)} in one factor, but "
                        f"{listing(own.labels)} in another."
                    )
                values = values.take(np.array(order), axis)
        return Factor.from_array(domains, values)

    def product(self, other: "Factor") -> "Factor":
        """Return the product, over the variables of both, with states matched by label."""
        known = {domain.name: domain for domain in self.domains}
        other = other.over(known)
        known |= {domain.name: domain for domain in other.domains}
        size = 8 * prod(map(len, known.values()))
        require(size, "The product", "A MarkovNetwork answers questions without forming it.")
        mine, theirs = self._spread(list(known)), other._spread(list(known))
        return Factor.from_array(list(known.values()), mine * theirs)

    def __mul__(self, other: "Factor") -> "Factor":
        return self.product(other) if isinstance(other, Factor) else NotImplemented

    def _spread(self, names: list[Any]) -> Floats:
        """Return the values with an axis for each of `names`, of length 1 if it is not ours."""
        order = [*self.variables, *(name for name in names if name not in self.variables)]
        padded = self.values.reshape(self.values.shape + (1,) * (len(order) - self.values.ndim))
        return padded.transpose([order.index(name) for name in names])

    def sum_out(self, *variables: Any) -> "Factor":
        """Return the factor summed over the states of `variables`."""
        return self._eliminate(np.add, variables)

    def max_out(self, *variables: Any) -> "Factor":
        """Return the factor maximised over the states of `variables`."""
        return self._eliminate(np.maximum, variables)

    def _eliminate(self, operation: np.ufunc, variables: Sequence[Any]) -> "Factor":
        axes = {axis for each in variables for axis in Variables(self.variables).select(each)}
        kept = [domain for axis, domain in enumerate(self.domains) if axis not in axes]
        return Factor.from_array(kept, operation.reduce(self.values, axis=tuple(axes)))

    def reduce(self, given: Mapping[Name, Any]) -> "Factor":
        """Return the factor with the variables of `given` fixed at their states, and dropped."""
        names = Variables(self.variables)
        picks: list[Any] = [slice(None)] * len(names)
        for name, state in evidence_items(given):
            axis = names.position(name)
            if not is_missing(state):
                picks[axis] = self.domains[axis].position(state)
        kept = [d for d, pick in zip(self.domains, picks, strict=True) if isinstance(pick, slice)]
        return Factor.from_array(kept, self.values[tuple(picks)])

    def normalize(self) -> "Factor":
        """Return the factor scaled to sum to 1."""
        if not self.values.any():
            raise ImpossibleEvidenceError(
                f"The factor over {listing(self.variables)} is zero everywhere, so no scale makes "
                "it a distribution."
            )
        scaled = self.values / self.values.max()
        return Factor.from_array(self.domains, scaled / scaled.sum())

    def to_series(self) -> pd.Series:
        """Return the values, with an index level for each variable."""
        index = joint_index([domain.index for domain in self.domains]) if self.domains else None
        return pd.Series(self.values.flatten(), index=index)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Factor)
            and (self.variables, self.domains) == (other.variables, other.domains)
            and np.array_equal(self.values, other.values)
        )

    def __hash__(self) -> int:
        return hash(self.variables)

    def __repr__(self) -> str:
        shown = self.to_series().to_string(max_rows=40)
        return f"Factor({', '.join(map(str, self.variables))})\n{shown}"
