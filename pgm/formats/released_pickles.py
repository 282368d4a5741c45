"""Opening the pickles of release 0.1.0, which name the modules, methods and fields that it had."""

import sys
from abc import ABCMeta
from collections.abc import Callable, Sequence
from operator import attrgetter
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from pgm.arrays import Floats
from pgm.data.evidence import Likelihood
from pgm.data.factor import Factor
from pgm.data.states import States
from pgm.data.table import Table
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.markov_network import MarkovNetwork
from pgm.networks.stream import Stream
from pgm.nodes import cpt
from pgm.nodes.counts import Bernoulli, Multinomial, Poisson
from pgm.nodes.decision import Decision, Utility
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node
from pgm.nodes.training import TableRows, Training
from pgm.templates.hmm import HMM
from pgm.templates.markov_chain import MarkovChain
from pgm.templates.mdps.outcomes import Dynamics, Outcomes
from pgm.templates.naive_bayes import NaiveBayes

_MODULES = """
    engine engine.bellman engine.bellman.process templates.mdps.dynamics
    network network.bayes_net network.cpt network.decision_network network.decision_nodes
    network.dynamic network.evidence network.factor network.leaves network.leaves.counts
    network.leaves.gaussian network.markov_network network.states network.stream network.table
    network.training
"""
_UNCHANGED = (
    *(BayesNet, DecisionNetwork, DynamicBayesNet, MarkovNetwork, Stream, States, Likelihood),
    *(cpt.CPT, Decision, Utility, Gaussian, Poisson, Multinomial, Bernoulli),
    *(cpt._outcomes, cpt._widened),
)


_NODE_FIELDS = {"domain": "_domain", "labelled": "_is_labelled"}


class _Restorable(ABCMeta):
    """Gives a class, and not its instances, the name by which such a pickle asks for `_restore`."""

    restore = property(attrgetter("_restore"))


def _set_node_state(self: Node, fields: dict[str, Any]) -> None:
    if "domain" in fields:
        fields = {_NODE_FIELDS.get(name, name): value for name, value in fields.items()}
    self._hold(fields)


def _converting(convert: Callable[[Any], object]) -> type:
    """Return a class whose instances become `convert(state)` when pickle gives them their state."""

    def become(self: object, state: object) -> None:
        converted = convert(state)
        self.__class__ = type(converted)
        vars(self).update(vars(converted))

    return type("Released", (), {"__setstate__": become})


class _Columns(tuple[Any, ...]):
    """The outcomes of an MDP: starts, next states, probabilities, rewards and ends."""

    def __new__(cls, *columns: Any) -> "_Columns":
        return super().__new__(cls, columns)


def _dynamics(fields: dict[str, Any]) -> Dynamics:
    """Return an MDP's dynamics, from outcomes that were listed by pair of state and action."""
    process = fields["process"]
    size = len(fields["states"])
    starts, *columns = fields["listed"] or process.rows
    pairs = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    if fields["listed"] is None:
        targets, chances = columns
        targets = targets if len(targets) else np.arange(len(chances)) % size
        columns = [targets.astype(np.int64), chances, process.rewards[pairs], chances < 0]
    owners = np.repeat(np.arange(size), np.diff(process.first))
    outcomes = Outcomes(owners[pairs], fields["pair_actions"][pairs], *columns)
    return Dynamics.of(fields["states"], fields["actions"], outcomes, process.discount)


def _noisy_or(name: Any, chances: list[Any], leak: float, domains: Sequence[States]) -> Floats:
    """Return the table of a noisy-OR node that was not yet in a network."""
    causes = dict(zip([domain.name for domain in domains], chances, strict=True))
    return cpt.CPT.noisy_or(name, causes, leak)._bound(domains).values  # type: ignore[no-any-return]


def install() -> None:
    """Let pickle find, under each of those names, what stands for it now."""
    for kind in (BayesNet, DecisionNetwork, DynamicBayesNet, HMM, MarkovChain, NaiveBayes):
        kind.__class__ = _Restorable  # type: ignore[assignment, method-assign]
    Stream._ignores_unknown = False
    Node.__setstate__ = _set_node_state
    module = ModuleType("pgm.network", __doc__)
    vars(module).update({each.__name__: each for each in _UNCHANGED})
    vars(module).update(
        __path__=[],
        _noisy_or=_noisy_or,
        Dynamics=_converting(_dynamics),
        Factor=_converting(lambda old: Factor._from_array(old["domains"], old["values"])),
        Outcomes=_Columns,
        Process=SimpleNamespace,
        Table=_converting(lambda old: Table(**old[1])),
        Training=_converting(lambda old: Training(**old)),
        Unseen=TableRows,
    )
    sys.modules.update({f"pgm.{name}": module for name in _MODULES.split()})
