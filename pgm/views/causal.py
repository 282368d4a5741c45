"""Pictures of a study: its causal and biasing paths, what defeats identification, and its class."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Protocol

from pgm.drawing.options import Options
from pgm.drawing.rows import arrange_steps
from pgm.drawing.scene import Scene
from pgm.drawing.text import joined
from pgm.views.graph import MarkedGraph, Path, answer_scene, dag_scene, give_part, trace_paths
from pgm.views.protocols import Name


class AdjustmentVerdict(Protocol):
    """Whether a set is one to adjust for."""

    treatment: tuple[Name, ...]
    outcome: tuple[Name, ...]
    adjusted: tuple[Name, ...]
    forbidden: tuple[Name, ...]
    effect: str
    holds: bool


class Estimand(Protocol):
    """Whether an effect is identified."""

    outcome: tuple[Name, ...]
    do: tuple[Name, ...]
    given: tuple[Name, ...]

    @property
    def hedge(self) -> tuple[Name, ...]: ...


def adjustment_scene(
    verdict: AdjustmentVerdict,
    dag: MarkedGraph,
    carriers: Collection[Name],
    paths: Sequence[Path],
    options: Options,
) -> Scene:
    """Return the graph with the causal paths in one style, and the biasing `paths` in another."""
    parts = {*verdict.treatment, *verdict.outcome, *verdict.adjusted, *dag.selected}
    scene = answer_scene(dag, parts.union(carriers), paths, options)
    sources = {*verdict.treatment, *carriers} if verdict.effect == "total" else verdict.treatment
    scene.arcs = [
        replace(arc, stroke="causal")
        if arc.tail in sources and arc.head in carriers and not arc.bidirected
        else arc
        for arc in scene.arcs
    ]
    scene.mark(carriers, "causal")
    give_part(scene, verdict.treatment, "exposure")
    give_part(scene, verdict.outcome, "outcome")
    give_part(scene, verdict.adjusted, "adjusted")
    give_part(scene, dag.selected, "selected")
    trace_paths(scene, paths, [*verdict.adjusted, *dag.selected])
    scene.mark(verdict.forbidden, "lit")
    for name in verdict.forbidden:
        scene.change(name, note="must not be adjusted for")
    answer = "Valid" if verdict.holds else "Not valid"
    scene.captions[:0] = [f"{answer}: adjusting for {joined(verdict.adjusted) or 'nothing'}"]
    for path in paths:
        if not path.blockers:
            scene.captions.insert(1, f"open biasing path: {path._written()}")
    arrange_steps(scene)
    return scene


def estimand_scene(
    estimand: Estimand, dag: MarkedGraph, caption: str, used: Collection[Name], options: Options
) -> Scene:
    """Return the graph with the variables that a formula has `used`, or else its hedge lit."""
    hedge = set(estimand.hedge)
    shown = hedge.union(used, estimand.outcome, estimand.do, estimand.given)
    scene = answer_scene(dag, shown, (), options)
    scene.arcs = [
        replace(arc, stroke="lit" if hedge >= {arc.tail, arc.head} else "plain")
        if shown >= {arc.tail, arc.head}
        else arc
        for arc in scene.arcs
    ]
    scene.mark(hedge, "lit")
    give_part(scene, estimand.do, "exposure")
    give_part(scene, estimand.outcome, "outcome")
    scene.mark(estimand.given, "observed")
    scene.captions.insert(0, caption)
    arrange_steps(scene)
    return scene


def class_scene(
    dag: MarkedGraph, undirected: Collection[tuple[Name, Name]], options: Options
) -> Scene:
    """Return the graph, with no arrowhead on the arcs that could turn round."""
    scene = dag_scene(dag, options)
    free = set(map(frozenset, undirected))
    scene.arcs = [replace(arc, arrow={arc.tail, arc.head} not in free) for arc in scene.arcs]
    return scene
