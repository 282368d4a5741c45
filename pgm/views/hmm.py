"""Pictures of hidden Markov models."""

from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from pgm.arrays import Floats, Ints, dense
from pgm.drawing.effort import check_size
from pgm.drawing.options import Options
from pgm.drawing.scene import Arc, Node, Scene
from pgm.drawing.text import count, joined, percent
from pgm.errors import ModelError
from pgm.views.chain import Chain, state_diagram
from pgm.views.dynamic import dynamic_scene, rows_of
from pgm.views.states import pick_states, state_name
from pgm.views.static import VIEWS


class HMM(Chain, Protocol):
    """A chain that is seen through the variables declared after it."""

    def smooth(self, evidence: Any, /) -> Any: ...
    def most_likely(self, evidence: Any, /) -> Any: ...


def hmm_scene(model: HMM, options: Options) -> Scene:
    """Return an HMM as any dynamic network, as its "trellis", or as its hidden "states"."""
    options.check_view(*VIEWS, "trellis", "states")
    options.refuse("policy", of="an HMM")
    if options.show == "states":
        return state_diagram(model, options)
    if options.show == "trellis":
        return _trellis(model, options)
    return dynamic_scene(model, options, shaded=model.variables[1:])


def _trellis(model: HMM, options: Options) -> Scene:
    """Return a node for each step and state, keyed so, with the most likely path lit."""
    options.refuse("steps", "do", "around", of="a trellis")
    evidence = [] if options.given is None else rows_of(model, options)
    if not (steps := len(evidence)):
        raise ModelError("A trellis is drawn from given=: an observation or None for each step.")
    check_size(options.quick, nodes=2 * steps)
    states, transition = model._first_order()
    best = states.encode(model.most_likely(options.given).states).tolist()
    beliefs = model.smooth(options.given).to_numpy()
    highlighted = pick_states(states, options.highlight)
    rows = _likeliest(beliefs, {*best, *highlighted}, options.max_states)
    moves = rows[np.argwhere(dense(transition[rows][:, rows]) > 0)].tolist()
    check_size(options.quick, nodes=len(rows) * steps, arcs=len(moves) * (steps - 1))

    scene = Scene(row_gap=12, captions=["the most likely path, and P(state | all the evidence)"])
    if left_out := len(states) - len(rows):
        scene.captions.append(f"… {count(left_out, 'less likely state')} not shown")
    for step, seen in enumerate(evidence):
        phrases = [f"{name} {finding.phrase}" for name, finding in model._findings(seen).items()]
        note = joined(phrases, most=2) or " "
        scene.nodes[step] = Node(f"t = {step}", role="heading", note=note)
        scene.places[step] = 0, step
        for row, state in enumerate(rows.tolist(), start=1):
            name = state_name(states[state])
            share = percent(beliefs[step, state])
            scene.nodes[step, state] = Node(name, role="state", note=share)
            scene.places[step, state] = row, step
        scene.mark([(step, state) for state in highlighted], "highlighted")
    path = list(enumerate(best))
    scene.mark(path, "lit")
    for step, taken in enumerate(pairwise(path)):
        others = {((step, tail), (step + 1, head)) for tail, head in moves} - {taken}
        scene.arcs += [Arc(*ends, "faded") for ends in sorted(others)]
    scene.arcs += [Arc(*ends, "lit") for ends in pairwise(path)]
    return scene


def _likeliest(beliefs: Floats, needed: set[int], most: int | None) -> Ints:
    """Return the `needed` states, and up to `most` in all of those that are ever likeliest."""
    peaks = beliefs.max(axis=0)
    peaks[list(needed)] = np.inf
    room = len(peaks) if most is None else max(most, len(needed))
    return np.sort(np.argsort(-peaks, kind="stable")[:room])
