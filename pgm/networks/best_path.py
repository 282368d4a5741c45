"""Which variables the most likely path over time is about, and which it can be about."""

from collections.abc import Sequence

from pgm.data.series import SeriesData
from pgm.errors import EvidenceError, listing
from pgm.networks.actions import Acted
from pgm.networks.temporal import Temporal


def sensors(model: Temporal, data: SeriesData) -> set[int]:
    """Return the variables in time that have evidence and no children."""
    observed = {v for v in (*data.codes, *data.values, *data.uncertain) if not model._is_static(v)}
    return observed - {link.variable for role in model._roles for link in role.links}


def require_traceable(model: Temporal, asked: Sequence[int], data: SeriesData) -> None:
    """Refuse to sum over a variable that ties steps together, which would join them all."""
    domains = model._domains
    if lone := [model.variables[v] for v in asked if not (domains[v] or v in model._hybrid.linked)]:
        raise EvidenceError(
            f"{listing(lone)} has numbers and not states, and nothing depends on it. Ask for "
            "its parents, or for its mean by smooth()."
        )
    needed = model._factor_graph.ancestors({*asked, *data.codes, *data.values, *data.uncertain})
    links = [link for role in model._roles if role.variable in needed for link in role.links]
    tying = {link.variable for link in links if link.lag and domains[link.variable]}
    tying |= {v for v in needed if model._is_static(v) and domains[v]}
    known = {v for v, codes in data.codes.items() if codes.min(initial=0) >= 0}
    known.update(model._decisions if isinstance(model, Acted) else ())
    if left_out := [model.variables[v] for v in sorted(tying - known - set(asked))]:
        raise EvidenceError(
            f"Summing over {listing(left_out)} would tie all the steps together. Ask for them "
            "too, or for a few steps use unroll(steps).most_likely(…)."
        )
