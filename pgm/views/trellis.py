"""The trellis of a chain or HMM: a node for each step and state."""

from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from pgm.arrays import Floats, Ints
from pgm.drawing.effort import check_size
from pgm.drawing.options import Options
from pgm.drawing.scene import Arc, Node, Scene
from pgm.drawing.text import count, joined, percent
from pgm.errors import ModelError
from pgm.solvers.chains.classes import as_sparse
from pgm.views.dynamic import DynamicNetwork, rows_of
from pgm.views.protocols import States
from pgm.views.states import pick_states, state_name


class Chain(DynamicNetwork, Protocol):
    """A dynamic network whose first variable moves as a Markov chain."""

    @property
    def _domain(self) -> States: ...
    def _first_order(self) -> tuple[States, Any]: ...
    def smooth(self, evidence: Any, variables: Any, /) -> Any: ...
    def most_likely(self, evidence: Any, variables: Any, /) -> Any: ...


def trellis(model: Chain, options: Options) -> Scene:
    """Return a node for each step and state, keyed so, with the most likely path lit."""
    options.refuse("do", "around", "positions", "groups", "plates", of="a trellis")
    evidence = [] if options.given is None else rows_of(model, options)
    if not (steps := options.steps or len(evidence)):
        raise ModelError(
            "A trellis is drawn from given=, an observation or None for each step, or from steps=."
        )
    check_size(options.quick, nodes=2 * steps)
    evidence += [{}] * (steps - len(evidence))
    states = model._domain
    hidden = model.variables[0]
    best = states.encode(model.most_likely(evidence, hidden).states).tolist()
    beliefs = model.smooth(evidence, hidden).to_numpy()
    highlighted = pick_states(states, options.highlight)
    rows = _likeliest(beliefs, {*best, *highlighted}, options.max_states)
    moves = _moves(model, rows)
    check_size(options.quick, nodes=len(rows) * steps, arcs=len(moves) * (steps - 1))

    quantity = "P(state | all the evidence)" if any(evidence) else "P(state)"
    scene = Scene(row_gap=12, captions=[f"the most likely path, and {quantity}"])
    scene.find = lambda name: [(step, states.position(name)) for step in range(steps)]
    if left_out := len(states) - len(rows):
        scene.captions.append(f"… {count(left_out, 'less likely state')} not shown")
    for step, seen in enumerate(evidence):
        phrases = [f"{name} {finding.phrase}" for name, finding in model._findings(seen).items()]
        note = joined(phrases, most=2) or " "
        scene.nodes[step] = Node(f"t = {step}", role="heading", note=note)
        scene.places[step] = 0, step
        for row, state in enumerate(rows.tolist(), start=1):
            name = state_name(states[state])
            share = percent(beliefs[step, state], options.digits)
            scene.nodes[step, state] = Node(name, role="state", note=share)
            scene.places[step, state] = row, step
        scene.mark([(step, state) for state in rows if beliefs[step, state] == 0], "faded")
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


def _moves(model: Chain, among: Ints) -> list[list[int]]:
    """Return each pair of states of which the second can follow the first, after some history."""
    _, transition = model._first_order()
    pairs = np.column_stack(as_sparse(transition).nonzero()) % len(model._domain)
    moves: list[list[int]] = np.unique(pairs[np.isin(pairs, among).all(axis=1)], axis=0).tolist()
    return moves
