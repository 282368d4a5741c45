"""The value of a formula, by the algebra of factors.

A conditional probability is undefined where its condition never occurs, which matters only if the
formula gives that case some weight. So each factor has two rows, with 0 and with 1 in those *gaps*,
and the answer is defined just where they agree.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import singledispatch
from math import inf, prod
from typing import Any, Protocol

import numpy as np
import pandas as pd

from pgm.arrays import Flags, Floats
from pgm.errors import EvidenceError, ImpossibleEvidenceError
from pgm.factors.protocol import multiply
from pgm.factors.table import TableFactor
from pgm.graph.formula import Formula, Part, Sum, Term, free_in
from pgm.graph.variables import Name
from pgm.inference.plan import plan
from pgm.inference.variable_elimination import eliminate
from pgm.kernels.elimination.flat_graph import flatten
from pgm.memory import require
from pgm.views.protocols import States

_ROUNDING = 1e-12
_BYTES_PER_CELL = 64


class Observational(Protocol):
    """A model that gives joint distributions, as a `BayesNet` does."""

    def query(self, variables: Any, /) -> "pd.Series[float]": ...


class Distribution(Protocol):
    """The observed distribution of some nodes, or several such side by side."""

    @property
    def states(self) -> Mapping[int, States]: ...

    def joint(self, nodes: Sequence[int], /) -> Floats:
        """Return probabilities, or any multiple of them, with a last axis for each of `nodes`."""

    def labelled(self, nodes: Sequence[int], table: Floats, /) -> "pd.Series[float]":
        """Return a table over `nodes` as a Series by their states."""


@singledispatch
def distribution_of(source: object, names: Mapping[int, Name], weights: Any) -> Distribution:
    """Return the distribution in `source` of the nodes with these `names`.

    The layers that know networks and tables register their readers here.
    """
    kind = f"{type(source).__module__.partition('.')[0]} {type(source).__name__}"
    raise EvidenceError(
        f"A formula is evaluated on a BayesNet or a pandas DataFrame, not a {kind}."
    )


def evaluate(
    formula: Formula, observed: Distribution, outcomes: Sequence[int], fixed: Mapping[int, int]
) -> Floats:
    """Return the table of `formula` over `outcomes`, with other nodes in their `fixed` states."""

    def attempt(filled: float) -> tuple[Floats | None, str]:
        evaluation = _Evaluation(observed, filled)
        return evaluation.answer(formula, outcomes, fixed), evaluation.last_gap

    table, _ = attempt(inf)
    if table is not None:
        return table
    # The gap to blame is the first that spoils the answer if those after it are ignored.
    count = bisect_left(range(_gaps(formula, observed)), True, key=lambda n: attempt(n)[0] is None)
    raise ImpossibleEvidenceError(
        f"The effect depends on what happens when {attempt(count)[1]}, and that never occurs. "
        "Merge rare states, or adjust for other variables."
    )


def _gaps(formula: Formula, observed: Distribution) -> int:
    evaluation = _Evaluation(observed, inf)
    evaluation.factors(formula)
    return evaluation.gaps


class _Evaluation:
    """One pass over a formula, in which only so many gaps are `filled` with 1."""

    def __init__(self, observed: Distribution, filled: float) -> None:
        self._observed = observed
        self._filled = filled
        self.gaps = 0
        self.last_gap = ""

    def answer(
        self, formula: Formula, outcomes: Sequence[int], fixed: Mapping[int, int]
    ) -> Floats | None:
        """Return the table, or None if it depends on a gap.

        Any state of a spare variable gives the answer, so it is averaged over those that have one.
        """
        spare = sorted(free_in(formula).difference(outcomes, fixed))
        factors = [factor.condition(fixed) for factor in self.factors(formula)]
        self._require([*spare, *outcomes])
        low, high = multiply(factors).array([*spare, *outcomes])
        inner = tuple(range(-len(outcomes), 0))
        weights = self._observed.joint(spare)[(..., *[None] * len(outcomes))] if spare else 1.0
        weights = weights * ((high - low).sum(inner, keepdims=True) < _ROUNDING)
        outer = tuple(range(-len(spare) - len(outcomes), -len(outcomes)))
        total = weights.sum(outer)
        return np.asarray((weights * low).sum(outer) / total) if total.all() else None

    def factors(self, formula: Formula) -> list[TableFactor]:
        return [self._factor(part) for part in formula]

    def _factor(self, part: Part) -> TableFactor:
        if isinstance(part, Sum):
            factors = self.factors(part.body)
            return eliminate(factors, self._order(factors, part))
        given = sorted(part.free - part.targets)
        scope = (*given, *sorted(part.targets))
        self._require(scope)
        if isinstance(part, Term):
            joint = self._observed.joint(scope)
            factor = TableFactor(scope, np.stack([joint, joint]))
        else:
            factor = multiply(self.factors(part.body))
        total = factor.marginal(given)
        low, high = total.logs(scope)
        is_known = np.isclose(low, high, rtol=0, atol=_ROUNDING)
        is_gap = high == -inf
        shares = factor.divide(total).array(scope)[0] * is_known
        filling = ~is_known | self._fill(is_gap, given, len(scope))
        return TableFactor(scope, np.stack([shares, shares + filling]))

    def _fill(self, is_gap: Flags, given: Sequence[int], axes: int) -> Flags:
        """Number the gaps on from those so far, and return those to fill."""
        numbers = self.gaps + np.cumsum(is_gap).reshape(is_gap.shape)
        self.gaps += int(is_gap.sum())
        for cell in np.argwhere(is_gap & (numbers == self._filled)):
            domains = [self._observed.states[node] for node in given]
            case = zip(domains, cell[len(cell) - axes :].tolist(), strict=False)
            self.last_gap = ", ".join(f"{states.name} = {states[at]!r}" for states, at in case)
        return np.asarray(is_gap & (numbers <= self._filled))

    def _order(self, factors: Sequence[TableFactor], part: Sum) -> list[int]:
        nodes = sorted(part.free | part.over)
        sizes = [len(self._observed.states[node]) for node in nodes]
        scopes = [tuple(map(nodes.index, factor.scope)) for factor in factors]
        steps = plan(flatten(sizes, scopes), [nodes.index(node) for node in part.free])
        require(_BYTES_PER_CELL * steps.cost, "This formula", "Merge states.")
        return [nodes[at] for at in steps.order]

    def _require(self, scope: Sequence[int]) -> None:
        cells = prod(len(self._observed.states[node]) for node in scope)
        what = f"A table over {len(scope)} variables of the formula"
        require(_BYTES_PER_CELL * cells, what, "Merge states.")
