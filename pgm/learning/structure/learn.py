"""Learning a graph from data."""

from __future__ import annotations

from typing import Literal

from pgm.data.forms import Kinds, Rows
from pgm.graph.dag import DAG, GraphLike
from pgm.kernels.randomness import Seed, generator
from pgm.learning.structure.knowledge import graph_of
from pgm.learning.structure.learner import Learner, Method
from pgm.learning.structure.sample import read_sample
from pgm.learning.weights import Weights


def learn_structure(
    data: Rows,
    method: Method = "search",
    required: GraphLike | None = None,
    forbidden: GraphLike | None = None,
    max_parents: int | None = None,
    *,
    kinds: Kinds | None = None,
    weights: Weights | None = None,
    kind: Literal["bic", "bdeu"] = "bic",
    equivalent_sample_size: float = 10,
    alpha: float = 0.01,
    skip_missing: bool = False,
    seed: Seed = 0,
) -> DAG:
    """Return a graph over the columns of `data`.

    Data cannot tell equivalent graphs apart, so an arc's direction need not be that of cause.

    Parameters
    ----------
    data
        A table with a column of states, or of numbers, for each variable. "search" and "tree" sum
        over any holes, by structural EM.
    method
        "search" for a high score, "pc" for tests of independence, or "tree" for Chow and Liu's.
    required, forbidden
        Arcs that the graph must have, or must not have, as text or (parent, child) pairs.
    max_parents
        The most parents that a variable may have.
    kinds
        "categorical" or "gaussian", or `{column: kind}`, where the values leave that in doubt.
    weights
        The number of cases that each row stands for, or the column that holds it.
    kind, equivalent_sample_size, seed
        For "search": the score, as in `score`, and the order in which changes are tried. `seed`
        also fills holes.
    alpha, skip_missing
        For "pc": the p-value above which an edge is removed, and as in `check_data`.

    Returns
    -------
    DAG
        A variable for each column.

    Examples
    --------
    >>> table = {"A": list("xxyy"), "B": list("uvuv"), "count": [40, 10, 10, 40]}
    >>> learn_structure(table, weights="count").edges
    [('A', 'B')]
    """
    learner = Learner(
        method, required, forbidden, max_parents, kind, equivalent_sample_size, alpha, skip_missing
    )
    sample = read_sample(data, kinds=kinds, weights=weights)
    known = learner.knowledge(sample)
    return graph_of(sample.names, learner.parents(sample, known, generator(seed)))
