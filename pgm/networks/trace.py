"""Variable elimination step by step, with every factor named and labelled."""

from collections.abc import Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field
from math import prod
from typing import Any, Self, overload

import numpy as np
import pandas as pd

from pgm.data.factor import Factor, labelled
from pgm.data.forms import Evidence
from pgm.drawing.text import joined
from pgm.errors import ModelError, listing
from pgm.factors.table import TableFactor
from pgm.graph.variables import Name, Names
from pgm.inference.case import Case
from pgm.inference.plan import plan
from pgm.inference.variable_elimination import buckets
from pgm.kernels.elimination.flat_graph import flatten
from pgm.memory import require
from pgm.networks.queries import Queries, discrete
from pgm.networks.results import distribution
from pgm.traversal import breadth_first
from pgm.views.working import Working

_MOST_SHOWN = 40


@dataclass(frozen=True, repr=False)
class TraceStep(Working):
    """`variable` is summed out of the product of `factors`, which gives `result`.

    `equation` says so in symbols.
    """

    variable: Name
    factors: tuple[Factor, ...]
    result: Factor
    equation: str

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        yield f"Sum out {self.variable}: {self.equation}"
        yield _as_table(self.result)


@dataclass(frozen=True, repr=False, eq=False)
class Trace(Working, Sequence[TraceStep]):
    """The steps of variable elimination, in order.

    Attributes
    ----------
    remaining
        The factors that are left at the end.
    posterior
        Their product, normalised: the answer of `query`.
    ignored
        The variables that were left out, because nothing asked or observed descends from them.
    """

    _steps: tuple[TraceStep, ...]
    remaining: tuple[Factor, ...]
    posterior: pd.Series
    ignored: tuple[Name, ...]
    _start: str = field(kw_only=True)
    _end: str = field(kw_only=True)

    def __len__(self) -> int:
        return len(self._steps)

    @overload
    def __getitem__(self, at: int) -> TraceStep: ...
    @overload
    def __getitem__(self, at: slice) -> tuple[TraceStep, ...]: ...
    def __getitem__(self, at: int | slice) -> TraceStep | tuple[TraceStep, ...]:
        return self._steps[at]

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        yield f"Start with {self._start}"
        if self.ignored:
            yield f"Leave out {joined(self.ignored)}, whose tables sum to 1"
        for step in self[:_MOST_SHOWN]:
            yield from step._parts()
        if len(self) > _MOST_SHOWN:
            yield f"… and {len(self) - _MOST_SHOWN:,} more steps"
        yield f"Multiply {self._end}, and normalise"
        yield self.posterior.to_frame()


class Traceable(Queries):
    """A model whose queries can show their working."""

    def trace(
        self,
        variables: Names,
        given: Evidence | None = None,
        order: Names | None = None,
        do: Evidence | None = None,
    ) -> Trace:
        """Answer a query by variable elimination, and keep every step.

        Parameters
        ----------
        variables, given, do
            As in `query`.
        order
            The variables to sum out, in order: all that are neither asked about nor observed.
            Those with no such descendant may be left out. By default, a good order.

        Returns
        -------
        Trace
            The steps, each with its `variable`, the `factors` multiplied and the `result`.

        Examples
        --------
        >>> from pgm import gallery
        >>> steps = gallery.burglary().trace("Alarm", order=["Earthquake", "Burglary"])
        >>> steps[1].equation
        'f2(Alarm) = Σ_Burglary P(Burglary) × f1(Burglary, Alarm)'
        """
        model = self._engine_model
        if model.chains:
            return self._tabulated().trace(variables, given, order, do)
        if model.numeric_parents:
            raise ModelError(
                "trace shows tables, and this network has numeric parents. Use query, or multiply "
                "the results of factor()."
            )
        targets = self._asked(variables)
        case = self._case(given, do)
        self._require_identified(targets, given, do)
        seen = self._read_case(given).states | self._read_case(do).states
        fixed = {variable: state for variable, state in seen.items() if variable not in targets}
        asked = discrete(self._names, self._observables, [] if order is None else _in_order(order))
        factors = self._named_factors(case, fixed, [*targets, *asked])
        present = {variable for _, factor in factors for variable in factor.scope}
        if order is None:
            scopes = [factor.scope for _, factor in factors]
            planned = plan(flatten(model.sizes, scopes), targets).order
            # A plan passes over variables that have only one state.
            asked = sorted(present - {*planned, *targets}) + [v for v in planned if v in present]
        self._check_order(asked, present - set(targets))
        ignored = [self._names.names[v] for v in self._domains if v not in present | fixed.keys()]
        if (found := _traced(factors, asked, targets, self._observables, ignored)) is None:
            raise self._impossible(given, do)
        return found

    def _tabulated(self) -> Self:
        """Return the model with a whole table for each noisy node."""
        return self

    def _named_factors(
        self, case: Case, fixed: Mapping[int, int], needed: Sequence[int]
    ) -> list[tuple[str, TableFactor]]:
        """Return the tables that are `needed`, cut down to the `fixed` states, and likelihoods."""
        model = self._engine_model
        names = self._names.names

        def spelt(scope: Sequence[int]) -> str:
            states = {v: f"={self._domains[v][fixed[v]]}" for v in scope if v in fixed}
            return ", ".join(f"{names[v]}{states.get(v, '')}" for v in scope)

        weights = np.split(case.weights, self._slots[1:-1])
        weighed = [variable for variable, logs in enumerate(weights) if logs.any()]
        cut = set(case.cut.tolist())
        factors = []
        if model.directed:
            parents = [() if v in cut else scope for v, scope in enumerate(model.scopes)]
            for v in sorted(breadth_first(parents, [*needed, *weighed, *fixed])):
                if v in self._domains and v not in cut:
                    *above, _ = model.scopes[v]
                    name = f"P({spelt([v])}{' | ' * bool(above)}{spelt(above)})"
                    factors.append((name, model.factor(v)))
        else:
            for at, scope in enumerate(model.scopes):
                factors.append((f"φ{at + 1}({spelt(scope)})", model.factor(at)))
        for v in sorted({*weighed, *cut}):
            scope = model.evidence_scope(v)
            # A state that is fixed needs no likelihood, unless another was set in its place.
            if v not in fixed or weights[v][fixed[v]]:
                likelihood = TableFactor.from_logs(scope, weights[v].reshape(model.shape(scope)))
                factors.append((f"evidence on {names[v]}", likelihood))
        return [(name, factor.condition(fixed)) for name, factor in factors]

    def _check_order(self, order: Sequence[int], hidden: set[int]) -> None:
        names = self._names.names
        if extra := [names[variable] for variable in order if variable not in hidden]:
            raise ModelError(
                f"What is asked about or observed is not summed out. Take {listing(extra)} out "
                "of order=."
            )
        if missing := [names[variable] for variable in sorted(hidden - set(order))]:
            raise ModelError(f"order= must also have {listing(missing)}.")


def _in_order(order: Names) -> Names:
    if isinstance(order, AbstractSet):
        raise ModelError("order= is a list. A set has no order.")
    return order


def _traced(
    factors: Sequence[tuple[str, TableFactor]],
    order: Sequence[int],
    targets: Sequence[int],
    domains: Sequence[Any],
    ignored: Sequence[Name],
) -> Trace | None:
    """Eliminate from the named `factors` in `order`. Return None if their product is zero."""
    tables = [factor for _, factor in factors]
    _require_room(tables, order, domains)
    names = {id(factor): name for name, factor in factors}
    shown = {id(factor): labelled(factor, domains) for factor in tables}
    steps: list[TraceStep] = []
    *eliminations, root = buckets(tables, order)
    for variable, bucket in zip(order, eliminations, strict=True):
        result = labelled(bucket.result, domains)
        name = f"f{len(steps) + 1}({', '.join(map(str, result.variables))})"
        terms = " × ".join(names[id(factor)] for factor in bucket.factors)
        inputs = tuple(shown[id(factor)] for factor in bucket.factors)
        summed = domains[variable].name
        steps.append(TraceStep(summed, inputs, result, f"{name} = Σ_{summed} {terms}"))
        names[id(bucket.result)] = name
        shown[id(bucket.result)] = result
    if root.result.log_total() == -np.inf:
        return None
    answer = root.result.probabilities(targets).ravel()
    return Trace(
        tuple(steps),
        tuple(shown[id(factor)] for factor in root.factors),
        distribution([domains[target] for target in targets], answer),
        tuple(ignored),
        _start=joined((name for name, _ in factors), most=_MOST_SHOWN),
        _end=" × ".join(names[id(factor)] for factor in root.factors),
    )


def _require_room(
    factors: Sequence[TableFactor], order: Sequence[int], domains: Sequence[Any]
) -> None:
    """Refuse an order whose tables would not all fit in memory."""
    scopes = [set(factor.scope) for factor in factors]
    cells = 0
    for variable in [*order, None]:
        joint = set().union(*(s for s in scopes if variable is None or variable in s))
        scopes = [s for s in scopes if variable not in s] + [joint - {variable}]
        cells += prod(len(domains[each]) for each in joint)
    require(24 * cells, "Keeping every step", "Try another order, or query().")


def _as_table(factor: Factor) -> pd.DataFrame:
    """Return a factor with a column for each state of its last variable."""
    if len(factor.variables) < 2:
        values = factor.to_series().to_frame("value")
        return values if factor.variables else values.rename(index={0: ""})
    last = factor.variables[-1]
    cases = factor.sum_out(last).to_series().index
    columns = pd.Index(factor.states(last), name=last, tupleize_cols=False)
    return pd.DataFrame(factor.values.reshape(len(cases), -1), cases, columns)
