"""Pictures of Markov chains."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, Any

from pgm.data.states import States
from pgm.drawing.dot import draw_scene
from pgm.drawing.options import Options, check_choice, read_options
from pgm.drawing.scene import Bar, Bars, Frame, Scene
from pgm.errors import ModelError
from pgm.files import FilePath
from pgm.solvers.chains.classes import Classes, as_sparse
from pgm.solvers.chains.histories import Histories
from pgm.solvers.chains.stationary import stationary
from pgm.views.dynamic import dynamic_scene
from pgm.views.states import state_diagram
from pgm.views.static import VIEWS

if TYPE_CHECKING:
    from graphviz import Digraph

    from pgm.templates.markov_chain import MarkovChain


def draw_chain(
    model: MarkovChain, path: FilePath | None, show: str, given: Any, **options: Any
) -> Digraph:
    """Return the state diagram of a chain, or one of the views of any dynamic network."""
    steps, do = options.pop("steps", None), options.pop("do", None)
    chosen = read_options(options, own=["show", "given", "steps", "do"])
    check_choice("show", show, [*VIEWS, "stationary", "template"])
    in_time = not (given is None and steps is None and do is None)
    if in_time and show == "stationary":
        raise ModelError('The stationary view has no steps or evidence. Try show="beliefs".')
    if in_time or show not in ("structure", "stationary"):
        scene = dynamic_scene(model, show, given, steps, do, chosen)
    else:
        states = _histories(model.domain, model.order)
        scene = chain_scene(states, model.histories, chosen, weights=show == "stationary")
    return draw_scene(scene, path, chosen)


def chain_scene(states: States, chain: Histories, options: Options, weights: bool = False) -> Scene:
    """Return the state diagram with its classes framed, and perhaps the stationary `weights`."""
    scene = state_diagram(states, as_sparse(chain.moves), options)
    _frame_classes(scene, chain.classes)
    if weights:
        shares = stationary(chain.moves, chain.classes)
        for at in scene.nodes:
            scene.change(at, body=Bars([Bar("", float(shares[at]))]))
        several = chain.classes.closed.sum() > 1
        scene.captions.append(
            f"long-run share of time{', within each closed class' * int(several)}"
        )
    return scene


def _histories(states: States, order: int) -> States:
    """Return the states of the equivalent first-order chain."""
    return states if order == 1 else States(states.name, list(product(states, repeat=order)))


def _frame_classes(scene: Scene, classes: Classes) -> None:
    """Ring absorbing states, and frame each class of several states unless it is the only one."""
    shown: dict[int, list[int]] = {}
    for at in scene.nodes:
        shown.setdefault(int(classes.label[at]), []).append(at)
    for label, members in shown.items():
        closed, period = classes.closed[label], classes.periods[label]
        if len(classes.members(label)) == 1:
            if closed:
                scene.mark(members[0], "final")
        elif len(classes) > 1:
            title = "closed class" if closed else "transient class"
            cycle = f", period {period}" if closed and period > 1 else ""
            scene.frames.append(Frame(title + cycle, members))
