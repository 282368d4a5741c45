"""Evidence as users give it, for one case or as rows of a table, turned into arrays."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Codes, Floats, log_of
from pgm.data.states import States, is_missing, plain
from pgm.errors import EvidenceError, listing, nearest
from pgm.factors.observations import Observations, Rows
from pgm.graph.variables import Variables
from pgm.kernels.threads import spread
from pgm.nodes.leaf import Leaf

LONG_COLUMN = 50_000
"""Columns with more rows than this are worth a thread each."""

Observable = States | Leaf
"""What a variable's evidence is read by."""


class Likelihood(Mapping[Any, float]):
    """Uncertain evidence: the chance of what was seen, or any multiple of it, under each state.

    A state that is left out has weight 0.

    >>> Likelihood({True: 0.8, False: 0.2})
    Likelihood({True: 0.8, False: 0.2})
    """

    def __init__(self, weights: Mapping[Any, float] | pd.Series) -> None:
        if not isinstance(weights, Mapping | pd.Series):
            raise EvidenceError(f"A Likelihood takes {{state: weight}}, not {weights!r}.")
        self._weights = dict(weights.items())
        for state, weight in self._weights.items():
            if not isinstance(weight, Real) or not 0 <= float(weight) < np.inf:
                raise EvidenceError(
                    f"The likelihood of {state!r} must be a finite number, 0 or more, not "
                    f"{weight!r}."
                )

    def __getitem__(self, state: Any) -> float:
        return self._weights[state]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._weights)

    def __len__(self) -> int:
        return len(self._weights)

    def __repr__(self) -> str:
        return f"Likelihood({self._weights})"


def evidence_items(given: Any) -> list[tuple[Any, Any]]:
    """Return the (variable, value) pairs of a dict or Series."""
    if type(given) is dict or isinstance(given, Mapping | pd.Series):
        return list(given.items())
    if given is None or (isinstance(given, list | tuple) and not given):
        return []
    listed = isinstance(given, list | tuple | set)
    first = next(iter(given)) if listed and given else given
    name = first if isinstance(first, str) else "variable"
    raise EvidenceError(
        f"Evidence says which state each variable is in: write {{{name!r}: state}}, not {given!r}."
    )


@dataclass
class Findings:
    """The evidence of one case, by the position of its variable. Holes are left out."""

    states: dict[int, int] = field(default_factory=dict)
    """The position of each state that was seen."""
    uncertain: dict[int, Floats] = field(default_factory=dict)
    """The log weight of each state, for a set or a likelihood."""
    values: dict[int, Floats] = field(default_factory=dict)
    """What was seen of each numeric variable, as a column of one row."""


def read_case(
    given: Any, names: Variables, observables: Sequence[Any], ignored: Collection[int] = ()
) -> Findings:
    """Return the evidence `{variable: value}`, but for that on the variables `ignored`."""
    found = Findings()
    named = set()
    for name, value in evidence_items(given):
        variable = names.position(name)
        if variable in named:
            raise EvidenceError(f"The evidence names {name} twice.")
        named.add(variable)
        observable = observables[variable]
        if is_missing(value) or variable in ignored:
            continue
        if not isinstance(observable, States):
            found.values[variable] = observable.read([value])
        elif (state := observable.find(value)) is not None:
            found.states[variable] = state
        else:
            found.uncertain[variable] = log_likelihood_of(observable, value)
    return found


def log_likelihood_of(observable: Observable, value: Any) -> Floats:
    """Return the log weight that one observation gives each state, or a leaf's parents."""
    if isinstance(observable, Leaf):
        return np.asarray(observable.log_density(observable.read([value]))[0])
    weights = np.zeros(len(observable))
    if (position := observable.find(value)) is not None:
        weights[position] = 1
    elif isinstance(value, set | frozenset):
        weights[[observable.position(state) for state in value]] = 1
    elif isinstance(value, Likelihood):
        weights[[observable.position(state) for state in value]] = list(value.values())
    elif is_missing(value):
        weights[:] = 1
    else:
        hints: dict[type, str] = {
            list: " For any of several states, give a set.",
            dict: " For weights, give a pgm.Likelihood.",
        }
        raise EvidenceError(observable.no_such(value) + hints.get(type(value), ""))
    return log_of(weights)


def describe(given: Any, most: int = 8) -> str:
    """Return evidence as text such as "Power = off, Lamp = lit"."""

    def shown(value: Any) -> Any:
        return "{" + ", ".join(sorted(map(str, value))) + "}" if isinstance(value, set) else value

    items = [(name, value) for name, value in evidence_items(given) if not is_missing(value)]
    text = ", ".join(f"{name} = {shown(value)}" for name, value in items[:most])
    return text if len(items) <= most else f"{text} and {len(items) - most:,} more"


def as_frame(rows: Any) -> pd.DataFrame:
    """Return a DataFrame, a list of dicts or a dict of columns as a DataFrame."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, list | tuple) and all(r is None or isinstance(r, Mapping) for r in rows):
        cases = [row or {} for row in rows]
        names = dict.fromkeys(chain.from_iterable(cases))
        columns = {name: np.fromiter([case.get(name) for case in cases], object) for name in names}
        return pd.DataFrame(columns, range(len(rows)), dtype=object, copy=False)
    if isinstance(rows, Mapping) and all(
        isinstance(c, list | np.ndarray | pd.Series) for c in rows.values()
    ):
        if len({len(column) for column in rows.values()}) > 1:
            raise EvidenceError("The columns of evidence must all have the same length.")
        return pd.DataFrame({name: _column(values) for name, values in rows.items()})
    raise EvidenceError(
        "Give rows as a DataFrame with a column for each observed variable, or as a list of "
        f"dicts, not as {type(rows).__name__}."
        + " For one row, write [dict(row)]."
        * isinstance(rows, Mapping | pd.Series)
    )


def _column(values: Any) -> Any:
    plain_column = isinstance(values, pd.Series | np.ndarray) and values.ndim == 1
    return values if plain_column else np.fromiter(values, dtype=object)


def find_columns(
    frame: pd.DataFrame,
    names: Variables,
    observables: Sequence[Any],
    besides: Collection[Any] = (),
    without: Collection[int] = (),
) -> dict[int, Any]:
    """Return the column of each variable that has one; a DataFrame for a vector's named entries.

    Other columns are ignored, unless they look like a mistake. `besides` are known not to be.
    The variables `without` are left out, and do not count as a match.
    """
    found: dict[int, Any] = {}
    others = []
    for label, column in frame.items():
        if label in besides:
            continue
        if (variable := names.find(label)) is None:
            others.append(label)
        elif found.setdefault(variable, column) is not column:
            raise EvidenceError(f"The data has more than one column for {label!r}.")
    absent = [v for v in range(len(names)) if v not in found] if others else []
    for variable in absent:
        leaf = observables[variable]
        entries = list(leaf.components or ()) if isinstance(leaf, Leaf) else []
        if entries and isinstance(entries[0], str) and not set(entries).isdisjoint(others):
            found[variable] = frame.reindex(columns=entries)
    _refuse_near_misses(others, [names.names[v] for v in absent if v not in found])
    found = {variable: column for variable, column in found.items() if variable not in without}
    if others and not found:
        usable = [name for variable, name in enumerate(names) if variable not in without]
        raise EvidenceError(
            f"No column names a variable to go by. The columns are {listing(others)}, and the "
            f"variables are {listing(usable)}."
        )
    return found


def _refuse_near_misses(columns: Sequence[Any], absent: Sequence[Any]) -> None:
    for column in columns if len(columns) * len(absent) < 100_000 else ():
        # `Sensor1` is no misspelling of `Sensor2`.
        alike = [name for name in absent if _digits(name) == _digits(column)]
        if (guess := nearest(column, alike, cutoff=0.74)) is not None:
            raise EvidenceError(
                f"The column {column!r} names no variable, and there is no column for {guess!r}. "
                f"Rename it to {guess!r}, or drop it if it is something else."
            )


def _digits(name: Any) -> str:
    return "".join(filter(str.isdigit, str(name)))


class Data:
    """Columns of observations, read once. They can serve any model with the same variables."""

    def __init__(
        self,
        index: pd.Index,
        columns: Mapping[int, Any],
        observables: Sequence[Any],
        unknown: str = "raise",
    ) -> None:
        if unknown not in ("raise", "ignore"):
            raise EvidenceError(f'unknown= is "raise" or "ignore", not {unknown!r}.')
        self.index, self.count = index, len(index)
        self.codes: dict[int, Codes] = {}
        """The states of each discrete variable that has a column."""
        self.values: dict[int, Any] = {}
        """The numbers of each leaf that has a column."""
        self.uncertain: dict[int, Floats] = {}
        """Each row's log weights, for a column that holds sets or likelihoods."""

        def read(variable: int) -> tuple[dict[int, Any], Any]:
            return self._read(observables[variable], columns[variable], unknown == "ignore")

        found = spread(read, list(columns)) if self.count > LONG_COLUMN else map(read, columns)
        for variable, (home, values) in zip(columns, found, strict=True):
            home[variable] = values

    def _read(self, observable: Any, column: Any, ignore: bool) -> tuple[dict[int, Any], Any]:
        """Return which of the three kinds of evidence a column is, and its contents."""
        if isinstance(observable, Leaf):
            return self.values, observable.read(column)
        try:
            return self.codes, observable.encode(column, ignore)
        except EvidenceError:
            if not any(isinstance(cell, set | frozenset | Likelihood) for cell in column):
                raise
            return self.uncertain, np.array([log_likelihood_of(observable, x) for x in column])

    def observations(self, observables: Sequence[Any]) -> Observations:
        """Return the evidence as the engine takes it, under these leaves' parameters."""
        densities: dict[int, Callable[[Rows], Floats]] = {
            v: partial(_log_density, observables[v], values) for v, values in self.values.items()
        }
        densities |= {variable: logs.__getitem__ for variable, logs in self.uncertain.items()}
        return Observations(self.count, self.codes, densities)

    def row(self, at: int, observables: Sequence[Any]) -> str:
        """Return a phrase that names row `at` and says what was seen in it."""
        return f"row {plain(self.index[at])!r} ({self.seen_in(at, observables)})"

    def seen_in(self, at: int, observables: Sequence[Any]) -> str:
        """Return the evidence in row `at` as text."""
        seen = {
            observables[v].name: observables[v][codes[at]]
            for v, codes in self.codes.items()
            if codes[at] != MISSING
        }
        seen |= {observables[v].name: x[at] for v, x in self.values.items() if x.ndim == 1}
        return describe(seen) or "nothing certain"


def _log_density(leaf: Leaf, values: Any, rows: Rows) -> Floats:
    return leaf.log_density(values[rows])
