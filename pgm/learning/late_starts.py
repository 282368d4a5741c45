"""Sequences whose first steps say nothing of a number that has a flat prior.

Each such step adds -ln |det A| to the log-likelihood, where A is the number's transition, so a fit
of A would be drawn to a singular matrix. A prior that is wholly flat is as flat after blank steps,
which are therefore left out. Any other would change with them, and the data is refused.
"""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from pgm.arrays import MISSING, Flags, bounds_of, dense
from pgm.data.series import SeriesData
from pgm.errors import EvidenceError
from pgm.learning.cases import Cases, Source
from pgm.learning.estimates import Estimator, Model, Tally
from pgm.learning.families import descendants, families
from pgm.networks.dynamic import DynamicBayesNet
from pgm.nodes.gaussian import Gaussian


def from_first_readings(source: Source, model: Model, estimator: Estimator) -> Source:
    """Return `source` with no step that would bias the fit of a transition."""
    if not isinstance(model, DynamicBayesNet):
        return source
    nodes: Any = model.nodes
    members = families(model)
    firsts = [family for family in members if model._roles[family.place].step is not None]
    flat = {
        family.place: nodes[family.place]._linear.is_flat
        for family in firsts
        if isinstance(nodes[family.place], Gaussian) and not family.is_static
    }
    exposed = [
        variable
        for variable in sorted({members[at].variable for at in flat if flat[at].any()})
        if any(link.lag for link in members[variable].inputs)
        and variable in estimator.priors
        and "coefficients" not in estimator.priors[variable].held
    ]
    if not exposed:
        return source
    if all(each.is_static or np.all(flat.get(each.place, False)) for each in firsts):
        source = source.changed(_without_blank_starts)
    witnesses = {variable: descendants(members, variable) for variable in exposed}
    if late := source.total(_read_late, witnesses).statistics:
        raise EvidenceError(
            f"{model.variables[min(late)]} has a flat prior, and a sequence starts with steps that "
            "say nothing of it, which would bias the fit of its transition. Start each sequence at "
            "its first reading, give the prior a finite spread, or fix the transition."
        )
    return source


def _is_early(data: SeriesData, variables: set[int]) -> Flags:
    """Return which rows come before the first of their sequence that holds any of `variables`."""
    is_read = np.zeros(data.count, np.bool_)
    for variable in variables:
        if variable in data.codes:
            is_read |= data.codes[variable] != MISSING
        elif variable in data.uncertain:
            is_read |= data.uncertain[variable].any(axis=1)
        elif variable in data.values:
            values = dense(data.values[variable])
            is_read |= ~np.isnan(values).all(axis=tuple(range(1, values.ndim)))
    readings = bounds_of(is_read.astype(np.int64))
    before, after = readings[data.grouping.bounds[:-1]], readings[data.grouping.bounds[1:]]
    is_early: Flags = readings[1:] == np.where(after > before, before, -1).repeat(data.lengths)
    return is_early


def _without_blank_starts(cases: Cases) -> Cases:
    data = copy(cases.data)
    assert isinstance(data, SeriesData)
    kept = np.flatnonzero(~_is_early(data, {*data.codes, *data.uncertain, *data.values}))
    if len(kept) == data.count:
        return cases
    grouping = data.grouping
    order = kept if grouping.order is None else grouping.order[kept]
    data.values = dict(data.values)
    data.rearrange(kept)
    data.grouping = replace(grouping, bounds=kept.searchsorted(grouping.bounds), order=order)
    return Cases(data, None if cases.weights is None else cases.weights[kept])


def _read_late(cases: Cases, witnesses: dict[int, set[int]]) -> Tally:
    """Return a 1 for each variable of whose `witnesses` some sequence starts with none."""
    data = cases.data
    assert isinstance(data, SeriesData)
    return Tally({variable: 1 for variable, own in witnesses.items() if _is_early(data, own).any()})
