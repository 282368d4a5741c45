"""`fit`: the tables of any directed model, from data with or without holes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, overload

from pgm.data.forms import By, Features, Kinds, Partitioned, Sequences
from pgm.data.frames import refuse_file
from pgm.errors import (
    ModelError,
)
from pgm.graph.dag import DAG, GraphLike, as_dag
from pgm.graph.variables import Names
from pgm.kernels.randomness import Seed
from pgm.learning.estimates import M, Model
from pgm.learning.graph_models import model_of_graph
from pgm.learning.sources import source_of
from pgm.learning.training import MAX_ITER, Effort, estimator_of, train
from pgm.learning.weights import Weights
from pgm.networks.bayes_net import BayesNet
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.network import Network


@overload
def fit(
    model: M,
    data: Sequences | Features | Partitioned,
    pseudocount: float | Mapping[Any, float] = ...,
    fixed: Names | None = ...,
    by: By = ...,
    max_iter: int = ...,
    tol: float | None = ...,
    *,
    kinds: Kinds | None = ...,
    weights: Weights | None = ...,
    prior: float | Mapping[Any, float] = ...,
    restarts: int | None = ...,
    seed: Seed = ...,
) -> M: ...
@overload
def fit(
    model: GraphLike,
    data: Sequences | Features | Partitioned,
    pseudocount: float | Mapping[Any, float] = ...,
    fixed: Names | None = ...,
    by: By = ...,
    max_iter: int = ...,
    tol: float | None = ...,
    *,
    kinds: Kinds | None = ...,
    weights: Weights | None = ...,
    prior: float | Mapping[Any, float] = ...,
    restarts: int | None = ...,
    seed: Seed = ...,
) -> BayesNet | Any: ...
def fit(
    model: Model | GraphLike,
    data: Sequences | Features | Partitioned,
    pseudocount: float | Mapping[Any, float] = 0,
    fixed: Names | None = (),
    by: By = None,
    max_iter: int = MAX_ITER,
    tol: float | None = None,
    *,
    kinds: Kinds | None = None,
    weights: Weights | None = None,
    prior: float | Mapping[Any, float] = 0,
    restarts: int | None = None,
    seed: Seed = 0,
) -> Model:
    """Return a new model with the tables that make `data` most likely, and its `training` record.

    Complete data is counted. Holes and hidden variables are summed out by EM, and no row is
    dropped. A row of a table that has no data stays as it was, and is listed in `training.unseen`.

    Parameters
    ----------
    model
        A `DAG`, whose states come from the data; or a Bayes net, dynamic net or template, which
        keeps its kind and states and is where EM starts.
    data
        A pandas or Dask DataFrame, or whatever else the model takes as evidence.
    pseudocount
        Added to every count of a table: one number, or `{node: number}`.
    fixed
        The nodes whose parameters stay as they are.
    by
        For a dynamic model, the column that tells sequences apart.
    max_iter, tol
        EM stops when an update adds less than `tol` to the log-likelihood (by default 1e-8 for
        each row), or with a warning after `max_iter`. `tol=0` runs exactly `max_iter` updates.
    kinds
        For a DAG, `{variable: "categorical" | "gaussian" | "poisson"}`. By default each
        column's values say which it is.
    weights
        The number of cases that each row or sequence stands for, or the column that holds it.
    prior
        The number of earlier cases that each row of the model's own tables counts as, or
        `{node: number}`.
    restarts, seed
        How many starts EM tries, keeping the best. A model's own tables are the first.

    Returns
    -------
    BayesNet or DynamicBayesNet
        A model of the kind that was given. A graph gives a `BayesNet`, or a `DynamicBayesNet` if
        it has parents such as `Rain[t-1]`.

    Examples
    --------
    >>> rows = {"Rain": [True, True, False, False], "Wet": [True, True, True, False]}
    >>> fit(DAG("Rain -> Wet"), rows).cpt("Wet")
    Wet    True   False
    Rain
    True     1.0    0.0
    False    0.5    0.5
    """
    effort = Effort(max_iter, tol, restarts, seed)
    refuse_file(data)
    if isinstance(model, BayesNet | DynamicBayesNet):
        if kinds is not None:
            raise ModelError("kinds= is for a DAG. The nodes of a model keep their kinds.")
        estimator = estimator_of(model, pseudocount, fixed, prior)
        return train(model, source_of(model, data, by, weights), estimator, effort)
    if isinstance(data, DAG | Network):
        raise ModelError("Give the model first and the data second: fit(model, data).")
    if isinstance(model, type):
        raise ModelError(
            f"fit takes a DAG or a model that has been built, not the class {model.__name__}. To "
            "start from data alone, use from_data of MarkovChain, HMM or NaiveBayes."
        )
    if type(model).__module__.startswith("pgm.") and not isinstance(model, DAG):
        raise ModelError(
            f"fit takes a DAG, a Bayes net or a dynamic net, not a {type(model).__name__}."
        )
    if fixed is not None and (not isinstance(fixed, Iterable) or list(fixed)):
        raise ModelError("A DAG has no tables to hold fixed. Give fit a model that has them.")
    if not isinstance(prior, Real) or prior:
        raise ModelError(
            "A DAG has no tables to serve as a prior. Give fit a model that has them, or use "
            "pseudocount= for a uniform prior."
        )
    blank, source = model_of_graph(as_dag(model), data, by, kinds, weights)
    return train(blank, source, estimator_of(blank, pseudocount), effort, blank=True)
