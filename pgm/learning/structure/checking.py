"""Testing the independences that a graph implies against a table of data."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from pgm.arrays import Floats
from pgm.data.forms import Kinds, Rows
from pgm.data.frames import unused
from pgm.errors import ModelError, listing
from pgm.graph.claims import Claim, list_claims
from pgm.graph.dag import DAG, GraphLike, as_dag
from pgm.graph.implications import local_claims
from pgm.graph.variables import Names
from pgm.learning.progress import with_progress
from pgm.learning.structure.dependence import Dependence, check_options, dependence
from pgm.learning.structure.sample import read_sample
from pgm.learning.weights import Weights


def check_data(
    dag: GraphLike,
    data: Rows,
    claims: str | Iterable[str] | None = None,
    *,
    kinds: Kinds | None = None,
    weights: Weights | None = None,
    alpha: float = 0.05,
    hidden: Names = (),
    skip_missing: bool = False,
) -> pd.DataFrame:
    """Test on `data` that each variable is independent of each non-descendant given its parents.

    Parameters
    ----------
    dag
        A `DAG`, or anything that it takes.
    data
        A table with a column of states, or of numbers, for each variable.
    claims
        Independences of the graph to test in place of those.
    kinds
        "categorical" or "gaussian", or `{column: kind}`, where the values leave that in doubt.
    weights
        The number of cases that each row stands for, or the column that holds it.
    alpha
        The most that the chance may be of rejecting anything, if the graph is right.
    hidden
        Variables that the data does not have, beside the graph's own. Where one is a parent, the
        test is given another separator, if there is one.
    skip_missing
        Run each test on the rows that have its variables. This is sound only if the holes have
        nothing to do with the values.

    Returns
    -------
    DataFrame
        A row for each `claim`, the most doubtful first, with whether it is `rejected`, Holm's
        `p_adjusted`, and the `effect`, `p_value`, `too_sparse`, `statistic`, `degrees` and `rows`.

    Examples
    --------
    >>> table = {"A": list("xxyy"), "B": list("uvuv"), "count": [40, 10, 10, 40]}
    >>> check_data("A; B", table, weights="count")[["claim", "rejected"]]
       claim  rejected
    0  A ⊥ B      True
    """
    graph = as_dag(dag)
    check_options(alpha, skip_missing)
    graph = DAG(graph, hidden=hidden)
    seen = graph._structure.named(np.flatnonzero(graph._structure.observed).tolist())
    asked = list(_implied(graph) if claims is None else _chosen(graph, claims))
    if claims is not None:
        seen = tuple(dict.fromkeys(name for claim in asked for name in claim.names))
    sample = read_sample(data, seen, kinds, weights, " If it was not measured, list it in hidden=.")
    sample.require_counts()
    if not skip_missing:
        sample.refuse_holes(" or skip_missing=True")

    at = sample.names.positions
    tests = [
        dependence(sample, *([at[name] for name in names] for names in (c.x, c.y, c.given)))
        for c in with_progress(asked, "Tests")
    ]
    table = pd.DataFrame(tests, columns=Dependence._fields).astype(Dependence.__annotations__)
    adjusted = _holm(table["p_value"].to_numpy())
    table.insert(0, "claim", [str(claim) for claim in asked])
    table.insert(1, "rejected", adjusted < alpha)
    table.insert(4, "p_adjusted", adjusted)
    return table.sort_values(["p_value", "effect"], ascending=[True, False], ignore_index=True)


def _implied(dag: DAG) -> Iterator[Claim]:
    """Yield, once each, the local independences between pairs of observed variables."""
    met = set()
    survives = _selection_test(dag)
    for claim in local_claims(dag._structure):
        for other in claim.y:
            if (key := (frozenset([*claim.x, other]), frozenset(claim.given))) not in met:
                met.add(key)
                if survives(pair := Claim(claim.x, (other,), claim.given)):
                    yield pair


def _chosen(dag: DAG, claims: str | Iterable[str]) -> Iterator[Claim]:
    survives = _selection_test(dag)
    for claim in list_claims(claims):
        verdict = dag.check(claim)
        if hidden := [name for name in verdict.x + verdict.y + verdict.given if name in dag.hidden]:
            raise ModelError(f"{verdict.claim} cannot be tested, as {hidden[0]} is hidden.")
        if not (verdict.separated and verdict.holds):
            raise ModelError(
                f"{verdict.claim} is not an independence that the graph implies, so the data "
                f"could not count it against the graph.\n{verdict}"
            )
        if not survives(chosen := Claim(verdict.x, verdict.y, verdict.given)):
            raise ModelError(
                f"{verdict.claim} need not hold in data that was selected on "
                f"{listing(dag.selected)}. If this data was not, pass DAG(dag, selected=[])."
            )
        yield chosen


def _selection_test(dag: DAG) -> Callable[[Claim], bool]:
    """Return a test of whether an independence also holds among the cases that were selected."""
    if not dag.selected:
        return lambda _: True
    chosen = unused("Selected", dag.variables)
    arcs = [*dag.edges, *[(name, chosen) for name in dag.selected]]
    wider = DAG(arcs, [*dag.variables, chosen], bidirected=dag.bidirected)
    return lambda claim: wider.d_separated(claim.x, claim.y, [*claim.given, chosen])


def _holm(p_values: Floats) -> Floats:
    """Return Holm's adjusted p-values, which are valid however the tests depend on each other."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1.0)
