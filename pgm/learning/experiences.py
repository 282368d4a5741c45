"""Earlier cases on their way into a fit, and all the cases on their way into the fitted nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pgm.arrays import Flags, is_sparse
from pgm.learning.estimates import Estimator, M, Model, Tally, added, nodes_of
from pgm.learning.resolution import Resolution
from pgm.nodes.chance import ChanceNode
from pgm.nodes.experience import FIXED, Experience
from pgm.nodes.statistics import Counts, Moments


def with_earlier(estimator: Estimator, model: Model, counted: Tally, blank: bool) -> Estimator:
    """Return `estimator` with an experience for each node that it fits, if only an empty one."""
    nodes = nodes_of(model)
    earlier = dict(estimator.earlier)
    held = dict(estimator.held)
    for place, prior in estimator.priors.items():
        node, found = nodes[place], counted.statistics.get(place)
        settings = Experience(pseudocount=prior.pseudocount, was_blank=blank, held=prior.held)
        if place in estimator.strengths:
            cases = node._as_cases(estimator.strengths[place], found)
            earlier[place] = replace(settings, statistics=cases, has_prior=True)
        elif place not in earlier:
            earlier[place] = settings
        elif (rows := earlier[place].held_rows) is not None and found is not None:
            allowed = node.tables["probability"].values > 0
            held[place] = rows & ((found.cells * allowed).sum(axis=1) == found.weights)
    return replace(estimator, earlier=earlier, held=held)


def reopened(model: M, estimator: Estimator, counted: Tally) -> M:
    """Return where EM starts an update: with room for what the earlier cases never showed.

    Only the zeros that a user wrote stay zero.
    """
    room = {}
    for place in estimator.earlier_statistics:
        node = model.nodes[place]
        if node._domain is not None and not is_sparse(table := node.tables["probability"].values):
            allowed = (table > 0) | estimator.earlier[place].was_blank
            room[place] = Counts(allowed / table.shape[1])
    return estimator.update(model, Tally(added(counted.statistics, room)))


def never_seen(estimator: Estimator, unseen: Mapping[int, Flags]) -> dict[int, Flags]:
    """Return those of the rows that are `unseen` in this data that had none before it either."""
    earlier = estimator.earlier_statistics
    before = earlier.keys() - estimator.strengths.keys()
    return dict(unseen) | {at: unseen[at] & (earlier[at].weights == 0) for at in before}


def without_rows(statistics: Mapping[int, Any], rows: Mapping[int, Flags]) -> dict[int, Any]:
    """Return `statistics` with no counts in some `rows` of some tables of probabilities."""
    found = dict(statistics)
    for place in rows.keys() & found.keys():
        cells = found[place].cells * ~rows[place][:, None]
        found[place] = Counts(cells.tocsr() if is_sparse(cells) else cells)
    return found


def recorded(
    nodes: Sequence[ChanceNode[Any]],
    estimator: Estimator,
    statistics: Mapping[int, Any],
    counted: Mapping[int, Any] | None,
    floored: Mapping[int, Flags],
) -> list[ChanceNode[Any]]:
    """Return `nodes` that remember the `statistics` that they were fitted to, and earlier ones.

    If those are EM's expectations, `counted` has the cases that needed no inference.
    """
    totals = added(statistics, estimator.earlier_statistics)

    def experience(place: int) -> Experience:
        earlier = estimator.earlier.get(place, FIXED)
        if place not in estimator.priors or place not in statistics:
            return earlier
        total = totals[place]
        seen = None
        if counted is not None or earlier.seen is not None:
            observed = (statistics if counted is None else counted).get(place)
            seen = np.zeros(len(total.weights)) if observed is None else observed.weights
            seen = seen if earlier.statistics is None else seen + earlier.seen_weights
        values = earlier.values
        resolution = estimator.priors[place].resolution
        if isinstance(total, Moments) and isinstance(resolution, Resolution):
            is_pressing = bool(floored[place].any()) or not total.weights.all()
            values = resolution.kept(is_pressing)
        rows = estimator.held.get(place)
        rows = rows if rows is not None and rows.any() else None
        return replace(earlier, statistics=total, seen=seen, held_rows=rows, values=values)

    return [node._changed(_experience=experience(place)) for place, node in enumerate(nodes)]
