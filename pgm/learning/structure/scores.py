"""How well a graph accounts for data: the BIC and BDeu scores.

Both are sums over the variables, of term(variable and its parents) - term(its parents), where a
term depends only on the counts of a set. Graphs that are equivalent therefore score alike. A
numeric variable adds the BIC of its regression instead.
"""

from collections.abc import Sequence
from functools import cached_property
from math import inf, log, prod
from numbers import Real
from typing import Literal

import numpy as np

from pgm.arrays import Array, Floats, Ints
from pgm.data.forms import Kinds, Rows
from pgm.errors import EvidenceError, ModelError, TooLargeError, listing, repair
from pgm.factors.equations import LOG_ROOT_TWO_PI
from pgm.graph.dag import GraphLike, as_dag
from pgm.kernels.learning.crossing import column_sums
from pgm.learning.structure.knowledge import refuse_numeric_switches
from pgm.learning.structure.sample import Sample, read_sample
from pgm.learning.weights import Weights
from pgm.nodes.regression import least_errors
from pgm.nodes.root_moments import RootMoments

KINDS = ("bic", "bdeu")


class Score:
    """One kind of score, on one sample. For BDeu, `prior` is the equivalent sample size."""

    def __init__(self, sample: Sample, kind: str, prior: object) -> None:
        if not isinstance(kind, str) or kind.lower() not in KINDS:
            raise ModelError(f"There is no score {kind!r}. {repair(kind, KINDS)}")
        if not isinstance(prior, Real) or not 0 < float(prior) < inf:
            raise ModelError(f"equivalent_sample_size must be a positive number, not {prior!r}.")
        if kind.lower() == "bdeu" and sample.numbers:
            name = sample.names.names[min(sample.numbers)]
            raise ModelError(f'BDeu is for states, and {name} holds numbers. Use kind="bic".')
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
        cells = np.array([self._cells(variables)])
        counts = self.sample.table(variables).reshape(-1, 1)
        return float(self.terms(counts, np.zeros(1, dtype=np.int64), cells)[0])

    def ceiling(self, child: int, parents: Sequence[int]) -> float:
        """Return the most that a discrete `child` could add if it had any further parent.

        A perfect fit has log-likelihood 0, and the parameters at least double (de Campos and Ji,
        2011).
        """
        parameters = self._cells([*parents, child]) - self._cells(parents)
        return inf if self._prior else -parameters * log(self.sample.cases)

    def family(self, child: int, parents: Sequence[int]) -> float:
        """Return what `child` adds to the score of a graph in which it has these `parents`."""
        sample = self.sample
        if child not in sample.numbers:
            return self.term([*parents, child]) - self.term(parents)
        switches, inputs = sample.split(parents)
        strata = sample.joint_states(switches)
        vectors = np.column_stack([sample.numbers[variable] for variable in (*inputs, child)])
        found = RootMoments.of_groups(vectors, strata, strata.max() + 1, sample.weights)
        stds = least_errors(found, len(inputs))[:, 0]
        if not stds.all():
            raise self._unbounded(child, switches, inputs, found.weights[stds.argmin()])
        log_likelihood = -found.weights @ (np.log(stds) + LOG_ROOT_TWO_PI + 0.5)
        parameters = self._cells([*switches, child]) * (len(inputs) + 2)
        return float(log_likelihood - parameters * log(sample.cases) / 2)

    def _unbounded(
        self, child: int, switches: Sequence[int], inputs: Sequence[int], cases: float
    ) -> EvidenceError:
        name, states, numbers = (
            listing([self.sample.names.names[variable] for variable in group])
            for group in ([child], switches, inputs)
        )
        cause = f"is an exact linear function of {numbers}" if inputs else "never varies"
        advice = f"Leave out the column {name}" + (", or one of those parents" if inputs else "")
        if switches:
            cause += f" where a state of {states} holds, in {cases:,g} of the rows"
            advice = f"Merge that state with another, or drop its rows or an arc into {name}"
        return EvidenceError(
            f"{name} {cause}. With a variance of 0 its likelihood has no maximum, so the graph has "
            f"no score. {advice}."
        )

    def _cells(self, variables: Sequence[int]) -> float:
        cells = prod([self.sample.sizes[variable] for variable in variables])
        if cells > 1e300:
            raise TooLargeError(
                f"A variable with {len(variables) - 1:,} parents has too many parameters to score. "
                "Check that the arcs point from parent to child."
            )
        return float(cells)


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
        A table with a column of states, or of numbers, for each variable.
    kind, equivalent_sample_size
        "bic" is log-likelihood − parameters / 2 × ln(rows). "bdeu" is the log of the marginal
        likelihood, under a uniform prior that weighs as much as `equivalent_sample_size` rows.
    kinds
        "categorical" or "gaussian", or `{column: kind}`, where the values leave that in doubt.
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
    parents = graph._structure.parents
    refuse_numeric_switches(parents, sample.names, sample.numbers.keys())
    family = Score(sample, kind, equivalent_sample_size).family
    return float(sum(map(family, range(len(parents)), parents)))
