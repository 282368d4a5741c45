"""Exact answers over time for models in which numbers depend on numbers.

Arcs between Gaussian variables join them into groups. If the discrete parents of a group were
observed, it is independent of everything else, and the Kalman filter answers for it. If instead
its numeric parents were observed, each member is a sensor of its discrete ones. A group that hides
both has a posterior whose parts multiply at every step, and is refused.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from pgm.arrays import MISSING, Codes, Flags, Floats, Ints
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.linear_chain import Beliefs
from pgm.factors.mixture import Mixture
from pgm.factors.observations import Expectations, Rows
from pgm.factors.sequences import Sequences
from pgm.inference.kalman.linear import Linear
from pgm.inference.kalman.masses import PointMasses
from pgm.inference.kalman.particles import KalmanParticles
from pgm.inference.kalman.regression import (
    by_conditioning,
    is_ordinary,
    log_densities,
    mixture,
    parts_of,
    with_parts_as_states,
)
from pgm.inference.kalman.series import Series, factors_of, numeric_links, switches_of
from pgm.inference.kalman.state_space import StateSpaceForm
from pgm.inference.over_time import Method
from pgm.traversal import breadth_first, reverse

T = TypeVar("T")


@dataclass
class HiddenSwitchError(Exception):
    """In `row`, a discrete parent of `switched` is hidden, and so is a numeric one of `number`."""

    row: int
    switched: int
    number: int | None


def is_linked(graph: FactorGraph, variable: int) -> bool:
    """Return whether `variable` is Gaussian and more than a sensor with a density of its own."""
    links = (link for parents in graph.numeric_parents.values() for link in parents)
    if any(parent == variable for parent, _ in links) or numeric_links(graph, variable):
        return True
    each = map(graph.gaussian, factors_of(graph, variable))
    return any(linear and not is_ordinary(linear) for linear in each)


def _has_masses(graph: FactorGraph, variable: int) -> bool:
    """Return whether a value of `variable` may be certain in some states and not in others."""
    each = map(graph.gaussian, factors_of(graph, variable))
    return any(linear and len(linear.stds) > 1 and not is_ordinary(linear) for linear in each)


class Hybrid(Method):
    """Answers by the Kalman filter, beside the method that `method_of` gives for the rest.

    The posterior of a Gaussian variable is a `Mixture`, or from the Kalman filter its means and
    stds. That of any other numeric variable is over the combinations of its parents' states.
    """

    def __init__(self, graph: FactorGraph, method_of: Callable[[FactorGraph], Method]) -> None:
        self.graph = graph
        variables = range(len(graph.sizes))
        self._numeric = [v for v in variables if graph.is_continuous(v)]
        self.linked = [v for v in self._numeric if is_linked(graph, v)]
        """The Gaussian variables that are more than sensors."""
        self._massive = {v for v in self.linked if _has_masses(graph, v)}
        self._parents = [{parent for parent, _ in numeric_links(graph, v)} for v in variables]
        self._children = reverse(self._parents)
        self._method = lru_cache(8)(lambda asked: method_of(with_parts_as_states(graph, asked)))
        self._form_of = lru_cache(8)(partial(StateSpaceForm, graph))

    def groups(self, variables: Collection[int]) -> Iterator[list[int]]:
        """Yield the groups of the linked ones among `variables` and their numeric ancestors."""
        left = set(breadth_first(self._parents, variables)).intersection(self.linked)
        links = [
            left & {*up, *down} for up, down in zip(self._parents, self._children, strict=True)
        ]
        while left:
            group = sorted(breadth_first(links, [min(left)]))
            left.difference_update(group)
            yield group

    def _split(
        self, sequences: Sequences, asked: Sequence[int] = (), rows: Rows = slice(None)
    ) -> "Split":
        """Return how each group is answered, if some variables are `asked` about in some `rows`."""
        series = Series(self.graph, sequences)
        linear = []
        sensors = []
        for group in self.groups([*sequences.values, *asked]):
            if not (series.count and any(switches_of(self.graph, v) for v in group)):
                linear += group
                continue
            if self._is_regression(series, group):
                sensors += group
                continue
            needed = _needed(series, group, asked, rows)
            if (switch := self._hidden_switch(series, needed)) is None:
                linear += group
            elif (number := hidden_parent(series, needed)) is None:
                sensors += group
            else:
                raise HiddenSwitchError(*switch, number)
        return Split(self, series, sorted(linear), sensors)

    def _is_regression(self, series: Series, group: Sequence[int]) -> bool:
        """Return whether all of a `group` was seen at every step, and some switch never was."""
        sequences = series.sequences
        switches = {parent for v in group for parent in self.graph.scopes[v]}
        if sequences.past or switches <= sequences.seen.codes.keys():
            return False
        return not any(np.isnan(series.numbers(variable)).any() for variable in group)

    def _hidden_switch(
        self, series: Series, needed: Mapping[int, Flags], goes_on: bool = False
    ) -> tuple[int, int] | None:
        """Return a row and a variable whose discrete parents are unknown there, and matter.

        None matters after the last row that is `needed`, unless the sequence `goes_on`.
        """
        bounds = series.sequences.bounds
        numbers = np.arange(series.count)
        lasts = np.maximum.reduceat(
            np.where(np.any([*needed.values()], 0), numbers, -1), bounds[:-1]
        )
        is_early = (numbers <= lasts.repeat(np.diff(bounds))) | goes_on
        found = []
        for variable, own in needed.items():
            is_last = variable >= self.graph.static and not needed.keys() & self._children[variable]
            unknown = (series.switches(variable) == MISSING) & (own if is_last else is_early)
            found += [(row, variable) for row in np.flatnonzero(unknown)[:1].tolist()]
        return min(found, default=None)

    def log_totals(self, sequences: Sequences) -> Floats:
        split = self._split(sequences)
        totals = split.linear.log_totals() if split.linear else np.zeros(sequences.count)
        return totals + split.method().log_totals(split.rest) if split.has_rest else totals

    def posteriors(
        self, sequences: Sequences, asked: Sequence[int], smooth: bool
    ) -> dict[int, Any]:
        split = self._split(sequences, asked)
        method, rest, wanted = split.question(asked)
        found = method.posteriors(rest, wanted, smooth) if wanted or split.has_rest else {}
        return split.mixed(asked, found, slice(None), smooth) | split.numbers(asked, smooth)

    def latest(self, sequences: Sequences, asked: Sequence[int], steps: int) -> dict[int, Any]:
        rows = sequences.last_rows(steps)
        split = self._split(sequences, asked, rows)
        method, rest, wanted = split.question(asked)
        found = method.latest(rest, wanted, steps) if wanted or split.has_rest else {}
        return split.mixed(asked, found, rows, False) | split.numbers(asked, False, rows)

    def update(self, window: Sequences, asked: Sequence[int]) -> tuple[list[Floats], Floats]:
        return self._method(()).update(window, asked)

    def filtered_in_stream(self, first: Sequences) -> list[int]:
        """Return the variables of the groups whose discrete parents a stream's `first` row has."""
        known = {variable for variable, codes in first.seen.codes.items() if codes[0] != MISSING}
        return sorted(
            variable
            for group in self.groups(self.linked)
            if all(switches_of(self.graph, member) <= known for member in group)
            for variable in group
        )

    def follow(
        self, window: Sequences, asked: Sequence[int], linear: Sequence[int]
    ) -> tuple[dict[int, Any], Floats | None, Beliefs | None]:
        """Like `update`, but with the Kalman filter for `linear`, whose belief comes last."""
        series = Series(self.graph, window)
        first = np.zeros(1, np.int64)
        for group in self.groups(self.linked):
            needed = _needed(series, group, asked, first)
            if group[0] in linear:
                if switch := self._hidden_switch(series, needed, goes_on=True):
                    raise HiddenSwitchError(*switch, None)
            elif (number := hidden_parent(series, needed)) is not None:
                switched = next(v for v in group if switches_of(self.graph, v))
                raise HiddenSwitchError(series.count - 1, switched, number)
        split = Split(self, series, linear, [v for v in self.linked if v not in linear])
        found = split.numbers(asked, series.count > 1, first)
        state = split.linear.advance() if split.linear else None
        if len(linear) == len(self.graph.sizes):
            return found, None, state
        method, rest, wanted = split.question(asked, goes_on=True)
        posteriors, belief = method.update(rest, wanted)
        weights = {v: each[None] for v, each in zip(wanted, posteriors, strict=True)}
        return found | split.mixed(asked, weights, first, True), belief, state

    def best(self, sequences: Sequences, asked: Sequence[int]) -> tuple[Floats, Mapping[int, Any]]:
        """The likeliest numbers are their means, and any that are not asked for are summed out."""
        numbers = [variable for variable in asked if variable in self._numeric]
        split = self._split(sequences, numbers)
        totals = np.zeros(sequences.count)
        found: dict[int, Any] = {}
        if split.has_rest or len(numbers) < len(asked):
            states = [variable for variable in asked if variable not in numbers]
            totals, codes = split.method().best(split.rest, states)
            found |= codes
        values = dict(sequences.values)
        for variable in split.sensors.keys() & numbers:
            found[variable] = split.series.known(variable, hindsight=True)
            if len(holes := np.flatnonzero(np.isnan(found[variable]).any(axis=1))):
                raise HiddenSwitchError(int(holes[0]), variable, variable)
        for variable, posterior in split.numbers(numbers, smooth=True).items():
            found[variable] = posterior[:, 0]
            values[variable] = found[variable].copy()
            if variable < self.graph.static:
                values[variable][split.series.phases > 0] = np.nan
        if split.linear:
            filled = Series(self.graph, replace(sequences, values=values))
            totals = totals + Linear(filled, split.linear.variables, self._form_of).log_totals()
        return totals, found

    def draw(self, sequences: Sequences, seed: int) -> Mapping[int, Codes]:
        """Draw the discrete variables. `draw_numbers` then draws the rest, given those."""
        split = self._split(sequences)
        if len(self._numeric) == len(self.graph.sizes) and not split.has_rest:
            return {}
        return split.method().draw(split.rest, seed)

    def draw_numbers(self, sequences: Sequences, rng: np.random.Generator) -> dict[int, Floats]:
        """Return a draw of the linked variables, for `sequences` in which every state is known."""
        return Linear(Series(self.graph, sequences), self.linked, self._form_of).draw(rng)

    def particles(
        self, sequences: Sequences, asked: Sequence[int], summary: Callable[[Mixture], Floats]
    ) -> KalmanParticles | None:
        """Return the Gaussian variables that a particle filter must follow, if there are any."""
        normal = [variable for variable in asked if self.graph.gaussian(variable)]
        linked = [v for group in self.groups([*sequences.values, *asked]) for v in group]
        variables = sorted({*normal, *linked})
        series = Series(self.graph, sequences)
        return KalmanParticles(series, variables, normal, summary) if variables else None

    def expectations(self, sequences: Sequences) -> Iterator[Expectations]:
        split = self._split(sequences)
        if split.linear:
            totals, moments = split.linear.expectations()
            yield Expectations(slice(0, sequences.seen.count), totals, {}, {}, moments)
        if split.has_rest:
            yield from split.method().expectations(split.rest)


def _needed(
    series: Series, group: Sequence[int], asked: Sequence[int], rows: Rows
) -> dict[int, Flags]:
    """Return the rows in which each of a `group` was seen, or is `asked` about."""
    needed = {variable: series.is_seen(variable) for variable in group}
    for variable in needed.keys() & asked:
        needed[variable][rows] = True
    return needed


def hidden_parent(series: Series, needed: Mapping[int, Flags]) -> int | None:
    """Return a variable that lacks a numeric parent in one of the rows where it is `needed`."""
    for variable, is_needed in needed.items():
        parents = {parent for parent, _ in numeric_links(series.graph, variable)}
        if not (series.sequences.past or any(np.isnan(series.known(v)).any() for v in parents)):
            continue
        for factor, rows in series.served(variable):
            if np.isnan(series.inputs(factor, rows[is_needed[rows]])).any():
                return variable
    return None


class Split:
    """One lot of evidence, parted between the Kalman filter and the discrete method."""

    def __init__(
        self, hybrid: Hybrid, series: Series, linear: Sequence[int], sensors: Sequence[int]
    ) -> None:
        self.hybrid = hybrid
        self.series = series
        self.linear = Linear(series, linear, hybrid._form_of) if linear else None
        self._linear = linear
        self.sensors = {v: partial(self._served, log_densities, v) for v in sensors}

    def _served(self, find: Callable[[Series, int, int, Ints], T], variable: int, rows: Rows) -> T:
        """Return what there is to `find` of `variable` in some rows, which one factor serves."""
        series = self.series
        some = np.arange(*rows.indices(series.count)) if isinstance(rows, slice) else rows
        return find(series, variable, series.graph.phases[series.phases[some[0]]][variable], some)

    def method(self, numeric: tuple[int, ...] = (), goes_on: bool = False) -> Method:
        """Return the method for the `rest`, and for the parts of some `numeric` variables.

        The usual one takes each reading to be on the most masses that any state gives it. That is
        right unless it leaves no path, which cannot be known of a sequence that `goes_on`.
        """
        hybrid = self.hybrid
        massive = hybrid._massive.intersection(self.sensors)
        if massive and (goes_on or -np.inf in hybrid._method(()).log_totals(self.rest)):
            sensors = {v: partial(self._served, by_conditioning, v) for v in massive}
            return PointMasses(with_parts_as_states(hybrid.graph, numeric), sensors)
        return hybrid._method(numeric)

    @cached_property
    def rest(self) -> Sequences:
        """The evidence on the discrete variables."""
        sequences = self.series.sequences
        likelihoods = {
            variable: self.sensors.get(variable, likelihood)
            for variable, likelihood in sequences.seen.likelihoods.items()
            if variable not in self._linear
        }
        return replace(sequences, seen=replace(sequences.seen, likelihoods=likelihoods))

    @property
    def has_rest(self) -> bool:
        """Whether there is any such evidence."""
        return bool(self.rest.seen.codes or self.rest.seen.likelihoods)

    def question(
        self, asked: Sequence[int], goes_on: bool = False
    ) -> tuple[Method, Sequences, list[int]]:
        """Return a discrete method, its evidence, and what to ask it in place of `asked`."""
        graph = self.series.graph
        wanted = list(dict.fromkeys(_stand_in(graph, v) for v in asked if v not in self._linear))
        numeric = tuple(filter(graph.is_continuous, wanted))
        seen = self.rest.seen
        padded = {v: self._padded(v).__getitem__ for v in numeric if v in seen.likelihoods}
        rest = replace(self.rest, seen=replace(seen, likelihoods={**seen.likelihoods, **padded}))
        return self.method(numeric, goes_on), rest, wanted

    def _padded(self, variable: int) -> Floats:
        """Return the log densities of `variable` as a likelihood over its parts."""
        logs = np.zeros((self.series.count, parts_of(self.series.graph, variable)))
        for _, rows in self.series.served(variable):
            own = self.rest.seen.likelihoods[variable](rows)
            logs[rows, : own.shape[1]] = own
        return logs

    def mixed(
        self, asked: Sequence[int], found: Mapping[int, Floats], rows: Rows, smooth: bool
    ) -> dict[int, Any]:
        """Return the posteriors in `rows` that follow from what was `found` for the `question`."""
        graph = self.series.graph
        weights = {v: found[_stand_in(graph, v)] for v in asked if v not in self._linear}
        return {
            v: mixture(self.series, v, rows, own, smooth) if graph.gaussian(v) else own
            for v, own in weights.items()
        }

    def numbers(
        self, asked: Sequence[int], smooth: bool, rows: Ints | None = None
    ) -> dict[int, Any]:
        """Return the posteriors of the linear variables that are `asked`, in all or some `rows`."""
        own = [variable for variable in asked if variable in self._linear]
        if self.linear and own:
            return self.linear.posteriors(own, smooth, rows)
        if self.linear:
            self.linear.log_totals(is_strict=True)
        return {}


def _stand_in(graph: FactorGraph, variable: int) -> int:
    """Return the one discrete parent of a sensor, or else the variable itself."""
    families = {(graph.scopes[f], graph.lags[f]) for f in factors_of(graph, variable)}
    (scope, lags), *others = families
    return scope[0] if graph.is_continuous(variable) and lags == (0,) and not others else variable
