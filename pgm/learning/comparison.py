"""`compare`: models side by side, by their likelihood and their number of parameters."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pgm.data.forms import By, Features, Kinds, Partitioned, Sequences
from pgm.data.frames import is_table, refuse_file
from pgm.data.series_forms import reader_of
from pgm.errors import EvidenceError, ModelError, listing
from pgm.graph.dag import GraphLike
from pgm.learning.cases import Cases, Source
from pgm.learning.estimates import Model, nodes_of
from pgm.learning.fitting import fit
from pgm.learning.sources import source_of
from pgm.learning.training import estimator_of
from pgm.learning.weights import Weights, weighed_steps
from pgm.networks.bayes_net import BayesNet
from pgm.networks.dynamic import DynamicBayesNet
from pgm.nodes.gaussian import Gaussian


def compare(
    models: Mapping[Any, Model | GraphLike],
    data: Sequences | Features | Partitioned,
    *,
    by: By = None,
    weights: Weights | None = None,
    kinds: Kinds | None = None,
) -> pd.DataFrame:
    """Return how well each of some models accounts for the same data, the best by BIC first.

    Parameters
    ----------
    models
        `{name: model}`. A model is taken as it is, and a graph is first fitted to `data`.
    data, by, weights
        As in `fit`. Holes are summed out.
    kinds
        For the graphs, as in `fit`.

    Returns
    -------
    DataFrame
        By name: `log_likelihood` (ln L), `parameters` (k), `aic` (2k − 2 ln L) and `bic`
        (k ln n − 2 ln L, where n counts rows or steps). Lower is better in the last two.

    Examples
    --------
    >>> table = {"A": list("xxyy"), "B": list("uvuv"), "count": [40, 10, 10, 40]}
    >>> compare({"apart": "A; B", "joined": "A -> B"}, table, weights="count").round(1)
            log_likelihood  parameters    aic    bic
    model
    joined          -119.4           3  244.7  252.5
    apart           -138.6           2  281.3  286.5
    """
    refuse_file(data)
    if not isinstance(models, Mapping) or not models:
        raise ModelError("Give the models first, as a dict: compare({'name': model, ...}, data).")
    rows = []
    accounts = {}
    for name, given in models.items():
        model = given
        if not isinstance(model, BayesNet | DynamicBayesNet):
            model = fit(model, data, by=by, weights=weights, kinds=kinds)
        estimator_of(model, 0)  # This refuses decisions.
        source = _source(model, data, by, weights)
        accounts[name] = account = source.total(_account, model)
        if not account.cases:
            raise EvidenceError("The data has no rows, so there is nothing to compare by.")
        deviance = -2 * account.log_likelihood
        count = model.n_parameters
        bic = deviance + count * math.log(account.cases)
        rows.append((account.log_likelihood, count, deviance + 2 * count, bic))
    _require_alike(accounts, is_named=is_table(data))
    index = pd.Index(list(models), name="model", tupleize_cols=False)
    table = pd.DataFrame(rows, index, ["log_likelihood", "parameters", "aic", "bic"])
    return table.sort_values("bic", kind="stable")


@dataclass(frozen=True)
class _Account:
    """What a model makes of some data."""

    log_likelihood: float
    cases: float
    columns: Mapping[Hashable, bool]
    """Those that it read, and whether it gave each a density and not a probability."""

    def __add__(self, other: _Account) -> _Account:
        total = self.log_likelihood + other.log_likelihood
        return _Account(total, self.cases + other.cases, {**self.columns, **other.columns})


def _account(cases: Cases, model: Model) -> _Account:
    data, nodes = cases.data, nodes_of(model)
    columns: dict[Hashable, bool] = {}
    for variable, values in (data.codes | data.values).items():
        node = nodes[variable]
        if variable in data.uncertain or not node._missing(values, slice(None))[0].all():
            entries = getattr(node, "components", None) or [node.name]
            columns |= dict.fromkeys(map(str, entries), isinstance(node, Gaussian))
    total = cases.score(model).log_likelihood if data.count else 0.0
    return _Account(total, cases.weight, columns)


def _source(model: Model, data: Any, by: Any, weights: Weights | None) -> Source:
    """Return `data` read as `log_likelihood` does, which ignores an HMM's states."""
    if isinstance(model, DynamicBayesNet) and (ignored := model._ignored(None)):
        steps, by = weighed_steps(reader_of(model, model._bare, ignored), data, by, weights)
        names = [model.variables[variable] for variable in ignored]
        return source_of(model, steps.drop(columns=names, errors="ignore"), by)
    return source_of(model, data, by, weights)


def _require_alike(accounts: Mapping[Any, _Account], is_named: bool) -> None:
    """Raise unless the likelihoods are all of the same thing."""
    (first, one), *others = accounts.items()
    for name, other in others:
        differing = sorted(map(str, one.columns.keys() ^ other.columns.keys()))
        if differing and (is_named or len(one.columns) != len(other.columns)):
            raise ModelError(
                f"Only one of {first!r} and {name!r} accounts for {listing(differing)}, so their "
                "likelihoods do not compare. Give both that variable, with no arcs if need be, or "
                "drop its column."
            )
        is_mixed = any(other.columns.get(key, kind) != kind for key, kind in one.columns.items())
        if is_mixed or sum(one.columns.values()) != sum(other.columns.values()):
            raise ModelError(
                f"One of {first!r} and {name!r} gives a density to what the other gives a "
                "probability, so their likelihoods do not compare. Make it Gaussian in both or "
                "in neither."
            )
