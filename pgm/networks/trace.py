"""Variable elimination step by step, with every factor named and labelled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import overload

import numpy as np
import pandas as pd

from pgm.data.factor import Factor
from pgm.data.states import States
from pgm.drawing.text import joined
from pgm.factors.table import TableFactor
from pgm.graph.variables import Name
from pgm.inference.variable_elimination import buckets
from pgm.memory import require
from pgm.networks.results import distribution
from pgm.views.working import Working

_LOG_RANGE = 690
_MOST_SHOWN = 40


@dataclass(frozen=True, repr=False)
class TraceStep(Working):
    """`variable` is summed out of the product of `factors`, which gives `result`.

    `equation` says so in symbols. A factor too small or large for floats is scaled to a greatest
    entry of 1, and `log_scale` is the logarithm of what `result` was divided by.
    """

    variable: Name
    factors: tuple[Factor, ...]
    result: Factor
    equation: str
    log_scale: float = 0.0

    def _parts(self) -> Iterator[str | pd.DataFrame]:
        scale = f", shown divided by exp({self.log_scale:.6g})" if self.log_scale else ""
        yield f"Sum out {self.variable}: {self.equation}{scale}"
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


def trace_of(
    factors: Sequence[tuple[str, TableFactor]],
    order: Sequence[int],
    targets: Sequence[int],
    domains: Mapping[int, States],
    ignored: Sequence[Name],
) -> Trace | None:
    """Eliminate from the named `factors` in `order`. Return None if their product is zero."""
    _require_room([factor for _, factor in factors], order, domains)
    names = {id(factor): name for name, factor in factors}

    def labelled(factor: TableFactor, scope: Sequence[int]) -> tuple[Factor, float]:
        logs = factor.logs(scope)
        top = float(logs.max())
        log_scale = top if _LOG_RANGE < abs(top) < np.inf else 0.0
        values = np.exp(logs - log_scale) if log_scale else factor.array(scope).copy()
        return Factor.from_array([domains[v] for v in scope], values), log_scale

    shown = {id(factor): labelled(factor, factor.scope)[0] for _, factor in factors}
    steps: list[TraceStep] = []
    *eliminations, root = buckets([factor for _, factor in factors], order)
    for number, bucket in enumerate(eliminations, start=1):
        result, log_scale = labelled(bucket.result, sorted(bucket.result.scope))
        assert bucket.variable is not None
        variable = domains[bucket.variable].name
        name = f"f{number}({', '.join(map(str, result.variables))})"
        terms = " × ".join(names[id(factor)] for factor in bucket.factors)
        inputs = tuple(shown[id(factor)] for factor in bucket.factors)
        equation = f"{name} = Σ_{variable} {terms}"
        steps.append(TraceStep(variable, inputs, result, equation, log_scale))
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
    factors: Sequence[TableFactor], order: Sequence[int], domains: Mapping[int, States]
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
    *rest, last = factor.variables
    cases = factor.sum_out(last).to_series().index
    columns = pd.Index(factor.states(last), name=last, tupleize_cols=False)
    return pd.DataFrame(factor.values.reshape(len(cases), -1), cases, columns)
