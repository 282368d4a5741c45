"""Pictures of dynamic networks: the step that repeats, or some steps unrolled."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Floats, is_sparse
from pgm.data.evidence import Likelihood, evidence_items
from pgm.data.states import States
from pgm.drawing.dot import draw_scene
from pgm.drawing.effort import check_size
from pgm.drawing.options import Options, check_choice, read_options
from pgm.drawing.rows import Moment, arrange_in_time
from pgm.drawing.scene import Scene
from pgm.errors import EvidenceError, ModelError, count_of
from pgm.files import FilePath
from pgm.graph.dag import DAG
from pgm.graph.steps import split_step
from pgm.graph.variables import Name
from pgm.views.decisions import decision_scene
from pgm.views.graph import graph_scene
from pgm.views.static import VIEWS, describe_nodes, directed_scene, roles_of

if TYPE_CHECKING:
    from graphviz import Digraph

    from pgm.data.series import SeriesData
    from pgm.networks.timeline import Timeline

_USUAL_STEPS = 3
_MOST_UNROLLED = 100_000
_LONG_AGO = -(10**9)


def draw_dynamic(
    model: Timeline, path: FilePath | None, show: str, given: Any, **options: Any
) -> Digraph:
    """Return the diagram of the repeating step; with `steps`, evidence or beliefs, unrolled."""
    steps, do = options.pop("steps", None), options.pop("do", None)
    chosen = read_options(options, own=["show", "given", "steps", "do"])
    check_choice("show", show, [*VIEWS, "policy"] if roles_of(model.nodes) else VIEWS)
    return draw_scene(dynamic_scene(model, show, given, steps, do, chosen), path, chosen)


def dynamic_scene(
    model: Timeline,
    show: str,
    given: Any,
    steps: int | None,
    do: Any,
    options: Options,
    shaded: Collection[Name] = (),
) -> Scene:
    """Return the scene of `model`. With no evidence, the variables `shaded` look observed."""
    if steps is None and given is None and do is None and show not in ("beliefs", "policy"):
        scene, moments = _template(model, show, options)
    else:
        scene, moments = _unrolled(model, show, given, steps, do, options)
    if given is None and show != "beliefs":
        for key, moment in moments.items():
            if moment.variable in map(str, shaded):
                scene.mark(key, "observed")
    arrange_in_time(scene, {key: moments[key] for key in moments if key in scene.nodes})
    return scene


def _template(model: Timeline, show: str, options: Options) -> tuple[Scene, dict[Any, Moment]]:
    """Return step t with its earlier parents; for "tables", the initial nodes come first."""
    moments: dict[Any, Moment] = {}

    def name(variable: int, step: int | None, lag: int = 0) -> Name:
        own = model.variables[variable]
        if model.is_static(variable):
            return own
        if step is None:
            key = f"{own}[t{-lag:+}]" if lag else own
            moments[key] = Moment(str(own), -lag, f"t{-lag:+}".replace("-", "−") if lag else "t")
        else:
            key = model.name_at(variable, step - lag)
            moments[key] = Moment(str(own), _LONG_AGO + step - lag, str(step - lag))
        return key

    nodes, parents = {}, {}
    for node, role in zip(model.nodes, model.roles, strict=True):
        if role.step is None or show == "tables":
            nodes[key := name(role.variable, role.step)] = node
            parents[key] = [name(of, role.step, lag) for of, lag in role.links]
    for variable in model._ahead(model.warmup):
        links = model.roles[variable].links
        parents[name(variable, None, -1)] = [name(of, None, lag - 1) for of, lag in links]
    dag = DAG.from_parents({key: [] for key in moments} | parents)
    scene = graph_scene(dag.names, dag.parent_positions, _at_every_step(options, moments))
    describe_nodes(scene, nodes, show, options)
    return scene, moments


def _unrolled(
    model: Any, show: str, given: Any, steps: int | None, do: Any, options: Options
) -> tuple[Scene, dict[Any, Moment]]:
    if steps is not None:
        steps = count_of("steps", steps, least=1)
    if _is_by_step(given):
        data = model.read(given)
        if steps is not None and steps < data.count:
            raise ModelError(
                f"The evidence has {data.count:,} steps, but steps={steps}. Give its first {steps}."
            )
        steps, given = steps or data.count, _by_unrolled_name(model, data)
    named = [split_step(name) for each in (given, do) for name, _ in evidence_items(each)]
    steps = steps or max(_USUAL_STEPS, model.order + 1, *(1 + each[1] for each in named if each))
    size = steps * (len(model.names) - len(model.static))
    if options.around is None or size > _MOST_UNROLLED:
        check_size(options.quick, nodes=size)
    ahead = model._ahead(steps - 1)
    moments = {
        model.name_at(variable, step): Moment(str(name), step, str(step))
        for step in range(steps + 1)
        for variable, name in enumerate(model.variables)
        if not model.is_static(variable) and (step < steps or variable in ahead)
    }
    options = _at_every_step(options, moments)
    net = model.unroll(steps)
    if hasattr(net, "decisions"):
        if do is not None:
            raise ModelError("With decisions there is no do=. Set a decision in given=.")
        return decision_scene(net, show, given, None, options), moments
    return directed_scene(net, show, given, do, options), moments


def _is_by_step(given: Any) -> bool:
    """Return whether `given` has a row for each step, and is not a dict like {"X[2]": state}."""
    if not isinstance(given, Mapping):
        return given is not None
    columns = all(isinstance(each, list | np.ndarray | pd.Series) for each in given.values())
    return bool(given) and columns and not any(map(split_step, given))


def observations(model: Timeline, data: SeriesData) -> Iterator[tuple[int, int, Any]]:
    """Yield the variable, step and value of each observation in `data`."""
    domains: Any = model.domains
    for variable, codes in data.codes.items():
        for step in np.flatnonzero(codes != MISSING).tolist():
            yield variable, step, domains[variable][codes[step]]
    for variable, logs in data.uncertain.items():
        for step in np.flatnonzero(logs.any(axis=1)).tolist():
            yield variable, step, _as_evidence(domains[variable], np.exp(logs[step]))
    for variable, values in data.values.items():
        for step, value in enumerate(values.toarray() if is_sparse(values) else values):
            if not np.isnan(value).all():
                yield variable, step, value


def _as_evidence(states: States, weights: Floats) -> Any:
    """Return the state, the set of states or the likelihood that has these `weights`."""
    if not np.isin(weights, (0, 1)).all():
        return Likelihood(dict(zip(states, weights.tolist(), strict=True)))
    possible = [states[at] for at in np.flatnonzero(weights).tolist()]
    return possible[0] if len(possible) == 1 else set(possible)


def _by_unrolled_name(model: Timeline, data: SeriesData) -> dict[Name, Any]:
    given: dict[Name, Any] = {}
    for variable, step, value in observations(model, data):
        name = model.name_at(variable, step)
        if name in given and given[name] != value:
            raise EvidenceError(f"{name} is static, but is given as {given[name]!r} and {value!r}.")
        given[name] = value
    return given


def _at_every_step(options: Options, moments: Mapping[Any, Moment]) -> Options:
    """Return `options` in which a variable named without a step stands for its whole row."""

    def spread(asked: Any) -> Any:
        if asked is None:
            return None
        listed = (
            [asked] if isinstance(asked, str) or not isinstance(asked, Iterable) else list(asked)
        )
        rows = [[key for key in moments if moments[key].variable == str(each)] for each in listed]
        return [key for each, row in zip(listed, rows, strict=True) for key in row or [each]]

    return replace(options, highlight=spread(options.highlight), around=spread(options.around))
