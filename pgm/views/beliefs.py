"""Evidence, interventions and the beliefs that follow, marked on a scene."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pgm.drawing.options import Options
from pgm.drawing.scene import Scene
from pgm.drawing.text import joined
from pgm.views.bodies import bars
from pgm.views.focus import pick
from pgm.views.numbers import add_numbers
from pgm.views.protocols import Name, Observed, Queried


def mark_evidence(scene: Scene, model: Observed, options: Options) -> None:
    """Shade what is observed, and say in a caption what was seen. Names alone are just shaded."""
    if options.show != "beliefs" and not isinstance(options.given, Mapping | pd.Series):
        scene.mark(pick(model.variables, options.given), "observed")
    elif findings := model._findings(options.given):
        scene.mark(findings, "observed")
        phrases = (f"{name} {finding.phrase}" for name, finding in findings.items())
        scene.captions.append(f"given {joined(phrases)}")


def mark_interventions(scene: Scene, model: Observed, options: Options) -> None:
    """Ring each variable that is set, and cut the arcs into it. A caption has any not shown."""
    forced = model._findings(options.do)
    scene.mark(forced, "forced")
    for name, finding in forced.items():
        scene.change(name, note=f"do({finding.phrase.removeprefix('= ')})")
    for at, arc in enumerate(scene.arcs):
        if arc.head in forced:
            scene.arcs[at] = replace(arc, stroke="cut", label="cut")
    if unseen := [f"{name} {forced[name].phrase}" for name in forced if name not in scene.nodes]:
        scene.captions.append(f"do({joined(unseen)})")


def add_beliefs(scene: Scene, model: Queried, discrete: Collection[Name], options: Options) -> None:
    """Give the `discrete` variables bars for their posteriors, and the others their numbers."""
    if options.around is None or not discrete:
        beliefs = model.marginals(given=options.given, do=options.do)
    else:
        # A few pruned queries succeed on networks too large for all their marginals.
        beliefs = {name: model.query(name, given=options.given, do=options.do) for name in discrete}
    for name in discrete:
        scene.change(name, body=bars(model.states(name), beliefs[name].to_numpy(), options))
    findings = model._findings(options.given)
    known = {name for name, finding in findings.items() if np.ndim(finding.value) == 0}
    known |= model._findings(options.do).keys()
    normals = [name for name in model._gaussian_names if name in scene.nodes and name not in known]
    add_numbers(scene, model, normals, options)
    for name, finding in findings.items():
        if name not in discrete:
            scene.change(name, note=finding.phrase)
