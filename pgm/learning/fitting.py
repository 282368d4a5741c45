"""`fit`: the tables of any directed model, from data with or without holes."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import currentframe
from itertools import chain, islice, takewhile
from numbers import Real
from traceback import walk_stack
from typing import Any

from pgm.errors import (
    ConvergenceWarning,
    EvidenceError,
    ImpossibleEvidenceError,
    ModelError,
    count_of,
)
from pgm.graph.dag import DAG
from pgm.graph.variables import is_name
from pgm.kernels.randomness import generator
from pgm.learning import starts
from pgm.learning.cases import Source
from pgm.learning.columns import refuse_file
from pgm.learning.em import EM, Run
from pgm.learning.estimates import Estimator, Tally, log_likelihood
from pgm.learning.graph_models import model_of_graph
from pgm.learning.progress import progress
from pgm.learning.sources import source_of
from pgm.networks.bayes_net import BayesNet
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.network import Network
from pgm.nodes.training import Training

MAX_ITER = 1000
RESTARTS = 8
"""The starts that are tried when nothing tells the states of a hidden variable apart."""


def fit(
    model: Any,
    data: Any,
    pseudocount: float | Mapping[Any, float] = 0,
    fixed: Any = (),
    by: Any = None,
    max_iter: int = MAX_ITER,
    tol: float | None = None,
    *,
    kinds: Any = None,
    restarts: int | None = None,
    seed: Any = 0,
) -> Any:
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
        For a DAG, `{variable: "categorical" | "gaussian" | "poisson"}`. By default a childless
        variable with fractions is Gaussian.
    restarts, seed
        How many starts EM tries, keeping the best. A model's own tables are the first.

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
        estimator = estimator_of(model, pseudocount, fixed)
        return train(model, source_of(model, data, by), estimator, effort)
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
    if fixed is not None and (is_name(fixed) or len(fixed)):
        raise ModelError("A DAG has no tables to hold fixed. Give fit a model that has them.")
    blank, source = model_of_graph(model if isinstance(model, DAG) else DAG(model), data, by, kinds)
    return train(blank, source, estimator_of(blank, pseudocount), effort, blank=True)


@dataclass(frozen=True)
class Effort:
    """How long EM goes on, and from how many starts. See `fit`."""

    max_iter: int = MAX_ITER
    tol: float | None = None
    restarts: int | None = None
    seed: Any = 0

    def __post_init__(self) -> None:
        count_of("max_iter", self.max_iter)
        generator(self.seed)
        if self.tol is not None:
            _amount("tol", self.tol)
        if self.restarts is not None:
            count_of("restarts", self.restarts)


def estimator_of(model: Any, pseudocount: Any, fixed: Any = ()) -> Estimator:
    """Return the estimator for the `pseudocount` and `fixed` that `fit` takes."""
    places = {node.name: place for place, node in enumerate(model.nodes)}
    if isinstance(pseudocount, Mapping):
        amounts = dict.fromkeys(places.values(), 0.0) | {
            places[model.node(name).name]: _amount(f"The pseudocount of {name}", amount)
            for name, amount in pseudocount.items()
        }
    else:
        amounts = dict.fromkeys(places.values(), _amount("pseudocount", pseudocount))
    for name in fixed if hasattr(fixed, "__iter__") and not is_name(fixed) else [fixed]:
        if name is not None:
            amounts.pop(places[model.node(name).name], None)
    return Estimator(amounts)


def train(
    model: Any, source: Source, estimator: Estimator, effort: Effort, *, blank: bool = False
) -> Any:
    """Return `model` fitted to `source`. If it is `blank`, its tables are no place to start."""
    counted = source.count(model)
    if not counted.rows:
        raise EvidenceError("The data has no rows, so there is nothing to fit.")
    if blank:
        model = starts.pooled(model, counted)
    # With holes, `tol=0` asks for the updates of EM themselves, even where counting would do.
    if counted.exact and (effort.tol != 0 or counted.complete):
        return _from_counts(model, counted, estimator)
    beginnings = _starts(model, source, counted, estimator, effort, blank)
    with progress(effort.max_iter) as report:
        run = EM(source, estimator, effort.max_iter, effort.tol, report).best_of(beginnings)
    if not run.converged and effort.tol != 0 and effort.max_iter:
        _warn(run, effort.max_iter)
    unseen = estimator.unseen(run.model, run.tally)
    training = Training(tuple(run.log_likelihoods), run.converged, unseen)
    return model.restore(run.model.nodes, model.settings, training)


def _from_counts(model: Any, counted: Tally, estimator: Estimator) -> Any:
    model, total = estimator.update(model, counted), 0.0
    for place, statistics in sorted(counted.statistics.items()):
        total += log_likelihood(node := model.nodes[place], statistics)
        if total == -math.inf:
            raise ImpossibleEvidenceError(
                f"The data has probability zero under the fixed table of {node.name}. Check it "
                "against the zeros there, or let that table be fitted too."
            )
    training = Training((total,), True, estimator.unseen(model, counted))
    return model.restore(model.nodes, model.settings, training)


def _starts(
    model: Any, source: Source, counted: Tally, estimator: Estimator, effort: Effort, blank: bool
) -> Any:
    """Return the models that EM starts from."""
    if not blank and effort.tol == 0 and effort.restarts is None:
        return [model]
    frequencies, free = source.count_states(model), estimator.pseudocounts
    hidden = starts.hidden_states(frequencies)
    model = starts.smoothed(model, counted) if blank else model
    blind = starts.is_blind(model, hidden, free)
    wanted = (RESTARTS if blind else 1) if effort.restarts is None else max(effort.restarts, 1)
    own = [] if blank and blind else [model]
    if wanted == len(own):
        return own
    others = starts.RandomStarts(model, source, frequencies, free, effort.seed)
    return islice(chain(own, others), wanted)


def _warn(run: Run, max_iter: int) -> None:
    callers = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    warnings.warn(
        f"EM stopped at max_iter={max_iter} without having converged: its last update gained "
        f"{run.gain:.3g} in log-likelihood. Raise max_iter, or fit the result again to go on.",
        ConvergenceWarning,
        stacklevel=1 + len(list(takewhile(lambda name: name.startswith("pgm."), callers))),
    )


def _amount(what: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ModelError(f"{what} must be a finite number, 0 or more, not {value!r}.")
    return float(value)
