"""Nodes that have a kind and states, and no parameters yet."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from pgm.data.kinds import vector_width
from pgm.data.states import States
from pgm.data.survey import Survey
from pgm.errors import ModelError, listing
from pgm.graph.variables import Name
from pgm.memory import require
from pgm.nodes.counts import Bernoulli, Multinomial, Poisson
from pgm.nodes.cpt import CPT
from pgm.nodes.gaussian import Gaussian
from pgm.nodes.node import Node
from pgm.nodes.numeric import NumericNode


def blank_node(
    survey: Survey, name: Name, parents: Sequence[States], inputs: Mapping[Name, Name] | None = None
) -> Node:
    """Return the node of the kind that `survey` found for `name`.

    `inputs` gives the variable of each numeric parent, whose name may have a lag.
    """
    if inputs:
        return _blank_regression(survey, name, parents, inputs)
    if survey.kinds[name] == "categorical":
        return blank_table(survey.domains[name], parents)
    width = vector_width(survey.columns[name])
    return blank_numeric(name, survey.kinds[name], parents, None if width is None else range(width))


def _blank_regression(
    survey: Survey, name: Name, parents: Sequence[States], inputs: Mapping[Name, Name]
) -> Gaussian:
    for variable in inputs.values():
        if survey.kinds[variable] != "gaussian":
            raise ModelError(
                f"{variable} has children, so it cannot be {survey.kinds[variable]}. Pass "
                f'kinds={{{variable!r}: "gaussian"}}, or "categorical".'
            )
        if survey.kinds[name] != "gaussian":
            raise numeric_switch_error(variable, name)

    def shape(variable: Name) -> tuple[int, ...]:
        width = vector_width(survey.columns[variable])
        return () if width is None else (width,)

    own = shape(name)
    slopes: Any = {parent: np.zeros(own + shape(v)).tolist() for parent, v in inputs.items()}
    spread: Any = {"cov": np.eye(own[0])} if own else {"std": 1}
    switches: list[Any] = [parent.name for parent in parents]
    return Gaussian(name, np.zeros(own).tolist(), parents=switches, coefficients=slopes, **spread)


def blank_table(domain: States, parents: Sequence[States]) -> CPT:
    """Return the uniform table of the variable with the states `domain`."""
    shape = prod(map(len, parents)), len(domain)
    given = f", given {listing([parent.name for parent in parents])}," if parents else ""
    advice = "Use fewer parents or fewer states; a column of identifiers is no variable."
    require(40 * prod(shape), f"The table of {domain.name}{given}", advice)
    return CPT._from_rows(domain, parents, np.full(shape, 1 / len(domain)), checked=True)


def blank_numeric(
    name: Name, kind: str, parents: Sequence[States], components: Any = None
) -> NumericNode[Any]:
    """Return a numeric node of `kind`. `components` are the labels of a vector's entries."""
    names: list[Any] = [parent.name for parent in parents]
    if components is None:
        return Gaussian(name, 0, 1, names) if kind == "gaussian" else Poisson(name, 1, names)
    width = len(components)
    even = np.full(width, 1 / width)
    node: NumericNode[Any]
    if kind == "gaussian":
        node = Gaussian(name, 0 * even, parents=names, cov=np.eye(width))
    elif kind == "bernoulli":
        node = Bernoulli(name, even, names)
    else:
        node = Multinomial(name, np.tile(even, (*map(len, parents), 1)), names)
    return node._changed(components=States(name, components))


def numeric_switch_error(parent: Name, child: Name) -> ModelError:
    """Return the error for an arc from a column of numbers to one that is not Gaussian."""
    return ModelError(
        f"{child} has the parent {parent}, but only a Gaussian variable can depend on a number. "
        f"Cut it into intervals with pgm.discretize(data, bins={{{parent!r}: 3}}), or if each of "
        f'its values is a state, pass kinds={{{parent!r}: "categorical"}}.'
    )
