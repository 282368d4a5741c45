"""How well a graph accounts for data: the BIC and BDeu scores.

Both are sums over the variables, of term(variable and its parents) - term(its parents), where a
term depends only on the counts of a set. Graphs that are equivalent therefore score alike.
"""

from collections.abc import Sequence
from math import inf, lgamma, log, prod
from numbers import Real
from typing import Any

import numpy as np

from pgm.arrays import Codes, Floats, Ints
from pgm.errors import ModelError, TooLargeError, repair
from pgm.graph.dag import as_dag
from pgm.kernels.jit import kernel
from pgm.learning.structure.sample import Sample, read_sample

KINDS = ("bic", "bdeu")


class Score:
    """One kind of score, on one sample. For BDeu, `prior` is the equivalent sample size."""

    def __init__(self, sample: Sample, kind: str, prior: object) -> None:
        if not isinstance(kind, str) or kind.lower() not in KINDS:
            raise ModelError(f"There is no score {kind!r}. {repair(kind, KINDS)}")
        if not isinstance(prior, Real) or not 0 < float(prior) < inf:
            raise ModelError(f"equivalent_sample_size must be a positive number, not {prior!r}.")
        self.sample = sample
        self._prior = float(prior) if kind.lower() == "bdeu" else 0.0
        counts = np.arange(sample.rows + 1.0)
        self._n_log_n = counts * np.log(counts.clip(1))

    def terms(self, counts: Codes, owners: Ints, cells: Floats) -> Floats:
        """Return the terms of several tables, which have so many `cells`.

        They lie side by side in `counts`, and `owners` says which table each column belongs to.
        """
        return _terms(work=counts.size)(counts, owners, cells, self._prior, self._n_log_n)

    def term(self, variables: Sequence[int]) -> float:
        """Return the term of a set of variables."""
        cells = prod([self.sample.sizes[variable] for variable in variables])
        if cells > 1e300:
            raise TooLargeError(
                f"A variable with {len(variables) - 1:,} parents has too many parameters to score. "
                "Check that the arcs point from parent to child."
            )
        counts = self.sample.table(variables).astype(np.int32).reshape(-1, 1)
        return float(self.terms(counts, np.zeros(1, dtype=np.int64), np.array([float(cells)]))[0])


@kernel
def _terms(counts: Codes, owners: Ints, cells: Floats, prior: float, n_log_n: Floats) -> Floats:
    """Return BDeu's terms if there is a `prior`, and otherwise those of BIC."""
    terms = cells * (0.0 if prior else -log(len(n_log_n) - 1) / 2)
    for column, owner in enumerate(owners):
        total = 0.0
        if prior:
            share = prior / cells[owner]
            empty = lgamma(share)
            for count in counts[:, column]:
                total += lgamma(share + count) - empty if count else 0.0
        else:
            for row in range(len(counts)):
                total += n_log_n[np.uint32(counts[row, column])]
        terms[owner] += total
    return terms


def score(dag: Any, data: Any, kind: str = "bic", equivalent_sample_size: float = 10) -> float:
    """Return how well a graph accounts for the rows of a DataFrame. Higher is better.

    Parameters
    ----------
    dag
        A `DAG`, or anything that it takes. Only the columns that it names are read.
    kind
        "bic" is log-likelihood − parameters / 2 × ln(rows). "bdeu" is the log of the marginal
        likelihood, under a uniform prior that weighs as much as `equivalent_sample_size` rows.
    """
    graph = as_dag(dag)
    sample = read_sample(data, graph.variables)
    sample.refuse_holes()
    term = Score(sample, kind, equivalent_sample_size).term
    families = enumerate(graph.parent_positions)
    return float(sum(term([*parents, child]) - term(parents) for child, parents in families))
