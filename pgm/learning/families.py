"""Each node together with its parents, and the rows or steps of the data that it serves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm.arrays import MISSING, Codes, Floats
from pgm.data.evidence import Data
from pgm.data.series import SeriesData
from pgm.factors.observations import Rows
from pgm.kernels.learning.tuning import COUNTED_ROWS
from pgm.kernels.threads import spans
from pgm.learning.estimates import Model
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.roles import Link
from pgm.traversal import breadth_first


@dataclass(frozen=True)
class Family:
    """The node at `place` in a model's `nodes`: its variable, and its parents.

    `links` are the discrete parents, which have `sizes`, and `inputs` are the numeric ones.
    """

    place: int
    variable: int
    links: tuple[Link, ...]
    sizes: list[int]
    inputs: tuple[Link, ...]
    is_static: bool = False
    """Whether it is outside the time of a dynamic model."""

    def served(self, model: Model, data: Data) -> Iterator[Rows]:
        """Yield, in chunks, the rows of `data` that the node serves."""
        cells = next(iter(model.nodes[self.place].tables.values())).values.size
        size = max(COUNTED_ROWS, cells // 4)
        if not (isinstance(model, DynamicBayesNet) and isinstance(data, SeriesData)):
            yield from spans(data.count, size)
            return
        starts = data.grouping.bounds[:-1]
        # A static state counts once. A static number has been left in just one row.
        once = self.is_static and self.variable in data.codes
        step = 0 if once else model._roles[self.place].step
        if step is None:
            serves = np.ones(data.count, np.bool_)
            for early in range(model._warmup):
                if model._place_at(self.variable, early) != self.place:
                    serves[starts[data.lengths > early] + early] = False
            rows = np.flatnonzero(serves)
        else:
            rows = starts[data.lengths > step] + step
        yield from (rows[span] for span in spans(len(rows), size))

    def parent_codes(self, data: Data, cases: Rows) -> list[Codes]:
        """Return the states of each parent, for some `cases` that the node serves."""
        columns = []
        for parent, lag in self.links:
            codes = data.codes.get(parent)
            if codes is None:
                codes = np.broadcast_to(np.int32(MISSING), data.count)
            columns.append(codes[cases if isinstance(cases, slice) else cases - lag])
        return columns

    def with_inputs(self, model: Model, data: Data, cases: Rows) -> Floats:
        """Return the numeric parents and the variable side by side, for some `cases`."""
        rows = np.arange(*cases.indices(data.count)) if isinstance(cases, slice) else cases
        columns = []
        for variable, lag in (*self.inputs, (self.variable, 0)):
            values = data.values.get(variable)
            if values is None:
                node: Any = model.nodes[variable]
                values = np.broadcast_to(np.nan, (data.count, len(node.components or [variable])))
            columns.append(values.take(rows - lag, axis=0, mode="clip").T)
        return np.vstack(columns).T


def families(model: Model) -> list[Family]:
    """Return the family of each node of a static or dynamic network."""
    sizes = [len(node._domain or ()) for node in model.nodes]

    def family(place: int, variable: int, parents: Sequence[Link], is_static: bool) -> Family:
        count = len(parents) - len(model.nodes[place]._inputs)
        links = tuple(parents[:count])
        shape = [sizes[link.variable] for link in links]
        return Family(place, variable, links, shape, tuple(parents[count:]), is_static)

    if isinstance(model, DynamicBayesNet):
        return [
            family(place, role.variable, role.links, model._is_static(role.variable))
            for place, role in enumerate(model._roles)
        ]
    return [
        family(v, v, [Link(up, 0) for up in parents], False)
        for v, parents in enumerate(model.dag._structure.parents)
    ]


def descendants(members: Sequence[Family], variable: int) -> set[int]:
    """Return a numeric `variable` and all that it bears on, at any lag."""
    children: list[list[int]] = [[] for _ in members]
    for family in members:
        for parent, _ in family.inputs:
            children[parent].append(family.variable)
    return set(breadth_first(children, [variable]))
