"""The variables whose part in a model is fitted without any data on them."""

import numpy as np

from pgm.arrays import MISSING, is_sparse
from pgm.graph.variables import Name
from pgm.learning.cases import Cases, Source
from pgm.learning.estimates import Estimator, Model, Tally
from pgm.learning.families import families


def hidden_after(model: Model, source: Source, counted: Tally, estimator: Estimator) -> list[Name]:
    """Return the variables that are `hidden` once `model` has been fitted to `source`.

    Those are the parents that no row holds. One whose tables all stay fixed, or rest on earlier
    cases, remains as hidden as it was.
    """
    if counted.complete:
        return []
    seen = source.total(_seen, model).statistics
    parents = set()
    relearnt = set()
    for family in families(model):
        own = {link.variable for link in family.links + family.inputs}
        parents |= own
        if family.place in estimator.priors and family.place not in estimator.earlier_statistics:
            relearnt |= {family.variable, *own}
    relearnt &= parents
    return [
        name
        for variable, name in enumerate(model.variables)
        if variable not in seen and (variable in relearnt or name in model.hidden)
    ]


def _seen(cases: Cases, model: Model) -> Tally:
    """Return a 1 for each variable of which some row says something."""
    data = cases.data
    seen = [variable for variable, codes in data.codes.items() if (codes != MISSING).any()]
    seen += data.uncertain
    for variable, values in data.values.items():
        if is_sparse(values) or not np.isnan(values).all():
            seen.append(variable)
    return Tally(dict.fromkeys(seen, 1))
