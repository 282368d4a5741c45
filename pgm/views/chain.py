"""Pictures of Markov chains, seen or hidden."""

from dataclasses import replace

import numpy as np

from pgm.drawing.effort import check_size
from pgm.drawing.options import Options
from pgm.drawing.scene import Arc, Bars, Frame, Scene
from pgm.drawing.text import number
from pgm.solvers.chains.classes import Classes, as_sparse
from pgm.solvers.chains.stationary import stationary
from pgm.views.bodies import bar
from pgm.views.dynamic import dynamic_scene
from pgm.views.states import arrange_states, state_nodes
from pgm.views.static import VIEWS
from pgm.views.trellis import Chain, trellis


def chain_scene(model: Chain, options: Options) -> Scene:
    """Return the state diagram of a chain, or one of the views of any dynamic network."""
    options.check_view(*VIEWS, "filtered", "stationary", "template", "trellis")
    options.refuse("policy", of="a Markov chain")
    in_time = any(each is not None for each in (options.given, options.steps, options.do))
    if options.show == "stationary" or (options.show == "structure" and not in_time):
        return _state_diagram(model, options)
    if options.show == "trellis":
        return trellis(model, options)
    if options.show == "template":
        options = replace(options, show="structure")
    return dynamic_scene(model, options)


def hmm_scene(model: Chain, options: Options) -> Scene:
    """Return an HMM as any dynamic network, as its "trellis", or as its hidden "states"."""
    options.check_view(*VIEWS, "filtered", "trellis", "states")
    options.refuse("policy", of="an HMM")
    if options.show == "states":
        return _state_diagram(model, options)
    if options.show == "trellis":
        return trellis(model, options)
    return dynamic_scene(model, options, shaded=model.variables[1:])


def _state_diagram(model: Chain, options: Options) -> Scene:
    """Return an arc for each possible move, the classes, and perhaps the stationary shares."""
    options.refuse("given", "steps", "do", of="the states", advice='Try show="beliefs".')
    states, transition = model._first_order()
    moves = as_sparse(transition)
    scene = state_nodes(states, moves, options)
    shown = np.array(list(scene.nodes))
    among = moves[shown][:, shown].sorted_indices().tocoo()
    check_size(options.quick, nodes=len(shown), arcs=among.nnz)
    entries = zip(shown[among.row].tolist(), shown[among.col].tolist(), among.data, strict=True)
    scene.arcs = [
        Arc(tail, head, label=number(chance, 3, options.digits)) for tail, head, chance in entries
    ]

    classes = Classes(transition)
    _frame_classes(scene, classes)
    arrange_states(scene, states, options, choices={})
    if options.show == "stationary":
        shares = stationary(transition, classes)
        for at in scene.nodes:
            scene.change(at, body=Bars([bar("", shares[at], options)]))
        within = ", within each closed class" if classes.closed.sum() > 1 else ""
        scene.captions.append(f"long-run share of time{within}")
    return scene


def _frame_classes(scene: Scene, classes: Classes) -> None:
    """Ring absorbing states, and frame each class of several states unless it is the only one."""
    shown: dict[int, list[int]] = {}
    for at in scene.nodes:
        shown.setdefault(int(classes.label[at]), []).append(at)
    for label, members in shown.items():
        closed = classes.closed[label]
        if len(classes.members(label)) == 1:
            if closed:
                scene.mark(members, "final")
        elif len(classes) > 1:
            title = "closed class" if closed else "transient class"
            if closed and classes.periods[label] > 1:
                title += f", period {classes.periods[label]}"
            scene.frames.append(Frame(((title,),), members))
