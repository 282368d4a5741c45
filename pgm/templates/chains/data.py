"""Sequences as `MarkovChain.from_data` takes them, and the chain that fitting starts from."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pgm.arrays import Flags, Floats, Ints
from pgm.data.frames import column_of, is_partitioned, is_table, labels_of
from pgm.data.grouping import by_labels
from pgm.data.partitions import header
from pgm.data.sequences import SequenceReader
from pgm.data.states import States
from pgm.data.survey import Survey
from pgm.errors import EvidenceError, TooLargeError, listing
from pgm.graph.steps import at_step
from pgm.graph.variables import Name, Variables, as_name, is_name
from pgm.learning.absorbing import absorbing_states
from pgm.learning.sources import source_of
from pgm.learning.training import estimator_of
from pgm.learning.weights import WEIGHT, Weights, weighed_steps
from pgm.learning.windows import count_windows
from pgm.memory import memory_limit, require
from pgm.networks.dynamic import DynamicBayesNet
from pgm.nodes.cpt import CPT
from pgm.solvers.chains.classes import Matrix

_MOST_DENSE = 2_000
_HIGHEST_ORDER = 100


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
    require(_bytes_in_full(size, order), what, "Lower the order, or merge rare states.")
    return np.full((size**order, size), 1 / size)


def _bytes_in_full(size: int, order: int) -> int:
    return int(64 * size ** min(order + 1, 60))


def fits_in_full(size: int, order: int) -> bool:
    """Return whether there is the memory to learn a row for every history."""
    return _bytes_in_full(size, order) <= memory_limit()


def count_sparsely(
    domain: States, order: int, steps: Any, by: Any, pseudocount: Any, absorbing: object
) -> tuple[Ints, Floats, Floats, Flags]:
    """Return the windows in `steps`, their counts, each step's pseudocount, and what absorbs."""
    if order > _HIGHEST_ORDER:
        raise TooLargeError(
            f"A chain with this many histories has an order of at most {_HIGHEST_ORDER}, not "
            f"{order:,}. Lower the order."
        )
    name = as_name(domain.name)
    # Small networks with the chain's states, and with its nodes' names, read the arguments.
    states = DynamicBayesNet([], [CPT._from_rows(domain, [], np.eye(1, len(domain)))])
    firsts = [CPT(at_step(name, step), 0.5) for step in range(order)]
    priors = estimator_of(DynamicBayesNet(firsts, [CPT(name, 0.5)]), pseudocount).priors
    pseudocounts = np.roll([priors[place].pseudocount for place in range(order + 1)], -1)
    source = source_of(states, steps, by)
    found = source.total(count_windows, (order, len(domain)))
    if not len(found.counts):
        raise EvidenceError("The data has no steps, so there is nothing to count.")
    stays, _ = absorbing_states(domain, source, absorbing)
    return found.steps, found.counts, pseudocounts.astype(np.float64), stays
