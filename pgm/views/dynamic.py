"""Pictures of dynamic networks: the step that repeats, or some steps unrolled."""

import re
from collections.abc import Collection, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from pgm.drawing.effort import check_size
from pgm.drawing.options import Options, View
from pgm.drawing.rows import Moment, arrange_in_time
from pgm.drawing.scene import Scene
from pgm.errors import EvidenceError, ModelError
from pgm.views.bodies import bars
from pgm.views.focus import listed
from pgm.views.graph import graph_scene, parents_of
from pgm.views.numbers import add_moments
from pgm.views.protocols import Graph, Name, Network
from pgm.views.static import VIEWS, describe_nodes, discrete_among, roles_of

_USUAL_STEPS = 3
_MOST_UNROLLED = 100_000
_LONG_AGO = -(10**9)
_RELATIVE = re.compile(r"(.+)\[t([-+]\d+)\]", re.DOTALL)


class Timeline(Network, Protocol):
    """Static, initial and repeating nodes."""

    @property
    def nodes(self) -> Sequence[Any]: ...
    @property
    def static(self) -> Sequence[Name]: ...
    @property
    def order(self) -> int: ...
    @property
    def dag(self) -> Graph: ...
    def unroll(self, steps: int, /) -> Any: ...


class DynamicNetwork(Timeline, Protocol):
    """A timeline that reads evidence over time."""

    def _by_step(self, evidence: Any, /) -> list[dict[Name, Any]]: ...
    def filter(self, evidence: Any, variables: Any, /, *, clamp: bool) -> Any: ...


def dynamic_scene(model: DynamicNetwork, options: Options, shaded: Collection[Name] = ()) -> Scene:
    """Return the scene of `model`. With no evidence, the variables `shaded` look observed."""
    views: tuple[View, ...] = (*VIEWS, "policy") if roles_of(model.nodes) else VIEWS
    options.check_view(*views, "filtered")
    if _is_by_step(options.given):
        options = in_unrolled_terms(model, options)
    if options.show == "filtered":
        return _filtered(model, options)
    scene = timeline_scene(model, options)
    if options.given is None and options.show != "beliefs":
        sensors = set(map(str, shaded))
        scene.mark([key for key, node in scene.nodes.items() if node.name in sensors], "observed")
    return scene


def in_unrolled_terms(model: DynamicNetwork, options: Options) -> Options:
    """Return `options` with the number of steps, and evidence like {"Rain[2]": True}."""
    if _is_by_step(options.given):
        rows = rows_of(model, options)
        steps = options.steps or len(rows) or None
        options = replace(options, steps=steps, given=_by_unrolled_name(model, rows))
    return replace(options, steps=_steps_drawn(model, options))


def timeline_scene(model: Timeline, options: Options) -> Scene:
    """Return the step that repeats, unless `options` ask for what only unrolled steps show."""
    asked = (options.steps, options.given, options.do, options.policy)
    if options.show in ("beliefs", "policy") or any(each is not None for each in asked):
        return _unrolled(model, options)
    return _template(model, options)


def _filtered(model: DynamicNetwork, options: Options) -> Scene:
    """Return the steps with bars for P(variable at t | the evidence through t)."""
    options.refuse("do", "policy", of="filtered beliefs", advice='Try show="beliefs".')
    steps = _steps_drawn(model, options)
    scene = _unrolled(model, replace(options, show="structure", steps=steps))
    net = model.unroll(steps)
    findings = net._findings(options.given)
    rows: list[dict[Name, Any]] = [{} for _ in range(steps)]
    variables = {str(name): name for name in model.variables}
    for key, finding in findings.items():
        variable, step, _ = Moment.of(key) or Moment(str(key), 0, "")
        rows[step][variables[variable]] = finding.value
    discrete = discrete_among(model.variables, model)
    normals = set(getattr(net, "_gaussian_names", ())) - findings.keys()
    numeric = [name for name in model.variables if {name, *_steps_of(name, steps)} & normals]
    beliefs = model.filter(rows, discrete + numeric, clamp=True)
    for key in scene.nodes:
        variable, step, _ = Moment.of(key) or Moment(str(key), steps - 1, "")
        if (name := variables[variable]) in discrete:
            scene.change(
                key, body=bars(model.states(name), beliefs[name].to_numpy()[step], options)
            )
        elif key in normals:
            moments = beliefs[name].iloc[step]
            add_moments(scene, key, moments["mean"], moments["std"], options)
        elif key in findings:
            scene.change(key, note=findings[key].phrase)
    scene.captions.append("filtered: each step knows only the evidence so far")
    return scene


def _steps_of(name: Name, steps: int) -> list[str]:
    return [f"{name}[{step}]" for step in range(steps)]


def _template(model: Timeline, options: Options) -> Scene:
    """Return step t with its earlier parents; for "tables", the initial nodes come first."""
    parents = parents_of(model.dag)
    nodes = {name: model.node(name) for name in model.variables}
    moments = {name: _relative_to_t(name) for name in parents if name not in model.static}
    if options.show == "tables":
        initial = {node.name: node for node in model.nodes if node.name not in nodes}
        start = model.unroll(_steps_reaching(initial))
        for name in initial:
            parents[name] = start.parents(name)
            for each in (*parents[name], name):
                parents.setdefault(each, ())
                if moment := Moment.of(each):
                    moments[each] = moment._replace(step=_LONG_AGO + moment.step)
        nodes |= initial
    scene = graph_scene(parents, _at_every_step(options, moments))
    for name, moment in moments.items():
        if moment.variable in nodes:
            scene.change(name, role=nodes[moment.variable]._role)
    describe_nodes(scene, nodes, options)
    arrange_in_time(scene, moments)
    return scene


def _relative_to_t(name: Name) -> Moment:
    """Return the moment of a name in the repeating step, such as `Rain` or `Rain[t-1]`."""
    if parts := _RELATIVE.fullmatch(str(name)):
        return Moment(parts[1], int(parts[2]), f"t{parts[2]}".replace("-", "−"))
    return Moment(str(name), 0, "t")


def _unrolled(model: Timeline, options: Options) -> Scene:
    steps = _steps_drawn(model, options)
    size = steps * (len(model.variables) - len(model.static))
    if options.around is None or size > _MOST_UNROLLED:
        check_size(options.quick, nodes=size)
    net = model.unroll(steps)
    moments = {name: moment for name in net.variables if (moment := Moment.of(name))}
    options = _at_every_step(replace(options, steps=None), moments)
    scene: Scene = net._scene(options)
    arrange_in_time(scene, moments)
    return scene


def _steps_drawn(model: Timeline, options: Options) -> int:
    named = [*listed(options.given), *listed(options.do)]
    return options.steps or max(_USUAL_STEPS, model.order + 1, _steps_reaching(named))


def _steps_reaching(names: Collection[Any]) -> int:
    """Return the fewest steps that hold all of `names`."""
    return 1 + max((moment.step for moment in map(Moment.of, names) if moment), default=0)


def _is_by_step(given: Any) -> bool:
    """Return whether `given` has a row for each step, and is not a dict like {"X[2]": state}."""
    if isinstance(given, pd.Series):
        return not any(map(Moment.of, given.index[:1]))
    if not isinstance(given, Mapping):
        return given is not None
    columns = all(isinstance(each, list | np.ndarray | pd.Series) for each in given.values())
    return bool(given) and columns and not any(map(Moment.of, given))


def rows_of(model: DynamicNetwork, options: Options) -> list[dict[Name, Any]]:
    """Return what is given at each step, having refused a sequence far too long to draw."""
    if isinstance(options.given, Sized) and len(options.given) > _MOST_UNROLLED:
        check_size(options.quick, nodes=len(options.given))
    rows = model._by_step(options.given)
    if options.steps is not None and options.steps < len(rows):
        raise ModelError(
            f"The evidence has {len(rows):,} steps, but steps={options.steps}. "
            f"Give its first {options.steps}."
        )
    return rows


def _by_unrolled_name(model: Timeline, rows: Sequence[Mapping[Name, Any]]) -> dict[Name, Any]:
    given: dict[Name, Any] = {}
    for step, row in enumerate(rows):
        for name, value in row.items():
            if name not in model.static:
                given[f"{name}[{step}]"] = value
            elif not np.array_equal(given.setdefault(name, value), value):
                raise EvidenceError(
                    f"{name} is static, but is given as {given[name]!r} and {value!r}."
                )
    return given


def _at_every_step(options: Options, moments: Mapping[Name, Moment]) -> Options:
    """Return `options` in which a variable named without a step stands for its whole row."""
    rows: dict[str, list[Name]] = {}
    for key, moment in moments.items():
        rows.setdefault(moment.variable, []).append(key)
        if moment.subscript == "t":
            rows[f"{moment.variable}[t]"] = [key]

    def spread(asked: Any) -> list[Any] | None:
        if asked is None:
            return None
        return [key for name in listed(asked) for key in rows.get(str(name), [name])]

    return replace(options, highlight=spread(options.highlight), around=spread(options.around))
