"""A model's factors arranged so that one plan serves every row of a table of evidence.

A variable that is seen in every row never enters the plan: each row looks up its own slice of the
tables. So does a childless variable with holes, for which a hole looks up ones. Any other variable
with evidence gets a factor that holds that evidence.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from pgm.arrays import MISSING, Floats, Ints, bounds_of, log_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Observations, Rows, indicators
from pgm.kernels.elimination.flat_graph import FlatGraph, flatten
from pgm.kernels.elimination.sweep import Feeds
from pgm.kernels.elimination.tuning import SHARED_STATES
from pgm.kernels.underflow import linear_rows

TABLE, STATE, OWN_STATE, LIKELIHOOD = range(4)


@dataclass(frozen=True)
class Pattern:
    """Which variables have evidence, and of what kind."""

    complete: frozenset[int]
    holed: frozenset[int]
    likelihoods: frozenset[int]

    @classmethod
    def of(cls, seen: Observations) -> "Pattern":
        """Return the pattern of `seen`."""
        complete = {v for v, codes in seen.codes.items() if codes.min(initial=0) != MISSING}
        holed = {v for v, codes in seen.codes.items() if v not in complete and codes.max() >= 0}
        return cls(frozenset(complete), frozenset(holed), frozenset(seen.likelihoods))


@dataclass(frozen=True)
class Lookup:
    """A factor whose values depend on the row."""

    kind: int
    """A slice of a `TABLE`; the `STATE` of a variable, or that in each row's `OWN_STATE` vector,
    which can take a posterior; or the product of `LIKELIHOOD`s."""
    sources: tuple[int, ...]
    """The factor, or the variables, that it comes from."""
    scope: tuple[int, ...]
    indexed: tuple[int, ...] = ()
    """The variables whose states pick the slice, slowest first."""
    holes: bool = False
    """Whether the first of those can be missing."""


@dataclass(frozen=True)
class Packed:
    """The feeds for some rows."""

    feeds: Feeds
    shifts: Floats
    """For each row, the logarithm of what was divided out of its likelihoods."""
    bounds: Ints
    """Where each lookup's tables start in `feeds.values`, and last where the roots do."""

    def region(self, values: Floats, feed: int) -> Floats:
        """Return the part of `values` that belongs to `feed`, with a row for each of its tables."""
        return values[self.bounds[feed] : self.bounds[feed + 1]].reshape(
            -1, self.feeds.widths[feed]
        )

    def roots(self, values: Floats) -> Floats:
        """Return the part of `values` that belongs to the roots, with a row for each."""
        return values[self.bounds[-1] :].reshape(-1, self.feeds.widths[-1])


class Arrangement:
    """The factors that rows with one `Pattern` need, in order to answer about `asked`.

    With `posteriors`, each asked variable gets a factor whose posterior is its own in each row.
    `carried` is the scope of a last fed factor that is read from the roots of earlier rows.
    """

    def __init__(
        self,
        model: FactorGraph,
        pattern: Pattern,
        asked: Collection[int] = (),
        *,
        posteriors: Collection[int] = (),
        carried: Sequence[int] | None = None,
    ) -> None:
        self.sizes, self.carried = model.sizes, carried
        free = {*asked, *posteriors, *(carried or ())}
        self.indexed = pattern.complete - free
        seen = pattern.complete | pattern.holed
        factors = list(range(len(model.scopes)))
        if model.directed:
            factors = sorted(model.ancestors([*free, *seen, *pattern.likelihoods]) & set(factors))
        parents = {v for f in factors for v in model.scopes[f] if v != f} | pattern.likelihoods
        self.lookups: list[Lookup] = []
        self.constants: list[int] = []
        absorbed = set(self.indexed)
        for factor in factors:
            scope = model.scopes[factor]
            indexed = [variable for variable in scope if variable in self.indexed]
            holes = model.directed and factor in scope and factor in pattern.holed
            if holes := holes and factor not in parents and factor not in free:
                absorbed.add(factor)
                indexed.insert(0, factor)
            if model.tables[factor] is not None and indexed:
                rest = tuple(variable for variable in scope if variable not in indexed)
                self.lookups.append(Lookup(TABLE, (factor,), rest, tuple(indexed), holes))
            elif model.tables[factor] is not None:
                self.constants.append(factor)
        for variable in sorted((seen - absorbed) | set(posteriors)):
            own = variable in posteriors or self.sizes[variable] > SHARED_STATES
            self.lookups.append(Lookup(OWN_STATE if own else STATE, (variable,), (variable,)))
        self._scopes = {v: model.evidence_scope(v) for v in sorted(pattern.likelihoods)}
        groups: dict[tuple[int, ...], list[int]] = {}
        for variable, scope in self._scopes.items():
            groups.setdefault(scope, []).append(variable)
        for scope, variables in groups.items():
            rest = tuple(variable for variable in scope if variable not in self.indexed)
            picked = tuple(variable for variable in scope if variable in self.indexed)
            self.lookups.append(Lookup(LIKELIHOOD, tuple(variables), rest, picked))
        self._model_scopes = model.scopes
        self.widths = [self._cells(lookup.scope) for lookup in self.lookups]

    def _cells(self, scope: Sequence[int]) -> int:
        return prod([self.sizes[variable] for variable in scope])

    @property
    def row_cells(self) -> int:
        """The numbers that each row adds to its feeds."""
        own = [each for each in self.lookups if each.kind in (OWN_STATE, LIKELIHOOD)]
        return len(self.lookups) + sum(self._cells(each.scope + each.indexed) for each in own)

    def graph(self, model: FactorGraph) -> FlatGraph:
        """Return the lookups as fed factors, and then the tables of `model` that rows share."""
        scopes = [lookup.scope for lookup in self.lookups]
        scopes += [] if self.carried is None else [tuple(self.carried)]
        scopes += [model.scopes[factor] for factor in self.constants]
        # Each table gets a view of its own, so that it shares its expected counts with no other.
        tables = [np.ravel(np.asarray(model.tables[factor]))[:] for factor in self.constants]
        return flatten(self.sizes, scopes, tables)

    def _axes(self, lookup: Lookup) -> tuple[list[int], list[int]]:
        """Return the shape of a lookup's source, and the order that puts its indexed axes first."""
        scopes = self._model_scopes if lookup.kind == TABLE else self._scopes
        scope = [v for v in scopes[lookup.sources[0]] if self.sizes[v] > 1]
        order = [scope.index(v) for v in lookup.indexed + lookup.scope if self.sizes[v] > 1]
        return [self.sizes[variable] for variable in scope], order

    def shared(self, model: FactorGraph, logs: int) -> dict[int, Floats]:
        """Return the tables that rows look things up in, by feed."""
        tables = {}
        for feed, lookup in enumerate(self.lookups):
            if lookup.kind == TABLE:
                shape, order = self._axes(lookup)
                table = np.reshape(np.asarray(model.tables[lookup.sources[0]]), shape)
                table = table.transpose(order).ravel()
                missing = len(table) // self.sizes[lookup.indexed[0]] if lookup.holes else 0
            elif lookup.kind == STATE:
                table, missing = np.eye(self.widths[feed]).ravel(), self.widths[feed]
            else:
                continue
            table = np.concatenate([np.ones(missing), table])
            tables[feed] = log_of(table) if logs else table
        return tables

    def pack(
        self,
        shared: Mapping[int, Floats],
        seen: Observations,
        rows: Rows,
        count: int,
        logs: int,
        roots: tuple[int, int],
    ) -> Packed:
        """Return the feeds for `count` `rows`, with room for `roots`, as (how many, cells).

        Row r's root goes to place r. A caller that carries roots sets the last two rows of keys.
        """
        ends = 1 + (self.carried is not None)
        keys = np.empty((len(self.lookups) + ends, count), np.int32)
        keys[-1] = np.arange(count)
        tables, shifts = [], np.zeros(count)
        for feed, lookup in enumerate(self.lookups):
            key = keys[feed]
            if lookup.kind == OWN_STATE:
                key[:] = keys[-1]
                codes = seen.codes.get(lookup.sources[0])
                table = indicators(None if codes is None else codes[rows], count, self.widths[feed])
                tables.append(log_of(table) if logs else table)
                continue
            indexed = lookup.sources if lookup.kind == STATE else lookup.indexed
            if lookup.kind == LIKELIHOOD:
                key[:] = keys[-1]
            else:
                np.add(seen.codes[indexed[0]][rows], lookup.holes or lookup.kind == STATE, out=key)
                indexed = indexed[1:]
            for variable in indexed:
                key *= self.sizes[variable]
                key += seen.codes[variable][rows]
            if lookup.kind == LIKELIHOOD:
                table = self._likelihoods(lookup, seen, rows)
                if not logs:
                    table, taken = linear_rows(table.reshape(-1, self.widths[feed]))
                    shifts += taken[key]
                tables.append(table)
            else:
                tables.append(shared[feed])
        bounds = bounds_of([table.size for table in tables])
        values = np.concatenate(
            [*tables, np.full(prod(roots), -np.inf if logs else 0.0)], axis=None
        )
        widths = np.array(self.widths + [roots[1]] * ends, np.int64)
        bases = bounds if self.carried is None else np.append(bounds, bounds[-1])
        return Packed(Feeds(values, bases, widths, keys), shifts, bounds)

    def _likelihoods(self, lookup: Lookup, seen: Observations, rows: Rows) -> Floats:
        shape, order = self._axes(lookup)
        total = seen.likelihoods[lookup.sources[0]](rows)
        for variable in lookup.sources[1:]:
            total = total + seen.likelihoods[variable](rows)
        return total.reshape(-1, *shape).transpose([0, *(axis + 1 for axis in order)])

    def expected(
        self, model: FactorGraph, packed: Packed, mass: Floats, counts: Floats
    ) -> tuple[dict[int, Floats], dict[int, Floats]]:
        """Return the expected counts of each table, and each row's posterior over leaves' parents.

        `mass` and `counts` are what a sweep that wanted every factor has added up.
        """
        tables, start = {}, 0
        leaves: dict[int, Floats] = {}
        for factor in self.constants:
            size = self._cells(model.scopes[factor])
            tables[factor], start = counts[start : start + size], start + size
        for feed, lookup in enumerate(self.lookups):
            if lookup.kind not in (TABLE, LIKELIHOOD):
                continue
            shape, order = self._axes(lookup)
            moved, back = [shape[axis] for axis in order], np.argsort(order).astype(np.int64)
            found = packed.region(mass, feed).ravel()
            if lookup.kind == LIKELIHOOD:
                rows = len(packed.shifts)
                posterior = found.reshape(rows, *moved).transpose([0, *(back + 1)])
                leaves |= dict.fromkeys(lookup.sources, posterior.reshape(rows, -1))
                continue
            factor, missing = lookup.sources[0], len(found) - prod(shape)
            tables[factor] = found[missing:].reshape(moved).transpose(back).ravel()
            if missing:
                # A hole is shared among the states in proportion to the table.
                size = self.sizes[factor]
                holes = np.tile(found[:missing], size).reshape(moved).transpose(back).ravel()
                tables[factor] = tables[factor] + holes * np.ravel(np.asarray(model.tables[factor]))
        return tables, leaves
