"""Pictures of graphs and verdicts. Nodes are keyed by variable."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, Protocol

from pgm.drawing.effort import check_size
from pgm.drawing.options import Options
from pgm.drawing.rows import Moment, arrange_steps
from pgm.drawing.scene import Arc, Mark, Node, Role, Scene, Stroke
from pgm.drawing.text import joined
from pgm.views.focus import neighbourhood, part_caption, pick
from pgm.views.protocols import Graph, Name

_WHOLE_GRAPH = 60
"""A verdict on a graph with more variables than this shows only those that decide it."""


class Verdict(Protocol):
    """Whether a claim of independence holds, and the paths that decide it."""

    x: tuple[Name, ...]
    y: tuple[Name, ...]
    given: tuple[Name, ...]
    claim: str
    holds: bool

    @property
    def path(self) -> list[Name] | None: ...
    @property
    def openers(self) -> dict[Name, list[Name]]: ...
    @property
    def blocked(self) -> Sequence[Any]: ...
    @property
    def more_blocked(self) -> bool: ...


def parents_of(graph: Graph) -> dict[Name, Sequence[Name]]:
    """Return the parents of each variable."""
    return {name: graph.parents(name) for name in graph.variables}


def graph_scene(
    parents: Mapping[Name, Sequence[Name]], options: Options, only: Collection[Name] | None = None
) -> Scene:
    """Return the variables and arcs that `options` ask to see, or else `only` some, or else all."""
    scene = Scene(find=lambda name: pick(parents, [name]))
    highlighted = pick(parents, options.highlight)
    shown = parents if only is None else {*only, *highlighted}
    if options.around is not None:
        neighbours = {name: list(above) for name, above in parents.items()}
        for name, above in parents.items():
            for parent in above:
                neighbours[parent].append(name)
        centres = pick(parents, options.around)
        shown = neighbourhood(centres, neighbours.__getitem__, options)
        scene.captions += part_caption(len(shown), len(parents), "variable", centres)
    elif len(shown) < len(parents):
        scene.captions.append(f"the {len(shown):,} of {len(parents):,} variables involved")
    check_size(options.quick, nodes=len(shown))
    scene.nodes = {name: Node(str(name)) for name in parents if name in shown}
    scene.arcs = [Arc(up, name) for name in scene.nodes for up in parents[name] if up in shown]
    scene.mark(highlighted, "highlighted")
    return scene


def dag_scene(dag: Graph, options: Options) -> Scene:
    """Return `dag`, with the variables that are given shaded."""
    options.check_view("structure")
    options.refuse("do", "steps", "policy", of="a graph")
    parents = parents_of(dag)
    scene = graph_scene(parents, options)
    scene.mark(pick(parents, options.given), "observed")
    arrange_steps(scene)
    return scene


def verdict_scene(
    verdict: Verdict, dag: Graph, roles: Mapping[Name, Role], options: Options
) -> Scene:
    """Return the graph with the open path lit, or else with the nodes that block the paths.

    A name in `roles` stands for all its steps.
    """
    options.check_view("structure")
    options.refuse("given", "do", "steps", "policy", of="a verdict")
    open_path = verdict.path or []
    blocked_paths = [each.path for each in verdict.blocked]
    blockers = list(dict.fromkeys(name for each in verdict.blocked for name in each.blockers))
    openers = verdict.openers
    ends = verdict.x + verdict.y
    deciding = set(chain(ends, verdict.given, open_path, *openers.values(), *blocked_paths))
    parents = parents_of(dag)
    scene = graph_scene(parents, options, deciding if len(parents) > _WHOLE_GRAPH else None)

    marks: dict[Mark, Collection[Name]] = {
        "faded": scene.nodes.keys() - deciding,
        "observed": verdict.given,
        "asked": ends,
        "lit": open_path,
        "collider": openers.keys() - verdict.given,
        "blocking": blockers,
    }
    for mark, names in marks.items():
        scene.mark(names, mark)
    for name in scene.nodes:
        moment = None if name in roles else Moment.of(name)
        scene.change(name, role=roles.get(moment.variable if moment else name, "chance"))
    for name in openers.keys() & verdict.given:
        scene.change(name, note="opens")
    for name in blockers:
        scene.change(name, note="blocks")

    strokes = _strokes(blocked_paths, "plain")
    strokes |= _strokes(openers.values(), "opening")
    strokes |= _strokes([open_path], "lit")
    into_observed = {tuple(way[-2:]) for way in openers.values()}
    scene.arcs = [
        replace(
            arc,
            stroke=strokes.get(frozenset((arc.tail, arc.head)), "faded"),
            label="opens" if (arc.tail, arc.head) in into_observed else "",
        )
        for arc in scene.arcs
    ]
    scene.direction = "LR" if roles else "TB"
    scene.captions[:0] = _verdict_captions(verdict, blockers)
    arrange_steps(scene)
    return scene


def _strokes(ways: Collection[list[Name]], stroke: Stroke) -> dict[frozenset[Any], Stroke]:
    return {frozenset(pair): stroke for way in ways for pair in pairwise(way)}


def _verdict_captions(verdict: Verdict, blockers: Sequence[Name]) -> list[str]:
    # The answer comes first: after the claim it would read as the value of what is given.
    captions = [f"{'Holds' if verdict.holds else 'Does not hold'}: {verdict.claim}"]
    if colliders := [name for name in blockers if name not in verdict.given]:
        noun = "colliders" if len(colliders) > 1 else "collider"
        captions.append(f"nothing opens the {noun} {joined(colliders)}")
    if verdict.more_blocked:
        captions.append(f"every path is blocked; the first {len(verdict.blocked)} are marked")
    return captions
