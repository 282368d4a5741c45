"""How a table of probabilities is learned."""

from math import prod
from typing import Any, Self

import numpy as np

from pgm.arrays import MISSING, Codes, Flags, Floats, Sparse, dense, is_sparse
from pgm.factors.observations import Rows
from pgm.kernels.counting import count
from pgm.memory import require
from pgm.nodes.chance import ChanceNode, Prior
from pgm.nodes.experience import Experience
from pgm.nodes.posteriors import concentrations, dirichlet
from pgm.nodes.statistics import Counts, log_dirichlet, log_product, proportions

_FAINTEST = 1e-50
"""EM shrinks some probabilities without end. Held here, they neither underflow nor slow it down."""


class Categorical(ChanceNode[Counts]):
    """A node whose parameters are one table, dense or sparse, of rows by states."""

    @property
    def _chances(self) -> Any:
        return self.tables["probability"].values

    @property
    def _n_parameters(self) -> int:
        rows, states = self._chances.shape
        return int(rows * (states - 1))

    def _as_cases(self, weight: float, counted: Counts | None) -> Counts:
        return Counts(weight * self._chances)

    def _drawn(self, experience: Experience, rng: np.random.Generator) -> Self:
        return self._with_values(probability=self._drawn_tables(experience, 1, rng)[0])

    def _drawn_tables(self, experience: Experience, count: int, rng: np.random.Generator) -> Floats:
        """Return `count` tables from the posterior."""
        counts = dense(experience.statistics.cells)
        return dirichlet(concentrations(counts, experience), count, rng)

    def _count(
        self, values: Codes, cases: Rows, rows: Codes, weights: Floats | None = None
    ) -> Counts:
        table, states = self._chances, values[cases]
        if not is_sparse(table):
            return Counts(count([rows, states], table.shape, weights))
        seen = (rows != MISSING) & (states != MISSING)
        amounts = np.ones(seen.sum()) if weights is None else weights[seen]
        return Counts(type(table)((amounts, (rows[seen], states[seen])), table.shape))

    def _missing(self, values: Codes, cases: Rows) -> tuple[Flags, bool]:
        return values[cases] == MISSING, False

    def _fitted(self, statistics: Counts, prior: Prior[Counts]) -> Self:
        counts = statistics.cells
        if is_sparse(counts):
            if not prior.pseudocount:
                return self._with_values(probability=_sparse_proportions(counts, self._chances))
            what = f"With a pseudocount, the table of {self.name} has no zeros, and so"
            require(32 * prod(counts.shape), what, "Fit it with pseudocount=0, or fewer states.")
            counts = dense(counts)
        table = proportions(counts, dense(self._chances), prior.pseudocount)
        table[(counts > 0) & (table < _FAINTEST)] = _FAINTEST
        return self._with_values(probability=table)

    def _log_likelihood(self, statistics: Counts) -> float:
        counts: Sparse = statistics.cells
        if not is_sparse(counts):
            return log_product(counts, self._chances)
        cells = counts.tocoo()
        return log_product(cells.data, self._chances[cells.row, cells.col]) if cells.nnz else 0.0

    def _log_prior(self, pseudocount: float) -> float:
        return log_dirichlet(pseudocount, dense(self._chances))


def _sparse_proportions(counts: Sparse, old: Sparse) -> Sparse:
    totals: Floats = counts.sum(axis=1)
    shares = counts.copy()
    shares.eliminate_zeros()
    shares.data /= np.repeat(totals, np.diff(shares.indptr))
    table = shares if totals.all() else (shares + old.multiply((totals == 0)[:, None])).tocsr()
    table.eliminate_zeros()
    table.sort_indices()
    return table
