"""What every call that learns parameters does: count where that is exact, and otherwise run EM."""

import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import currentframe
from itertools import chain, islice, takewhile
from numbers import Real
from traceback import walk_stack
from typing import Any, cast

import pandas as pd

from pgm.errors import (
    ConvergenceWarning,
    EvidenceError,
    ImpossibleEvidenceError,
    ModelError,
    count_of,
)
from pgm.graph.variables import as_name, is_name
from pgm.kernels.randomness import Seed, generator
from pgm.learning import experiences, starts
from pgm.learning.cases import Source
from pgm.learning.counting import count_families, count_numbers, count_states, informed_rows
from pgm.learning.em import EM
from pgm.learning.estimates import Estimator, M, Model, Tally, added, labelled_rows, nodes_of
from pgm.learning.families import families
from pgm.learning.hidden_units import with_units_held
from pgm.learning.late_starts import from_first_readings
from pgm.learning.never_seen import hidden_after
from pgm.learning.progress import progress
from pgm.learning.resolution import Resolution
from pgm.networks.bayes_net import BayesNet
from pgm.networks.dynamic import DynamicBayesNet
from pgm.nodes.chance import ChanceNode, Prior
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node
from pgm.nodes.training import Training

MAX_ITER = 1000
RESTARTS = 8
"""The starts that are tried when nothing tells the states of a hidden variable apart."""


@dataclass(frozen=True)
class Effort:
    """How long EM goes on, and from how many starts. See `fit`."""

    max_iter: int = MAX_ITER
    tol: float | None = None
    restarts: int | None = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        count_of("max_iter", self.max_iter)
        generator(self.seed)
        if self.tol is not None:
            _amount("tol", self.tol)
        if self.restarts is not None:
            count_of("restarts", self.restarts)


def estimator_of(model: Model, pseudocount: Any, fixed: Any = (), prior: Any = 0) -> Estimator:
    """Return the estimator for the `pseudocount`, `fixed` and `prior` that `fit` takes."""
    for node in model.nodes:
        if not isinstance(node, ChanceNode):
            raise ModelError(
                f"{node.name} is a {type(node).__name__} node, which data cannot determine. Fit a "
                "network in which decisions are CPTs and there are no utilities."
            )
    places = {node.name: place for place, node in enumerate(model.nodes)}
    amounts = _by_place(model, "pseudocount", pseudocount)
    strengths = _by_place(model, "prior", prior)
    if isinstance(fixed, Mapping):
        raise ModelError("fixed= lists the names of nodes, as in fixed=['Rain'], with no values.")
    listed = fixed if isinstance(fixed, Iterable) and not is_name(fixed) else [fixed]
    names = [name for name in listed if name is not None]
    names, held = model._held(names) if isinstance(model, DynamicBayesNet) else (names, {})
    for name in names:
        amounts.pop(places[model.node(name).name], None)
    return Estimator(
        {at: Prior(amount, held=frozenset(held.get(at, ()))) for at, amount in amounts.items()},
        strengths={place: strengths[place] for place in amounts if strengths[place]},
    )


def _by_place(model: Model, what: str, given: Any) -> dict[int, float]:
    """Return an amount for each node, from one for all or from `{node: amount}`."""
    places = range(len(model.nodes))
    if not isinstance(given, Mapping | pd.Series):
        return dict.fromkeys(places, _amount(what, given))
    return dict.fromkeys(places, 0.0) | {
        model._place(as_name(name)): _amount(f"The {what} of {name}", amount)
        for name, amount in given.items()
    }


def train(
    model: M, source: Source, estimator: Estimator, effort: Effort, *, blank: bool = False
) -> M:
    """Return `model` fitted to `source`. If it is `blank`, its tables are no place to start."""
    if isinstance(model, BayesNet) and model._chained:
        # Counts are by the rows of whole tables. A fixed node then gets its parameters back.
        whole = train(model._tabulated(), source, estimator, effort, blank=blank)
        nodes = [
            new
            if place in estimator.priors
            else new._changed(tables=old.tables, _experience=new._experience)
            for place, (old, new) in enumerate(zip(model.nodes, nodes_of(whole), strict=True))
        ]
        return cast(M, whole._restore(nodes, whole._setting_values, whole.training, whole._sketch))
    source = from_first_readings(source, model, estimator)
    counted = source.total(count_families, model)
    if not counted.rows:
        raise EvidenceError("The data has no rows, so there is nothing to fit.")
    estimator = experiences.with_earlier(estimator, model, counted, blank)
    hidden = hidden_after(model, source, counted, estimator)
    is_linked = any(node._inputs for node in model.nodes)
    numbers = source.total(count_numbers, model) if is_linked else Tally()
    latent = starts.hidden_numbers(model, numbers) if is_linked else set()
    model = starts.pooled(starts.unlinked(model, numbers) if blank else model, counted, estimator)
    estimator = _given_data(estimator, model, source, counted, latent)
    estimator = with_units_held(estimator, model, latent)
    # With holes, `tol=0` asks for the updates of EM themselves, even where counting would do.
    if counted.exact and (effort.tol != 0 or counted.complete):
        fitted = _by_counts(model, counted, estimator)
    else:
        fitted = _by_em(model, source, counted, estimator, effort, blank, latent)
    return cast(M, fitted._with_hidden(hidden))


def trained(model: M, nodes: Sequence[Node], training: Training) -> M:
    """Return a checked model of the same kind as `model`, with these `nodes` and this record."""
    return cast(M, model._restore(nodes, model._setting_values, training, model._sketch))


def _given_data(
    estimator: Estimator, model: Model, source: Source, counted: Tally, latent: set[int]
) -> Estimator:
    """Return `estimator` with priors that know the data, from which any floors come."""
    priors = dict(estimator.priors)
    statistics = added(counted.statistics, estimator.earlier_statistics)
    for family in families(model):
        if family.place in priors and model.nodes[family.place]._domain is None:
            earlier = estimator.earlier[family.place]
            prior = replace(priors[family.place], counted=statistics.get(family.place))
            # A prior gives each row a spread, whatever the data's last digit.
            if not (earlier.has_prior or family.inputs or family.variable in latent):
                prior = replace(
                    prior, resolution=Resolution(source, family.variable, earlier.values)
                )
            priors[family.place] = prior
    return replace(estimator, priors=priors)


def _by_counts(model: M, counted: Tally, estimator: Estimator) -> M:
    model = estimator.update(model, counted)
    nodes = nodes_of(model)
    total = 0.0
    for place, statistics in sorted(counted.statistics.items()):
        total += nodes[place]._log_likelihood(statistics)
        if total == -math.inf:
            raise ImpossibleEvidenceError(
                f"The data has probability zero under the fixed table of {nodes[place].name}. "
                "Check it against the zeros there, or let that table be fitted too."
            )
    unseen = experiences.never_seen(estimator, estimator.unseen(model, counted))
    floored = estimator.floored(model, counted)
    nodes = experiences.recorded(nodes, estimator, counted.statistics, None, floored)
    training = Training((total,), True, labelled_rows(model, unseen), labelled_rows(model, floored))
    return trained(model, nodes, training)


def _by_em(
    model: M,
    source: Source,
    counted: Tally,
    estimator: Estimator,
    effort: Effort,
    blank: bool,
    latent: set[int],
) -> M:
    informed = source.total(informed_rows, model).statistics
    idle = {place: ~rows for place, rows in informed.items() if not rows.all()}
    held = added(idle, estimator.held)
    with progress(effort.max_iter) as report:
        crawls = effort.tol != 0 and _crawls(model)
        em = EM(source, replace(estimator, held=held), effort.max_iter, effort.tol, report, crawls)
        quorum = RESTARTS // 2 if effort.restarts is None else None
        run = em.best_of(_starts(model, source, counted, estimator, effort, blank, latent), quorum)
    if not run.converged and effort.tol != 0 and effort.max_iter:
        _warn(run.gain, effort.max_iter)
    unseen = {
        place: rows | idle.get(place, False)
        for place, rows in estimator.unseen(model, run.tally).items()
    }
    # A start other than the model's own has changed those rows.
    nodes, own = nodes_of(run.model), nodes_of(model)
    for place, rows in unseen.items():
        nodes[place] = nodes[place]._with_rows_of(own[place], rows)
    floored = estimator.floored(run.model, run.tally)
    expected = experiences.without_rows(run.tally.statistics, idle)
    nodes = experiences.recorded(nodes, estimator, expected, counted.statistics, floored)
    unseen = experiences.never_seen(estimator, unseen)
    history = tuple(run.log_likelihoods)
    training = Training(
        history, run.converged, labelled_rows(model, unseen), labelled_rows(model, floored)
    )
    return trained(model, nodes, training)


def _crawls(model: Model) -> bool:
    """Return whether `model` follows numbers over time by regressions or mixtures."""
    numbers = [node for node in model.nodes if isinstance(node, Gaussian)]
    is_rich = any(node._inputs or len(node.parents) > 1 for node in numbers)
    return is_rich and isinstance(model, DynamicBayesNet)


def _starts(
    model: M,
    source: Source,
    counted: Tally,
    estimator: Estimator,
    effort: Effort,
    blank: bool,
    latent: set[int],
) -> Iterable[M]:
    """Return the models that EM starts from."""
    if estimator.earlier_statistics and not estimator.strengths:
        model = experiences.reopened(model, estimator, counted)
    if not blank and effort.tol == 0 and effort.restarts is None:
        return [model]
    frequencies = source.total(count_states, model)
    free = estimator.priors
    hidden = starts.hidden_states(frequencies)
    model = starts.smoothed(model, counted) if blank else model
    blind = starts.is_blind(model, hidden, free) or starts.is_deaf(model, latent, free)
    wanted = (RESTARTS if blind else 1) if effort.restarts is None else max(effort.restarts, 1)
    own = [] if blank and blind else [model]
    if wanted == len(own):
        return own
    others = starts.RandomStarts(model, source, frequencies, latent, free, effort.seed)
    return islice(chain(own, others), wanted)


def _warn(gain: float, max_iter: int) -> None:
    callers = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(currentframe()))
    warnings.warn(
        f"EM stopped at max_iter={max_iter} without having converged: its last update gained "
        f"{gain:.3g} in log-likelihood. Raise max_iter, or fit the result again to go on.",
        ConvergenceWarning,
        stacklevel=1 + len(list(takewhile(lambda name: name.startswith("pgm."), callers))),
    )


def _amount(what: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1e100:
        raise ModelError(f"{what} must be a number from 0 to 1e100, not {value!r}.")
    return float(value)
