"""The Gaussian factors that a question needs, in the pieces that no unknown number joins."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import chain
from typing import Any

import numpy as np

from pgm.arrays import Array, Floats, Ints, bounds_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.gaussian import GaussianFactor, LinearGaussian
from pgm.factors.protocol import Scope
from pgm.inference.gaussian.pivots import delayed, delays
from pgm.inference.ordering import greedy
from pgm.inference.plan import TooWideError
from pgm.inference.variable_elimination import Bucket, buckets
from pgm.kernels.elimination.flat_graph import KEPT, SUMMED, Scopes
from pgm.kernels.gaussian.tuning import ENTRY_SECONDS, FEW_ENTRIES, HOLED_SECONDS
from pgm.memory import memory_limit
from pgm.traversal import breadth_first

_WORKING_COPIES = 16
"""The arrays of the size of the widest factor that a step of elimination holds at once."""


class TooManyPartsError(TooWideError):
    """A piece passes the memory limit. Its `variables` are its switches."""


class GaussianGraph:
    """The Gaussian variables of a directed `model`, with a number for each of their entries."""

    def __init__(self, model: FactorGraph, order: Sequence[int]) -> None:
        self.model = model
        self.order = order
        """All the variables, parents first."""
        self.parents: dict[int, list[int]] = defaultdict(list)
        for variable, links in model.numeric_parents.items():
            self.parents[variable] = [parent for parent, _ in links]
        self.equations = cache(self._equations)
        self.is_ordinary = cache(self._is_ordinary)
        self._entries = cache(self._entries_of)

    @cached_property
    def ranks(self) -> dict[int, int]:
        """The place of each variable in `order`, from 1."""
        return {variable: rank for rank, variable in enumerate(self.order, 1)}

    @cached_property
    def waits(self) -> dict[int, set[int]]:
        """The entries that can be eliminated accurately only after some others."""
        links = self.model.numeric_parents
        linked = {*links, *(parent for each in links.values() for parent, _ in each)}
        return delays(list(map(self.equations, sorted(linked))))

    def _equations(self, variable: int) -> GaussianFactor:
        """Return the factor of `variable`, with a row for each combination of its switches."""
        parents = self.entries(*self.parents[variable])
        return self.line(variable).factor(parents, self.entries(variable))

    def _is_ordinary(self, variable: int) -> bool:
        """Return whether no variance of `variable` is zero or infinite."""
        stds = self.line(variable).stds
        return bool(stds.min() > 0 and stds.max() < np.inf)

    def line(self, variable: int) -> LinearGaussian:
        """Return the distribution of `variable` for each combination of its switches."""
        line = self.model.gaussian(variable)
        assert line is not None
        return line

    def entries(self, *variables: int) -> Scope:
        """Return the entries of `variables`, end to end."""
        return tuple(chain.from_iterable(map(self._entries, variables)))

    def _entries_of(self, variable: int) -> range:
        count = len(self.model.sizes)
        return range(variable, count * self.line(variable).stds.shape[-1], count)

    def owner(self, entry: int) -> int:
        """Return the variable that `entry` is part of."""
        return entry % len(self.model.sizes)

    def row(self, scope: Scope, states: Mapping[int, Any]) -> Any:
        """Return the number of the combination of `scope` in `states`, which may be arrays."""
        row = 0
        for switch in scope:
            if self.model.sizes[switch] > 1:
                row = row * self.model.sizes[switch] + states[switch]
        return row

    def given(self, variable: int, states: Mapping[int, Any]) -> LinearGaussian:
        """Return the distribution of `variable` where its switches have these `states`."""
        return self.line(variable).take(self.row(self.model.scopes[variable], states))

    def factor(self, variable: int, states: Mapping[int, Any], rank: int = 0) -> GaussianFactor:
        """Return the factor of `variable` where its switches have these `states`."""
        parents = self.entries(*self.parents[variable])
        return self.given(variable, states).factor(parents, self.entries(variable), rank)


@dataclass
class Numbers:
    """What bears on the Gaussian variables of `graph`, in each of `count` rows."""

    graph: GaussianGraph
    count: int
    values: Mapping[int, Floats]
    """What was seen or set of each, shape (count, entries), with NaN for a hole."""
    states: Mapping[int, Any]
    """The discrete variables whose state every row gives: one state, or an array of them."""
    cut: Collection[int] = ()
    """The variables that were set by intervention."""
    event: Collection[int] = ()
    """The variables whose values count as seen after all the others."""
    fixed: dict[int, Floats] = field(init=False, default_factory=dict)
    """The entries that every row gives, which drop out of the factors."""
    holed: dict[int, Floats] = field(init=False, default_factory=dict)
    """The other entries that were seen. They stay, and their evidence is a factor."""

    def __post_init__(self) -> None:
        for variable, values in self.values.items():
            holes = np.isnan(values).sum(axis=0).tolist()
            for entry, column, gaps in zip(
                self.graph.entries(variable), values.T, holes, strict=True
            ):
                if not gaps and variable not in self.event:
                    self.fixed[entry] = column
                elif gaps < self.count:
                    self.holed[entry] = column

    def unknown(self, *variables: int) -> list[int]:
        """Return the entries of `variables` that are not `fixed`."""
        return [entry for entry in self.graph.entries(*variables) if entry not in self.fixed]

    def needed(self, asked: Iterable[int]) -> list[int]:
        """Return the variables whose factors bear on `asked` and the evidence, parents first."""
        graph = self.graph
        seen = map(graph.owner, chain(self.fixed, self.holed))
        sources = [variable for variable in chain(seen, asked) if variable not in self.cut]
        found = breadth_first(graph.parents, sources, avoid=self.cut)
        return sorted(found, key=graph.ranks.__getitem__)

    def pieces(self, asked: Collection[int] = ()) -> list["Piece"]:
        """Return the pieces that hold the variables `asked`, or with none the evidence."""
        return [Piece(self, members) for members in self._groups(asked)]

    def piece(self, asked: Collection[int]) -> "Piece":
        """Return one piece that holds all that is unknown of the variables `asked`."""
        unknown = [variable for variable in asked if self.unknown(variable)]
        return Piece(self, list(chain.from_iterable(self._groups(unknown) if unknown else [])))

    def _groups(self, asked: Collection[int]) -> Iterator[list[int]]:
        needed = self.needed(asked)
        is_open = {variable: bool(self.unknown(variable)) for variable in needed}
        links: dict[int, list[int]] = {variable: [] for variable in needed}
        for variable in needed:
            for parent in filter(is_open.get, self.graph.parents[variable]):
                links[variable].append(parent)
                links[parent].append(variable)
        done = set(self.cut)
        for variable in asked or needed:
            if variable not in done:
                members = breadth_first(links, [variable])
                done.update(members)
                yield sorted(members, key=self.graph.ranks.__getitem__)

    def factors(self, variable: int, states: Mapping[int, Any], axes: int) -> list[GaussianFactor]:
        """Return the factor of `variable` and those of its holed entries, with the evidence in.

        The rows of evidence go on the first of so many leading `axes`.
        """
        graph = self.graph
        own = graph.entries(variable)
        shape = (-1,) + (1,) * (axes - 1)
        rank = graph.ranks[variable] + len(graph.order) * (variable in self.event)
        factor = graph.factor(variable, states, rank * any(entry in self.fixed for entry in own))
        values = {e: self.fixed[e].reshape(shape) for e in factor.scope if e in self.fixed}
        return [factor.condition(values)] + [
            GaussianFactor.observation(
                entry, self.holed[entry].reshape(shape), rank + at / len(own)
            )
            for at, entry in enumerate(own)
            if entry in self.holed
        ]


class Piece:
    """The factors of some Gaussian `members`, for each row and combination of their `switches`.

    The factors have an axis for the rows and one for each switch. Results have just two, as the
    second runs over the *parts*: the combinations of switches, with the last fastest.
    """

    def __init__(self, numbers: Numbers, members: Sequence[int]) -> None:
        self.numbers = numbers
        self.members = members
        model = numbers.graph.model
        parents = {parent for member in members for parent in model.scopes[member]}
        self.switches = tuple(
            sorted(v for v in parents if v not in numbers.states and model.sizes[v] > 1)
        )
        self.shape = model.shape(self.switches)
        self.parts = math.prod(self.shape)
        self.given = {v: numbers.states[v] for v in parents if v in numbers.states}
        """The states of its other discrete parents."""

    @cached_property
    def states(self) -> dict[int, Any]:
        """The state of each discrete parent, with an axis for the rows and one for each switch."""
        states = dict(
            zip(self.switches, np.indices((1, *self.shape), sparse=True)[1:], strict=True)
        )
        for switch, given in self.given.items():
            state = np.asarray(given, np.int64)
            states[switch] = state.reshape(-1, *[1] * len(self.shape)) if state.ndim else state
        return states

    @property
    def is_ordinary(self) -> bool:
        """Whether no variance is zero or infinite."""
        return all(map(self.numbers.graph.is_ordinary, self.members))

    @cached_property
    def has_holes(self) -> bool:
        """Whether its rows differ in which entries they give."""
        return not self.numbers.holed.keys().isdisjoint(chain.from_iterable(self.scopes))

    @property
    def seconds(self) -> float:
        """About the time that elimination takes on NumPy."""
        rows = self.numbers.count if self.has_holes else 0
        return len(self.members) * (ENTRY_SECONDS + HOLED_SECONDS * rows) / 2

    @property
    def is_exact(self) -> bool:
        """Whether it has a variance of zero, so that evidence could be impossible."""
        lines = map(self.numbers.graph.line, self.members)
        return not (self.is_ordinary or all(line.stds.all() for line in lines))

    @cached_property
    def scopes(self) -> list[list[int]]:
        """The unknown entries in the factor of each member."""
        parents = self.numbers.graph.parents
        return [self.numbers.unknown(*parents[member], member) for member in self.members]

    @cached_property
    def plan(self) -> tuple[list[int], int]:
        """The order in which to eliminate every entry, and the most that share one factor."""
        return elimination_order(self.scopes)

    def row_bytes(self, width: int | None = None) -> float:
        """Return about the memory that each row takes, with at most `width` entries in a factor."""
        width = self.plan[1] if width is None else width
        kept = sum(len(scope) + 4 for scope in self.scopes) + len(self.members) * width / 2
        return 8.0 * min(self.parts, 1e250) * (_WORKING_COPIES * (width + 2) ** 2 + kept)

    def require_memory(self, width: int | None = None) -> None:
        """Raise `TooManyPartsError` if the rows pass the memory limit."""
        size = self.numbers.count * self.row_bytes(width)
        if size > memory_limit():
            raise TooManyPartsError(size, np.array(self.switches, np.int64))

    def buckets(self, kept: Collection[int] = ()) -> Iterator[Bucket[GaussianFactor]]:
        """Yield the steps that leave the entries `kept` and any that wait for them, or refuse."""
        order, width = elimination_order(self.scopes, kept) if kept else self.plan
        self.require_memory(width)
        order = delayed(order, kept, self.numbers.graph.waits)
        axes = 1 + len(self.shape)
        factors = [self.numbers.factors(member, self.states, axes) for member in self.members]
        return buckets(chain.from_iterable(factors), order)

    def flat(self, values: Any, trailing: int = 0) -> Array:
        """Return values by row and part, with so many `trailing` axes of their own."""
        own = np.shape(values)[np.ndim(values) - trailing :]
        rows = self.numbers.count
        return np.broadcast_to(values, (rows, *self.shape, *own)).reshape(rows, self.parts, *own)


def elimination_order(
    scopes: Sequence[Sequence[int]], kept: Collection[int] = ()
) -> tuple[list[int], int]:
    """Return a min-fill order of the entries not `kept`, and the most that share one factor."""
    entries = list(dict.fromkeys(chain.from_iterable(scopes)))
    order = []
    width = len(entries)
    if len(entries) > FEW_ENTRIES:
        place = {entry: at for at, entry in enumerate(entries)}
        members: Ints = np.array([place[entry] for scope in scopes for entry in scope], np.int64)
        starts = bounds_of(list(map(len, scopes)))
        live = np.ones(2 * len(entries), np.bool_)
        graph = Scopes(np.full(len(entries), 2), starts, members, np.arange(len(scopes)), 0.0, live)
        stages = np.array([KEPT if entry in kept else SUMMED for entry in entries], np.int64)
        found = greedy(graph, stages, ceiling=math.inf)
        order = [entries[at] for at in found.order.tolist()]
        # The search counts the cells of tables, and stops where a float cannot.
        width = max(found.width, len(entries) - len(order))
    return [entry for entry in dict.fromkeys(order + entries[::-1]) if entry not in kept], width
