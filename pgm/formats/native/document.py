"""Whole models as JSON: the version, the kind, and the fields that each kind has."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any, NamedTuple

import pandas as pd

from pgm.data.factor import Factor
from pgm.errors import FormatError, repair
from pgm.formats import limits
from pgm.formats.native.experience import with_experience, write_experience
from pgm.formats.native.labels import read_states, write_states
from pgm.formats.native.marks import with_marks, write_marks
from pgm.formats.native.nodes import named, read_names, read_nodes, write_node
from pgm.formats.native.pomdp import read_sensing, write_sensing
from pgm.formats.native.sparse_chain import read_sparse_chain, write_sparse_chain
from pgm.formats.native.syntax import Fields, Record, laid_out, parse
from pgm.formats.source import Source, check_decoded
from pgm.graph.dag import DAG
from pgm.graph.steps import split_step
from pgm.graph.variables import Variables
from pgm.networks.bayes_net import BayesNet
from pgm.networks.decision_network import DecisionNetwork
from pgm.networks.dynamic import DynamicBayesNet
from pgm.networks.markov_network import MarkovNetwork
from pgm.networks.network import Network
from pgm.networks.timeline import Timeline
from pgm.templates.hmm import HMM
from pgm.templates.markov_chain import MarkovChain, SparseChain
from pgm.templates.mdp import MDP
from pgm.templates.naive_bayes import NaiveBayes
from pgm.templates.pomdp import POMDP
from pgm.templates.state_space import StateSpace

VERSION = 2
"""The version written. Every earlier one must stay readable."""


def read(source: Source) -> Any:
    """Return the model in a JSON file that `write` made."""
    check_decoded(text := source.text())
    fields = Fields(parse(text), "The file")
    if fields.take("format", default=None) != "pgm":
        raise FormatError('This is not a model that pgm.save wrote: it lacks "format": "pgm".')
    if not 1 <= (version := fields.take("version", int)) <= VERSION:
        raise FormatError(
            f"The file has version {version} of the format, and this release of pgm reads up to "
            f"version {VERSION}. Use a newer release."
        )
    model = _KINDS[fields.choice("kind", _KINDS)].read(fields)
    model = with_experience(with_marks(model, fields), fields)
    fields.finish()
    return model


def write(model: Any) -> str:
    """Return the text of the JSON file for any model."""
    for base in type(model).__mro__:
        if (kind := _KINDS.get(base.__name__)) and kind.model is base:
            fields = {"format": "pgm", "version": VERSION, "kind": base.__name__}
            fields |= kind.write(model) | write_marks(model) | write_experience(model)
            return laid_out(Record(fields)) + "\n"
    raise FormatError(f"It holds models, and a {type(model).__name__} is not one.")


def _write_dag(dag: DAG) -> dict[str, Any]:
    return {"nodes": [Record(name=v, parents=list(dag.parents(v))) for v in dag.variables]}


def _read_listed(records: list[Any], what: str, value: Callable[[Any, Fields], Any]) -> Any:
    """Return the `value` of each record, by its name."""
    names, values = [], []
    for record in records:
        name, fields = named(record, what)
        names.append(name)
        values.append(value(name, fields))
        fields.finish()
    return dict(zip(Variables(names), values, strict=True))


def _read_dag(fields: Fields) -> DAG:
    records = fields.take("nodes", list)
    return DAG.from_parents(_read_listed(records, "node", lambda _, f: read_names(f, "parents")))


def _write_network(network: Network) -> dict[str, Any]:
    return network._setting_values | {"nodes": list(map(write_node, network.nodes))}


def _read_network(kind: type[Network], settings: dict[str, Any], fields: Fields) -> Network:
    chosen = {key: fields.take(key, value) for key, value in settings.items()}
    return kind._restore(read_nodes(fields.take("nodes", list), in_time=False), chosen)


def _write_timeline(model: Timeline) -> dict[str, Any]:
    limits.check_first_steps(model._warmup, len(model.variables))
    nodes = list(map(write_node, model.nodes))
    static = len(model.static)
    variables = len(model.variables)
    return {
        "static": nodes[:static],
        "initial": nodes[variables:],
        "transition": nodes[static:variables],
    }


def _read_timeline(kind: type[Timeline], fields: Fields) -> Timeline:
    static, transition, initial = (
        fields.take(k, list) for k in ("static", "transition", "initial")
    )
    nodes = read_nodes(static + transition + initial, in_time=True)
    for place, node in enumerate(nodes):
        stepped = split_step(node.name)
        if bool(stepped) != (place >= len(static) + len(transition)):
            raise FormatError(f'Only the "initial" nodes have a step, as in X[0]: see {node.name}.')
        limits.check_first_steps(stepped[1] + 1 if stepped else 0, len(static) + len(transition))
    return kind._restore(nodes, {"static": [node.name for node in nodes[: len(static)]]})


def _write_markov_network(model: MarkovNetwork) -> dict[str, Any]:
    return {
        "variables": [
            Record(name=each.name, states=write_states(each)) for each in model._domain_list
        ],
        "factors": [
            Record(variables=list(factor.variables), values=factor.values.ravel())
            for factor in model.factors
        ],
    }


def _read_markov_network(fields: Fields) -> MarkovNetwork:
    domains = _read_listed(
        fields.take("variables", list),
        "variable",
        lambda v, f: read_states(v, f.take("states", list)),
    )
    factors = []
    for place, record in enumerate(fields.take("factors", list)):
        factor = Fields(record, f"Factor {place}")
        for name in (names := read_names(factor, "variables")):
            if name not in domains:
                raise factor.fault("variables", f"has {name!r}. {repair(name, domains)}")
        limits.check_axes(len(names), factor.owner)
        shape = [len(domains[name]) for name in names]
        values = factor.numbers("values", prod(shape)).reshape(shape)
        factors.append(Factor._from_array([domains[name] for name in names], values))
        factor.finish()
    return MarkovNetwork(factors, domains)


def _write_mdp(mdp: MDP) -> dict[str, Any]:
    dynamics = mdp._dynamics
    return {
        "discount": mdp.discount,
        "states": write_states(dynamics.states),
        "actions": write_states(dynamics.actions),
        "outcomes": Record(dynamics.outcomes._asdict()),
    }


def _read_mdp(fields: Fields) -> MDP:
    states = read_states("state", fields.take("states", list))
    actions = read_states("action", fields.take("actions", list))
    outcomes = Fields(fields.take("outcomes"), "The outcomes")
    count = len(probability := outcomes.numbers("probability", None))
    table = {
        "state": states.decode(outcomes.positions("state", count, len(states))),
        "action": actions.decode(outcomes.positions("action", count, len(actions))),
        "next_state": states.decode(outcomes.positions("next_state", count, len(states), -1)),
        "probability": probability,
        "reward": outcomes.numbers("reward", count),
        "terminated": outcomes.positions("terminated", count, 2) == 1,
    }
    outcomes.finish()
    return MDP(pd.DataFrame(table), fields.take("discount", float), states.labels, actions.labels)


def _write_pomdp(model: POMDP) -> dict[str, Any]:
    return _write_mdp(model.mdp) | write_sensing(model)


def _read_pomdp(fields: Fields) -> POMDP:
    return read_sensing(_read_mdp(fields), fields)


class _Kind(NamedTuple):
    model: type
    write: Callable[[Any], dict[str, Any]]
    read: Callable[[Fields], Any]


def _static(model: type[Network], **settings: type | None) -> _Kind:
    return _Kind(model, _write_network, partial(_read_network, model, settings))


def _dynamic(model: type[Timeline]) -> _Kind:
    return _Kind(model, _write_timeline, partial(_read_timeline, model))


_KINDS = {
    "DAG": _Kind(DAG, _write_dag, _read_dag),
    "BayesNet": _static(BayesNet),
    "NaiveBayes": _static(NaiveBayes, target=None),
    "DecisionNetwork": _static(DecisionNetwork, memory=bool),
    "MarkovNetwork": _Kind(MarkovNetwork, _write_markov_network, _read_markov_network),
    "DynamicBayesNet": _dynamic(DynamicBayesNet),
    "HMM": _dynamic(HMM),
    "MarkovChain": _dynamic(MarkovChain),
    "SparseChain": _Kind(SparseChain, write_sparse_chain, read_sparse_chain),
    "StateSpace": _dynamic(StateSpace),
    "MDP": _Kind(MDP, _write_mdp, _read_mdp),
    "POMDP": _Kind(POMDP, _write_pomdp, _read_pomdp),
}
