"""Tables of data and Bayes nets, as the observed distributions on which formulas are evaluated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd

from pgm.arrays import MISSING, Codes, Flags, Floats, row_numbers
from pgm.data.states import States
from pgm.data.survey import Survey
from pgm.errors import EvidenceError, listing
from pgm.graph.evaluation import distribution_of
from pgm.graph.variables import Name, Variables
from pgm.learning.weights import Weights, split_weights, weighed_rows
from pgm.networks.bayes_net import BayesNet
from pgm.networks.results import distribution


@dataclass(frozen=True)
class _Labelled:
    states: Mapping[int, States]

    def labelled(self, nodes: Sequence[int], table: Floats) -> "pd.Series[float]":
        """Return a table over `nodes` as a Series by their states."""
        return distribution([self.states[node] for node in nodes], table.ravel())

    def _shape(self, nodes: Sequence[int]) -> list[int]:
        return [len(self.states[node]) for node in nodes]


@dataclass(frozen=True)
class Empirical(_Labelled):
    """The distribution of some rows. Each row of a matrix of `weights` makes another."""

    codes: Mapping[int, Codes]
    weights: Floats

    def joint(self, nodes: Sequence[int]) -> Floats:
        """Return the total weight in each joint state of `nodes`."""
        shape = self._shape(nodes)
        columns = [(self.codes[node], size) for node, size in zip(nodes, shape, strict=True)]
        cells = row_numbers(columns, self.weights.shape[-1])
        totals = [np.bincount(cells, each, prod(shape)) for each in np.atleast_2d(self.weights)]
        return np.reshape(totals, (*self.weights.shape[:-1], *shape))


@dataclass(frozen=True)
class _Modelled(_Labelled):
    net: BayesNet
    names: Mapping[int, Name]

    def joint(self, nodes: Sequence[int]) -> Floats:
        joint = self.net.query([self.names[node] for node in nodes])
        return np.asarray(joint, np.float64).reshape(self._shape(nodes))


@distribution_of.register
def _of_network(net: BayesNet, names: Mapping[int, Name], weights: Weights | None) -> _Modelled:
    if weights is not None:
        raise EvidenceError("weights= is for the rows of a DataFrame, and a network has none.")
    states = {node: States(name, net.states(name)) for node, name in names.items()}
    return _Modelled(states, net, names)


@distribution_of.register
def _of_table(frame: pd.DataFrame, names: Mapping[int, Name], weights: Weights | None) -> Empirical:
    variables = Variables(names.values())
    frame, counts = split_weights(weighed_rows(frame, weights, variables.names))
    survey = Survey(frame, variables, {}, labels=variables.names)
    refuse_holes({name: survey.codes[name] == MISSING for name in variables})
    states = {node: survey.domains[name] for node, name in names.items()}
    codes = {node: survey.codes[name] for node, name in names.items()}
    return Empirical(states, codes, np.ones(len(frame)) if counts is None else counts)


def refuse_holes(holes: Mapping[Name, Flags]) -> None:
    """Raise if a column has holes, since to leave out their rows could bias an effect."""
    if holed := [name for name, missing in holes.items() if missing.any()]:
        raise EvidenceError(
            f"Values are missing in {listing(holed)}, and leaving those rows out can bias an "
            f"effect. If the holes have nothing to do with the values, "
            f"pass data.dropna(subset={holed})."
        )
