"""Pictures of graphs and verdicts. Nodes are keyed by variable."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Protocol

from pgm.drawing.effort import check_size
from pgm.drawing.options import Options
from pgm.drawing.rows import Moment, arrange_steps
from pgm.drawing.scene import Arc, Mark, Node, Role, Scene, Stroke
from pgm.drawing.text import joined
from pgm.views.focus import neighbourhood, part_caption, pick
from pgm.views.protocols import Graph, Name

_WHOLE_GRAPH = 60
"""A verdict on a graph with more variables than this shows only those that decide it."""
_PARTS: dict[str, Mark] = {
    "exposures": "exposure",
    "outcomes": "outcome",
    "adjusted": "adjusted",
    "selected": "selected",
}


class MarkedGraph(Graph, Protocol):
    """A graph that may have hidden causes, and the marks of a study."""

    @property
    def bidirected(self) -> Sequence[tuple[Name, Name]]: ...
    @property
    def hidden(self) -> Sequence[Name]: ...
    @property
    def selected(self) -> Sequence[Name]: ...


class Path(Protocol):
    """A path, with what blocks it, or else the way from each collider to what opens it."""

    nodes: tuple[Name, ...]
    arrows: tuple[str, ...]
    blockers: list[Name]
    _openers: dict[Name, list[Name]]

    def _written(self) -> str: ...


class Verdict(Protocol):
    """Whether a claim of independence holds."""

    x: tuple[Name, ...]
    y: tuple[Name, ...]
    given: tuple[Name, ...]
    claim: str
    holds: bool

    @property
    def more_blocked(self) -> bool: ...


def parents_of(graph: Graph) -> dict[Name, Sequence[Name]]:
    """Return the parents of each variable."""
    return {name: graph.parents(name) for name in graph.variables}


def graph_scene(
    parents: Mapping[Name, Sequence[Name]],
    options: Options,
    only: Collection[Name] | None = None,
    bidirected: Sequence[tuple[Name, Name]] = (),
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
        for first, second in bidirected:
            neighbours[first].append(second)
            neighbours[second].append(first)
        centres = pick(parents, options.around)
        shown = neighbourhood(centres, neighbours.__getitem__, options)
        scene.captions += part_caption(len(shown), len(parents), "variable", centres)
    elif len(shown) < len(parents):
        scene.captions.append(f"the {len(shown):,} of {len(parents):,} variables involved")
    check_size(options.quick, nodes=len(shown))
    scene.nodes = {name: Node(str(name)) for name in parents if name in shown}
    scene.arcs = [Arc(up, name) for name in scene.nodes for up in parents[name] if up in shown]
    scene.arcs += [Arc(a, b, bidirected=True) for a, b in bidirected if a in shown and b in shown]
    scene.mark(highlighted, "highlighted")
    return scene


def dag_scene(dag: MarkedGraph, options: Options) -> Scene:
    """Return `dag` with its marks, and with the variables that are given shaded."""
    options.check_view("structure")
    options.refuse("do", "steps", "policy", of="a graph")
    parents = parents_of(dag)
    scene = graph_scene(parents, options, bidirected=dag.bidirected)
    scene.mark(dag.hidden, "hidden")
    for marked, part in _PARTS.items():
        give_part(scene, getattr(dag, marked), part)
    scene.mark(pick(parents, options.given), "observed")
    arrange_steps(scene)
    return scene


def give_part(scene: Scene, names: Collection[Name], part: Mark) -> None:
    """Mark the variables that have a part in a study, and write it under their names."""
    scene.mark(names, part)
    for name in names:
        scene.change(name, note=part)


def answer_scene(
    dag: MarkedGraph, names: Collection[Name], paths: Sequence[Path], options: Options
) -> Scene:
    """Return `dag` with its arcs faded, and its variables too but for `names` and the `paths`."""
    options.check_view("structure")
    options.refuse("given", "do", "steps", "policy", of="a verdict")
    deciding = set(names)
    for path in paths:
        deciding.update(path.nodes, *([] if path.blockers else path._openers.values()))
    parents = parents_of(dag)
    only = deciding if len(parents) > _WHOLE_GRAPH else None
    scene = graph_scene(parents, options, only, dag.bidirected)
    scene.mark(dag.hidden, "hidden")
    scene.mark(scene.nodes.keys() - deciding, "faded")
    scene.arcs = [replace(arc, stroke="faded") for arc in scene.arcs]
    return scene


def trace_paths(scene: Scene, paths: Sequence[Path], given: Collection[Name]) -> None:
    """Light an open path and what opens its colliders, or mark what blocks the others."""
    strokes: dict[tuple[frozenset[object], bool], Stroke] = {}
    into_given = set()
    for path in paths:
        scene.mark(path.blockers, "blocking")
        for name in path.blockers:
            scene.change(name, note="blocks")
        if not path.blockers:
            scene.mark(path.nodes, "lit")
            scene.mark(path._openers.keys() - given, "collider")
            for name in path._openers.keys() & given:
                scene.change(name, note="opens")
            for way in path._openers.values():
                strokes |= {(frozenset(pair), False): "opening" for pair in pairwise(way)}
                into_given.add(tuple(way[-2:]))
        for pair, arrow in zip(pairwise(path.nodes), path.arrows, strict=True):
            strokes[frozenset(pair), arrow == "<->"] = "plain" if path.blockers else "lit"
    for at, arc in enumerate(scene.arcs):
        stroke = strokes.get((frozenset([arc.tail, arc.head]), arc.bidirected), arc.stroke)
        if stroke != "plain" or arc.stroke == "faded":
            opens = (arc.tail, arc.head) in into_given and not arc.bidirected
            scene.arcs[at] = replace(arc, stroke=stroke, label="opens" if opens else "")


def verdict_scene(
    verdict: Verdict,
    dag: MarkedGraph,
    paths: Sequence[Path],
    roles: Mapping[Name, Role],
    options: Options,
) -> Scene:
    """Return the graph with the `paths` that decide a claim. A name in `roles` is all its steps."""
    scene = answer_scene(dag, verdict.x + verdict.y + verdict.given, paths, options)
    scene.mark(verdict.given, "observed")
    scene.mark(verdict.x + verdict.y, "asked")
    trace_paths(scene, paths, verdict.given)
    for name in scene.nodes:
        moment = None if name in roles else Moment.of(name)
        scene.change(name, role=roles.get(moment.variable if moment else name, "chance"))
    # The answer comes first: after the claim it would read as the value of what is given.
    captions = [f"{'Holds' if verdict.holds else 'Does not hold'}: {verdict.claim}"]
    blockers = dict.fromkeys(name for path in paths for name in path.blockers)
    if colliders := [name for name in blockers if name not in verdict.given]:
        noun = "colliders" if len(colliders) > 1 else "collider"
        captions.append(f"nothing opens the {noun} {joined(colliders)}")
    if verdict.more_blocked:
        captions.append(f"every path is blocked; the first {len(paths)} are marked")
    scene.captions[:0] = captions
    scene.direction = "LR" if roles else "TB"
    arrange_steps(scene)
    return scene
