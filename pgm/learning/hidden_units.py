"""The units of a hidden state that has a flat prior, which data cannot choose.

To double such a state, its noise with it, and halve its children's coefficients changes no
prediction. But it adds ln 2 to the log-likelihood, which therefore has no maximum. So a fit holds
the units: by the state's one sensor if that is a square matrix, and otherwise by the determinant of
the state's noise.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from pgm.learning.estimates import Estimator, Model
from pgm.learning.families import Family, families


def with_units_held(estimator: Estimator, model: Model, hidden: Collection[int]) -> Estimator:
    """Return `estimator` with one thing more held for each `hidden` number whose units are free."""
    priors = dict(estimator.priors)
    nodes: Any = model.nodes
    members = families(model)

    def is_free(family: Family, parameter: str) -> bool:
        return family.place in priors and parameter not in priors[family.place].held

    for variable in hidden:
        own, *firsts = [family for family in members if family.variable == variable]
        children = [each for each in members if variable in _parents(each) - {each.variable}]
        line = nodes[own.place]._linear
        if not (
            any(nodes[first.place]._linear.is_flat.all() for first in firsts)
            and is_free(own, "cov")
            and (is_free(own, "mean") or not line.intercepts.any())
            and (is_free(own, "coefficients") or _parents(own) <= {variable})
            and all(is_free(child, "coefficients") for child in children)
        ):
            continue
        size = line.intercepts.shape[1]
        place, parameter = own.place, "determinant"
        if len(children) == 1 and (size == 1 or is_free(own, "coefficients")):
            sensor = nodes[children[0].place]._linear.weights
            if sensor.shape == (1, size, size) and np.linalg.slogdet(sensor[0]).sign:
                place, parameter = children[0].place, "coefficients"
        priors[place] = replace(priors[place], held=priors[place].held | {parameter})
    return replace(estimator, priors=priors)


def _parents(family: Family) -> set[int]:
    return {link.variable for link in family.inputs}
