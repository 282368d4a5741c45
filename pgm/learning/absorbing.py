"""The rows of a learned Markov chain for the states that its sequences never leave."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pgm.arrays import MISSING, Flags, Floats, is_sparse
from pgm.data.series import SeriesData
from pgm.data.states import States
from pgm.errors import EvidenceError, listing
from pgm.kernels.counting import count
from pgm.learning.cases import Cases, Source
from pgm.learning.estimates import M, nodes_of
from pgm.memory import require
from pgm.nodes.training import with_nodes


def with_absorbing(
    chain: M, states: States, source: Source, absorbing: object
) -> tuple[M, dict[int, Flags]]:
    """Return a blank `chain` whose absorbing states stay put, and the rows that make them.

    If its table is sparse, the other states that nothing follows get their uniform rows here.
    """
    stays, followed = absorbing_states(states, source, absorbing)
    nodes = nodes_of(chain)
    held = {}
    for place, node in enumerate(nodes):
        if not node.parents:
            continue
        table = node.tables["probability"].values
        # The last parent is the latest step.
        latest = np.arange(table.shape[0]) % len(states)
        held[place] = stays[latest]
        if is_sparse(table):
            table = _with_uniform_rows(table, ~followed & ~stays)
        else:
            table = table.copy()
            table[held[place]] = latest[held[place], None] == np.arange(len(states))
        nodes[place] = node._with_values(probability=table)
    return with_nodes(chain, nodes), held


def absorbing_states(states: States, source: Source, absorbing: object) -> tuple[Flags, Flags]:
    """Return the states that stay put, and those that some step follows."""
    ends, left, followed = source.total(_endings, len(states))
    if absorbing is None:
        return _evident(states, ends, left > 0, followed > 0), followed > 0
    return _named(states, absorbing, left > 0), followed > 0


def _endings(cases: Cases, size: int) -> Floats:
    """Return, by state, the sequences that end in it, and the times it is left and is followed."""
    data = cases.data
    assert isinstance(data, SeriesData)
    rows = np.flatnonzero(data.codes.get(0, MISSING) != MISSING)
    if not len(rows):
        return np.zeros((3, size))
    seen = data.codes[0][rows]
    is_last = np.zeros(len(rows), np.bool_)
    is_last[rows.searchsorted(data.grouping.bounds[1:]) - 1] = True
    copies = None if cases.weights is None else cases.weights[rows[is_last]].clip(1)
    leaves = ~is_last & (seen != np.roll(seen, -1))
    ends = count([seen[is_last]], [size], copies)
    return np.array([ends, count([seen[leaves]], [size]), count([seen[~is_last]], [size])])


def _evident(states: States, ends: Floats, left: Flags, followed: Flags) -> Flags:
    """Return the states that several sequences end in, if all end in one that is never left."""
    if ends.sum() >= 2 and not ends[left].any():
        return ends > 0
    if doubtful := [states[at] for at in np.flatnonzero((ends >= 2) & ~followed).tolist()]:
        raise EvidenceError(
            f"Several sequences end in {listing(doubtful)}, which the data never leaves, but "
            f"others end in states that it does leave. Pass absorbing={doubtful[:20]!r} if the "
            "chain stays there, or absorbing=[] if those sequences were only cut off."
        )
    return np.zeros(len(states), np.bool_)


def _named(states: States, absorbing: object, left: Flags) -> Flags:
    is_one = isinstance(absorbing, str) or states.find(absorbing) is not None
    listed = list(absorbing) if isinstance(absorbing, Iterable) and not is_one else [absorbing]
    has_flags = any(isinstance(each, bool | np.bool_) for each in listed)
    if isinstance(absorbing, Mapping) or (has_flags and not isinstance(states[0], bool)):
        raise EvidenceError("absorbing= is a list of states, or [] for none, and not flags.")
    stays = np.zeros(len(states), np.bool_)
    stays[[states.position(state) for state in listed]] = True
    if wrong := [states[at] for at in np.flatnonzero(stays & left).tolist()]:
        raise EvidenceError(
            f"absorbing= names {listing(wrong)}, which the data leaves. Take it off the list, or "
            "end each sequence there."
        )
    return stays


def _with_uniform_rows(table: Any, rows: Flags) -> Any:
    size = len(rows)
    what = f"A uniform row for each of {rows.sum():,} states that the data never leaves"
    require(40.0 * rows.sum() * size, what, "List them in absorbing=, or merge rare states.")
    sparse = type(table)
    uniform = sparse(rows[:, None] / size) @ sparse(np.ones((1, size)))
    return sparse(table.multiply(~rows[:, None]) + uniform)
