"""Evidence as pictures quote it: checked, by the variables' own names, and put into words."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from pgm.arrays import MISSING, Floats, is_sparse
from pgm.data.evidence import Data, Likelihood, evidence_items, log_likelihood_of
from pgm.data.states import States, is_missing
from pgm.drawing.text import joined
from pgm.errors import EvidenceError
from pgm.graph.variables import Name, Variables
from pgm.views.bodies import cell
from pgm.views.protocols import Finding


def findings(names: Variables, observables: Sequence[Any], given: Any) -> dict[Name, Finding]:
    """Return what `given` observes, in declared order, or raise `EvidenceError`."""
    values = {names.position(name): value for name, value in evidence_items(given)}
    return {
        names.names[at]: Finding(values[at], _phrase(observables[at], values[at]))
        for at in sorted(values)
        if not is_missing(values[at])
    }


def _phrase(observable: Any, value: Any) -> str:
    """Return a phrase such as "= True" or "in {low, high}"."""
    if not getattr(observable, "is_chance", True):
        raise EvidenceError(f"{observable.name} is a utility, which cannot be observed.")
    log_weights = log_likelihood_of(observable, value)
    if not isinstance(observable, States):
        return "seen" if hasattr(value, "keys") else f"= {cell(value)}"
    if (at := observable.find(value)) is not None:
        return f"= {observable[at]}"
    if isinstance(value, Likelihood):
        return "by likelihood"
    return f"in {{{joined(compress(observable, log_weights == 0))}}}"


def by_step(data: Data, names: Sequence[Name], observables: Sequence[Any]) -> list[dict[Name, Any]]:
    """Return what each row of `data` observes, as `given` would say it."""
    rows: list[dict[Name, Any]] = [{} for _ in range(data.count)]
    for variable, codes in data.codes.items():
        for step in np.flatnonzero(codes != MISSING):
            rows[step][names[variable]] = observables[variable][codes[step]]
    for variable, logs in data.uncertain.items():
        for step in np.flatnonzero(logs.any(axis=1)):
            rows[step][names[variable]] = _as_evidence(observables[variable], np.exp(logs[step]))
    for variable, values in data.values.items():
        for step, value in enumerate(values.toarray() if is_sparse(values) else values):
            if not np.isnan(value).all():
                rows[step][names[variable]] = value
    return rows


def _as_evidence(states: States, weights: Floats) -> Any:
    """Return the state, the set of states or the likelihood that has these `weights`."""
    if not np.isin(weights, (0, 1)).all():
        return Likelihood(dict(zip(states, weights.tolist(), strict=True)))
    possible = list(compress(states, weights))
    return possible[0] if len(possible) == 1 else set(possible)
