"""The answer to a claim of independence, with the paths that decide it."""

from collections.abc import Mapping
from functools import cached_property
from itertools import islice

from pgm.drawing.options import Options
from pgm.drawing.scene import Role, Scene
from pgm.graph.base import Answer, Graph
from pgm.graph.claims import Claim, parse_claim
from pgm.graph.explanation import PATHS_SHOWN, Conditions, Path, list_blocked, write_set
from pgm.graph.separation import open_path
from pgm.graph.variables import Name
from pgm.views.graph import verdict_scene


class Verdict(Answer):
    """Whether a claim holds in a graph, and why. It is truthy when the claim holds.

    Attributes
    ----------
    claim
        The claim as text.
    x, y, given
        The claim's three sets, as tuples of names.
    separated
        Whether `given` d-separates `x` from `y`.
    holds
        The same, or its opposite for a claim that starts with `not`.

    Examples
    --------
    >>> from pgm import DAG
    >>> verdict = DAG("A -> B -> C").check("A ⊥ C | B")
    >>> bool(verdict), verdict.blocked[0].blockers
    (True, ['B'])
    """

    def __init__(self, dag: Graph, claim: str, roles: Mapping[Name, Role] | None = None) -> None:
        graph = dag._structure
        claim = parse_claim(claim, graph.names.positions)
        super().__init__(dag)
        self._roles = roles or {}
        self._sets = graph.disjoint(x=claim.x, y=claim.y, given=claim.given)
        self._open = open_path(graph, *self._sets)
        self.x, self.y, self.given = map(graph.named, self._sets)
        self.separated = not self._open
        self.holds = self.separated != claim.negated
        self.claim = str(Claim(self.x, self.y, self.given, claim.negated))

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        if self.separated:
            lines = [f"Independent: {self._how_many_blocked()}", *list_blocked(self.blocked)]
        else:
            [path] = self._paths
            lines = [f"Not independent: {path._written()} is open.", *path._reasons()]
        if self.holds != self.separated:
            lines.append(f"So the claim {self.claim} {'holds' if self.holds else 'fails'}.")
        return "\n".join(lines)

    @property
    def path(self) -> list[Name] | None:
        """A shortest open path from `x` to `y`, with no repeated node; None if there is none."""
        return None if self.separated else list(self._paths[0].path)

    @property
    def openers(self) -> dict[Name, list[Name]]:
        """For each collider on `path`, the directed path from it to its nearest observed node.

        That is the collider alone if it is observed itself.
        """
        return {} if self.separated else dict(self._paths[0]._openers)

    @property
    def blocked(self) -> list[Path]:
        """The shortest few paths between separated sets, each with its `path` and `blockers`."""
        return self._paths[:PATHS_SHOWN] if self.separated else []

    @property
    def more_blocked(self) -> bool:
        """Whether there are blocked paths besides those in `blocked`."""
        return len(self._paths) > PATHS_SHOWN

    def _scene(self, options: Options) -> Scene:
        return verdict_scene(self, self._dag, self._paths[:PATHS_SHOWN], self._roles, options)

    @cached_property
    def _paths(self) -> list[Path]:
        """The open path, or else one more of the blocked ones than are shown."""
        xs, ys, given = self._sets
        conditions = Conditions(self._dag._structure, given)
        if self.separated:
            return list(islice(conditions.paths(xs, ys), PATHS_SHOWN + 1))
        return [conditions.follow(self._open)]

    def _how_many_blocked(self) -> str:
        between = f"between {write_set(self.x)} and {write_set(self.y)}"
        count = len(self.blocked)
        if not count:
            return f"there is no path {between}."
        if self.more_blocked:
            return f"every path {between} is blocked. Here are {count} of them."
        which = {1: "the only path", 2: "both paths"}.get(count, f"all {count} paths")
        return f"{which} {between} {'is' if count == 1 else 'are'} blocked."
