"""Factors over discrete variables, as arrays that never underflow."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm.arrays import Floats, log_of
from pgm.factors.protocol import Scope

_LINEAR_RANGE = 300.0
"""Entries whose logarithms lie closer together than this are held as plain numbers."""


@dataclass(eq=False, slots=True)
class TableFactor:
    """The function exp(`log_scale`) times `values`, which has a last axis for each of `scope`.

    Any axes before those are *rows*: separate factors, which every operation treats side by side
    and broadcasts as NumPy does. Each row has its own `log_scale`.

    Arithmetic is on plain numbers until the processor reports that one was lost. It is then done
    again after rescaling, or else `in_logs`, where `values` holds logarithms.

    >>> rain = TableFactor((0,), np.array([0.2, 0.8]))
    >>> wet = TableFactor((0, 1), np.array([[0.9, 0.1], [0.1, 0.9]]))
    >>> rain.product(wet).condition({1: np.array([0, 1])}).probabilities().round(3)
    array([[0.692, 0.308],
           [0.027, 0.973]])
    """

    scope: Scope
    values: Floats
    log_scale: Floats | float = 0.0
    in_logs: bool = False

    @classmethod
    def from_logs(cls, scope: Scope, logs: Floats, log_scale: Floats | float = 0) -> "TableFactor":
        """Return the factor whose entries have these logarithms, plus `log_scale` in each row."""
        top = _top(logs, tuple(range(-len(scope), 0)))
        logs = logs - top
        log_scale = log_scale + top.reshape(top.shape[: top.ndim - len(scope)])
        if ((logs < -_LINEAR_RANGE) & (logs > -np.inf)).any():
            return cls(scope, logs, log_scale, in_logs=True)
        return cls(scope, np.exp(logs), log_scale)

    @property
    def rows(self) -> tuple[int, ...]:
        """The shape of the leading axes."""
        return self.values.shape[: self.values.ndim - len(self.scope)]

    def product(self, other: "TableFactor") -> "TableFactor":
        """Return the product, over the variables of both, in any order."""
        if self.values.size < other.values.size:
            return other.product(self)
        scope = self.scope + tuple([v for v in other.scope if v not in self.scope])
        if not (self.in_logs or other.in_logs):
            with suppress(FloatingPointError):
                return self._times(other, scope)
            with suppress(FloatingPointError), np.errstate(under="raise", over="raise"):
                return self._rescaled()._times(other._rescaled(), scope)
        logs = self._logged()._aligned(scope) + other._logged()._aligned(scope)
        return TableFactor.from_logs(scope, logs, self.log_scale + other.log_scale)

    def divide(self, other: "TableFactor") -> "TableFactor":
        """Return the quotient, which is taken to be 0 where `other` is."""
        if not other.in_logs:
            with suppress(FloatingPointError), np.errstate(under="raise", over="raise"):
                inverse = 1 / np.where(other.values > 0, other.values, np.inf)
                return self.product(TableFactor(other.scope, inverse, -other.log_scale))
        logs = other._logged().values
        negated = np.where(logs > -np.inf, -logs, -np.inf)
        return self.product(TableFactor(other.scope, negated, -other.log_scale, in_logs=True))

    def sum_out(self, *variables: int) -> "TableFactor":
        """Return the sum over `variables`."""
        axes, scope = self._without(variables)
        if not self.in_logs:
            with suppress(FloatingPointError), np.errstate(over="raise"):
                return TableFactor(scope, np.add.reduce(self.values, axes), self.log_scale)
        logs = self._logged().values
        top = _top(logs, axes)
        sums = log_of(np.exp(logs - top).sum(axes)) + top.squeeze(axes)
        return TableFactor.from_logs(scope, sums, self.log_scale)

    def max_out(self, *variables: int) -> "TableFactor":
        """Return the maximum over `variables`."""
        axes, scope = self._without(variables)
        return self._holding(scope, np.maximum.reduce(self.values, axes))

    def marginal(self, scope: Sequence[int]) -> "TableFactor":
        """Return the sum over all the variables that are not in `scope`."""
        others = [variable for variable in self.scope if variable not in scope]
        return self.sum_out(*others) if others else self

    def condition(self, values: Mapping[int, Any]) -> "TableFactor":
        """Return the factor with those of its variables that have `values` fixed, and dropped.

        A value is a state, or an array that holds a state for each row.
        """
        fixed = [variable for variable in self.scope if variable in values]
        if not fixed:
            return self
        scope = tuple([variable for variable in self.scope if variable not in values])
        rows = np.indices(self.rows, sparse=True) if self.rows else ()
        states = [values[variable] for variable in fixed]
        return self._holding(scope, self._aligned((*fixed, *scope))[(*rows, *states)])

    def log_total(self) -> Floats:
        """Return the logarithm of the sum of each row's entries, or -inf."""
        return self.marginal(()).logs()

    def normalized(self) -> "TableFactor":
        """Return the factor with each row scaled to sum to 1, unless it is all zero."""
        unscaled = TableFactor(self.scope, self.values, 0.0, self.in_logs)
        return unscaled.divide(unscaled.marginal(()))

    def probabilities(self, scope: Sequence[int] | None = None) -> Floats:
        """Return each row as a distribution, laid out as by `array`. A row of zeros stays so."""
        scope = self.scope if scope is None else scope
        values = self._aligned(scope)
        axes = tuple(range(-len(scope), 0))
        if self.in_logs:
            values = np.exp(values - _top(values, axes))
        top = values.max(axes, keepdims=True)
        values = values / np.where(top > 0, top, 1)
        return np.asarray(values / np.maximum(values.sum(axes, keepdims=True), 1))

    def array(self, scope: Sequence[int] | None = None) -> Floats:
        """Return the entries as plain numbers, which may underflow or overflow.

        The last axes follow `scope`. One for a variable that the factor lacks has length 1.
        """
        if self.in_logs or np.any(self.log_scale):
            return np.asarray(np.exp(self.logs(scope)))
        return np.asarray(self._aligned(self.scope if scope is None else scope))

    def logs(self, scope: Sequence[int] | None = None) -> Floats:
        """Return the logarithms of the entries, laid out as by `array`."""
        scope = self.scope if scope is None else scope
        log_scale = np.reshape(self.log_scale, np.shape(self.log_scale) + (1,) * len(scope))
        return np.asarray(self._logged()._aligned(scope) + log_scale)

    @np.errstate(under="raise", over="raise")
    def _times(self, other: "TableFactor", scope: Scope) -> "TableFactor":
        # Fortran order makes the long axis of rows the innermost loop.
        values = np.multiply(self._aligned(scope), other._aligned(scope), order="F")
        return TableFactor(scope, values, self.log_scale + other.log_scale)

    def _aligned(self, scope: Sequence[int]) -> Floats:
        """Return a view of `values` with an axis for each of `scope`, which includes our own."""
        own = self.scope
        if own == scope:
            return self.values
        first = self.values.ndim - len(own)
        order = [first + own.index(variable) for variable in scope if variable in own]
        spread = [slice(None) if variable in own else None for variable in scope]
        return self.values.transpose([*range(first), *order])[(..., *spread)]

    def _without(self, variables: Sequence[int]) -> tuple[tuple[int, ...], Scope]:
        """Return the axes of `variables`, and the rest of the scope."""
        own = self.scope
        axes = tuple([own.index(variable) - len(own) for variable in variables])
        return axes, tuple([variable for variable in own if variable not in variables])

    def _holding(self, scope: Scope, values: Floats) -> "TableFactor":
        """Return the factor of some of our own `values`."""
        if self.in_logs:
            return TableFactor.from_logs(scope, values, self.log_scale)
        return TableFactor(scope, values, self.log_scale)

    def _logged(self) -> "TableFactor":
        if self.in_logs:
            return self
        return TableFactor(self.scope, log_of(self.values), self.log_scale, in_logs=True)

    def _rescaled(self) -> "TableFactor":
        top = self.values.max(self._without(self.scope)[0], keepdims=True)
        top = np.where(top > 0, top, 1)
        log_scale = self.log_scale + np.log(top).reshape(self.rows)
        return TableFactor(self.scope, self.values / top, log_scale)


def _top(logs: Floats, axes: tuple[int, ...]) -> Floats:
    """Return the greatest of `logs` along `axes`, which stay, or 0 where all are -inf."""
    top = logs.max(axes, keepdims=True)
    return np.where(top > -np.inf, top, 0)
