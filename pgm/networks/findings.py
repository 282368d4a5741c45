"""Evidence as pictures quote it: checked, by the variables' own names, and put into words."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from pgm.arrays import MISSING, Floats, dense
from pgm.data.evidence import Data, Likelihood, evidence_items, read_case
from pgm.data.states import States
from pgm.drawing.text import joined
from pgm.errors import EvidenceError
from pgm.graph.variables import Name, Variables
from pgm.views.bodies import cell
from pgm.views.protocols import Finding


def findings(names: Variables, observables: Sequence[Any], given: Any) -> dict[Name, Finding]:
    """Return what `given` observes, in declared order, or raise `EvidenceError`."""
    values = {names.position(name): value for name, value in evidence_items(given)}
    for at in values:
        if getattr(observables[at], "_role", None) == "utility":
            raise EvidenceError(f"{names.names[at]} is a utility, which cannot be observed.")
    case = read_case(given, names, observables)
    phrases = {at: f"= {observables[at][state]}" for at, state in case.states.items()}
    phrases |= {at: f"= {cell(dense(column)[0])}" for at, column in case.values.items()}
    for at, log_weights in case.uncertain.items():
        allowed = f"in {{{joined(compress(observables[at], log_weights == 0))}}}"
        phrases[at] = "by likelihood" if isinstance(values[at], Likelihood) else allowed
    return {names.names[at]: Finding(values[at], phrases[at]) for at in sorted(phrases)}


def by_step(data: Data, names: Sequence[Name], observables: Sequence[Any]) -> list[dict[Name, Any]]:
    """Return what each row of `data` observes, as `given` would say it."""
    rows: list[dict[Name, Any]] = [{} for _ in range(data.count)]
    for variable, codes in data.codes.items():
        for step in np.flatnonzero(codes != MISSING).tolist():
            rows[step][names[variable]] = observables[variable][codes[step]]
    for variable, logs in data.uncertain.items():
        for step in np.flatnonzero(logs.any(axis=1)).tolist():
            rows[step][names[variable]] = _as_evidence(observables[variable], np.exp(logs[step]))
    for variable, values in data.values.items():
        for step, value in enumerate(dense(values)):
            if not np.isnan(value).all():
                rows[step][names[variable]] = value
    return rows


def _as_evidence(states: States, weights: Floats) -> Any:
    """Return the state, the set of states or the likelihood that has these `weights`."""
    if not np.isin(weights, (0, 1)).all():
        return Likelihood(dict(zip(states, weights.tolist(), strict=True)))
    possible = list(compress(states, weights))
    return possible[0] if len(possible) == 1 else set(possible)
