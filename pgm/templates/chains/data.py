"""Sequences as `MarkovChain.from_data` takes them, and the chain that fitting starts from."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pgm.data.frames import column_of, is_partitioned, is_table, labels_of
from pgm.data.grouping import by_labels
from pgm.data.partitions import header
from pgm.data.sequences import SequenceReader
from pgm.data.states import States
from pgm.data.survey import Survey
from pgm.errors import EvidenceError, listing
from pgm.graph.variables import Name, Variables, as_name, is_name
from pgm.learning.weights import WEIGHT, Weights, weighed_steps
from pgm.memory import require
from pgm.solvers.chains.classes import Matrix

_MOST_DENSE = 2_000


def read_sequences(
    sequences: Any,
    name: Name | None,
    by: Any,
    states: Iterable[Any] | None,
    weights: Weights | None,
) -> tuple[Any, Any, States, bool]:
    """Return the steps, what tells sequences apart, the states, and whether any is a hole."""
    if name is None and not is_table(sequences) and is_name(getattr(sequences, "name", None)):
        name = sequences.name
    bare = "X" if name is None else name
    domain = None if states is None else States(bare, states)
    steps, by = weighed_steps(SequenceReader(bare, False, domain), sequences, by, weights)
    groups = by_labels(header(steps), by)
    if not is_partitioned(steps) and not len(steps):
        raise EvidenceError("The data has no steps, so there is nothing to count.")
    if name is None:
        others = [column for column in steps.columns if column not in (*groups, WEIGHT)]
        if len(others) != 1:
            raise EvidenceError(
                f"Say which of the columns {listing(others)} holds the states with name=, and "
                "which tells sequences apart, if any, with by=."
            )
        name = as_name(others[0])
    if domain is not None and name in labels_of(header(steps)) and not is_partitioned(steps):
        return steps, by, domain.renamed(name), column_of(steps, name).hasnans
    declared = {} if domain is None else {name: "categorical"}
    survey = Survey(steps, Variables([name]), declared, labels=[name])
    domain = survey.domains[name] if domain is None else domain.renamed(name)
    return steps, by, domain, survey.columns[name].hasnans


def blank_table(size: int, order: int, counted: bool) -> Matrix:
    """Return uniform rows; or for many states that are only `counted`, a sparse stand-in."""
    if counted and order == 1 and size > _MOST_DENSE:
        from scipy.sparse import eye_array

        return eye_array(size, format="csr")
    what = f"A table of order {order} over {size:,} states"
    require(64 * size ** min(order + 1, 60), what, "Lower the order, or merge rare states.")
    return np.full((size**order, size), 1 / size)
