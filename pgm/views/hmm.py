"""Pictures of hidden Markov models."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm.arrays import Floats, Ints, dense
from pgm.drawing.dot import draw_scene
from pgm.drawing.effort import check_size
from pgm.drawing.options import Options, check_choice, read_options
from pgm.drawing.scene import Arc, Node, Scene
from pgm.drawing.text import count, joined, percent
from pgm.errors import ModelError
from pgm.files import FilePath
from pgm.solvers.chains.classes import block
from pgm.solvers.chains.histories import Histories
from pgm.views.beliefs import seen
from pgm.views.chain import chain_scene
from pgm.views.dynamic import dynamic_scene, observations
from pgm.views.states import pick_states, state_name
from pgm.views.static import VIEWS

if TYPE_CHECKING:
    from graphviz import Digraph

    from pgm.templates.hmm import HMM


def draw_hmm(model: HMM, path: FilePath | None, show: str, given: Any, **options: Any) -> Digraph:
    """Return an HMM as any dynamic network, as its "trellis", or as its hidden "states"."""
    steps, do = options.pop("steps", None), options.pop("do", None)
    chosen = read_options(options, own=["show", "given", "steps", "do"])
    check_choice("show", show, [*VIEWS, "trellis", "states"])
    if show in VIEWS:
        scene = dynamic_scene(model, show, given, steps, do, chosen, shaded=model.variables[1:])
    elif show == "states":
        if not (given is None and steps is None and do is None):
            raise ModelError('The state diagram has no steps or evidence. Try show="trellis".')
        hidden = model.node(model.name)
        scene = chain_scene(hidden.domain, Histories(hidden.values), chosen)
    else:
        if given is None or not (steps is None and do is None and chosen.around is None):
            raise ModelError(
                "A trellis is drawn from given=, with an observation or None for each step. It "
                "takes no steps=, do= or around=."
            )
        scene = _trellis(model, given, chosen)
    return draw_scene(scene, path, chosen)


def _trellis(model: HMM, evidence: Any, options: Options) -> Scene:
    """Return a node for each step and state, keyed so, with the most likely path lit."""
    hidden, data = model.node(model.name), model.read(evidence)
    if not data.count:
        raise ModelError("A trellis needs at least one step in given=.")
    check_size(options.quick, nodes=2 * data.count)
    best = hidden.domain.encode(model.most_likely(evidence).states)
    beliefs = model.smooth(evidence).to_numpy()
    highlighted = pick_states(hidden.domain, options.highlight)
    rows = _rows(beliefs, np.union1d(best, highlighted).astype(np.int64), options.max_states)
    moves = rows[np.argwhere(dense(block(hidden.values, rows, rows)) > 0)].tolist()
    check_size(options.quick, nodes=len(rows) * data.count, arcs=len(moves) * (data.count - 1))

    scene = Scene(row_gap=12, captions=["the most likely path, and P(state | all the evidence)"])
    if left_out := len(hidden.domain) - len(rows):
        scene.captions.append(f"… {count(left_out, 'less likely state')} not shown")
    phrases: list[list[str]] = [[] for _ in range(data.count)]
    for variable, step, value in observations(model, data):
        phrases[step].append(
            f"{model.variables[variable]} {seen(model.observables[variable], value)}"
        )
    for step, state_on_path in enumerate(best.tolist()):
        scene.nodes[step] = Node(
            f"t = {step}",
            role="heading",
            note=joined(phrases[step], most=2) or " ",
            place=(0, step),
        )
        for row, state in enumerate(rows.tolist(), start=1):
            name, share = state_name(hidden.domain[state]), percent(beliefs[step, state])
            scene.nodes[step, state] = Node(name, role="state", note=share, place=(row, step))
            if state == state_on_path:
                scene.mark((step, state), "lit")
            if state in highlighted:
                scene.mark((step, state), "highlighted")
    lit = list(pairwise(enumerate(best.tolist())))
    for step, taken in enumerate(lit):
        others = {((step, tail), (step + 1, head)) for tail, head in moves} - {taken}
        scene.arcs += [Arc(*ends, "faded") for ends in sorted(others)]
    scene.arcs += [Arc(*ends, "lit") for ends in lit]
    return scene


def _rows(beliefs: Floats, needed: Ints, most: int | None) -> Ints:
    """Return the `needed` states, and up to `most` in all of those that are ever likeliest."""
    peaks = beliefs.max(axis=0)
    peaks[needed] = np.inf
    return np.sort(np.argsort(-peaks, kind="stable")[: most and max(most, len(needed))])
