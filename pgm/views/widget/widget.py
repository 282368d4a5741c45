"""The widget, which shows an explorer's picture and passes clicks back to it."""

from importlib.resources import files
from typing import Any

import anywidget
import traitlets

from pgm.drawing.compose import compose
from pgm.errors import ModelError, PGMError, repair
from pgm.views.protocols import Name
from pgm.views.widget.explorers import BeliefExplorer, GraphExplorer, Target


class Widget(anywidget.AnyWidget):
    """A picture to click on, which `explore` returns.

    Attributes
    ----------
    svg, message
        The picture, and the line under it.
    mode
        What a click does: "Observe" or "Intervene"; on a graph, "Choose ends" or "Condition".
    """

    _esm = (files(__package__) / "widget.js").read_text(encoding="utf-8")
    _css = (files(__package__) / "widget.css").read_text(encoding="utf-8")
    svg = traitlets.Unicode().tag(sync=True)
    message = traitlets.Unicode().tag(sync=True)
    mode = traitlets.Unicode().tag(sync=True)
    _modes = traitlets.List(traitlets.Unicode()).tag(sync=True)
    _is_refusal = traitlets.Bool().tag(sync=True)

    def __init__(self, explorer: BeliefExplorer | GraphExplorer) -> None:
        super().__init__(_modes=list(explorer.modes), mode=explorer.modes[0])
        self._show(explorer)
        self.on_msg(self._receive)

    @property
    def given(self) -> Any:
        """The evidence so far, as queries take it; on a graph, the variables conditioned on."""
        given = self._explorer.given
        return given if isinstance(given, tuple) else dict(given)

    @property
    def do(self) -> dict[Name, Any]:
        """The interventions so far."""
        return dict(self._explorer.do or {})

    @property
    def verdict(self) -> Any:
        """On a graph, the `Verdict` that is shown; otherwise None."""
        return self._explorer.verdict

    def click(self, variable: Name, state: Any = None) -> None:
        """Do what a click does. What cannot be done is explained in `message`.

        Parameters
        ----------
        variable, state
            What to click. On a graph there is no state.
        """
        if self.mode not in self._modes:
            raise ModelError(f"There is no mode {self.mode!r}. {repair(self.mode, self._modes)}")
        try:
            self._show(self._explorer.clicked(Target(variable, state), self.mode))
        except PGMError as error:
            with self.hold_sync():
                self.message = f"{error} Nothing was changed."
                self._is_refusal = True

    def _show(self, explorer: BeliefExplorer | GraphExplorer) -> None:
        scene, targets, message = explorer.shown()
        # The message says what the captions would, and their width would move the picture.
        scene.captions = []
        svg = compose(scene, explorer.model._sketch, explorer.options).pipe("svg", encoding="utf-8")
        self._explorer = explorer
        self._targets = targets
        with self.hold_sync():
            self.svg = svg[svg.index("<svg") :]
            self.message = message
            self.mode = explorer.next_mode(self.mode)
            self._is_refusal = False

    def _receive(self, _widget: object, content: dict[str, str], _buffers: object) -> None:
        if "clear" in content:
            self._show(self._explorer.cleared())
        elif target := self._targets.get(content["link"]):
            self.click(*target)

    def __repr__(self) -> str:
        return f"A widget for a notebook. {self.message}"
