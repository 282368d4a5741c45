"""Graphs and verdicts, described for the drawing layer. Nodes are keyed by variable."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

from pgm.drawing.dot import draw_scene
from pgm.drawing.effort import check_size
from pgm.drawing.focus import part_caption, within
from pgm.drawing.options import Options, check_choice, read_options
from pgm.drawing.rows import Moment, arrange_in_time
from pgm.drawing.scene import Arc, Node, Scene, Stroke
from pgm.drawing.text import joined
from pgm.errors import ModelError
from pgm.files import FilePath
from pgm.graph.steps import at_step, split_step
from pgm.graph.variables import Name, Variables
from pgm.traversal import Links, reverse

if TYPE_CHECKING:
    from graphviz import Digraph

    from pgm.graph.dag import DAG
    from pgm.graph.verdict import Verdict

_WHOLE_GRAPH = 60
"""A verdict on a graph with more variables than this shows only those that decide it."""


def draw_dag(dag: DAG, path: FilePath | None, show: str, given: Any, **options: Any) -> Digraph:
    """Return the diagram of `dag`, with the variables in `given` shaded."""
    chosen = read_options(options, own=["given"])
    check_choice("show", show, ["structure"])
    scene = graph_scene(dag.names, dag.parent_positions, chosen)
    for name in pick(dag.names, given):
        scene.mark(name, "observed")
    arrange_steps(scene)
    return draw_scene(scene, path, chosen)


def draw_verdict(verdict: Verdict, path: FilePath | None = None, **options: Any) -> Digraph:
    """Return the graph with the open path lit, or else with the nodes that block the paths."""
    chosen, dag = read_options(options), verdict.dag
    open_path, openers = verdict.path or [], verdict.openers
    ways = [open_path, *openers.values(), *(blocked.path for blocked in verdict.blocked)]
    deciding = set(chain(verdict.x, verdict.y, verdict.given, *ways))
    part = chosen.around is None and len(dag.names) > _WHOLE_GRAPH
    only = dag.names.select(deciding) if part else None
    scene = graph_scene(dag.names, dag.parent_positions, chosen, only)

    for name in scene.nodes:
        variable = name if name in verdict.roles else (split_step(name) or [name])[0]
        scene.change(name, role=verdict.roles.get(variable, "chance"))
    for name in scene.nodes.keys() - deciding:
        scene.mark(name, "faded")
    for name in verdict.given:
        scene.mark(name, "observed")
    for name in verdict.x + verdict.y:
        scene.mark(name, "asked")
    for name in open_path:
        scene.mark(name, "lit")
    for name in openers.keys() - set(verdict.given):
        scene.mark(name, "collider")
    for name in openers.keys() & set(verdict.given):
        scene.change(name, note="opens")
    blockers = dict.fromkeys(name for blocked in verdict.blocked for name in blocked.blockers)
    for name in blockers:
        scene.mark(name, "blocking")
        scene.change(name, note="blocks")

    strokes = _strokes([blocked.path for blocked in verdict.blocked], "plain")
    strokes |= _strokes(openers.values(), "opening") | _strokes([open_path], "lit")
    last = {tuple(way[-2:]) for way in openers.values()}
    scene.arcs = [
        replace(
            arc,
            stroke=strokes.get(frozenset((arc.tail, arc.head)), "faded"),
            label="opens" if (arc.tail, arc.head) in last else "",
        )
        for arc in scene.arcs
    ]
    scene.captions.insert(0, f"{verdict.claim} is {'true' if verdict.holds else 'false'}")
    if closed := [name for name in blockers if name not in verdict.given]:
        scene.captions.append(
            f"nothing opens the collider{'s' * (len(closed) > 1)} {joined(closed)}"
        )
    if verdict.more_blocked:
        scene.captions.append(f"every path is blocked; the first {len(verdict.blocked)} are marked")
    if len(scene.nodes) < len(dag.names) and part:
        scene.captions.append(f"the {len(scene.nodes):,} of {len(dag.names):,} variables involved")
    arrange_steps(scene)
    return draw_scene(scene, path, chosen)


def _strokes(ways: Collection[list[Name]], stroke: Stroke) -> dict[frozenset[Any], Stroke]:
    return {frozenset(pair): stroke for way in ways for pair in pairwise(way)}


def pick(names: Variables, asked: Any) -> list[Name]:
    """Return the declared names of one variable, several, or None."""
    if isinstance(asked, Mapping):
        asked = [name for name, value in asked.items() if value is not None]
    return [] if asked is None else [names.names[at] for at in names.select(asked)]


def graph_scene(
    names: Variables, parents: Links, options: Options, only: Sequence[int] | None = None
) -> Scene:
    """Return the variables and arcs that `options` ask to see, or else `only` some, or else all."""
    shown = range(len(names)) if only is None else only
    captions = []
    if options.around is not None:
        centres, children = pick(names, options.around), reverse(parents)
        if not centres:
            raise ModelError("around= needs at least one variable.")
        shown = within(options.radius, names.select(centres), lambda v: [*parents[v], *children[v]])
        captions = part_caption(len(shown), len(names), "variable", centres)
    check_size(options.quick, nodes=len(shown))
    name_of = {at: names.names[at] for at in shown}
    scene = Scene(
        {name: Node(str(name)) for name in name_of.values()},
        [Arc(name_of[up], name_of[at]) for at in shown for up in parents[at] if up in name_of],
        captions,
    )
    for name in pick(names, options.highlight):
        scene.mark(name, "highlighted")
    return scene


def arrange_steps(scene: Scene) -> None:
    """If the names are those of an unrolled network, lay them out with a column for each step."""
    moments: dict[Any, Moment] = {
        name: Moment(parts[0], parts[1], str(parts[1]))
        for name in scene.nodes
        if (parts := split_step(name)) and at_step(*parts) == name
    }
    repeats = len({moment.variable for moment in moments.values()}) < len(moments)
    if moments and len(moments) >= len(scene.nodes) / (3 if repeats else 1):
        arrange_in_time(scene, moments)
