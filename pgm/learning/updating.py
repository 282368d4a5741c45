"""`update`: a fitted model after more data."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from pgm.data.forms import By, Features, Partitioned, Sequences
from pgm.data.frames import refuse_file
from pgm.errors import ModelError, listing
from pgm.graph.variables import Names
from pgm.learning.estimates import M, nodes_of
from pgm.learning.sources import source_of
from pgm.learning.training import MAX_ITER, Effort, estimator_of, train
from pgm.learning.weights import Weights
from pgm.networks.bayes_net import BayesNet
from pgm.networks.dynamic import DynamicBayesNet
from pgm.nodes.chance import Prior


def update(
    model: M,
    data: Sequences | Features | Partitioned,
    *,
    by: By = None,
    weights: Weights | None = None,
    fixed: Names | None = (),
    prior: float | Mapping[Any, float] = 0,
    max_iter: int = MAX_ITER,
    tol: float | None = None,
) -> M:
    """Return a fitted model after more data, without reading the earlier data again.

    On complete data the result is that of one `fit` to all of it, with the first fit's
    `pseudocount`, `prior` and `fixed`. Holes in the new data are summed out by EM.

    Parameters
    ----------
    model
        What `fit`, `update` or a `from_data` returned, or the same loaded from JSON.
    data, by, weights, max_iter, tol
        As in `fit`. Over time, the data is new sequences and does not continue the old ones.
    fixed
        Further nodes whose parameters stay as they are.
    prior
        For nodes that have no counts, such as one put in by `replace`: as in `fit`.

    Returns
    -------
    BayesNet or DynamicBayesNet
        A model of the kind that was given. Its `training` has the likelihood of the new data.

    Examples
    --------
    >>> from pgm import DAG, fit
    >>> coin = fit(DAG("Heads"), {"Heads": [True, False]})
    >>> update(coin, {"Heads": [True, True]}).query("Heads").to_dict()
    {True: 0.75, False: 0.25}
    """
    effort = Effort(max_iter, tol)
    refuse_file(data)
    if not isinstance(model, BayesNet | DynamicBayesNet):
        raise ModelError(
            f"update takes a fitted model and then more data, not a {type(model).__name__}. "
            "Start with pgm.fit."
        )
    estimator = estimator_of(model, 0, fixed, prior)
    nodes = nodes_of(model)
    earlier = {at: node._experience for at, node in enumerate(nodes) if node._experience}
    new = estimator.strengths.keys() - earlier.keys()
    if lacking := [
        nodes[at].name for at in estimator.priors if at not in earlier and at not in new
    ]:
        raise ModelError(
            f"There are no counts to add to in {listing(lacking)}: only fitting gives a node "
            "those, and only JSON and pickles keep them. Say how many cases each row is worth "
            "with prior=, or list the nodes that are to stay as they are in fixed=."
        )
    named = estimator.strengths if isinstance(prior, Mapping | pd.Series) else {}
    if fitted := [nodes[at].name for at in named if at in earlier]:
        raise ModelError(
            f"prior= is for nodes that were not fitted, unlike {listing(fitted)}. To set the "
            "weight of a fitted table anew, use pgm.fit(model, data, prior=)."
        )
    priors: dict[int, Prior[Any]] = {at: estimator.priors[at] for at in sorted(new)} | {
        at: Prior(each.pseudocount, held=each.held | estimator.priors[at].held)
        for at, each in earlier.items()
        if at in estimator.priors and not each.is_fixed
    }
    strengths = {at: estimator.strengths[at] for at in new}
    estimator = replace(estimator, priors=priors, strengths=strengths, earlier=earlier)
    return train(model, source_of(model, data, by, weights), estimator, effort)
