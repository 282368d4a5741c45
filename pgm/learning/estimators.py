"""Estimates of an effect as functions of the rows' weights, so that they can be resampled."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from pgm.arrays import Codes, Floats
from pgm.data.states import States
from pgm.errors import ImpossibleEvidenceError
from pgm.graph.evaluation import evaluate
from pgm.graph.formula import Formula
from pgm.learning.observed import Empirical
from pgm.learning.structure.covariances import standardised
from pgm.memory import require

_RANK = 1e-9
"""A direction of the design that is this much weaker than the strongest is rounding."""


class PlugIn:
    """A formula at treatment 1 less the same at treatment 0, with frequencies for probabilities.

    A formula is linear in its outcome. So an outcome that is some share of the way from its least
    value to its greatest can count as that share of a case of the one, and the rest of the other.
    """

    def __init__(
        self,
        formula: Formula,
        states: Mapping[int, States],
        codes: Mapping[int, Codes],
        treatment: int,
        outcome: int,
        values: Floats,
    ) -> None:
        self._formula = formula
        self._treatment = treatment
        self._outcome = outcome
        self._span = np.ptp(values)
        self._states = {**states, outcome: States("the outcome", ["least", "greatest"])}
        # Rows in the same states are pooled at once, so that a formula never sees them all.
        rows = np.column_stack([np.zeros(len(values), np.int32), *codes.values()])
        cells, cell_of = np.unique(rows, axis=0, return_inverse=True)
        self._order = np.argsort(cell_of, axis=None, kind="stable")
        self._starts = np.searchsorted(cell_of.ravel()[self._order], range(len(cells)))
        self._shares = (values[self._order] - values.min()) / (self._span or 1)
        self._codes = dict(zip(codes, np.tile(cells.T[1:], 2), strict=True))
        self._codes[outcome] = np.repeat(np.arange(2, dtype=np.int32), len(cells))
        self.size = 2 * len(values) + prod(map(len, self._states.values()))
        """About how many numbers one estimate needs."""

    def __call__(self, weights: Floats) -> Floats:
        """Return an estimate for each row of `weights`."""
        weights = weights.take(self._order, axis=1)
        totals = np.add.reduceat(weights, self._starts, axis=1)
        greatest = np.add.reduceat(weights * self._shares, self._starts, axis=1)
        split = np.hstack([np.maximum(totals - greatest, 0), greatest])
        observed = Empirical(self._states, self._codes, split)
        untreated, treated = (
            evaluate(self._formula, observed, [self._outcome], {self._treatment: state})[:, 1]
            for state in range(2)
        )
        return np.asarray((treated - untreated) * self._span)


class Regression:
    """The mean change in a linear fit of the outcome when the treatment rises by 1.

    A treatment with `two_states` gets a fit for each, as its effect may vary with the covariates.
    """

    def __init__(
        self,
        treatment: Floats,
        values: Floats,
        measured: Sequence[Floats],
        discrete: Sequence[Codes],
        two_states: bool,
    ) -> None:
        levels = [np.unique(codes)[1:] for codes in discrete]
        width = 2 * (1 + len(measured) + sum(map(len, levels)))
        require(48.0 * width * len(values), "This regression", "Merge states, or use fewer rows.")
        dummies = [codes[:, None] == kept for codes, kept in zip(discrete, levels, strict=True)]
        standard = standardised([treatment, *measured], None)
        covariates = np.column_stack([np.ones(len(values)), *standard[1:], *dummies])
        if two_states:
            treated = treatment[:, None]
            design = np.hstack([covariates * treated, covariates * (1 - treated)])
            change = np.hstack([covariates, -covariates])
        else:
            design = np.column_stack([standard[0], covariates])
            change = np.zeros_like(design)
            change[:, 0] = 1 / treatment.std()
        basis, strengths, axes = np.linalg.svd(design, full_matrices=False)
        kept = strengths > _RANK * strengths[0]
        axes = axes[kept]
        if abs(change @ axes.T @ axes - change).max() > np.sqrt(_RANK) * abs(change).max():
            raise ImpossibleEvidenceError(
                "Among some cases the variables adjusted for settle the treatment, so the data "
                "cannot tell its effect from theirs. Merge rare states, or adjust for others."
            )
        self._basis = basis[:, kept]
        self._change = change @ (axes.T / strengths[kept])
        self._values = values - values.mean()
        self.size = len(values)
        """About how many numbers one estimate needs."""

    def __call__(self, weights: Floats) -> Floats:
        """Return an estimate for each row of `weights`."""
        estimates = np.empty(len(weights))
        for at, each in enumerate(weights):
            weighted = self._basis.T * each
            fit = np.linalg.solve(weighted @ self._basis, weighted @ self._values)
            estimates[at] = each @ self._change @ fit / each.sum()
        return estimates
