"""Counting each node together with its parents, over the rows or steps that it serves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm.arrays import MISSING, Codes, is_sparse, row_numbers
from pgm.data.evidence import LONG_COLUMN
from pgm.factors.observations import Rows
from pgm.kernels.threads import spans, spread
from pgm.learning.counts import count
from pgm.learning.estimates import Tally
from pgm.networks.roles import Link
from pgm.networks.timeline import Timeline
from pgm.nodes.cpt import CPT

_CHUNK = 1 << 17


@dataclass(frozen=True)
class Family:
    """The node at `place` in a model's `nodes`: its variable, and its parents."""

    place: int
    variable: int
    links: tuple[Link, ...]


def families(model: Any) -> list[Family]:
    """Return the family of each node of a static or dynamic network."""
    if isinstance(model, Timeline):
        return [Family(place, role.variable, role.links) for place, role in enumerate(model.roles)]
    return [
        Family(variable, variable, tuple([Link(parent, 0) for parent in parents]))
        for variable, parents in enumerate(model.dag.parent_positions)
    ]


def tally_families(model: Any, data: Any) -> Tally:
    """Return the statistics of each node, from the cases in which its whole family was seen.

    If the parents of everything seen were seen too, the likelihood is a product of one term for
    each node, so that these statistics give its maximum and the tally is `exact`.
    """
    rows, members = len(data.index), families(model)
    observed = [
        each for each in members if each.variable in data.codes or each.variable in data.values
    ]
    jobs = [(family, cases) for family in observed for cases in _served(model, family, data)]

    def tally(job: tuple[Family, Rows]) -> Tally:
        return _tally(model, data, *job)

    total = Tally(rows=rows, complete=len(observed) == len(members), exact=_is_plain(model, data))
    for group in spans(len(jobs), 64):
        found = spread(tally, jobs[group]) if rows > LONG_COLUMN else map(tally, jobs[group])
        total += sum(found, Tally())
    return total


def state_counts(model: Any, data: Any) -> Tally:
    """Return, for each discrete variable, how many rows hold each state, and last a hole."""
    found, rows = {}, len(data.index)
    for variable, node in enumerate(model.nodes[: len(model.names)]):
        if isinstance(node, CPT):
            codes = data.codes.get(variable, np.empty(0, np.int32))
            counts = count(codes[None], [0], [len(node.domain)])
            found[variable] = np.append(counts, rows - counts.sum())
    return Tally(found, rows=rows)


def _is_plain(model: Any, data: Any) -> bool:
    """Return whether no evidence is uncertain, and each static state is the same at every step."""
    if data.uncertain:
        return False
    static = [data.codes[v] for v in range(len(getattr(model, "static", ()))) if v in data.codes]
    return all(
        np.array_equal(codes, np.repeat(codes[np.cumsum(data.lengths) - 1], data.lengths))
        for codes in static
    )


def _served(model: Any, family: Family, data: Any) -> Iterator[Rows]:
    """Yield, in chunks, the rows of `data` that a node serves."""
    size = max(_CHUNK, next(iter(model.nodes[family.place].tables.values())).values.size // 4)
    if not isinstance(model, Timeline):
        yield from spans(len(data.index), size)
        return
    starts = np.cumsum(data.lengths) - data.lengths
    # A static state counts once. A static number has been left in just one row.
    once = model.is_static(family.variable) and family.variable in data.codes
    step = 0 if once else model.roles[family.place].step
    if step is None:
        serves = np.ones(len(data.index), np.bool_)
        for early in range(model.warmup):
            if model.place_at(family.variable, early) != family.place:
                serves[starts[data.lengths > early] + early] = False
        rows = np.flatnonzero(serves)
    else:
        rows = starts[data.lengths > step] + step
    yield from (rows[span] for span in spans(len(rows), size))


def _tally(model: Any, data: Any, family: Family, cases: Any) -> Tally:
    node = model.nodes[family.place]
    size = cases.stop - cases.start if isinstance(cases, slice) else len(cases)
    parents = [
        data.codes[of][cases - lag if lag else cases]
        if of in data.codes
        else np.full(size, MISSING, np.int32)
        for of, lag in family.links
    ]
    sizes = [len(model.nodes[link.variable].domain) for link in family.links]
    if isinstance(node, CPT):
        states = data.codes[family.variable][cases]
        counts = _counts(node, states, parents, sizes)
        if (counted := counts.sum()) == size:
            return Tally({family.place: counts})
        exact = counted == np.count_nonzero(states >= 0)
        return Tally({family.place: counts}, complete=False, exact=bool(exact))
    values, rows = data.values[family.variable], _table_rows(parents, sizes, size)
    statistics = node.statistics(values, cases, rows)
    if statistics.weights.sum() == size:
        return Tally({family.place: statistics})
    empty, partial = node.holes(values[cases])
    exact = not partial and empty[rows < 0].all()
    return Tally({family.place: statistics}, complete=False, exact=bool(exact))


def _counts(node: CPT, states: Codes, parents: list[Codes], sizes: list[int]) -> Any:
    """Return the counts of a table's cells; sparse if the table is."""
    shape = node.values.shape
    if not is_sparse(node.values):
        codes = np.stack([*parents, states])
        return count(codes, range(len(codes)), [*sizes, shape[1]]).reshape(shape)
    rows = _table_rows(parents, sizes, len(states))
    seen = (rows >= 0) & (states >= 0)
    return type(node.values)((np.ones(seen.sum()), (rows[seen], states[seen])), shape)


def _table_rows(parents: list[Codes], sizes: list[int], cases: int) -> Codes:
    """Return the row of a table that each case reads, or `MISSING` if a parent is."""
    if len(parents) == 1:
        return parents[0]
    rows = row_numbers(list(zip(parents, sizes, strict=True)), cases).astype(np.int32)
    for codes in parents:
        rows[codes < 0] = MISSING
    return rows
