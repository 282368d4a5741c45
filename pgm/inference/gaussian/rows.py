"""Rows of evidence with any pattern of holes, in a model with Gaussian variables.

Rows with the same holes share the work on their matrices. Rows with rare patterns go side by side.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from pgm.arrays import MISSING, Flags, Floats, Ints, log_of
from pgm.factors.factor_graph import FactorGraph
from pgm.factors.observations import Observations, Rows, indicators, rows_by_pattern
from pgm.factors.protocol import Scope
from pgm.inference.batch import Batch
from pgm.inference.gaussian.pieces import GaussianGraph, Numbers, Piece
from pgm.inference.gaussian.posteriors import Normals, families, joint
from pgm.inference.gaussian.switches import likelihoods, with_leaves
from pgm.kernels.gaussian.tuning import COMMON_ROWS, FEW_PARTS, GROUP_BYTES, SPARE_BYTES
from pgm.kernels.threads import spans
from pgm.memory import memory_limit
from pgm.traversal import breadth_first


@dataclass
class Group:
    """Some `rows` that are worked side by side."""

    rows: Ints
    seen: Observations
    """Their evidence on states, and on leaves that have densities of their own."""
    numbers: Numbers
    with_total: bool

    @cached_property
    def discrete(self) -> tuple[FactorGraph, Observations]:
        """The discrete problem that the numbers leave."""
        model = self.numbers.graph.model
        tables = likelihoods(self.numbers, self._weights, self.with_total)
        added = {len(model.sizes) + at: logs.__getitem__ for at, logs in enumerate(tables.values())}
        seen = Observations(self.seen.count, self.seen.codes, {**self.seen.likelihoods, **added})
        return with_leaves(model, tables), seen

    def weights(self, switches: Scope) -> tuple[Floats, Floats]:
        """Return each row's log total, which is -inf if impossible, and posterior of `switches`."""
        return Batch(*self.discrete, switches).posteriors()

    def means(self, asked: Sequence[int]) -> tuple[Floats, Floats]:
        """Return each row's log total, and the posterior means of the entries of `asked`."""
        piece = self.numbers.piece(asked)
        normals = joint(piece, self.numbers.graph.entries(*asked))
        log_totals, weights = self.weights(piece.switches)
        return log_totals, np.einsum("rp,rpe->re", weights, normals.means)

    def families(self, scopes: Mapping[int, Scope]) -> Iterator[tuple[int, Scope, Floats, Normals]]:
        """Yield each variable, its switches, and by row and part their weights and a posterior.

        That is of the entries `scopes[variable]`, which are among its own and its parents'.
        """
        found: dict[Scope, Floats] = {(): np.ones((self.seen.count, 1))}
        for piece in self.numbers.pieces(scopes) if scopes else []:
            piece.require_memory()
            if piece.switches not in found:
                found[piece.switches] = self.weights(piece.switches)[1]
            own = [member for member in piece.members if member in scopes]
            for place, normals in families(piece, [scopes[member] for member in own]):
                yield own[place], piece.switches, found[piece.switches], normals

    def _weights(self) -> Iterator[tuple[Scope, Floats]]:
        model = self.numbers.graph.model
        for variable, codes in self.seen.codes.items():
            yield (variable,), log_of(indicators(codes, len(codes), model.sizes[variable]))
        for variable, logs_of in self.seen.likelihoods.items():
            yield model.evidence_scope(variable), logs_of(slice(0, self.seen.count))


def groups(
    graph: GaussianGraph,
    seen: Observations,
    values: Mapping[int, Floats],
    asked: Sequence[int] = (),
    with_total: bool = False,
) -> Iterator[Group]:
    """Yield groups that hold each row once, and fit in memory with the variables `asked`.

    `values` has the Gaussian variables that are not in `seen`, shape (rows, entries).
    """
    members = breadth_first(graph.parents, [*values, *asked])
    switches = {switch for member in members for switch in graph.model.scopes[member]}
    holes = {switch: seen.codes[switch] == MISSING for switch in switches & seen.codes.keys()}

    def group_of(rows: Ints) -> Group:
        codes = {variable: column[rows] for variable, column in seen.codes.items()}
        logs = {v: partial(_of_rows, logs_of, rows) for v, logs_of in seen.likelihoods.items()}
        states = {switch: codes[switch] for switch in holes if not holes[switch][rows].any()}
        own = {variable: column[rows] for variable, column in values.items()}
        numbers = Numbers(graph, len(rows), own, states)
        return Group(rows, Observations(len(rows), codes, logs), numbers, with_total)

    waiting = _by_pattern(seen.count, [*holes.values(), *map(np.isnan, values.values())])
    while waiting:
        group = group_of(rows := waiting.pop())
        pieces = group.numbers.pieces() + (group.numbers.pieces(asked) if asked else [])
        largest = max(pieces, key=Piece.row_bytes, default=Piece(group.numbers, []))
        row_bytes = largest.row_bytes() + 8 * sum(min(piece.parts, 1e250) for piece in pieces)
        given = [s for s in largest.switches if s in holes and not holes[s][rows].all()]
        if given and largest.parts > FEW_PARTS and row_bytes * len(rows) > SPARE_BYTES:
            is_hole = holes[given[0]][rows]
            waiting += [rows[is_hole], rows[~is_hole]]
            continue
        size = max(int(min(GROUP_BYTES, memory_limit() / 4) / row_bytes), 1)
        if size >= len(rows):
            yield group
        else:
            yield from (group_of(rows[span]) for span in spans(len(rows), size))


def _of_rows(logs_of: Callable[[Rows], Floats], rows: Ints, some: Rows) -> Floats:
    return logs_of(rows[some])


def _by_pattern(count: int, holes: Sequence[Flags]) -> list[Ints]:
    """Return the rows with each common pattern of `holes`, and then all the others."""
    holes = [each for each in holes if each.any()]
    if not holes:
        return [np.arange(count)] if count else []
    runs = rows_by_pattern(np.column_stack(holes))
    rare = [run for run in runs if len(run) < COMMON_ROWS]
    common = [run for run in runs if len(run) >= COMMON_ROWS]
    return [*common, np.sort(np.concatenate(rare))] if rare else common
