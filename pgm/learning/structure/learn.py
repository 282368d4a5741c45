"""Learning a graph from data."""

from __future__ import annotations

from typing import Literal

from pgm.data.forms import Kinds, Rows
from pgm.errors import ModelError, count_of, repair
from pgm.graph.dag import DAG, GraphLike
from pgm.kernels.randomness import Seed, generator
from pgm.learning.structure.dependence import check_options
from pgm.learning.structure.knowledge import graph_of, read_knowledge, without_numeric_switches
from pgm.learning.structure.pc import pc
from pgm.learning.structure.sample import read_sample
from pgm.learning.structure.scores import Score
from pgm.learning.structure.search import search
from pgm.learning.structure.tree import chow_liu
from pgm.learning.weights import Weights

_METHODS = ("search", "pc", "tree")


def learn_structure(
    data: Rows,
    method: Literal["search", "pc", "tree"] = "search",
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
        A table with a column of states, or of numbers, for each variable.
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
        For "search": the score, as in `score`, and the order in which changes are tried.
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
    if method not in _METHODS:
        raise ModelError(f"There is no method {method!r}. {repair(method, _METHODS)}")
    if skip_missing and method != "pc":
        raise ModelError('skip_missing needs method="pc": scores on different rows do not compare.')
    check_options(alpha, skip_missing)
    sample = read_sample(data, kinds=kinds, weights=weights)
    if method == "pc":
        sample.require_counts()
    if not skip_missing:
        sample.refuse_holes(', or method="pc" with skip_missing=True')
    most = len(sample.names) if max_parents is None else count_of("max_parents", max_parents)
    known = read_knowledge(
        sample.names, required, forbidden, min(most, 1) if method == "tree" else most
    )
    known = without_numeric_switches(known, sample.names, sample.numbers.keys())
    score = Score(sample, kind, equivalent_sample_size)
    if method == "search":
        return graph_of(sample.names, search(score, known, generator(seed)))
    parents = pc(sample, known, alpha) if method == "pc" else chow_liu(sample, known)
    return graph_of(sample.names, parents)
