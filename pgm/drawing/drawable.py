"""The one `draw`, which every model, graph and verdict inherits."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Never, TypeAlias

from pgm.drawing.options import Direction, Options, View
from pgm.drawing.scene import Scene
from pgm.drawing.sketch import Point, Sketch
from pgm.drawing.theme import Theme
from pgm.errors import TooLargeError
from pgm.files import FilePath

if TYPE_CHECKING:
    import pandas as pd

    from pgm.drawing.diagram import Diagram


Strengths: TypeAlias = "pd.DataFrame | pd.Series[float] | Mapping[Any, float]"


class Drawable:
    """A base for whatever can describe itself as a `Scene`. A notebook shows it as its picture."""

    __slots__ = ()
    _sketch = Sketch()

    @property
    def positions(self) -> Mapping[Any, Point]:
        """The (x, y) of each variable in the file that this came from, with y upward."""
        return MappingProxyType(self._sketch.positions)

    @property
    def labels(self) -> Mapping[Any, str]:
        """The display name of each variable that had one in the file that this came from."""
        return MappingProxyType(self._sketch.labels)

    def _scene(self, options: Options) -> Scene:
        """Return what the picture shows."""
        raise NotImplementedError

    def draw(
        self,
        path: FilePath | None = None,
        show: View = "structure",
        given: object = None,
        *,
        do: object = None,
        steps: int | None = None,
        policy: object = None,
        direction: Direction | None = None,
        title: str | None = None,
        caption: str | None = None,
        highlight: object = None,
        around: object = None,
        radius: int | None = None,
        max_rows: int | None = 12,
        max_states: int | None = 8,
        positions: Mapping[Any, Sequence[float]] | None = None,
        labels: Mapping[Any, str] | None = None,
        groups: Mapping[str, object] | None = None,
        plates: Mapping[str, object] | None = None,
        strength: Strengths | None = None,
        theme: Theme = "light",
        digits: int | None = None,
        graph_attr: Mapping[str, object] | None = None,
        node_attr: Mapping[str, object] | None = None,
        edge_attr: Mapping[str, object] | None = None,
        quick: bool = False,
        **unknown: Never,
    ) -> Diagram:
        """Return a diagram, and write it to `path` if there is one.

        Parameters
        ----------
        path
            A file whose extension is .svg, .png, .pdf, .dot or .tex (TikZ).
        show
            The view. Everything has its "structure", and models have "tables" and "beliefs".
            Models over time add "filtered", decision networks and MDPs "policy", chains
            "stationary", chains and MDPs "template", chains and HMMs "trellis", and HMMs "states".
        given
            Evidence, as the model's queries take it; or only names, to shade those variables.
        do
            Interventions, as {variable: state}, in a directed model with no decisions.
        steps
            How many steps of a model over time to unroll.
        policy
            The policy to follow in a decision network or MDP, in place of the optimal one.
        direction
            The way that arcs, or time, run: "down", "right", "up" or "left".
        title
            A heading.
        caption
            The text under the picture, in place of the view's own; "" for none.
        highlight
            One variable or several to pick out; in a state diagram or trellis, states.
        around, radius
            Draw only what is within `radius` arcs, by default 1, of these variables or states.
        max_rows, max_states
            The most rows of a table, and states of a variable, to show; None for all.
        positions
            The (x, y) of some or all nodes, in any unit, with y upward. By default, those of the
            model's file; {} lays the picture out afresh.
        labels
            Text to write in place of some names. What is between dollars is mathematics.
        groups, plates
            Nodes to frame, by the frame's title. A plate has its title in the bottom corner.
        strength
            What `pgm.arc_strength` gives, or `{(parent, child): 0 to 1}`, as the arcs' widths.
        theme
            "light", "dark", or "print", which is black and grey.
        digits
            The decimal places of every number, percentages included.
        graph_attr, node_attr, edge_attr
            Graphviz attributes, such as {"dpi": 300}, which take precedence over the theme's.
        quick
            Refuse a picture that would take more than a second or two to lay out.

        Returns
        -------
        Diagram
            A `graphviz.Digraph` that needs no `dot` program, and shows itself in a notebook.

        Raises
        ------
        ModelError
            If this model has no such view, or the view cannot honour an option.
        TooLargeError
            If the picture would be too slow to lay out.

        Examples
        --------
        >>> from pgm import gallery
        >>> diagram = gallery.burglary().draw(show="beliefs", given={"JohnCalls": True})
        >>> "given JohnCalls = True" in diagram.source
        True
        """
        options = Options.of(locals(), unknown)
        # Imported here, so that `import pgm` does not wait for graphviz.
        from pgm.drawing.compose import compose

        diagram = compose(self._scene(options), self._sketch, options)
        if path is not None:
            diagram.write(path)
        return diagram

    def _notebook_caption(self) -> str | None:
        """Return what to write under the picture in a notebook, or None for its usual caption."""
        return None

    def _repr_mimebundle_(
        self, include: Collection[str] | None = None, exclude: Collection[str] | None = None
    ) -> dict[str, Any]:
        """Return the picture, or nothing if it would be slow, which leaves the text."""
        try:
            diagram = self.draw(quick=True, caption=self._notebook_caption())
            return dict(diagram._repr_mimebundle_(include, exclude))
        except TooLargeError:
            return {}
