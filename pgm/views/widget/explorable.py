"""`explore`, for models and for graphs."""

from __future__ import annotations

from dataclasses import replace
from importlib.util import find_spec
from inspect import signature
from typing import TYPE_CHECKING, Any

from pgm.drawing.drawable import Drawable
from pgm.drawing.options import Options
from pgm.errors import ModelError, PGMError
from pgm.views.dynamic import in_unrolled_terms
from pgm.views.focus import pick
from pgm.views.protocols import Name
from pgm.views.widget.explorers import INTERVENE, OBSERVE, BeliefExplorer, GraphExplorer

if TYPE_CHECKING:
    from pgm.views.widget.widget import Widget


class Explorable(Drawable):
    """A model whose beliefs can be explored."""

    __slots__ = ()

    def explore(self: Any, given: object = None, **options: object) -> Widget:
        """Return a notebook widget: click a state to observe or set it, and the beliefs follow.

        It needs the `anywidget` extra.

        Parameters
        ----------
        given
            The evidence to start from.
        **options
            Those of `draw`, such as `do`, `steps`, `around` and `theme`. `show` is "beliefs", or
            "filtered" for a model over time.

        Returns
        -------
        Widget
            Its `given` and `do` hold what has been clicked.

        Examples
        --------
        >>> from pgm import gallery
        >>> widget = gallery.burglary().explore()
        >>> widget.click("JohnCalls", True)
        >>> widget.given
        {'JohnCalls': True}
        """
        asked = _options({"show": "beliefs", "max_states": None, "given": given} | options)
        asked.check_view("beliefs", "filtered")
        reader = self
        if hasattr(self, "_by_step"):
            asked = in_unrolled_terms(self, asked)
            reader = self.unroll(asked.steps)
        seen = {name: finding.value for name, finding in reader._findings(asked.given).items()}
        done = {name: finding.value for name, finding in reader._findings(asked.do).items()}
        modes = (OBSERVE, INTERVENE) if _takes_do(self, asked) else (OBSERVE,)
        return _widget(BeliefExplorer(self, asked, seen, done, modes))


class ExplorableGraph(Drawable):
    """A graph whose independencies can be explored."""

    __slots__ = ()

    def explore(
        self: Any,
        x: Name | None = None,
        y: Name | None = None,
        given: object = None,
        **options: object,
    ) -> Widget:
        """Return a notebook widget: click variables to condition on them, and see the verdict.

        It needs the `anywidget` extra.

        Parameters
        ----------
        x, y
            The two variables to ask about. By default they are the marked exposure and outcome, or
            else the first clicks choose them.
        given
            The variables to condition on at first.
        **options
            Those of `draw`, such as `positions` and `theme`.

        Returns
        -------
        Widget
            Its `verdict` is the one shown.

        Examples
        --------
        >>> from pgm import DAG
        >>> widget = DAG("A -> B -> C").explore("A", "C")
        >>> widget.click("B")
        >>> widget.verdict.separated
        True
        """
        if x is None and y is None and len(self.exposures) == len(self.outcomes) == 1:
            [x] = self.exposures
            [y] = self.outcomes
        ends = pick(self.variables, [end for end in (x, y) if end is not None])
        conditions = pick(self.variables, given)
        return _widget(GraphExplorer(self, _options(options), tuple(ends), tuple(conditions)))


def _options(asked: dict[str, Any]) -> Options:
    """Return the options of `draw`, with its defaults for those that are not `asked`."""
    defaults = {name: each.default for name, each in signature(Drawable.draw).parameters.items()}
    unknown = [name for name in asked if name not in defaults or name == "path"]
    return Options.of(defaults | asked, unknown)


def _takes_do(model: Drawable, options: Options) -> bool:
    """Return whether this view of `model` takes interventions."""
    try:
        model._scene(replace(options, do={}))
    except ModelError:
        return False
    return True


def _widget(explorer: BeliefExplorer | GraphExplorer) -> Widget:
    if find_spec("anywidget") is None:
        raise PGMError("explore() needs the anywidget extra. Install it: pip install anywidget")
    from pgm.views.widget.widget import Widget

    return Widget(explorer)
