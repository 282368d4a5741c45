"""Evidence as users give it, for one case or as rows of a table, turned into arrays."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from pgm.arrays import MISSING, Codes, Floats, Ints, log_of
from pgm.data.frames import as_column
from pgm.data.states import States, is_missing, plain, unmasked
from pgm.errors import EvidenceError, listing
from pgm.factors.observations import Observations, Rows, indicators
from pgm.graph.variables import Variables
from pgm.kernels.threads import spread

LONG_COLUMN = 50_000
"""Columns with more rows than this are worth a thread each."""


class Numeric(Protocol):
    """A variable whose values are numbers, or vectors of them."""

    @property
    def name(self) -> Hashable: ...

    @property
    def components(self) -> States | None:
        """The labels of a vector's entries."""

    def _read(self, column: Any) -> Any:
        """Return a column of observations as numbers, with NaN for holes."""

    def log_density(self, values: Any) -> Floats:
        """Return the log density of each of `values`, for each combination of parents."""

    def _fill(self, values: Floats, rows: Ints, rng: np.random.Generator) -> Any:
        """Return `values` with its holes drawn, given the parents' `rows`."""


Observable: TypeAlias = States | Numeric
"""What a variable's evidence is read by."""


def components_of(observable: Observable) -> States | None:
    """Return the labels of a vector's entries, or None for any other variable."""
    return None if isinstance(observable, States) else observable.components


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


_UNCERTAIN = (set, frozenset, Likelihood)
_NOT_NUMBERS = (*_UNCERTAIN, np.datetime64, np.timedelta64, complex)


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

    @property
    def variables(self) -> list[int]:
        """The variables that have evidence of any kind."""
        return [*self.states, *self.uncertain, *self.values]

    def log_weights(self, observables: Sequence[Any]) -> dict[int, Floats]:
        """Return the `uncertain` evidence, and the log density of each of the `values`."""
        densities = {v: observables[v].log_density(row)[0] for v, row in self.values.items()}
        return self.uncertain | densities


def read_case(
    given: Any,
    names: Variables,
    observables: Sequence[Observable],
    ignored: Collection[int] = (),
    ignore_unknown: bool = False,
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
            found.values[variable] = read_numbers(observable, [value])
        elif (state := observable.find(value)) is not None:
            found.states[variable] = state
        elif not ignore_unknown or isinstance(value, _UNCERTAIN) or not is_hashable(value):
            found.uncertain[variable] = log_likelihood_of(observable, value)
    return found


def ignores_unknown(unknown: str) -> bool:
    """Return whether the argument `unknown=` makes a hole of a label that is not a state."""
    if unknown not in ("raise", "ignore"):
        raise EvidenceError(f'unknown= is "raise" or "ignore", not {unknown!r}.')
    return unknown == "ignore"


def read_numbers(variable: Numeric, column: Any) -> Any:
    """Return a numeric variable's `column` as numbers, with NaN for holes; a vector is a row."""
    if isinstance(column, list):
        return variable._read(_numeric_cells(variable, column))
    column = unmasked(column)
    if column.ndim > 1 or column.dtype.kind not in "Oc":
        return variable._read(column)
    cells = _numeric_cells(variable, list(column))
    index = column.index if isinstance(column, pd.Series) else None
    if _are_arrays(cells):
        return variable._read(pd.DataFrame(np.array(cells), index, copy=False))
    return variable._read(pd.Series(as_column(cells), index, dtype=object))


def _numeric_cells(variable: Numeric, cells: list[Any]) -> list[Any]:
    """Return `cells` without what NumPy would turn into the wrong numbers."""
    kinds = set(map(type, cells))
    if kinds <= {float, int}:
        return cells
    if any(issubclass(kind, _NOT_NUMBERS) for kind in kinds):
        wrong = next(cell for cell in cells if isinstance(cell, _NOT_NUMBERS))
        raise EvidenceError(f"{variable.name} is observed as a number, not as {wrong!r}.")
    if pd.Series in kinds and variable.components is not None:
        cells = [_by_entry(cell, variable.components) for cell in cells]
    return list(unmasked(cells))


def _are_arrays(cells: list[Any]) -> bool:
    """Return whether `cells` are vectors of one length, which can be read all at once."""
    if set(map(type, cells)) != {np.ndarray}:
        return False
    return cells[0].ndim == 1 and len({cell.shape for cell in cells}) == 1


def _by_entry(cell: Any, entries: States) -> Any:
    """A Series would be read by position, and a dict is read by label."""
    is_labelled = isinstance(cell, pd.Series) and any(label in cell.index for label in entries)
    return cell.to_dict() if is_labelled else cell


def log_likelihood_of(observable: Observable, value: Any) -> Floats:
    """Return the log weight that one observation gives each state, or a number's parents."""
    if not isinstance(observable, States):
        return np.asarray(observable.log_density(read_numbers(observable, [value]))[0])
    weights = np.zeros(len(observable))
    if (position := observable.find(value)) is not None:
        weights[position] = 1
    elif isinstance(value, set | frozenset):
        weights[[observable.position(state) for state in value]] = 1
    elif isinstance(value, Likelihood):
        positions = [observable.position(state) for state in value]
        if len(set(positions)) < len(positions):
            raise EvidenceError(f"{listing(value)} name one state of {observable.name} twice.")
        weights[positions] = list(value.values())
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


def _is_categorical(column: object) -> bool:
    return isinstance(getattr(column, "dtype", None), pd.CategoricalDtype)


class Data:
    """Columns of observations, read once. They can serve any model with the same variables."""

    def __init__(
        self,
        index: pd.Index,
        columns: Mapping[int, Any],
        observables: Sequence[Any],
        unknown: str = "raise",
    ) -> None:
        ignore = ignores_unknown(unknown)
        self.index, self.count = index, len(index)
        self.codes: dict[int, Codes] = {}
        """The states of each discrete variable that has a column."""
        self.values: dict[int, Any] = {}
        """The numbers of each leaf that has a column."""
        self.uncertain: dict[int, Floats] = {}
        """Each row's log weights, for a column that holds sets or likelihoods."""
        # One block takes a third as long to get from the system as its rows would, one by one.
        discrete = [variable for variable in columns if isinstance(observables[variable], States)]
        room = dict(zip(discrete, np.empty((len(discrete), self.count), np.int32), strict=True))

        def read(variable: int) -> tuple[dict[int, Any], Any]:
            if variable not in room:
                return self.values, read_numbers(observables[variable], columns[variable])
            return self._read_states(
                observables[variable], columns[variable], ignore, room[variable]
            )

        # Categories are only copied, which takes less time than to hand them to a thread.
        is_long = self.count > LONG_COLUMN and not all(map(_is_categorical, columns.values()))
        found = spread(read, list(columns), brief=True) if is_long else map(read, columns)
        for variable, (home, values) in zip(columns, found, strict=True):
            home[variable] = values

    def _read_states(
        self, observable: States, column: Any, ignore: bool, out: Codes
    ) -> tuple[dict[int, Any], Any]:
        """Return whether a column is of states or of uncertain evidence, and its contents."""
        try:
            return self.codes, observable.encode(column, ignore, out)
        except EvidenceError:
            if hasattr(column, "dtype") and column.dtype.kind != "O":
                raise
        cells = as_column(list(column))
        vague = [row for row, cell in enumerate(cells) if isinstance(cell, _UNCERTAIN)]
        weights = [log_likelihood_of(observable, cell) for cell in cells[vague]]
        cells[vague] = None
        index = column.index if isinstance(column, pd.Series) else None
        codes = observable.encode(pd.Series(cells, index, dtype=object), ignore)
        if not vague:
            return self.codes, codes
        logs = log_of(indicators(codes, len(codes), len(observable)))
        logs[vague] = weights
        return self.uncertain, logs

    def observations(self, observables: Sequence[Any]) -> Observations:
        """Return the evidence as the engine takes it, under these leaves' parameters."""
        densities: dict[int, Callable[[Rows], Floats]] = {
            v: observables[v]._likelihood(values) for v, values in self.values.items()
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
