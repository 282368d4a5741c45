"""What questions return, beside plain Series and DataFrames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from pgm.arrays import Array, Codes, Floats, Ints
from pgm.data.states import States, label_index
from pgm.data.table import joint_index
from pgm.errors import PGMError, listing
from pgm.graph.variables import Name, Variables
from pgm.memory import in_bytes

Assignment = TypeVar("Assignment", bound=pd.Series | pd.DataFrame)
LogProbability = TypeVar("LogProbability")


def distribution(domains: Sequence[States], probabilities: Floats) -> pd.Series:
    """Return the flat joint `probabilities` of `domains`, labelled."""
    index = domains[0].index if len(domains) == 1 else joint_index([d.index for d in domains])
    return pd.Series(probabilities, index, name="probability", copy=False)


def distributions(domains: Mapping[int, States]) -> Callable[[int, Floats], pd.Series]:
    """Return `distribution` for one variable at a time. Copying a Series beats making one."""
    templates: dict[int, tuple[Floats, pd.Series]] = {}

    def label(variable: int, probabilities: Floats) -> pd.Series:
        # A template is taken out while it is filled, so that no two threads share it.
        if (template := templates.pop(variable, None)) is None:
            values = np.empty(len(probabilities))
            template = values, distribution([domains[variable]], values)
        values, series = template
        values[:] = probabilities
        result = series.copy()
        templates[variable] = template
        return result

    return label


class StateLayout:
    """Where each discrete variable's states are in an array over all variables."""

    def __init__(self, domains: Mapping[int, States], slots: Ints) -> None:
        self.names = Variables(domain.name for domain in domains.values())  # type: ignore[misc]
        self.domains = list(domains.values())
        self.starts: list[int] = slots[list(domains)].tolist()
        self._slots = slots
        self._variables = list(domains)
        self._index: pd.Index | None = None
        self.dense = len(domains) == len(slots) - 1

    @cached_property
    def cells(self) -> Ints:
        """The places of all the states."""
        runs = zip(self.starts, self.domains, strict=True)
        return np.array(
            [at for start, domain in runs for at in range(start, start + len(domain))], np.int64
        )

    @property
    def index(self) -> pd.Index:
        """The (variable, state) of each of `cells`. Equal labels of two types stay two labels."""
        # Results share it, since a copy costs more than a small inference. One may be renamed.
        if self._index is None or (*self._index.names,) != ("variable", "state"):
            places: dict[tuple[type, Any], int] = {}
            states = [places.setdefault((type(s), s), len(places)) for d in self.domains for s in d]
            variables = np.repeat(np.arange(len(self.domains)), list(map(len, self.domains)))
            levels = _level(self.names.names, "variable"), _level([s for _, s in places], "state")
            self._index = joint_index(levels, np.array([variables, states], np.int64))
        return self._index

    @cached_property
    def _labels(self) -> tuple[pd.Index, Array]:
        """The name of each variable and the label of each state, laid out like the engine's."""
        names = np.empty(len(self._slots), object)
        labels = np.empty(self._slots[-1], object)
        names[self._variables] = np.fromiter(self.names, object)
        labels[self.cells] = np.fromiter((s for domain in self.domains for s in domain), object)
        return pd.Index(names, dtype=object, name="variable"), labels

    def assignment(self, variables: Ints, states: Codes) -> pd.Series:
        """Return the labels of one state of each of `variables`, by name."""
        index = self._labels[0][variables]
        labels = self._labels[1][self._slots[variables] + states]
        kinds = set(map(type, labels.tolist()))
        kind = kinds.pop() if kinds in ({bool}, {int}) else object
        return pd.Series(labels, index, np.dtype(kind), "state", copy=False)


def _level(labels: Sequence[Any], name: str) -> pd.Index:
    """Text stays as objects here, because pandas' own text takes longer than a small inference."""
    if not labels or isinstance(labels[0], str):
        level: pd.Index = pd.Index(np.fromiter(labels, object), dtype=object, name=name, copy=False)
        return level
    return label_index(labels, name)


class Marginals(Mapping[Name, pd.Series]):
    """The posterior of every discrete variable, each a Series by state."""

    _moments: Callable[[], pd.DataFrame] | None = None

    def __init__(
        self,
        layout: StateLayout,
        probabilities: Floats,
        moments: Callable[[], pd.DataFrame] | None = None,
    ) -> None:
        self._layout = layout
        self._probabilities = probabilities
        self._moments = moments

    @cached_property
    def numeric(self) -> pd.DataFrame:
        """The `mean` and `std` of each Gaussian variable. A vector has a row for each entry."""
        if self._moments is None:
            return pd.DataFrame(np.zeros((0, 2)), pd.Index([], name="variable"), ["mean", "std"])
        return self._moments()

    def __getitem__(self, variable: Name) -> pd.Series:
        at = self._layout.names.position(variable)
        domain, start = self._layout.domains[at], self._layout.starts[at]
        return distribution([domain], self._probabilities[start : start + len(domain)].copy())

    def __contains__(self, variable: object) -> bool:
        return self._layout.names.find(variable) is not None

    def get(self, variable: Name, default: Any = None) -> Any:
        """Return the posterior of `variable`, or `default` if there is no such variable."""
        return default if self._layout.names.find(variable) is None else self[variable]

    def __iter__(self) -> Iterator[Name]:
        return iter(self._layout.names)

    def __len__(self) -> int:
        return len(self._layout.names)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Marginals):
            return False
        return self.to_series().equals(other.to_series()) and self.numeric.equals(other.numeric)

    __hash__ = None  # type: ignore[assignment]

    def to_series(self) -> pd.Series:
        """Return every probability, indexed by variable and state."""
        layout, values = self._layout, self._probabilities
        values = values.copy() if layout.dense else values[layout.cells]
        return pd.Series(values, layout.index, name="probability", copy=False)

    def __repr__(self) -> str:
        tables = [self.to_series().to_string(max_rows=60)] if len(self) else []
        if self._moments is not None:
            try:
                tables.append(self.numeric.to_string(max_rows=60))
            except PGMError as error:
                tables.append(f"numeric: {error}")
        return "\n\n".join(tables)


@dataclass(frozen=True, eq=False)
class Explanation(Generic[Assignment, LogProbability]):
    """The most likely states of some variables, taken together."""

    states: Assignment
    """A Series by variable; over time, a DataFrame by step, or a Series for one variable."""
    log_probability: LogProbability
    """ln P(these states, evidence). A Series where there are several sequences."""

    def __repr__(self) -> str:
        return f"{self.states.to_string(max_rows=40)}\nlog probability: {self.log_probability}"


@dataclass(frozen=True)
class QueryPlan:
    """How variable elimination would answer a query, and at what cost."""

    order: tuple[Name, ...]
    """The variables that are summed out, in order. Those left out are observed or irrelevant."""
    widest: tuple[Name, ...]
    """The variables of the largest table."""
    largest_table: int
    operations: int
    """The multiplications."""
    memory: int
    """In bytes."""

    def __repr__(self) -> str:
        return (
            f"Elimination order: {listing(self.order, 30) or 'nothing to eliminate'}\n"
            f"Largest table: {count_text(self.largest_table)} entries, "
            f"over {listing(self.widest)}\n"
            f"Operations: {count_text(self.operations)}\n"
            f"Memory: {in_bytes(self.memory)}"
        )


def count_text(count: float) -> str:
    """Return a count in full, or past a million million as a power of ten."""
    return f"{count:,.0f}" if count < 1e12 else f"{count:.1e}"
