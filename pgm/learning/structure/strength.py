"""How much each arc of a learned graph owes to chance, by the bootstrap (Friedman et al., 1999)."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from pgm.arrays import Floats
from pgm.data.forms import Kinds, Rows
from pgm.errors import EvidenceError, count_of
from pgm.graph.dag import GraphLike
from pgm.kernels.randomness import Seed, generator, kernel_seed
from pgm.kernels.threads import spans, spread, thread_count
from pgm.learning.progress import progress, unwatched
from pgm.learning.structure.knowledge import Knowledge, graph_of
from pgm.learning.structure.learner import Learner, Method
from pgm.learning.structure.sample import Sample, read_sample
from pgm.learning.weights import Weights
from pgm.nodes.statistics import ratio


def arc_strength(
    data: Rows,
    samples: int = 200,
    seed: Seed = 0,
    *,
    method: Method = "search",
    required: GraphLike | None = None,
    forbidden: GraphLike | None = None,
    max_parents: int | None = None,
    kinds: Kinds | None = None,
    weights: Weights | None = None,
    kind: Literal["bic", "bdeu"] = "bic",
    equivalent_sample_size: float = 10,
    alpha: float = 0.01,
    skip_missing: bool = False,
) -> pd.DataFrame:
    """Return how often `learn_structure` joins each pair of columns, in resamples of the rows.

    Parameters
    ----------
    data
        A table, which may have holes.
    samples, seed
        The number of resamples, and what makes them repeatable.
    method, required, forbidden, max_parents, kinds
        As in `learn_structure`.
    kind, equivalent_sample_size, alpha, skip_missing
        As in `learn_structure`.
    weights
        The whole number of cases that each row stands for, or the column that holds it.

    Returns
    -------
    DataFrame
        A row for each (parent, child), in both orders, the strongest first. `strength` is the share
        of the graphs that join the two either way. `direction` is the share of those that point
        from parent to child, in which an arc that the data cannot direct counts half.

    Examples
    --------
    >>> table = {"A": list("xxyy"), "B": list("uvuv"), "count": [40, 10, 10, 40]}
    >>> arc_strength(table, samples=20, weights="count").loc["A", "B"].to_dict()
    {'strength': 1.0, 'direction': 0.5}
    """
    total = count_of("samples", samples, least=1)
    root = kernel_seed(generator(seed))
    learner = Learner(
        method, required, forbidden, max_parents, kind, equivalent_sample_size, alpha, skip_missing
    )
    sample = read_sample(data, kinds=kinds, weights=weights)
    if sample.weights is not None and ((sample.weights % 1).any() or sample.cases > 2**62):
        raise EvidenceError("Resampling needs weights that count cases, which are whole numbers.")
    known = learner.knowledge(sample)

    @unwatched()
    def arcs_of(number: int) -> Floats:
        rng = np.random.default_rng([root, number])
        resample = _resampled(sample, rng)
        return _arcs(sample, learner.parents(resample, known, rng), known)

    arcs = np.zeros((len(sample.names),) * 2)
    with progress(total, "Resamples") as report:
        for group in spans(total, 2 * thread_count()):
            arcs += sum(spread(arcs_of, range(total)[group]))
            report(group.stop)
    joined = arcs + arcs.T
    parents, children = np.nonzero(1 - np.eye(len(arcs)))
    names = pd.Index(sample.names.names)
    index = pd.MultiIndex.from_arrays([names[parents], names[children]], names=["parent", "child"])
    columns = {"strength": joined / total, "direction": ratio(arcs, joined, 0.5)}
    table = pd.DataFrame({key: each[parents, children] for key, each in columns.items()}, index)
    return table.sort_values(list(columns), ascending=False, kind="stable")


def _resampled(sample: Sample, rng: np.random.Generator) -> Sample:
    """Return as many cases as `sample` has, drawn from it with replacement."""
    if sample.weights is None:
        return sample.take(rng.integers(sample.rows, size=sample.rows))
    counts = rng.multinomial(int(sample.cases), sample.weights / sample.cases)
    return replace(sample, weights=counts.astype(np.float64)).take(np.flatnonzero(counts))


def _arcs(sample: Sample, parents: list[set[int]], known: Knowledge) -> Floats:
    """Return 1 for each arc, or a half each way where the data leaves its direction open."""
    arcs = np.zeros((len(parents),) * 2)
    for child, above in enumerate(parents):
        arcs[list(above), child] = 1
    for pair in graph_of(sample.names, parents).equivalence_class().undirected:
        first, second = map(sample.names.position, pair)
        parent, child = (first, second) if arcs[first, second] else (second, first)
        if parent not in known.required[child] and child not in known.forbidden[parent]:
            arcs[parent, child] = arcs[child, parent] = 0.5
    return arcs
