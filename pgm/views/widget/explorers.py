"""What a click on a picture does. An explorer is immutable, so a refused click changes nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from pgm.drawing.options import Options
from pgm.drawing.scene import Bars, Scene
from pgm.errors import ModelError
from pgm.views.focus import pick
from pgm.views.protocols import Name

OBSERVE = "Observe"
INTERVENE = "Intervene"
CHOOSE = "Choose ends"
CONDITION = "Condition"


class Target(NamedTuple):
    """What can be clicked: a variable, or one of its states."""

    variable: Name
    state: Any = None


class Shown(NamedTuple):
    """A scene whose parts have links, what each link stands for, and a line of explanation."""

    scene: Scene
    targets: dict[str, Target]
    message: str


@dataclass(frozen=True)
class BeliefExplorer:
    """A model, with the states that have been observed or set."""

    model: Any
    options: Options
    given: Mapping[Name, Any]
    do: Mapping[Name, Any]
    modes: tuple[str, ...]
    verdict = None

    def clicked(self, target: Target, mode: str) -> Self:
        """Observe or set the state, in place of any other; or take that back if it was so."""
        variable, state = target
        if state is None:
            raise ModelError(f"Say which state of {variable} to click.")
        given = dict(self.given)
        do = dict(self.do)
        chosen, other = (do, given) if mode == INTERVENE else (given, do)
        other.pop(variable, None)
        if chosen.pop(variable, None) != state:
            chosen[variable] = state
        return replace(self, given=given, do=do)

    def cleared(self) -> Self:
        """Take back every observation and intervention."""
        return replace(self, given={}, do={})

    def next_mode(self, mode: str) -> str:
        """Return what the next click should do, if the last one was in `mode`."""
        return mode

    def shown(self) -> Shown:
        """Return the beliefs, with a link on each bar."""
        scene = self.model._scene(replace(self.options, given=self.given, do=self.do or None))
        targets: dict[str, Target] = {}
        for at, (key, node) in enumerate(scene.nodes.items()):
            # The bars of a histogram are not states.
            if isinstance(node.body, Bars) and node.body.bars[0].state is not None:
                bars = [replace(bar, link=f"{at}-{n}") for n, bar in enumerate(node.body.bars)]
                targets |= {bar.link: Target(key, bar.state) for bar in bars}
                scene.change(key, body=replace(node.body, bars=bars))
        hint = "Click a state, and click it again to take it back."
        return Shown(scene, targets, "\n".join(scene.captions) or hint)


@dataclass(frozen=True)
class GraphExplorer:
    """A graph, with up to two variables to ask about, and those that are conditioned on."""

    model: Any
    options: Options
    ends: tuple[Name, ...]
    given: tuple[Name, ...]
    modes = (CHOOSE, CONDITION)
    do = None

    @property
    def verdict(self) -> Any:
        """Whether the ends are independent given the rest; None until there are two."""
        return self.model._verdict(*self.ends, self.given) if len(self.ends) == 2 else None

    def clicked(self, target: Target, mode: str) -> Self:
        """Add the variable to the ends or the conditions, or take it out of those it is in."""
        [variable] = pick(self.model.variables, [target.variable])
        ends = tuple(end for end in self.ends if end != variable)
        given = tuple(name for name in self.given if name != variable)
        if mode == CHOOSE and variable not in self.ends:
            ends = (*ends[-1:], variable)
        elif variable not in self.ends + self.given:
            given += (variable,)
        return replace(self, ends=ends, given=given)

    def cleared(self) -> Self:
        """Take back the conditions, or if there are none, the ends."""
        return replace(self, ends=self.ends if self.given else (), given=())

    def next_mode(self, mode: str) -> str:
        """Return what the next click should do: choose ends until there are two."""
        return CONDITION if len(self.ends) == 2 else CHOOSE

    def shown(self) -> Shown:
        """Return the verdict, or else the graph, with a link on each variable."""
        if (verdict := self.verdict) is None:
            scene = self.model._scene(replace(self.options, given=self.given))
            scene.mark(self.ends, "asked")
            message = "Click the two variables to ask about."
        else:
            scene = verdict._scene(self.options)
            message = f"{verdict.claim}?\n{verdict}"
        targets = {str(at): Target(key) for at, key in enumerate(scene.nodes)}
        for link, target in targets.items():
            scene.change(target.variable, link=link)
        return Shown(scene, targets, message)
