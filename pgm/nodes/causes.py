"""The parameters of a noisy-OR or noisy-MAX node: as they are written, and once it is bound."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from math import prod
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import Floats, Ints, freeze
from pgm.data.states import States
from pgm.data.table import Table, numbers
from pgm.errors import ModelError, listing
from pgm.factors.noisy_max import NoisyMax
from pgm.graph.variables import Name
from pgm.memory import require
from pgm.nodes.cpt_forms import columns_in, widened
from pgm.nodes.row_sums import divisors, is_one
from pgm.views.protocols import Listing


class Causes(Mapping[str, Table]):
    """The tables of a bound noisy node. Its one table is worked out only if it is asked for."""

    def __init__(self, name: Name, proposals: Sequence[Table], leak: Floats, grades: Ints) -> None:
        self.name = name
        self.proposals = tuple(proposals)
        self.leak = leak
        self.grades = grades
        freeze(leak)
        freeze(grades)

    @classmethod
    def of(cls, name: Name, parents: Sequence[States], noisy: NoisyMax) -> "Causes":
        """Return the parameters `noisy`, labelled by the states of `parents`."""
        pairs = zip(parents, noisy.proposals, strict=True)
        return cls(name, [Table.grid([p], rows) for p, rows in pairs], noisy.leak, noisy.grades)

    @property
    def noisy(self) -> NoisyMax:
        """The parameters as arrays."""
        return NoisyMax([table.values for table in self.proposals], self.leak, self.grades)

    @property
    def levels(self) -> tuple[Sequence[Any], ...]:
        """The states of each cause."""
        return tuple([table.levels[0] for table in self.proposals])

    @property
    def matrix(self) -> Floats:
        """A row for each state of each cause, and then one for the leak."""
        return np.vstack([*self.noisy.proposals, self.leak])

    def row_keys(self, parents: Sequence[Name]) -> list[tuple[Any, Any]]:
        """Return the (cause, state) of each row of `matrix`."""
        pairs = zip(parents, self.levels, strict=True)
        return [*((parent, state) for parent, level in pairs for state in level), ("leak", "")]

    def listing(self, parents: Sequence[Name], domain: States) -> Listing:
        """Return the leak, and the row of each state of a cause that has any effect."""
        keys = [f"{cause} = {state}" for cause, state in self.row_keys(parents)[:-1]]
        proposals = self.matrix[:-1]
        is_active = proposals[:, self.grades[-1]] < 1
        rows = [self.leak, *proposals[is_active]]
        return Listing(["cause alone"], [["leak", *compress(keys, is_active)]], domain.labels, rows)

    def aligned(self, domains: Sequence[States]) -> "Causes":
        """Return the parameters with each cause's rows in the order of its states."""
        if self.levels == tuple([domain.labels for domain in domains]):
            return self
        pairs = zip(self.proposals, domains, strict=True)
        proposals = [table.aligned(self.name, [domain]) for table, domain in pairs]
        return Causes(self.name, proposals, self.leak, self.grades)

    def over(self, own: States, domain: States) -> "Causes":
        """Return the parameters for the states of `domain`, which include those they have."""
        kept = np.array(columns_in(domain, own.labels), np.int64)[self.grades]
        grades = np.concatenate([np.setdiff1d(np.arange(len(domain)), kept), kept])
        tables = [Table(widened(t.values, own.labels, domain), t.levels) for t in self.proposals]
        return Causes(self.name, tables, widened(self.leak[None], own.labels, domain)[0], grades)

    def is_same(self, other: "Causes") -> bool:
        """Return whether the parameters are equal, with the causes' states in any order."""
        try:
            theirs = other.aligned([States(self.name, level) for level in self.levels])
        except ModelError:
            return False
        return np.array_equal(self.grades, other.grades) and np.array_equal(
            self.matrix, theirs.matrix
        )

    @cached_property
    def _table(self) -> Table:
        require(
            32 * prod(map(len, self.levels)) * len(self.leak),
            f"The table of {self.name}, with {len(self.proposals)} parents,",
            "A BayesNet's queries and samples need no such table, JSON saves the parameters, and "
            "the node's `causes` shows them.",
        )
        return Table(self.noisy.table(), self.levels)

    def __getitem__(self, key: str) -> Table:
        if key != "probability":
            raise KeyError(key)
        return self._table

    def __contains__(self, key: object) -> bool:
        return key == "probability"

    def __iter__(self) -> Iterator[str]:
        yield "probability"

    def __len__(self) -> int:
        return 1

    def __reduce__(self) -> tuple[Any, ...]:
        return Causes, (self.name, self.proposals, self.leak, self.grades)


@dataclass(frozen=True)
class WrittenCauses:
    """The parameters before the parents' states are known. Each row is in the order of `grades`."""

    grades: tuple[Any, ...]
    """The labels of the effect's states, highest first."""
    proposals: tuple[Any, ...]
    """For each cause: the row of its active state, or a dict of rows by state."""
    leak: tuple[float, ...]

    def bound(self, domain: States, parents: Sequence[States]) -> Causes:
        """Return the parameters of the effect that has `domain`, for causes with these states."""
        name: Any = domain.name
        pairs = zip(self.proposals, parents, strict=True)
        proposals = [self._by_state(name, written, parent) for written, parent in pairs]
        noisy = NoisyMax(proposals, np.array(self.leak), np.arange(len(self.grades)))
        return Causes.of(name, parents, noisy).over(States(name, self.grades), domain)

    def _by_state(self, name: Name, written: Any, cause: States) -> Floats:
        if not isinstance(written, dict):
            if len(cause) != 2:
                raise ModelError(
                    f"{cause.name} has {len(cause)} states, so say which of them cause {name}: "
                    f"{{{cause.name!r}: {{{cause[0]!r}: …}}}}."
                )
            written = {cause[cause.find(True) or 0]: written}
        rows = np.zeros((len(cause), len(self.grades)))
        rows[:, -1] = 1
        for place, row in zip(columns_in(cause, list(written)), written.values(), strict=True):
            rows[place] = row
        return rows


def noisy_or(name: Name, causes: Mapping[Any, Any], leak: Any) -> WrittenCauses:
    """Return the arguments of `CPT.noisy_or`, checked."""

    def row(cause: object, chance: Any) -> tuple[float, float]:
        return _chance(name, cause, chance), 1 - float(chance)

    proposals = [
        {state: row(cause, chance) for state, chance in each.items()}
        if isinstance(each, Mapping | pd.Series)
        else row(cause, each)
        for cause, each in causes.items()
    ]
    return WrittenCauses((True, False), tuple(proposals), row("the leak", leak))


def noisy_max(domain: States, causes: Mapping[Any, Any], leak: Any) -> WrittenCauses:
    """Return the arguments of `CPT.noisy_max`, checked. The `domain` starts with absent."""
    proposals: list[Any] = []
    for cause, each in causes.items():
        is_keyed = isinstance(each, Mapping | pd.Series)
        if is_keyed and all(isinstance(entry, Iterable) for _, entry in each.items()):
            proposals.append({state: _row(domain, cause, entry) for state, entry in each.items()})
        else:
            proposals.append(_row(domain, cause, each))
    leaks = _row(domain, "the leak", {} if leak is None else leak)
    return WrittenCauses(tuple(domain)[::-1], tuple(proposals), leaks)


def _chance(name: object, cause: object, chance: Any) -> float:
    if not isinstance(chance, Real) or not 0 <= float(chance) <= 1:
        raise ModelError(f"{name} has the chance {chance!r} for {cause}; use 0 to 1.")
    return float(chance)


def _row(domain: States, cause: object, written: Any) -> tuple[float, ...]:
    """Return one distribution of grades, highest first. Absent takes the rest, if left out."""
    name: Any = domain.name
    if not isinstance(written, Mapping | pd.Series):
        if numbers(name, written).shape != (len(domain),):
            raise ModelError(
                f"Give the effect of {cause} on {name} as {{grade: chance}}, or as a chance for "
                f"each of {listing(domain.labels)}."
            )
        written = dict(zip(domain, written, strict=True))
    labels = [label for label, _ in written.items()]
    places = columns_in(domain, labels)
    row = np.zeros(len(domain))
    row[places] = [_chance(name, cause, chance) for _, chance in written.items()]
    if 0 not in places:
        row[0] = max(1 - row.sum(), 0)
    if not is_one(total := row.sum()):
        raise ModelError(f"The chances of {name} for {cause} sum to {total:.6g}, not 1.")
    return tuple((row / divisors(total))[::-1].tolist())
