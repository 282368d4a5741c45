"""Sequences as `MarkovChain.from_data` takes them, and the chain that fitting starts from."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pgm.data.partitions import is_partitioned
from pgm.data.states import States
from pgm.errors import EvidenceError, listing, repair
from pgm.graph.variables import Name, is_name
from pgm.learning.columns import read_column
from pgm.learning.partitioned import distinct_values
from pgm.learning.sequences import as_long, spelt_out
from pgm.memory import require
from pgm.solvers.chains.classes import Matrix

_MOST_DENSE = 2_000


def read_sequences(
    sequences: Any, name: Name | None, by: Any, states: Iterable[Any] | None
) -> tuple[pd.DataFrame, Any, States, bool]:
    """Return the steps, the column that tells sequences apart, the states, and if any is a hole."""
    if name is None and isinstance(sequences, pd.Series) and is_name(sequences.name):
        name = sequences.name  # type: ignore[assignment]
    domain = None if states is None else States("X" if name is None else name, states)
    steps, by = as_long(_split(sequences, domain), "X" if name is None else name, by)
    columns, partitioned = steps.columns.tolist(), is_partitioned(steps)
    levels = [steps.index.name] if partitioned else steps.index.names
    for wanted in (name, by):
        if wanted is not None and wanted not in [*columns, *levels]:
            raise EvidenceError(f"The data has no column {wanted!r}. {repair(wanted, columns)}")
    if not partitioned and not len(steps):
        raise EvidenceError("The data has no steps, so there is nothing to count.")
    if name is None:
        others = [column for column in columns if column != by]
        if len(others) != 1:
            raise EvidenceError(
                f"Say which of the columns {listing(others)} holds the states with name=, and "
                "which tells sequences apart, if any, with by=."
            )
        [name] = others
    values = distinct_values(steps, [name])[0] if partitioned else steps[name]
    domain = read_column(values, name)[0] if domain is None else domain.renamed(name)
    return steps[[column for column in columns if column in (name, by)]], by, domain, values.hasnans


def _split(sequences: Any, states: States | None) -> Any:
    """Return strings, tuples or the rows of an array as lists, where each is a sequence."""
    if isinstance(sequences, np.ndarray) and sequences.ndim == 2 and sequences.shape[1] > 1:
        return list(sequences)
    return spelt_out(sequences, None if states is None else [states])


def blank_table(size: int, order: int, counted: bool) -> Matrix:
    """Return uniform rows; or for many states that are only `counted`, a sparse table."""
    if counted and order == 1 and size > _MOST_DENSE:
        from scipy.sparse import eye_array

        return eye_array(size, format="csr")
    what = f"A table of order {order} over {size:,} states"
    require(64 * size ** min(order + 1, 60), what, "Lower the order, or merge rare states.")
    return np.full((size**order, size), 1 / size)
