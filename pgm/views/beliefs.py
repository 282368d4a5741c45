"""Evidence, interventions and the beliefs that follow, marked on a scene."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

from pgm.data.evidence import Likelihood, evidence_items, log_likelihood_of
from pgm.data.states import States, is_missing
from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.drawing.text import joined
from pgm.errors import EvidenceError
from pgm.nodes.leaf import Leaf
from pgm.views.bodies import bars, cell
from pgm.views.graph import pick


def mark_evidence(scene: Scene, model: Any, given: Any) -> None:
    """Shade what is observed, and say in a caption what was seen. Names alone are just shaded."""
    if isinstance(given, str | list | tuple | set | frozenset):
        for name in pick(model.names, given):
            scene.mark(name, "observed")
        return
    phrases = []
    for name, value in declared(model, given).items():
        scene.mark(name, "observed")
        phrases.append(f"{name} {seen(observable(model, name), value)}")
    if phrases:
        scene.captions.append(f"given {joined(phrases)}")


def mark_interventions(scene: Scene, model: Any, do: Any) -> None:
    """Ring each variable that `do` sets, and cut the arcs into it."""
    forced = declared(model, do)
    for name, value in forced.items():
        scene.mark(name, "forced")
        scene.change(name, note=f"do({seen(observable(model, name), value).removeprefix('= ')})")
    scene.arcs = [
        replace(a, stroke="cut", label="cut") if a.head in forced else a for a in scene.arcs
    ]


def add_beliefs(scene: Scene, model: Any, options: Options, **conditions: Any) -> None:
    """Give each variable bars for its distribution under the `given` and `do` of `conditions`."""
    conditions = {kind: values for kind, values in conditions.items() if values is not None}
    shown = {
        v: of
        for v in scene.nodes
        if v in model.names.positions and isinstance(of := observable(model, v), States)
    }
    if options.around is not None:
        # A few pruned queries succeed on networks too large for all their marginals.
        beliefs = {name: model.query(name, **conditions) for name in shown}
    else:
        beliefs = model.marginals(**conditions)
    for name, states in shown.items():
        scene.change(name, body=bars(states.labels, beliefs[name].to_numpy(), options))
    for name, value in declared(model, conditions.get("given")).items():
        if name not in shown:
            scene.change(name, note=seen(observable(model, name), value))


def observable(model: Any, name: Any) -> Any:
    """Return the states of a variable, or its node if its values are numbers."""
    at = model.names.position(name)
    if not hasattr(model, "nodes"):
        return model.domains[at]
    return model.nodes[at].domain or model.nodes[at]


def declared(model: Any, given: Any) -> dict[Any, Any]:
    """Return the observed values by their variables' own names, in declared order."""
    found = {model.names.position(name): value for name, value in evidence_items(given)}
    return {model.variables[at]: found[at] for at in sorted(found) if not is_missing(found[at])}


def seen(variable: Any, value: Any) -> str:
    """Return a phrase such as "= True" or "in {low, high}", or raise `EvidenceError`."""
    if not isinstance(variable, States | Leaf):
        raise EvidenceError(f"{variable.name} is a utility, which cannot be observed.")
    weights = log_likelihood_of(variable, value)
    if isinstance(variable, Leaf):
        return "seen" if isinstance(value, Mapping) else f"= {cell(value)}"
    if (at := variable.find(value)) is not None:
        return f"= {variable[at]}"
    if isinstance(value, Likelihood):
        return "by likelihood"
    return f"in {{{joined(compress(variable, weights == 0))}}}"
