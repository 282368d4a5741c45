"""What can be counted in some cases without inference. Each result adds up over partitions."""

from collections import defaultdict

import numpy as np

from pgm.arrays import MISSING, Codes, Flags
from pgm.data.evidence import LONG_COLUMN, Data
from pgm.data.series import SeriesData
from pgm.factors.observations import Rows
from pgm.kernels.counting import count, joint_codes
from pgm.kernels.normals import moments
from pgm.kernels.threads import spans, spread
from pgm.learning.cases import Cases, distinct_rows
from pgm.learning.estimates import Model, Tally, nodes_of
from pgm.learning.families import Family, families
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.statistics import Moments


def count_families(cases: Cases, model: Model) -> Tally:
    """Return the statistics of each node, from the cases in which its whole family was seen.

    If the parents of everything seen were seen too, the likelihood is a product of one term for
    each node, so that these statistics give its maximum and the tally is `exact`.
    """
    data, nodes, members = cases.data, nodes_of(model), families(model)
    columns = data.codes | data.values

    def tally(job: tuple[Family, Rows]) -> Tally:
        family, served = job
        node, values = nodes[family.place], columns[family.variable]
        empty, partial = node._missing(values, served)
        rows = joint_codes(family.parent_codes(data, served), family.sizes, len(empty))
        weights = None if cases.weights is None else cases.weights[served]
        if family.inputs:
            values = family.with_inputs(model, data, served)
            served = slice(None)
            rows = np.where(np.isnan(values).any(axis=1), MISSING, rows)
        exact = not partial and (rows.min() != MISSING or empty[rows == MISSING].all())
        statistics = {family.place: node._count(values, served, rows, weights)}
        return Tally(statistics, complete=bool(exact and not empty.any()), exact=bool(exact))

    observed = [family for family in members if family.variable in columns]
    jobs = [(family, served) for family in observed for served in family.served(model, data)]
    total = Tally(rows=data.count, weight=cases.weight, complete=len(observed) == len(members))
    total.exact = not data.uncertain and _keeps_static_states(data, members)
    for group in spans(len(jobs), 64):
        some = jobs[group]
        found = spread(tally, some, brief=True) if data.count > LONG_COLUMN else map(tally, some)
        total += sum(found, Tally())
    return total


def _keeps_static_states(data: Data, members: list[Family]) -> bool:
    """Return whether each static variable has the same state at every step of a sequence."""
    if not isinstance(data, SeriesData):
        return True
    static = {family.variable for family in members if family.is_static}
    return all(
        np.array_equal(codes, np.repeat(codes[data.grouping.bounds[1:] - 1], data.lengths))
        for variable, codes in data.codes.items()
        if variable in static
    )


def count_states(cases: Cases, model: Model) -> Tally:
    """Return, for each discrete variable, the weight of the rows with none and with each state."""
    found = {}
    for variable, node in enumerate(model.nodes[: len(model.variables)]):
        if node._domain is not None:
            codes = cases.data.codes.get(variable, np.full(cases.data.count, MISSING, np.int32))
            found[variable] = count([codes - MISSING], [len(node._domain) + 1], cases.weights)
    return Tally(found, rows=cases.data.count, weight=cases.weight)


def count_numbers(cases: Cases, model: Model) -> Tally:
    """Return, for each Gaussian variable with a column, the moments of each entry on its own."""
    found = {}
    groups = np.zeros(cases.data.count, np.int32)
    weights = None if cases.weights is None else cases.weights[:, None]
    for variable, values in cases.data.values.items():
        if isinstance(node := model.nodes[variable], Gaussian):
            entries = np.column_stack([values]).T
            totals, means, scatters = np.hstack([moments(x, groups, weights, 1) for x in entries])
            found[variable] = node._in_range(
                Moments(totals, means[:, None], scatters[:, None, None])
            )
    return Tally(found)


def informed_rows(cases: Cases, model: Model) -> Tally:
    """Return, for each table of probabilities, the rows that some observation may bear on.

    EM expects counts in the others too, but they only echo the row that it started from.
    """
    data, nodes, members = cases.data, nodes_of(model), families(model)
    bearing = _bearing(data, model, members)
    found = {}
    for family in members:
        if nodes[family.place]._domain is None:
            continue
        own = bearing[family.variable]
        informed = np.full(family.sizes, own.any() if family.is_static else own.all())
        for served in family.served(model, data) if not informed.all() else ():
            if own[served].any():
                _mark(informed, [codes[own[served]] for codes in family.parent_codes(data, served)])
        found[family.place] = informed.ravel()
    return Tally(found)


def _bearing(data: Data, model: Model, members: list[Family]) -> list[Flags]:
    """Return, for each variable, the rows in which it or a descendant may have been observed."""
    nodes = nodes_of(model)
    bearing = [np.full(data.count, v in data.uncertain) for v in range(len(model.variables))]
    for variable, values in (data.codes | data.values).items():
        bearing[variable] = ~nodes[variable]._missing(values, slice(None))[0]
    serving = defaultdict(list)
    for family in members:
        serving[family.variable].append(family)
    waiting = list(members)
    while waiting:
        family = waiting.pop()
        own = bearing[family.variable]
        for parent, lag in family.links + family.inputs:
            wider = bearing[parent] | (np.full_like(own, own.any()) if lag else own)
            if not np.array_equal(wider, bearing[parent]):
                bearing[parent] = wider
                waiting += serving[parent]
    return bearing


def _mark(rows: Flags, parents: list[Codes]) -> None:
    """Set each combination of states that some case allows. A missing parent allows any."""
    if not parents:
        rows[...] = True
        return
    holes = np.array(parents) == MISSING
    for first in distinct_rows(list(holes.view(np.int8)), holes.shape[1])[0]:
        pattern = holes[:, first]
        alike = (holes == pattern[:, None]).all(axis=0)
        places = zip(parents, pattern, strict=True)
        rows[tuple([slice(None) if hole else codes[alike] for codes, hole in places])] = True
        if rows.all():
            return
