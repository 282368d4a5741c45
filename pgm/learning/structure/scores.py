"""How well a graph accounts for data: the BIC and BDeu scores.

Both are sums over the variables, of term(variable and its parents) - term(its parents), where a
term depends only on the counts of a set. Graphs that are equivalent therefore score alike.
"""

from collections.abc import Sequence
from functools import cached_property
from math import inf, log, prod
from numbers import Real
from typing import Literal

import numpy as np

from pgm.arrays import Array, Floats, Ints
from pgm.data.forms import Kinds, Rows
from pgm.errors import EvidenceError, ModelError, TooLargeError, repair
from pgm.graph.dag import GraphLike, as_dag
from pgm.kernels.learning.crossing import column_sums
from pgm.learning.structure.sample import Sample, read_sample
from pgm.learning.weights import Weights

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
        if not self._prior and sample.weights is not None and sample.cases < 2:
            raise EvidenceError(
                f"The weights add up to {sample.cases:g}, and BIC needs the number of cases. "
                "Multiply them by that number."
            )

    @cached_property
    def _n_log_n(self) -> Floats:
        return n_log_n(np.arange(self.sample.rows + 1))

    def terms(self, counts: Array, owners: Ints, cells: Floats) -> Floats:
        """Return the terms of several tables, which have so many `cells`.

        They lie side by side in `counts`, and `owners` says which table each column belongs to.
        """
        if self._prior:
            from scipy.special import gammaln

            shares = self._prior / cells
            held = np.flatnonzero(counts)
            tables = owners[held % len(owners)]
            gains = gammaln(shares[tables] + counts.take(held)) - gammaln(shares)[tables]
            return np.bincount(tables, gains, len(cells)).astype(np.float64)
        is_whole = counts.dtype.kind == "i"
        sums = column_sums(self._n_log_n, counts) if is_whole else n_log_n(counts).sum(axis=0)
        return np.bincount(owners, sums) - cells * (log(self.sample.cases) / 2)

    def term(self, variables: Sequence[int]) -> float:
        """Return the term of a set of variables."""
        cells = prod([self.sample.sizes[variable] for variable in variables])
        if cells > 1e300:
            raise TooLargeError(
                f"A variable with {len(variables) - 1:,} parents has too many parameters to score. "
                "Check that the arcs point from parent to child."
            )
        counts = self.sample.table(variables).reshape(-1, 1)
        return float(self.terms(counts, np.zeros(1, dtype=np.int64), np.array([float(cells)]))[0])


def n_log_n(counts: Array) -> Floats:
    """Return n ln n for each count n, which is 0 for 0."""
    return np.asarray(counts * np.log(np.where(counts > 0, counts, 1)))


def score(
    dag: GraphLike,
    data: Rows,
    kind: Literal["bic", "bdeu"] = "bic",
    equivalent_sample_size: float = 10,
    *,
    kinds: Kinds | None = None,
    weights: Weights | None = None,
) -> float:
    """Return how well a graph accounts for the rows of a DataFrame. Higher is better.

    Parameters
    ----------
    dag
        A `DAG`, or anything that it takes. Only the columns that it names are read.
    data
        A table with a column of states for each variable.
    kind, equivalent_sample_size
        "bic" is log-likelihood − parameters / 2 × ln(rows). "bdeu" is the log of the marginal
        likelihood, under a uniform prior that weighs as much as `equivalent_sample_size` rows.
    kinds
        "categorical", or `{column: "categorical"}`, for columns that may not look like states.
    weights
        The number of cases that each row stands for, or the column that holds it.

    Returns
    -------
    float
        The same for graphs that are equivalent.

    Examples
    --------
    >>> table = {"A": list("xxyy"), "B": list("uvuv"), "count": [40, 10, 10, 40]}
    >>> [round(score(dag, table, weights="count")) for dag in ("A -> B", "A; B")]
    [-126, -143]
    """
    graph = as_dag(dag)
    graph._require_directed("scored")
    sample = read_sample(data, graph.variables, kinds, weights)
    sample.refuse_holes()
    term = Score(sample, kind, equivalent_sample_size).term
    families = enumerate(graph._structure.parents)
    return float(sum(term([*parents, child]) - term(parents) for child, parents in families))
