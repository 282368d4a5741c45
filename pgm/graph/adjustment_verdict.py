"""Whether a set is one to adjust for, and if not, the path or the variable that is to blame."""

from functools import cached_property
from itertools import islice

import numpy as np

from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.graph.adjustment import Adjustment
from pgm.graph.base import Answer, Graph
from pgm.graph.explanation import PATHS_SHOWN, Conditions, Path, list_blocked, write_set
from pgm.graph.separation import BayesBall, open_path
from pgm.graph.text import spell, write_path
from pgm.graph.variables import Name
from pgm.traversal import backtrack, breadth_first
from pgm.views.causal import adjustment_scene


class AdjustmentVerdict(Answer):
    """Whether adjusting for some variables gives an effect, and why. It is truthy if so.

    Attributes
    ----------
    treatment, outcome, adjusted
        The three sets, as tuples of names.
    effect
        "total" or "direct".
    forbidden
        Those of `adjusted` that are hidden, carry the effect, or follow from one that does.
    holds
        Whether the set is valid.

    Examples
    --------
    >>> from pgm import DAG
    >>> DAG("Drug -> Pressure -> Health").check_adjustment("Drug", "Health", "Pressure")
    Not valid: Pressure must not be adjusted for.
      Pressure carries the effect: Drug -> Pressure -> Health.
    No adjustment is needed.
    """

    def __init__(self, dag: Graph, study: Adjustment, adjusted: list[int]) -> None:
        graph = study.graph
        super().__init__(dag)
        self._study = study
        self._barred = [node for node in adjusted if study.forbidden[node] or node in graph.hidden]
        self._given = self._conditions(adjusted)
        self._open = self._open_given(self._given)
        self.treatment = graph.named(study.treatments)
        self.outcome = graph.named(study.outcomes)
        self.adjusted = graph.named(adjusted)
        self.effect: str = study.effect
        self.forbidden = graph.named(self._barred)
        self.holds = not (self._barred or self._open or study.selection_path)

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        if self.holds:
            between = f"between {write_set(self.treatment)} and {write_set(self.outcome)}"
            done = (
                f"adjusting for {write_set(self.adjusted)} leaves" if self.adjusted else "there is"
            )
            return "\n".join(
                [f"Valid: {done} no open biasing path {between}.", *list_blocked(self._blocked)]
            )
        if self._study.selection_path or not (self._barred or self._alternative is not None):
            lines = self._why_none()
            return "\n".join([f"Not valid, nor is any set: {lines[0]}", *lines[1:]])
        if self._barred:
            lines = [f"Not valid: {write_set(self.forbidden)} must not be adjusted for."]
            lines += map(self._why_barred, self._barred[:PATHS_SHOWN])
        elif self._open:
            lines = [f"Not valid: the biasing path {self._open._written()} is open."]
            lines += self._open._reasons()
        if self._alternative is None:
            return "\n".join([*lines, "No set is valid: " + "\n".join(self._why_none())])
        advice = f"A valid set is {write_set(self._alternative)}."
        return "\n".join([*lines, advice if self._alternative else "No adjustment is needed."])

    @property
    def path(self) -> list[Name] | None:
        """A biasing path that is left open; None if the set is valid or has any `forbidden`."""
        return None if self._culprit is None else list(self._culprit.nodes)

    @cached_property
    def _culprit(self) -> Path | None:
        if self._study.selection_path:
            return Conditions(self._study.back_door_graph, [], "selected on").follow(
                self._study.selection_path
            )
        if self.holds or self._barred:
            return None
        return (self._alternative is None and self._unblockable) or self._open

    @cached_property
    def _blocked(self) -> list[Path]:
        paths = self._given.paths(self._study.treatments, self._study.outcomes)
        return list(islice(paths, PATHS_SHOWN)) if self.holds else []

    @cached_property
    def _alternative(self) -> tuple[Name, ...] | None:
        sets = self._study.separators()
        found = sets.minimal() if sets else None
        return None if found is None else self._study.graph.named(sorted(found))

    @cached_property
    def _unblockable(self) -> Path | None:
        """A path that is open whatever is adjusted for, if there is one."""
        study = self._study
        blocks = (study.graph.observed & ~study.forbidden) | study.graph.flags(study.selected)
        blocks[study.treatments] = False
        given = self._conditions([])
        ball = BayesBall.over(given.graph, blocks.item, given.opened.__contains__, lambda _: True)
        visits = ball.path(study.treatments, study.outcomes)
        return given.follow(visits) if visits else None

    def _why_none(self) -> list[str]:
        study = self._study
        if study.selection_path and (path := self._culprit):
            headline = f"selection on {spell(path.nodes[-1])} bears on {spell(path.nodes[0])}"
            return [f"{headline}, by {path._written()}.", "  No adjustment undoes that."]
        if path := self._unblockable:
            barred = [
                f"  {spell(name)} must not be adjusted for: the treatment affects it."
                for name in path.nodes[1:-1]
                if study.forbidden[study.graph.names.position(name)]
            ]
            return [
                f"the biasing path {path._written()} cannot be blocked.",
                *path._reasons(),
                *barred,
            ]
        sets = study.separators()
        every = sets.candidates() if sets else []
        path = self._open_given(self._conditions(every))
        assert path is not None
        headline = f"the biasing path {path._written()} cannot be blocked."
        tried = f"  To block the others, adjust for {write_set(study.graph.named(every))}. Then:"
        return [headline, *[tried] * bool(every), *path._reasons()]

    def _why_barred(self, node: int) -> str:
        study = self._study
        graph = study.graph
        name = spell(graph.names.names[node])
        if node in graph.hidden:
            return f"  {name} is hidden."
        if study.carriers[node]:
            down = breadth_first(graph.children, study.treatments)
            up = breadth_first(graph.parents, study.outcomes, set(study.treatments))
            way = backtrack(down, node)[:0:-1] + backtrack(up, node)
            return f"  {name} carries the effect: {write_path(graph.named(way))}."
        down = breadth_first(graph.children, np.flatnonzero(study.carriers).tolist())
        way = backtrack(down, node)[::-1]
        source = "the outcome" if way[0] in study.outcomes else "what carries the effect"
        return f"  {name} follows from {source}: {write_path(graph.named(way))}."

    def _conditions(self, adjusted: list[int]) -> Conditions:
        study = self._study
        return Conditions(study.back_door_graph, adjusted, "adjusted for", study.selected)

    def _open_given(self, given: Conditions) -> Path | None:
        study = self._study
        visits = open_path(given.graph, study.treatments, study.outcomes, list(given.nodes))
        return given.follow(visits) if visits else None

    def _scene(self, options: Options) -> Scene:
        study = self._study
        carriers = study.graph.named(np.flatnonzero(study.carriers).tolist())
        paths = [self._culprit] if self._culprit else self._blocked
        return adjustment_scene(self, self._dag, carriers, paths, options)
