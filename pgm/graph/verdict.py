"""The answer to a claim of independence, with the paths that decide it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from pgm.drawing.drawable import Drawable
from pgm.drawing.options import Options
from pgm.drawing.scene import Role, Scene
from pgm.graph.arcs import flood, trace
from pgm.graph.claims import Claim, parse_claim
from pgm.graph.explanation import explain
from pgm.graph.paths import all_paths
from pgm.graph.variables import Name
from pgm.views.graph import verdict_scene

if TYPE_CHECKING:
    from pgm.graph.dag import DAG

PATHS_SHOWN = 5


@dataclass(frozen=True)
class BlockedPath:
    """A path, and the nodes on it that block it, in the path's order.

    A blocker that is observed is a chain or a fork. Any other is a collider that nothing opens.
    """

    path: list[Name]
    blockers: list[Name]


class Verdict(Drawable):
    """Whether a claim holds in a graph, and why. It is truthy when the claim holds.

    Attributes
    ----------
    dag
        The graph.
    x, y, given
        The claim's three sets, as tuples of names.
    claim
        The claim as text.
    separated
        Whether `given` d-separates `x` from `y`.
    holds
        The same, or its opposite for a claim that starts with `not`.
    roles
        Which variables to draw as a "decision" or a "utility". A name stands for all its steps.
    """

    def __init__(
        self, dag: "DAG", claim: str | Claim, roles: Mapping[Name, Role] | None = None
    ) -> None:
        self.dag, self.roles = dag, roles or {}
        claim = parse_claim(claim, dag.names.positions)
        sets = dag.disjoint(x=claim.x, y=claim.y, given=claim.given)
        self._xs, self._ys, self._observed = sets
        self.x, self.y, self.given = map(dag.named, sets)
        self._open_path: list[int] = dag.paths.open_path(*sets).tolist()
        self.separated = not self._open_path
        self.holds = self.separated != claim.negated
        self.claim = str(Claim(self.x, self.y, self.given, claim.negated))

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return explain(self)

    @property
    def path(self) -> list[Name] | None:
        """A shortest open path from `x` to `y`, with no repeated node; None if there is none."""
        return None if self.separated else self._named(self._open_path)

    @property
    def openers(self) -> dict[Name, list[Name]]:
        """For each collider on `path`, the directed path from it to its nearest observed node.

        That is the collider alone if it is observed itself.
        """
        return {
            self.dag.variables[node]: self._named(trace(self._toward_observed, node))
            for node in self._colliders(self._open_path)
        }

    @property
    def blocked(self) -> list[BlockedPath]:
        """The first few paths between separated sets, short ones first, with what blocks each."""
        return [
            BlockedPath(self._named(path), self._named(self._blockers(path)))
            for path in self._first_paths[:PATHS_SHOWN]
        ]

    @property
    def more_blocked(self) -> bool:
        """Whether there are blocked paths besides those in `blocked`."""
        return len(self._first_paths) > PATHS_SHOWN

    def _scene(self, options: Options) -> Scene:
        return verdict_scene(self, self.roles, options)

    def _notebook_caption(self) -> str:
        return str(self)

    def _named(self, nodes: Sequence[int]) -> list[Name]:
        return list(self.dag.named(nodes))

    @cached_property
    def _toward_observed(self) -> dict[int, int]:
        return flood(self.dag.parent_positions, self._observed)

    @cached_property
    def _first_paths(self) -> list[list[int]]:
        if not self.separated:
            return []
        links = zip(self.dag.parent_positions, self.dag.child_positions, strict=True)
        paths = all_paths([up + down for up, down in links], self._xs, self._ys)
        return sorted(islice(paths, PATHS_SHOWN + 1), key=len)

    def _colliders(self, path: list[int]) -> list[int]:
        parents = self.dag.parent_positions
        return [
            node
            for before, node, after in zip(path, path[1:], path[2:], strict=False)
            if before in parents[node] and after in parents[node]
        ]

    def _blockers(self, path: list[int]) -> list[int]:
        colliders, observed = set(self._colliders(path)), set(self._observed)
        return [
            node
            for node in path[1:-1]
            if (node not in self._toward_observed if node in colliders else node in observed)
        ]
